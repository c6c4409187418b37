//! Each way in which we may differ from LLVM 22, with a name and the reason.

mod effects;
mod findings;
mod shortfalls;

use isaform::Register;
use isaform::ir::Inst;

pub use self::effects::{effect, is_misdescribed, undecoded};
pub use self::findings::finding;
pub use self::shortfalls::shortfall;

/// The first name whose condition holds.
fn first<const N: usize>(reasons: [(&'static str, bool); N]) -> Option<&'static str> {
    reasons.into_iter().find(|(_, holds)| *holds).map(|(name, _)| name)
}

/// Whether the mnemonic has any of these parts, which have spaces between them.
fn is_named(inst: &Inst, parts: &str) -> bool {
    parts.split(' ').any(|part| inst.opcode().name().contains(part))
}

fn is_dpp(inst: &Inst) -> bool {
    inst.instruction().format().contains("dpp")
}

fn is_sdwa(inst: &Inst) -> bool {
    inst.instruction().format().contains("sdwa")
}

fn is_sdwa_class_test(inst: &Inst) -> bool {
    is_sdwa(inst) && is_named(inst, "_class_")
}

fn is_pair(inst: &Inst) -> bool {
    inst.instruction().partner().is_some()
}

fn is_copy(inst: &Inst) -> bool {
    is_named(inst, "_lds") || inst.instruction().field("lds") == Some(1)
}

/// Whether `later` writes one of these registers.
fn overwrites(later: &Inst, mut registers: impl Iterator<Item = Register>) -> bool {
    registers.any(|register| later.writes().any(|it| it.overlaps(register)))
}
