//! The twins of the instruction-set types in `isaform::table`, which documents them.

use serde::Deserialize;

use crate::code_object::CodeObject;
use crate::emit::{Bytes, Packed, Rows, Shared, SharedBytes, Short, mirror};
use crate::field::Field;
use crate::high_bits::HighBits;
use crate::layout::{Layout, RecordLayout};
use crate::name_table::NameTable;

mirror! {
    struct Isa {
        word_size: u8,
        mnemonics: NameTable,
        rows: Packed,
        aliases: Vec<u16>,
        suffixes: Vec<Short>,
        tree: Bytes,
        candidates: Packed,
        formats: Vec<Shared<Format>>,
        behaviours: Vec<Shared<Behaviour>>,
        register_files: Vec<Shared<RegisterFile>>,
        prefixes: Vec<(Short, Shared<RegisterFile>)>,
        words: NameTable,
        meanings: Rows<WordMeaning>,
        joiner: Option<String>,
        warnings: super::warnings::Warnings,
        files: Vec<String>,
        layouts: Vec<Shared<Layout>>,
        records: Vec<Shared<RecordLayout>>,
        code_object: Option<Shared<CodeObject>>,
        high_bits: Option<Shared<HighBits>>,
        pipeline: Option<Shared<super::pipeline::Pipeline>>,
        ir: Option<Shared<super::ir::Ir>>,
    }

    #[derive(Default)]
    struct WordMeaning {
        register: Option<Register>,
        operand: Option<String>,
        reads: Option<Register>,
        is_flag: bool,
        is_key: bool,
        is_argument: bool,
        layout: Option<Shared<Layout>>,
    }
}

#[derive(Debug, Clone)]
pub struct Form {
    pub bits: u128,
    pub shape: u16,
    pub row: u16,
    pub partner: Option<u16>,
    pub suffix: Option<u8>,
}

impl Form {
    /// As `isaform::table::Form::unpack` reads it.
    pub fn pack(&self) -> impl Iterator<Item = u8> {
        let (partner, suffix) = (self.partner, self.suffix.map(u16::from));
        let words = [self.shape, self.row, partner.unwrap_or(u16::MAX), suffix.unwrap_or(u16::MAX)];
        self.bits.to_le_bytes().into_iter().chain(words.map(u16::to_le_bytes).concat())
    }
}

