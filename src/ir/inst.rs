//! A checked instruction: the one view of it that every analysis has.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use std::sync::OnceLock;

use super::Origin;
use super::expression::Expression;
use crate::high_bits::HighBits;
use crate::inst::Speller;
use crate::syntax::Usual;
use crate::text::Line;
use crate::{
    Access, Arch, Class, Error, ErrorKind, Fixup, Instruction, Opcode, Register, Result, Role,
    Span, Statement, Value,
};

/// An instruction that is known to encode, with the registers that it really means.
///
/// ```
/// use isaform::gfx1250::ARCH;
/// use isaform::ir::Inst;
///
/// let inst = Inst::parse(ARCH, "v_add_nc_u32 v300, v1, s2")?;
/// assert_eq!(format!("{:?}", inst.writes().collect::<Vec<_>>()), "[v300]");
/// assert_eq!(format!("{:?}", inst.reads().collect::<Vec<_>>()), "[v1, s2, exec]");
/// assert_eq!(inst.instruction().to_string(), "v_add_nc_u32_e64 v44, v1, s2");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Inst {
    instruction: Instruction,
    uses: Box<[Use]>,
    high: [Option<u8>; HighBits::SLOTS],
    /// Cycles until the next instruction can issue: the tables' figure, unless the text gave one.
    pub issue: u16,
    /// Cycles until its result can be used: the tables' figure, unless the text gave one.
    pub latency: u16,
    /// Where it came from.
    pub origin: Origin,
    details: Option<Box<Details>>,
    /// A bit for each [`Class`] of either half. Analyses ask for these many times.
    classes: u32,
    /// Its role is cached for the same reason. Most instructions have none.
    has_any_role: bool,
    known_role: Option<Role>,
    pub(super) groups: Groups,
}

/// The groups of the definitions that an instruction is in, once an analysis has worked them out.
#[derive(Clone, Default)]
pub(super) struct Groups(OnceLock<[u8; size_of::<u128>()]>);

impl Groups {
    /// It holds bytes, since the alignment of a `u128` would make every instruction larger.
    #[inline]
    pub fn get_or_init(&self, classify: impl FnOnce() -> u128) -> u128 {
        u128::from_ne_bytes(*self.0.get_or_init(|| classify().to_ne_bytes()))
    }
}

impl PartialEq for Groups {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Groups {}

/// What few instructions have.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Details {
    pub symbol: Option<Expression>,
    pub tokens: Vec<u32>,
    pub comment: Option<String>,
}

/// Registers that an instruction reads, writes or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// With the high bits of their numbers.
    pub register: Register,
    /// A write to part of a register is [`Access::ReadWrite`].
    pub access: Access,
    /// What the definitions call the operand, such as `src0`. An implicit use has none.
    pub operand: Option<&'static str>,
    units: [u16; 2],
}

impl Use {
    fn new(arch: &Arch, register: Register, access: Access, operand: Option<&'static str>) -> Self {
        let before = arch.register_files().iter().take_while(|file| **file != register.file);
        let base: u16 = before.map(|file| file.count()).sum();
        // A range that starts at one of the last registers can run past the end of its file.
        let unit = |index: u32| base + index.min(register.file.count().into()) as u16;
        let units = [unit(register.indices().start), unit(register.indices().end)];
        Self { register, access, operand, units }
    }

    /// Whether the old value matters.
    pub fn is_read(&self) -> bool {
        self.access != Access::Write
    }

    /// Whether there is a new value.
    pub fn is_write(&self) -> bool {
        self.access != Access::Read
    }

    /// A number for each of its registers that no register of another file has. All are less than
    /// [`register_units`], so they can index a table.
    pub fn units(&self) -> Range<usize> {
        self.units[0].into()..self.units[1].into()
    }
}

/// How many registers `arch` has in all its files. See [`Use::units`].
pub fn register_units(arch: &Arch) -> usize {
    arch.register_files().iter().map(|file| usize::from(file.count())).sum()
}

