//! From the graph of an instruction to actions on rows.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use isaform_core::semantics::{Control, Graph, Id, Node, Op, Product, Space, Word};

use super::arithmetic::{Kernel, Operation, Slot, WIDTH, kernel};

/// The row that has the number of each lane.
pub const LANE: u32 = 1;

/// Which row each word of the registers has. Rows for values on their way come after them.
pub struct Layout {
    /// By file, its first row.
    pub starts: Vec<u32>,
    pub end: u32,
}

impl Layout {
    pub fn row(&self, word: Word) -> u32 {
        self.starts[word.file] + word.index
    }
}

/// Where in memory, how much, and in which lanes.
pub struct Reach {
    pub space: Space,
    pub size: usize,
    pub mask: Slot,
    pub address: Slot,
    pub varies: bool,
}

pub enum Action {
    Each(Kernel, Operation),
    Once(Kernel, Operation),
    Set {
        to: Slot,
        value: u64,
    },
    Fill {
        to: u32,
        value: u32,
    },
    /// From the first lane to all.
    Broadcast {
        to: u32,
        from: u32,
    },
    Copy {
        to: u32,
        from: u32,
    },
    WriteEach {
        to: u32,
        from: u32,
        bits: u32,
        mask: Slot,
    },
    WriteOnce {
        to: u32,
        from: u32,
        bits: u32,
        when: u32,
    },
    Ballot {
        to: Slot,
        from: u32,
    },
    Spread {
        to: u32,
        mask: Slot,
    },
    Shuffle {
        to: Slot,
        from: Slot,
        lane: u32,
        varies: bool,
    },
    Scatter {
        to: Slot,
        mask: Slot,
        from: Slot,
        lane: u32,
    },
    Product {
        shape: Product,
        from: Box<[Slot]>,
    },
    Element {
        to: Slot,
        index: usize,
    },
    Load {
        reach: Reach,
        to: Slot,
    },
    Store {
        reach: Reach,
        from: Slot,
    },
    Update {
        reach: Reach,
        old: Slot,
        body: Box<[Action]>,
        new: Slot,
    },
    Tile {
        to: Space,
        arguments: Box<[Slot]>,
    },
    Control {
        control: Control,
        mask: Slot,
        target: Slot,
    },
}

pub struct Translation {
    pub actions: Vec<Action>,
    pub reads: Vec<Word>,
    pub writes: Vec<Word>,
    /// How many rows it needs.
    pub rows: u32,
}

/// Where a node's value is, if it has been put there: in the first lane, and in every lane.
#[derive(Clone, Copy, Default)]
struct Home {
    once: Option<Slot>,
    each: Option<Slot>,
}

struct Translator<'a> {
    nodes: &'a [Node],
    layout: &'a Layout,
    homes: Vec<Home>,
    out: Translation,
    /// The actions that depend on what an atomic has found.
    body: Vec<Action>,
    /// Writes wait until all that they read has been put aside.
    last: Vec<Action>,
}

pub fn translate(graph: &Graph, layout: &Layout) -> Translation {
    let nodes = &graph.nodes;
    let mut is_needed: Vec<bool> = nodes.iter().map(|it| it.op.has_effect()).collect();
    for (id, node) in nodes.iter().enumerate().rev() {
        if node.op.has_effect()
            && nodes[node.arguments[0]].op == Op::Constant(0)
            && !matches!(node.op, Op::Load(..) | Op::Update(..))
        {
            is_needed[id] = false;
        } else if is_needed[id] {
            node.arguments.iter().for_each(|&it| is_needed[it] = true);
        }
    }
    let out = Translation {
        actions: Vec::new(),
        reads: Vec::new(),
        writes: Vec::new(),
        rows: layout.end,
    };
    let homes = vec![Home::default(); nodes.len()];
    let mut translator =
        Translator { nodes, layout, homes, out, body: Vec::new(), last: Vec::new() };
    let mut follows_old = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().filter(|it| is_needed[it.0]) {
        follows_old[id] = node.op == Op::Old
            || !node.op.has_effect() && node.arguments.iter().any(|&it| follows_old[it]);
        let action = translator.node(id, node);
        if follows_old[id] { &mut translator.body } else { &mut translator.out.actions }
            .extend(action);
    }
    translator.out.actions.append(&mut translator.last);
    translator.out
}

