//! What a line can reach: its instruction's operands and modifiers, and the registers that its
//! effects declare.

use alloc::format;
use alloc::vec::Vec;

use super::lower::{Guard, Lowering, Value};
use super::syntax::{self, Expr, Name};
use super::{Id, Op, Pure, Result, Type, Word};
use crate::table::{
    Behaviour, Kind, Meaning, ModifierSlot, ModifierStyle, OperandSlot, SemanticLine,
};
use crate::{Access, Argument, Class, Half, Instruction, Opcode, Register};

/// The instruction that is being lowered, or one half of a pair.
pub(super) struct Subject<'a> {
    pub instruction: &'a Instruction,
    pub line: SemanticLine,
    behaviour: &'static Behaviour,
    operands: Vec<(Name, Value)>,
    wrapper: Option<&'a [Option<Expr>; 3]>,
    written: Vec<Name>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub name: Name,
    pub bits: u32,
    storage: Storage,
    may_read: bool,
    may_write: bool,
    /// If it is an operand, its slot, and how many sources come before it.
    operand: Option<(&'static OperandSlot, u8)>,
    is_high_half: bool,
}

#[derive(Debug, Clone, Copy)]
enum Storage {
    Words(Word),
    /// Its two words repeat, as far as the operand goes.
    Constant {
        bits: u64,
        is_literal: bool,
        is_short: bool,
    },
    /// A word such as `null`. What is written to it is lost.
    Named(&'static str),
}

fn has_name(slot: &ModifierSlot, name: &str) -> bool {
    slot.name == name || slot.keys.first() == Some(&name)
}

impl<'a> Lowering<'a> {
    pub fn instruction(&mut self, instruction: &'a Instruction) -> Result<()> {
        let (shape, bits) = (instruction.shape(), instruction.source(instruction.shape()).bits);
        let slots: Vec<_> = instruction.slots(shape).collect();
        match instruction.partner() {
            None => self.half(instruction, instruction.opcode(), &slots)?,
            Some(partner) => {
                let (first, second) = slots.split_at(shape.own_operands.into());
                self.half(instruction, instruction.opcode(), first)?;
                self.half(instruction, partner, second)?;
            }
        }
        // A modifier that no line asks about would be a wrong result with no word of warning.
        let hints = self.library.table.hints;
        let is_ignored = |slot: &&&ModifierSlot| {
            (bits ^ slot.default) & slot.mask & !self.consulted != 0
                && !hints.iter().any(|hint| has_name(slot, hint))
        };
        if let Some(slot) = shape.modifiers.iter().find(is_ignored) {
            return Err(format!(
                "its semantics do not cover `{}`",
                slot.keys.first().unwrap_or(&slot.name)
            ));
        }
        match slots.iter().find(|slot| bits & slot.sign_bits() & !self.consulted != 0) {
            Some(slot) => Err(format!("its semantics do not cover what is around `{}`", slot.name)),
            None => Ok(()),
        }
    }

