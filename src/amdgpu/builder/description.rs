//! The descriptor and the metadata that follow from a kernel's code and arguments.

use alloc::string::ToString;
use alloc::vec::Vec;

use super::{ArgumentKind, KernelArgument, KernelBuilder, MAX_WORKGROUP, POINTER};
use crate::amdgpu::{Metadata, ValueKind};
use crate::high_bits::HighBits;
use crate::layout::Record;
use crate::{Instruction, Result, Span};

/// The fields that each have the hardware fill one more scalar register.
const SYSTEM_SGPRS: &str = "system_sgpr_";

/// One more than the highest register of each file that is in use.
#[derive(Debug, Clone, Copy, Default)]
struct Used {
    sgprs: u64,
    vgprs: u64,
    agprs: u64,
}

impl Used {
    fn by<'a>(code: impl Iterator<Item = &'a Instruction>) -> Self {
        let (mut used, mut high) = (Self::default(), HighBits::default());
        for instruction in code {
            for (name, register) in instruction.named_registers() {
                let count = match register.file.name() {
                    "sgpr" => &mut used.sgprs,
                    "vgpr" => &mut used.vgprs,
                    "agpr" => &mut used.agprs,
                    _ => continue,
                };
                let is_low = high == HighBits::default();
                let real =
                    if is_low { register } else { high.resolve(instruction, name, register) };
                *count = (*count).max(real.indices().end.into());
            }
            high = high.after(instruction);
        }
        used
    }
}

