//! Immediates and records: named fields over bits, in several styles.
//!
//! Each definition expands to a type of its own. [`Layout`] is the same thing as a value, for
//! code that picks one by name.
//!
//! ```
//! use isaform::gfx1250::SWaitAlu;
//! use isaform::layout::Style;
//!
//! let wait: SWaitAlu = ".VaVdst_1_VmVsrc_1".parse()?;
//! assert_eq!((wait.bits(), wait.va_vdst()), (8167, 1));
//!
//! let wait = wait.with_spare(0)?.with_va_vdst(3)?;
//! assert_eq!(wait.to_string(), "depctr_va_vdst(3) depctr_vm_vsrc(1)");
//! assert_eq!(wait.display(Style::Mir).to_string(), ".VaVdst_3_VmVsrc_1_Spare_0");
//! # Ok::<(), isaform::Error>(())
//! ```

mod immediate;
mod item;
mod list;
mod reader;
mod record;
mod style;
mod template;
mod union;

pub use immediate::Immediate;
pub use record::{Builder, Dump, Entry, Record, RecordField};

pub use crate::table::{Layout, LayoutField, RecordLayout, Style};
