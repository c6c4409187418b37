//! `[code_object.resources]`: what kernels take of the machine.

use isaform_core::table::{Capacity, Lanes, Resources, Traffic};
use serde::Deserialize;

use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ResourcesDef {
    #[serde(default)]
    capacity: Capacity,
    #[serde(default)]
    cases: Section<Capacity>,
    lanes: LanesDef,
    traffic: TrafficDef,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct LanesDef {
    files: Vec<String>,
    mask: String,
    #[serde(default)]
    masked_by: Vec<String>,
    #[serde(default)]
    crossed_by: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct TrafficDef {
    memories: Section<Vec<String>>,
    data: Vec<String>,
    sizes: Section<Vec<String>>,
}

impl ResourcesDef {
    /// `conditions` are the names that a case may have.
    pub fn resolve(&self, conditions: &[&Name], report: &Report) -> Resources {
        let Self { capacity, cases, lanes, traffic } = self;
        for name in cases.keys().filter(|name| !conditions.contains(name)) {
            report.unknown::<()>("processor or edition", name, conditions);
        }
        let sizes = traffic.sizes.iter().filter_map(|(size, words)| {
            let bytes = size.get_ref().parse().ok();
            let bytes = bytes.or_else(|| report.fail(size.span(), "a size is 0 to 255 bytes"))?;
            Some(words.iter().map(move |word| (word.keep(), bytes)))
        });
        let memories = traffic.memories.iter().map(|(name, it)| (name.keep(), it.keep_texts()));
        Resources {
            capacity: *capacity,
            cases: cases.iter().map(|(name, case)| (name.keep(), *case)).keep_all(),
            lanes: Lanes {
                files: lanes.files.iter().keep_texts(),
                mask: lanes.mask.keep(),
                masked_by: lanes.masked_by.iter().keep_texts(),
                crossed_by: lanes.crossed_by.iter().keep_texts(),
            },
            traffic: Traffic {
                memories: memories.keep_all(),
                data: traffic.data.iter().keep_texts(),
                sizes: sizes.flatten().keep_all(),
            },
        }
    }
}
