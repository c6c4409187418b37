//! What the metadata says of how a kernel is launched.

use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::amdgpu::ValueKind;
use crate::object::{Kernel, Metadata, Object};

/// The most work-items that a runtime puts in a workgroup.
const MAX_ITEMS: u32 = 1024;

/// One argument of a kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// What the source calls it, if the compiler kept that.
    pub name: Option<String>,
    /// Its type in the source, likewise.
    pub type_name: Option<String>,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    pub kind: String,
    /// In bytes from the first.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
}

impl Argument {
    /// Whether the runtime supplies it.
    pub fn is_hidden(&self) -> bool {
        ValueKind(&self.kind).is_hidden()
    }
}

/// The sizes that a kernel's workgroups can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workgroup {
    /// The most work-items.
    pub items: u32,
    /// The one shape that it must have, if there is one.
    pub shape: Option<[u32; 3]>,
}

/// Each kernel's entry in the metadata, by the name of its descriptor.
pub struct Entries<'a>(HashMap<&'a str, &'a Metadata>);

impl<'a> Entries<'a> {
    pub fn new(object: &Object, notes: &'a [Metadata]) -> Self {
        let Some(schema) = &object.target.format.metadata_schema else {
            return Self(HashMap::new());
        };
        let entries =
            notes.iter().filter_map(|it| it.get(schema.kernels)).flat_map(Metadata::items);
        Self(entries.rev().filter_map(|it| Some((it.get(schema.symbol)?.as_str()?, it))).collect())
    }

    pub fn of(&self, object: &Object, kernel: &Kernel<'_>) -> Option<&'a Metadata> {
        self.0.get(&*object[kernel.symbol()].name).copied()
    }
}

pub fn number(entry: &Metadata, key: &str) -> Option<u64> {
    entry.get(key)?.as_u64()
}

pub fn arguments(entry: &Metadata) -> Vec<Argument> {
    let argument = |it: &Metadata| {
        let text = |key| it.get(key).and_then(Metadata::as_str).map(String::from);
        Argument {
            name: text(".name"),
            type_name: text(".type_name"),
            kind: text(".value_kind").unwrap_or_default(),
            offset: number(it, ".offset").unwrap_or(0),
            size: number(it, ".size").unwrap_or(0),
        }
    };
    entry.get(".args").into_iter().flat_map(Metadata::items).map(argument).collect()
}

pub fn workgroup(entry: Option<&Metadata>) -> Workgroup {
    let size = |it: &Metadata| u32::try_from(it.as_u64()?).ok().filter(|&it| it > 0);
    let shape =
        entry.and_then(|it| it.get(".reqd_workgroup_size")).and_then(|it| match it.items() {
            [x, y, z] => Some([size(x)?, size(y)?, size(z)?]),
            _ => None,
        });
    let most = entry.and_then(|it| size(it.get(".max_flat_workgroup_size")?));
    let exact = shape.map(|it| it.into_iter().fold(1, u32::saturating_mul));
    Workgroup { items: exact.or(most).unwrap_or(MAX_ITEMS), shape }
}
