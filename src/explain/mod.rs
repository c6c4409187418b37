//! All that the definitions say about a mnemonic or an instruction.
//!
//! ```
//! use isaform::explain::Explanation;
//! use isaform::gfx1250::ARCH;
//!
//! let explanation = Explanation::new(ARCH, "s_wait_alu depctr_va_vdst(1)")?;
//! let counters = &explanation.encodings[0].operands[0].fields;
//! assert!(counters.contains(&("va_vdst", "1".into())));
//! assert!(explanation.to_string().contains("defs/gfx12/scalar.toml"));
//! # Ok::<(), isaform::Error>(())
//! ```

mod diagram;
mod forms;
mod semantics;
mod text;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

pub use diagram::BitRun;
pub use forms::{FormEntry, forms};

use crate::layout::Layout;
use crate::table::{Kind, ModifierStyle, OperandSlot};
use crate::text::parse_hex;
use crate::{Access, Arch, Instruction, Mnemonic, Opcode, Register, Result, Timing};

/// What there is to say about a mnemonic or an instruction. `Display` lays it out as text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// It gives the aliases, the classes and the place of the definition.
    pub opcode: Opcode,
    /// The instruction, unless only a mnemonic is explained.
    pub instruction: Option<Instruction>,
    /// That of the instruction, or one for each format that the mnemonic has.
    pub encodings: Vec<Encoding>,
    /// The registers that it reads. For a mnemonic, only those that no operand names.
    pub reads: Vec<Register>,
    /// The registers that it writes. For a mnemonic, only those that no operand names.
    pub writes: Vec<Register>,
    /// The wait counters that it adds to. For a mnemonic, all that it can add to.
    pub counters: Vec<&'static str>,
    /// Its cycles.
    pub timing: Timing,
    /// What it computes: its line of `[semantics]`, and then what each name in that stands for.
    /// It is empty if the instruction cannot be run.
    pub semantics: Vec<String>,
    /// The processors that were defined with its own and have an instruction of this name.
    pub architectures: Vec<&'static Arch>,
}

/// One way to encode a mnemonic.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Encoding {
    /// What the definitions call the format.
    pub format: &'static str,
    /// The ending that asks for it, if it has one.
    pub suffix: &'static str,
    /// In bytes, with the literal if an instruction has one.
    pub size: usize,
    /// Every bit once: a word at a time, and in each the most significant first.
    pub bits: Vec<BitRun>,
    /// In the order of the text.
    pub operands: Vec<Part>,
    /// In the order of the text.
    pub modifiers: Vec<Part>,
}

/// An operand or a modifier.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Part {
    /// What the definitions call it.
    pub name: &'static str,
    /// A modifier has none.
    pub access: Option<Access>,
    /// What the instruction has there, if its text shows that.
    pub text: Option<String>,
    /// One phrase for each sort of value that it takes.
    pub accepts: Vec<String>,
    /// Each field of a structured immediate, with its value, or else its range.
    pub fields: Vec<(&'static str, String)>,
}

impl Explanation {
    /// Explains `what`: a mnemonic, an instruction, or the bytes of one in hexadecimal.
    pub fn new(arch: &'static Arch, what: &str) -> Result<Self> {
        if let Some(mnemonic) = arch.mnemonic(what.trim()) {
            return Ok(Self::of_mnemonic(mnemonic));
        }
        let first_word = what.split_whitespace().next().unwrap_or_default();
        let is_hex = what.trim_start().starts_with(|it: char| it.is_ascii_digit() || it == '[')
            || arch.mnemonic(first_word).is_none()
                && parse_hex(what).is_ok_and(|it| !it.is_empty());
        if !is_hex {
            return arch.parse(what).map(Self::of_instruction);
        }
        let bytes = parse_hex(what)?;
        arch.decode_exactly(&bytes)?;
        arch.decode(&bytes).map(Self::of_instruction)
    }

