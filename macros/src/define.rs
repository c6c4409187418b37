//! The macro's input, and the modules it expands to.

use std::path::{Path, PathBuf};

use isaform_compiler::{Compilation, Definitions, Module, Source, compile};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Token};

use crate::image::ImageWriter;
use crate::{asm, instruction_set, layouts, typed};

syn::custom_keyword!(only);
syn::custom_keyword!(built_in);
syn::custom_keyword!(untyped);

/// `"folder"`, or `"folder", only = ["name", …]`. `isaform::define!` puts `built_in "path"` first,
/// and `untyped` there leaves out each folder's `typed`.
pub struct Input {
    built_in: Option<PathBuf>,
    is_typed: bool,
    pub root: LitStr,
    /// The folders with processors that are wanted, if not all are.
    only: Option<Vec<String>>,
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let built_in = input.parse::<Option<built_in>>()?.map(|_| input.parse::<LitStr>());
        let built_in = built_in.transpose()?.map(|path| path.value().into());
        let is_typed = input.parse::<Option<untyped>>()?.is_none();
        let root = input.parse()?;
        if input.parse::<Option<Token![,]>>()?.is_none() || input.is_empty() {
            return Ok(Self { built_in, is_typed, root, only: None });
        }
        input.parse::<only>()?;
        input.parse::<Token![=]>()?;
        let list;
        syn::bracketed!(list in input);
        let names = list.parse_terminated(<LitStr as Parse>::parse, Token![,])?;
        Ok(Self { built_in, is_typed, root, only: Some(names.iter().map(LitStr::value).collect()) })
    }
}

/// `caller` is the file that calls the macro.
pub fn expand(input: &Input, caller: Option<PathBuf>) -> TokenStream {
    let Input { built_in, is_typed, root, only } = input;
    let built_in = built_in.as_deref().and_then(|path| {
        Some(Source::Disk { base: path.parent()?.into(), root: path.file_name()?.into() })
    });
    let own = locate(&root.value(), caller);
    let sources = Vec::from_iter([&own].into_iter().chain(&built_in));
    let Compilation { files, outcome } = compile(&own, built_in.as_ref(), only.as_deref());
    // Makes the compiler, and so Cargo, depend on each file.
    let files = files.iter().map(|path| path.display().to_string());
    let tracked = quote! { #(const _: &[u8] = include_bytes!(#files);)* };
    let outcome = outcome.map_err(|faults| faults.iter().map(ToString::to_string).collect());
    match outcome.and_then(|definitions| modules(&definitions, &sources, *is_typed)) {
        Ok(items) => quote! { #tracked #items },
        Err(messages) => {
            let errors =
                messages.iter().map(|it| syn::Error::new(root.span(), it).into_compile_error());
            quote! { #tracked #(#errors)* }
        }
    }
}

pub fn embed(root: &LitStr) -> TokenStream {
    let files = match locate(&root.value(), None).files_on_disk() {
        Ok(files) => {
            files.into_iter().map(|(shown, real)| [shown, real].map(|it| it.display().to_string()))
        }
        Err(error) => return syn::Error::new(root.span(), error).into_compile_error(),
    };
    let files = files.map(|[shown, real]| quote! { (#shown, include_str!(#real)) });
    quote! { ::alloc::vec![#(#files),*] }
}

/// `./` means beside the calling file. Any other path starts at the calling crate.
fn locate(root: &str, caller: Option<PathBuf>) -> Source {
    let beside_caller = || std::path::absolute(caller?).ok()?.parent().map(Path::to_owned);
    let (base, root) = match root.strip_prefix("./") {
        Some(root) => (beside_caller(), root),
        None => (std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from), root),
    };
    Source::Disk { base: base.unwrap_or_default(), root: root.into() }
}

fn modules(
    definitions: &Definitions,
    sources: &[&Source],
    is_typed: bool,
) -> Result<TokenStream, Vec<String>> {
    let mut image = ImageWriter::default();
    let (mut items, mut processors) = (Vec::new(), Vec::new());
    for own in &definitions.modules {
        let name = syn::parse_str::<Ident>(&own.name.replace('-', "_")).map_err(|_| {
            vec![format!("the folder `{}` needs a name that a module can have", own.name)]
        })?;
        let api = own.processors.first().map(|arch| {
            let typed = is_typed.then(|| typed::expand(arch, &mut image));
            asm::declare(own, sources).into_iter().chain(typed.into_iter().flatten()).collect()
        });
        items.push(module(&name, own, api, &mut image));
        processors
            .extend((0..own.processors.len()).map(|index| quote! { #name::PROCESSORS[#index] }));
    }
    let statics = image.into_module();
    Ok(quote! {
        #statics
        #(#items)*
        /// Every processor in the definitions, in its usual mode.
        #[allow(dead_code)]
        pub static ARCHITECTURES: &[&::isaform::Arch] = &[#(#processors),*];
    })
}

fn module(
    name: &Ident,
    module: &Module,
    api: Option<TokenStream>,
    image: &mut ImageWriter,
) -> TokenStream {
    let doc = format!("What the definitions in `{}` expand to.", module.name);
    let layouts = layouts::expand(&module.layouts, image);
    let instructions = instruction_set::expand(&module.processors, image);
    let ptx = module.ptx.map(|table| (quote! { PtxTable }, image.lazy(table)));
    let data_layout =
        module.data_layout.map(|table| (quote! { DataLayoutTable }, image.lazy(table)));
    let tables = ptx.into_iter().chain(data_layout).map(|(name, table)| {
        quote! { pub(crate) static TABLE: statics::Lazy<statics::#name> = #table; }
    });
    quote! {
        #[doc = #doc]
        #[allow(dead_code)]
        pub mod #name {
            #[allow(unused_imports)]
            use super::statics;
            #layouts
            #instructions
            #api
            #(#tables)*
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_a_compile_error_with_the_text_that_loading_gives() {
        let root = "../compiler/tests/refused/unknown_name";
        let output = expand(&syn::parse_str(&format!("{root:?}")).unwrap(), None).to_string();
        let faults = compile(&locate(root, None), None, None).outcome.err().unwrap();
        assert_eq!(output.matches("compile_error").count(), faults.iter().len());
        assert!(faults.iter().all(|fault| output.contains(&format!("{:?}", fault.to_string()))));
    }
}
