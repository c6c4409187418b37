//! A module as one list of lines, each at an address.

use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::ir::{Item, Module};

/// Where the code starts. It is no round number, so that a carry out of the low half counts.
const BASE: u64 = 0x7_ffff_0000;
/// The size of data whose size is not known. Any will do, as no number may count on it.
const NOMINAL_SIZE: u32 = 4096;

pub struct Layout<'a> {
    pub items: Vec<&'a Item>,
    /// Of each item, and then of the end.
    pub addresses: Vec<u64>,
    /// The first item of each function.
    pub entries: Vec<usize>,
    labels: HashMap<&'a str, usize>,
}

impl<'a> Layout<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        for function in &module.functions {
            entries.push(items.len());
            items.extend(function.items());
        }
        let mut addresses = Vec::from([BASE]);
        addresses.extend(items.iter().scan(BASE, |end, &item| {
            *end += match item {
                Item::Inst(inst) => inst.instruction().len() as u64,
                Item::Directive(it) if item.is_data() => it.size().unwrap_or(NOMINAL_SIZE).into(),
                Item::Directive(it) => it.size().unwrap_or(0).into(),
                _ => 0,
            };
            Some(*end)
        }));
        let labels = items.iter().enumerate();
        let labels =
            labels.filter_map(|(index, item)| Some((&*item.label()?.name, index))).collect();
        Self { items, addresses, entries, labels }
    }

    /// A symbol that is no label gets an address of its own, a gigabyte past the code.
    pub fn address_of(&self, name: &str) -> u64 {
        let outside = || BASE + (1 << 30) + (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 35);
        self.labels.get(name).map_or_else(outside, |&index| self.addresses[index])
    }

    /// The item that has the byte at `address`, or the end of the code, and how far into it that is.
    pub fn locate(&self, address: u64) -> Option<(usize, u64)> {
        let index = self.addresses.partition_point(|&it| it <= address).checked_sub(1)?;
        let past = address - self.addresses[index];
        (index < self.items.len() || past == 0).then_some((index, past))
    }
}
