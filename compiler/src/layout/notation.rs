//! `styles.STYLE` and `also.NAME`: one way to write an immediate.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::immediate::{DefaultDef, FieldDef};
use super::template::{Context, Slot, Template, TemplatePiece, may_coincide};
use super::value_names::ValueNames;
use crate::emit::{Shared, mirror};
use crate::report::{Name, Report, Span};

mirror! {
    #[derive(Copy, PartialEq, Eq, Hash, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Style { Asm, Mir, Ptx }

    struct Notation {
        style: Option<Style>,
        default: u64,
        forms: Vec<Template>,
        list: Option<ItemList>,
        union: Option<Union>,
    }

    struct ItemList {
        prefix: Vec<TemplatePiece>,
        items: Vec<Template>,
        other_items: Vec<Template>,
        required: u64,
        joins: Vec<String>,
        suffix: Vec<TemplatePiece>,
        full_when_empty: bool,
        last_wins: bool,
    }

    struct Union { base: Slot, flags: Shared<ValueNames> }
}

#[derive(Default, Deserialize)]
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
#[serde(untagged, expecting = "a form is \"text\", or [\"text\", its other bits]")]
enum FormDef {
    Text(String),
    WithBits(String, u64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UnionDef {
    base: Name,
    flags: Name,
}

/// The pieces of a form or an item, and where they are defined.
pub type Spelling = (Span, Vec<TemplatePiece>);

/// Refuses text that two templates would both read.
pub fn check_distinct(spellings: &[Spelling], report: &mut Report) {
    for (index, (span, pieces)) in spellings.iter().enumerate() {
        let mut earlier = spellings[..index].iter();
        if let Some((other, _)) = earlier.find(|(_, other)| may_coincide(pieces, other)) {
            let line = report.place(other.start).line;
            report.error(span.clone(), format!("line {line} already gives this text a meaning"));
        }
    }
}

fn at<T>(span: Span, result: Result<T, String>, report: &mut Report) -> Option<T> {
    result.map_err(|message| report.error(span, message)).ok()
}

impl NotationDef {
    pub fn resolve(
        &self,
        style: Option<Style>,
        span: Span,
        context: &Context<'_>,
        spellings: &mut Vec<Spelling>,
        report: &mut Report,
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
            let form = Template::new(pieces, u64::MAX, rest.unwrap_or(default));
            if rest.is_some_and(|rest| rest != form.fixed || rest >> context.bits != 0) {
                return report.fail(span, "these bits lie in a slot or outside the layout");
            }
            if style.is_some() && form.slots_overlap() {
                return report.fail(span, "two slots of this form overlap");
            }
            // What is only read comes last, so it cannot take the text of what is written.
            if style.is_some() {
                spellings.push((span, form.pieces.clone()));
            }
            Some(form)
        });
        let forms: Vec<_> = forms.collect();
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
    fn resolve(&self, context: &Context<'_>, report: &mut Report) -> Option<Union> {
        let base = at(self.base.span(), context.slot(self.base.get_ref()), report)?;
        if base.bits.mask() != base.max.into() || base.digits.is_none() {
            let message = "the base must start at bit 0, count from 0 and take numbers";
            return report.fail(self.base.span(), message);
        }
        let flags =
            context.sets.fitting(self.flags.get_ref(), base.max + 1, 1 << (context.bits - 1));
        let flags = at(self.flags.span(), flags, report)?.shared.clone();
        if !flags.values.iter().all(|flag| flag.is_power_of_two()) {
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
    fn resolve(&self, item: &Name, report: &mut Report) -> Option<ItemList> {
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
            spellings.push((label.span(), template.pieces.clone()));
            required |= if field.required { template.owns } else { 0 };
            items.push(template);
            if let Some(item) = &self.definition.saturating_item {
                let mut template = at(item.span(), self.item(item, name, label, field), report)?;
                template.slots_mut().for_each(|slot| slot.saturates = true);
                spellings.push((item.span(), template.pieces.clone()));
                other_items.push(template);
            }
        }
        check_distinct(&spellings, report);
        if items.is_empty() {
            return report.fail(item.span(), "no field has a name in this style");
        }
        Some(ItemList {
            prefix: at(item.span(), self.context.pieces("", prefix, ""), report)?,
            items,
            other_items,
            required,
            joins: [join].into_iter().chain(also_join).cloned().collect(),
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
        let mut template = Template::new(pieces, owns, !self.default);
        if template.fixed_mask.count_ones() > 1 {
            return Err(format!("`{name}` has several bits, so its item needs a `{{value}}`"));
        }
        if template.slots_mut().any(|slot| slot.bits != *field.at.get_ref()) {
            return Err(format!("the item for `{name}` may show no other bits"));
        }
        if *below_max && self.default & owns == owns {
            template.slots_mut().for_each(|slot| slot.max -= 1);
        }
        Ok(template)
    }
}