impl Inst {
    /// An instruction whose operands mean the registers that they hold.
    pub fn new(instruction: Instruction) -> Self {
        Self::with_high_bits(instruction, HighBits::default())
    }

    /// An instruction that runs while the high bits of register numbers are `high`.
    pub fn with_high_bits(instruction: Instruction, high: HighBits) -> Self {
        let timing = instruction.timing();
        let classes = instruction.behaviours().flat_map(|behaviour| behaviour.classes);
        let mut inst = Self {
            instruction,
            uses: Box::default(),
            high: Default::default(),
            issue: timing.issue,
            latency: timing.latency,
            origin: Origin::default(),
            details: None,
            classes: classes.fold(0, |set, &it| set | 1 << it as u32),
            has_any_role: instruction.opcode().role().is_some(),
            known_role: instruction.opcode().known_role(),
            groups: Groups::default(),
        };
        inst.set_high_bits(high);
        inst
    }

    /// Encodes a statement, which may name registers beyond the reach of their fields.
    pub fn from_statement(statement: Statement) -> Result<Self> {
        match Self::encode(&statement)? {
            (inst, None) => Ok(inst),
            (_, Some(fixup)) => Err(crate::expr::not_constant(fixup.span)),
        }
    }

    /// Parses one line of assembly, which may name registers beyond the reach of their fields.
    pub fn parse(arch: &'static Arch, text: &str) -> Result<Self> {
        let mut cursor = crate::text::Cursor::new(text);
        let statement = Statement::parse(arch, &mut cursor, &mut crate::expr::NoSymbols)?;
        cursor.expect_end_of_text()?;
        Self::from_statement(statement)
    }

    /// Encodes the low bits of each register's number, and keeps the high ones.
    pub(crate) fn encode(statement: &Statement) -> Result<(Self, Option<Fixup>)> {
        let error = |message| Error::new(ErrorKind::OutOfRange, Span::default(), message);
        let (mut named, mut narrowed) = (Vec::new(), None);
        if let Some((file, low_bits)) = HighBits::file(statement.mnemonic().opcode().arch()) {
            let is_ours = |register: &Register| register.file == file;
            let registers = || statement.operands().filter_map(|it| it.register()).filter(is_ours);
            if registers().any(|register| register.index >> low_bits != 0) {
                named.extend(registers());
            }
            // Machine code can hold a range that starts in the file and ends outside it.
            let is_waived = |it: &Register| statement.is_unchecked && it.index < file.count();
            if let Some(beyond) = named.iter().find(|it| overruns(it) && !is_waived(it)) {
                let last = file.at(file.count() - 1);
                return Err(error(format!("`{beyond}` goes past the last register, `{last}`")));
            }
            if !named.is_empty() {
                for operand in narrowed.insert(statement.clone()).operands_mut() {
                    match &mut operand.value {
                        Value::Register(it) if is_ours(it) => it.index &= (1 << low_bits) - 1,
                        _ => {}
                    }
                }
            }
        }
        let (instruction, fixup) = narrowed.as_ref().unwrap_or(statement).encode_deferred()?;
        let high = split_high_bits(&instruction, &named).map_err(error)?;
        Ok((Self::with_high_bits(instruction, high), fixup))
    }

    /// Makes its operands mean what they do while the high bits are `high`.
    pub(super) fn set_high_bits(&mut self, high: HighBits) {
        let (instruction, arch) = (&self.instruction, self.instruction.arch());
        let wide = HighBits::file(arch);
        let mut uses = Vec::with_capacity(instruction.shape().slots.len() + 2);
        for (mut register, access, operand) in instruction.accesses() {
            if let Some((_, low_bits)) = wide.filter(|(file, _)| *file == register.file)
                && let Some(slot) = operand.and_then(|name| HighBits::slot(instruction, name))
            {
                self.high[slot] = Some(high.0[slot]);
                register.index += u16::from(high.0[slot]) << low_bits;
            }
            let used = Use::new(arch, register, access, operand);
            if operand.is_some() || !uses.contains(&used) {
                uses.push(used);
            }
        }
        (self.uses, self.groups) = (uses.into(), Groups::default());
    }

