//! The laws on many inputs. They are the same on every run, so that a failure is never a fluke.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use fastrand::Rng;

use super::{Form, Spare, check_bytes, check_immediate, check_instruction, check_record};
use crate::layout::{Layout, Record, RecordLayout};
use crate::{Arch, Instruction};

const SAMPLES_PER_FORM: u64 = 3;
const SAMPLES_PER_LAYOUT: usize = 256;
const STREAMS: usize = 200;
const PIECES_PER_STREAM: usize = 24;

/// How many inputs passed, or else the first that did not.
pub type Trial = Result<usize, String>;

fn try_all<T>(
    inputs: impl IntoIterator<Item = T>,
    check: impl Fn(T) -> Result<(), String>,
) -> Trial {
    inputs.into_iter().try_fold(0, |count, input| check(input).map(|()| count + 1))
}

/// Runs [`check_instruction`] on every form of `arch`: with its fields at zero and at their bounds,
/// and at random. A form that no bits decode as is a failure too.
pub fn try_every_form(arch: &'static Arch) -> Trial {
    let mut shapes = BTreeSet::new();
    Form::all(arch).try_fold(0, |count, form| {
        let samples = (0..SAMPLES_PER_FORM).map(|round| {
            let spare = if round == 0 { Spare::Usual } else { Spare::Random };
            let sample = form.sample(spare, SAMPLES_PER_FORM * form.index() as u64 + round);
            sample.ok_or_else(|| format!("no bits decode as {form:?}"))
        });
        let mut samples = samples.collect::<Result<Vec<_>, _>>()?;
        samples.extend(form.zero());
        // Forms of one shape have the same fields, and the same bounds.
        if shapes.insert(arch.form(form.index() as u16).0.shape) {
            samples.extend(form.bounds(samples[0]));
        }
        Ok(count + try_all(&samples, check_instruction)?)
    })
}

/// Runs [`check_bytes`] on streams of instructions, damaged instructions and noise.
pub fn try_any_bytes(arch: &'static Arch) -> Trial {
    let (forms, mut random) = (Form::all(arch).collect::<Vec<_>>(), Rng::with_seed(0));
    let streams = (0..STREAMS).map(|_| {
        let pieces = (0..random.usize(..PIECES_PER_STREAM)).map(|_| piece(&forms, &mut random));
        pieces.collect::<Vec<_>>()
    });
    try_all(streams, |pieces| {
        // One piece that fails by itself is easier to read than its stream.
        let alone =
            |whole| pieces.iter().find_map(|it| check_bytes(arch, it).err()).unwrap_or(whole);
        check_bytes(arch, &pieces.concat()).map_err(alone)
    })
}

fn piece(forms: &[Form], random: &mut Rng) -> Vec<u8> {
    let form = random.choice(forms).filter(|_| random.u8(..8) != 0);
    let mut bytes = match form.and_then(|form| form.sample(Spare::Random, random.u64(..))) {
        Some(instruction) => instruction.to_bytes().to_vec(),
        None => (0..random.usize(..=Instruction::MAX_LEN)).map(|_| random.u8(..)).collect(),
    };
    if let Some(byte) = bytes.get_mut(random.usize(..4 * Instruction::MAX_LEN)) {
        *byte ^= 1 << random.u8(..8);
    }
    bytes
}

/// Runs [`check_immediate`] on zero, on the bounds of each field, and on random values.
pub fn try_layout(layout: &Layout) -> Trial {
    let mut random = Rng::with_seed(0);
    let masks = layout.fields().iter().map(|field| field.mask()).chain([layout.max()]);
    let bounds = masks.flat_map(|mask| [mask, layout.max() & !mask]);
    let values = bounds.chain((0..SAMPLES_PER_LAYOUT).map(|_| random.u64(..=layout.max())));
    try_all(values.filter(|&it| layout.check(it).is_ok()), |it| check_immediate(layout, it))
}

/// Runs [`check_record`] on zero, on the bounds of each field, and on random bytes.
pub fn try_record(layout: &'static RecordLayout) -> Trial {
    let (size, mut random) = (layout.size(), Rng::with_seed(0));
    let bounds = layout.fields().map(|field| {
        let mut bytes = vec![0u8; size];
        field.bits().for_each(|bit| bytes[bit as usize / 8] |= 1 << (bit % 8));
        bytes
    });
    let noise = (0..SAMPLES_PER_LAYOUT / 8).map(|_| (0..size).map(|_| random.u8(..)).collect());
    try_all([vec![0; size], vec![u8::MAX; size]].into_iter().chain(bounds).chain(noise), |bytes| {
        check_record(&Record::from_bytes(layout, &bytes).map_err(|it| format!("{it}"))?)
    })
}

/// [`try_every_form`] as a test.
///
/// # Panics
///
/// If a law fails, or if some form cannot be decoded from any bits.
pub fn check_every_form(arch: &'static Arch) {
    try_every_form(arch).unwrap_or_else(|failure| panic!("{failure}"));
}

/// [`try_any_bytes`] as a test.
///
/// # Panics
///
/// If a law fails.
pub fn check_any_bytes(arch: &'static Arch) {
    try_any_bytes(arch).unwrap_or_else(|failure| panic!("{failure}"));
}

/// [`try_layout`] and [`try_record`] as a test, of those of `architectures` and of some more.
///
/// # Panics
///
/// If a law fails, or if there is nothing at all to test.
pub fn check_layouts(
    architectures: &[&'static Arch],
    layouts: &[&'static Layout],
    records: &[&'static RecordLayout],
) {
    assert!(
        architectures.len() + layouts.len() + records.len() > 0,
        "there is no processor to test; for layouts alone, add `layouts = FOLDER::LAYOUTS`"
    );
    let mut seen = BTreeSet::new();
    let layouts = architectures.iter().flat_map(|it| it.layouts()).chain(layouts);
    let mut trials: Vec<_> =
        layouts.filter(|it| seen.insert(address(**it))).map(|it| try_layout(it)).collect();
    let records = architectures.iter().flat_map(|it| it.records()).chain(records);
    trials.extend(records.filter(|it| seen.insert(address(**it))).map(|it| try_record(it)));
    trials.into_iter().for_each(|trial| _ = trial.unwrap_or_else(|failure| panic!("{failure}")));
}

fn address<T>(value: &T) -> usize {
    core::ptr::from_ref(value).addr()
}
