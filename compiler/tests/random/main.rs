//! Law 5: a definition is refused, or else all that it decodes comes back.
//!
//! `ISAFORM_SEEDS=0..100000` runs more cases. Tables are never freed, so 100,000 take 3 GB.

mod cpu;
mod generate;

use std::env;

use fastrand::Rng;
use isaform_compiler::{Definitions, Source, compile};
use isaform_core::Arch;
use isaform_core::layout::{Record, Style};

/// A form with more free bits than this gets as many samples as so many bits have values.
const ALL_BITS: u32 = 11;

#[test]
fn a_random_definition_is_refused_or_comes_back() {
    try_all(generate::definition);
}

#[test]
fn so_is_one_with_templates_and_aliases() {
    try_all(cpu::definition);
}

fn try_all(definition: fn(u64) -> String) {
    let seeds = env::var("ISAFORM_SEEDS").unwrap_or("0..1500".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let (mut built, mut failures) = (0, Vec::new());
    for seed in seeds.clone() {
        let text = &*definition(seed).leak();
        let source = Source::Memory { root: "toy".into(), files: vec![("toy/arch.toml", text)] };
        let outcome = std::panic::catch_unwind(|| {
            compile(&source, None, None).outcome.map(|it| check(&it, &mut Rng::with_seed(seed)))
        });
        match outcome.unwrap_or(Ok(Err("it panics".into()))) {
            Ok(Ok(())) => built += 1,
            Ok(Err(why)) => failures.push((format!("seed {seed}: {why}"), text)),
            Err(faults) => assert!(faults.iter().all(|it| it.place.is_some()), "{faults}\n{text}"),
        }
    }
    let count = seeds.count();
    println!("{built} of {count} build");
    failures.iter().for_each(|(why, _)| println!("{why}"));
    assert!(failures.is_empty(), "the first of these is\n{}", failures[0].1);
    assert!(3 * built >= count);
}

fn check(definitions: &Definitions, random: &mut Rng) -> Result<(), String> {
    let layouts = &definitions.modules[0].layouts;
    for layout in layouts.immediates.iter().map(|it| it.layout) {
        for value in (0..=layout.max()).filter(|&value| layout.check(value).is_ok()) {
            for text in Style::ALL.iter().map(|&it| layout.display(value, it).to_string()) {
                same(&text, &value, layout.parse(&text))?;
            }
        }
    }
    for layout in layouts.records.iter().map(|it| it.layout) {
        for bits in 0..1u16 << ALL_BITS {
            let record = Record::from_bytes(layout, &bits.to_le_bytes()).unwrap();
            let text = record.to_string();
            same(&text, &record, layout.builder([1, 2, 3], &[]).parse(&text))?;
        }
    }
    let editions = definitions.processors.iter().flat_map(|arch| arch.editions().chain([*arch]));
    editions.flat_map(Arch::modes).try_for_each(|arch| instructions(arch, random))
}

fn instructions(arch: &'static Arch, random: &mut Rng) -> Result<(), String> {
    for (form, shape) in (0..arch.forms.len() as u16).map(|index| arch.form(index)) {
        let size = 8 * u32::from(shape.size);
        // Bits that nothing owns are all alike to the codec, so they are left to chance.
        let cases = shape.slots.iter().flat_map(|slot| slot.cases());
        let used = cases.fold(shape.owned, |all, slot| all | slot.owned() | slot.half.mask());
        let free = used & !shape.fixed & !u128::MAX.unbounded_shl(size);
        let mut subset = 0u128;
        for _ in 0..1 << free.count_ones().min(ALL_BITS) {
            subset = match free.count_ones() {
                ..=ALL_BITS => subset.wrapping_sub(free) & free,
                _ => lumpy(random) & free,
            };
            let spare = if random.bool() { form.bits } else { random.u128(..) } & !used;
            let literal = (lumpy(random) >> random.u32(..128)).unbounded_shl(size);
            let bits = form.bits & shape.fixed | subset | spare | literal;
            let bytes = arch.turn_units(bits).to_le_bytes();
            let Ok(instruction) = arch.decode(&bytes) else { continue };
            let text = instruction.to_string();
            assert!(bytes.starts_with(&instruction.to_bytes()));
            same(&text, &instruction, arch.parse(&text))?;
            same("its values", &instruction, instruction.to_statement().encode())?;
        }
    }
    Ok(())
}

/// Bits with long runs of zeros and of ones, as the ends of ranges have.
fn lumpy(random: &mut Rng) -> u128 {
    let run = u128::MAX >> random.u32(..128) << random.u32(..64);
    [random.u128(..), random.u128(..) | run, random.u128(..) & !run][random.usize(..3)]
}

fn same<T: PartialEq + std::fmt::Debug>(
    text: &str,
    value: &T,
    back: isaform_core::Result<T>,
) -> Result<(), String> {
    match back {
        Ok(back) if back == *value => Ok(()),
        back => Err(format!(
            "{value:?} comes back through `{text}` as {:?}",
            back.map_err(|it| it.to_string())
        )),
    }
}
