//! The instruction-set sections of the TOML, as written. `docs/definitions.md` explains each key.

use indexmap::IndexMap;
use isaform_core::expr::Base;
use isaform_core::table::{ByteOrder, Class, Field, FloatFormat, ResultOrder, Sign};
use serde::Deserialize;

use super::values::{BitList, Values};
use crate::folder::{Folder, Section};
use crate::report::{Name, Report, Spanned};

/// Declares a TOML table in which every key is optional and an unknown key is an error.
macro_rules! tables {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        #[derive(Debug, Clone, Default, Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $ty),* }
    )*};
}

/// Values for fields, each given by name or by its bits.
pub type Assignments<T> = IndexMap<Name, T>;

tables! {
    struct Processor { version: [u8; 3], default: bool, lacks: Vec<Name>, since: Option<Name> }

    struct RegisterFile {
        prefixes: Vec<Name>,
        count: u16,
        halves: Option<[String; 2]>,
        align: Assignments<u16>,
        names: Assignments<Values>,
        aliases: Assignments<Values>,
    }

    struct Type {
        registers: Option<u8>,
        in_mode: Assignments<u8>,
        half: bool,
        takes: Vec<Decoration>,
        float: Option<FloatFormat>,
        bits: Option<u8>,
        range: Option<u8>,
        inline_floats_only: bool,
        inline_bits: Option<InlineBits>,
        literal_is_high: bool,
        decimal: Option<Values>,
    }

    struct OperandKind { choices: Vec<Spanned<Choice>> }

    struct Choice {
        codes: Values,
        class: Option<String>,
        register: Option<Name>,
        from: u16,
        integer: Option<Values>,
        floats: Vec<f64>,
        literal: Option<u8>,
        word: Option<String>,
        words: Vec<String>,
        aliases: Vec<String>,
        reads: Option<Name>,
        widest: Option<u8>,
        include: Option<Name>,
    }

    struct Number {
        sign: Sign,
        scale: Option<u32>,
        max: Option<i64>,
        hex: bool,
        decimal: Option<Values>,
        branch: Option<Branch>,
        bias: i64,
        less: Option<Name>,
        except: Values,
        wraps: Option<u8>,
        takes_bits: bool,
        names: Assignments<i64>,
        set: Option<RegisterSet>,
        region: bool,
        label: bool,
        constant: bool,
        relocation: Option<Name>,
    }

    struct Branch { from: i64, unit: Option<i64>, avoid: Option<i64>, address: bool }

    struct RegisterSet { of: Option<Name>, members: Option<Values>, ranges: bool }

    struct Part {
        text: Option<String>,
        bits: Field,
        signed: bool,
        negated: bool,
        rounds: bool,
        data: Option<Name>,
        of: Base,
        relocations: Assignments<Name>,
    }

    struct Dialect {
        comments: Vec<Name>,
        separator: Option<Name>,
        numbers: Assignments<u32>,
        here: Option<Name>,
        label: Option<Name>,
        preamble: Vec<String>,
        padding: Vec<Name>,
        directives: Assignments<String>,
    }

    struct Selection { by: Vec<Name>, cases: Assignments<Name> }

    struct Width { by: Vec<Name>, registers: Vec<u8>, most: Option<u8> }

    struct Padding { from: Values, to: u8 }

    struct Format {
        include: Vec<Name>,
        bits: Option<Spanned<u32>>,
        fixed: Assignments<u64>,
        when: Assignments<Values>,
        fill: Assignments<u64>,
        op: Option<Spanned<Field>>,
        shared: Option<Field>,
        fields: Assignments<Field>,
        operands: Assignments<Slot>,
        modifiers: Assignments<Modifier>,
        always: Vec<Name>,
        keeps: Assignments<Assignments<Values>>,
        rules: Vec<Name>,
    }

    struct Slot {
        at: Option<Field>,
        holds: Option<Name>,
        without: Option<Vec<Name>>,
        step: Option<u16>,
        neg: Option<Field>,
        abs: Option<Field>,
        sext: Option<Field>,
        half: Option<Field>,
        implied: Option<bool>,
        folds_sign: Option<bool>,
        more: Vec<Field>,
        tail: Option<u8>,
        fewest: Option<usize>,
        singles: Option<bool>,
        padded: Option<OneOrMore<Padding>>,
    }

    struct Modifier {
        at: Option<Field>,
        key: Option<String>,
        number: Option<Name>,
        layout: Option<Name>,
        spellings: Option<Name>,
        list: Option<BitList>,
        halves: Vec<Name>,
        default: u64,
        printed: bool,
        required: bool,
        unordered: bool,
    }

    struct Signature {
        extends: Option<Name>,
        operands: Option<Vec<Name>>,
        syntax: Option<Spanned<OneOrMore<String>>>,
        line: Option<Spanned<OneOrMore<String>>>,
        modifiers: Option<Vec<Name>>,
        fixed: Assignments<u64>,
        fill: Assignments<u64>,
        rules: Vec<Name>,
        effects: Vec<Name>,
        or: Vec<Name>,
        input_only: bool,
        without: Vec<Name>,
        bare: Vec<Name>,
    }

    struct Rule {
        message: String,
        of: Vec<Name>,
        at_most: Option<u8>,
        implicit: Vec<Name>,
        apart: Option<[Name; 2]>,
        banks: Option<u16>,
        unless_same: bool,
        unless_both: Option<Name>,
        never: Assignments<Values>,
        in_mode: Option<Name>,
        tolerated: bool,
    }

    struct Warning {
        message: String,
        instructions: Vec<Name>,
        formats: Vec<Name>,
        when: Vec<Assignments<Values>>,
        words: Vec<Name>,
    }

    struct Edition {
        fill: Assignments<Assignments<u64>>,
        fill_without: Assignments<Assignments<Assignments<u64>>>,
        signatures: Assignments<Name>,
    }

    struct Family { encodings: Vec<Spanned<Encoding>>, effects: Vec<Name> }

    struct Encoding {
        format: String,
        tag: String,
        suffix: Option<String>,
        bare: bool,
        op: u64,
        widest: Option<u8>,
        wider_than: u8,
        needs: Option<Name>,
    }

    struct Unit { order: ResultOrder }

    struct Effect {
        include: Vec<Name>,
        when: Assignments<Values>,
        class: Vec<Class>,
        reads: Vec<Name>,
        writes: Vec<Name>,
        counters: Vec<Name>,
        uncounted: Vec<Name>,
        timing: Option<Name>,
    }
}

