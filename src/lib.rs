//! Describe an instruction set once, in TOML. Get its parser, printer, encoder and decoder, which
//! cannot disagree.
//!
//! ```
//! let arch = isaform::Arch::by_name("gfx1250").unwrap();
//! let bytes = arch.parse("v_add_f32 v0, 1.0, v1")?.to_bytes();
//! assert_eq!(arch.decode(&bytes)?.to_string(), "v_add_f32_e32 v0, 1.0, v1");
//! # Ok::<(), isaform::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Parse, print, encode and decode instructions | [`Arch`], [`Instruction`] |
//! | Build one from values, or `match` on one | A folder's module `typed`; [`Statement`] |
//! | Build code with labels | [`CodeBuilder`], and a folder's `asm!` |
//! | Read and write immediates and kernel descriptors | [`layout`] |
//! | Assemble and list whole programs | `asm`, `object` |
//! | Schedule code, and insert or check its waits | `ir` |
//! | Read a kernel at a glance, or compare two | `info` |
//! | Run a kernel on the CPU | `run` |
//! | Describe another instruction set | [`define!`], or `definitions` at run time |
#![no_std]

extern crate alloc;
// The macro's output names this crate as any other user of it does.
extern crate self as isaform;
#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(feature = "std")]
mod amdgpu;
#[cfg(feature = "std")]
#[path = "object/mod.rs"]
mod any_object;
#[cfg(feature = "std")]
pub mod asm;
pub mod data_layout;
#[cfg(feature = "load")]
pub mod definitions;
#[cfg(feature = "std")]
pub mod diagnostics;
#[cfg(feature = "std")]
pub mod explain;
#[cfg(feature = "std")]
pub mod info;
#[cfg(feature = "run")]
#[path = "run/mod.rs"]
mod interpreter;
#[cfg(feature = "std")]
pub mod ir;
#[cfg(feature = "std")]
mod platforms;
pub mod ptx;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;

#[cfg(feature = "std")]
use isaform_core::syntax;
#[doc(inline)]
pub use isaform_core::{
    Access, Arch, Argument, ByteOrder, Class, CodeBuilder, Decoded, Decoder, Encoding, Error,
    ErrorKind, Fixup, FixupPlace, Half, Instruction, Label, List, Literal, LiteralSize, Mnemonic,
    Modifier, Opcode, Operand, PlacedOperand, Printed, Register, RegisterFile, Registry, Result,
    Role, Span, Statement, Timing, Value, expr, high_bits, layout, typed,
};
#[doc(hidden)]
pub use isaform_core::{inst, table};
#[doc(hidden)]
pub use isaform_macros as macros;

/// Expands TOML definitions to tables and types, or fails to compile with the place of each fault.
///
/// `define!("defs")` reads the folder `defs` of the calling crate; a path that starts with `./` is
/// beside the calling file. It is one architecture if it holds TOML files, and otherwise each folder
/// in it is one. `define!("defs", only = ["name"])` leaves out the other folders' processors.
///
/// A folder may extend those beside it, and the built-in ones.
///
/// Each folder becomes a module of its name, with its `ARCH`, its `Op` enum, its register files,
/// a type for each layout, the module `typed` and the macro `asm!`. `ARCHITECTURES` lists every processor.
///
/// An edited file is noticed. For a new one, have `build.rs` print `cargo::rerun-if-changed=defs`.
#[macro_export]
macro_rules! define {
    ($($input:tt)*) => { $crate::define_with_built_in! { $($input)* } };
}

#[cfg(feature = "std")]
pub mod object {
    //! Code objects: ELF files of kernels, with their descriptors and metadata.
    //!
    //! An [`Object`] comes from the assembler or from [`Object::read`], and becomes a file through
    //! [`Object::to_relocatable`] or [`Object::to_loadable`]. [`Object::kernels`] looks inside it, and
    //! a [`Linker`] joins several. A [`KernelBuilder`] makes one from values.

    #[cfg(feature = "bundles")]
    pub use crate::amdgpu::bundle;
    pub use crate::amdgpu::{ArgumentKind, Excess, Kernel, KernelBuilder, KernelLabel, Metadata};
    pub use crate::any_object::*;
}

#[cfg(feature = "run")]
pub mod run {
    //! Runs code on this machine, by the `[semantics]` of its definitions.
    //!
    //! A [`Launch`] runs a kernel of an object as a runtime would. A [`Call`] runs bare code of any
    //! machine. Either stops at the first [`Fault`].

    pub use crate::amdgpu::launch::{Argument, Launch};
    pub use crate::interpreter::{
        Buffer, Call, Coverage, Fault, FaultKind, Registers, Report, Site,
    };
}

// A module above takes the place of the folder with its name, and offers what that expands to.
mod defs {
    include!(concat!(env!("OUT_DIR"), "/defs.rs"));
}

pub use defs::*;

/// What `Registry::default` reads. Unit tests link the plain library too, and take that one's.
#[cfg(not(test))]
#[expect(unsafe_code, reason = "the name has this crate's name and exact version, so it is unique")]
#[unsafe(export_name = concat!("isaform_built_in_", env!("CARGO_PKG_VERSION")))]
static BUILT_IN: Registry = Registry::new(ARCHITECTURES);

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/layouts.md")]
#[doc = include_str!("../docs/linking.md")]
#[doc = include_str!("../docs/ir.md")]
#[doc = include_str!("../docs/info.md")]
#[doc = include_str!("../docs/adding-an-architecture.md")]
struct Manual;
