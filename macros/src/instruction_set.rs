//! The Rust items of an instruction set: its processors, register files and `Op` enum.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use isaform_core::table::Pinned;
use isaform_core::{Arch, Opcode};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::image::{ImageWriter, option};

/// Items for the module of a folder with these processors, which share their tables.
pub fn expand(all: &[&'static Arch], image: &mut ImageWriter) -> Option<TokenStream> {
    let arch = all.first()?;
    let files = arch.register_files().iter().filter_map(|&file| {
        let name = syn::parse_str::<Ident>(&file.name.to_shouty_snake_case()).ok()?;
        let doc = format!("The `{}` registers.", file.name);
        let file = image.reference(Pinned::RegisterFile(file));
        Some(quote! {
            #[doc = #doc]
            pub static #name: &::isaform::RegisterFile = #file;
        })
    });
    let files: TokenStream = files.collect();
    let (tables, processors, opcodes) =
        (tables(arch, image), processors(all, image), opcodes(arch));
    Some(quote! {
        mod tables {
            use super::statics;
            #tables
            #processors
        }

        pub use tables::PROCESSORS;
        /// The first of [`PROCESSORS`].
        pub static ARCH: &::isaform::Arch = PROCESSORS[0];
        #files
        #opcodes
    })
}

fn tables(arch: &Arch, image: &mut ImageWriter) -> TokenStream {
    let isa = image.lazy(arch.isa.force());
    let code_object = arch.code_object.map(|it| image.lazy(it.force())).into_iter();
    let shape = quote! { statics::Shape };
    let shapes: Vec<_> =
        arch.modes().iter().map(|it| image.lazy_list(&shape, it.shapes.iter())).collect();
    let modes = shapes.len();
    quote! {
        static ISA: statics::Lazy<statics::Isa> = #isa;
        #(static CODE_OBJECT: statics::Lazy<statics::CodeObject> = #code_object;)*
        static SHAPES: [statics::LazyList<#shape>; #modes] = [#(#shapes),*];
    }
}

fn processors(all: &[&Arch], image: &mut ImageWriter) -> TokenStream {
    let names: Vec<_> = (0..all.len()).map(|index| format_ident!("PROCESSOR_{index}")).collect();
    let processors = all.iter().zip(&names).map(|(arch, name)| processor(arch, name, image));
    let (processors, count): (TokenStream, _) = (processors.collect(), all.len());
    quote! {
        #processors
        /// Each processor that has this instruction set, in its usual mode.
        pub static PROCESSORS: [&::isaform::Arch; #count] = [#(&#names[0][0]),*];
    }
}

/// The `static` called `name`, which has `arch` in each of its editions and modes.
fn processor(arch: &Arch, name: &Ident, image: &mut ImageWriter) -> TokenStream {
    let editions = arch.relatives().editions;
    let (edition_count, mode_count) = (editions.len(), editions[0].len());
    let variants = editions.iter().map(|modes| {
        let forms = image.packed(modes[0].forms.0);
        let modes = modes.iter().enumerate().map(|(mode, it)| variant(it, mode, &forms));
        quote! { [#(#modes),*] }
    });
    let indices = 0..edition_count;
    quote! {
        static #name: [[::isaform::Arch; #mode_count]; #edition_count] = {
            static RELATIVES: statics::Relatives = statics::Relatives {
                editions: &[#(&#name[#indices]),*],
                peers: super::super::ARCHITECTURES,
            };
            [#(#variants),*]
        };
    }
}

/// `arch`, whose mode has the index `mode`.
fn variant(arch: &Arch, mode: usize, forms: &TokenStream) -> TokenStream {
    let Arch { name, version, is_default, lacks, .. } = arch;
    let (mode_name, edition) = (option(arch.mode), option(arch.edition));
    let code_object = option(arch.code_object.map(|_| quote! { &CODE_OBJECT }));
    quote! {
        ::isaform::Arch {
            name: #name,
            version: [#(#version),*],
            is_default: #is_default,
            lacks: #lacks,
            mode: #mode_name,
            edition: #edition,
            relatives: statics::Link::Static(&RELATIVES),
            isa: &ISA,
            code_object: #code_object,
            forms: #forms,
            shapes: SHAPES[#mode],
        }
    }
}

fn opcodes(arch: &'static Arch) -> TokenStream {
    let variants = variants(arch);
    quote! {
        /// Every instruction, named after its mnemonic. It converts to and from `Opcode`.
        #[derive(Clone, Copy)]
        #[allow(missing_docs, non_camel_case_types, clippy::enum_variant_names)]
        #[non_exhaustive]
        #[repr(u16)]
        pub enum Op { #(#variants),* }

        const _: () = {
            use ::isaform::Opcode;
            use Op::*;

            static ALL: &[Op] = &[#(#variants),*];

            impl From<Op> for Opcode {
                fn from(op: Op) -> Self {
                    Self::from_row(ARCH, op as u16)
                }
            }

            /// Fails for an opcode of another instruction set.
            impl TryFrom<Opcode> for Op {
                type Error = Opcode;

                fn try_from(opcode: Opcode) -> ::core::result::Result<Self, Opcode> {
                    opcode.row_in(ARCH).map(|row| ALL[row]).ok_or(opcode)
                }
            }

            impl PartialEq for Op {
                fn eq(&self, other: &Self) -> bool {
                    *self as u16 == *other as u16
                }
            }

            impl Eq for Op {}

            impl PartialEq<Op> for Opcode {
                fn eq(&self, op: &Op) -> bool {
                    *self == Self::from(*op)
                }
            }

            impl ::core::hash::Hash for Op {
                fn hash<H: ::core::hash::Hasher>(&self, state: &mut H) {
                    state.write_u16(*self as u16);
                }
            }

            impl ::core::fmt::Debug for Op {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.write_str(Opcode::from(*self).name())
                }
            }
        };
    }
}

/// Camel case, except where that would give two mnemonics one name or a keyword.
pub fn variants(arch: &'static Arch) -> Vec<Ident> {
    let mut taken =
        std::collections::HashSet::from(["Self".to_owned(), "Op".to_owned(), "Opcode".to_owned()]);
    let variant = |opcode: Opcode| {
        let mut name = opcode.name().to_upper_camel_case();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        format_ident!("{name}")
    };
    (0..arch.isa.rows.len() as u16).map(|row| Opcode::from_row(arch, row)).map(variant).collect()
}
