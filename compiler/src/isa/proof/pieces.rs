//! The values of each operand and modifier that are worth trying.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;
use std::rc::Rc;

use isaform_core::table::{
    Choice, Codes, Condition, Field, Form, Isa, Kind, Layout, Meaning, ModifierSlot, ModifierStyle,
    Number, OperandSlot, Presence, Separator, Shape,
};

use crate::layout::proof::typical_values;

/// Values for some bits of an encoding, and perhaps for its literal.
#[derive(Clone, Copy, PartialEq)]
pub struct Patch {
    pub mask: u128,
    bits: u128,
    literal: Option<u64>,
}

impl Patch {
    pub fn new(mask: u128, bits: u128) -> Self {
        Self { mask, bits: bits & mask, literal: None }
    }

    fn of(field: Field, value: u64) -> Self {
        Self::new(field.mask(), field.place(value))
    }

    /// Itself with `other` over it.
    fn and(self, other: Self) -> Self {
        let bits = self.bits & !other.mask | other.bits;
        Self { mask: self.mask | other.mask, bits, literal: other.literal.or(self.literal) }
    }

    /// Each way to set the bits of `mask`, counting up.
    pub fn each(mask: u128) -> impl Iterator<Item = Self> {
        let subsets = std::iter::successors(Some(0), move |&it: &u128| {
            Some(it.wrapping_sub(mask) & mask).filter(|&it| it != 0)
        });
        subsets.map(move |bits| Self::new(mask, bits))
    }

    pub fn apply(self, bits: u128, shape: &Shape) -> u128 {
        let (bits, start) = (bits & !self.mask | self.bits, 8 * u32::from(shape.size));
        self.literal.map_or(bits, |literal| {
            bits & !u128::MAX.unbounded_shl(start) | u128::from(literal).unbounded_shl(start)
        })
    }
}

/// An operand or a modifier in its place.
#[derive(Clone)]
pub struct Piece {
    /// The bits that it has, and those that it depends on.
    pub mask: u128,
    /// A value of each sort that it prints.
    pub typical: Rc<[Patch]>,
    /// The value with which it is not printed.
    pub omitted: Option<Patch>,
    /// Pieces of one kind have the same bits and the same sorts of value.
    pub kind: u64,
    /// A modifier has none.
    pub separator: Option<Separator>,
    pub is_structured: bool,
    /// Whether other fields say how it is written.
    pub is_dependent: bool,
    pub has_halves: bool,
    /// Whether it is the first operand after the joiner of a pair.
    pub starts_half: bool,
    /// Groups of values, each with a hash of all that decides how they are written and read.
    groups: Rc<[(u64, Vec<Patch>)]>,
    /// A hash of what the parser knows when it comes to it.
    place: u64,
}