    fn half(
        &mut self,
        instruction: &'a Instruction,
        opcode: Opcode,
        slots: &[&'static OperandSlot],
    ) -> Result<()> {
        let line = opcode.semantic_line().ok_or_else(|| format!("`{opcode}` has no semantics"))?;
        let (library, behaviour) = (self.library, instruction.behaviour_of(opcode));
        let wrapper =
            library.table.wrappers.iter().position(|it| behaviour.effects.contains(&it.effect));
        let wrapper = wrapper.map(|index| &library.wrappers[index]);
        let operands = slots.iter().enumerate().map(|(index, slot)| {
            let sources = slots[..index].iter().filter(|it| it.access == Access::Read).count();
            let value = self.operand(instruction, slot, sources as u8);
            Ok((slot.name, value.ok_or_else(|| format!("`{}` is out of range", slot.name))?))
        });
        let operands = operands.collect::<Result<_>>()?;
        self.subject =
            Some(Subject { instruction, line, behaviour, operands, wrapper, written: Vec::new() });
        self.guard = Guard::default();
        if let Some([Some(lanes), ..]) = wrapper {
            let mask = self.value(lanes)?;
            self.guard.lanes = Some(self.coerce(mask, self.mask_type())?);
        }
        self.evaluate(&syntax::parse(line.text)?)?;
        let written = self.subject.take().map(|it| it.written).unwrap_or_default();
        // A line that gives up on these bits need not write its results.
        let fails =
            self.graph.nodes.iter().any(|it| matches!(it.op, Op::Control(super::Control::Fail(_))));
        match slots.iter().find(|it| it.access == Access::Write && !written.contains(&it.name)) {
            Some(slot) if !fails => Err(format!("`{}` is a result, and is not written", slot.name)),
            _ => Ok(()),
        }
    }

    fn operand(
        &self,
        instruction: &Instruction,
        outer: &'static OperandSlot,
        sources: u8,
    ) -> Option<Value> {
        let source = instruction.source(instruction.shape());
        let slot = outer.selected(source.bits)?;
        let value = slot.decode(&source)?.value;
        let (Kind::Coded { codes } | Kind::InTail { codes, .. }) = slot.kind else {
            return if let crate::Value::Integer(it) = value {
                Some(Value::Integer(it.into()))
            } else {
                None
            };
        };
        let mut bits =
            u32::from(codes.registers.max(1)) * u32::from(self.library.table.register_bits);
        let mut is_high_half = slot.half.get(source.bits) != 0;
        let storage = match value {
            crate::Value::Register(register) => {
                is_high_half |= register.half == Some(Half::High);
                let place = self.registers(
                    outer.name,
                    self.setting.high.resolve(instruction, outer.name, register),
                )?;
                bits = place.bits;
                place.storage
            }
            crate::Value::Word(word) => Storage::Named(word),
            _ => {
                let constants = codes.constants?;
                let meaning = &codes.choice(slot.field.get(source.bits))?.meaning;
                let is_short =
                    matches!(meaning, Meaning::Literal { size: 4 }) && constants.bits > 32;
                let value = match (meaning, value) {
                    (Meaning::Float { bits, .. }, _) => *bits,
                    (Meaning::Literal { .. }, _) if is_short && constants.literal_is_high => {
                        source.literal() << 32
                    }
                    (Meaning::Literal { .. }, _) => source.literal(),
                    (_, crate::Value::Integer(value)) => value.cast_unsigned(),
                    _ => return None,
                };
                let bits = match constants.bits {
                    16 if codes.registers > 1 => (value & 0xffff) * 0x0001_0001_0001_0001,
                    ..=32 => (value & 0xffff_ffff) * 0x0000_0001_0000_0001,
                    _ => value,
                };
                let is_literal = matches!(meaning, Meaning::Literal { .. });
                Storage::Constant {
                    bits,
                    is_literal,
                    is_short: is_short && !constants.literal_is_high,
                }
            }
        };
        let (may_read, may_write) = (outer.access != Access::Write, outer.access != Access::Read);
        let (name, operand) = (outer.name, Some((slot, sources)));
        Some(Value::Place(Place {
            name,
            bits,
            storage,
            may_read,
            may_write,
            operand,
            is_high_half,
        }))
    }

    fn registers(&self, name: Name, register: Register) -> Option<Place> {
        let file = self.library.arch.register_files().iter().position(|it| *it == register.file)?;
        let size = u32::from(self.library.table.register_bits);
        // A count of zero stands for the whole file.
        let count = if register.count == 0 { register.file.count() } else { register.count.into() };
        let first = Word { file, index: u32::from(register.index) * size / 32 };
        Some(Place::plain(name, first, u32::from(count) * size))
    }

    /// A register or a register file by its name, or a word of state.
    pub fn register(&self, name: Name) -> Option<Place> {
        let (arch, table) = (self.library.arch, self.library.table);
        if let Some(index) = table.state.iter().position(|it| *it == name) {
            return Some(Place::plain(
                name,
                Word { file: arch.register_files().len(), index: index as u32 },
                32,
            ));
        }
        let named = arch.isa.words.find(name).and_then(|word| arch.isa.meanings[word].register);
        let register =
            named.or_else(|| Some(Register { count: 0, ..arch.register_file(name)?.at(0) }))?;
        let place = self.registers(name, register)?;
        let Some(subject) = &self.subject else { return Some(place) };
        let is_declared = |access| {
            let mut implicit = subject.instruction.accesses().filter(|it| it.2.is_none());
            implicit.any(|it| it.1 == access && it.0.file == register.file)
        };
        Some(Place {
            may_read: is_declared(Access::Read),
            may_write: is_declared(Access::Write),
            ..place
        })
    }

    /// An operand or a modifier of the instruction.
    pub fn field(&mut self, name: &str) -> Option<Value> {
        let Subject { instruction, operands, .. } = self.subject.as_ref()?;
        if let Some((_, value)) = operands.iter().find(|it| it.0 == name) {
            return Some(value.clone());
        }
        let slot = instruction.shape().modifiers.iter().find(|slot| has_name(slot, name))?;
        let bits = instruction.source(instruction.shape()).bits;
        self.consulted |= slot.mask;
        Some(Value::Integer(match (&slot.style, slot.decode(bits).map(|it| it.argument)) {
            (ModifierStyle::Number { .. }, Some(Argument::Integer(value))) => value.into(),
            (ModifierStyle::Bits { items }, _) => {
                items.iter().rev().fold(0, |set, item| set << 1 | i128::from(item.get(bits)))
            }
            _ => slot.field()?.get(bits).into(),
        }))
    }

    /// Whether the instruction has this operand or modifier, or declares that it reads this register.
    pub fn has(&self, name: Name) -> bool {
        self.subject.as_ref().is_some_and(|it| {
            it.operands.iter().any(|it| it.0 == name)
                || it.instruction.shape().modifiers.iter().any(|slot| has_name(slot, name))
                || self.register(name).is_some_and(|place| place.may_read)
        })
    }

    pub fn require(&self, class: Class) -> Result<()> {
        match &self.subject {
            Some(subject) if !subject.behaviour.classes.contains(&class) => {
                Err(format!("this takes the class `{class}`, which its effects do not declare"))
            }
            _ => Ok(()),
        }
    }

    pub fn property(&mut self, place: Place, name: &str) -> Option<u64> {
        let (slot, sources) = match (name, place.operand) {
            ("bits", _) => return Some(place.bits.into()),
            (_, operand) => operand?,
        };
        let (field, value) = match (name, place.storage) {
            ("neg", _) => (slot.neg, None),
            ("abs", _) => (slot.abs, None),
            ("sext", _) => (slot.sext, None),
            ("half", _) => (slot.half, Some(place.is_high_half.into())),
            ("has_half", _) => return Some((!slot.half.is_empty()).into()),
            ("source", _) => return Some(if place.may_write { u8::MAX } else { sources }.into()),
            ("number", Storage::Words(word)) => {
                return Some(
                    (word.index * 32 / u32::from(self.library.table.register_bits)).into(),
                );
            }
            ("is_register", storage) => return Some(matches!(storage, Storage::Words(_)).into()),
            ("is_inline", storage) => {
                return Some(matches!(storage, Storage::Constant { is_literal: false, .. }).into());
            }
            ("is_per_lane", storage) => {
                return Some(matches!(storage, Storage::Words(it) if self.is_per_lane(it)).into());
            }
            _ => return None,
        };
        self.consulted |= field.mask();
        let instruction = self.subject.as_ref()?.instruction;
        value.or(Some(field.get(instruction.source(instruction.shape()).bits)))
    }

    pub fn is_per_lane(&self, word: Word) -> bool {
        let file = self.library.arch.register_files().get(word.file);
        file.is_some_and(|file| self.library.table.per_lane.contains(&file.name()))
    }

    /// The type of a place that is named with none: `T` for an operand, if the key has that.
    pub fn usual_type(&mut self, place: &Place) -> Result<Type> {
        match place.operand.and(self.member("T")) {
            Some(_) => self.type_of("T"),
            None => Ok(Type::Unsigned(place.bits.min(64) as u8)),
        }
    }

    /// The wrapper's way to read (1) or to write (2) `place`, if that is an operand.
    fn hook(&self, place: Place, index: usize) -> Option<&'a Expr> {
        place.operand.and(self.subject.as_ref()?.wrapper?[index].as_ref())
    }

