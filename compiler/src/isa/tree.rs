//! Builds the decoding tree, and proves on the way that no two forms match the same bits.

use isaform_core::table::{
    Condition, Field, Form, Kind, ModifierStyle, Node, Presence, Run, Shape, Usage,
};

/// The widest field that one node looks at.
const MAX_WIDTH: u32 = 10;

/// A form that the decoder can give.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub index: u16,
    pub form: &'a Form,
    pub shape: &'static Shape,
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub candidates: Vec<u16>,
    /// Pairs of forms that the bits cannot tell apart.
    pub ambiguities: Vec<(u16, u16)>,
    /// A form among more than a leaf can hold.
    pub crowded: Option<u16>,
}

const NOTHING: Node = Node::Leaf { count: 0, first: 0 };

impl Tree {
    pub fn new(candidates: Vec<Candidate<'_>>) -> Self {
        let mut tree = Self { nodes: vec![NOTHING], ..Self::default() };
        tree.build(0, candidates);
        tree
    }

    fn build(&mut self, node: usize, mut candidates: Vec<Candidate<'_>>) {
        let Some(run) = best_run(&candidates) else {
            let Ok(count) = candidates.len().try_into() else {
                self.crowded = candidates.last().map(|it| it.index);
                return;
            };
            // A form comes before any that is its prefix. Otherwise the commonest comes first.
            let all = candidates.clone();
            candidates.sort_by_key(|a| all.iter().filter(|b| is_prefix(a, b)).count());
            for (index, a) in candidates.iter().enumerate() {
                self.ambiguities.extend(
                    candidates[..index]
                        .iter()
                        .filter(|b| can_both_match(a, b))
                        .map(|b| (a.index.max(b.index), a.index.min(b.index))),
                );
            }
            self.nodes[node] = Node::Leaf { count, first: self.candidates.len() as u16 };
            return self.candidates.extend(candidates.iter().map(|it| it.index));
        };
        let (field, first) = (Field::new(run.low, run.width), self.nodes.len());
        self.nodes[node] =
            Node::Branch { low: run.low as u8, width: run.width as u8, first: first as u16 };
        let mut children = vec![Vec::new(); 1 << run.width];
        self.nodes.resize(first + children.len(), NOTHING);
        for candidate in candidates {
            children[field.get(candidate.form.bits) as usize].push(candidate);
        }
        for (index, child) in
            children.into_iter().enumerate().filter(|(_, child)| !child.is_empty())
        {
            self.build(first + index, child);
        }
    }
}

/// The run of bits, within one word and fixed in all candidates, in which the most bits differ among them.
fn best_run(candidates: &[Candidate<'_>]) -> Option<Run> {
    let first = candidates.first()?.form.bits;
    let fixed = candidates.iter().fold(u128::MAX, |all, it| all & it.shape.fixed);
    let differing = candidates.iter().fold(0, |all, it| all | (it.form.bits ^ first)) & fixed;
    let widest = (candidates.len().ilog2() + 3).min(MAX_WIDTH);
    let lows = (0..u128::BITS).filter(|low| differing >> low & 1 != 0);
    let runs = lows.map(|low| {
        let reach = (fixed >> low).trailing_ones().min(widest).min(64 - low % 64);
        let bits = differing >> low & Field::new(0, reach).mask();
        (bits.count_ones(), Run { low, width: bits.ilog2() + 1, is_inverted: false })
    });
    runs.max_by_key(|(count, _)| *count).map(|(_, run)| run)
}

fn can_both_match(a: &Candidate<'_>, b: &Candidate<'_>) -> bool {
    let agree = (a.form.bits ^ b.form.bits) & a.shape.fixed & b.shape.fixed == 0;
    agree
        && !select_apart(a.shape, b.shape)
        && ![(a, b), (b, a)].into_iter().any(|(a, b)| refuses(a, b) || is_prefix(a, b))
}

/// Whether the two have operands that one field selects, and no value of it has a case in both.
fn select_apart(a: &Shape, b: &Shape) -> bool {
    fn selections(shape: &Shape) -> impl Iterator<Item = Vec<&Condition>> {
        shape.slots.iter().filter_map(|slot| match &slot.kind {
            Kind::Selected { cases } => Some(cases.iter().map(|(when, _)| when).collect()),
            _ => None,
        })
    }
    let are_apart = |x: &Condition, y: &Condition| {
        x.field == y.field
            && x.values.iter().all(|x| y.values.iter().all(|y| x.1 < y.0 || y.1 < x.0))
    };
    selections(a).any(|ours| {
        selections(b).any(|theirs| ours.iter().all(|x| theirs.iter().all(|y| are_apart(x, y))))
    })
}

/// Whether `b` so narrows one of `a`'s operands that no value of it means something to both.
fn refuses(a: &Candidate<'_>, b: &Candidate<'_>) -> bool {
    const MOST_FREE_BITS: u32 = 4;
    let fields = a
        .shape
        .slots
        .iter()
        .map(|slot| slot.field.mask())
        .chain(a.shape.modifiers.iter().map(|slot| slot.mask));
    { fields }.any(|mask| {
        let (known, free) = (mask | b.shape.fixed, mask & !b.shape.fixed);
        let mut subsets =
            std::iter::successors(Some(free), |&subset| (subset != 0).then(|| (subset - 1) & free));
        let is_reserved = |subset| {
            [a, b].iter().any(|it| is_reserved(it.shape, b.form.bits & !free | subset, known))
        };
        free.count_ones() <= MOST_FREE_BITS && subsets.all(is_reserved)
    })
}

/// Whether some field that lies within the `known` bits has a value with no meaning.
fn is_reserved(shape: &Shape, bits: u128, known: u128) -> bool {
    let value = |field: &Field| (field.mask() & !known == 0).then(|| field.get(bits));
    let by_operand = shape.slots.iter().any(|slot| {
        slot.codes().zip(value(&slot.field)).is_some_and(|(codes, code)| {
            codes.choice(code).is_none() && slot.presence != Presence::Optional { code }
        })
    });
    let by_number = shape.slots.iter().any(|slot| match slot.kind {
        Kind::Number { number } => {
            let less = number.mapping.map_or(Field::EMPTY, |mapping| mapping.less);
            value(&slot.field).and(value(&less)).is_some() && !number.is_valid(slot.field, bits)
        }
        _ => false,
    });
    by_operand
        || by_number
        || shape.modifiers.iter().any(|slot| match &slot.style {
            ModifierStyle::Spelt { field, spellings } => value(field).is_some_and(|code| {
                let is_default = slot.usage == Usage::Optional && field.place(code) == slot.default;
                !is_default && !spellings.iter().any(|it| (it.first..=it.last).contains(&code))
            }),
            _ => false,
        })
}

/// Whether `b` is `a` followed by more fixed bits. The decoder then takes `b` where it can.
fn is_prefix(a: &Candidate<'_>, b: &Candidate<'_>) -> bool {
    a.shape.fixed & !b.shape.fixed == 0
        && b.shape.fixed.unbounded_shr(8 * u32::from(a.shape.size)) != 0
}