impl Translator<'_> {
    fn fresh(&mut self, is_wide: bool) -> Slot {
        let low = self.out.rows;
        self.out.rows += 1 + u32::from(is_wide);
        if is_wide { Slot { low, high: low + 1 } } else { Slot::narrow(low) }
    }

    /// Where the first lane has the value of `id`.
    fn once(&mut self, id: Id) -> Slot {
        let Home { once, each } = self.homes[id];
        once.or(each).unwrap_or_else(|| {
            let Op::Constant(value @ 1..) = self.nodes[id].op else {
                return Slot::narrow(Slot::ZERO);
            };
            let to = self.fresh(value >> 32 != 0);
            self.out.actions.push(Action::Set { to, value });
            *self.homes[id].once.insert(to)
        })
    }

    /// Where every lane has the value of `id`.
    fn each(&mut self, id: Id) -> Slot {
        self.homes[id].each.unwrap_or_else(|| {
            let mut spread = |high: bool| {
                let to = self.fresh(false).low;
                let action = match self.nodes[id].op {
                    Op::Constant(value) => match (if high { value >> 32 } else { value }) as u32 {
                        0 => return Slot::ZERO,
                        value => Action::Fill { to, value },
                    },
                    _ => match if high { self.once(id).high } else { self.once(id).low } {
                        Slot::ZERO => return Slot::ZERO,
                        from => Action::Broadcast { to, from },
                    },
                };
                self.out.actions.push(action);
                to
            };
            let slot = Slot { low: spread(false), high: spread(true) };
            *self.homes[id].each.insert(slot)
        })
    }

    fn argument(&mut self, node: &Node, index: usize) -> Slot {
        match node.arguments.get(index) {
            None => Slot::narrow(Slot::ZERO),
            Some(&id) if node.varies => self.each(id),
            Some(&id) => self.once(id),
        }
    }

    fn settle(&mut self, id: Id, slot: Slot) -> Slot {
        let home = &mut self.homes[id];
        *if self.nodes[id].varies { &mut home.each } else { &mut home.once }.insert(slot)
    }

    fn result(&mut self, id: Id) -> Slot {
        let slot = self.fresh(self.nodes[id].is_wide);
        self.settle(id, slot)
    }

    fn reach(&mut self, node: &Node, space: Space, size: u8) -> Reach {
        let (mask, address) = (self.once(node.arguments[0]), self.argument(node, 1));
        Reach { space, size: size.into(), mask, address, varies: node.varies }
    }

    /// Gives `id` its home, and says what must be done to fill that.
    fn node(&mut self, id: Id, node: &Node) -> Option<Action> {
        let ids = &node.arguments;
        let alias = match node.op {
            Op::Constant(_) => return None,
            Op::Lane => Slot::narrow(LANE),
            Op::Read(word) => {
                self.out.reads.push(word);
                Slot::narrow(self.layout.row(word))
            }
            Op::Join => Slot { low: self.argument(node, 0).low, high: self.argument(node, 1).low },
            Op::Half(0) => Slot::narrow(self.argument(node, 0).low),
            Op::Half(_) => Slot::narrow(self.argument(node, 0).high),
            Op::Old => self.fresh(node.is_wide),
            Op::Write(word, bits) => {
                let (mask, from) = (self.once(ids[0]), self.argument(node, 1).low);
                let mask =
                    Slot { low: self.unclobbered(mask.low), high: self.unclobbered(mask.high) };
                let (to, from) = (self.layout.row(word), self.unclobbered(from));
                self.out.writes.push(word);
                self.last.push(match node.varies {
                    true => Action::WriteEach { to, from, bits, mask },
                    false => Action::WriteOnce { to, from, bits, when: mask.low },
                });
                return None;
            }
            _ => return self.action(id, node),
        };
        self.settle(id, alias);
        None
    }

    /// `row`, or a copy of it if a write before this one changes it.
    fn unclobbered(&mut self, row: u32) -> u32 {
        if self.out.writes.iter().all(|&word| self.layout.row(word) != row) {
            return row;
        }
        let to = self.fresh(false).low;
        self.out.actions.push(Action::Copy { to, from: row });
        to
    }

    fn action(&mut self, id: Id, node: &Node) -> Option<Action> {
        let ids = &node.arguments;
        Some(match node.op {
            Op::Pure(op, of) => {
                let from = [0, 1, 2].map(|index| self.argument(node, index));
                let operation = Operation { op, of, to: self.result(id), from };
                let has_one_count = ids.get(1).is_some_and(|&it| !self.nodes[it].varies);
                match node.varies {
                    true => Action::Each(kernel::<WIDTH>(op, of, has_one_count), operation),
                    false => Action::Once(kernel::<1>(op, of, true), operation),
                }
            }
            Op::Ballot => Action::Ballot { from: self.each(ids[0]).low, to: self.result(id) },
            Op::Spread => Action::Spread { mask: self.once(ids[0]), to: self.result(id).low },
            Op::Shuffle => {
                let (from, lane) = (self.each(ids[0]), self.argument(node, 1).low);
                Action::Shuffle { to: self.result(id), from, lane, varies: node.varies }
            }
            Op::Scatter => {
                let (mask, from, lane) =
                    (self.once(ids[0]), self.each(ids[1]), self.each(ids[2]).low);
                Action::Scatter { to: self.result(id), mask, from, lane }
            }
            Op::Product(shape) => {
                Action::Product { shape, from: ids.iter().map(|&it| self.each(it)).collect() }
            }
            Op::Element(index) => Action::Element { to: self.result(id), index },
            Op::Load(space, size) => {
                Action::Load { reach: self.reach(node, space, size), to: self.result(id) }
            }
            Op::Store(space, size) => {
                Action::Store { reach: self.reach(node, space, size), from: self.argument(node, 2) }
            }
            Op::Update(space, size) => {
                let (reach, old, new) =
                    (self.reach(node, space, size), self.argument(node, 2), self.argument(node, 3));
                Action::Update {
                    reach,
                    old: self.settle(id, old),
                    body: core::mem::take(&mut self.body).into(),
                    new,
                }
            }
            Op::Tile(to) => {
                Action::Tile { to, arguments: ids.iter().map(|&it| self.once(it)).collect() }
            }
            Op::Control(control) => {
                Action::Control { control, mask: self.once(ids[0]), target: self.argument(node, 1) }
            }
            _ => return None,
        })
    }
}
