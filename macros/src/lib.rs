//! The macro behind [`isaform::define!`](https://docs.rs/isaform). Depend on `isaform`, not on this.
//!
//! It works in stages: [`load`] reads TOML with spans, the resolvers check it and lower it to
//! [`emit::Data`], and [`expand`] writes the Rust. Every error goes to one [`report::Report`].
#![allow(dead_code)]

mod code_object;
mod data_layout;
mod emit;
mod expand;
mod field;
mod high_bits;
mod isa;
mod layout;
mod load;
mod name_table;
mod ptx;
mod report;

use proc_macro::TokenStream;

/// Expands a folder of TOML definitions. See `isaform::define!`.
#[proc_macro]
pub fn define(input: TokenStream) -> TokenStream {
    expand::define(&syn::parse_macro_input!(input)).into()
}
