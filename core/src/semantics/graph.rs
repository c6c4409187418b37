//! What one instruction does, as a list of operations on whole waves.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::Type;

/// The index of a node.
pub type Id = usize;

/// 32 bits of a register file. The file after the last is the state that is in no file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word {
    pub file: usize,
    pub index: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Global,
    /// Shared by a workgroup.
    Local,
    /// A lane's own.
    Private,
}

/// Who meets at a barrier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Workgroup,
    Cluster,
}

/// A function of each lane's values alone. It has a result for every input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pure {
    Add,
    Subtract,
    Multiply,
    HighProduct,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    Less,
    LessOrEqual,
    Min,
    Max,
    /// The first argument if the third is not zero, and else the second.
    Select,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    Convert(Type),
    TowardZero(Type),
    Fma,
    Ldexp,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Exp2,
    Log2,
    Sin,
    Cos,
    Tanh,
}

/// How the three matrices of a square product lie in lanes.
///
/// Each `size` lanes are a group, in which a lane has a row of A and a column of B and of C. The
/// groups take turns along that row or column, with a run of elements each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Product {
    pub size: usize,
    /// How many elements of A, and of B, a lane has.
    pub depth: usize,
    /// Those of A, B and C.
    pub runs: [usize; 3],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// To the address in its second argument.
    Jump,
    Signal(Scope),
    Await(Scope),
    End,
    Fail(&'static str),
}

/// Those from `Load` on have an effect, in the lanes of the mask that is their first argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    Constant(u64),
    Lane,
    Read(Word),
    /// With the type of its first argument.
    Pure(Pure, Type),
    /// Two words as one value, the low one first.
    Join,
    /// The low or the high word of a value.
    Half(u8),
    /// A bit from each lane.
    Ballot,
    /// To each lane, its bit of a mask.
    Spread,
    /// The first argument, from the lane that the second names.
    Shuffle,
    /// From each lane of a mask, the second argument to the lane that the third names.
    Scatter,
    /// The doubles of A, B and C. Its `Element`s follow it at once.
    Product(Product),
    Element(usize),
    /// What the next `Update` finds in memory. The nodes between the two run once for each lane.
    Old,
    /// So many bytes at an address.
    Load(Space, u8),
    /// At an address, a value.
    Store(Space, u8),
    /// At an address, where `Old` was, a new value. It gives the old one.
    Update(Space, u8),
    /// Copies a tile to this space, from the other of local and global memory. After the mask come
    /// the local and the global address, the size of an element, after how many bytes to pad and
    /// by how many, and then for each dimension the tile's length, the tensor's and the stride.
    Tile(Space),
    Control(Control),
    /// To these bits of a register. All writes come last, so every read sees the old state.
    Write(Word, u32),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    pub op: Op,
    pub arguments: Vec<Id>,
    /// Whether its value needs two words.
    pub is_wide: bool,
    /// Whether it is done for each lane, and not once for the wave.
    pub varies: bool,
}

#[derive(Debug, Default)]
pub struct Graph {
    /// Each refers only to those before it. Some may be of no use.
    pub nodes: Vec<Node>,
    /// What registers must hold for the graph to be right.
    pub assumes: Vec<(Word, u32)>,
    shared: BTreeMap<Node, Id>,
}

impl Op {
    pub fn has_effect(self) -> bool {
        self >= Self::Load(Space::Global, 0)
    }
}

impl Pure {
    /// The type of its result, where its first argument has the type `of`.
    pub fn result(self, of: Type) -> Type {
        match self {
            Self::Equal | Self::Less | Self::LessOrEqual => Type::BOOL,
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => Type::U32,
            Self::Convert(to) | Self::TowardZero(to) => to,
            _ => of,
        }
    }

    /// Its result, unless that takes floats.
    #[inline]
    pub fn of_integers(self, of: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
        let (x, y, width) = (of.integer(a), of.integer(b), of.bits());
        let result = match self {
            Self::Select => return Some(if c != 0 { a } else { b }),
            _ if of.is_float() || self.result(of).is_float() => return None,
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x.wrapping_mul(y),
            Self::HighProduct => x.wrapping_mul(y) >> width,
            Self::Divide => x.checked_div(y).unwrap_or(0),
            Self::Remainder => x.checked_rem(y).unwrap_or(0),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::ShiftLeft => x << b.min(64),
            Self::ShiftRight => x >> b.min(64),
            Self::Equal => (x == y).into(),
            Self::Less => (x < y).into(),
            Self::LessOrEqual => (x <= y).into(),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => (a.leading_zeros() + width - 64).into(),
            Self::TrailingZeros => a.trailing_zeros().min(width).into(),
            Self::ReverseBits => (a.reverse_bits() >> (64 - width)).into(),
            Self::Convert(_) => x,
            _ => return None,
        };
        Some(self.result(of).wrap(result))
    }
}

