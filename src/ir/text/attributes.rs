//! What an op's attributes mean, and the attributes for an instruction's modifiers.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::value::{Entry, Placed, Scalar, Value};
use super::{COMMENT, ISSUE, LATENCY, MODIFIERS, vocabulary};
use crate::ir::Inst;
use crate::table::{Attribute, AttributeKey, KeyMeaning, ModifierSlot, Usage};
use crate::{Argument, Error, ErrorKind, Half, Instruction, Opcode, Result, Span};

/// The attribute whose keys are the words of assembly, for the modifiers that no other has a key for.
pub const ASSEMBLY: &str = "mod.asm";
/// The words of assembly that are no modifiers of any one instruction.
const TRAILER: [&str; 2] = ["spare", "unchecked"];

/// What the attributes of an op say.
#[derive(Default)]
pub struct Meaning {
    pub issue: Option<u16>,
    pub latency: Option<u16>,
    pub comment: Option<String>,
    pub tokens: Vec<u32>,
    /// As assembly writes them.
    pub modifiers: Vec<Placed<String>>,
    /// Signs and halves, each for one operand.
    pub marks: Vec<(&'static KeyMeaning, Placed<Option<Half>>)>,
    /// The one operand, and whether a written one takes its place.
    pub operand: Option<(Placed<String>, bool)>,
    pub target: Option<Placed<String>>,
    pub warnings: Vec<Error>,
}

impl Meaning {
    pub fn of(opcode: Opcode, entries: &[Entry]) -> Result<Self> {
        let (mut meaning, attributes) = (Self::default(), vocabulary(opcode.arch()).attributes);
        for entry in entries {
            let Placed(name, span) = &entry.key;
            match (&**name, &entry.value) {
                (ISSUE, _) => meaning.issue = cycles(entry)?,
                (LATENCY, _) => meaning.latency = cycles(entry)?,
                (COMMENT, Value::Scalar(text)) => meaning.comment = Some(text.text().into()),
                (ASSEMBLY, Value::Table(entries)) => {
                    for entry in entries.iter().filter(|it| it.value != Value::of(false)) {
                        meaning.add_modifier(opcode, &entry.key, argument(entry)?, entry)?;
                    }
                }
                (_, Value::Table(entries)) if let Some(name) = name.strip_prefix(MODIFIERS) => {
                    let found = attributes.iter().find(|it| it.name == name).ok_or_else(|| {
                        let message = format!("{} has no `{MODIFIERS}{name}`", opcode.arch());
                        Error::new(ErrorKind::UnknownName, *span, message)
                            .suggesting(name, attributes.iter().map(|it| it.name))
                    })?;
                    meaning.add(opcode, found, entries, *span)?;
                }
                _ if name.starts_with(MODIFIERS) => return Err(entry.needs("keys in braces")),
                _ => meaning.warnings.push(
                    Error::new(ErrorKind::UnknownName, *span, format!("`{name}` is ignored"))
                        .suggesting(name, [ISSUE, LATENCY, COMMENT]),
                ),
            }
        }
        Ok(meaning)
    }

    fn add(&mut self, opcode: Opcode, of: &Attribute, entries: &[Entry], span: Span) -> Result<()> {
        for entry in entries {
            let Placed(name, span) = &entry.key;
            let key = of.keys.iter().find(|key| key.name == name).ok_or_else(|| {
                let message = format!("`{MODIFIERS}{}` has no key `{name}`", of.name);
                Error::new(ErrorKind::UnknownName, *span, message)
                    .suggesting(name, of.keys.iter().map(|key| key.name))
            })?;
            if !entry.value.is_unset(key.unset) {
                self.add_key(opcode, key, entry)?;
            }
        }
        if let Some(operand) = of.operand(entries)? {
            if !of.is_remark && !of.picks(opcode) {
                let message = format!("`{MODIFIERS}{}` is not for `{opcode}`", of.name);
                return Err(Error::new(ErrorKind::InvalidModifier, span, message));
            }
            self.operand = Some((Placed(operand, span), of.is_remark));
        }
        Ok(())
    }