#[derive(Default)]
pub struct Pieces {
    /// The words that read as a register, or start as one does.
    numbered_words: Vec<&'static str>,
    /// By the address of the slot.
    known: HashMap<*const (), Piece>,
    tried_pieces: HashSet<(*const (u64, Vec<Patch>), u64)>,
    tried_groups: HashSet<(u64, u64)>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Pieces {
    pub fn new(isa: &Isa) -> Self {
        let is_numbered = |word: &&str| {
            let mut rests = isa.prefixes.iter().filter_map(|it| word.strip_prefix(it.0.as_str()));
            rests.any(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        Self { numbered_words: isa.words.names().filter(is_numbered).collect(), ..Self::default() }
    }

    /// With `own`, no piece is like that of a form with another such number.
    pub fn of(&mut self, form: Form, shape: &'static Shape, own: Option<u16>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // What a piece depends on may be fixed or spare, and rivals can read it in their own way.
        let surroundings = |piece: &Piece| {
            let (fixed, spare) = (piece.mask & shape.fixed, piece.mask & !shape.owned);
            let rivals = form.rivals.have_other_syntax().then_some(std::ptr::from_ref(shape));
            (fixed, fixed & form.bits, spare, shape.syntax, rivals, own)
        };
        for (index, &slot) in shape.slots.iter().enumerate() {
            let piece = self
                .known
                .entry(std::ptr::from_ref(slot).cast())
                .or_insert_with(|| operand(&self.numbered_words, slot));
            let starts_half = form.partner().is_some() && index == usize::from(shape.own_operands);
            let is_due = index < form.rivals.fewest_operands() && index < shape.own_operands.into();
            let is_special = shape.special_operands >> index & 1;
            let place = hash((is_due, is_special, index == 0, slot.separator, surroundings(piece)));
            pieces.push(Piece {
                place,
                starts_half,
                kind: hash((piece.kind, starts_half, is_due, surroundings(piece))),
                ..piece.clone()
            });
        }
        for &slot in shape.modifiers {
            let piece =
                self.known.entry(std::ptr::from_ref(slot).cast()).or_insert_with(|| modifier(slot));
            pieces.push(Piece {
                place: hash(surroundings(piece)),
                kind: hash((piece.kind, surroundings(piece))),
                ..piece.clone()
            });
        }
        // A piece that shares bits with another may count on that to set them.
        let shared = pieces
            .iter()
            .fold((0, 0), |(once, twice), it: &Piece| (once | it.mask, twice | once & it.mask))
            .1;
        pieces.iter_mut().filter(|it| it.is_dependent).for_each(|it| {
            it.place ^= hash(it.mask & shared);
            it.kind ^= hash(it.mask & shared);
        });
        pieces
    }

    /// The values of `piece` whose like has not been tried in such a place.
    pub fn untried(&mut self, piece: &Piece) -> Vec<Patch> {
        let is_new = self.tried_pieces.insert((piece.groups.as_ptr(), piece.place));
        let groups = piece.groups.iter().take_while(|_| is_new);
        let untried = groups.filter(|(key, _)| self.tried_groups.insert((*key, piece.place)));
        untried.flat_map(|(_, values)| values).copied().collect()
    }
}

/// The values of one piece, while they are gathered.
#[derive(Default)]
struct Values {
    typical: Vec<Patch>,
    groups: Vec<(u64, Vec<Patch>)>,
    sorts: Vec<u64>,
}

impl Values {
    /// Adds values that are all typical.
    fn add(&mut self, key: u64, values: impl IntoIterator<Item = Patch>) {
        let values: Vec<_> = values.into_iter().collect();
        self.typical.extend(&values);
        self.groups.push((key, values));
        self.sorts.push(key);
    }

    fn into_piece(mut self, separator: Option<Separator>, omitted: Option<Patch>) -> Piece {
        self.typical.extend(omitted);
        self.typical.dedup();
        let mask = self.typical.iter().fold(0, |all, patch| all | patch.mask);
        Piece {
            mask,
            kind: hash((mask, self.sorts, separator, omitted.map(|it| it.bits))),
            typical: self.typical.into(),
            groups: self.groups.into(),
            omitted,
            separator,
            is_structured: false,
            is_dependent: false,
            has_halves: false,
            starts_half: false,
            place: 0,
        }
    }
}

/// The ends of each range of a condition.
fn satisfying(when: &Condition) -> impl Iterator<Item = Patch> + Clone {
    let ends = when
        .values
        .iter()
        .flat_map(|&(first, last)| [first, last].into_iter().take(1 + usize::from(first != last)));
    ends.map(|value| Patch::of(when.field, value))
}

fn operand(numbered_words: &[&str], slot: &'static OperandSlot) -> Piece {
    let mut values = Values::default();
    let has_halves = slot.cases().any(|case| {
        let mut choices = case.codes().into_iter().flat_map(|codes| codes.choices);
        !case.half.is_empty()
            || choices.any(|it| matches!(it.meaning, Meaning::Registers { half: Some(_), .. }))
    });
    let Kind::Selected { cases } = slot.kind else {
        case(numbered_words, slot, &mut values);
        let omitted = match slot.presence {
            Presence::Optional { code } => Some(Patch::of(slot.field, code)),
            _ => None,
        };
        let is_structured = matches!(slot.kind, Kind::Layout { .. });
        return Piece {
            is_structured,
            has_halves,
            ..values.into_piece(Some(slot.separator), omitted)
        };
    };
    let separator = slot.separator;
    for (when, slot) in cases {
        let mut own = Values::default();
        case(numbered_words, slot, &mut own);
        let Some(selected) = satisfying(when).next() else { continue };
        let key = hash((when.field, when.values, cases.len(), &own.sorts));
        // The operand alone may have to tell the value that selects it.
        let plain = own.typical.first().copied().into_iter();
        let each = plain.flat_map(|value| satisfying(when).map(move |it| value.and(it)));
        values.groups.push((key, each.collect()));
        values.sorts.push(key);
        // Plain registers are all alike, but signs and constants are written in several ways.
        let plain_count =
            if separator != Separator::Space && slot.sign_bits() == 0 { 2 } else { usize::MAX };
        values
            .typical
            .extend(own.typical.iter().take(plain_count).map(|value| value.and(selected)));
        let within = |all: Vec<Patch>| all.into_iter().map(|value| value.and(selected)).collect();
        values.groups.extend(own.groups.into_iter().map(|(own, all)| (own ^ key, within(all))));
    }
    let is_structured = slot.cases().any(|case| matches!(case.kind, Kind::Layout { .. }));
    Piece {
        is_structured,
        has_halves,
        is_dependent: true,
        ..values.into_piece(Some(slot.separator), None)
    }
}

fn case(numbered_words: &[&str], slot: &OperandSlot, values: &mut Values) {
    let field = slot.field;
    match slot.kind {
        Kind::Coded { codes } => coded(numbered_words, slot, codes, values),
        Kind::Number { number } => number_values(field, number, values),
        Kind::Layout { layout } => layout_values(field, layout, values),
        // A tail holds only plain registers, which are tried in the list's first field.
        Kind::Selected { .. } | Kind::InTail { .. } => {}
    }
}

/// A field may be narrower than its layout, and then cuts the typical values short.
fn layout_values(field: Field, layout: &Layout, values: &mut Values) {
    let low = (0..16).filter(|_| field.width() < layout.width());
    let all = typical_values(layout).into_iter().chain(low).map(|value| Patch::of(field, value));
    values.add(hash((layout.name(), field.width())), all);
}

/// The ends of its range, with and without a sign.
fn number_values(field: Field, number: &Number, values: &mut Values) {
    let Number { sign, scale, max, decimal, mapping, .. } = number;
    let largest = max.map(|max| (max / i64::from(*scale)).cast_unsigned());
    let edges =
        [0, 1, field.max() >> 1, (field.max() >> 1) + 1, field.max()].into_iter().chain(largest);
    let key = hash((
        discriminant(sign),
        scale,
        max,
        decimal,
        field.width(),
        mapping.map(std::ptr::from_ref),
    ));
    values.add(key, edges.map(|value| Patch::of(field, value)));
    // The operand that it depends on may come after it, or be none at all.
    if let Some(mapping) = mapping {
        let held =
            |value: i64| (value.wrapping_sub(mapping.bias) / i64::from(*scale)).cast_unsigned();
        let named = mapping.names.iter().map(|&(_, value)| Patch::of(field, held(value)));
        let beside = Patch::of(field, field.max()).and(Patch::of(mapping.less, 1));
        values.groups.push((key ^ 1, named.chain([beside]).collect()));
    }
}

fn coded(numbered_words: &[&str], slot: &OperandSlot, codes: &Codes, values: &mut Values) {
    let marks = [slot.neg, slot.abs, slot.sext, slot.half].into_iter().filter(|it| !it.is_empty());
    let plain = marks.clone().fold(Patch::new(0, 0), |all, mark| all.and(Patch::of(mark, 0)));
    // Each way to set the bits for signs and halves, the plain one first.
    let marked = marks.fold(vec![plain], |all, mark| {
        all.iter().copied().chain(all.iter().map(|it| it.and(Patch::of(mark, u64::MAX)))).collect()
    });
    let mark_key =
        [slot.neg, slot.abs, slot.sext, slot.half].map(|it| (it.width(), it.place(0) != 0));
    let numeric = codes
        .choices
        .iter()
        .filter(|it| !matches!(it.meaning, Meaning::Registers { .. } | Meaning::Word { .. }));
    let constants =
        hash(format!("{:?}{:?}{}", codes.constants, numeric.collect::<Vec<_>>(), slot.folds_sign));
    let mut sorts = HashSet::new();
    for choice in codes.choices {
        let code = |code: u16| plain.and(Patch::of(slot.field, code.into()));
        let (key, all): (_, Vec<_>) = match choice.meaning {
            Meaning::Registers { file, start, step, half, .. } => (
                hash((
                    file,
                    start,
                    step,
                    half,
                    choice.last - choice.first,
                    codes.registers,
                    mark_key[3],
                )),
                notable_registers(numbered_words, choice).into_iter().map(code).collect(),
            ),
            Meaning::Word { word } => (hash(word), vec![code(choice.first)]),
            Meaning::Literal { .. } => {
                let with = |value| Patch { literal: Some(value), ..code(choice.first) };
                (hash((constants, choice.first)), literals(codes).map(with).collect())
            }
            _ => {
                (hash((constants, choice.first)), (choice.first..=choice.last).map(code).collect())
            }
        };
        let is_named =
            matches!(choice.meaning, Meaning::Registers { file, .. } if !file.names.is_empty());
        // How a sign is written depends only on the sort of value, and on whether it has a sign itself.
        let is_negative =
            matches!(choice.meaning, Meaning::Float { value, .. } if value.is_sign_negative());
        let is_typical = sorts.insert((discriminant(&choice.meaning), is_negative))
            || matches!(choice.meaning, Meaning::Integers { .. } | Meaning::Literal { .. });
        let ends = all.first().into_iter().chain(all.last()).copied();
        let decorated: Vec<_> = match (is_named && !slot.half.is_empty(), is_typical) {
            (true, _) => all.clone(),
            (_, true) => ends.clone().collect(),
            _ => Vec::new(),
        };
        let with_marks = |value: Patch| marked[1..].iter().map(move |&it| value.and(it));
        values
            .groups
            .push((hash((key, mark_key)), decorated.into_iter().flat_map(with_marks).collect()));
        if is_typical {
            values.typical.extend(ends.clone().chain(ends.take(1).flat_map(with_marks)));
            values.sorts.push(hash((discriminant(&choice.meaning), is_negative, mark_key)));
        }
        values.groups.push((key, all));
    }
    values.sorts.push(hash(codes.choices.iter().filter_map(word_of).collect::<Vec<_>>()));
    // Some words mean something else before a parenthesis.
    let is_call = |word| ["neg", "abs", "sext", "lit", "lit64"].contains(&word);
    let calls = codes.choices.iter().filter(|it| word_of(it).is_some_and(is_call));
    values.typical.extend(calls.map(|it| plain.and(Patch::of(slot.field, it.first.into()))));
}

fn word_of(choice: &&Choice) -> Option<&'static str> {
    match choice.meaning {
        Meaning::Word { word } => Some(word),
        _ => None,
    }
}

/// The codes of the first and the last register, and of those whose text a name stands in for.
fn notable_registers(numbered_words: &[&str], choice: &Choice) -> Vec<u16> {
    let Meaning::Registers { file, start, step, .. } = choice.meaning else { return Vec::new() };
    if !file.names.is_empty() {
        return (choice.first..=choice.last).collect();
    }
    let numbers = numbered_words.iter().filter_map(|word| {
        let digits = word.strip_prefix(file.prefix.as_str())?;
        digits.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u16>().ok()
    });
    let codes =
        numbers.filter_map(|index| choice.first.checked_add(index.checked_sub(start)? / step));
    [choice.first]
        .into_iter()
        .chain(codes.filter(|&code| code < choice.last))
        .chain([choice.last])
        .collect()
}

/// The literals on which the choice between a code, a short literal, a long one and `lit()` turns.
fn literals(codes: &Codes) -> impl Iterator<Item = u64> {
    let inline = codes.choices.iter().flat_map(|choice| match choice.meaning {
        Meaning::Integers { start, .. } => Some(start.cast_unsigned()),
        Meaning::Float { bits, .. } => Some(bits),
        _ => None,
    });
    let widths = codes.constants.into_iter().flat_map(|it| [it.bits, it.range]).chain([32, 64]);
    let edges = widths.flat_map(|width| {
        let sign = 1u64 << (width - 1);
        [sign - 1, sign, sign << 1, (sign << 1).wrapping_sub(1), sign.wrapping_neg()]
    });
    let all = [0x1234, 0, 1 << 32].into_iter().chain(inline.flat_map(|bits| [bits, bits >> 32]));
    all.chain(edges).filter(|&it| it != u64::MAX).chain([u64::MAX])
}

fn modifier(slot: &'static ModifierSlot) -> Piece {
    let (mut values, default) = (Values::default(), Patch::new(slot.mask, slot.default));
    values.typical.push(default);
    match slot.style {
        ModifierStyle::Number { field, number } => number_values(field, number, &mut values),
        ModifierStyle::Layout { field, layout } => layout_values(field, layout, &mut values),
        ModifierStyle::Bits { items } => {
            let singles = items.iter().map(|item| Patch::new(slot.mask, item.mask()));
            let all = [Patch::new(slot.mask, 0)]
                .into_iter()
                .chain(singles)
                .chain([Patch::new(slot.mask, !0)]);
            values.add(hash(items), all);
        }
        ModifierStyle::Spelt { field, spellings } => {
            let all = spellings.iter().flat_map(|spelling| {
                let when = spelling.when.iter().flat_map(satisfying);
                let ends = [spelling.first, spelling.last].map(|code| Patch::of(field, code));
                ends.into_iter().chain(when.map(move |it| it.and(ends[0])))
            });
            values.add(hash(format!("{spellings:?}")), all);
        }
    }
    values.groups.push((0, vec![default]));
    let own = hash((slot.keys, slot.default, slot.mask, discriminant(&slot.usage)));
    values.groups.iter_mut().for_each(|(key, _)| *key ^= own);
    values.sorts.push(own);
    let is_structured = matches!(slot.style, ModifierStyle::Layout { .. });
    let piece = values.into_piece(None, None);
    Piece { is_structured, is_dependent: piece.mask != slot.mask, ..piece }
}