impl Graph {
    /// Adds a node, or finds an equal one that can stand for it.
    pub(super) fn add(&mut self, op: Op, arguments: &[Id], is_wide: bool, varies: bool) -> Id {
        let (node, new) =
            (Node { op, arguments: arguments.into(), is_wide, varies }, self.nodes.len());
        let is_shared = op < Op::Scatter;
        let id = if is_shared { *self.shared.entry(node.clone()).or_insert(new) } else { new };
        self.nodes.extend((id == new).then_some(node));
        id
    }

    pub(super) fn constant(&mut self, bits: u64, of: Type) -> Id {
        self.add(Op::Constant(bits), &[], of.bits() > 32, false)
    }

    pub(super) fn value(&self, id: Id) -> Option<u64> {
        if let Op::Constant(bits) = self.nodes[id].op { Some(bits) } else { None }
    }

    pub(super) fn varies(&self, ids: &[Id]) -> bool {
        ids.iter().any(|&id| self.nodes[id].varies)
    }

    pub(super) fn join(&mut self, low: Id, high: Id) -> Id {
        match (self.value(low), self.value(high)) {
            (Some(low), Some(high)) => self.constant(high << 32 | low, Type::U64),
            _ => self.add(Op::Join, &[low, high], true, self.varies(&[low, high])),
        }
    }

    pub(super) fn half(&mut self, id: Id, half: u8) -> Id {
        match self.nodes[id].op {
            Op::Constant(bits) => self.constant(bits >> (32 * half) & 0xffff_ffff, Type::U32),
            Op::Join => self.nodes[id].arguments[usize::from(half)],
            _ => self.add(Op::Half(half), &[id], false, self.varies(&[id])),
        }
    }

    pub(super) fn pure(&mut self, op: Pure, of: Type, arguments: &[Id]) -> Id {
        let values: [_; 3] =
            core::array::from_fn(|at| arguments.get(at).map_or(Some(0), |&id| self.value(id)));
        if let [Some(a), Some(b), Some(c)] = values
            && let Some(bits) = op.of_integers(of, [a, b, c])
        {
            return self.constant(bits, op.result(of));
        }
        self.shortcut(op, of, arguments, values).unwrap_or_else(|| {
            let is_wide = op.result(of).bits() > 32;
            self.add(Op::Pure(op, of), arguments, is_wide, self.varies(arguments))
        })
    }

    /// What gives the same result with no work.
    fn shortcut(&mut self, op: Pure, of: Type, ids: &[Id], values: [Option<u64>; 3]) -> Option<Id> {
        use Pure::{Add, And, Convert, Multiply, Or, Select, ShiftLeft, ShiftRight, Subtract, Xor};
        let ones = Some(of.wrap(-1));
        Some(match (op, values) {
            (Select, [_, _, Some(condition)]) => ids[usize::from(condition == 0)],
            (Select, _) if ids[0] == ids[1] => ids[0],
            (Convert(to), _) if to == of => ids[0],
            _ if of.is_float() || op.result(of).is_float() => return None,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, [_, Some(0), _]) => ids[0],
            (Add | Or | Xor, [Some(0), ..]) | (Multiply | And, [_, Some(0), _]) => ids[1],
            (Multiply, [_, Some(1), _]) => ids[0],
            (And, [_, mask, _]) if mask == ones => ids[0],
            (And, [mask, ..]) if mask == ones => ids[1],
            (Convert(to), _) => {
                let keeps_bits =
                    to.bits() == of.bits() || of == of.unsigned() && to.bits() > of.bits();
                match (of.bits() > 32, to.bits() > 32) {
                    (true, false) => {
                        let low = self.half(ids[0], 0);
                        self.pure(op, Type::U32, &[low])
                    }
                    (false, true) if keeps_bits => {
                        let zero = self.constant(0, Type::U32);
                        self.join(ids[0], zero)
                    }
                    _ => keeps_bits.then_some(ids[0])?,
                }
            }
            _ => return None,
        })
    }
}
