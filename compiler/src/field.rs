//! Bit fields as definitions write them: `"15:12"`, `7`, or `"31, 7, 30:25, 11:8"`.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::emit::{Data, Pool};

/// How many runs of bits one field may have.
const MAX_RUNS: usize = 4;

/// Adjacent bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Run {
    pub low: u32,
    pub width: u32,
    /// Written `!7`: the field holds the complement of these bits.
    pub inverted: bool,
}

/// A number scattered over runs of bits, written from its most significant run down.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Field {
    /// Least significant first.
    pub runs: Vec<Run>,
}

pub fn ones(width: u32) -> u128 {
    u128::MAX.checked_shr(128 - width).unwrap_or(0)
}

impl Field {
    pub fn width(&self) -> u32 {
        self.runs.iter().map(|run| run.width).sum()
    }

    /// One past its highest bit.
    pub fn end(&self) -> u32 {
        self.runs.iter().map(|run| run.low + run.width).max().unwrap_or(0)
    }

    /// Its bits, of the first 128.
    pub fn mask(&self) -> u128 {
        let masks = self.runs.iter().map(|run| ones(run.width).unbounded_shl(run.low));
        masks.fold(0, |all, mask| all | mask)
    }

    pub fn holds(&self, value: u64) -> bool {
        u128::from(value) <= ones(self.width())
    }

    /// The bits that store `value`.
    pub fn place(&self, value: u64) -> u128 {
        let mut rest = u128::from(value);
        self.runs.iter().fold(0, |bits, run| {
            let part = if run.inverted { !rest } else { rest } & ones(run.width);
            rest >>= run.width;
            bits | part.unbounded_shl(run.low)
        })
    }

    pub fn get(&self, bits: u128) -> u64 {
        let value = self.runs.iter().rev().fold(0, |value, run| {
            let part = if run.inverted { !bits } else { bits }.unbounded_shr(run.low);
            value << run.width | part & ones(run.width)
        });
        value as u64
    }

    pub fn moved_by(&self, offset: u32) -> Self {
        Self { runs: self.runs.iter().map(|run| Run { low: run.low + offset, ..*run }).collect() }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let runs = text.rsplit(',').map(|run| {
            let inverted = run.trim().strip_prefix('!');
            let run = inverted.unwrap_or(run);
            let (high, low) = run.split_once(':').unwrap_or((run, run));
            match (high.trim().parse::<u16>(), low.trim().parse::<u16>()) {
                (Ok(high), Ok(low)) if high >= low => Ok(Run {
                    low: low.into(),
                    width: u32::from(high - low) + 1,
                    inverted: inverted.is_some(),
                }),
                _ => Err(format!(
                    "`{text}` is not a bit field; write the high bit first, as in `15:12`"
                )),
            }
        });
        let field = Self { runs: runs.collect::<Result<_, _>>()? };
        let overlap = |(index, a): (usize, &Run)| {
            field.runs[..index].iter().any(|b| a.low < b.low + b.width && b.low < a.low + a.width)
        };
        if field.runs.len() > MAX_RUNS || field.width() > u64::BITS {
            Err(format!("a field has at most {MAX_RUNS} runs and 64 bits"))
        } else if field.runs.iter().enumerate().any(overlap) {
            Err(format!("`{text}` names a bit twice"))
        } else {
            Ok(field)
        }
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct BitsVisitor;

        impl Visitor<'_> for BitsVisitor {
            type Value = Field;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a bit number, or a bit field such as \"15:12\"")
            }

            fn visit_i64<E: de::Error>(self, bit: i64) -> Result<Field, E> {
                self.visit_str(&bit.to_string())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Field, E> {
                Field::parse(text).map_err(E::custom)
            }
        }

        deserializer.deserialize_any(BitsVisitor)
    }
}

/// Written as `isaform::table::Field`, which covers the first 128 bits.
impl Data for Field {
    fn write(&self, _: &mut Pool, out: &mut String) {
        let packed = self.runs.iter().rev().fold(0, |packed, run| {
            packed << 16 | u64::from(run.inverted) << 15 | u64::from(run.width << 8 | run.low)
        });
        let is_plain = match self.runs[..] {
            [] => true,
            [run] => !run.inverted && run.low % 64 + run.width <= 64,
            _ => false,
        };
        let (packed, max) = (packed | u64::from(!is_plain) << 7, ones(self.width()));
        out.push_str(&format!("Field({packed},{max})"));
    }
}