impl KernelBuilder {
    pub(super) fn describe<'a>(
        &self,
        code: impl Iterator<Item = &'a Instruction>,
    ) -> Result<(Record, Metadata)> {
        // The registers that the hardware fills count too, and only a descriptor tells which.
        let mut used = Used::by(code);
        let draft = self.descriptor(used)?;
        let system = self.layout.fields().filter(|it| it.name().starts_with(SYSTEM_SGPRS));
        let filled = value(&draft, "user_sgpr_count") + system.map(|it| draft.get(it)).sum::<u64>();
        used.sgprs = used.sgprs.max(filled);
        used.vgprs = used.vgprs.max(value(&draft, "system_vgpr_workitem_id") + 1);
        let descriptor = self.descriptor(used)?;
        let metadata = self.metadata(&descriptor, used);
        Ok((descriptor, metadata))
    }

    /// Where the accumulators start, if they follow the vector registers in one file.
    fn accumulators_start(&self, used: Used) -> Option<u64> {
        let align = self.target.format.register_counts.accumulator_align?;
        Some(self.given("accum_offset").unwrap_or(used.vgprs.max(1).next_multiple_of(align.into())))
    }

    fn total_vgprs(&self, used: Used) -> u64 {
        let start = self.accumulators_start(used).filter(|_| used.agprs > 0);
        start.map_or(used.vgprs.max(used.agprs), |start| start.saturating_add(used.agprs))
    }

    fn given(&self, name: &str) -> Option<u64> {
        let field = self.layout.field(name)?;
        self.fields.iter().find(|it| it.0 == field).map(|it| it.1.cast_unsigned())
    }

    fn descriptor(&self, used: Used) -> Result<Record> {
        let (arch, kernels) = (self.target.arch(), &self.target.format.kernels);
        let features: Vec<_> = self.target.set_features().collect();
        let words = features.iter().map(|it| &**it).chain(arch.mode()).chain([arch.name()]);
        let mut builder = self.layout.builder(arch.version(), &Vec::from_iter(words));
        for &(field, value) in &self.fields {
            builder.set(field, value, Span::default())?;
        }
        let mode = kernels.modes.iter().position(|&it| Some(it) == arch.mode());
        let last_axis = self.workgroup.and_then(|size| size.iter().rposition(|&it| it > 1));
        let derived = [
            ("next_free_vgpr", Some(self.total_vgprs(used))),
            ("next_free_sgpr", Some(used.sgprs)),
            ("accum_offset", self.accumulators_start(used)),
            ("kernarg_size", Some(self.arguments_size().into())),
            ("user_sgpr_kernarg_segment_ptr", Some((!self.arguments.is_empty()).into())),
            ("system_vgpr_workitem_id", last_axis.map(|it| it as u64)),
            (kernels.mode_field, mode.map(|it| it as u64)),
        ];
        for (name, value) in derived {
            if let Some((field, value)) = self.layout.field(name).zip(value)
                && !builder.is_given(field)
            {
                builder.set(field, value.cast_signed(), Span::default())?;
            }
        }
        builder.finish(Span::default())
    }

    fn metadata(&self, descriptor: &Record, used: Used) -> Metadata {
        let (number, stored) = (Metadata::Unsigned, |name| value(descriptor, name));
        let counts = self.target.format.register_counts;
        // A descriptor reserves all of these unless it is told not to.
        let extra = counts.extra_if_used.into_iter().fold(counts.extra, u8::max);
        let sgprs = self.given("next_free_sgpr").unwrap_or(used.sgprs).saturating_add(extra.into());
        let vgprs = self.given("next_free_vgpr").unwrap_or(self.total_vgprs(used));
        let lanes = if stored(self.target.format.kernels.mode_field) == 1 { 32 } else { 64 };
        let items = self.workgroup.map_or(MAX_WORKGROUP, |size| size.iter().product());
        let mut kernel = map([
            (".name", text(&self.name)),
            (".symbol", text(&self.descriptor_name())),
            (
                ".args",
                Metadata::List(self.arguments.iter().map(KernelArgument::metadata).collect()),
            ),
            (".kernarg_segment_size", number(stored("kernarg_size"))),
            (".kernarg_segment_align", number(POINTER.into())),
            (".group_segment_fixed_size", number(stored("group_segment_fixed_size"))),
            (".private_segment_fixed_size", number(stored("private_segment_fixed_size"))),
            (".max_flat_workgroup_size", number(items.into())),
            (".wavefront_size", number(lanes)),
            (".sgpr_count", number(sgprs)),
            (".vgpr_count", number(vgprs)),
        ]);
        if let Some(size) = self.workgroup {
            let size = size.map(|it| number(it.into()));
            kernel.insert(".reqd_workgroup_size", Metadata::List(size.into()));
        }
        if self.target.arch().register_file("agpr").is_some() {
            kernel.insert(".agpr_count", number(used.agprs));
        }
        if stored("uses_dynamic_stack") == 1 {
            kernel.insert(".uses_dynamic_stack", Metadata::Bool(true));
        }
        let minor = if self.target.version() < 5 { 1 } else { 2 };
        map([
            ("amdhsa.version", Metadata::List([number(1), number(minor)].into())),
            ("amdhsa.target", text(&self.target.to_string())),
            ("amdhsa.kernels", Metadata::List([kernel].into())),
        ])
    }
}

impl KernelArgument {
    fn metadata(&self) -> Metadata {
        let is_buffer = self.kind == ArgumentKind::Buffer;
        let kind = if is_buffer { ValueKind::BUFFER } else { ValueKind::VALUE };
        let mut entry = map([
            (".name", text(&self.name)),
            (".offset", Metadata::Unsigned(self.offset.into())),
            (".size", Metadata::Unsigned(self.kind.size().into())),
            (".value_kind", text(kind.0)),
        ]);
        if is_buffer {
            entry.insert(".address_space", text("global"));
        }
        entry
    }
}

/// A field of `descriptor`, or zero on a processor that lacks it.
fn value(descriptor: &Record, name: &str) -> u64 {
    descriptor.layout().field(name).map_or(0, |field| descriptor.get(field))
}

fn text(text: &str) -> Metadata {
    Metadata::String(text.into())
}

fn map<const N: usize>(entries: [(&str, Metadata); N]) -> Metadata {
    let mut map = Metadata::Map(Vec::new());
    for (key, value) in entries {
        map.insert(key, value);
    }
    map
}
