//! Expands each instruction's line to its mnemonics, and each mnemonic to its forms.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{Form, Register, Shape};

use super::Context;
use super::effects::Behaviours;
use super::formats::Format;
use super::phrases::Template;
use super::rivals::Rivalry;
use super::schema::{Encoding, Instruction, Signature};
use super::shapes::{ModalShape, Placement, Shapes};
use super::signatures::Drafter;
use super::{editions, signatures};
use crate::report::{Name, Spanned, suggestion};

/// One mnemonic.
pub struct Row {
    pub name: Name,
    pub aliases: Vec<Name>,
    pub behaviour: usize,
    pub forms: Vec<Form>,
    /// Its forms in each edition that gives it another signature, by the edition's index.
    pub revised: HashMap<usize, Vec<Form>>,
    placements: Placed,
    revised_placements: Vec<(usize, Placed)>,
}

/// Each encoding's index in [`Rows::placements`], and the opcode in place.
type Placed = Vec<(usize, u128)>;

/// Each encoding's index in [`Rows::placements`], what it adds to the opcode, and its format.
type Unplaced<'a> = Vec<(usize, u64, &'a Format)>;

/// What makes one placement another: family, `signature`, encoding, variant with the length of its
/// list, bareness, features and reads.
type PlacementKey = (String, String, usize, (usize, usize), (bool, u16), &'static [Register]);

/// The most mnemonics, forms and shapes. Tables count them in 16 bits, and keep two numbers back.
pub const MAX_COUNT: usize = u16::MAX as usize - 2;

/// Every instruction, with what its forms are made of.
pub struct Rows<'a> {
    cx: Context<'a>,
    pub rows: Vec<Row>,
    pub shapes: Vec<ModalShape>,
    /// Longest first.
    pub suffixes: Vec<&'a str>,
    pub behaviours: Behaviours<'a>,
    pub drafter: Drafter<'a>,
    pub shaper: Shapes<'a>,
    rivalry: Rivalry,
    placements: Vec<Placement<'a>>,
    placement_indices: HashMap<PlacementKey, Option<usize>>,
    shape_indices: HashMap<(usize, Option<usize>), Option<usize>>,
    /// How many forms there are so far, in all editions.
    form_count: usize,
}

/// A family with the format of each encoding.
struct Encodings<'a> {
    name: &'a Name,
    effects: &'a [Name],
    list: Vec<(Encoding, &'a Format)>,
}

impl<'a> Rows<'a> {
    pub fn resolve(cx: Context<'a>) -> Self {
        let mut encodings =
            cx.schema.families.entries.values().flat_map(|family| &family.encodings);
        let suffixes: IndexSet<_> =
            encodings.clone().filter_map(|it| it.get_ref().suffix.as_deref()).collect();
        let mut all = Self {
            cx,
            rows: Vec::new(),
            shapes: Vec::new(),
            suffixes: suffixes.into_iter().collect(),
            behaviours: Behaviours::new(cx),
            drafter: Drafter::new(cx),
            shaper: Shapes::new(cx),
            rivalry: Rivalry::default(),
            placements: Vec::new(),
            placement_indices: HashMap::new(),
            shape_indices: HashMap::new(),
            form_count: 0,
        };
        all.suffixes.sort_by_key(|suffix| Reverse(suffix.len()));
        if let Some(extra) = encodings.find(|it| {
            it.get_ref()
                .suffix
                .as_deref()
                .is_some_and(|it| all.suffixes.get(usize::from(Form::NO_SUFFIX)) == Some(&it))
        }) {
            cx.report
                .error(extra.span(), format!("there are at most {} suffixes", Form::NO_SUFFIX));
        }
        for (family, instructions) in &cx.schema.instructions {
            let Some(encodings) = all.encodings(family) else { continue };
            for (name, written) in instructions {
                all.add_rows(name, written, &encodings);
            }
        }
        if cx.schema.has_phrases() {
            all.join_namesakes();
        }
        _ = (0..all.rows.len()).try_for_each(|row| all.add_forms(row));
        all
    }

    /// The forms of the usual edition, each with its row.
    pub fn forms(&self) -> impl Iterator<Item = (&Row, &Form)> {
        self.rows.iter().flat_map(|row| row.forms.iter().map(move |form| (row, form)))
    }

