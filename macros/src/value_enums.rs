//! An enum for each field of an immediate whose values have names.

use isaform_core::table::{Layout, LayoutField};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::layouts::integer;
use crate::typed::Names;

/// The enums of one folder, which share a module.
#[derive(Default)]
pub struct ValueEnums {
    names: Names,
    items: TokenStream,
}

impl ValueEnums {
    /// Adds the enum of `field`, and returns the methods of the layout's type that use it.
    pub fn add(&mut self, layout: &Layout, field: &LayoutField) -> Option<TokenStream> {
        let getter = format!("named_{}", field.name);
        let set = field.names.filter(|it| it.printed > 0 && layout.field(&getter).is_none())?;
        let name = self.names.of_type(&format!("{}_{}", layout.name, field.name));
        let printed =
            set.entries().take(set.printed).filter(|&(own, value)| set.name(value) == Some(own));
        let mut scope = Names::default();
        let variant =
            |(own, value): (&str, u64)| (scope.of_type(own), Literal::u64_unsuffixed(value));
        let (variants, values): (Vec<_>, Vec<_>) = printed.map(variant).unzip();
        let (number, doc) =
            (integer(field.max()), format!("The names of `{}` in `{}`.", field.name, layout.name));
        self.items.extend(quote! {
            #[doc = #doc]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
            #[allow(missing_docs, non_camel_case_types, clippy::enum_variant_names, clippy::enum_clike_unportable_variant)]
            #[non_exhaustive]
            #[repr(#number)]
            pub enum #name { #(#variants = #values),* }
        });
        let plain = Ident::new_raw(field.name, name.span());
        let [get, with, with_plain] =
            [getter.clone(), format!("with_{getter}"), format!("with_{}", field.name)]
                .map(|it| format_ident!("{it}"));
        let get_doc = format!("The field `{}`, if its value has a name.", field.name);
        let with_doc = format!("The same with a named value in `{}`.", field.name);
        Some(quote! {
            #[doc = #get_doc]
            #[inline]
            pub fn #get(self) -> ::core::option::Option<values::#name> {
                [#(values::#name::#variants),*].into_iter().find(|&it| it as #number == self.#plain())
            }

            #[doc = #with_doc]
            #[inline]
            pub fn #with(self, value: values::#name) -> ::isaform::Result<Self> {
                self.#with_plain(value as #number)
            }
        })
    }

    pub fn into_module(self) -> Option<TokenStream> {
        let items = Some(self.items).filter(|items| !items.is_empty())?;
        Some(quote! {
            /// The named values of the immediates' fields.
            pub mod values { #items }
        })
    }
}
