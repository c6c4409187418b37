//! Wait counters, hazards and delay hints, from `[groups]`, `[waits]`, `[hazards]` and `[delays]`.
//!
//! Fields count from the start of an instruction's encoding. A set of counters or of queues has one
//! bit for each, by its place in [`Waits`].

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Class, Field, Register};

/// What software must do so that no instruction runs too early.
#[derive(Debug, Store!)]
pub struct Pipeline {
    /// Each refers only to those before it.
    pub groups: &'static [Group],
    pub waits: Option<Waits>,
    pub fillers: &'static [Filler],
    pub hazards: &'static [Hazard],
    /// The group of the word `strict`, which the rules in force decide and not the instruction.
    pub strict: u128,
    /// What no row describes: memory order, and then the kinds of hazard that the definitions list.
    pub unchecked: &'static [&'static str],
    /// The same under the strict rules, which know some of the order of memory.
    pub unchecked_when_strict: &'static [&'static str],
    pub delays: Option<Delays>,
}

/// Picks instructions by the groups that they are in.
#[derive(Debug, Clone, Copy, Default, Store!)]
pub struct Selector {
    /// For each alternative, the groups to be in and those not to be in.
    pub any: &'static [(u128, u128)],
}

impl Selector {
    pub const EVERYTHING: Self = Self { any: &[(0, 0)] };

    /// Whether it picks an instruction that is in just these groups.
    #[inline]
    pub fn picks(self, groups: u128) -> bool {
        self.any.iter().any(|&(all, none)| groups & (all | none) == all)
    }
}

/// The instructions that pass every test. An empty list tests nothing; any item of another will do.
#[derive(Debug, Default, Store!)]
pub struct Group {
    pub is: Selector,
    pub effect: Option<&'static str>,
    pub class: Option<Class>,
    pub counter: Option<&'static str>,
    pub formats: &'static [&'static str],
    pub roles: &'static [&'static str],
    /// Here a `count` of 0 is the whole file.
    pub reads: &'static [Register],
    pub writes: &'static [Register],
    pub words: &'static [&'static str],
    /// All of these must hold.
    pub when: &'static [FieldTest],
    pub in_mode: Option<&'static str>,
    pub processors: &'static [&'static str],
}

#[derive(Debug, Store!)]
pub struct FieldTest {
    /// An operand or a modifier, if `at` does not give the bits.
    pub name: Option<&'static str>,
    pub at: Field,
    pub values: &'static [(u64, u64)],
}

#[derive(Debug, Store!)]
pub struct Waits {
    pub counters: &'static [WaitCounter],
    pub instructions: &'static [WaitInstruction],
    pub queues: &'static [Queue],
    pub modes: &'static [WaitMode],
    pub fences: Selector,
    pub read_only: Selector,
    /// What can reach each memory that lies apart from the others.
    pub memories: &'static [Selector],
    pub returns: Selector,
    pub prefixes: Selector,
    /// Loads that leave the rest of their result register as it is, without reading it.
    pub merging: Selector,
    pub clause: Option<Clause>,
}

#[derive(Debug, Store!)]
pub struct WaitCounter {
    pub name: &'static str,
    /// The most that it holds. To wait for so many is not to wait.
    pub max: u8,
    pub orders_memory: bool,
    pub severity: RuleSeverity,
}

/// How `check` reports the breach of a rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum RuleSeverity {
    #[default]
    Error,
    /// Code that is known to work breaks it.
    Warning,
}

#[derive(Debug, Store!)]
pub struct WaitInstruction {
    pub role: &'static str,
    /// Each counter with the bits of its count. With none, it drains every counter.
    pub counts: &'static [(u8, Field)],
    /// Counters that it drains if these bits are zero, and else does not wait for.
    pub drains: &'static [(u8, Field)],
    /// What its other operands are set to.
    pub fill: &'static [(Field, u64)],
    /// Whether tools read it and never write it.
    pub input_only: bool,
}

/// Operations of one kind on one counter.
#[derive(Debug, Store!)]
pub struct Queue {
    pub name: &'static str,
    pub counter: u8,
    pub of: Selector,
    /// What counts as two operations.
    pub twice: Selector,
    pub guards: Guarded,
    pub in_order: bool,
    /// The register files that it guards, if not all.
    pub files: &'static [&'static str],
    pub exempt: Selector,
    pub may_overwrite: Selector,
    pub drained_by: Selector,
    /// What finishes after all that is before it on the counter, and before all that follows.
    pub ordered_by: Selector,
    /// The queues that put it out of order while they hold anything.
    pub disturbed_by: u32,
    /// The queues that an operation cannot leave before it has left this one.
    pub before: &'static [u8],
    /// The queues that suspend `before` while they hold anything.
    pub unless: u32,
    /// What must wait for its operations, whatever registers they have.
    pub blocks: Selector,
    /// What must wait for an operation with which it shares a memory token.
    pub tokens: Selector,
    /// Which of its loads and stores that holds for.
    pub tokens_of: Selector,
    /// The modes that must be on for it to take operations.
    pub modes: u8,
    pub strict: bool,
}

