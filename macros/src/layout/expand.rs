//! The Rust type of each layout.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use super::{Layout, Layouts};
use crate::emit::{Pool, Shared};
use crate::report::{Name, Report};

/// Names that no accessor can have: the types' own methods, and words that Rust keeps even raw.
const TAKEN: [&str; 11] = [
    "bits",
    "from_bits",
    "display",
    "record",
    "from_bytes",
    "as_bytes",
    "self",
    "Self",
    "super",
    "crate",
    "_",
];

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

fn type_name(name: &str) -> String {
    let words = name.split('_').filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

pub fn check_type_names<'a>(names: impl Iterator<Item = &'a Name>, report: &mut Report) {
    let mut seen = HashSet::new();
    for name in names {
        if !is_identifier(name.get_ref()) || name.get_ref() == "self" {
            report.error(name.span(), format!("`{name}` cannot name a type; use snake_case"));
        } else if !seen.insert(type_name(name.get_ref())) {
            report.error(name.span(), format!("another type is `{}`", type_name(name.get_ref())));
        }
    }
}

pub fn check_accessor_names<'a>(names: impl Iterator<Item = &'a Name>, report: &mut Report) {
    for name in names {
        let text = name.get_ref().as_str();
        if !is_identifier(text) || TAKEN.contains(&text) || text.starts_with("with_") {
            report.error(name.span(), format!("`{name}` cannot name an accessor"));
        }
    }
}

impl Layouts {
    /// The Rust type of each layout, and the list of them all.
    pub fn expand(&self, pool: &mut Pool) -> TokenStream {
        // A name that is refused has been reported, and nothing will be compiled.
        let usable = |name: &str| is_identifier(name) && !TAKEN.contains(&name);
        let mut names = self
            .immediates()
            .flat_map(|layout| layout.fields.iter().map(|field| &field.name).chain([&layout.name]));
        if self.immediates.is_empty() || !names.all(|name| usable(name)) {
            return TokenStream::new();
        }
        let all = pool.expression(&self.immediates().cloned().collect::<Vec<_>>());
        let types =
            self.immediates.iter().map(|(layout, doc)| immediate(layout, doc.as_deref(), pool));
        quote! {
            /// Every immediate layout here.
            pub static LAYOUTS: &[&::isaform::layout::Layout] = #all;
            #(#types)*
        }
    }
}

/// The smallest unsigned type that holds `max`.
fn integer(max: u128) -> Ident {
    format_ident!("u{}", (max.max(1).ilog2() + 1).next_power_of_two().max(8))
}

fn immediate(layout: &Shared<Layout>, doc: Option<&str>, pool: &mut Pool) -> TokenStream {
    let name = Ident::new(&type_name(&layout.name), Span::call_site());
    let doc = doc.map_or_else(|| format!("The immediate `{}`.", layout.name), str::to_owned);
    let table = pool.expression(layout);
    let max = (1u64 << layout.bits) - 1;
    let bits = integer(max.into());
    let style = layout.notations.iter().find_map(|notation| notation.style);
    let style = format_ident!("{}", style.map_or("Asm".into(), |style| format!("{style:?}")));
    let accessors = layout.fields.iter().enumerate().map(|(index, field)| {
        let get = Ident::new_raw(&field.name, Span::call_site());
        let with = format_ident!("with_{}", field.name);
        let value = integer(crate::field::ones(field.bits.width()) + u128::from(field.min));
        let get_doc = format!("The field `{}`.", field.name);
        let with_doc =
            format!("The same with `{}` replaced. Fails if `value` does not fit.", field.name);
        quote! {
            #[doc = #get_doc]
            pub fn #get(self) -> #value {
                Self::LAYOUT.fields()[#index].get(self.0.into()) as #value
            }

            #[doc = #with_doc]
            pub fn #with(self, value: #value) -> ::isaform::Result<Self> {
                let bits = Self::LAYOUT.fields()[#index].set(self.0.into(), value.into())?;
                Ok(Self(bits as #bits))
            }
        }
    });
    quote! {
        #[doc = #doc]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub struct #name(#bits);

        impl #name {
            /// Its fields and styles.
            pub const LAYOUT: &'static ::isaform::layout::Layout = #table;

            /// The immediate with these bits, if it has that many.
            pub const fn from_bits(bits: #bits) -> Option<Self> {
                if bits as u64 <= #max { Some(Self(bits)) } else { None }
            }

            /// The immediate as a number.
            pub const fn bits(self) -> #bits {
                self.0
            }

            /// Its text in `style`.
            pub fn display(self, style: ::isaform::layout::Style) -> impl ::core::fmt::Display {
                Self::LAYOUT.display(self.0.into(), style)
            }

            #(#accessors)*
        }

        impl ::core::default::Default for #name {
            fn default() -> Self {
                Self(Self::LAYOUT.default_in(::isaform::layout::Style::#style) as #bits)
            }
        }

        impl ::core::str::FromStr for #name {
            type Err = ::isaform::Error;

            fn from_str(text: &str) -> ::isaform::Result<Self> {
                Self::LAYOUT.parse(text).map(|bits| Self(bits as #bits))
            }
        }

        impl ::core::fmt::Display for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::Display::fmt(&self.display(::isaform::layout::Style::#style), f)
            }
        }
    }
}