    pub fn read(&mut self, place: Place, of: Type) -> Result<Value> {
        let id = match self.hook(place, 1) {
            Some(hook) => {
                let value =
                    self.enter([("x", Value::Place(place)), ("V", Value::Type(of))].into(), hook)?;
                self.coerce(value, of)?
            }
            None => self.read_bits(place, 0, of)?,
        };
        Ok(Value::Typed(id, of))
    }

    pub fn write(&mut self, place: Place, value: Value) -> Result<()> {
        let (id, of) = match value {
            Value::List(items) => {
                let write = |low, item| {
                    let (id, of) = self.typed(item)?;
                    self.write_bits(place, low, id, of).map(|()| low + of.bits())
                };
                return items.into_iter().try_fold(0, write).map(drop);
            }
            Value::Typed(id, of) if place.operand.is_some() || of.bits() >= 32 => (id, of),
            _ => {
                let of = self.usual_type(&place)?;
                (self.coerce(value, of)?, of)
            }
        };
        match self.hook(place, 2) {
            Some(hook) => {
                // The wrapper may see fit to drop the value.
                self.subject.iter_mut().for_each(|it| it.written.push(place.name));
                self.enter(
                    [("x", Value::Place(place)), ("value", Value::Typed(id, of))].into(),
                    hook,
                )
                .map(drop)
            }
            None => self.write_bits(place, 0, id, of),
        }
    }

