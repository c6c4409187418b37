//! A parser, printer, encoder and decoder for RV32IM.
//!
//! ```
//! use isaform_riscv::rv32im::ARCH;
//!
//! let load = ARCH.parse("lw x10, 8(x2)")?;
//! assert_eq!(load.to_string(), "lw a0, 8(sp)");
//! assert_eq!(*load.to_bytes(), [0x03, 0x25, 0x81, 0x00]);
//! # Ok::<(), isaform::Error>(())
//! ```
#![no_std]

isaform::define!("rv32im");
