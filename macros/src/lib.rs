//! The macro behind `isaform::define!`, which writes the compiler's tables as Rust. Depend on
//! `isaform`, not on this.

mod asm;
mod define;
mod image;
mod instruction_set;
mod layouts;
mod typed;
mod value_enums;

use proc_macro::TokenStream;

/// `isaform::define!`, but for the built-in folders, which only that knows where to find.
#[proc_macro]
pub fn define(input: TokenStream) -> TokenStream {
    let input: define::Input = syn::parse_macro_input!(input);
    define::expand(&input, input.root.span().unwrap().local_file()).into()
}

/// A `Vec` with the path and the text of each file in the folders of a folder.
#[doc(hidden)]
#[proc_macro]
pub fn embed(input: TokenStream) -> TokenStream {
    define::embed(&syn::parse_macro_input!(input)).into()
}

/// What the `asm!` of each folder calls, with the place of its definitions.
#[doc(hidden)]
#[proc_macro]
pub fn asm(input: TokenStream) -> TokenStream {
    let expansion = asm::expand(&syn::parse_macro_input!(input));
    // Several errors are several statements, and the type keeps a `?` after them quiet.
    let refusal = |error: syn::Error| {
        let errors = error.into_compile_error();
        quote::quote! {{ #errors; ::isaform::Result::<()>::Ok(()) }}
    };
    expansion.unwrap_or_else(refusal).into()
}
