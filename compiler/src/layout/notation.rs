//! `styles.STYLE` and `also.NAME`: one way to write an immediate.

use indexmap::IndexMap;
use isaform_core::table::{
    ItemList, Notation, Slot, Style, Template, TemplatePiece, TemplateToken, Union,
};
use serde::Deserialize;

use super::immediate::{DefaultDef, FieldDef};
use super::template::{Context, may_coincide, slots, template};
use crate::keep::KeepAll;
use crate::report::{Name, Report, Span, Spanned};

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NotationDef {
    defaults: IndexMap<Name, Spanned<DefaultDef>>,
    forms: Vec<Spanned<FormDef>>,
    item: Option<Name>,
    saturating_item: Option<Name>,
    prefix: String,
    suffix: String,
    join: String,
    also_join: Vec<String>,
    order: Vec<Name>,
    empty: Option<Name>,
    full_when_empty: bool,
    below_max: bool,
    last_wins: bool,
    union: Option<UnionDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a form is \"text\", or [\"text\", its other bits]")]
enum FormDef {
    Text(String),
    WithBits(String, u64),
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct UnionDef {
    base: Name,
    flags: Name,
}

/// The pieces of a form or an item, and where they are defined.
pub type Spelling = (Span, &'static [TemplatePiece]);

/// Refuses text that two templates would both read.
pub fn check_distinct(spellings: &[Spelling], report: &Report) {
    for (index, (span, pieces)) in spellings.iter().enumerate() {
        let mut earlier = spellings[..index].iter();
        if let Some((other, _)) = earlier.find(|(_, other)| may_coincide(pieces, other)) {
            let line = report.files().place(other.clone()).line;
            report.error(span.clone(), format!("line {line} already gives this text a meaning"));
        }
    }
}

fn at<T>(span: Span, result: Result<T, String>, report: &Report) -> Option<T> {
    result.map_err(|message| report.error(span, message)).ok()
}

impl NotationDef {
    pub fn resolve(
        &self,
        style: Option<Style>,
        span: Span,
        context: &Context<'_>,
        spellings: &mut Vec<Spelling>,
        report: &Report,
    ) -> Notation {
        for name in self.defaults.keys().chain(&self.order) {
            at(name.span(), context.field(name.get_ref()), report);
        }
        let default = context.fields.iter().fold(0, |bits, (name, field)| {
            let default = self.defaults.get(name).or(field.default.as_ref());
            bits | default.map_or(0, |default| field.place(default, report))
        });
        let empty = self.empty.iter().map(|text| (text.span(), text.get_ref(), None));
        let forms = self.forms.iter().map(|form| match form.get_ref() {
            FormDef::Text(text) => (form.span(), text, None),
            FormDef::WithBits(text, rest) => (form.span(), text, Some(*rest)),
        });
        let forms = empty.chain(forms).filter_map(|(span, text, rest)| {
            let pieces = at(span.clone(), context.pieces("", text, ""), report)?;
            // It owns the bits past the layout's end too, so that it shows no value that has them.
            let form = template(pieces, u64::MAX, rest.unwrap_or(default));
            if rest.is_some_and(|rest| rest != form.fixed || rest >> context.bits != 0) {
                return report.fail(span, "these bits lie in a slot or outside the layout");
            }
            if style.is_some() && slots_overlap(&form) {
                return report.fail(span, "two slots of this form overlap");
            }
            // What is only read comes last, so it cannot take the text of what is written.
            if style.is_some() {
                spellings.push((span, form.pieces));
            }
            Some(form)
        });
        let forms = forms.keep_all();
        if forms.is_empty() && self.item.is_none() && self.union.is_none() && report.is_clean() {
            report.error(span, "a notation needs `forms`, `item` or `union`");
        }
        let list = self.item.as_ref().and_then(|item| {
            ListResolver { definition: self, style, context, default }.resolve(item, report)
        });
        let union = self.union.as_ref().and_then(|union| union.resolve(context, report));
        Notation { style, default, forms, list, union }
    }
}

impl UnionDef {
    fn resolve(&self, context: &Context<'_>, report: &Report) -> Option<Union> {
        let base = at(self.base.span(), context.slot(self.base.get_ref()), report)?;
        if base.bits.mask() != u128::from(base.max) || base.digits.is_none() {
            let message = "the base must start at bit 0, count from 0 and take numbers";
            return report.fail(self.base.span(), message);
        }
        let flags = context.sets.fitting(
            self.flags.get_ref(),
            base.max.saturating_add(1),
            1 << (context.bits - 1),
        );
        let flags = at(self.flags.span(), flags, report)?;
        if !flags.entries().all(|(_, flag)| flag.is_power_of_two()) {
            return report.fail(self.flags.span(), "each flag must be one bit");
        }
        Some(Union { base, flags })
    }
}

struct ListResolver<'a> {
    definition: &'a NotationDef,
    style: Option<Style>,
    context: &'a Context<'a>,
    default: u64,
}

impl ListResolver<'_> {
    fn resolve(&self, item: &Name, report: &Report) -> Option<ItemList> {
        let NotationDef { prefix, suffix, join, also_join, order, .. } = self.definition;
        let mut fields: Vec<_> = self.context.fields.iter().collect();
        let rank = |name| order.iter().position(|other| other == name).unwrap_or(order.len());
        fields.sort_by_key(|&(name, field)| (field.spare, rank(name)));

        let (mut items, mut other_items, mut spellings) = (Vec::new(), Vec::new(), Vec::new());
        let mut required = 0;
        for (name, field) in fields {
            let Some(label) = self.style.map_or(Some(name), |style| field.label(style)) else {
                continue;
            };
            let template = at(label.span(), self.item(item, name, label, field), report)?;
            spellings.push((label.span(), template.pieces));
            required |= if field.required { template.owns } else { 0 };
            items.push(template);
            if let Some(item) = &self.definition.saturating_item {
                let template = at(item.span(), self.item(item, name, label, field), report)?;
                let template = with_slots(template, |slot| Slot { saturates: true, ..slot });
                spellings.push((item.span(), template.pieces));
                other_items.push(template);
            }
        }
        check_distinct(&spellings, report);
        if items.is_empty() {
            return report.fail(item.span(), "no field has a name in this style");
        }
        Some(ItemList {
            prefix: at(item.span(), self.context.pieces("", prefix, ""), report)?,
            items: items.keep_all(),
            other_items: other_items.keep_all(),
            required,
            joins: [join].into_iter().chain(also_join).keep_texts(),
            suffix: at(item.span(), self.context.pieces("", suffix, ""), report)?,
            full_when_empty: self.definition.full_when_empty,
            last_wins: self.definition.last_wins,
        })
    }

