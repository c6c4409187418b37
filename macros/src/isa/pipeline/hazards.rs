//! `[hazards]` and `[fillers]`: pairs of instructions that must be kept apart.

use serde::Deserialize;

use super::groups::{Groups, Selector};
use super::waits::{WaitsDef, index};
use crate::emit::mirror;
use crate::field::Field;
use crate::load::Section;
use crate::report::Name;

mirror! {
    struct Filler { counts: Selector, role: String, repeat: Field }

    struct Hazard {
        name: String,
        after: Vec<(Selector, u8)>,
        at_start: bool,
        before: Selector,
        ended_by: Selector,
        through: Vec<Link>,
        files: Vec<String>,
        overlap: Overlap,
        unless_same: bool,
        filler: u8,
        wait: u32,
        source: String,
        strict: bool,
    }

    struct Link { earlier: Side, later: Side }

    enum Side { Reads, Writes, Operand { name: String } }

    #[derive(Copy, Default, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Overlap { #[default] Any, Exact, Partial }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FillerDef {
    counts: Name,
    pad: Name,
    #[serde(default)]
    repeat: Field,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HazardDef {
    after: Section<u8>,
    #[serde(default)]
    at_start: bool,
    before: Name,
    ended_by: Option<Name>,
    #[serde(default)]
    through: Vec<Name>,
    #[serde(default)]
    files: Vec<Name>,
    #[serde(default)]
    overlap: Overlap,
    #[serde(default)]
    unless_same: bool,
    filler: Option<Name>,
    #[serde(default)]
    wait: Vec<Name>,
    source: String,
    #[serde(default)]
    strict: bool,
}

impl FillerDef {
    pub fn resolve(&self, groups: &mut Groups<'_, '_>) -> Filler {
        Filler {
            counts: groups.selector(&self.counts),
            role: groups.role(&self.pad),
            repeat: self.repeat.clone(),
        }
    }
}

impl HazardDef {
    pub fn resolve(
        &self,
        name: &Name,
        fillers: &Section<FillerDef>,
        waits: &WaitsDef,
        groups: &mut Groups<'_, '_>,
    ) -> Hazard {
        if self.after.is_empty() {
            groups.fail::<()>(name, "`after` needs a selector, with a distance");
        } else if self.at_start && !self.through.is_empty() {
            groups.fail::<()>(name, "`through` needs an earlier instruction, so not `at_start`");
        } else if fillers.is_empty() {
            groups.fail::<()>(name, "a hazard needs an entry of `[fillers]` to count in");
        }
        let wait = self.wait.iter().map(|counter| waits.counter(counter, groups));
        let wait = wait.fold(0, |set, counter| set | 1u32.unbounded_shl(counter.into()));
        Hazard {
            name: name.to_string(),
            after: self.after.iter().map(|(first, &gap)| (groups.selector(first), gap)).collect(),
            at_start: self.at_start,
            ended_by: groups.optional(self.ended_by.as_ref()),
            before: groups.selector(&self.before),
            through: self.through.iter().flat_map(|text| links(text, groups)).collect(),
            files: groups.files(&self.files),
            overlap: self.overlap,
            unless_same: self.unless_same,
            filler: self.filler.as_ref().map_or(0, |it| index(fillers, "filler", it, groups)),
            wait,
            source: self.source.clone(),
            strict: self.strict,
        }
    }
}

/// `"src0 src1 -> writes"` links each side on the left to each on the right.
fn links(text: &Name, groups: &mut Groups<'_, '_>) -> Vec<Link> {
    let (earlier, later) = text.get_ref().split_once("->").unwrap_or_default();
    let [earlier, later] = [earlier, later].map(|words| {
        let sides = words.split_whitespace().filter_map(|word| match word {
            "reads" => Some(Side::Reads),
            "writes" => Some(Side::Writes),
            _ if groups.has_field(word) => Some(Side::Operand { name: word.into() }),
            _ => groups.fail(text, format!("no format has an operand `{word}`")),
        });
        let sides: Vec<_> = sides.collect();
        if words.trim().is_empty() {
            groups.fail::<()>(text, "expected registers of each, as in `writes -> reads`");
        }
        sides
    });
    let pairs = earlier.iter().flat_map(|earlier| later.iter().map(move |later| (earlier, later)));
    pairs.map(|(earlier, later)| Link { earlier: earlier.clone(), later: later.clone() }).collect()
}
