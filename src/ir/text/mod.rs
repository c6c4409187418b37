//! The text IR: its syntax, which says nothing of what is legal, and the way to instructions and back.

mod attributes;
mod converter;
mod items;
mod labels;
mod lower;
mod operand;
mod parse;
mod print;
mod raise;
mod registers;
mod trial;
mod value;

use alloc::vec::Vec;

use compact_str::CompactString;

pub use converter::{ConvertError, Converter, ErrorCode};

use self::registers::ClassRange;
use self::value::{Entry, Placed, Scalar};
use super::Origin;
use crate::Arch;
use crate::table::Ir;

const MODULE: &str = "st.module";
const FUNCTION: &str = "st.func";
const SUCCESSORS: &str = "Successors";
/// What the printer puts before a mnemonic.
const DIALECT: &str = "st";
/// Joins two instructions that are encoded together.
const JOINER: &str = "::";
/// What the names of attributes for modifiers start with.
const MODIFIERS: &str = "mod.";

/// The mnemonics of ops that are no instructions.
const DIRECTIVE: &str = "asm_directive";
const COMMENT: &str = "comment";
const FENCES: [&str; 2] = ["FENCE", "scheduling_fence"];
/// What a directive can be tagged with, if its text is to be taken as it is.
const TEXT_TAGS: [&str; 4] = ["TEXTBLOCK", "MACRO", "IF", "ENDIF"];
const SET: &str = ".set";

const ISSUE: &str = "issueCycles";
const LATENCY: &str = "latencyCycles";
const ALIGNMENT: &str = "alignment";
const LABEL: &str = "label";

/// An instruction as the text IR writes it, which may be none that the processor has.
///
/// ```
/// use isaform::ir::{Inst, Op};
///
/// let inst = Inst::parse(isaform::gfx1250::ARCH, "ds_load_b32 v1, v300 offset:8")?;
/// assert_eq!(
///     Op::from(&inst).to_string(),
///     r#"v1 = "st.ds_load_b32"(v300) { issueCycles = 1, latencyCycles = 52, mod.ds = { offset = 8 } }"#
/// );
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Op {
    call: Call,
    partner: Option<Call>,
    attributes: Vec<Entry>,
    origin: Origin,
}

/// `results = "st.mnemonic"(sources)`
#[derive(Debug, Clone, PartialEq, Eq)]
struct Call {
    results: Vec<Placed<Argument>>,
    mnemonic: Placed<CompactString>,
    sources: Vec<Placed<Argument>>,
}

/// A result or a source, as it is written. `Given::of` makes an operand of it.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Argument {
    Registers(ClassRange),
    /// A region of memory.
    Token(u32),
    /// A decimal number, or else what assembly reads as it stands.
    Other(Scalar),
}

impl Op {
    /// As written, without its dialect.
    pub fn mnemonic(&self) -> &str {
        &self.call.mnemonic
    }

    /// Where it came from.
    pub fn origin(&self) -> Origin {
        self.origin
    }
}

fn vocabulary(arch: &Arch) -> &'static Ir {
    arch.isa.ir.map_or(&Ir::NONE, |ir| ir)
}
