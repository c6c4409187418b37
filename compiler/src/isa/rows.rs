//! Expands each instruction's line to its mnemonics, and each mnemonic to its forms.

use std::collections::HashMap;

use toml::Spanned;

use super::Resolver;
use super::formats::Format;
use super::model::Form;
use super::schema::{Encoding, Family, Instruction, Signature};
use super::shapes::{Part, Shapes};
use super::{editions, signatures};
use crate::report::Name;

/// One mnemonic.
pub struct Row {
    pub name: Name,
    pub aliases: Vec<Name>,
    pub behaviour: usize,
    pub forms: Vec<Form>,
    /// Its forms in each edition that gives it another signature, by the edition's index.
    pub revised: HashMap<usize, Vec<Form>>,
    parts: Parts,
    revised_parts: Vec<(usize, Parts)>,
}

/// Each encoding's index in [`Rows::parts`], and the opcode in place.
type Parts = Vec<(usize, u128)>;

/// Each encoding's index in [`Rows::parts`], what it adds to the opcode, and its format.
type Unplaced<'a> = Vec<(usize, u64, &'a Format)>;

/// What makes one part another: family, `signature`, encoding, variant with the length of its
/// list, bareness, features and reads.
type PartKey = (String, String, usize, (usize, usize), (bool, u16), Vec<super::model::Register>);

#[derive(Default)]
pub struct Rows<'a> {
    pub rows: Vec<Row>,
    pub shapes: Vec<Shapes>,
    parts: Vec<Part<'a>>,
    part_indices: HashMap<PartKey, Option<usize>>,
    shape_indices: HashMap<(usize, Option<usize>), Option<usize>>,
}

/// A family with the format of each encoding.
struct Encodings<'a> {
    name: &'a Name,
    family: &'a Family,
    list: Vec<(Encoding, &'a Format)>,
}