    fn add_key(&mut self, opcode: Opcode, key: &'static AttributeKey, entry: &Entry) -> Result<()> {
        let (number, span) = (entry.value.integer(), entry.key.1);
        match &key.meaning {
            KeyMeaning::Modifier { word } => {
                self.add_modifier(opcode, word, key.text(entry)?, entry)?
            }
            KeyMeaning::Code { modifier } => {
                let slot = slots(opcode).find(|slot| slot.name == *modifier);
                let slot = slot.ok_or_else(|| not_taken(opcode, modifier, entry))?;
                let bits = slot.field().zip(number).and_then(|(field, code)| {
                    Some(field.place(u64::try_from(code).ok().filter(|&it| it <= field.max())?))
                });
                let found = bits.and_then(|bits| slot.decode(bits));
                let found = found.ok_or_else(|| entry.needs(&format!("a code of `{modifier}`")))?;
                self.modifiers.push(Placed(found.to_string(), span));
            }
            KeyMeaning::Neg { .. } | KeyMeaning::Abs { .. } if number != Some(1) => {
                return Err(entry.needs("`true` or `false`"));
            }
            KeyMeaning::Neg { .. } | KeyMeaning::Abs { .. } => {
                self.marks.push((&key.meaning, Placed(None, span)));
            }
            KeyMeaning::Half { .. } => {
                let half = number.and_then(|it| [Half::Low, Half::High].get(it as usize).copied());
                let half = half.ok_or_else(|| entry.needs("-1, 0 or 1"))?;
                self.marks.push((&key.meaning, Placed(Some(half), span)));
            }
            KeyMeaning::Tokens => {
                let Value::List(items) = &entry.value else { return Err(entry.needs("a list")) };
                for item in items {
                    let token = item.integer().and_then(|it| u32::try_from(it).ok());
                    self.tokens.push(token.ok_or_else(|| entry.needs("numbers from 0 up"))?);
                }
            }
            KeyMeaning::Target => {
                let name = entry.value.scalar().ok_or_else(|| entry.needs("a name"))?;
                self.target = Some(Placed(name.text().into(), span));
            }
            KeyMeaning::Retired => {
                let message = format!("`{}` is retired, and is ignored", key.name);
                self.warnings.push(Error::new(ErrorKind::InvalidModifier, span, message));
            }
            KeyMeaning::Item { .. } | KeyMeaning::Note => {}
        }
        Ok(())
    }

    fn add_modifier(
        &mut self,
        opcode: Opcode,
        word: &str,
        value: String,
        from: &Entry,
    ) -> Result<()> {
        let isa = opcode.arch().isa;
        if !TRAILER.contains(&word) && !takes(opcode, word) {
            return Err(not_taken(opcode, word, from));
        }
        let has_value =
            isa.words.find(word).map_or(word == TRAILER[0], |it| !isa.meanings[it].is_flag);
        let text = if !has_value && value == "1" { word.into() } else { format!("{word}:{value}") };
        self.modifiers.push(Placed(text, from.key.1));
        Ok(())
    }
}

/// The attributes of an instruction, while they are gathered.
pub struct Attributes {
    /// Those that print for this instruction.
    known: Vec<&'static Attribute>,
    tables: Vec<(String, Vec<Entry>)>,
}

impl Attributes {
    pub fn new(instruction: &Instruction) -> Self {
        let (opcode, all) = (instruction.opcode(), vocabulary(instruction.arch()).attributes);
        let known = all.iter().filter(|it| it.picks(opcode)).collect();
        Self { known, tables: Vec::new() }
    }

    fn find(&self, meaning: &KeyMeaning) -> Option<(&'static Attribute, &'static AttributeKey)> {
        let key = |it: &'static Attribute| it.keys.iter().find(|key| key.meaning == *meaning);
        self.known.iter().find_map(|&it| Some((it, key(it)?)))
    }

    fn table(&mut self, name: String) -> &mut Vec<Entry> {
        let index = self.tables.iter().position(|(other, _)| *other == name).unwrap_or_else(|| {
            self.tables.push((name, Vec::new()));
            self.tables.len() - 1
        });
        &mut self.tables[index].1
    }

    pub fn has_key(&self, meaning: &KeyMeaning) -> bool {
        self.find(meaning).is_some()
    }

    /// Sets the key with this meaning, if there is one.
    pub fn set(&mut self, meaning: &KeyMeaning, value: Value) {
        let Some((attribute, key)) = self.find(meaning) else { return };
        let table = self.table(format!("{MODIFIERS}{}", attribute.name));
        for &(other, value) in key.with {
            if table.iter().all(|entry| *entry.key != other) {
                let value = if value == 1 { Value::of(true) } else { Value::of(value) };
                table.push(Entry::new(other, value));
            }
        }
        table.push(Entry::new(key.name, value));
    }

    /// Takes the text of the one operand, if an attribute can say just that.
    pub fn set_operand(&mut self, text: &str, is_same: impl Fn(&str) -> bool) -> bool {
        let found = self.known.iter().find_map(|attribute| {
            let entries = attribute.entries(text)?;
            is_same(&attribute.operand(&entries).ok()??).then_some((attribute.name, entries))
        });
        found.map(|(name, entries)| *self.table(format!("{MODIFIERS}{name}")) = entries).is_some()
    }