    /// Explains each encoding of `mnemonic`, or only those with its suffix if it has one.
    pub fn of_mnemonic(mnemonic: Mnemonic) -> Self {
        let (opcode, arch) = (mnemonic.opcode(), mnemonic.opcode().arch());
        let is_partner =
            |&form: &u16| arch.form(form).0.partner().map(usize::from) == opcode.row_in(arch);
        let as_partner = (0..arch.forms.len() as u16).filter(is_partner);
        let mut encodings: Vec<Encoding> = Vec::new();
        let is_shown =
            |&form: &u16| !arch.form(form).1.is_input_only && arch.has(arch.form(form).1);
        for form in opcode.forms().chain(as_partner).filter(is_shown) {
            let format = arch.form(form).1.format.name;
            if encodings.iter().all(|it| it.format != format) {
                encodings.push(Encoding::new(arch, form, None));
            }
        }
        if encodings.iter().any(|it| it.suffix == mnemonic.suffix() && !it.suffix.is_empty()) {
            encodings.retain(|it| it.suffix == mnemonic.suffix());
        }
        let behaviour = opcode.behaviour();
        let cases = behaviour.cases.iter().flat_map(|(_, case)| case.counters);
        let has_it = |other: &&'static Arch| opcode.in_arch(other).is_some();
        Self {
            opcode,
            instruction: None,
            encodings,
            reads: opcode.implicit_reads().into(),
            writes: opcode.implicit_writes().into(),
            counters: distinct(behaviour.counters.iter().chain(cases).copied()),
            timing: opcode.timing(),
            semantics: semantics::lines(opcode),
            architectures: arch.relatives().peers.iter().copied().filter(has_it).collect(),
        }
    }

    /// Explains one instruction, with the value of each field.
    pub fn of_instruction(instruction: Instruction) -> Self {
        Self {
            instruction: Some(instruction),
            encodings: [Encoding::new(
                instruction.arch(),
                instruction.form_index(),
                Some(&instruction),
            )]
            .into(),
            reads: distinct(instruction.reads()),
            writes: distinct(instruction.writes()),
            counters: instruction.counters().into(),
            timing: instruction.timing(),
            ..Self::of_mnemonic(instruction.opcode().into())
        }
    }
}

impl Encoding {
    fn new(arch: &'static Arch, form: u16, instruction: Option<&Instruction>) -> Self {
        let (row, shape) = arch.form(form);
        let bits = instruction.map(Instruction::bits);
        let operands = shape.slots.iter().map(|&slot| {
            let chosen: &OperandSlot = bits.and_then(|bits| slot.selected(bits)).unwrap_or(slot);
            Part {
                name: slot.name,
                access: Some(slot.access),
                text: instruction.map(|it| it.operand_text(slot, None)),
                accepts: distinct(chosen.accepts()),
                fields: match chosen.kind {
                    Kind::Layout { layout } => fields(layout, bits.map(|it| chosen.field.get(it))),
                    _ => Vec::new(),
                },
            }
        });
        let modifiers = shape.modifiers.iter().map(|&slot| Part {
            name: slot.name,
            access: None,
            text: instruction
                .filter(|it| slot.is_written(it.bits()))
                .map(|it| it.modifier_text(slot)),
            accepts: slot.accepts(),
            fields: match slot.style {
                ModifierStyle::Layout { field, layout } => {
                    fields(layout, bits.map(|it| field.get(it)))
                }
                _ => Vec::new(),
            },
        });
        Self {
            format: shape.format.name,
            suffix: shape.suffix.map_or("", |it| arch.isa.suffixes[usize::from(it)].as_str()),
            size: instruction.map_or(shape.size.into(), Instruction::len),
            bits: diagram::runs(&row, shape, instruction),
            operands: operands.collect(),
            modifiers: modifiers.collect(),
        }
    }
}

fn fields(layout: &Layout, immediate: Option<u64>) -> Vec<(&'static str, String)> {
    let fields = layout.fields().iter().map(|field| {
        let text = match immediate.map(|it| field.get(it)).map(|it| (it, field.value_name(it))) {
            Some((value, Some(name))) => format!("{value} ({name})"),
            Some((value, None)) => value.to_string(),
            None => format!("{}..{}", field.get(0), field.max()),
        };
        (field.name(), text)
    });
    fields.collect()
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        kept.extend(Some(item).filter(|item| !kept.contains(item)));
        kept
    })
}
