//! What an instruction reads and writes, what sort it is, and how long it takes.

use crate::table::Behaviour;
use crate::{Access, Class, Instruction, Opcode, PlacedOperand, Register, Timing, Value};

impl Opcode {
    /// Its sorts.
    pub fn classes(self) -> &'static [Class] {
        self.behaviour().classes
    }

    /// Whether it is of this sort.
    #[inline]
    pub fn is(self, class: Class) -> bool {
        self.classes().contains(&class)
    }

    /// The word by which tools find it in any architecture, such as `nop`.
    #[inline]
    pub fn role(self) -> Option<&'static str> {
        self.behaviour().role
    }

    /// The registers it reads that no operand names.
    pub fn implicit_reads(self) -> &'static [Register] {
        self.behaviour().reads
    }

    /// The registers it writes that no operand names.
    pub fn implicit_writes(self) -> &'static [Register] {
        self.behaviour().writes
    }

    /// What it computes, if the definitions say.
    #[doc(hidden)]
    pub fn semantic_line(self) -> Option<crate::table::SemanticLine> {
        self.arch().isa.semantics?.lines[self.row_in(self.arch())?]
    }

    /// Its cycles, where its modifiers do not change them.
    pub fn timing(self) -> Timing {
        self.behaviour().timing
    }
}

impl Instruction {
    /// Its behaviour, or that of each half of a pair.
    #[doc(hidden)]
    pub fn behaviours(&self) -> impl Iterator<Item = &'static Behaviour> + use<> {
        let this = *self;
        [self.opcode()].into_iter().chain(self.partner()).map(move |it| this.behaviour_of(it))
    }

    /// Each register that it touches, with how, and with the operand that names it if one does.
    #[doc(hidden)]
    pub fn accesses(
        &self,
    ) -> impl Iterator<Item = (Register, Access, Option<&'static str>)> + use<> {
        let this = *self;
        let named = self.operands().filter_map(move |placed| match placed.operand.value {
            Value::Register(register) if this.keeps_part(&placed, register) => {
                Some((register, Access::ReadWrite, Some(placed.name)))
            }
            Value::Register(register) => Some((register, placed.access, Some(placed.name))),
            Value::Word(word) => {
                let isa = this.arch().isa;
                Some((isa.meanings[isa.words.find(word)?].reads?, Access::Read, None))
            }
            _ => None,
        });
        named.chain(self.behaviours().flat_map(|behaviour| {
            let reads = behaviour.reads.iter().map(|&it| (it, Access::Read, None));
            reads.chain(behaviour.writes.iter().map(|&it| (it, Access::Write, None)))
        }))
    }

    /// Whether the operand is a result that leaves some of the old value of `register` in place.
    fn keeps_part(&self, placed: &PlacedOperand, register: Register) -> bool {
        let mut kept = self.shape().format.keeps.iter().filter(|(name, _)| *name == placed.name);
        placed.access == Access::Write
            && (register.half.is_some()
                || kept.any(|(_, when)| when.iter().all(|it| it.holds(self.bits))))
    }

    /// The registers it reads, implicit ones last. A write to part of a register, such as a half or
    /// some lanes, keeps and so reads the rest.
    ///
    /// ```
    /// let instruction = isaform::gfx1250::ARCH.parse("s_add_co_ci_u32 s0, s1, 4")?;
    /// let names = |registers: Vec<_>| format!("{registers:?}");
    /// assert_eq!(names(instruction.reads().collect()), "[s1, scc]");
    /// assert_eq!(names(instruction.writes().collect()), "[s0, scc]");
    /// # Ok::<(), isaform::Error>(())
    /// ```
    pub fn reads(&self) -> impl Iterator<Item = Register> + use<> {
        self.accesses().filter(|(_, access, _)| *access != Access::Write).map(|it| it.0)
    }

    /// The registers it writes, implicit ones last.
    pub fn writes(&self) -> impl Iterator<Item = Register> + use<> {
        self.accesses().filter(|(_, access, _)| *access != Access::Read).map(|it| it.0)
    }

    /// The names of the wait counters that it adds to.
    pub fn counters(&self) -> &'static [&'static str] {
        self.behaviour_of(self.opcode()).counters
    }

    /// Its cycles; of a pair, those of the slower half.
    pub fn timing(&self) -> Timing {
        let timings = self.behaviours().map(|behaviour| behaviour.timing);
        let slower =
            |first: Timing, it: Timing| if it.latency > first.latency { it } else { first };
        timings.reduce(slower).unwrap_or(self.opcode().timing())
    }

    /// The behaviour of `opcode` that its fields select.
    #[doc(hidden)]
    pub fn behaviour_of(&self, opcode: Opcode) -> &'static Behaviour {
        let behaviour = opcode.behaviour();
        let holds = |(name, values): &(&str, &[(u64, u64)])| {
            self.field(name).is_some_and(|value| {
                values.iter().any(|&(first, last)| (first..=last).contains(&value))
            })
        };
        behaviour
            .cases
            .iter()
            .find(|(when, _)| when.iter().all(holds))
            .map_or(behaviour, |(_, case)| case)
    }
}