    pub fn add_modifier(&mut self, instruction: &Instruction, slot: &'static ModifierSlot) {
        let bits = instruction.bits();
        let Some(modifier) = slot.decode(bits) else { return };
        let value = match modifier.argument {
            Argument::None => Value::of(true),
            Argument::Integer(number) => Value::of(number),
            Argument::Name(name) => Value::of(name),
            Argument::List(items) => Value::list(&items),
            Argument::Structured(_) => {
                Value::of(&instruction.modifier_text(slot)[modifier.key.len() + 1..])
            }
        };
        let code = slot.field().map(|field| Value::of(field.get(bits)));
        let by_code = code.map(|code| (KeyMeaning::Code { modifier: slot.name }, code));
        let by_word = (KeyMeaning::Modifier { word: modifier.key }, value.clone());
        let may_go_unsaid = slot.usage != Usage::Required && bits & slot.mask == slot.default;
        for (meaning, value) in by_code.into_iter().chain([by_word]) {
            if let Some((_, key)) = self.find(&meaning)
                && let value = key.value(value)
                && (may_go_unsaid || !value.is_unset(key.unset))
            {
                return self.set(&meaning, value);
            }
        }
        self.table(ASSEMBLY.into()).push(Entry::new(modifier.key, value));
    }

    pub fn finish(mut self, inst: &Inst) -> Vec<Entry> {
        let (instruction, [spare, unchecked]) = (inst.instruction(), TRAILER);
        if instruction.spare_bits() != 0 {
            let bits = Value::of(format_args!("{:#x}", instruction.spare_bits()));
            self.table(ASSEMBLY.into()).push(Entry::new(spare, bits));
        }
        if inst.needs_unchecked() {
            self.table(ASSEMBLY.into()).push(Entry::new(unchecked, Value::of(true)));
        }
        if !inst.tokens().is_empty() {
            self.set(&KeyMeaning::Tokens, Value::list(inst.tokens()));
        }
        let tables = self.tables.into_iter().map(|(name, it)| Entry::new(name, Value::Table(it)));
        let comment = inst.comment().map(|text| Value::Scalar(Scalar::Quoted(text.into())));
        cycles_of(inst)
            .into_iter()
            .chain(tables)
            .chain(comment.map(|it| Entry::new(COMMENT, it)))
            .collect()
    }
}

impl Attribute {
    pub(super) fn picks(&self, opcode: Opcode) -> bool {
        let is_ours = |word: &&str| {
            opcode.role() == Some(word)
                || opcode.behaviour().effects.contains(word)
                || opcode.shapes().any(|shape| shape.format.name == *word)
        };
        self.of.is_empty() || self.of.iter().any(is_ours)
    }
}

impl AttributeKey {
    /// What assembly writes for the value of `entry`.
    pub(super) fn text(&self, entry: &Entry) -> Result<String> {
        match entry.value.integer().filter(|_| !self.names.is_empty()) {
            Some(number) => {
                self.names.get(number as usize).map(ToString::to_string).ok_or_else(|| {
                    entry.needs(&format!("a number from 0 to {}", self.names.len() - 1))
                })
            }
            None => argument(entry),
        }
    }

    /// The value for what assembly writes as `written`.
    pub(super) fn value(&self, written: Value) -> Value {
        let text = written.scalar().map(Scalar::text);
        self.names.iter().position(|name| Some(*name) == text).map_or(written, Value::of)
    }
}

/// What follows the colon of a modifier.
fn argument(entry: &Entry) -> Result<String> {
    let text = |it: &Scalar| {
        it.integer()
            .filter(|_| !it.text().starts_with("0x"))
            .map_or_else(|| it.text().into(), |it| it.to_string())
    };
    match &entry.value {
        Value::Scalar(scalar) => Ok(text(scalar)),
        Value::List(items) => {
            Ok(format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(",")))
        }
        Value::Table(_) => Err(entry.needs("a value or a list")),
    }
}

/// `None` asks for the figure of the tables.
fn cycles(entry: &Entry) -> Result<Option<u16>> {
    let float = || entry.value.scalar()?.text().parse::<f64>().ok().filter(|it| it.is_finite());
    let cycles = entry.value.integer().or_else(|| Some(float()? as i64));
    let cycles = cycles.and_then(|it| u16::try_from(it.max(0)).ok());
    Ok(Some(cycles.ok_or_else(|| entry.needs("a number up to 65535"))?).filter(|&it| it != 0))
}

pub fn cycles_of(inst: &Inst) -> [Entry; 2] {
    [Entry::new(ISSUE, Value::of(inst.issue)), Entry::new(LATENCY, Value::of(inst.latency))]
}

fn slots(opcode: Opcode) -> impl Iterator<Item = &'static ModifierSlot> {
    opcode.shapes().flat_map(|shape| shape.modifiers).copied()
}

/// Whether some encoding of `opcode` has a modifier that starts with `word`.
pub fn takes(opcode: Opcode, word: &str) -> bool {
    slots(opcode).any(|slot| slot.keys.contains(&word))
}

fn not_taken(opcode: Opcode, word: &str, entry: &Entry) -> Error {
    let message = format!("`{opcode}` on {} has no modifier `{word}`", opcode.arch());
    Error::new(ErrorKind::InvalidModifier, entry.key.1, message)
}
