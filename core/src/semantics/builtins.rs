//! The functions that the language has of itself.

use alloc::format;
use alloc::vec::Vec;

use super::lower::{Lowering, Value};
use super::syntax::{Expr, Name};
use super::{Control, Id, Op, Product, Pure, Result, Space, Type};
use crate::Class;

/// Those that work lane by lane, each with how many arguments it takes.
const PURE: [(&str, Pure, usize); 19] = [
    ("min", Pure::Min, 2),
    ("max", Pure::Max, 2),
    ("high_product", Pure::HighProduct, 2),
    ("count_ones", Pure::CountOnes, 1),
    ("leading_zeros", Pure::LeadingZeros, 1),
    ("trailing_zeros", Pure::TrailingZeros, 1),
    ("reverse_bits", Pure::ReverseBits, 1),
    ("fma", Pure::Fma, 3),
    ("ldexp", Pure::Ldexp, 2),
    ("sqrt", Pure::Sqrt, 1),
    ("floor", Pure::Floor, 1),
    ("ceil", Pure::Ceil, 1),
    ("trunc", Pure::Trunc, 1),
    ("round_even", Pure::RoundEven, 1),
    ("exp2", Pure::Exp2, 1),
    ("log2", Pure::Log2, 1),
    ("sin", Pure::Sin, 1),
    ("cos", Pure::Cos, 1),
    ("tanh", Pure::Tanh, 1),
];

const OTHERS: &str = "abs toward_zero sum pack unsigned has known shifted with_lanes ballot in_mask \
    shuffle scatter product load store atomic load_tile store_tile signal await end fail";

pub fn is_builtin(name: &str) -> bool {
    PURE.iter().any(|it| it.0 == name) || OTHERS.split_whitespace().any(|it| it == name)
}

