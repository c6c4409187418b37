//! The laws, as checks of one input and as seeded property tests.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use super::{Form, Spare};
use crate::asm::listing::{self, Options};
use crate::asm::{Assembler, Format};
use crate::object::Target;
use crate::{Arch, Instruction};

const SAMPLES_PER_FORM: u32 = 3;
const STREAMS: u32 = 200;

/// Checks that `instruction` comes back through its bytes, its text and its values.
pub fn check_instruction(instruction: &Instruction) -> Result<(), String> {
    let arch = instruction.arch();
    let first = instruction
        .operand(0)
        .map_or(Ok(*instruction), |operand| instruction.with_operand(0, operand));
    let ways = [
        ("bytes", arch.decode(&instruction.to_bytes())),
        ("text", arch.parse(&instruction.to_string())),
        ("values", instruction.to_statement().encode()),
        ("its first operand", first),
    ];
    match ways.into_iter().find(|(_, back)| back.as_ref() != Ok(instruction)) {
        Some((way, back)) => {
            Err(format!("{instruction:?} of {arch:?} comes back through {way} as {back:?}"))
        }
        None => Ok(()),
    }
}

/// Checks that `bytes`, whatever they are, come back through a listing.
pub fn check_bytes(arch: &'static Arch, bytes: &[u8]) -> Result<(), String> {
    arch.decoder(bytes)
        .filter_map(|it| it.instruction)
        .try_for_each(|it| check_instruction(&it))?;
    let mut text = Vec::new();
    listing::write_raw(arch, bytes, Options::default(), &mut text).map_err(|it| it.to_string())?;
    let text = String::from_utf8(text).map_err(|it| it.to_string())?;
    let assembler = Assembler::new().target(Target::new(arch).map_err(|it| it.to_string())?);
    match assembler.emit("listing", &text, Format::Raw).map(|it| it.output) {
        Ok(back) if back == bytes => Ok(()),
        back => Err(format!("{bytes:02x?} of {arch:?} are\n{text}and come back as {back:02x?}")),
    }
}

/// Runs [`check_instruction`] on samples of every form of `arch`.
///
/// # Panics
///
/// If a law fails, or if some form cannot be decoded from any bits.
pub fn check_every_form(arch: &'static Arch) {
    for form in Form::all(arch) {
        run(SAMPLES_PER_FORM, form.index() as u64, any::<(u64, bool)>(), |(seed, is_usual)| {
            let spare = if is_usual { Spare::Usual } else { Spare::Random };
            check_instruction(
                &form.sample(spare, seed).ok_or_else(|| format!("no bits decode as {form:?}"))?,
            )
        });
    }
}

/// Runs [`check_bytes`] on streams of instructions, damaged instructions and noise.
///
/// # Panics
///
/// If a law fails.
pub fn check_any_bytes(arch: &'static Arch) {
    let forms: Vec<_> = Form::all(arch).collect();
    let piece = (
        0..forms.len(),
        any::<u64>(),
        0..4 * 8 * Instruction::MAX_LEN,
        vec(any::<u8>(), 0..=Instruction::MAX_LEN),
        0..8,
    );
    let piece = piece.prop_map(move |(form, seed, flip, noise, dice)| {
        let sample = forms[form].sample(Spare::Random, seed).filter(|_| dice != 0);
        let mut bytes = sample.map_or(noise, |instruction| instruction.to_bytes().to_vec());
        if let Some(byte) = bytes.get_mut(flip / 8) {
            *byte ^= 1 << (flip % 8);
        }
        bytes
    });
    run(STREAMS, 0, vec(piece, 0..24), |pieces| check_bytes(arch, &pieces.concat()));
}

/// The same cases on every run, so that a failure is never a fluke.
fn run<S: Strategy>(
    cases: u32,
    seed: u64,
    strategy: S,
    check: impl Fn(S::Value) -> Result<(), String>,
) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    };
    if let Err(failure) =
        TestRunner::new(config).run(&strategy, |value| check(value).map_err(TestCaseError::fail))
    {
        panic!("{failure}");
    }
}
