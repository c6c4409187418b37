//! The pass `vgpr-msb`.

use alloc::vec::Vec;

use super::Hazards;
use super::guarantees::Guarantees;
use crate::high_bits::HighBits;
use crate::ir::analysis::{Code, Edits, Site};
use crate::ir::{Function, Inst, Pass, PassContext, Promises};
use crate::{Arch, Class, Error, ErrorKind, Result};

/// Sets the high bits of register numbers for each instruction that needs them, as seldom as it
/// can, and back to zero wherever a block ends.
///
/// A function whose instructions all reach their registers already stays as it is.
#[derive(Debug, Clone, Copy, Default)]
pub struct VgprMsb;

impl Pass for VgprMsb {
    fn name(&self) -> &str {
        "vgpr-msb"
    }

    fn promises(&self, before: Promises) -> Promises {
        before | Promises::HIGH_BITS
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        let arch = context.arch();
        if function.stranded_instructions().next().is_none() {
            return Ok(());
        }
        let guarantees = Guarantees::of(&Code::new(arch, function));
        Self::insert(arch, function)?;
        guarantees.restore(arch, function)?;
        // Whatever else the code lacks, the processor must not drop a setting.
        Hazards::pad_before(arch, function, |inst| inst.setting().is_some())
    }
}

impl VgprMsb {
    pub(super) fn insert(arch: &'static Arch, function: &mut Function) -> Result<()> {
        let Some(rules) = arch.isa.high_bits else { return Ok(()) };
        if function.stranded_instructions().next().is_none() {
            return Ok(());
        }
        function.refuse_running_data()?;
        refuse_unclear(function)?;
        let is_setter =
            |inst: &Inst| rules.setters.first().is_some_and(|it| inst.role() == Some(it.role));
        let code = Code::new(arch, function);
        let (mut edits, mut ends) = (Edits::default(), Vec::new());
        for block in 0..function.blocks.len() {
            let (sites, mut high) = (code.block(block), HighBits::default());
            for (index, site) in sites.iter().enumerate() {
                let wanted = match site.inst {
                    inst if is_setter(inst) => {
                        edits.remove(site);
                        continue;
                    }
                    inst if inst.is(Class::Branch) => HighBits::default(),
                    inst if inst.is_reached_by(high) => high,
                    _ => longest_lasting(&sites[index..]),
                };
                if wanted != high {
                    edits.insert(&code, site.id, Vec::from([wanted.setter(arch, high)?]));
                }
                high = wanted.after(site.inst.instruction());
            }
            if high != HighBits::default() && sites.last().is_some_and(|it| it.inst.falls_through())
            {
                ends.push((block, HighBits::default().setter(arch, high)?));
            }
        }
        edits.split_clauses(&code)?;
        edits.apply(function);
        ends.into_iter().for_each(|(block, setter)| function.blocks[block].append(setter.into()));
        Ok(())
    }
}

/// The setting that serves the first of `sites`, and as many after it as one can.
pub(super) fn longest_lasting(sites: &[Site<'_>]) -> HighBits {
    let mut slots = [None; HighBits::SLOTS];
    for needs in sites.iter().map(|site| site.inst.high_bits()) {
        if slots.iter().zip(needs).any(|(slot, need)| slot.zip(need).is_some_and(|(a, b)| a != b)) {
            break;
        }
        slots = core::array::from_fn(|slot| slots[slot].or(needs[slot]));
    }
    HighBits(slots.map(Option::unwrap_or_default))
}

/// Fails if the code may rely on its own settings of the high bits in a way that cannot be
/// followed.
fn refuse_unclear(function: &Function) -> Result<()> {
    match function.ambiguous_instructions().next().map(|inst| inst.origin) {
        Some(origin) => {
            let message = "it is not known which high bits of register numbers this counts on";
            Err(Error::new(ErrorKind::Unsupported, origin.span, message))
        }
        None => Ok(()),
    }
}