impl Lowering<'_> {
    pub fn builtin(&mut self, name: Name, arguments: &[Expr]) -> Result<Value> {
        if let Some(&(_, op, _)) = PURE.iter().find(|it| (it.0, it.2) == (name, arguments.len())) {
            let values = arguments.iter().map(|it| self.value(it)).collect::<Result<Vec<_>>>()?;
            return self.apply(op, &values);
        }
        match (name, arguments) {
            ("abs", [value]) => self.absolute(value),
            ("toward_zero", [to, value]) => match (self.a_type(to)?, self.typed_value(value)?) {
                (to @ Type::Float(_), (id, of @ Type::Float(_))) => {
                    Ok(Value::Typed(self.graph.pure(Pure::TowardZero(to), of, &[id]), to))
                }
                _ => Err("`toward_zero` is from one float to another".into()),
            },
            ("sum", [list]) => {
                let mut items = self.list(list)?.into_iter();
                let first = items.next().unwrap_or(Value::Integer(0));
                items.try_fold(first, |sum, item| self.apply(Pure::Add, &[sum, item]))
            }
            ("pack", [list]) => self.pack(list),
            ("unsigned", [bits]) => match self.count(bits)? {
                bits @ 1..=64 => Ok(Value::Type(Type::Unsigned(bits as u8))),
                bits => Err(format!("no integer has {bits} bits")),
            },
            ("has", [Expr::Name(name)]) => Ok(Value::Integer(self.has(name).into())),
            ("known", [place]) => self.place(place).and_then(|place| self.assume(place)),
            ("shifted", [place, by]) => {
                let (place, by) = (self.place(place)?, self.count(by)?);
                Ok(Value::Place(self.shifted(place, by)))
            }
            ("fail", [Expr::Text(text)]) => self.control(Control::Fail(text), None),
            ("end", []) => self.require(Class::End).and_then(|()| self.control(Control::End, None)),
            ("signal" | "await", [scope]) => match self.value(scope)? {
                Value::Scope(scope) => {
                    self.require(Class::Barrier)?;
                    let control = if name == "signal" { Control::Signal } else { Control::Await };
                    self.control(control(scope), None)
                }
                other => other.is_not("`workgroup` or `cluster`"),
            },
            _ => self.across_lanes(name, arguments),
        }
    }

    fn across_lanes(&mut self, name: Name, arguments: &[Expr]) -> Result<Value> {
        let mask_type = self.mask_type();
        match (name, arguments) {
            ("with_lanes", [mask, body]) => {
                let mask = self.uniform(mask, mask_type)?;
                let outer = self.guard.lanes.replace(mask);
                let value = self.value(body);
                self.guard.lanes = outer;
                value
            }
            ("ballot", [condition]) => {
                let condition = self.truth(condition)?;
                Ok(Value::Typed(self.ballot(condition), mask_type))
            }
            ("in_mask", [mask]) => {
                let mask = self.uniform(mask, mask_type)?;
                Ok(Value::Typed(self.graph.add(Op::Spread, &[mask], false, true), Type::BOOL))
            }
            ("shuffle", [value, from]) => {
                let ((id, of), from) = (self.typed_value(value)?, self.of_type(from, Type::U32)?);
                if !self.graph.varies(&[id]) {
                    return Ok(Value::Typed(id, of));
                }
                let varies = self.graph.varies(&[from]);
                Ok(Value::Typed(
                    self.graph.add(Op::Shuffle, &[id, from], of.bits() > 32, varies),
                    of,
                ))
            }
            ("scatter", [value, to]) => {
                let ((id, of), to) = (self.typed_value(value)?, self.of_type(to, Type::U32)?);
                let arguments = [self.mask(true), id, to];
                Ok(Value::Typed(self.graph.add(Op::Scatter, &arguments, of.bits() > 32, true), of))
            }
            ("product", [a, b, c, size, run_a, run_b, run_c]) => {
                self.product([a, b, c], size, [run_a, run_b, run_c])
            }
            _ => self.of_memory(name, arguments),
        }
    }

    fn of_memory(&mut self, name: Name, arguments: &[Expr]) -> Result<Value> {
        match (name, arguments) {
            ("load", [space, of, address]) => {
                self.require(Class::Load)?;
                let ((space, address), of) = (self.address(space, address)?, self.a_type(of)?);
                Ok(Value::Typed(self.access(Op::Load(space, bytes(of)?), &[address], of), of))
            }
            ("store", [space, address, value]) => {
                self.require(Class::Store)?;
                let ((space, address), (id, of)) =
                    (self.address(space, address)?, self.typed_value(value)?);
                self.access(Op::Store(space, bytes(of)?), &[address, id], of);
                Ok(Value::Nothing)
            }
            ("atomic", [space, of, address, new]) => {
                self.require(Class::Atomic)?;
                let ((space, address), of) = (self.address(space, address)?, self.a_type(of)?);
                let varies = self.guard.lanes.is_some() || self.graph.varies(&[address]);
                let old = self.graph.add(Op::Old, &[], of.bits() > 32, varies);
                let new = self.with("old", Value::Typed(old, of), new)?;
                let new = self.coerce(new, of)?;
                let is_plain = |it: &super::Node| it.op < Op::Shuffle;
                if !self.graph.nodes[old + 1..].iter().all(is_plain)
                    || !varies && self.graph.varies(&[new])
                {
                    return Err(
                        "the new value of an atomic can only be arithmetic in its own lane".into(),
                    );
                }
                Ok(Value::Typed(
                    self.access(Op::Update(space, bytes(of)?), &[address, old, new], of),
                    of,
                ))
            }
            ("load_tile" | "store_tile", [scalars @ .., dimensions]) if scalars.len() == 5 => {
                self.require(Class::Load).and(self.require(Class::Store))?;
                let mut values =
                    scalars.iter().map(|it| self.value(it)).collect::<Result<Vec<_>>>()?;
                for dimension in self.list(dimensions)? {
                    match dimension {
                        Value::List(three) if three.len() == 3 => values.extend(three),
                        other => return other.is_not("a tile's length, a tensor's and a stride"),
                    }
                }
                let mut ids = Vec::from([self.mask(false)]);
                for value in values {
                    ids.push(self.coerce(value, Type::U64)?);
                }
                if self.graph.varies(&ids) || ids.len() == 1 + scalars.len() {
                    return Err(
                        "a tile has a dimension or more, and is the same for all lanes".into()
                    );
                }
                let to = if name == "load_tile" { Space::Local } else { Space::Global };
                self.graph.add(Op::Tile(to), &ids, false, false);
                Ok(Value::Nothing)
            }
            _ if is_builtin(name) => {
                Err(format!("these are not the arguments that `{name}` takes"))
            }
            (_, [value]) => {
                let (to, value) = (self.type_of(name)?, self.value(value)?);
                Ok(Value::Typed(self.convert(value, to)?, to))
            }
            _ => Err(format!("no function is named `{name}`")),
        }
    }

    fn access(&mut self, op: Op, operands: &[Id], of: Type) -> Id {
        let is_private = matches!(op, Op::Load(Space::Private, _) | Op::Store(Space::Private, _));
        let varies = is_private || self.guard.lanes.is_some() || self.graph.varies(operands);
        let arguments = [&[self.mask(varies)], operands].concat();
        self.graph.add(op, &arguments, of.bits() > 32, varies)
    }

    fn address(&mut self, space: &Expr, address: &Expr) -> Result<(Space, Id)> {
        match self.value(space)? {
            Value::Space(space) => Ok((space, self.of_type(address, Type::U64)?)),
            other => other.is_not("`global`, `local` or `private`"),
        }
    }

    fn of_type(&mut self, expr: &Expr, of: Type) -> Result<Id> {
        let value = self.value(expr)?;
        self.coerce(value, of)
    }

    fn uniform(&mut self, expr: &Expr, of: Type) -> Result<Id> {
        let id = Some(self.of_type(expr, of)?).filter(|&id| !self.graph.varies(&[id]));
        id.ok_or_else(|| "a mask cannot differ from lane to lane".into())
    }

    fn a_type(&mut self, expr: &Expr) -> Result<Type> {
        match self.value(expr)? {
            Value::Type(of) => Ok(of),
            other => other.is_not("a type"),
        }
    }

    fn list(&mut self, expr: &Expr) -> Result<Vec<Value>> {
        match self.value(expr)? {
            Value::List(items) => Ok(items),
            other => other.is_not("a list"),
        }
    }

    fn absolute(&mut self, expr: &Expr) -> Result<Value> {
        let (id, of) = self.typed_value(expr)?;
        if of.is_float() {
            return Ok(self.on_bits(Pure::And, (id, of), of.wrap(-1) >> 1));
        }
        let negated = self.apply(Pure::Subtract, &[Value::Integer(0), Value::Typed(id, of)])?;
        match of {
            Type::Signed(_) => self.apply(Pure::Max, &[Value::Typed(id, of), negated]),
            _ => Ok(Value::Typed(id, of)),
        }
    }

    /// The bits of all items as one number, the first lowest.
    fn pack(&mut self, list: &Expr) -> Result<Value> {
        let items =
            self.list(list)?.into_iter().map(|it| self.typed(it)).collect::<Result<Vec<_>>>()?;
        let whole = match items.iter().map(|it| it.1.bits()).sum() {
            bits @ 1..=64 => Type::Unsigned(bits as u8),
            bits => return Err(format!("no integer has {bits} bits")),
        };
        let (mut all, mut low) = (self.graph.constant(0, whole), 0);
        for (id, of) in items {
            let wide = self.graph.pure(Pure::Convert(whole), of.unsigned(), &[id]);
            let placed = self.shift(Pure::ShiftLeft, wide, whole, low);
            (all, low) = (self.graph.pure(Pure::Or, whole, &[all, placed]), low + of.bits());
        }
        Ok(Value::Typed(all, whole))
    }

    fn product(&mut self, matrices: [&Expr; 3], size: &Expr, runs: [&Expr; 3]) -> Result<Value> {
        let (size, lanes) = (self.count(size)? as usize, usize::from(self.library.table.lanes));
        let (mut ids, mut lengths, mut run_lengths) = (Vec::new(), [0; 3], [0; 3]);
        for index in 0..3 {
            let items = self.list(matrices[index])?;
            (lengths[index], run_lengths[index]) = (items.len(), self.count(runs[index])? as usize);
            for item in items {
                ids.push(self.convert(item, Type::F64)?);
            }
        }
        let is_whole =
            (0..3).all(|at| lengths[at] != 0 && lengths[at].is_multiple_of(run_lengths[at]));
        if !is_whole
            || !lanes.is_multiple_of(size)
            || lengths[0] != lengths[1]
            || lengths[2] * lanes != size * size
        {
            return Err("these matrices do not fill the lanes in whole runs".into());
        }
        let shape = Product { size, depth: lengths[0], runs: run_lengths };
        let product = self.graph.add(Op::Product(shape), &ids, false, true);
        let element =
            |at| Value::Typed(self.graph.add(Op::Element(at), &[product], true, true), Type::F64);
        Ok(Value::List((0..lengths[2]).map(element).collect()))
    }
}

fn bytes(of: Type) -> Result<u8> {
    match of.bits() {
        bits @ (8 | 16 | 32 | 64) => Ok(bits as u8 / 8),
        _ => Err(format!("memory holds no values of {of}")),
    }
}
