//! The enum `View`, and the structs of operands that its variants hold.

use indexmap::IndexMap;
use isaform_core::typed::Variant;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::names::Names;
use super::overloads::{Overload, Type};

/// Each operand's name and type, and whether it may be absent.
type Fields<'a> = Vec<(&'static str, &'a Type, bool)>;

/// A struct with a type parameter for each field, so that the names of its fields alone name it.
struct Struct {
    name: Ident,
    fields: Vec<Ident>,
}

pub fn expand(overloads: &[Overload]) -> TokenStream {
    let mut groups = IndexMap::<Fields<'_>, Vec<usize>>::new();
    for (place, overload) in overloads.iter().enumerate() {
        let fields = overload.operands.iter().map(|it| (it.name, &it.ty, it.is_optional));
        groups.entry(fields.collect()).or_default().push(place);
    }
    let (mut structs, mut struct_names) = (IndexMap::new(), Names::default());
    let (mut types, mut variants, mut arms) = (Vec::new(), Vec::new(), Vec::new());
    let (mut indices, mut next) = (vec![0; overloads.len()], 0);
    for (number, (fields, members)) in groups.iter().enumerate() {
        let (first, end) = (next, next + members.len());
        members.iter().zip(first..).for_each(|(&place, index)| indices[place] = index as u16);
        next = end;
        let (names, count) =
            (Vec::from_iter(members.iter().map(|&it| &overloads[it].name)), end - first);
        if fields.is_empty() {
            variants.push(quote! { #(#names,)* });
            arms.push(quote! { #first..#end => (&[#(View::#names),*])[index - #first], });
            continue;
        }
        let words = Vec::from_iter(fields.iter().map(|it| it.0));
        let own = structs.entry(words).or_insert_with_key(|it| Struct::new(it, &mut struct_names));
        let (alias, reader) = (format_ident!("Operands{number}"), format_ident!("read{number}"));
        types.push(own.instance(fields, &alias, &reader));
        variants.push(quote! { #(#names(views::#alias),)* });
        arms.push(quote! {
            #first..#end => {
                const VARIANTS: &[fn(#alias) -> View; #count] = &[#(View::#names),*];
                VARIANTS[index - #first](#reader(instruction)?)
            }
        });
    }
    let (table, structs) = (table(overloads, &indices), structs.values().map(Struct::item));
    quote! {
        /// What the variants of `View` hold. Each struct is named after its fields.
        pub mod operands { #(#structs)* }

        /// An instruction by its mnemonic, with its operands by name.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub enum View {
            #(#variants)*
            /// A pair of instructions, or one of another folder.
            Other,
        }

        mod views {
            use ::isaform::Instruction;
            use ::isaform::typed::{Operands, Variant};
            use super::View;

            #(#types)*

            #[inline]
            #[allow(unreachable_code)]
            fn find(instruction: &Instruction) -> Option<View> {
                static TABLE: &[u8] = #table;
                let index = Variant::find(TABLE, super::super::ARCH, instruction)?;
                Some(match index { #(#arms)* _ => return None })
            }

            impl View {
                /// The view of `instruction`, whichever encoding that is in.
                #[inline]
                pub fn of(instruction: &Instruction) -> Self {
                    find(instruction).unwrap_or(Self::Other)
                }
            }
        }
    }
}

fn table(overloads: &[Overload], indices: &[u16]) -> Literal {
    let variants = overloads.iter().zip(indices).map(|(overload, &index)| Variant {
        row: overload.opcode.arch().form(overload.first_form).0.row,
        operands: overload.operands.len() as u16,
        pinned: overload.is_pinned.then_some(overload.first_form),
        index,
    });
    Literal::byte_string(&Vec::from_iter(variants.flat_map(Variant::pack).flatten()))
}

impl Struct {
    fn new(words: &[&str], struct_names: &mut Names) -> Self {
        let mut names = Names::default();
        let fields = words.iter().map(|word| names.field(word)).collect();
        Self { name: struct_names.of_type(&words.join("_")), fields }
    }

    fn item(&self) -> TokenStream {
        let Self { name, fields } = self;
        let types = Vec::from_iter((0..fields.len()).map(|index| format_ident!("T{index}")));
        quote! {
            #[derive(Debug, Clone, Copy, PartialEq)]
            pub struct #name<#(#types),*> { #(pub #fields: #types),* }
        }
    }

    /// The type `alias`, which is the struct with the types of `fields`, and its `reader`.
    fn instance(&self, fields: &Fields<'_>, alias: &Ident, reader: &Ident) -> TokenStream {
        let parts = fields.iter().map(|&(_, ty, is_optional)| match (ty, ty.taken()) {
            (Type::Branch, _) => (quote! { i64 }, quote! { instruction.branch_offset()? }),
            (_, ty) if is_optional => (quote! { Option<#ty> }, quote! { operands.read()? }),
            (_, ty) => (ty, quote! { operands.read()? }),
        });
        let (Self { name, fields }, (types, values)): (_, (Vec<_>, Vec<_>)) = (self, parts.unzip());
        quote! {
            pub type #alias = super::operands::#name<#(#types),*>;

            #[inline]
            #[allow(unused_mut, unused_variables)]
            fn #reader(instruction: &Instruction) -> Option<#alias> {
                let mut operands = Operands::of(instruction);
                Some(#alias { #(#fields: #values),* })
            }
        }
    }
}