    /// The same operand, so many registers further on.
    pub fn shifted(&self, mut place: Place, registers: u32) -> Place {
        if let Storage::Words(word) = &mut place.storage {
            word.index += registers * u32::from(self.library.table.register_bits) / 32;
        }
        place
    }

    fn word_at(&self, place: Place, first: Word, index: u32) -> Result<Word> {
        let word = Word { index: first.index + index, ..first };
        let size = u32::from(self.library.table.register_bits) / 32;
        match self.library.arch.register_files().get(word.file) {
            Some(file) if word.index >= u32::from(file.count()) * size => {
                Err(format!("`{}` goes past the last register", place.name))
            }
            _ => Ok(word),
        }
    }

    /// What a register of the whole wave holds now, as a constant.
    pub fn assume(&mut self, place: Place) -> Result<Value> {
        let id = self.read_bits(place, 0, Type::U32)?;
        let value = match self.graph.nodes[id].op {
            Op::Constant(value) => value as u32,
            Op::Read(word) if !self.is_per_lane(word) => {
                let assumption = (word, (self.setting.known)(word));
                if !self.graph.assumes.contains(&assumption) {
                    self.graph.assumes.push(assumption);
                }
                assumption.1
            }
            _ => return Err(format!("`{}` is not one register of the whole wave", place.name)),
        };
        Ok(Value::Integer(value.into()))
    }

