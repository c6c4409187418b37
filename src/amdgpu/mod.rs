//! What only AMD's platform has: target ids, kernels and their descriptors, metadata and bundles.

mod builder;
#[cfg(feature = "bundles")]
pub mod bundle;
mod directives;
mod functions;
mod kernel;
#[cfg(feature = "run")]
pub mod launch;
mod listing;
mod magic;
mod metadata;
mod note;
pub mod occupancy;
pub mod resources;
mod target_id;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

pub use builder::{ArgumentKind, KernelBuilder, KernelLabel};
pub use kernel::{Excess, Kernel};
pub use metadata::{Metadata, ValueKind};

use crate::Arch;
use crate::asm::functions::Builtin;
use crate::asm::listing::program::Plan;
use crate::asm::listing::warning::Warnings;
use crate::asm::platform::{Declaration, Extension};
use crate::asm::{self, DirectiveKind};
use crate::object::platform::{CodeOffset, EntryPoint};
use crate::object::{self, Object, Target};

pub struct Amdgpu;

impl object::platform::Platform for Amdgpu {
    fn write_target_id(&self, target: &Target, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        target_id::write(target, f)
    }

    fn entry_points<'a>(&self, object: &'a Object) -> Vec<EntryPoint<'a>> {
        let entry = |it: Kernel<'a>| EntryPoint {
            name: it.name(),
            arch: it.arch(),
            section: it.section(),
            range: it.range(),
        };
        object.kernels().into_iter().map(entry).collect()
    }

    fn header_size(&self, object: &Object) -> u64 {
        object.header_layout().map_or(0, |layout| layout.size() as u64)
    }

    fn code_offsets(&self, object: &Object) -> Vec<CodeOffset> {
        let offsets = object.descriptors().map(|it| {
            let (start, size) = (it.entry.byte_offset(), it.entry.bits().len() / 8);
            CodeOffset {
                record: it.spot,
                field: start..start + size,
                distance: it.record.get(it.entry),
            }
        });
        offsets.collect()
    }

    fn arch_in_notes(&self, object: &Object) -> Option<&'static Arch> {
        let key = object.target.format.metadata_schema.as_ref()?.target;
        Some(
            object
                .target
                .parse_beside(&[], object.metadata().ok()??.get(key)?.as_str()?)
                .ok()?
                .arch(),
        )
    }

    fn explain_file(&self, bytes: &[u8]) -> Option<&'static str> {
        magic::is_bundle(bytes)
            .then_some("this is an offload bundle; `isaform unbundle` takes it apart")
    }
}

impl asm::platform::Platform for Amdgpu {
    fn directives(&self) -> &'static [(&'static str, DirectiveKind)] {
        directives::KINDS
    }

    fn extension(&self) -> Option<Box<dyn Extension>> {
        Some(Box::new(directives::Reader::default()))
    }

    fn functions(&self) -> &'static [Builtin] {
        functions::FUNCTIONS
    }

    fn target_lines(&self, target: &Target, is_object: bool) -> String {
        listing::target_lines(target, is_object)
    }

    fn directive_for(&self, declaration: Declaration) -> Option<&'static str> {
        Some(match declaration {
            Declaration::Mode => ".amdgcn_mode",
            Declaration::Kernel => ".amdgpu_hsa_kernel",
            Declaration::SharedVariable => ".amdgpu_lds",
        })
    }

    fn plan_listing(&self, plan: &mut Plan<'_>, warnings: &mut Warnings) {
        listing::plan(plan, warnings);
    }
}