    fn item(
        &self,
        item: &Name,
        name: &Name,
        label: &Name,
        field: &FieldDef,
    ) -> Result<Template, String> {
        // A field's name in a style may itself hold the slot, so that flags and values can mix.
        let text = item.get_ref().replace("{name}", label.get_ref());
        let NotationDef { prefix, join, below_max, .. } = self.definition;
        let pieces =
            self.context.pieces(prefix, &text.replace("{value", &format!("{{{name}")), join)?;
        let owns = field.at.get_ref().mask() as u64;
        // An item without a slot is a flag: to name it is to turn it from its default.
        let template = template(pieces, owns, !self.default);
        if template.fixed_mask.count_ones() > 1 {
            return Err(format!("`{name}` has several bits, so its item needs a `{{value}}`"));
        }
        if slots(template.pieces).any(|slot| slot.bits != *field.at.get_ref()) {
            return Err(format!("the item for `{name}` may show no other bits"));
        }
        let is_below_max = *below_max && self.default & owns == owns;
        Ok(with_slots(template, |slot| Slot { max: slot.max - u64::from(is_below_max), ..slot }))
    }
}

fn slots_overlap(form: &Template) -> bool {
    let masks = || slots(form.pieces).map(|slot| slot.bits.mask());
    masks().map(u128::count_ones).sum::<u32>()
        != masks().fold(0, |all, mask| all | mask).count_ones()
}

/// `template` with each slot changed.
fn with_slots(template: Template, change: impl Fn(Slot) -> Slot) -> Template {
    let pieces = template.pieces.iter().map(|&piece| match piece.token {
        TemplateToken::Slot { slot } => {
            TemplatePiece { token: TemplateToken::Slot { slot: change(slot) }, ..piece }
        }
        _ => piece,
    });
    Template { pieces: pieces.keep_all(), ..template }
}
