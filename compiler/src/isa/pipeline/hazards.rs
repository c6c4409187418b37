//! `[hazards]` and `[fillers]`: pairs of instructions that must be kept apart.

use std::fmt;
use std::num::NonZeroU8;

use isaform_core::table::{
    Field, Filler, Hazard, Link, Overlap, Priming, RuleSeverity, Side, Straddle,
};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::groups::Groups;
use super::waits::WaitsDef;
use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::Name;

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FillerDef {
    counts: Name,
    pad: Name,
    #[serde(default)]
    repeat: Field,
    moves: Option<Name>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct HazardDef {
    after: Cases,
    #[serde(default)]
    at_start: bool,
    before: Name,
    ended_by: Option<Name>,
    across: Option<Name>,
    #[serde(default)]
    through: Vec<Name>,
    #[serde(default)]
    files: Vec<Name>,
    #[serde(default)]
    overlap: Overlap,
    #[serde(default)]
    same_bits: Field,
    #[serde(default)]
    unless_same: bool,
    primed: Option<PrimingDef>,
    straddles: Option<StraddleDef>,
    filler: Option<Name>,
    #[serde(default)]
    wait: Vec<Name>,
    #[serde(default)]
    wait_for: u8,
    #[serde(default)]
    until_wait: bool,
    out_of_order: Option<Name>,
    source: String,
    #[serde(default)]
    strict: bool,
    #[serde(default)]
    severity: RuleSeverity,
}

/// The selectors of `after`, each with its gap. A list or a table of them can be written.
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(with = "ListOrTable"))]
struct Cases(Vec<(Name, u8)>);

#[cfg(feature = "schemars")]
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is there for its schema")]
enum ListOrTable {
    List(Vec<Case>),
    Table(Section<u8>),
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Case {
    of: Name,
    gap: u8,
}

// By hand, since an untagged enum would lose the places of the selectors.
impl<'de> Deserialize<'de> for Cases {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Cases {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of cases with `of` and `gap`, or a table of gaps")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Case { of, gap }) = list.next_element()? {
            self.0.push((of, gap));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(case) = table.next_entry()? {
            self.0.push(case);
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct PrimingDef {
    by: Name,
    through: Name,
    granule: Option<NonZeroU8>,
    #[serde(default)]
    once: bool,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct StraddleDef {
    over: Name,
    within: NonZeroU8,
}

impl FillerDef {
    pub fn resolve(&self, groups: &mut Groups<'_>) -> Filler {
        if let Some(name) = self.moves.as_ref().filter(|it| !groups.has_field(it.get_ref())) {
            groups.fail::<()>(name, format!("no format has an operand `{name}`"));
        }
        Filler {
            counts: groups.selector(&self.counts),
            role: groups.role(&self.pad),
            repeat: self.repeat,
            moves: self.moves.as_ref().map(Keep::keep),
        }
    }
}

impl HazardDef {
    pub fn resolve(
        &self,
        name: &Name,
        fillers: &Section<FillerDef>,
        waits: &WaitsDef,
        groups: &mut Groups<'_>,
    ) -> Hazard {
        if self.after.0.is_empty() {
            groups.fail::<()>(name, "`after` needs a selector, with a distance");
        } else if self.at_start && !self.through.is_empty() {
            groups.fail::<()>(name, "`through` needs an earlier instruction, so not `at_start`");
        } else if fillers.is_empty() {
            groups.fail::<()>(name, "a hazard needs an entry of `[fillers]` to count in");
        } else if self.wait.is_empty()
            && (self.wait_for != 0 || self.until_wait || self.out_of_order.is_some())
        {
            groups.fail::<()>(name, "`wait_for`, `until_wait` and `out_of_order` need `wait`");
        } else if self.through.is_empty() && (self.primed.is_some() || self.straddles.is_some()) {
            groups.fail::<()>(name, "`primed` and `straddles` need `through`");
        }
        let wait = self.wait.iter().map(|counter| waits.counter(counter, groups));
        let wait = wait.fold(0, |set, counter| set | 1u32.unbounded_shl(counter.into()));
        Hazard {
            name: name.keep(),
            after: self
                .after
                .0
                .iter()
                .map(|(first, gap)| (groups.selector(first), *gap))
                .keep_all(),
            at_start: self.at_start,
            ended_by: groups.optional(self.ended_by.as_ref()),
            across: self.across.as_ref().map(|it| groups.selector(it)),
            before: groups.selector(&self.before),
            through: self.through.iter().flat_map(|text| links(text, groups)).keep_all(),
            files: groups.files(&self.files),
            overlap: self.overlap,
            same_bits: self.same_bits,
            unless_same: self.unless_same,
            primed: self.primed.as_ref().map(|it| Priming {
                by: groups.selector(&it.by),
                through: sides(it.through.get_ref(), &it.through, groups),
                granule: it.granule.map_or(1, NonZeroU8::get),
                once: it.once,
            }),
            straddles: self
                .straddles
                .as_ref()
                .map(|it| Straddle { over: groups.selector(&it.over), within: it.within.get() }),
            wait_for: self.wait_for,
            until_wait: self.until_wait,
            out_of_order: groups.or_everything(self.out_of_order.as_ref()),
            filler: self.filler.as_ref().map_or(0, |it| groups.index(fillers, "filler", it)),
            wait,
            source: self.source.keep(),
            strict: self.strict,
            severity: self.severity,
        }
    }
}

/// `"src0 src1 -> writes"` links each side on the left to each on the right.
fn links(text: &Name, groups: &mut Groups<'_>) -> Vec<Link> {
    let (earlier, later) = text.get_ref().split_once("->").unwrap_or_default();
    let [earlier, later] = [earlier, later].map(|words| sides(words, text, groups));
    let pairs = earlier.iter().flat_map(|earlier| later.iter().map(move |later| (earlier, later)));
    pairs.map(|(&earlier, &later)| Link { earlier, later }).collect()
}

/// What each of `words`, which are part of `text`, stands for.
fn sides(words: &str, text: &Name, groups: &mut Groups<'_>) -> &'static [Side] {
    if words.trim().is_empty() {
        groups.fail::<()>(text, "expected registers of each, as in `writes -> reads`");
    }
    let sides = words.split_whitespace().filter_map(|word| match word {
        "reads" => Some(Side::Reads),
        "writes" => Some(Side::Writes),
        "implicit" if !groups.has_field(word) => Some(Side::Implicit),
        "results" if !groups.has_field(word) => Some(Side::Results),
        _ if groups.has_field(word) => Some(Side::Operand { name: word.keep() }),
        _ => groups.fail(text, format!("no format has an operand `{word}`")),
    });
    sides.keep_all()
}