    /// The shape of `form` in the usual mode.
    pub fn shape(&self, form: &Form) -> &'static Shape {
        self.shapes[usize::from(form.shape)].by_mode[0]
    }

    /// Makes one row of all that have the same mnemonic, with the shortest forms first.
    fn join_namesakes(&mut self) {
        let mut joined = IndexMap::<String, Row>::new();
        for row in std::mem::take(&mut self.rows) {
            let Some(first) = joined.get_mut(row.name.get_ref()) else {
                joined.insert(row.name.to_string(), row);
                continue;
            };
            if !(first.revised_placements.is_empty() && row.revised_placements.is_empty()) {
                let message = "an edition cannot change a mnemonic that several rows have";
                self.cx.report.error(row.name.span(), message);
            }
            let format = |&(placement, _): &(usize, u128)| self.placements[placement].format;
            first.aliases.extend(row.aliases);
            first.placements.extend(row.placements);
            first.placements.sort_by_key(|placed| format(placed).bits);
            let formats: Vec<_> = first.placements.iter().map(format).collect();
            let both = self.behaviours.join(&row.name, [first.behaviour, row.behaviour], &formats);
            first.behaviour = both.unwrap_or(first.behaviour);
        }
        self.rows = joined.into_values().collect();
    }

    /// Gives `None` once there are too many forms.
    fn add_forms(&mut self, row: usize) -> Option<()> {
        self.rows[row].forms = self.expand(row, self.rows[row].placements.clone())?;
        for (edition, placements) in std::mem::take(&mut self.rows[row].revised_placements) {
            let revised = self.expand(row, placements)?;
            let Row { name, forms, .. } = &self.rows[row];
            if !editions::decode_alike(forms, &revised, self) {
                let message = format!("an edition changes which bits identify `{name}`");
                self.cx.report.error(name.span(), message);
            }
            self.rows[row].revised.insert(edition, revised);
        }
        Some(())
    }

    /// A format needs no family to be the only encoding of the instructions under its name.
    fn encodings(&self, name: &'a Name) -> Option<Encodings<'a>> {
        let (schema, text) = (self.cx.schema, name.get_ref());
        let is_plain = schema.families.get(text).is_none() && schema.formats.get(text).is_some();
        let family =
            if is_plain { None } else { Some(schema.families.find(name, self.cx.report)?) };
        let own =
            [Spanned::new(name.span(), Encoding { format: text.clone(), ..Encoding::default() })];
        let written =
            family.map(|it| it.encodings.as_slice()).filter(|it| !it.is_empty()).unwrap_or(&own);
        let list = written.iter().map(|encoding| {
            let format = Name::new(encoding.span(), encoding.get_ref().format.clone());
            self.cx.schema.formats.find(&format, self.cx.report)?;
            Some((encoding.get_ref().clone(), self.cx.formats.get(format.get_ref())?))
        });
        Some(Encodings {
            name,
            effects: family.map_or(&[], |it| &it.effects),
            list: list.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?,
        })
    }

    fn add_rows(
        &mut self,
        name: &Name,
        written: &Instruction,
        encodings: &Encodings<'a>,
    ) -> Option<()> {
        let (behaviour, placements) =
            self.placements(name, written, &written.signature, encodings)?;
        let mut revised = Vec::new();
        for (index, edition) in self.cx.schema.editions.entries.values().enumerate() {
            if let Some(call) = edition.signatures.get(name) {
                revised.push((index, self.placements(name, written, call, encodings)?.1));
            }
        }
        for member in self.cx.series_members(name, self.rows.len())? {
            let op = written.op.get_ref().saturating_add(member.op);
            let revised_placements = revised
                .iter()
                .map(|(index, placements)| Some((*index, self.place(placements, op, written)?)))
                .collect::<Option<_>>();
            self.rows.push(Row {
                name: member.spell(name),
                aliases: written.aliases.iter().map(|alias| member.spell(alias)).collect(),
                behaviour,
                forms: Vec::new(),
                revised: HashMap::new(),
                revised_placements: revised_placements?,
                placements: self.place(&placements, op, written)?,
            });
        }
        Some(())
    }

    fn place(&self, placements: &Unplaced<'_>, op: u64, written: &Instruction) -> Option<Placed> {
        let place = |&(placement, offset, format): &(usize, u64, &Format)| {
            let Some(op) = op.checked_add(offset).filter(|&op| format.op.holds(op)) else {
                let (bits, name) = (format.op.width(), &format.name);
                let message =
                    format!("the opcode does not fit in the {bits} bits that `{name}` has for it");
                return self.cx.report.fail(written.op.span(), message);
            };
            Some((placement, format.op.place(op)))
        };
        placements.iter().map(place).collect()
    }

    /// The behaviour and the encodings of a row whose signature is `call`.
    fn placements(
        &mut self,
        name: &Name,
        written: &Instruction,
        call: &Name,
        encodings: &Encodings<'a>,
    ) -> Option<(usize, Unplaced<'a>)> {
        let head = Name::new(
            call.span(),
            call.get_ref().split_whitespace().next().unwrap_or_default().into(),
        );
        let signature = signatures::flatten(&head, self.cx.schema, self.cx.report)?;
        let others = signature.or.iter();
        let (names, others): (Vec<_>, Vec<_>) = others
            .filter_map(|name| {
                Some((name, signatures::flatten(name, self.cx.schema, self.cx.report)?))
            })
            .unzip();
        let names = [&head].into_iter().chain(names);
        let names: Vec<_> = names
            .filter_map(|name| self.cx.schema.signatures.entries.get_key_value(name))
            .collect();
        let variants: Vec<_> = [&signature].into_iter().chain(&others).collect();
        self.check_names(&variants, written, encodings);

        let formats: Vec<_> = encodings.list.iter().map(|(_, format)| *format).collect();
        // The first is the instruction's. The others only tell rules what each variant reads.
        // Definitions that list no roles may use any.
        if let Some(role) =
            written.role.as_ref().filter(|_| !self.cx.schema.roles.entries.is_empty())
        {
            self.cx.schema.roles.find(role, self.cx.report);
        }
        let behaviours = variants.iter().map(|signature| {
            let effects: Vec<_> = encodings
                .effects
                .iter()
                .chain(&signature.effects)
                .chain(&written.effects)
                .collect();
            self.behaviours.resolve(
                name,
                &effects,
                written.role.as_ref().map(Name::get_ref),
                &formats,
            )
        });
        let behaviours: Vec<_> = behaviours.collect::<Option<_>>()?;

        let mut placements = Vec::new();
        for (index, (encoding, format)) in encodings.list.iter().enumerate() {
            let is_in = |lists: &[&Vec<Name>]| {
                lists.iter().copied().flatten().any(|tag| *tag.get_ref() == encoding.tag)
            };
            let needs = self
                .cx
                .schema
                .feature_set(written.needs.iter().chain(&encoding.needs), self.cx.report);
            let wanted = variants
                .iter()
                .enumerate()
                .filter(|(_, it)| !is_in(&[&it.without, &written.without]));
            let wanted = wanted.flat_map(|(variant, signature)| {
                let lengths = self.drafter.operands.list_lengths(format, signature, call);
                lengths.into_iter().map(move |length| (variant, signature, length))
            });
            for (variant, signature, length) in wanted.collect::<Vec<_>>() {
                let is_bare = encoding.bare || is_in(&[&signature.bare, &written.bare]);
                let reads = self.behaviours.get(behaviours[variant]).reads;
                let key = (
                    encodings.name.to_string(),
                    call.to_string(),
                    index,
                    (variant, length),
                    (is_bare, needs),
                    reads,
                );
                if !self.placement_indices.contains_key(&key) {
                    let new =
                        self.placement(encoding, format, (signature, length), call, is_bare, reads);
                    self.placement_indices
                        .insert(key.clone(), new.as_ref().and(Some(self.placements.len())));
                    self.placements.extend(new.map(|it| Placement {
                        needs,
                        signature: names[variant].0.get_ref(),
                        ..it
                    }));
                }
                let placement = self.placement_indices[&key];
                placements.extend(placement.map(|placement| (placement, encoding.op, *format)));
            }
        }
        if placements.is_empty() && self.cx.report.is_clean() {
            return self.cx.report.fail(name.span(), format!("`{name}` is left with no encoding"));
        }
        Some((behaviours[0], placements))
    }

    /// A modifier or a tag need not apply to every encoding, but must to some.
    fn check_names(
        &mut self,
        signatures: &[&Signature],
        written: &Instruction,
        encodings: &Encodings<'_>,
    ) {
        let family = encodings.name;
        for name in signatures.iter().flat_map(|it| it.modifiers.iter().flatten()) {
            if !self.cx.formats.values().any(|format| format.modifiers.contains_key(name))
                && !name.get_ref().ends_with(signatures::MAYBE)
            {
                let known = self.cx.formats.values().flat_map(|format| format.modifiers.keys());
                let hint = suggestion(name.get_ref(), known.map(AsRef::as_ref));
                self.cx
                    .report
                    .error(name.span(), format!("no format has a modifier `{name}`{hint}"));
            }
        }
        for tag in written.without.iter().chain(&written.bare) {
            if !encodings.list.iter().any(|(encoding, _)| encoding.tag == *tag.get_ref()) {
                self.cx
                    .report
                    .error(tag.span(), format!("no encoding of `{family}` has the tag `{tag}`"));
            }
        }
        for tag in signatures.iter().flat_map(|it| it.without.iter().chain(&it.bare)) {
            if !self
                .cx
                .schema
                .families
                .entries
                .values()
                .flat_map(|it| &it.encodings)
                .any(|it| it.get_ref().tag == *tag.get_ref())
            {
                self.cx.report.error(tag.span(), format!("no encoding has the tag `{tag}`"));
            }
        }
    }

    fn placement(
        &mut self,
        encoding: &Encoding,
        format: &'a Format,
        (signature, list_length): (&Signature, usize),
        call: &Name,
        is_bare: bool,
        reads: &'static [Register],
    ) -> Option<Placement<'a>> {
        let width = self.widest_type(signature, call);
        if width <= encoding.wider_than || encoding.widest.is_some_and(|widest| width > widest) {
            return None;
        }
        let drafts = (0..self.cx.schema.modes.len().max(1))
            .map(|mode| self.drafter.draft(format, signature, call, mode, list_length))
            .collect::<Option<_>>()?;
        let suffix = encoding
            .suffix
            .as_ref()
            .and_then(|suffix| self.suffixes.iter().position(|it| it == suffix));
        Some(Placement {
            format,
            drafts,
            call: call.clone(),
            reads,
            suffix: suffix.map(|index| index as u8),
            is_bare,
            needs: 0,
            signature: "",
            templates: Template::all_of(signature, call),
        })
    }

    /// The most registers that a type named by the signature or its arguments takes, in any mode.
    fn widest_type(&self, signature: &Signature, call: &Name) -> u8 {
        let words = signature
            .operands
            .iter()
            .flatten()
            .chain([call])
            .flat_map(|text| text.get_ref().split_whitespace().skip(1));
        words.filter_map(|word| self.cx.schema.types.get(word)?.registers).max().unwrap_or(1)
    }

    /// A placement that is the first of a pair has a form for each second; a second has none of its own.
    fn expand(&mut self, row: usize, placements: Placed) -> Option<Vec<Form>> {
        let mut forms = Vec::new();
        let pairs = &self.cx.schema.pairs.entries;
        for (placement, opcode) in placements {
            let format = self.placements[placement].format.name;
            let (partners, rules) = match pairs.values().find(|pair| pair.first.get_ref() == format)
            {
                Some(pair) => (
                    self.in_format(pair.second.get_ref()).map(Some).collect(),
                    pair.rules.as_slice(),
                ),
                None if pairs.values().any(|pair| pair.second.get_ref() == format) => continue,
                None => (vec![None], &[][..]),
            };
            for partner in partners {
                let second = partner.map(|(_, placement, _)| placement);
                self.form_count += 1;
                if self.form_count > MAX_COUNT {
                    let message = format!("an instruction set has at most {MAX_COUNT} forms");
                    return self.cx.report.fail(self.rows[row].name.span(), message);
                }
                let shape = *self.shape_indices.entry((placement, second)).or_insert_with(|| {
                    let both = [placement].into_iter().chain(second);
                    let both: Vec<_> = both.map(|index| &self.placements[index]).collect();
                    self.shapes.push(self.shaper.resolve(&both, rules)?);
                    Some(self.shapes.len() - 1)
                });
                let Some(index) = shape else { continue };
                let ModalShape { bits, by_mode, .. } = &self.shapes[index];
                let bits = bits | opcode | partner.map_or(0, |(_, _, opcode)| opcode);
                let partner = partner.map(|(row, ..)| row as u16);
                forms.push(Form::new(bits, index as u16, row as u16, partner, by_mode[0].suffix));
            }
        }
        self.rivalry.note(&mut forms, &self.shapes);
        Some(forms)
    }

    /// The row, placement and opcode of each instruction that has this format.
    fn in_format(&self, format: &str) -> impl Iterator<Item = (usize, usize, u128)> {
        let all = self.rows.iter().enumerate().flat_map(|(index, row)| {
            row.placements.iter().map(move |&(placement, opcode)| (index, placement, opcode))
        });
        all.filter(move |&(_, placement, _)| self.placements[placement].format.name == format)
    }
}
