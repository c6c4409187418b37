//! The first pass over code: finds what needs a label, and what an edit would break.

use core::ops::Range;

use super::Options;
use super::annotations::{Annotation, Annotations};
use super::outline::{Outline, Repeats};
use super::warning::Warnings;
use crate::object::pc_relative::{Anchor, Finding, Tracker, takes_counter};
use crate::{Arch, Class, Instruction};

pub fn in_code(
    arch: &'static Arch,
    range: Range<usize>,
    options: Options,
    annotations: &mut Annotations<'_>,
    warnings: &mut Warnings,
) {
    let code = &annotations.data[..range.end];
    let (mut tracker, mut repeats) = (Tracker::default(), Repeats::new(&code[range.clone()]));
    annotations.outlines.reserve(range.len().div_ceil(arch.word_size()));
    let mut end = range.start;
    loop {
        if tracker.is_idle() {
            end = range.start + repeats.skip(end - range.start, &mut annotations.outlines);
        }
        let (offset, Some(decoded)) = (end, arch.decoder(&code[end..]).next()) else { break };
        end += decoded.bytes.len();
        let is_plain = !options.is_uncached && decoded.instruction.as_ref().is_some_and(is_plain);
        annotations.outlines.push(Outline::new(decoded.bytes.len(), is_plain));
        let is_needed = !is_plain || !tracker.is_idle();
        let Some(instruction) = decoded.instruction.as_ref().filter(|_| is_needed) else {
            continue;
        };
        match instruction.branch_offset() {
            Some(_) if instruction.has_faulty_distance() => {
                let message =
                    format_args!("the processor gets this distance wrong, so it stays a number");
                annotations.warn(warnings, offset, message);
            }
            Some(distance) => branch(offset, instruction, distance, annotations, warnings),
            None => annotations
                .addressed(instruction, offset)
                .into_iter()
                .for_each(|it| annotations.labels.add(it)),
        }
        tracker.step(offset, instruction, &mut |finding| record(finding, annotations, warnings));
    }
    tracker.finish(&mut |finding| record(finding, annotations, warnings));
}

/// Whether `instruction` does not depend on its address. Only such lines are remembered.
#[inline]
fn is_plain(instruction: &Instruction) -> bool {
    instruction.branch_offset().is_none()
        && instruction.label_address(0).is_none()
        && !takes_counter(instruction.opcode())
}

/// The offset `distance` after `from`, if it is within `data` or at its end.
#[inline]
pub fn target(data: &[u8], from: usize, distance: i64) -> Option<usize> {
    from.checked_add_signed(distance.try_into().ok()?).filter(|&target| target <= data.len())
}

fn branch(
    offset: usize,
    instruction: &Instruction,
    distance: i64,
    annotations: &mut Annotations<'_>,
    warnings: &mut Warnings,
) {
    match target(annotations.data, offset, distance) {
        _ if annotations.anchors.contains_key(&offset) => {}
        Some(target) => {
            annotations.labels.add(target);
            annotations.pins.note(offset, instruction, distance);
        }
        // Raw code is often a fragment, whose branches are bound to leave it.
        None if annotations.section.is_none() => {}
        None => annotations.warn(
            warnings,
            offset,
            format_args!("this branch leaves its section, so it stays a number"),
        ),
    }
}

fn record(finding: Finding, annotations: &mut Annotations<'_>, warnings: &mut Warnings) {
    match finding {
        // A symbol would make the instruction longer.
        Finding::Literal { site, anchor: Anchor { source, start, .. }, .. } if site.is_inline() => {
            record(Finding::Opaque { offset: start, source, user: None }, annotations, warnings);
        }
        Finding::Unused { offset, source } => {
            record(Finding::Opaque { offset, source, user: None }, annotations, warnings);
        }
        Finding::Literal { site, anchor, distance } => {
            if let Some(relocated) = annotations.anchors.get_mut(&site.offset()) {
                *relocated = Some(anchor.start);
                return annotations.list.push((anchor.start as u64, Annotation::Anchor));
            }
            let Some(target) = target(annotations.data, anchor.end, distance) else {
                let message = format_args!(
                    "this distance from the program counter leaves the code, so it stays a number"
                );
                return annotations.warn(warnings, site.instruction, message);
            };
            annotations.labels.add(target);
            let less = site.added + (anchor.end - anchor.start) as i64;
            let annotation =
                Annotation::Distance { target, anchor: anchor.start, less, part: site.part };
            annotations.list.extend([
                (anchor.start as u64, Annotation::Anchor),
                (site.offset() as u64, annotation),
            ]);
        }
        Finding::Opaque { offset, source, user } => match user.unwrap_or(source) {
            user if user.is(Class::Prefetch) => {
                let message = format_args!(
                    "`{user}` has a fixed offset; if code moves, it fetches other bytes"
                );
                annotations.warn(warnings, offset, message);
            }
            _ => {
                let message = format_args!(
                    "what `{source}` refers to is not known; moving code may break it"
                );
                annotations.warn(warnings, offset, message);
            }
        },
    }
}