impl<'a> Resolver<'a> {
    pub fn rows(&mut self) -> Rows<'a> {
        let mut rows = Rows::default();
        for (family, instructions) in &self.schema.instructions {
            let Some(encodings) = self.encodings(family) else { continue };
            for (name, written) in instructions {
                self.add_rows(name, written, &encodings, &mut rows);
            }
        }
        for row in 0..rows.rows.len() {
            rows.rows[row].forms = self.forms(row, rows.rows[row].parts.clone(), &mut rows);
            for (edition, parts) in std::mem::take(&mut rows.rows[row].revised_parts) {
                let revised = self.forms(row, parts, &mut rows);
                let Row { name, forms, .. } = &rows.rows[row];
                if !editions::decode_alike(forms, &revised, &rows) {
                    let message = format!("an edition changes which bits identify `{name}`");
                    self.report.error(name.span(), message);
                }
                rows.rows[row].revised.insert(edition, revised);
            }
        }
        rows
    }

    fn encodings(&mut self, name: &'a Name) -> Option<Encodings<'a>> {
        let family = self.schema.families.find(name, self.report)?;
        let own = [Spanned::new(
            name.span(),
            Encoding { format: name.to_string(), ..Encoding::default() },
        )];
        let written = if family.encodings.is_empty() { &own } else { family.encodings.as_slice() };
        let list = written.iter().map(|encoding| {
            let format = Name::new(encoding.span(), encoding.get_ref().format.clone());
            self.schema.formats.find(&format, self.report)?;
            Some((encoding.get_ref().clone(), self.formats.get(format.get_ref())?))
        });
        Some(Encodings {
            name,
            family,
            list: list.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?,
        })
    }

    fn add_rows(
        &mut self,
        name: &Name,
        written: &Instruction,
        encodings: &Encodings<'a>,
        rows: &mut Rows<'a>,
    ) -> Option<()> {
        let (behaviour, parts) = self.parts(name, written, &written.signature, encodings, rows)?;
        let mut revised = Vec::new();
        for (index, edition) in self.schema.editions.entries.values().enumerate() {
            if let Some(call) = edition.signatures.get(name) {
                revised.push((index, self.parts(name, written, call, encodings, rows)?.1));
            }
        }
        for member in self.series_members(name)? {
            let op = written.op.get_ref().saturating_add(member.op);
            let revised_parts = revised
                .iter()
                .map(|(index, parts)| Some((*index, self.place(parts, op, written)?)));
            rows.rows.push(Row {
                name: member.spell(name),
                aliases: written.aliases.iter().map(|alias| member.spell(alias)).collect(),
                behaviour,
                forms: Vec::new(),
                revised: HashMap::new(),
                revised_parts: revised_parts.collect::<Option<_>>()?,
                parts: self.place(&parts, op, written)?,
            });
        }
        Some(())
    }

    fn place(&mut self, parts: &Unplaced<'_>, op: u64, written: &Instruction) -> Option<Parts> {
        let place = |&(part, offset, format): &(usize, u64, &Format)| {
            let Some(op) = op.checked_add(offset).filter(|&op| format.op.holds(op)) else {
                let (bits, name) = (format.op.width(), &format.name);
                let message =
                    format!("the opcode does not fit in the {bits} bits that `{name}` has for it");
                return self.report.fail(written.op.span(), message);
            };
            Some((part, format.op.place(op)))
        };
        parts.iter().map(place).collect()
    }

    /// The behaviour and the encodings of a row whose signature is `call`.
    fn parts(
        &mut self,
        name: &Name,
        written: &Instruction,
        call: &Name,
        encodings: &Encodings<'a>,
        rows: &mut Rows<'a>,
    ) -> Option<(usize, Unplaced<'a>)> {
        let head = Name::new(
            call.span(),
            call.get_ref().split_whitespace().next().unwrap_or_default().into(),
        );
        let signature = signatures::flatten(&head, self.schema, self.report)?;
        let others: Vec<_> = signature
            .or
            .iter()
            .filter_map(|name| signatures::flatten(name, self.schema, self.report))
            .collect();
        let variants: Vec<_> = [&signature].into_iter().chain(&others).collect();
        self.check_names(&variants, written, encodings);

        let formats: Vec<_> = encodings.list.iter().map(|(_, format)| *format).collect();
        // The first is the instruction's. The others only tell rules what each variant reads.
        // Definitions that list no roles may use any.
        if let Some(role) = written.role.as_ref().filter(|_| !self.schema.roles.entries.is_empty())
        {
            self.schema.roles.find(role, self.report);
        }
        let behaviours = variants.iter().map(|signature| {
            let effects: Vec<_> = encodings
                .family
                .effects
                .iter()
                .chain(&signature.effects)
                .chain(&written.effects)
                .collect();
            self.behaviour(name, &effects, written.role.as_ref().map(Name::get_ref), &formats)
        });
        let behaviours: Vec<_> = behaviours.collect::<Option<_>>()?;

        let mut parts = Vec::new();
        for (index, (encoding, format)) in encodings.list.iter().enumerate() {
            let is_in = |lists: &[&Vec<Name>]| {
                lists.iter().copied().flatten().any(|tag| *tag.get_ref() == encoding.tag)
            };
            let needs =
                self.schema.feature_set(written.needs.iter().chain(&encoding.needs), self.report);
            let wanted = variants
                .iter()
                .enumerate()
                .filter(|(_, it)| !is_in(&[&it.without, &written.without]));
            let wanted = wanted.flat_map(|(variant, signature)| {
                let lengths = self.list_lengths(format, signature, call);
                lengths.into_iter().map(move |length| (variant, signature, length))
            });
            for (variant, signature, length) in wanted.collect::<Vec<_>>() {
                let is_bare = encoding.bare || is_in(&[&signature.bare, &written.bare]);
                let reads = self.behaviours[behaviours[variant]].reads.clone();
                let key = (
                    encodings.name.to_string(),
                    call.to_string(),
                    index,
                    (variant, length),
                    (is_bare, needs),
                    reads.clone(),
                );
                let part = *rows.part_indices.entry(key).or_insert_with(|| {
                    let variant = (*signature, length);
                    let part =
                        self.part(encoding, format, variant, call, is_bare, reads.clone())?;
                    rows.parts.push(Part { needs, ..part });
                    Some(rows.parts.len() - 1)
                });
                parts.extend(part.map(|part| (part, encoding.op, *format)));
            }
        }
        if parts.is_empty() && self.report.is_clean() {
            return self.report.fail(name.span(), format!("`{name}` is left with no encoding"));
        }
        Some((behaviours[0], parts))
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
            let is_known = self.formats.values().any(|format| format.modifiers.contains_key(name));
            if !is_known && !name.get_ref().ends_with(signatures::MAYBE) {
                self.report.error(name.span(), format!("no format has a modifier `{name}`"));
            }
        }
        for tag in written.without.iter().chain(&written.bare) {
            if !encodings.list.iter().any(|(encoding, _)| encoding.tag == *tag.get_ref()) {
                self.report
                    .error(tag.span(), format!("no encoding of `{family}` has the tag `{tag}`"));
            }
        }
        for tag in signatures.iter().flat_map(|it| it.without.iter().chain(&it.bare)) {
            if !self
                .schema
                .families
                .entries
                .values()
                .flat_map(|it| &it.encodings)
                .any(|it| it.get_ref().tag == *tag.get_ref())
            {
                self.report.error(tag.span(), format!("no encoding has the tag `{tag}`"));
            }
        }
    }

    fn part(
        &mut self,
        encoding: &Encoding,
        format: &'a Format,
        (signature, list_length): (&Signature, usize),
        call: &Name,
        is_bare: bool,
        reads: Vec<super::model::Register>,
    ) -> Option<Part<'a>> {
        let width = self.widest_type(signature, call);
        if width <= encoding.wider_than || encoding.widest.is_some_and(|widest| width > widest) {
            return None;
        }
        let drafts = (0..self.schema.modes.len().max(1))
            .map(|mode| self.draft(format, signature, call, mode, list_length))
            .collect::<Option<_>>()?;
        let suffix = encoding
            .suffix
            .as_ref()
            .and_then(|suffix| self.suffixes.iter().position(|it| it == suffix));
        Some(Part {
            format,
            drafts,
            call: call.clone(),
            reads,
            suffix: suffix.map(|index| index as u8),
            is_bare,
            needs: 0,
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
        words.filter_map(|word| self.schema.types.get(word)?.registers).max().unwrap_or(1)
    }

    /// A part that is the first of a pair has a form for each second; a second has none of its own.
    fn forms(&mut self, row: usize, parts: Parts, rows: &mut Rows<'a>) -> Vec<Form> {
        let mut forms = Vec::new();
        let pairs = &self.schema.pairs.entries;
        for (part, opcode) in parts {
            let format = &rows.parts[part].format.name;
            let (partners, rules) = match pairs.values().find(|pair| pair.first.get_ref() == format)
            {
                Some(pair) => (
                    rows.in_format(pair.second.get_ref()).map(Some).collect(),
                    pair.rules.as_slice(),
                ),
                None if pairs.values().any(|pair| pair.second.get_ref() == format) => continue,
                None => (vec![None], &[][..]),
            };
            for partner in partners {
                let second = partner.map(|(_, part, _)| part);
                let shape = *rows.shape_indices.entry((part, second)).or_insert_with(|| {
                    let parts: Vec<_> =
                        [part].into_iter().chain(second).map(|index| &rows.parts[index]).collect();
                    rows.shapes.push(self.shapes(&parts, rules)?);
                    Some(rows.shapes.len() - 1)
                });
                let Some(shape) = shape else { continue };
                let bits =
                    rows.shapes[shape].bits | opcode | partner.map_or(0, |(_, _, opcode)| opcode);
                forms.push(Form {
                    bits,
                    shape: shape as u16,
                    row: row as u16,
                    partner: partner.map(|(row, ..)| row as u16),
                    suffix: rows.shapes[shape].by_mode[0].suffix,
                });
            }
        }
        forms
    }

    /// Every way to fill in the `{series}` of a name.
    fn series_members(&mut self, name: &Name) -> Option<Vec<Member>> {
        let mut members = vec![Member::default()];
        for series in
            name.get_ref().split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or(rest))
        {
            let items =
                self.schema.series.find(&Name::new(name.span(), series.into()), self.report)?;
            let extend = |member: &Member, (text, op): (&Name, &u64)| Member {
                op: member.op.saturating_add(*op),
                texts: [member.texts.as_slice(), &[(format!("{{{series}}}"), text.to_string())]]
                    .concat(),
            };
            members = members
                .iter()
                .flat_map(|member| items.iter().map(|item| extend(member, item)))
                .collect();
        }
        Some(members)
    }
}

impl Rows<'_> {
    /// The row, part and opcode of each instruction that has this format.
    fn in_format(&self, format: &str) -> impl Iterator<Item = (usize, usize, u128)> {
        let all = self.rows.iter().enumerate().flat_map(|(index, row)| {
            row.parts.iter().map(move |&(part, opcode)| (index, part, opcode))
        });
        all.filter(move |&(_, part, _)| self.parts[part].format.name == format)
    }
}

/// One of the instructions that a name with `{series}` in it stands for.
#[derive(Default)]
struct Member {
    op: u64,
    texts: Vec<(String, String)>,
}

impl Member {
    fn spell(&self, name: &Name) -> Name {
        Name::new(
            name.span(),
            self.texts
                .iter()
                .fold(name.to_string(), |name, (series, text)| name.replace(series, text)),
        )
    }
}
