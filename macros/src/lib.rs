//! The macro behind `isaform::define!`. Depend on `isaform`, not on this.

use isaform_compiler::expand;
use proc_macro::TokenStream;

/// Expands TOML definitions to tables and types, or fails to compile with the place of each fault.
///
/// `define!("defs")` reads the folder `defs` of the calling crate; a path that starts with `./` is
/// beside the calling file. It is one architecture if it holds TOML files, and otherwise each folder
/// in it is one. `define!("defs", only = ["name"])` leaves out the other folders' processors.
///
/// Each folder becomes a module of its name, with its `ARCH`, its `Op` enum, its register files and
/// a type for each layout. `ARCHITECTURES` lists every processor.
///
/// An edited file is noticed. For a new one, have `build.rs` print `cargo::rerun-if-changed=defs`.
#[proc_macro]
pub fn define(input: TokenStream) -> TokenStream {
    expand::define(&syn::parse_macro_input!(input), proc_macro::Span::call_site().local_file())
        .into()
}