    /// Its encoding, which has the low bits of each register's number, and zero for a symbol.
    pub fn instruction(&self) -> &Instruction {
        &self.instruction
    }

    /// The processor, in the mode that it runs in.
    pub fn arch(&self) -> &'static Arch {
        self.instruction.arch()
    }

    /// Which instruction it is; of a pair, the first.
    pub fn opcode(&self) -> Opcode {
        self.instruction.opcode()
    }

    /// Whether it, or either half of a pair, is of this sort.
    #[inline]
    pub fn is(&self, class: Class) -> bool {
        self.classes >> class as u32 & 1 != 0
    }

    /// The word by which passes find it in any architecture.
    #[inline]
    pub fn role(&self) -> Option<&'static str> {
        if self.has_any_role { self.opcode().role() } else { None }
    }

    #[inline]
    pub(super) fn known_role(&self) -> Option<Role> {
        self.known_role
    }

    #[inline]
    pub(super) fn has_role(&self, role: Role) -> bool {
        self.known_role == Some(role)
    }

    /// What it sets the high bits to, if it sets them.
    #[inline]
    pub(super) fn setting(&self) -> Option<HighBits> {
        if self.has_any_role { HighBits::set_by(&self.instruction) } else { None }
    }

    /// The names of the wait counters that it adds to.
    pub fn counters(&self) -> &'static [&'static str] {
        self.instruction.counters()
    }

    /// Every register that it touches: its operands in order, then the implicit ones.
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.uses.iter().filter(|it| it.is_read()).map(|it| it.register)
    }

    /// The registers that it writes.
    pub fn writes(&self) -> impl Iterator<Item = Register> {
        self.uses.iter().filter(|it| it.is_write()).map(|it| it.register)
    }

    /// What each slot of [`HighBits`] must hold when it runs. `None` is a slot that it does not use.
    pub fn high_bits(&self) -> [Option<u8>; HighBits::SLOTS] {
        self.high
    }

    /// Whether its operands mean its registers while the high bits are `high`.
    pub(super) fn is_reached_by(&self, high: HighBits) -> bool {
        self.high.iter().zip(high.0).all(|(needed, set)| needed.is_none_or(|it| it == set))
    }

    /// The real register behind `held`, which is the value of the operand `name`.
    pub(super) fn real_register(&self, name: &str, held: Register) -> Register {
        HighBits(self.high.map(Option::unwrap_or_default)).resolve(&self.instruction, name, held)
    }

    /// Appends its assembly to `line`.
    pub(super) fn print(&self, line: &mut Line) {
        self.print_spelt(line, Usual);
    }

    /// As [`Self::print`], with `speller` to write the mnemonic and the registers.
    pub(super) fn print_spelt(&self, line: &mut Line, speller: impl Speller) {
        self.instruction.print_spelt(line, self.symbol(), speller, |operand, held| {
            let name = self.instruction.shape().slots[operand].name;
            Some(self.real_register(name, held)).filter(|real| *real != held)
        });
    }

    /// The expression that stands for its branch target or its literal.
    pub fn symbol(&self) -> Option<&str> {
        Some(&self.expression()?.text)
    }

    #[inline]
    pub(super) fn expression(&self) -> Option<&Expression> {
        self.details.as_ref()?.symbol.as_ref()
    }

    /// The name that it branches to, if its target is a name and nothing more.
    #[inline]
    pub(super) fn target(&self) -> Option<&str> {
        self.expression().filter(|_| self.instruction.branch_offset().is_some())?.name()
    }

    /// The same instruction with an expression, such as a label, for its branch target or literal.
    #[must_use]
    pub fn with_symbol(mut self, symbol: impl Into<String>) -> Self {
        self.set_symbol(symbol);
        self
    }

    pub(super) fn set_symbol(&mut self, symbol: impl Into<String>) {
        self.details_mut().symbol = Some(Expression::new(symbol.into()));
    }

    /// The same instruction in another encoding, with no symbol.
    pub(super) fn resolve(&mut self, instruction: Instruction) {
        (self.instruction, self.groups) = (instruction, Groups::default());
        self.details_mut().symbol = None;
        self.details.take_if(|details| **details == Details::default());
    }

    /// Makes a branch go to `label`. Its distance becomes what the assembler leaves for one.
    pub(super) fn set_target(&mut self, label: &str) {
        let last = self.instruction.operands().count() - 1;
        self.resolve(self.instruction.with_operand(last, 0).unwrap_or(self.instruction));
        self.set_symbol(super::labels::quoted(label));
    }

    /// The regions of memory that the text says it touches. With none, it may touch any.
    pub fn tokens(&self) -> &[u32] {
        self.details.as_ref().map_or(&[], |details| &details.tokens)
    }

    /// What the emitter writes after it.
    pub fn comment(&self) -> Option<&str> {
        self.details.as_ref()?.comment.as_deref()
    }

    /// The same instruction with a comment.
    #[must_use]
    pub fn with_comment(mut self, comment: impl Into<String>) -> Self {
        self.details_mut().comment = Some(comment.into());
        self
    }

    /// Whether it breaks a rule, or its high bits take a range past the last register.
    pub(super) fn needs_unchecked(&self) -> bool {
        self.instruction.check().is_err() || self.uses.iter().any(|it| overruns(&it.register))
    }

    /// Whether it goes to an address in registers, and not as a call.
    #[inline]
    pub(super) fn is_indirect_jump(&self) -> bool {
        self.is(Class::Branch)
            && !self.is(Class::Call)
            && self.instruction.branch_offset().is_none()
    }

    /// Whether the next instruction in the code can run after it.
    pub fn falls_through(&self) -> bool {
        let is_jump = self.is(Class::Branch) && !self.is(Class::Conditional);
        !self.is(Class::End) && (!is_jump || self.is(Class::Call))
    }

    /// The caller must set a field, since empty details would compare unequal to none.
    pub(super) fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }
}

