//! The compiler behind `isaform::define!`. Depend on `isaform`, not on this.
//!
//! It works in stages: `load` reads TOML with spans, the resolvers check it and lower it to
//! `emit::Data`, and `expand` writes the Rust. Every error goes to one `report::Report`.

mod code_object;
mod data_layout;
mod emit;
#[allow(missing_docs)]
pub mod expand;
mod field;
mod high_bits;
mod isa;
mod layout;
mod load;
mod name_table;
mod object_contents;
mod ptx;
mod report;
