//! The Rust items of an instruction set: its processors, register files and `Op` enum.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::InstructionSet;
use crate::emit::Pool;

impl InstructionSet {
    /// Items for the folder's module, which all end up in its `PROCESSORS`.
    pub fn expand(&self, pool: &mut Pool) -> TokenStream {
        let processors = self.processors(pool);
        let files = self.isa.register_files.iter().map(|file| {
            let (name, table) =
                (format_ident!("{}", file.name.to_shouty_snake_case()), pool.expression(file));
            let doc = format!("The `{}` registers.", file.name);
            quote! {
                #[doc = #doc]
                pub static #name: &::isaform::RegisterFile = #table;
            }
        });
        let files: TokenStream = files.collect();
        let opcodes = self.opcodes();
        quote! { #processors #files #opcodes }
    }

    pub fn processor_count(&self) -> usize {
        self.schema.processors.entries.len()
    }

    fn processors(&self, pool: &mut Pool) -> TokenStream {
        let isa = pool.expression(&self.isa);
        let tables: Vec<_> =
            (0..self.shapes.len()).map(|mode| format_ident!("SHAPES_{mode}")).collect();
        let shapes: Vec<_> = self.shapes.iter().map(|shapes| pool.expression(shapes)).collect();
        let modes: Vec<_> = (0..self.shapes.len())
            .map(|mode| pool.expression(&self.schema.modes.get(mode).map(ToString::to_string)))
            .collect();
        let editions = self.schema.editions.entries.keys().map(ToString::to_string);
        let mut editions: Vec<_> = editions.map(Some).collect();
        editions.resize(self.forms.len(), None);
        let forms: Vec<_> = self.forms.iter().map(|it| pool.expression(it)).collect();
        let editions: Vec<_> = editions.iter().map(|name| pool.expression(name)).collect();
        let statics: Vec<_> =
            (0..self.processor_count()).map(|index| format_ident!("PROCESSOR_{index}")).collect();
        let processors = self.schema.processors.entries.iter().zip(&statics).zip(&self.lacks).map(
            |(((name, processor), own), lacks)| {
                let (name, version, is_default) =
                    (name.get_ref(), processor.version, processor.default);
                let version = quote! { [#(#version),*] };
                let since = processor.since.as_ref();
                let first = since.and_then(|it| self.schema.editions.entries.get_index_of(it));
                let (editions, forms) =
                    (&editions[first.unwrap_or(0)..], &forms[first.unwrap_or(0)..]);
                let (mode_count, edition_count) = (modes.len(), editions.len());
                let all = (0..edition_count).map(|index| quote! { &#own[#index] });
                let all = quote! { &[#(#all),*] };
                let arrays =
                    editions.iter().zip(forms).enumerate().map(|(index, (edition, forms))| {
                        quote! {[#(::isaform::Arch {
                            name: #name,
                            version: #version,
                            is_default: #is_default,
                            lacks: #lacks,
                            mode: #modes,
                            modes: &#own[#index],
                            edition: #edition,
                            editions: #all,
                            peers: super::ARCHITECTURES,
                            isa: #isa,
                            forms: (#forms).as_chunks().0,
                            shapes: #tables,
                        }),*]}
                    });
                quote! {
                    static #own: [[::isaform::Arch; #mode_count]; #edition_count] = [#(#arrays),*];
                }
            },
        );
        let count = statics.len();
        quote! {
            #(static #tables: &[&::isaform::table::Shape] = #shapes;)*
            #(#processors)*
            /// Each processor that has this instruction set, in its usual mode.
            pub static PROCESSORS: [&::isaform::Arch; #count] = [#(&#statics[0][0]),*];
            /// The first of [`PROCESSORS`].
            pub static ARCH: &::isaform::Arch = PROCESSORS[0];
        }
    }

    fn opcodes(&self) -> TokenStream {
        let variants = self.variants();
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
    fn variants(&self) -> Vec<Ident> {
        let mut taken = std::collections::HashSet::from([
            "Self".to_owned(),
            "Op".to_owned(),
            "Opcode".to_owned(),
        ]);
        let variant = |mnemonic: &String| {
            let mut name = mnemonic.to_upper_camel_case();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            format_ident!("{name}")
        };
        self.mnemonics.iter().map(variant).collect()
    }
}
