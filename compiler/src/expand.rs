//! The macro's input, and the modules it expands to.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Token};

use crate::emit::Pool;
use crate::load::{self, Folder};
use crate::report::Report;
use crate::{data_layout, isa, layout, ptx};

syn::custom_keyword!(only);

/// `"folder"`, or `"folder", only = ["name", …]`.
pub struct Input {
    root: LitStr,
    /// The folders with processors that are wanted, if not all are.
    only: Option<Vec<String>>,
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let root = input.parse()?;
        if input.parse::<Option<Token![,]>>()?.is_none() || input.is_empty() {
            return Ok(Self { root, only: None });
        }
        input.parse::<only>()?;
        input.parse::<Token![=]>()?;
        let list;
        syn::bracketed!(list in input);
        let names = list.parse_terminated(<LitStr as Parse>::parse, Token![,])?;
        Ok(Self { root, only: Some(names.iter().map(LitStr::value).collect()) })
    }
}

/// What one folder expands to.
struct Module {
    name: Ident,
    items: TokenStream,
    processors: usize,
}

/// `caller` is the file that calls the macro.
pub fn define(Input { root, only }: &Input, caller: Option<PathBuf>) -> TokenStream {
    let (base, path) = locate(&root.value(), caller);
    let mut report = Report::default();
    let mut pool = Pool::default();
    let mut folders = load::folders(&base, &path, &mut report);
    folders.retain(|folder| match folder.has("processors") {
        true => only.as_ref().is_none_or(|names| names.contains(&folder.name)),
        // A base need not be whole: it is checked as part of each folder that extends it.
        false => !folder.is_base,
    });
    let modules: Vec<_> =
        folders.into_iter().filter_map(|folder| module(folder, &mut pool, &mut report)).collect();

    if only.is_none() && report.is_clean() {
        report.check_inherited_selectors();
    }

    // Makes the compiler, and so Cargo, depend on each file.
    let files = report.paths().map(|path| base.join(path).display().to_string());
    let tracked = quote! { #(const _: &[u8] = include_bytes!(#files);)* };
    if !report.is_clean() {
        let errors = report
            .messages()
            .map(|message| syn::Error::new(root.span(), message).into_compile_error());
        return quote! { #tracked #(#errors)* };
    }
    let statics = pool.into_module();
    let items = modules.iter().map(|module| &module.items);
    let processors = modules.iter().flat_map(|Module { name, processors, .. }| {
        (0..*processors).map(move |index| quote! { #name::PROCESSORS[#index] })
    });
    quote! {
        #tracked
        #statics
        #(#items)*
        /// Every processor in the definitions, in its usual mode.
        #[allow(dead_code)]
        pub static ARCHITECTURES: &[&::isaform::Arch] = &[#(#processors),*];
    }
}

/// The folder that `root` is relative to, and the rest of it. `./` means beside the calling file.
fn locate(root: &str, caller: Option<PathBuf>) -> (PathBuf, PathBuf) {
    let beside_caller = || std::path::absolute(caller?).ok()?.parent().map(Path::to_owned);
    match root.strip_prefix("./") {
        Some(path) => (beside_caller().unwrap_or_default(), path.into()),
        None => (std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into(), root.into()),
    }
}

fn module(mut folder: Folder, pool: &mut Pool, report: &mut Report) -> Option<Module> {
    let Ok(name) = syn::parse_str::<Ident>(&folder.name.replace('-', "_")) else {
        report.error_without_place(format!(
            "the folder `{}` needs a name that a module can have",
            folder.name
        ));
        return None;
    };
    let doc = format!("What the definitions in `{}` expand to.", folder.name);
    let layouts = layout::resolve(&mut folder, report);
    let instruction_set = isa::resolve(&mut folder, &layouts, report);
    let ptx = ptx::expand(&mut folder, &layouts, pool, report);
    let data_layout = data_layout::expand(&mut folder, pool, report);
    folder.finish(report);
    if !report.is_clean() {
        return None;
    }
    let layout_types = layouts.expand(pool);
    let instructions = instruction_set.as_ref().map(|it| it.expand(pool));
    let items = quote! {
        #[doc = #doc]
        #[allow(dead_code)]
        pub mod #name {
            #[allow(unused_imports)]
            use super::statics;
            #layout_types
            #instructions
            #ptx
            #data_layout
        }
    };
    Some(Module { name, items, processors: instruction_set.map_or(0, |it| it.processor_count()) })
}
