//! What kernels take of the machine, from `[code_object.resources]`.

use macro_rules_attribute::derive;

use super::stored::Store;

#[derive(Debug, Store!)]
pub struct Resources {
    pub capacity: Capacity,
    /// Changes to it, each for a processor or an edition. The last wins.
    pub cases: &'static [(&'static str, Capacity)],
    pub lanes: Lanes,
    pub traffic: Traffic,
}

/// What one compute unit has for its waves.
#[derive(Debug, Clone, Copy, Default, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Capacity {
    pub simds: Option<u32>,
    /// The most waves on one SIMD.
    pub waves: Option<u32>,
    /// Each workgroup of several waves takes one.
    pub barriers: Option<u32>,
    /// The size of a SIMD's vector registers, and of the blocks that they are handed out in.
    pub vector_bytes: Option<u32>,
    pub vector_block: Option<u32>,
    /// A SIMD's scalar registers, if they can run out.
    pub scalars: Option<u32>,
    pub scalar_block: Option<u32>,
    /// How many of those each wave takes besides its own.
    pub scalars_reserved: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub lds_block: Option<u32>,
}

impl Capacity {
    /// These figures, and those of `base` where there are none.
    #[must_use]
    pub fn or(self, base: Self) -> Self {
        Self {
            simds: self.simds.or(base.simds),
            waves: self.waves.or(base.waves),
            barriers: self.barriers.or(base.barriers),
            vector_bytes: self.vector_bytes.or(base.vector_bytes),
            vector_block: self.vector_block.or(base.vector_block),
            scalars: self.scalars.or(base.scalars),
            scalar_block: self.scalar_block.or(base.scalar_block),
            scalars_reserved: self.scalars_reserved.or(base.scalars_reserved),
            lds_bytes: self.lds_bytes.or(base.lds_bytes),
            lds_block: self.lds_block.or(base.lds_block),
        }
    }
}

/// Registers that have a value for each lane, of which an instruction may write only some.
#[derive(Debug, Store!)]
pub struct Lanes {
    pub files: &'static [&'static str],
    /// The register file that says which lanes are on.
    pub mask: &'static str,
    /// Parts of the mnemonics that turn lanes off in another way.
    pub masked_by: &'static [&'static str],
    /// Parts of the mnemonics and formats that can read a lane which is off.
    pub crossed_by: &'static [&'static str],
}

/// How many bytes an instruction moves, and where.
#[derive(Debug, Store!)]
pub struct Traffic {
    /// Each memory, with the effects of the instructions that reach it.
    pub memories: &'static [(&'static str, &'static [&'static str])],
    /// The operands that hold what is loaded or stored.
    pub data: &'static [&'static str],
    /// Words of mnemonics, each with the bytes that it stands for.
    pub sizes: &'static [(&'static str, u8)],
}