mirror! {
    struct RegisterFile {
        name: String,
        prefix: Short,
        count: u16,
        halves: Option<[String; 2]>,
        names: Vec<(String, (u16, u8))>,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct Register { file: Shared<RegisterFile>, index: u16, count: u8, half: Option<Half> }

    #[derive(Copy, PartialEq, Eq, Hash)]
    enum Half { Low, High }

    struct Format {
        name: String,
        size: u8,
        mask: u128,
        bits: u128,
        when: Vec<Condition>,
        opcode: Field,
        literals: Vec<(Condition, u8)>,
        keeps: Vec<(String, Vec<Condition>)>,
    }

    struct Shape {
        format: Shared<Format>,
        partner_format: Option<Shared<Format>>,
        size: u8,
        fixed: u128,
        owned: u128,
        modifier_bits: u128,
        sign_bits: u128,
        slots: Vec<Shared<OperandSlot>>,
        fewest_operands: u8,
        own_operands: u8,
        special_operands: u32,
        is_branch: bool,
        modifiers: Vec<Shared<ModifierSlot>>,
        required_modifiers: u32,
        always_has_modifier: bool,
        screen: Screen,
        rules: Vec<Shared<Rule>>,
        suffix: Option<u8>,
        is_bare: bool,
        is_input_only: bool,
        needs: u16,
    }

    struct Screen { probes: Rows<Probe>, signs: u8, free_reads: u8 }

    struct Probe { field: Field, signs: SharedBytes }

    struct Condition { field: Field, values: Vec<(u64, u64)> }

    struct Rule { message: String, test: Test, is_tolerated: bool }

    enum Test {
        AtMost { limit: u8, classes: u32, implicit: Vec<Register> },
        Apart { first: u8, second: u8, classes: u32, banks: Option<u16>, unless_same: bool },
        Never { conditions: Vec<Condition> },
    }
}

mirror! {
    struct OperandSlot {
        name: String,
        field: Field,
        kind: Kind,
        access: Access,
        joint: Joint,
        presence: Presence,
        neg: Field,
        abs: Field,
        sext: Field,
        half: Field,
        folds_sign: bool,
    }

    enum Kind {
        Coded { codes: Shared<Codes> },
        Number { number: Shared<Number> },
        Layout { layout: Shared<Layout> },
        Selected { cases: Vec<(Condition, Shared<OperandSlot>)> },
    }

    #[derive(Copy, PartialEq, Eq, Hash)]
    enum Access { Read, Write, ReadWrite }

    #[derive(Copy, PartialEq)]
    enum Joint { Comma, Space, Parentheses, ListOfOne, ListStart, ListEnd }

    #[derive(Copy, PartialEq)]
    enum Presence { Required, Implied, Optional { code: u64 } }

    struct RegisterRun { file: Shared<RegisterFile>, first: u16, start: u16, length: u16 }

    struct Codes {
        plain: Rows<RegisterRun>,
        index: Bytes,
        choices: Vec<Shared<Choice>>,
        registers: u8,
        constants: Option<Constants>,
    }

    struct Choice { first: u16, last: u16, class: u32, meaning: Meaning }

    enum Meaning {
        Registers { file: Shared<RegisterFile>, start: u16, step: u16, align: u16, half: Option<Half> },
        Integers { start: i64, step: i64 },
        Float { text: String, value: f64, bits: u64 },
        Literal { size: u8 },
        Word { word: String },
    }

    #[derive(Copy)]
    struct Constants {
        bits: u8,
        range: u8,
        float: FloatFormat,
        inline_floats_only: bool,
        literal_is_high: bool,
        decimal: (i64, i64),
    }

    #[derive(Copy, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum FloatFormat { F16, Bf16, F32, F64 }

    struct Number { sign: Sign, scale: u32, max: Option<i64>, decimal: (i64, i64), branch: Option<Branch> }

    #[derive(Copy, Default, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Sign { #[default] Unsigned, Signed, Either }

    struct Branch { from: i64, unit: i64 }
}

mirror! {
    struct ModifierSlot {
        name: String,
        keys: Vec<String>,
        mask: u128,
        default: u128,
        usage: Usage,
        is_unordered: bool,
        style: ModifierStyle,
    }

    #[derive(Copy, PartialEq)]
    enum Usage { Optional, Printed, Required }

    enum ModifierStyle {
        Number { field: Field, number: Shared<Number> },
        Layout { field: Field, layout: Shared<Layout> },
        Bits { items: Vec<Field> },
        Spelt { field: Field, spellings: Vec<Spelling> },
    }

    struct Spelling { key: String, first: u64, last: u64, pattern: Pattern, when: Option<Condition> }

    enum Pattern { Flag, Name { name: String }, Integers { start: i64 }, Lanes { count: u8, width: u8 } }

    #[derive(Default)]
    struct Behaviour {
        classes: Vec<Class>,
        reads: Vec<Register>,
        writes: Vec<Register>,
        counters: Vec<String>,
        effects: Vec<String>,
        role: Option<String>,
        timing: Timing,
        cases: Vec<(Vec<FieldValues>, Shared<Behaviour>)>,
    }

    #[derive(Default)]
    struct Timing { issue: u16, latency: u16, source: String }

    #[derive(Copy, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Class {
        Scalar, Vector, Transcendental, Matrix, Load, Store, Atomic, Prefetch, Cache, Branch,
        Conditional, Call, End, Barrier, Wait, Hint, Indirect, SideEffect,
    }
}

pub type FieldValues = (String, Vec<(u64, u64)>);

impl OperandSlot {
    /// The bits that it always accounts for.
    pub fn owned(&self) -> u128 {
        self.field.mask() | self.sign_bits()
    }

    pub fn sign_bits(&self) -> u128 {
        self.neg.mask() | self.abs.mask() | self.sext.mask()
    }

    /// Itself, or each of its cases.
    pub fn cases(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Selected { cases } => cases.iter().map(|(_, slot)| &**slot).collect(),
            _ => vec![self],
        }
    }

    pub fn codes(&self) -> Option<&Codes> {
        match &self.kind {
            Kind::Coded { codes } => Some(codes),
            _ => None,
        }
    }
}

impl Codes {
    pub fn has(&self, code: u64) -> bool {
        self.choices.iter().any(|choice| (choice.first.into()..=choice.last.into()).contains(&code))
    }
}