/// A value, or a list of them.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "one value of the kind that this key has, or a list of them")]
pub enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

/// What a pseudo-instruction stands for, perhaps only for some values.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, deny_unknown_fields, expecting = "a text, or a table with `is` and `when`")]
pub enum Expansion {
    Always(String),
    Guarded { is: String, when: IndexMap<String, Values> },
}

impl<T> OneOrMore<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Decoration {
    Neg,
    Abs,
    Sext,
}

/// Which integer stands for an inline float, where it is not that float's own bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum InlineBits {
    F32,
    Repeated,
}

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, deny_unknown_fields, expecting = "a code, or a table with `code` and `when`")]
pub enum Spelling {
    Code(u64),
    Conditional { code: u64, when: IndexMap<String, Values> },
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pair {
    pub first: Name,
    pub second: Name,
    pub joiner: Name,
    #[serde(default)]
    pub rules: Vec<Name>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Timing {
    pub issue: u16,
    pub latency: u16,
    #[serde(default)]
    pub holds: Assignments<u16>,
    pub chained: Option<u16>,
    pub source: String,
    pub disputed_by: Option<Name>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Instruction {
    pub op: Spanned<u64>,
    pub signature: Name,
    #[serde(default)]
    pub effects: Vec<Name>,
    #[serde(default)]
    pub aliases: Vec<Name>,
    #[serde(default)]
    pub without: Vec<Name>,
    #[serde(default)]
    pub bare: Vec<Name>,
    pub role: Option<Name>,
    pub needs: Option<Name>,
}

/// A section, with the word for one of its entries.
pub struct Named<T> {
    what: &'static str,
    pub entries: Section<T>,
}

impl<T> Named<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.entries.get(name)
    }

    /// The entry that `name` refers to, or an error at `name`.
    pub fn find(&self, name: &Name, report: &Report) -> Option<&T> {
        self.get(name.get_ref()).or_else(|| report.unknown(self.what, name, self.entries.keys()))
    }
}

macro_rules! sections {
    ($($key:ident: $ty:ty = $what:literal),* $(,)?) => {
        /// Every section of one folder.
        pub struct Schema {
            pub byte_order: ByteOrder,
            pub modes: Vec<Name>,
            pub counters: Vec<Name>,
            pub unit: Option<Spanned<u8>>,
            pub dialect: Option<Dialect>,
            pub instructions: Section<Section<Instruction>>,
            $(pub $key: Named<$ty>),*
        }

        impl Schema {
            pub fn take(folder: &mut Folder, report: &Report) -> Self {
                Self {
                    byte_order: folder.value("byte_order", report).unwrap_or_default(),
                    modes: folder.value("modes", report).unwrap_or_default(),
                    counters: folder.value("counters", report).unwrap_or_default(),
                    unit: folder.value("unit", report),
                    dialect: folder.value("dialect", report),
                    instructions: folder.sections("instructions", report),
                    $($key: Named { what: $what, entries: folder.section(stringify!($key), report) }),*
                }
            }
        }
    };
}

sections! {
    processors: Processor = "processor",
    features: String = "feature",
    registers: RegisterFile = "register file",
    types: Type = "type",
    classes: Vec<Name> = "class",
    operands: OperandKind = "operand kind",
    numbers: Number = "number",
    spellings: Assignments<Spelling> = "table of spellings",
    selections: Selection = "selection",
    widths: Width = "type or width",
    formats: Format = "format",
    pairs: Pair = "pair",
    families: Family = "family",
    signatures: Signature = "signature",
    rules: Rule = "rule",
    warnings: Warning = "warning",
    editions: Edition = "edition",
    roles: String = "role",
    units: Unit = "unit",
    timings: Timing = "timing",
    effects: Effect = "effect",
    series: Assignments<u64> = "series",
    parts: Part = "part",
    aliases: OneOrMore<String> = "alias",
    pseudos: OneOrMore<Expansion> = "pseudo-instruction",
}

impl Schema {
    /// Whether its text goes by phrases. The older keys alone never make it so.
    pub fn has_phrases(&self) -> bool {
        self.dialect.is_some()
            || self.parts.entries.len() + self.aliases.entries.len() + self.pseudos.entries.len()
                > 0
            || self.signatures.entries.values().any(|it| it.syntax.is_some() || it.line.is_some())
            || self.numbers.entries.values().any(Number::needs_phrase)
    }

    /// A bit for each of these features.
    pub fn feature_set<'n>(
        &self,
        names: impl IntoIterator<Item = &'n Name>,
        report: &Report,
    ) -> u16 {
        let bit = |name: &Name| {
            self.features.find(name, report)?;
            let index = self.features.entries.get_index_of(name)?;
            1u16.checked_shl(index as u32)
                .or_else(|| report.fail(name.span(), "a folder has at most 16 features"))
        };
        names.into_iter().filter_map(bit).fold(0, |set, bit| set | bit)
    }
}
