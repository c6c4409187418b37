//! A kernel at a glance, and what differs between two.
//!
//! ```
//! use isaform::asm::Assembler;
//! use isaform::info::{Diff, Info};
//!
//! let source = std::fs::read_to_string("examples/vector_add.s").unwrap();
//! let object = Assembler::new().assemble("vector_add.s", &source)?.output;
//! let info = Info::new(&object)?;
//! assert_eq!(info.kernels[0].occupancy.as_ref().unwrap().waves, 16);
//! assert!(info.to_string().starts_with("kernel vector_add"));
//!
//! let patched = source.replace("s_endpgm", "s_nop 0\ns_endpgm");
//! let patched = Assembler::new().assemble("patched.s", &patched)?.output;
//! assert_eq!(Diff::new(&object, &patched)?.functions[0].added(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diff;
mod figures;
mod html;
mod kernel;
mod launch;
mod loops;
mod mix;
mod program;
mod text;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

pub use diff::{Change, Diff, DiffLine, FunctionDiff, Hunk, Side};
use kernel::Surveyor;
pub use kernel::{KernelInfo, Registers};
pub use launch::{Argument, Workgroup};
pub use loops::{LoopInfo, Pace};
pub use mix::Share;
use program::Program;

pub use crate::amdgpu::occupancy::{Occupancy, Resource};
use crate::object::{Kernel, Object};
use crate::{Error, ErrorKind, Result, Span};

/// What the kernels of an object take, and how their loops run. `Display` writes a page of text.
#[derive(Debug)]
#[non_exhaustive]
pub struct Info {
    /// The object's target id.
    pub target: String,
    /// In the order of their code.
    pub kernels: Vec<KernelInfo>,
    program: Program,
}

/// What to describe, and what the object does not say.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Only the kernel of this name.
    pub kernel: Option<&'a str>,
    /// The bytes of local data that the launch adds to each workgroup's.
    pub dynamic_lds: u32,
}

impl Info {
    /// Describes every kernel of `object`, in linear time. It fails if there is none.
    pub fn new(object: &Object) -> Result<Self> {
        Self::with_options(object, Options::default())
    }

    /// As [`Self::new`]. It also fails if no kernel has the name that `options` give.
    pub fn with_options(object: &Object, options: Options<'_>) -> Result<Self> {
        let kernels = chosen(object, options.kernel)?;
        if kernels.is_empty() {
            return Err(no_kernel());
        }
        let (program, notes) = (Program::new(object), object.all_metadata());
        let kernels = {
            let mut surveyor = Surveyor::new(object, &program, &notes);
            let kernels = kernels.iter().map(|it| surveyor.describe(it, options.dynamic_lds));
            kernels.collect::<Result<_>>()?
        };
        Ok(Self { target: object.target.to_string(), kernels, program })
    }

    /// One page that needs no other file and runs no script: the figures, the control-flow graph,
    /// register pressure and each unit over time, all linked to the listing.
    pub fn to_html(&self) -> String {
        html::Page(self).to_string()
    }
}

/// All the kernels of `object`, or the one with this name.
fn chosen<'a>(object: &'a Object, name: Option<&str>) -> Result<Vec<Kernel<'a>>> {
    /// How many names an error lists.
    const LISTED: usize = 8;

    let all = object.kernels();
    let Some(name) = name else { return Ok(all) };
    if let Some(kernel) = all.iter().find(|it| it.name() == name) {
        return Ok([kernel.clone()].into());
    }
    if all.is_empty() {
        return Err(no_kernel());
    }
    let names: Vec<_> =
        all.iter().take(LISTED).map(|it| format!("`{}`", text::Plain(it.name()))).collect();
    let more = if all.len() > LISTED { ", …" } else { "" };
    let message = format!("there is no kernel `{}`", text::Plain(name));
    let error = Error::new(ErrorKind::UnknownName, Span::default(), message);
    Err(error.with_help(format!("it has {}{more}", names.join(", "))))
}

fn no_kernel() -> Error {
    Error::new(ErrorKind::Unsupported, Span::default(), "this has no kernel")
        .with_help("a kernel is code with a descriptor; `isaform ir --timeline` times any code")
}
