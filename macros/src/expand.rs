//! The macro's input, and the modules it expands to.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::LitStr;

use crate::emit::Pool;
use crate::layout;
use crate::load::{self, Folder};
use crate::report::Report;

pub fn define(root: &LitStr) -> TokenStream {
    let crate_dir = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let mut report = Report::default();
    let mut pool = Pool::default();
    let folders = load::folders(&crate_dir, Path::new(&root.value()), &mut report);
    let modules: Vec<_> =
        folders.into_iter().map(|folder| module(folder, &mut pool, &mut report)).collect();

    // Makes the compiler, and so Cargo, depend on each file.
    let files = report.paths().map(|path| crate_dir.join(path).display().to_string());
    let tracked = quote! { #(const _: &[u8] = include_bytes!(#files);)* };
    if !report.is_clean() {
        let errors = report
            .messages()
            .map(|message| syn::Error::new(root.span(), message).into_compile_error());
        return quote! { #tracked #(#errors)* };
    }
    let statics = pool.into_module();
    quote! { #tracked #statics #(#modules)* }
}

fn module(mut folder: Folder, pool: &mut Pool, report: &mut Report) -> TokenStream {
    // A base need not be whole: it is checked as part of each folder that extends it.
    if folder.is_base && !folder.has("processors") {
        return TokenStream::new();
    }
    let name = Ident::new(&folder.name, Span::call_site());
    let doc = format!("What the definitions in `{}` expand to.", folder.name);
    let layouts = layout::resolve(&mut folder, report);
    let layout_types = layouts.expand(pool);
    folder.finish(report);
    quote! {
        #[doc = #doc]
        pub mod #name {
            #[allow(unused_imports)]
            use super::statics;
            #layout_types
        }
    }
}
