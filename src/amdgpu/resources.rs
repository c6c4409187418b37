//! The registers and the memory that a kernel's descriptor asks for.

use alloc::format;

use super::Kernel;
use super::functions::{evaluate, extra_sgprs, total_vgprs};
use crate::RegisterFile;
use crate::ir::{Liveness, Module};
use crate::object::{Setting, Target};
use crate::table::Granule;

pub const VGPR: &str = "vgpr";
pub const AGPR: &str = "agpr";
pub const SGPR: &str = "sgpr";
/// The register files of which a kernel gets as many as it asks for.
pub const FILES: [&str; 3] = [VGPR, AGPR, SGPR];

/// How many bytes a register has for each lane.
pub const REGISTER_BYTES: u32 = 4;

impl Kernel<'_> {
    /// Which of its registers are live and free where. Offsets count from its first instruction,
    /// and only registers that its descriptor asks for are free.
    ///
    /// ```
    /// use isaform::asm::Assembler;
    ///
    /// let source = std::fs::read_to_string("examples/vector_add.s").unwrap();
    /// let object = Assembler::new().assemble("vector_add.s", &source)?.output;
    /// let kernel = object.kernel("vector_add").unwrap();
    /// let (liveness, sgprs) = (kernel.liveness(), kernel.arch().register_file("sgpr").unwrap());
    /// let pair = liveness.free_register(liveness.point_at(0).unwrap(), sgprs, 2);
    /// assert_eq!(pair.unwrap().to_string(), "s[2:3]");
    /// # Ok::<(), isaform::diagnostics::Diagnostics>(())
    /// ```
    pub fn liveness(&self) -> Liveness {
        let module = Module::from_code(self.arch(), self.code());
        self.confine(Liveness::new(self.arch(), &module.functions[0]))
    }

    /// Leaves `liveness`, which is that of its code, the registers that it has.
    pub(crate) fn confine(&self, liveness: Liveness) -> Liveness {
        let files = FILES.into_iter().filter_map(|name| self.arch().register_file(name));
        files.fold(liveness, |liveness, file| {
            let declared = self.declared(file, liveness.used(file));
            liveness.within(file, declared)
        })
    }

    /// The first of these fields that its descriptor or header stores.
    fn field(&self, names: &[&str]) -> Option<u32> {
        let mut fields = names.iter().filter_map(|name| self.descriptor().layout().field(name));
        let value = self.descriptor().get(fields.find(|it| !it.bits().is_empty())?);
        Some(value.try_into().unwrap_or(u32::MAX))
    }

    /// How many registers of `file` it may name, given that it names `used`.
    pub(crate) fn declared(&self, file: &RegisterFile, used: u16) -> u16 {
        let allocated = |name| {
            let mut declared = self.descriptor().declared_registers();
            declared.find(|it| it.0 == name).map(|it| it.1 as u32)
        };
        let accumulators = allocated(AGPR);
        let count = match file.name() {
            // The last of its scalar registers are those that the hardware keeps for `vcc` and
            // the like. The descriptor does not say how many, but the code stays clear of them.
            SGPR => match self.field(&["next_free_sgpr", "wavefront_sgpr_count"]) {
                Some(surely) => surely.max(allocated(SGPR).unwrap_or(0).min(used.into())),
                None => file.count().into(),
            },
            AGPR => accumulators.unwrap_or(self.declared_vgprs()),
            _ => self.declared_vgprs() - accumulators.unwrap_or(0),
        };
        count.min(file.count().into()) as u16
    }

    /// The vector registers that it asks for, with the accumulators if they are in one file.
    pub(crate) fn declared_vgprs(&self) -> u32 {
        self.field(&["next_free_vgpr", "workitem_vgpr_count"]).unwrap_or(0)
    }

    /// The count of scalar registers nearest to `total` that gives its descriptor, which stores
    /// only blocks of them.
    pub(crate) fn declared_sgprs(&self, total: u32) -> Option<u32> {
        let Some((name, granule)) = self.sgpr_blocks() else {
            return self.field(&["wavefront_sgpr_count"]);
        };
        let blocks = self.field(&[&format!("raw_{name}")])?;
        let size = *granule.sizes.first()? as u32;
        Some(total.clamp(blocks * size + 1, (blocks + 1) * size.max(1)))
    }

    /// The field that counts its scalar registers in blocks, if the descriptor stores one.
    fn sgpr_blocks(&self) -> Option<(&'static str, &'static Granule)> {
        let mut rows = self.descriptor().layout().rows.iter();
        let row = rows.find(|it| it.rules.registers == Some(SGPR) && it.width > 0)?;
        Some((row.name, row.rules.granule.as_ref()?))
    }

    /// How many scalar registers hold its arguments and what comes before them, if it has the
    /// hardware load those. They count as used, whether or not it reads them.
    pub(crate) fn preloaded_sgprs(&self) -> u16 {
        let preloads = self.field(&["user_sgpr_kernarg_preload_length"]).is_some_and(|it| it > 0);
        self.field(&["user_sgpr_count"]).filter(|_| preloads).unwrap_or(0) as u16
    }

    /// The bytes of local data that each workgroup has before any are added at its launch.
    pub(crate) fn lds_bytes(&self) -> u32 {
        self.field(&["group_segment_fixed_size", "workgroup_group_segment_byte_size"]).unwrap_or(0)
    }

    /// The bytes of scratch memory that each lane has.
    pub(crate) fn scratch_bytes(&self) -> u32 {
        let names = ["private_segment_fixed_size", "workitem_private_segment_byte_size"];
        self.field(&names).unwrap_or(0)
    }

    pub(crate) fn argument_bytes(&self) -> u32 {
        self.field(&["kernarg_size", "kernarg_segment_byte_size"]).unwrap_or(0)
    }

    pub(crate) fn has_dynamic_stack(&self) -> bool {
        self.field(&["uses_dynamic_stack", "is_dynamic_callstack"]) == Some(1)
    }

    /// Whether its workgroups spread over a pair of compute units.
    pub(crate) fn has_paired_units(&self) -> bool {
        self.field(&["workgroup_processor_mode", "enable_wgp_mode"]) == Some(1)
    }

    /// How many lanes its waves have.
    pub(crate) fn lanes(&self) -> u32 {
        if self.field(&["wavefront_size32", "enable_wavefront_size32"]) == Some(1) {
            32
        } else {
            64
        }
    }

    /// What a compiler counts as all its scalar registers, if `used` says how much of each file
    /// its code takes.
    pub(crate) fn total_sgprs(&self, target: &Target, used: impl Fn(&str) -> u16) -> u32 {
        let mut fixed = self.sgpr_blocks().into_iter().flat_map(|it| it.1.always);
        if let Some(&(_, total)) = fixed.find(|it| it.0 == target.arch().name()) {
            return total as u32;
        }
        let sets_up_scratch =
            self.field(&["user_sgpr_flat_scratch_init", "enable_sgpr_flat_scratch_init"]);
        let [uses_conditions, uses_scratch] =
            target.format.register_counts.extra_files.map(|file| used(file) > 0);
        let has_scratch = sets_up_scratch == Some(1) && uses_scratch;
        let replays = target.features().any(|(name, it)| name == "xnack" && it != Setting::Off);
        let extras = [uses_conditions, has_scratch, replays].map(u32::from);
        let extra = evaluate(target, extras, |call, extras| extra_sgprs(call, &extras));
        u32::from(used(SGPR)) + extra.unwrap_or(0)
    }
}

/// What a compiler counts as all the vector registers of code that takes `used` of each file.
pub fn vgprs_with_accumulators(target: &Target, used: impl Fn(&str) -> u16) -> u32 {
    let counts = [AGPR, VGPR].map(|file| used(file).into());
    evaluate(target, counts, |call, [agprs, vgprs]| total_vgprs(call, agprs, vgprs)).unwrap_or(0)
}
