//! Describe an instruction set once, in TOML. Get its parser, printer, encoder and decoder, which
//! cannot disagree.
#![no_std]
#![allow(dead_code)]

extern crate alloc;
// The macro's output names this crate as any other user of it does.
extern crate self as isaform;
#[cfg(any(feature = "std", test))]
extern crate std;

mod error;
pub mod expr;
pub mod layout;
#[cfg(feature = "std")]
pub mod object;
#[doc(hidden)]
pub mod table;
pub mod text;

pub use error::{Error, ErrorKind, Result, Span};
pub use isaform_macros::define;

define!("defs");
