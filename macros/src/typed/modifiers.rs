//! The type of each modifier: a flag, a number, a list, or an enum of its named values.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{ModifierSlot, ModifierStyle, Pattern};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::Names;
use super::overloads::Overload;

/// By the modifier's key.
pub type TypeNames = IndexMap<&'static str, Ident>;

/// A sort of argument that a key takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Case {
    Flag,
    Integer,
    List,
    Name(&'static str),
}

/// The keys of a slot that are printed.
pub fn keys(slot: &ModifierSlot) -> &'static [&'static str] {
    if matches!(slot.style, ModifierStyle::Spelt { .. }) { slot.keys } else { &slot.keys[..1] }
}

fn cases(slot: &ModifierSlot) -> Vec<(&'static str, Case)> {
    let spellings = match slot.style {
        ModifierStyle::Spelt { spellings, .. } => spellings,
        ModifierStyle::Bits { .. } => return vec![(slot.keys[0], Case::List)],
        _ => return vec![(slot.keys[0], Case::Integer)],
    };
    let case = |pattern: &Pattern| match *pattern {
        Pattern::Flag => Case::Flag,
        Pattern::Name { name } => Case::Name(name),
        Pattern::Integers { .. } => Case::Integer,
        Pattern::Lanes { .. } => Case::List,
    };
    spellings.iter().map(|it| (it.key, case(&it.pattern))).collect()
}

pub fn expand(overloads: &[Overload]) -> (TokenStream, TypeNames) {
    let (mut all, mut seen) = (IndexMap::<_, IndexSet<_>>::new(), HashSet::new());
    let slots = overloads.iter().flat_map(Overload::modifiers);
    for (key, case) in slots.filter(|&slot| seen.insert(std::ptr::from_ref(slot))).flat_map(cases) {
        all.entry(key).or_default().insert(case);
    }
    let mut names = Names::default();
    let names: TypeNames = all.keys().map(|&key| (key, names.of_type(key))).collect();
    (all.iter().map(|(key, cases)| modifier(key, &names[key], cases)).collect(), names)
}

fn modifier(key: &str, name: &Ident, cases: &IndexSet<Case>) -> TokenStream {
    let is_enum = cases.len() > 1 || matches!(cases[0], Case::Name(_));
    let mut names = Names::default();
    let (mut variants, mut ours, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for &case in cases {
        let (word, holds, argument) = match case {
            Case::Flag => ("bare", None, quote! { None }),
            Case::Integer => ("number", Some(quote! { i64 }), quote! { Integer(value) }),
            Case::List => ("list", Some(quote! { ::isaform::List }), quote! { List(value) }),
            Case::Name(word) => (without_key(word, key), None, quote! { Name(#word) }),
        };
        let (variant, value) = (names.of_type(word), holds.as_ref().map(|_| quote! { (value) }));
        let holds = holds.into_iter();
        ours.push(if is_enum {
            quote! { Self::#variant #value }
        } else {
            quote! { Self #value }
        });
        variants.push(if is_enum {
            quote! { #variant #((#holds))* }
        } else {
            quote! { #((pub #holds))* }
        });
        theirs.push(quote! { ::isaform::Argument::#argument });
    }
    let item = match is_enum {
        true => quote! { #[non_exhaustive] pub enum #name { #(#variants),* } },
        false => quote! { pub struct #name #(#variants)*; },
    };
    let doc = format!("`{key}`");
    quote! {
        #[doc = #doc]
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #item

        impl ::isaform::typed::ModifierType for #name {
            const KEY: &'static str = #key;

            #[inline]
            fn argument(self) -> ::isaform::Argument {
                match self { #(#ours => #theirs,)* }
            }

            #[inline]
            fn from_argument(argument: ::isaform::Argument) -> ::core::option::Option<Self> {
                match argument {
                    #(#theirs => ::core::option::Option::Some(#ours),)*
                    _ => ::core::option::Option::None,
                }
            }
        }
    }
}

/// `SYS` for `SCOPE_SYS`, since the enum has the name of the key.
fn without_key<'a>(word: &'a str, key: &str) -> &'a str {
    let parts =
        word.split_at_checked(key.len()).filter(|(start, _)| start.eq_ignore_ascii_case(key));
    parts.and_then(|(_, rest)| rest.strip_prefix('_')).unwrap_or(word)
}
