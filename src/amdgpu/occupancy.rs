//! How many waves of a kernel a SIMD can hold, worked out as LLVM does.

use alloc::vec::Vec;
use core::fmt;

use super::functions::{evaluate, fitting};
use super::resources::REGISTER_BYTES;
use crate::object::Target;
use crate::table::Capacity;

/// How many waves of a kernel one SIMD can hold at once.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The least that any resource allows.
    pub waves: u32,
    /// The most that the processor holds of any kernel.
    pub most: u32,
    /// How many each resource would allow by itself.
    pub allowed_by: Vec<(Resource, u32)>,
}

/// Something that waves must share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// The vector registers, with the accumulators.
    Vgprs,
    /// The scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// Barriers, and the places for waves, which only whole workgroups can fill.
    Workgroups,
}

/// Writes its name in lower case.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::Workgroups => "workgroups",
        })
    }
}

impl Occupancy {
    /// The resources that keep it below the most.
    pub fn limits(&self) -> impl Iterator<Item = Resource> {
        let tightest = self.allowed_by.iter().filter(|it| it.1 == self.waves && it.1 < self.most);
        tightest.map(|it| it.0)
    }
}

/// What a kernel takes.
#[derive(Debug, Clone, Copy)]
pub struct Demand {
    pub lanes: u32,
    pub vgprs: u32,
    /// `None` where every wave gets them all.
    pub sgprs: Option<u32>,
    pub lds_bytes: u32,
    /// The most work-items in a workgroup, and whether it has just so many.
    pub items: u32,
    pub is_exact: bool,
    pub has_paired_units: bool,
}

/// What a processor has, by the figures of one edition.
pub struct Supply<'a> {
    target: &'a Target,
    capacity: Capacity,
}

impl<'a> Supply<'a> {
    pub fn new(target: &'a Target, edition: Option<&str>) -> Option<Self> {
        let resources = target.format.resources?;
        let applies = |name: &str| name == target.arch().name() || Some(name) == edition;
        let cases = resources.cases.iter().filter(|(name, _)| applies(name));
        let capacity = cases.fold(resources.capacity, |base, (_, case)| case.or(base));
        Some(Self { target, capacity })
    }

    /// The most local data that one workgroup can have.
    pub fn lds_bytes(&self) -> Option<u32> {
        self.capacity.lds_bytes
    }

    /// `None` if the definitions lack a figure.
    pub fn occupancy(&self, demand: Demand) -> Option<Occupancy> {
        let Capacity { waves, scalars, scalar_block, scalars_reserved, .. } = self.capacity;
        let (most, [size, block]) = (waves?, self.vector_file(demand.lanes)?);
        let mut allowed_by =
            Vec::from([(Resource::Vgprs, self.fitting(demand.vgprs, [size, block, 0])?)]);
        if let Some((sgprs, size)) = demand.sgprs.zip(scalars) {
            let file = [size, scalar_block?, scalars_reserved?];
            allowed_by.push((Resource::Sgprs, self.fitting(sgprs, file)?));
        }
        let in_workgroups = self.in_workgroups(Demand { lds_bytes: 0, ..demand })?;
        if demand.lds_bytes > 0 {
            // Where whole workgroups run out first, more local data would change nothing.
            let with_lds = Some(self.in_workgroups(demand)?).filter(|&it| it < in_workgroups);
            allowed_by.push((Resource::Lds, with_lds.unwrap_or(most)));
        }
        allowed_by.push((Resource::Workgroups, in_workgroups));
        Some(Occupancy { waves: allowed_by.iter().map(|it| it.1).min()?, most, allowed_by })
    }

    /// The most vector registers with which `waves` fit.
    pub fn vgprs_for(&self, waves: u32, lanes: u32) -> Option<u32> {
        let [size, block] = self.vector_file(lanes)?;
        Some(size.checked_div(waves.checked_mul(block)?)? * block)
    }

    /// The size of the vector file and of its blocks, in registers.
    fn vector_file(&self, lanes: u32) -> Option<[u32; 2]> {
        let bytes = [self.capacity.vector_bytes?, self.capacity.vector_block?];
        Some(bytes.map(|it| it / (lanes * REGISTER_BYTES)))
    }

    fn fitting(&self, used: u32, [size, block, reserved]: [u32; 3]) -> Option<u32> {
        let arguments = [self.capacity.waves?, used, size, block, reserved];
        evaluate(self.target, arguments, |call, [most, used, file @ ..]| {
            fitting(call, most, most, used, file)
        })
    }

    /// The waves on the fullest SIMD, if only local data and whole workgroups count.
    fn in_workgroups(&self, demand: Demand) -> Option<u32> {
        let Capacity { simds, waves: most, barriers, lds_bytes, lds_block, .. } = self.capacity;
        let units = if demand.has_paired_units { 2 } else { 1 };
        let [simds, barriers, lds] =
            [simds?, barriers?, lds_bytes?].map(|it| u64::from(it) * units);
        let places = simds.checked_mul(most?.into())?;
        let taken = u64::from(demand.lds_bytes).checked_next_multiple_of(lds_block?.into())?;
        let groups = lds.checked_div(taken).unwrap_or(places).min(places);
        let filled = |size: u64| {
            size * groups.min(places / size).min(if size > 1 { barriers } else { places })
        };
        let largest = u64::from(demand.items.div_ceil(demand.lanes).max(1));
        let waves = match filled(largest) {
            // Smaller workgroups do better. The best is as large as lets all of them fit.
            waves if !demand.is_exact && waves < groups => groups * largest.min(places / groups),
            waves => waves,
        };
        Some((waves.div_ceil(simds.max(1)) as u32).min(most?).max(1))
    }
}
