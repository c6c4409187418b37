//! What an op's attributes mean, and the attributes for an instruction's modifiers.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::items::Items;
use super::value::{AttributeValue, Entry, Placed, Scalar};
use super::{COMMENT, ISSUE, LATENCY, MODIFIERS, vocabulary};
use crate::expr::{self, Scope};
use crate::inst::{FORM, SPARE, UNCHECKED};
use crate::ir::Inst;
use crate::layout::Style;
use crate::table::{Attribute, AttributeKey, KeyMeaning, ModifierSlot, ModifierStyle, Usage};
use crate::text::Cursor;
use crate::{
    Argument, Error, ErrorKind, Half, Instruction, List, Modifier, Opcode, Result, Span, Statement,
};

/// The attribute whose keys are the words of assembly, for the modifiers that no other has a key for.
pub const ASSEMBLY: &str = "mod.asm";

/// A modifier, or a word of the trailer, on its way into a statement.
pub enum Setting<'a> {
    Known(Modifier),
    /// A word, and what assembly writes after its colon. That may have symbols in it.
    Written(&'static str, &'a str),
    /// A word, and the items of its list.
    Listed(&'static str, &'a [Scalar]),
    Spare(&'a str),
    Unchecked,
    Form(&'a str),
}

/// What the attributes of an op say.
#[derive(Default)]
pub struct Meaning<'a> {
    pub issue: Option<u16>,
    pub latency: Option<u16>,
    pub comment: Option<String>,
    pub tokens: Vec<u32>,
    pub modifiers: Vec<Placed<Setting<'a>>>,
    /// Signs and halves, each for one operand.
    pub marks: Vec<(&'static KeyMeaning, Placed<Option<Half>>)>,
    /// The attribute that gives the instruction's only operand.
    pub items: Option<Items<'a>>,
    pub target: Option<Placed<&'a str>>,
    pub warnings: Vec<Error>,
}

impl<'a> Meaning<'a> {
    pub fn of(opcode: Opcode, entries: &'a [Entry]) -> Result<Self> {
        let (mut meaning, attributes) = (Self::default(), vocabulary(opcode.arch()).attributes);
        for entry in entries {
            let Placed(name, span) = &entry.key;
            match (&**name, &entry.value) {
                (ISSUE, _) => meaning.issue = cycles(entry)?,
                (LATENCY, _) => meaning.latency = cycles(entry)?,
                (COMMENT, AttributeValue::Scalar(text)) => {
                    meaning.comment = Some(text.text().into())
                }
                (ASSEMBLY, AttributeValue::Table(entries)) => {
                    for entry in entries.iter().filter(|it| it.value != AttributeValue::of(false)) {
                        meaning.add_modifier(opcode, &entry.key, None, entry)?;
                    }
                }
                (_, AttributeValue::Table(entries))
                    if let Some(name) = name.strip_prefix(MODIFIERS) =>
                {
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

    fn add(
        &mut self,
        opcode: Opcode,
        of: &'static Attribute,
        entries: &'a [Entry],
        span: Span,
    ) -> Result<()> {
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
        if let Some(items) = Items::new(of, entries, span) {
            if !of.is_remark && !picks(of.of, opcode) {
                return Err(items.is_not_for(opcode));
            }
            // If two keys match, prefer the one that has an effect and is about this instruction.
            let rank = |it: &Items<'_>| {
                (!it.of.is_remark, it.operand(opcode).is_ok_and(|it| it.is_some()))
            };
            if self.items.as_ref().is_none_or(|earlier| rank(earlier) <= rank(&items)) {
                self.items = Some(items);
            }
        }
        Ok(())
    }

    fn add_key(
        &mut self,
        opcode: Opcode,
        key: &'static AttributeKey,
        entry: &'a Entry,
    ) -> Result<()> {
        let (number, span) = (entry.value.integer(), entry.key.1);
        match &key.meaning {
            KeyMeaning::Modifier { word } => {
                self.add_modifier(opcode, word, name_for(key, entry)?, entry)?
            }
            KeyMeaning::Code { modifier } => {
                let slot = slots(opcode).find(|slot| slot.name == *modifier);
                let slot = slot.ok_or_else(|| not_taken(opcode, modifier, entry))?;
                let bits = slot.field().zip(number).and_then(|(field, code)| {
                    Some(field.place(u64::try_from(code).ok().filter(|&it| it <= field.max())?))
                });
                let found = bits.and_then(|bits| slot.decode(bits));
                let found = found.ok_or_else(|| entry.needs(&format!("a code of `{modifier}`")))?;
                self.modifiers.push(Placed(Setting::Known(found), span));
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
                let AttributeValue::List(items) = &entry.value else {
                    return Err(entry.needs("a list"));
                };
                for item in items {
                    let token = item.integer().and_then(|it| u32::try_from(it).ok());
                    self.tokens.push(token.ok_or_else(|| entry.needs("numbers from 0 up"))?);
                }
            }
            KeyMeaning::Target => {
                let name = entry.value.scalar().ok_or_else(|| entry.needs("a name"))?;
                self.target = Some(Placed(name.text(), span));
            }
            KeyMeaning::Retired => {
                let message = format!("`{}` is retired, and is ignored", key.name);
                self.warnings.push(Error::new(ErrorKind::InvalidModifier, span, message));
            }
            KeyMeaning::Item { stems: [], .. } if key.names.is_empty() => _ = entry.number()?,
            KeyMeaning::Item { .. } | KeyMeaning::Note => {}
        }
        Ok(())
    }

    /// `name` is what the value of `from` stands for, if it is not to be taken as it is.
    fn add_modifier(
        &mut self,
        opcode: Opcode,
        word: &str,
        name: Option<&'static str>,
        from: &'a Entry,
    ) -> Result<()> {
        let (isa, number) = (opcode.arch().isa, from.value.integer());
        let setting = match (word, &from.value) {
            (_, AttributeValue::Table(_)) => return Err(from.needs("a value or a list")),
            (SPARE, AttributeValue::Scalar(bits)) => Setting::Spare(bits.text()),
            (FORM, AttributeValue::Scalar(name)) if !takes(opcode, FORM) => {
                Setting::Form(name.text())
            }
            (UNCHECKED, _) if number == Some(1) => Setting::Unchecked,
            (UNCHECKED, _) => return Err(from.needs("`true` or `false`")),
            (_, value) => {
                let found = isa.words.find(word).filter(|_| takes(opcode, word));
                let found = found.ok_or_else(|| not_taken(opcode, word, from))?;
                let (key, meaning) = (isa.words.name(found), &isa.meanings[found]);
                match (name, number, value) {
                    (Some(name), ..) => Setting::Written(key, name),
                    (_, Some(1), _) if meaning.is_flag => Setting::Known(Modifier::flag(key)),
                    _ if !meaning.is_key => return Err(from.needs("`true` or `false`")),
                    (_, Some(number), _) => Setting::Known(Modifier::new(key, number)),
                    (.., AttributeValue::List(items)) => Setting::Listed(key, items),
                    _ => Setting::Written(key, value.scalar().map_or("", Scalar::text)),
                }
            }
        };
        self.modifiers.push(Placed(setting, from.key.1));
        Ok(())
    }
}

impl Setting<'_> {
    /// A flag, or a modifier with the value that assembly writes so.
    pub fn named(key: &'static str, value: Option<&'static str>) -> Self {
        value.map_or(Self::Known(Modifier::flag(key)), |value| Self::Written(key, value))
    }

    pub fn key(&self) -> &'static str {
        match *self {
            Self::Known(Modifier { key, .. }) | Self::Written(key, _) | Self::Listed(key, _) => key,
            Self::Spare(_) => SPARE,
            Self::Unchecked => UNCHECKED,
            Self::Form(_) => FORM,
        }
    }

    pub fn add_to(
        &self,
        statement: &mut Statement,
        span: Span,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        match *self {
            Self::Known(modifier) => statement.push_modifier(modifier, span),
            Self::Written(key, text) => statement.parse_value(key, text, span, scope)?,
            Self::Listed(key, items) => {
                let list = list(items, scope).map_err(|error| error.at(span))?;
                statement.push_modifier(Modifier::new(key, list), span);
            }
            Self::Spare(text) => statement.parse_spare(text, span)?,
            Self::Form(name) => statement
                .parse_form(&mut crate::text::Cursor::new(name))
                .map_err(|it| it.at(span))?,
            Self::Unchecked => statement.is_unchecked = true,
        }
        Ok(())
    }
}

/// Each item is a number, or an expression of constants.
fn list(items: &[Scalar], scope: &mut dyn Scope) -> Result<List> {
    let error = |message| Error::new(ErrorKind::OutOfRange, Span::default(), message);
    let list = items.iter().try_fold(List::default(), |list, item| {
        let mut cursor = Cursor::new(item.text());
        let mut evaluate = || {
            let number = expr::parse_constant(&mut cursor, scope)?;
            cursor.expect_end_of_text().map(|()| number)
        };
        let number = item.integer().map_or_else(&mut evaluate, Ok)?;
        let number = u8::try_from(number).map_err(|_| error("an item is out of range"))?;
        list.with(number).ok_or_else(|| error("this list is too long"))
    })?;
    if list.is_empty() { Err(error("this list is empty")) } else { Ok(list) }
}

/// The attributes of an instruction, while they are gathered.
pub struct Attributes {
    /// The attributes that may be printed for this instruction.
    known: Vec<&'static Attribute>,
    tables: Vec<(String, Vec<Entry>)>,
}

impl Attributes {
    pub fn new(instruction: &Instruction) -> Self {
        let (opcode, all) = (instruction.opcode(), vocabulary(instruction.arch()).attributes);
        let known = all.iter().filter(|it| picks(it.of, opcode)).collect();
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
    pub fn set(&mut self, meaning: &KeyMeaning, value: AttributeValue) {
        let Some((attribute, key)) = self.find(meaning) else { return };
        let table = self.table(format!("{MODIFIERS}{}", attribute.name));
        for &(other, value) in key.with {
            if table.iter().all(|entry| *entry.key != other) {
                let value =
                    if value == 1 { AttributeValue::of(true) } else { AttributeValue::of(value) };
                table.push(Entry::new(other, value));
            }
        }
        table.push(Entry::new(key.name, value));
    }

    /// Takes the one operand of `opcode`, if an attribute can say just that.
    pub fn set_operand(&mut self, opcode: Opcode, operand: u64) -> bool {
        let found = self
            .known
            .iter()
            .find_map(|it| Some((it.name, super::items::entries(it, opcode, operand)?)));
        found.map(|(name, entries)| *self.table(format!("{MODIFIERS}{name}")) = entries).is_some()
    }

    pub fn add_modifier(&mut self, instruction: &Instruction, slot: &'static ModifierSlot) {
        let bits = instruction.bits();
        let Some(modifier) = slot.decode(bits) else { return };
        let value = match modifier.argument {
            Argument::None => AttributeValue::of(true),
            Argument::Integer(number) => AttributeValue::of(number),
            Argument::Name(name) => AttributeValue::of(name),
            Argument::List(items) => AttributeValue::list(&items),
            Argument::Structured(bits) => match slot.style {
                ModifierStyle::Layout { layout, .. } => {
                    AttributeValue::of(layout.display(bits, Style::Asm))
                }
                _ => AttributeValue::of(bits),
            },
            _ => AttributeValue::of(instruction.modifier_text(slot)),
        };
        let code = slot.field().map(|field| AttributeValue::of(field.get(bits)));
        let by_code = code.map(|code| (KeyMeaning::Code { modifier: slot.name }, code));
        let by_word = (KeyMeaning::Modifier { word: modifier.key }, value.clone());
        let may_go_unsaid = slot.usage != Usage::Required && bits & slot.mask == slot.default;
        for (meaning, value) in by_code.into_iter().chain([by_word]) {
            if let Some((_, key)) = self.find(&meaning)
                && let value = value_for(key, value)
                && (may_go_unsaid || !value.is_unset(key.unset))
            {
                return self.set(&meaning, value);
            }
        }
        self.table(ASSEMBLY.into()).push(Entry::new(modifier.key, value));
    }

    pub fn finish(mut self, inst: &Inst) -> Vec<Entry> {
        let instruction = inst.instruction();
        if instruction.spare_bits() != 0 {
            let bits = AttributeValue::of(format_args!("{:#x}", instruction.spare_bits()));
            self.table(ASSEMBLY.into()).push(Entry::new(SPARE, bits));
        }
        if inst.needs_unchecked() {
            self.table(ASSEMBLY.into()).push(Entry::new(UNCHECKED, AttributeValue::of(true)));
        }
        if let Some(name) = instruction.form_for_text(inst.symbol()) {
            self.table(ASSEMBLY.into()).push(Entry::new(FORM, AttributeValue::of(name)));
        }
        if !inst.tokens().is_empty() {
            self.set(&KeyMeaning::Tokens, AttributeValue::list(inst.tokens()));
        }
        let tables =
            self.tables.into_iter().map(|(name, it)| Entry::new(name, AttributeValue::Table(it)));
        let comment =
            inst.comment().map(|text| AttributeValue::Scalar(Scalar::Quoted(text.into())));
        cycles_of(inst)
            .into_iter()
            .chain(tables)
            .chain(comment.map(|it| Entry::new(COMMENT, it)))
            .collect()
    }
}

/// Whether `of`, a list of formats, effects and roles, is empty or has one of those of `opcode`.
pub(super) fn picks(of: &[&str], opcode: Opcode) -> bool {
    let is_ours = |word: &&str| {
        opcode.role() == Some(word)
            || opcode.behaviour().effects.contains(word)
            || opcode.shapes().any(|shape| shape.format.name == *word)
    };
    of.is_empty() || of.iter().any(is_ours)
}

/// The name that the value of `entry` stands for, if it is a number and `key` names numbers.
pub(super) fn name_for(key: &AttributeKey, entry: &Entry) -> Result<Option<&'static str>> {
    let number = entry.value.integer().filter(|_| !key.names.is_empty());
    let name = |number| {
        let range = || format!("a number from 0 to {}", key.names.len() - 1);
        key.names.get(number as usize).copied().ok_or_else(|| entry.needs(&range()))
    };
    number.map(name).transpose()
}

/// The value of `key` for what assembly writes as `written`.
pub(super) fn value_for(key: &AttributeKey, written: AttributeValue) -> AttributeValue {
    let text = written.scalar().map(Scalar::text);
    key.names.iter().position(|name| Some(*name) == text).map_or(written, AttributeValue::of)
}

/// `None` asks for the figure of the tables.
fn cycles(entry: &Entry) -> Result<Option<u16>> {
    let float = || entry.value.scalar()?.text().parse::<f64>().ok().filter(|it| it.is_finite());
    let cycles = entry.value.integer().or_else(|| Some(float()? as i64));
    let cycles = cycles.and_then(|it| u16::try_from(it.max(0)).ok());
    Ok(Some(cycles.ok_or_else(|| entry.needs("a number up to 65535"))?).filter(|&it| it != 0))
}

pub fn cycles_of(inst: &Inst) -> [Entry; 2] {
    [
        Entry::new(ISSUE, AttributeValue::of(inst.issue)),
        Entry::new(LATENCY, AttributeValue::of(inst.latency)),
    ]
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
