//! The table of relocations, which `[elf]` and `[code_object]` both have.

use std::fmt;

use isaform_core::table::{Field, Relocation, RelocationPart, RelocationValue};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use crate::code_object::refuse_repeats;
use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report, Spanned};

/// A relocation's number, or a table that also says what it does.
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(untagged))]
pub enum RelocationDef {
    Number(u32),
    Table(RelocationTable),
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RelocationTable {
    number: u32,
    bytes: Option<Spanned<u8>>,
    #[serde(default)]
    value: RelocationValue,
    #[serde(default)]
    part: RelocationPart,
    specifier: Option<String>,
    addend: Option<Spanned<Field>>,
    keeps_symbol: Option<bool>,
}

// An untagged enum would lose the places of the table's values, and the messages about its keys.
impl<'de> Deserialize<'de> for RelocationDef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = RelocationDef;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a relocation's number, or a table with its `number`")
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<RelocationDef, E> {
                let invalid = |_| E::invalid_value(Unexpected::Signed(number), &self);
                number.try_into().map(RelocationDef::Number).map_err(invalid)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RelocationDef, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(RelocationDef::Table)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl RelocationDef {
    pub fn number(&self) -> u32 {
        let (Self::Number(number) | Self::Table(RelocationTable { number, .. })) = self;
        *number
    }

    fn table(&self) -> Option<&RelocationTable> {
        match self {
            Self::Number(_) => None,
            Self::Table(table) => Some(table),
        }
    }

    /// What picks it for a word of data that names no relocation.
    pub fn purpose(&self) -> Option<(RelocationValue, u8)> {
        let is_plain = |it: &&RelocationTable| {
            it.specifier.is_none()
                && it.part == RelocationPart::Whole
                && it.value != RelocationValue::Opaque
        };
        self.table().filter(is_plain).and_then(|it| Some((it.value, *it.bytes.as_ref()?.get_ref())))
    }
}

/// `keep_symbols` stands for `keeps_symbol` where a relocation does not have that key.
pub fn resolve(
    defs: &Section<RelocationDef>,
    keep_symbols: bool,
    report: &Report,
) -> &'static [Relocation] {
    refuse_repeats(defs, "number", |it| Some(it.number()), report);
    refuse_repeats(defs, "specifier", |it| it.table()?.specifier.clone(), report);
    defs.iter().map(|(name, def)| relocation(name, def, keep_symbols, report)).keep_all()
}

fn relocation(name: &Name, def: &RelocationDef, keeps_symbol: bool, report: &Report) -> Relocation {
    let bare = Relocation {
        name: name.keep(),
        number: def.number(),
        specifier: None,
        value: RelocationValue::Opaque,
        part: RelocationPart::Whole,
        size: 0,
        addend: Field::EMPTY,
        keeps_symbol,
    };
    let Some(def) = def.table() else { return bare };
    let size = match &def.bytes {
        Some(bytes) if [1, 2, 4, 8].contains(bytes.get_ref()) => Some(*bytes.get_ref()),
        Some(bytes) => report.fail(bytes.span(), "a relocation fills 1, 2, 4 or 8 bytes"),
        None if def.value == RelocationValue::Opaque && def.addend.is_none() => None,
        None => report.fail(name.span(), "with a `value` or an `addend`, it needs `bytes`"),
    };
    let bits = size.map_or(0, |size| 8 * u32::from(size));
    let is_word = def.part == RelocationPart::Whole
        && !matches!(def.value, RelocationValue::Branch | RelocationValue::Opaque);
    let addend = match &def.addend {
        Some(field) if size.is_some() && field.get_ref().end() > bits => {
            report.fail(field.span(), format!("the relocation has only {bits} bits"))
        }
        Some(field) => Some(*field.get_ref()),
        None => size.filter(|_| is_word).map(|_| Field::new(0, bits)),
    };
    Relocation {
        specifier: def.specifier.as_ref().map(Keep::keep),
        value: def.value,
        part: def.part,
        size: size.unwrap_or(0),
        addend: addend.unwrap_or(Field::EMPTY),
        keeps_symbol: def.value == RelocationValue::Got || def.keeps_symbol.unwrap_or(keeps_symbol),
        ..bare
    }
}