    fn read_word(&mut self, place: Place, index: u32, of: Type) -> Result<Id> {
        let whole = match place.storage {
            Storage::Words(first) => {
                let word = self.word_at(place, first, index)?;
                return Ok(self.graph.add(Op::Read(word), &[], false, self.is_per_lane(word)));
            }
            Storage::Constant { bits, is_short: true, .. } if of == Type::I64 => {
                self.graph.constant(of.wrap(Type::I32.integer(bits)), of)
            }
            Storage::Constant { bits, .. } => self.graph.constant(bits, Type::U64),
            Storage::Named(word) => {
                let text = self.library.table.words.iter().find(|it| it.0 == word);
                let text = text.ok_or_else(|| format!("`{word}` has no semantics"))?.1;
                let value = self.value(&syntax::parse(text)?)?;
                self.coerce(value, Type::U64)?
            }
        };
        Ok(self.graph.half(whole, index as u8 % 2))
    }

    pub fn read_bits(&mut self, place: Place, low: u32, of: Type) -> Result<Id> {
        place.allows(place.may_read, "read", low + of.bits())?;
        if of.bits() == 64 && low.is_multiple_of(32) {
            let halves =
                [self.read_word(place, low / 32, of)?, self.read_word(place, low / 32 + 1, of)?];
            return Ok(self.graph.join(halves[0], halves[1]));
        }
        let wide = if of.bits() > 32 { Type::U64 } else { Type::U32 };
        let mut all = self.graph.constant(0, wide);
        for index in low / 32..(low + of.bits()).div_ceil(32) {
            let word = self.read_word(place, index, of)?;
            let word =
                self.shift(Pure::ShiftRight, word, Type::U32, low.saturating_sub(32 * index));
            let word = self.graph.pure(Pure::Convert(wide), Type::U32, &[word]);
            let word = self.shift(Pure::ShiftLeft, word, wide, (32 * index).saturating_sub(low));
            all = self.graph.pure(Pure::Or, wide, &[all, word]);
        }
        Ok(self.graph.pure(Pure::Convert(of.unsigned()), wide, &[all]))
    }

    pub fn write_bits(&mut self, place: Place, low: u32, id: Id, of: Type) -> Result<()> {
        place.allows(place.may_write, "write", low + of.bits())?;
        self.subject.iter_mut().for_each(|it| it.written.push(place.name));
        let Storage::Words(first) = place.storage else { return Ok(()) };
        let varies = self.is_per_lane(first);
        if !varies && self.graph.varies(&[id]) {
            return Err(format!(
                "`{}` has one value, and this differs from lane to lane",
                place.name
            ));
        }
        let (mask, of) = (self.mask(varies), of.unsigned());
        for index in low / 32..(low + of.bits()).div_ceil(32) {
            let (below, above) = ((32 * index).saturating_sub(low), low.saturating_sub(32 * index));
            let part = match below {
                32 => self.graph.half(id, 1),
                _ => {
                    let rest = self.shift(Pure::ShiftRight, id, of, below);
                    self.graph.pure(Pure::Convert(Type::U32), of, &[rest])
                }
            };
            let part = self.shift(Pure::ShiftLeft, part, Type::U32, above);
            let bits = (of.wrap(-1) >> below << above) as u32;
            self.writes.push((self.word_at(place, first, index)?, bits, [mask, part]));
        }
        Ok(())
    }

    pub fn shift(&mut self, op: Pure, id: Id, of: Type, count: u32) -> Id {
        let count = self.graph.constant(count.into(), Type::U32);
        self.graph.pure(op, of, &[id, count])
    }
}

impl Place {
    fn plain(name: Name, first: Word, bits: u32) -> Self {
        let storage = Storage::Words(first);
        Self {
            name,
            bits,
            storage,
            may_read: true,
            may_write: true,
            operand: None,
            is_high_half: false,
        }
    }

    fn allows(self, is_declared: bool, verb: &str, end: u32) -> Result<()> {
        let (name, bits) = (self.name, self.bits);
        let source = if self.operand.is_some() { "signature does" } else { "effects do" };
        match is_declared {
            false => Err(format!("this would {verb} `{name}`, which its {source} not declare")),
            true if end > bits => {
                Err(format!("this would {verb} {end} bits of `{name}`, which has {bits}"))
            }
            true => Ok(()),
        }
    }
}
