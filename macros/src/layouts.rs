//! The Rust type of each layout.

use isaform_compiler::{Documented, Layouts, type_name};
use isaform_core::table::{Field, Layout, Pinned, RecordLayout};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use crate::image::ImageWriter;
use crate::value_enums::ValueEnums;

/// The Rust type of each layout, and the lists of them all.
pub fn expand(Layouts { immediates, records }: &Layouts, image: &mut ImageWriter) -> TokenStream {
    let mut items = TokenStream::new();
    if !immediates.is_empty() {
        let all: Vec<_> =
            immediates.iter().map(|it| image.reference(Pinned::Layout(it.layout))).collect();
        let mut enums = ValueEnums::default();
        items.extend(
            immediates.iter().zip(&all).map(|(it, table)| immediate(it, table, &mut enums)),
        );
        items.extend(enums.into_module());
        items.extend(quote! {
            /// Every immediate layout here.
            pub static LAYOUTS: &[&::isaform::layout::Layout] = &[#(#all),*];
        });
    }
    if !records.is_empty() {
        let all: Vec<_> =
            records.iter().map(|it| image.reference(Pinned::Record(it.layout))).collect();
        items.extend(records.iter().zip(&all).map(|(it, table)| record(it, table)));
        items.extend(quote! {
            /// Every record layout here.
            pub static RECORDS: &[&::isaform::layout::RecordLayout] = &[#(#all),*];
        });
    }
    items
}

/// Raw, since a field may be called `type` or `priv`.
fn identifier(name: &str) -> Ident {
    Ident::new_raw(name, Span::call_site())
}

/// The getter and the setter of a field, with their documentation.
fn accessors(field: &str) -> [(Ident, String); 2] {
    let with = format!("The same with `{field}` replaced. Fails if `value` does not fit.");
    [
        (identifier(field), format!("The field `{field}`.")),
        (identifier(&format!("with_{field}")), with),
    ]
}

/// The smallest unsigned type that holds `max`.
pub fn integer(max: u64) -> Ident {
    format_ident!("u{}", (max.max(1).ilog2() + 1).next_power_of_two().max(8))
}

fn immediate(
    Documented { layout, doc }: &Documented<Layout>,
    table: &TokenStream,
    enums: &mut ValueEnums,
) -> TokenStream {
    let name = identifier(&type_name(layout.name));
    let doc = doc.clone().unwrap_or_else(|| format!("The immediate `{}`.", layout.name));
    let bits = integer(layout.max());
    let style = layout.notations.iter().find_map(|notation| notation.style);
    let style = format_ident!("{}", style.map_or("Asm".into(), |style| format!("{style:?}")));
    let accessors = layout.fields.iter().enumerate().map(|(index, field)| {
        let [(get, get_doc), (with, with_doc)] = accessors(field.name);
        let (value, named) = (integer(field.max()), enums.add(layout, field));
        quote! {
            #named

            #[doc = #get_doc]
            pub fn #get(self) -> #value {
                Self::LAYOUT.fields()[#index].get(self.0.into()) as #value
            }

            #[doc = #with_doc]
            pub fn #with(self, value: #value) -> ::isaform::Result<Self> {
                let bits = Self::LAYOUT.fields()[#index].set(self.0.into(), value.into())?;
                Self::from_bits(bits as #bits)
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

            /// The immediate with these bits, if the layout has it.
            pub fn from_bits(bits: #bits) -> ::isaform::Result<Self> {
                Self::LAYOUT.check(bits.into()).map(|_| Self(bits))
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

        impl ::isaform::layout::Immediate for #name {
            fn layout() -> &'static ::isaform::layout::Layout {
                Self::LAYOUT
            }

            fn from_value(value: u64) -> ::isaform::Result<Self> {
                Self::LAYOUT.check(value).map(|bits| Self(bits as #bits))
            }
        }

        impl ::core::convert::From<#name> for i64 {
            #[inline]
            fn from(immediate: #name) -> Self {
                immediate.0 as i64
            }
        }

        impl ::core::convert::From<#name> for ::isaform::Value {
            #[inline]
            fn from(immediate: #name) -> Self {
                Self::Integer(immediate.0 as i64)
            }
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

fn record(
    Documented { layout, doc }: &Documented<RecordLayout>,
    table: &TokenStream,
) -> TokenStream {
    let name = identifier(&type_name(layout.name));
    let doc = doc.clone().unwrap_or_else(|| format!("The record `{}`.", layout.name));
    let stored = layout.rows.iter().enumerate().filter(|(_, row)| row.width > 0);
    let accessors = stored.map(|(index, row)| {
        let [(get, get_doc), (with, with_doc)] = accessors(row.name);
        let value = match &row.rules.granule {
            Some(_) => format_ident!("u64"),
            None if row.rules.signed => format_ident!("i{}", row.width.next_power_of_two().max(8)),
            None => integer(Field::new(0, row.width).max()),
        };
        // `#[inline]` leaves the code of these many methods to the crates that call them.
        quote! {
            #[doc = #get_doc]
            #[inline]
            pub fn #get(&self) -> #value {
                self.0.get(Self::LAYOUT.field_at(#index)) as #value
            }

            #[doc = #with_doc]
            #[inline]
            pub fn #with(mut self, value: #value) -> ::isaform::Result<Self> {
                self.0.set(Self::LAYOUT.field_at(#index), value as u64)?;
                Ok(self)
            }
        }
    });
    quote! {
        #[doc = #doc]
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub struct #name(::isaform::layout::Record);

        impl #name {
            /// Its fields.
            pub const LAYOUT: &'static ::isaform::layout::RecordLayout = #table;

            /// The record with these bytes. Fails only if there are too few or too many.
            pub fn from_bytes(bytes: &[u8]) -> ::isaform::Result<Self> {
                ::isaform::layout::Record::from_bytes(Self::LAYOUT, bytes).map(Self)
            }

            #(#accessors)*
        }

        impl ::core::ops::Deref for #name {
            type Target = ::isaform::layout::Record;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl ::core::str::FromStr for #name {
            type Err = ::isaform::Error;

            fn from_str(text: &str) -> ::isaform::Result<Self> {
                Self::LAYOUT.builder([0; 3], &[]).parse(text).map(Self)
            }
        }

        impl ::core::fmt::Display for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::Display::fmt(&self.0, f)
            }
        }
    }
}
