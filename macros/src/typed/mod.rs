//! A folder's module `typed`: a constructor and a variant of `View` for each instruction.
//!
//! There are thousands of instructions, so each gets only a type alias and a variant. Whatever has
//! a body is written once for all that have the same operands.

mod modifiers;
mod names;
mod overloads;
mod view;

use indexmap::IndexSet;
use isaform_core::table::Pinned;
use isaform_core::{Arch, Half, Register};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

pub use self::names::Names;
use self::overloads::{Overload, Type};
use crate::image::{ImageWriter, option};

/// The module, for a folder whose first processor is `arch`.
pub fn expand(arch: &'static Arch, image: &mut ImageWriter) -> TokenStream {
    let overloads = overloads::of(arch);
    let (modifiers, modifier_names) = modifiers::expand(&overloads);
    let (aliases, signatures) = constructors(&overloads, &modifier_names);
    let (view, layouts) = (view::expand(&overloads), layouts(&overloads));
    let (named, counters) = (named_values(arch, image), counters(arch));
    quote! {
        /// A constructor for each instruction, and a `View` of them all.
        #[allow(missing_docs, non_camel_case_types, unused_imports, clippy::all, clippy::pedantic)]
        pub mod typed {
            /// The registers and the other operands that have names.
            pub mod names {
                use super::super::statics;
                #named
            }

            /// A type for each modifier.
            pub mod modifiers { #modifiers }

            mod signatures {
                use ::isaform::typed::{Constructor, FromOperand, ModifierSet, OperandType, Takes};
                #signatures
                #layouts
            }

            #aliases
            #view
            #counters
        }
    }
}

/// An alias for each overload, and the few types that those are aliases of.
fn constructors(
    overloads: &[Overload],
    modifiers: &modifiers::TypeNames,
) -> (TokenStream, TokenStream) {
    let (mut sets, mut signatures) = (IndexSet::new(), IndexSet::new());
    let aliases = overloads.iter().map(|overload| {
        let Overload { name, operands, first_form, is_pinned, .. } = overload;
        let (set, _) = sets.insert_full(overload.modifier_keys());
        let types = |all: bool| {
            Vec::from_iter(operands.iter().filter(|it| all || it.is_usual).map(|it| it.ty.clone()))
        };
        let (index, _) = signatures.insert_full((set, types(false), types(true), *is_pinned));
        let (signature, form) =
            (format_ident!("Signature{index}"), Literal::u16_unsuffixed(*first_form));
        let doc = overload.doc();
        quote! { #[doc = #doc] pub type #name = signatures::#signature<#form>; }
    });
    let aliases = aliases.collect();

    let sets = sets.iter().enumerate().map(|(index, keys)| {
        let (set, types) =
            (format_ident!("Modifiers{index}"), keys.iter().map(|key| &modifiers[key]));
        quote! {
            pub enum #set {}

            impl ModifierSet for #set {
                #[inline]
                fn arch() -> &'static ::isaform::Arch {
                    super::super::ARCH
                }
            }

            #(impl Takes<super::modifiers::#types> for #set {})*
        }
    });
    let signatures = signatures.iter().enumerate().map(|(index, (set, usual, all, is_pinned))| {
        let (name, set) = (format_ident!("Signature{index}"), format_ident!("Modifiers{set}"));
        let tuple = |types: &[Type]| {
            let types = types.iter().map(Type::taken);
            quote! { (#(#types,)*) }
        };
        let (usual, full) = (tuple(usual), (usual != all).then(|| tuple(all)));
        let full = full.map_or(quote! { () }, |full| quote! { Option<#full> });
        quote! { pub type #name<const FORM: u16> = Constructor<#set, #usual, #full, FORM, #is_pinned>; }
    });
    (aliases, sets.chain(signatures).collect())
}

/// Lets the types of layouts be operands.
fn layouts(overloads: &[Overload]) -> TokenStream {
    let types = overloads.iter().flat_map(|it| &it.operands).map(|it| &it.ty);
    let layouts: IndexSet<_> = types.filter(|it| matches!(it, Type::Layout(_))).collect();
    let impls = layouts.into_iter().map(Type::taken).map(|layout| {
        quote! {
            impl OperandType for #layout {
                fn operand_of(self, _: ::isaform::Opcode) -> ::isaform::Operand {
                    self.into()
                }
            }

            impl FromOperand for #layout {
                fn from_operand(operand: ::isaform::Operand) -> Option<Self> {
                    ::isaform::layout::Immediate::from_value(i64::from_operand(operand)? as u64).ok()
                }
            }
        }
    });
    impls.collect()
}

fn named_values(arch: &Arch, image: &mut ImageWriter) -> TokenStream {
    let mut names = Names::default();
    let words = arch.isa.words.names().zip(*arch.isa.meanings);
    let constants = words.filter_map(|(word, meaning)| {
        let (ty, value) = match (meaning.register, meaning.operand) {
            (Some(Register { file, index, count, half }), _) => {
                let file = image.reference(Pinned::RegisterFile(file));
                let half = option(half.map(|half| match half {
                    Half::Low => quote! { ::isaform::Half::Low },
                    Half::High => quote! { ::isaform::Half::High },
                }));
                (
                    quote! { Register },
                    quote! { Register { file: #file, index: #index, count: #count, half: #half } },
                )
            }
            (None, word) => word.map(|word| (quote! { Value }, quote! { Value::Word(#word) }))?,
        };
        let (name, doc) = (names.constant(word), format!("`{word}`"));
        Some(quote! { #[doc = #doc] pub const #name: ::isaform::#ty = ::isaform::#value; })
    });
    constants.collect()
}

fn counters(arch: &Arch) -> Option<TokenStream> {
    let behaviours = arch.isa.behaviours.iter().map(|it| it.force());
    let all = behaviours.flat_map(|it| it.cases.iter().map(|(_, case)| *case).chain([it]));
    let mut words = Vec::from_iter(all.flat_map(|it| it.counters).copied());
    words.sort_unstable();
    words.dedup();
    let mut names = Names::default();
    let variants: Vec<Ident> = words.iter().map(|word| names.of_type(word)).collect();
    (!words.is_empty()).then(|| {
        quote! {
            /// What counts operations until they are done, so that code can wait for them.
            #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[non_exhaustive]
            pub enum Counter { #(#variants),* }

            impl Counter {
                /// Every counter.
                pub const ALL: &[Self] = &[#(Self::#variants),*];

                /// Its name in the definitions.
                pub fn name(self) -> &'static str {
                    [#(#words),*][self as usize]
                }

                /// Those that `instruction` adds to.
                pub fn of(instruction: &::isaform::Instruction) -> impl ::core::iter::Iterator<Item = Self> + use<> {
                    let names = instruction.counters();
                    Self::ALL.iter().copied().filter(move |it| names.contains(&it.name()))
                }
            }
        }
    })
}
