//! `[layouts.NAME]`: an immediate's fields and styles.

use indexmap::IndexMap;
use isaform_core::table::{Field, LayoutField, LayoutTable, Slot, Style};
use serde::Deserialize;

use super::notation::{NotationDef, check_distinct};
use super::template::Context;
use super::value_names::NameSets;
use crate::hashes::name_map;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report, Span, Spanned};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct LayoutDef {
    pub doc: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
    bits: Spanned<u32>,
    #[serde(default)]
    hex: bool,
    #[serde(default)]
    closed: bool,
    #[serde(default)]
    fields: IndexMap<Name, FieldDef>,
    #[serde(default)]
    styles: IndexMap<Style, Spanned<NotationDef>>,
    #[serde(default)]
    also: IndexMap<Name, Spanned<NotationDef>>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FieldDef {
    pub at: Spanned<Field>,
    #[serde(default)]
    pub min: u32,
    pub default: Option<Spanned<DefaultDef>>,
    pub values: Option<Name>,
    #[serde(default)]
    pub spare: bool,
    #[serde(default)]
    pub required: bool,
    asm: Option<Name>,
    mir: Option<Name>,
    ptx: Option<Name>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a default is a number or \"max\"")]
pub enum DefaultDef {
    Number(u64),
    Max(Max),
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Max {
    Max,
}

impl FieldDef {
    /// What a list in `style` calls it.
    pub fn label(&self, style: Style) -> Option<&Name> {
        match style {
            Style::Asm => self.asm.as_ref(),
            Style::Mir => self.mir.as_ref(),
            Style::Ptx => self.ptx.as_ref(),
            _ => None,
        }
    }

    /// The bits that store `default`.
    pub fn place(&self, default: &Spanned<DefaultDef>, report: &Report) -> u64 {
        let (bits, min) = (self.at.get_ref(), u64::from(self.min));
        let stored = match *default.get_ref() {
            DefaultDef::Max(_) => Some(u64::MAX),
            DefaultDef::Number(number) => number.checked_sub(min).filter(|&it| bits.holds(it)),
        };
        let stored = stored.or_else(|| {
            let max = bits.max() + min;
            report.fail(default.span(), format!("this field holds {min} to {max}"))
        });
        bits.place(stored.unwrap_or(0)) as u64
    }
}

impl LayoutDef {
    /// Where its notation for `style` is written.
    pub fn place_of(&self, style: Style) -> Option<Span> {
        self.styles.get(&style).map(Spanned::span)
    }

    pub fn resolve(&self, name: &Name, sets: &NameSets, report: &Report) -> Option<LayoutTable> {
        let bits = *self.bits.get_ref();
        if !(1..=64).contains(&bits) {
            return report.fail(self.bits.span(), "a layout has 1 to 64 bits");
        }
        let context = Context { bits, fields: &self.fields, sets };
        let fields = self.fields.iter().enumerate().map(|(index, (name, field))| {
            let at = field.at.get_ref();
            if at.end() > bits {
                return report.fail(field.at.span(), format!("this layout has only {bits} bits"));
            }
            if at.max().checked_add(field.min.into()).is_none() {
                return report.fail(field.at.span(), "with `min`, its values would pass 64 bits");
            }
            let mut earlier = self.fields.iter().take(index);
            if let Some((other, _)) =
                earlier.find(|(_, it)| it.at.get_ref().mask() & at.mask() != 0)
            {
                return report.fail(field.at.span(), format!("`{name}` overlaps `{other}`"));
            }
            field.default.iter().for_each(|default| _ = field.place(default, report));
            let place = field.values.as_ref().unwrap_or(name).span();
            let slot = context.slot(name.get_ref()).map_err(|why| report.error(place, why));
            let Slot { bits, names, min, .. } = slot.ok()?;
            Some(LayoutField { name: name.keep(), bits, min, spare: field.spare, names })
        });
        let fields = fields.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()?;
        super::rust_names::check_accessor_names(self.fields.keys(), report);

        let styles = self.styles.iter().map(|(style, notation)| (Some(*style), notation));
        let all = styles.chain(self.also.values().map(|notation| (None, notation)));
        let mut spellings = Vec::new();
        let notations = all.map(|(style, notation)| {
            notation.get_ref().resolve(style, notation.span(), &context, &mut spellings, report)
        });
        let notations = notations.keep_all();
        check_distinct(&spellings, report);
        Some(LayoutTable {
            name: name.keep(),
            bits,
            aliases: self.aliases.iter().keep_texts(),
            hex: self.hex,
            closed: self.closed,
            field_names: name_map(fields.iter().map(|field| field.name).zip(0..)),
            fields: fields.keep_all(),
            notations,
        })
    }
}
