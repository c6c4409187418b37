//! The rules of types: operators, conversions, and views of a value's bits.

use alloc::format;

use super::lower::{Lowering, Value};
use super::syntax::{Expr, Name};
use super::{Id, Pure, Result, Type};

impl Lowering<'_> {
    /// Gives `value` the type `to`, if nothing is lost by that.
    pub fn coerce(&mut self, value: Value, to: Type) -> Result<Id> {
        let fits = match value {
            // A negative number may stand for its bits, as an offset to an address does.
            Value::Integer(it) => {
                to.is_float() || (-1 << (to.bits() - 1)..1 << to.bits()).contains(&it)
            }
            Value::Real(_) => to.is_float(),
            Value::Typed(_, of) => of == to || to.holds(of),
            _ => false,
        };
        if fits { self.convert(value, to) } else { value.is_not(&format!("a value of {to}")) }
    }

    pub fn convert(&mut self, value: Value, to: Type) -> Result<Id> {
        let bits = match (&value, to) {
            (&Value::Typed(id, of), _) => return Ok(self.graph.pure(Pure::Convert(to), of, &[id])),
            (&Value::Integer(it), Type::Float(float)) => float.encode(it as f64),
            (&Value::Real(it), Type::Float(float)) => float.encode(it),
            (&Value::Integer(it), _) => to.wrap(it),
            _ => return value.is_not("a number"),
        };
        Ok(self.graph.constant(bits, to))
    }

    /// The type that all of `values` can have.
    fn common_type(values: &[Value]) -> Type {
        let typed = values
            .iter()
            .filter_map(|it| if let Value::Typed(_, of) = it { Some(*of) } else { None });
        typed.reduce(|wide, it| if it.holds(wide) { it } else { wide }).unwrap_or_else(|| {
            let fits = |of: &Type| {
                let range = of.range().0..=of.range().1;
                values.iter().all(|it| matches!(it, Value::Integer(it) if range.contains(it)))
            };
            [Type::U32, Type::I32, Type::U64, Type::I64].into_iter().find(fits).unwrap_or(Type::F32)
        })
    }

    /// `value` with its type, which for a bare number is the first that holds it.
    pub fn typed(&mut self, value: Value) -> Result<(Id, Type)> {
        let of = Self::common_type(core::slice::from_ref(&value));
        Ok((self.coerce(value, of)?, of))
    }

    pub fn typed_value(&mut self, expr: &Expr) -> Result<(Id, Type)> {
        let value = self.value(expr)?;
        self.typed(value)
    }

    /// Applies `op` to values of one type.
    pub fn apply(&mut self, op: Pure, values: &[Value]) -> Result<Value> {
        if let [Value::Integer(a), Value::Integer(b)] = *values {
            return fold(op, a, b)
                .map(Value::Integer)
                .ok_or_else(|| "a constant is out of range".into());
        }
        let mut of = Self::common_type(values);
        let has_count = matches!(op, Pure::ShiftLeft | Pure::ShiftRight | Pure::Ldexp);
        if has_count {
            of = Self::common_type(&values[..1]);
        }
        let is_for_integers = matches!(op, Pure::HighProduct | Pure::Remainder)
            || (Pure::And..=Pure::ShiftRight).contains(&op)
            || (Pure::CountOnes..=Pure::ReverseBits).contains(&op);
        if if of.is_float() { is_for_integers } else { op >= Pure::Fma } {
            return Err(format!("`{op:?}` is not for values of {of}"));
        }
        let mut ids = [0; 3];
        for (index, value) in values.iter().enumerate() {
            let count = if op == Pure::Ldexp { Type::I32 } else { Type::U32 };
            ids[index] =
                self.coerce(value.clone(), if has_count && index == 1 { count } else { of })?;
        }
        Ok(Value::Typed(self.graph.pure(op, of, &ids[..values.len()]), op.result(of)))
    }

    pub fn select(&mut self, condition: Id, chosen: Value, other: Value) -> Result<Value> {
        use Value::{Integer, List, Nothing, Real, Typed};
        match (chosen, other) {
            (Nothing, _) | (_, Nothing) => Ok(Nothing),
            (Integer(a), Integer(b)) if a == b => Ok(Integer(a)),
            (Real(a), Real(b)) if a.to_bits() == b.to_bits() => Ok(Real(a)),
            (List(a), List(b)) if a.len() == b.len() => {
                let items = a.into_iter().zip(b).map(|(a, b)| self.select(condition, a, b));
                items.collect::<Result<_>>().map(List)
            }
            (a @ (Integer(_) | Real(_) | Typed(..) | List(_)), b) => {
                let of = Self::common_type(&[a.clone(), b.clone()]);
                let ids = [self.coerce(a, of)?, self.coerce(b, of)?, condition];
                Ok(Typed(self.graph.pure(Pure::Select, of, &ids), of))
            }
            // What is not a number can only be a parameter, which both sides leave as it is.
            (a, b) if a.describe() == b.describe() => Ok(a),
            (a, _) => a.is_not("a number"),
        }
    }

    /// Whether an integer is not zero.
    pub fn truth(&mut self, expr: &Expr) -> Result<Id> {
        match self.value(expr)? {
            Value::Integer(value) => Ok(self.graph.constant((value != 0).into(), Type::BOOL)),
            Value::Typed(id, Type::BOOL) => Ok(id),
            Value::Typed(id, of) if !of.is_float() => {
                let zero = self.graph.constant(0, of);
                Ok(self.graph.pure(Pure::Less, of.unsigned(), &[zero, id]))
            }
            other => other.is_not("a condition"),
        }
    }

    pub fn not(&mut self, truth: Id) -> Id {
        let one = self.graph.constant(1, Type::BOOL);
        self.graph.pure(Pure::Xor, Type::BOOL, &[truth, one])
    }

    /// A truth that the bits decide is a bare number, so that arithmetic on it cannot wrap.
    fn of_truth(&self, truth: Id) -> Value {
        self.graph
            .value(truth)
            .map_or(Value::Typed(truth, Type::BOOL), |it| Value::Integer(it.into()))
    }

    /// Applies `op` to the bits of a value and to a constant.
    pub fn on_bits(&mut self, op: Pure, (id, of): (Id, Type), bits: u64) -> Value {
        let bits = self.graph.constant(bits, of);
        Value::Typed(self.graph.pure(op, of.unsigned(), &[id, bits]), of)
    }

    pub fn unary(&mut self, operator: &str, operand: &Expr) -> Result<Value> {
        if operator == "!" {
            let truth = self.truth(operand)?;
            let opposite = self.not(truth);
            return Ok(self.of_truth(opposite));
        }
        match (operator, self.value(operand)?) {
            ("-", Value::Real(value)) => Ok(Value::Real(-value)),
            ("-", Value::Typed(id, of)) if of.is_float() => {
                Ok(self.on_bits(Pure::Xor, (id, of), 1 << (of.bits() - 1)))
            }
            ("-", value) => self.apply(Pure::Subtract, &[Value::Integer(0), value]),
            (_, value) => self.apply(Pure::Xor, &[value, Value::Integer(-1)]),
        }
    }

    pub fn binary(&mut self, operator: &str, [left, right]: &[Expr; 2]) -> Result<Value> {
        if let "&&" | "||" = operator {
            let (op, decisive) = if operator == "&&" { (Pure::And, 0) } else { (Pure::Or, 1) };
            let mut truth = self.truth(left)?;
            if self.graph.value(truth) != Some(decisive) {
                let both = [truth, self.truth(right)?];
                truth = self.graph.pure(op, Type::BOOL, &both);
            }
            return Ok(self.of_truth(truth));
        }
        let mut values = [self.value(left)?, self.value(right)?];
        if let ("==" | "!=", [Value::Type(a), Value::Type(b)]) = (operator, &values) {
            return Ok(Value::Integer(((a == b) == (operator == "==")).into()));
        }
        if let ">" | ">=" = operator {
            values.reverse();
        }
        let op = match operator {
            "+" => Pure::Add,
            "-" => Pure::Subtract,
            "*" => Pure::Multiply,
            "/" => Pure::Divide,
            "%" => Pure::Remainder,
            "&" => Pure::And,
            "|" => Pure::Or,
            "^" => Pure::Xor,
            "<<" => Pure::ShiftLeft,
            ">>" => Pure::ShiftRight,
            "<" | ">" => Pure::Less,
            "<=" | ">=" => Pure::LessOrEqual,
            _ => Pure::Equal,
        };
        let result = self.apply(op, &values)?;
        if operator == "!=" {
            self.apply(Pure::Xor, &[result, Value::Integer(1)])
        } else {
            Ok(result)
        }
    }

    /// The bits of `from` that start at `low`, as a value of `to`.
    fn extract(&mut self, from: Value, low: Value, to: Type) -> Result<Value> {
        if let (&Value::Place(place), Some(low)) = (&from, self.known(&low)) {
            let low =
                u16::try_from(low).map_err(|_| format!("`{}` has no bit {low}", place.name))?;
            return self.read_bits(place, low.into(), to).map(|id| Value::Typed(id, to));
        }
        let from = match from {
            Value::Place(place) => {
                let whole = Type::Unsigned(place.bits.min(64) as u8);
                Value::Typed(self.read_bits(place, 0, whole)?, whole)
            }
            Value::Typed(id, of) => Value::Typed(id, of.unsigned()),
            other => Value::Typed(self.coerce(other, Type::U64)?, Type::U64),
        };
        let shifted = self.apply(Pure::ShiftRight, &[from, low])?;
        Ok(Value::Typed(self.convert(shifted, to.unsigned())?, to))
    }

    /// So many bits as a number that is wide enough to compute with.
    fn bit_field(&mut self, from: Value, low: Value, width: u32) -> Result<Value> {
        let field = self.extract(from, low, Type::Unsigned(width as u8))?;
        let to = if width > 32 { Type::U64 } else { Type::U32 };
        match self.known(&field) {
            Some(value) => Ok(Value::Integer(value)),
            None => Ok(Value::Typed(self.convert(field, to)?, to)),
        }
    }

    pub fn slice(&mut self, [from, high, low]: &[Expr; 3]) -> Result<Value> {
        let (from, high, low) = (self.evaluate(from)?, self.count(high)?, self.count(low)?);
        match high.checked_sub(low) {
            Some(more @ ..64) => self.bit_field(from, Value::Integer(low.into()), more + 1),
            _ => Err(format!("`[{high}:{low}]` is not 1 to 64 bits")),
        }
    }

    pub fn index(&mut self, from: &Expr, index: &Expr) -> Result<Value> {
        let index = self.value(index)?;
        if let Expr::Dot(whole, of) = from {
            let (whole, of) = (self.evaluate(whole)?, self.type_of(of)?);
            let low = self.apply(Pure::Multiply, &[index, Value::Integer(of.bits().into())])?;
            return self.extract(whole, low, of);
        }
        let items = match self.evaluate(from)? {
            Value::List(items) => items,
            other => return self.bit_field(other, index, 1),
        };
        if let Some(at) = self.known(&index) {
            let item = usize::try_from(at).ok().and_then(|at| items.get(at));
            return item.cloned().ok_or_else(|| format!("the list has no item {at}"));
        }
        (0..).zip(items).try_fold(Value::Integer(0), |other, (at, item)| {
            let is_chosen = self.apply(Pure::Equal, &[index.clone(), Value::Integer(at)])?;
            let is_chosen = self.coerce(is_chosen, Type::BOOL)?;
            self.select(is_chosen, item, other)
        })
    }

    pub fn dot(&mut self, of: &Expr, name: Name) -> Result<Value> {
        let value = self.evaluate(of)?;
        let number = match (&value, name) {
            (&Value::Typed(_, of), "type") => return Ok(Value::Type(of)),
            (Value::Type(of) | Value::Typed(_, of), "bits") => of.bits().into(),
            (Value::Type(of), "is_float") => of.is_float().into(),
            (Value::Type(of), "is_signed") => matches!(of, Type::Signed(_)).into(),
            (Value::Type(Type::Float(it)), "mantissa") => it.mantissa.into(),
            (Value::Type(Type::Float(it)), "bias") => it.bias.into(),
            (Value::Type(Type::Float(it)), "most") => {
                return Ok(Value::Real(it.decode(it.largest())));
            }
            (Value::Type(of), "most") => of.range().1,
            (Value::Type(of), "least") if !of.is_float() => of.range().0,
            (Value::List(items), "length") => items.len() as i128,
            (&Value::Place(place), _) => match self.property(place, name) {
                Some(number) => number.into(),
                None => return self.type_of(name).and_then(|of| self.read(place, of)),
            },
            _ => {
                return self
                    .type_of(name)
                    .and_then(|of| self.extract(value, Value::Integer(0), of));
            }
        };
        Ok(Value::Integer(number))
    }
}

/// Bare numbers do not wrap.
fn fold(op: Pure, a: i128, b: i128) -> Option<i128> {
    let count = u32::try_from(b).ok().filter(|&it| it < 127);
    match op {
        Pure::Add => a.checked_add(b),
        Pure::Subtract => a.checked_sub(b),
        Pure::Multiply => a.checked_mul(b),
        Pure::Divide => a.checked_div(b),
        Pure::Remainder => a.checked_rem(b),
        Pure::And => Some(a & b),
        Pure::Or => Some(a | b),
        Pure::Xor => Some(a ^ b),
        Pure::ShiftLeft => a.checked_mul(1 << count?),
        Pure::ShiftRight => Some(a >> count?),
        Pure::Equal => Some((a == b).into()),
        Pure::Less => Some((a < b).into()),
        Pure::LessOrEqual => Some((a <= b).into()),
        Pure::Min => Some(a.min(b)),
        Pure::Max => Some(a.max(b)),
        _ => None,
    }
}