impl Queue {
    /// The most queues that `before` can name.
    pub const MAX_BEFORE: usize = 6;
}

/// Which registers of a pending operation are not to be touched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub enum Guarded {
    /// Those it writes must not be read or written.
    Results,
    /// Those it reads must not be written.
    Sources,
}

#[derive(Debug, Store!)]
pub struct WaitMode {
    pub on: Selector,
    pub off: Selector,
}

/// An instruction that binds those after it together.
#[derive(Debug, Store!)]
pub struct Clause {
    pub role: &'static str,
    /// How many, less one.
    pub length: Field,
}

/// A unit of distance between two instructions.
#[derive(Debug, Store!)]
pub struct Filler {
    pub counts: Selector,
    /// The instruction that pads.
    pub role: &'static str,
    /// Where that says how many more than one it counts for. This may be empty.
    pub repeat: Field,
    /// The operand of the later instruction whose register the pad moves onto itself.
    pub moves: Option<&'static str>,
}

#[derive(Debug, Store!)]
pub struct Hazard {
    pub name: &'static str,
    /// What starts it, and for how many units. The first that matches applies.
    pub after: &'static [(Selector, u8)],
    /// Whether the start of a function starts it too, as the first of `after` does.
    pub at_start: bool,
    pub before: Selector,
    pub ended_by: Selector,
    /// What must lie between the two, if anything must.
    pub across: Option<Selector>,
    /// The registers that the two must share. With none, they need share nothing.
    pub through: &'static [Link],
    pub files: &'static [&'static str],
    pub overlap: Overlap,
    /// Bits in which the two must agree. This may be empty.
    pub same_bits: Field,
    /// Whether two of one form, with operands of the same widths, are exempt.
    pub unless_same: bool,
    pub primed: Option<Priming>,
    pub straddles: Option<Straddle>,
    pub filler: u8,
    /// The counters whose draining ends it. With none, it is padded.
    pub wait: u32,
    /// How far they must fall.
    pub wait_for: u8,
    /// Whether no distance ends it.
    pub until_wait: bool,
    /// What leaves only a wait for zero to end it. Until then, one for the units since will do.
    pub out_of_order: Selector,
    pub source: &'static str,
    pub strict: bool,
    pub severity: RuleSeverity,
}

/// What must have touched a register, at any time before, for a hazard to start on it.
#[derive(Debug, Store!)]
pub struct Priming {
    pub by: Selector,
    pub through: &'static [Side],
    /// Registers are primed in aligned runs of so many.
    pub granule: u8,
    /// Whether starting the hazard uses it up.
    pub once: bool,
}

/// Makes a hazard one of two results, which the later instruction reads both of.
#[derive(Debug, Store!)]
pub struct Straddle {
    /// What must come between the two.
    pub over: Selector,
    /// Fewer units than this lie between them.
    pub within: u8,
}

#[derive(Debug, Store!)]
pub struct Link {
    pub earlier: Side,
    pub later: Side,
}

/// Some of an instruction's registers.
#[derive(Debug, Clone, Copy, Store!)]
pub enum Side {
    Reads,
    Writes,
    /// Those that no operand names.
    Implicit,
    /// Written, and named by an operand.
    Results,
    Operand {
        name: &'static str,
    },
}

/// How two ranges of registers must meet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Overlap {
    #[default]
    Any,
    Exact,
    Partial,
    /// In any way, except exactly between two instructions of one form and the same widths.
    Unchained,
}

#[derive(Debug, Store!)]
pub struct Delays {
    pub role: &'static str,
    pub first: Field,
    pub skip: Field,
    pub second: Field,
    pub longest_skip: u8,
    pub before: Selector,
    pub drained_by: Selector,
    /// What a hint cannot skip.
    pub breaks: Selector,
    /// An instruction belongs to the first that picks it.
    pub units: &'static [DelayUnit],
}

#[derive(Debug, Store!)]
pub struct DelayUnit {
    pub of: Selector,
    /// The code for the latest instruction, or for one cycle.
    pub first_code: u8,
    pub codes: u8,
    pub counts_cycles: bool,
}