fn overruns(register: &Register) -> bool {
    register.indices().end > register.file.count().into()
}

/// The high bits under which the operands of `instruction` mean the registers `named`.
fn split_high_bits(instruction: &Instruction, named: &[Register]) -> Result<HighBits, String> {
    let wide = HighBits::file(instruction.arch()).filter(|_| !named.is_empty());
    let Some((file, low_bits)) = wide else { return Ok(HighBits::default()) };
    let operands = instruction.operands();
    let operands = operands.filter(|it| it.operand.register().is_some_and(|it| it.file == file));
    let mut slots = [None::<Register>; HighBits::SLOTS];
    for (placed, &register) in operands.zip(named) {
        let high = |register: Register| register.index >> low_bits;
        let size = 1 << low_bits;
        match HighBits::slot(instruction, placed.name).map(|it| *slots[it].get_or_insert(register))
        {
            None if high(register) != 0 => {
                return Err(format!("`{register}` is beyond the {size} that this operand reaches"));
            }
            Some(other) if high(other) != high(register) => {
                return Err(format!("`{other}` and `{register}` must be in one group of {size}"));
            }
            _ => {}
        }
    }
    Ok(HighBits(slots.map(|it| it.map_or(0, |register| (register.index >> low_bits) as u8))))
}

impl From<Instruction> for Inst {
    fn from(instruction: Instruction) -> Self {
        Self::new(instruction)
    }
}

/// Writes it as assembly. A comment gives the full number of a register beyond its field's reach.
impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Line::new();
        self.print(&mut line);
        f.write_str(line.as_str())
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}` ({}, {})", self.issue, self.latency)?;
        self.details.iter().try_for_each(|details| write!(f, " {details:?}"))
    }
}
