//! What stands before an instruction, read from text so that the tables under test have no say.

use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Gap {
    /// The count that each counter must fall to.
    pub waits: BTreeMap<String, u32>,
    /// How many of each sort of padding there are.
    pub padding: BTreeMap<&'static str, u32>,
}

impl Gap {
    /// The last of `lines` is the instruction itself, which may have a wait built in.
    pub fn read(lines: &[String]) -> Self {
        let (mut gap, (own, added)) = (Self::default(), lines.split_last().unwrap());
        added.iter().for_each(|line| gap.add(line));
        let built_in = [
            ("wait_vdst:", "va_vdst", 15),
            ("wait_va_vdst:", "va_vdst", 15),
            ("wait_vm_vsrc:", "vm_vsrc", 1),
            ("wait_exp:", "expcnt", 7),
        ];
        for (key, counter, none) in built_in {
            let count = own.split(' ').find_map(|word| word.strip_prefix(key)).map(number);
            count.filter(|&it| it != none).into_iter().for_each(|it| gap.wait(counter, it));
        }
        gap
    }

    pub fn add(&mut self, line: &str) {
        let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
        let last = || number(operands.rsplit(' ').next().unwrap());
        let counters = mnemonic.strip_prefix("s_wait_").or(mnemonic.strip_prefix("s_waitcnt_"));
        match (mnemonic, counters) {
            ("s_nop", _) => *self.padding.entry("s_nop").or_default() += last() + 1,
            ("v_nop", _) => *self.padding.entry("v_nop").or_default() += 1,
            ("v_mov_b32_e32", _) => *self.padding.entry("v_mov").or_default() += 1,
            ("s_mov_b32", _) => *self.padding.entry("s_mov").or_default() += 1,
            ("s_dcache_wb", _) => *self.padding.entry("s_dcache_wb").or_default() += 1,
            // It turns expert mode on.
            ("s_setreg_imm32_b32", _) => {}
            ("s_waitcnt" | "s_waitcnt_depctr" | "s_wait_alu", _) => {
                for (name, count) in operands.split(' ').map(|it| it.split_once('(').expect(line)) {
                    self.wait(
                        name.trim_start_matches("depctr_"),
                        number(count.trim_end_matches(')')),
                    );
                }
            }
            (_, Some(counters)) => match counters.split_once('_') {
                Some((first, second)) => {
                    self.wait(first, last() >> 8);
                    self.wait(second, last() & 0xff);
                }
                None => self.wait(counters, last()),
            },
            _ => panic!("`{line}` is neither a wait nor padding"),
        }
    }

    fn wait(&mut self, counter: &str, count: u32) {
        let least = self.waits.entry(counter.into()).or_insert(count);
        *least = count.min(*least);
    }

    /// The counters and the sorts of padding that it has less of than `other`.
    pub fn lacks<'a>(&self, other: &'a Self) -> Vec<&'a str> {
        let waits = other
            .waits
            .iter()
            .filter(|&(it, count)| self.waits.get(it).is_none_or(|own| own > count));
        let padding = other
            .padding
            .iter()
            .filter(|&(it, count)| self.padding.get(it).is_none_or(|own| own < count));
        waits.map(|(counter, _)| &**counter).chain(padding.map(|(sort, _)| *sort)).collect()
    }
}

fn number(text: &str) -> u32 {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16))
        .expect(text)
}
