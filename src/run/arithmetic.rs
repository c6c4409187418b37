//! The pure operations. [`evaluate`] says what each gives, and the common ones also have a loop of
//! their own, which the host's vector instructions can do.

use isaform_core::semantics::{Pure, Type};

/// How many lanes a row has. A wider wave has a bank of rows for each so many.
pub const WIDTH: usize = 32;

/// A word of each lane. A value of the whole wave is in the first lane of the first bank.
pub type Row = [u32; WIDTH];

/// The rows of a value's two words. A narrow one has [`Slot::ZERO`] as its high row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub low: u32,
    pub high: u32,
}

impl Slot {
    /// A row that only ever gets zeros.
    pub const ZERO: u32 = 0;

    pub fn narrow(low: u32) -> Self {
        Self { low, high: Self::ZERO }
    }

    #[inline(always)]
    pub fn get(self, rows: &[Row], lane: usize) -> u64 {
        u64::from(rows[self.low as usize][lane]) | u64::from(rows[self.high as usize][lane]) << 32
    }

    #[inline(always)]
    pub fn set(self, rows: &mut [Row], lane: usize, value: u64) {
        rows[self.high as usize][lane] = (value >> 32) as u32;
        rows[self.low as usize][lane] = value as u32;
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Operation {
    pub op: Pure,
    pub of: Type,
    pub to: Slot,
    pub from: [Slot; 3],
}

pub type Kernel = fn(&mut [Row], &Operation);

/// The result for one lane.
pub fn evaluate(op: Pure, of: Type, values: [u64; 3]) -> u64 {
    if let Some(result) = op.of_integers(of, values) {
        return result;
    }
    let (to, [a, b, c]) = (op.result(of), values);
    let Type::Float(from) = of else { return encode(to, to_odd(of.integer(a), to)) };
    let (x, y) = (from.decode(a), || from.decode(b));
    let result = match op {
        Pure::Equal => return (x == y()).into(),
        Pure::Less => return (x < y()).into(),
        Pure::LessOrEqual => return (x <= y()).into(),
        Pure::TowardZero(Type::Float(to)) => return to.round(x, true),
        Pure::Add => x + y(),
        Pure::Subtract => x - y(),
        Pure::Multiply => x * y(),
        Pure::Divide => x / y(),
        Pure::Min => least(x, y()),
        Pure::Max => -least(-x, -y()),
        Pure::Fma if of == Type::F64 => x.mul_add(y(), from.decode(c)),
        Pure::Fma => sum_to_odd(x * y(), from.decode(c)),
        Pure::Ldexp => libm::scalbn(x, (b as u32).cast_signed()),
        Pure::Sqrt => x.sqrt(),
        Pure::Floor => x.floor(),
        Pure::Ceil => x.ceil(),
        Pure::Trunc => x.trunc(),
        Pure::RoundEven => x.round_ties_even(),
        // These are not the host's, so that every machine gives the same bits.
        Pure::Exp2 => libm::exp2(x),
        Pure::Log2 => libm::log2(x),
        Pure::Sin => libm::sin(x),
        Pure::Cos => libm::cos(x),
        Pure::Tanh => libm::tanh(x),
        _ => x,
    };
    encode(to, result)
}

/// To an integer, a float is cut toward zero and held in range, and NaN is 0.
fn encode(to: Type, value: f64) -> u64 {
    match to {
        Type::Float(float) => float.encode(value),
        _ => to.wrap((value as i128).clamp(to.range().0, to.range().1)),
    }
}

/// A double that rounds to the type `to` as `integer` itself would.
fn to_odd(integer: i128, to: Type) -> f64 {
    let low = integer & 0xffff_ffff;
    let (high, low) = (((integer - low) >> 32) as i64 as f64 * 4_294_967_296.0, low as u32 as f64);
    if to == Type::F64 { high + low } else { sum_to_odd(high, low) }
}

/// The sum, with its last bit set if it is not exact. To round that again is to round once.
fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let error = (a - (sum - (sum - a))) + (b - (sum - a));
    match error {
        _ if sum.to_bits() & 1 == 1 => sum,
        _ if error > 0.0 => sum.next_up(),
        _ if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// A number wins over NaN, and -0 is less than +0.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    match a < b || b.is_nan() || a == b && a.is_sign_negative() {
        true if a.is_nan() => a + b,
        true => a,
        false => b,
    }
}

/// A value that is one word or two.
trait Lane: Copy + Default {
    const IS_WIDE: bool;

    fn of_words(low: u32, high: u32) -> Self;

    fn bits(self) -> u64;
}

macro_rules! lanes {
    ($($ty:ty: $is_wide:literal, $from:expr, $to:expr;)*) => {$(
        impl Lane for $ty {
            const IS_WIDE: bool = $is_wide;

            #[inline(always)]
            fn of_words(low: u32, high: u32) -> Self {
                $from((u64::from(high) << 32 | u64::from(low)) as _)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                $to(self).into()
            }
        }
    )*};
}

lanes! {
    u32: false, core::convert::identity::<u32>, core::convert::identity;
    i32: false, u32::cast_signed, i32::cast_unsigned;
    f32: false, f32::from_bits, f32::to_bits;
    u64: true, core::convert::identity::<u64>, core::convert::identity;
    i64: true, u64::cast_signed, i64::cast_unsigned;
    f64: true, f64::from_bits, f64::to_bits;
}

/// Applies `f` to the first `N` lanes.
#[inline(always)]
fn map<const N: usize, A: Lane, R: Lane>(
    rows: &mut [Row],
    operation: &Operation,
    f: impl Fn(A, A, A) -> R,
) {
    let [a, b, c] = operation.from;
    let words = |slot: Slot| {
        let low = &rows[slot.low as usize];
        (low, if A::IS_WIDE { &rows[slot.high as usize] } else { low })
    };
    let (a, b, c) = (words(a), words(b), words(c));
    let (mut low, mut high) = ([0; N], [0; N]);
    for lane in 0..N {
        let value = |(low, high): (&Row, &Row)| A::of_words(low[lane], high[lane]);
        let bits = f(value(a), value(b), value(c)).bits();
        (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
    }
    rows[operation.to.low as usize][..N].copy_from_slice(&low);
    if R::IS_WIDE {
        rows[operation.to.high as usize][..N].copy_from_slice(&high);
    }
}

fn any<const N: usize>(rows: &mut [Row], &Operation { op, of, to, from: [a, b, c] }: &Operation) {
    for lane in 0..N {
        to.set(
            rows,
            lane,
            evaluate(op, of, [a.get(rows, lane), b.get(rows, lane), c.get(rows, lane)]),
        );
    }
}

/// A host need not have a fused product. One in doubles rounds twice, which matters only where
/// the first rounding ends halfway between two floats.
fn fused<const N: usize>(rows: &mut [Row], operation: &Operation) {
    let doubt = core::cell::Cell::new(0);
    map::<N, f32, f32>(rows, operation, |a, b, c| {
        let sum = f64::from(a) * f64::from(b) + f64::from(c);
        let (rounded, low) = (sum as f32, sum.to_bits() as u32);
        let is_tiny = (rounded.abs() <= f32::MIN_POSITIVE) & (sum != 0.0);
        doubt.set(doubt.get() | u32::from((low << 3 == 1 << 31) | is_tiny));
        rounded
    });
    if doubt.get() != 0 {
        map::<N, f32, f32>(rows, operation, f32::mul_add);
    }
}

/// The loop for an operation on `N` lanes. `has_one_count` says that all lanes shift alike.
pub fn kernel<const N: usize>(op: Pure, of: Type, has_one_count: bool) -> Kernel {
    use Pure::*;
    macro_rules! each {
        ($ty:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
            |rows, operation| map::<N, $ty, _>(rows, operation, |$a, $b, $c| $result)
        };
    }
    macro_rules! shift {
        ($ty:ty, $method:ident) => {
            |rows, operation| {
                let count = rows[operation.from[1].low as usize][0];
                map::<N, $ty, _>(rows, operation, |a, _, _| a.$method(count));
            }
        };
    }
    match (op, of) {
        (Select, _) if of.bits() <= 32 => each!(u32, |a, b, c| if c != 0 { a } else { b }),
        (Select, _) => each!(u64, |a, b, c| if c != 0 { a } else { b }),
        (And, _) if of.bits() <= 32 => each!(u32, |a, b, _| a & b),
        (Or, _) if of.bits() <= 32 => each!(u32, |a, b, _| a | b),
        (Xor, _) if of.bits() <= 32 => each!(u32, |a, b, _| a ^ b),
        (And, _) => each!(u64, |a, b, _| a & b),
        (Or, _) => each!(u64, |a, b, _| a | b),
        (Xor, _) => each!(u64, |a, b, _| a ^ b),
        (Add, Type::U32 | Type::I32) => each!(u32, |a, b, _| a.wrapping_add(b)),
        (Add, Type::U64 | Type::I64) => each!(u64, |a, b, _| a.wrapping_add(b)),
        (Subtract, Type::U32 | Type::I32) => each!(u32, |a, b, _| a.wrapping_sub(b)),
        (Multiply, Type::U32 | Type::I32) => each!(u32, |a, b, _| a.wrapping_mul(b)),
        (Multiply, Type::U64 | Type::I64) => each!(u64, |a, b, _| a.wrapping_mul(b)),
        (HighProduct, Type::U32) => {
            each!(u32, |a, b, _| ((u64::from(a) * u64::from(b)) >> 32) as u32)
        }
        (ShiftLeft, Type::U32 | Type::I32) if has_one_count => shift!(u32, unbounded_shl),
        (ShiftLeft, Type::U64 | Type::I64) if has_one_count => shift!(u64, unbounded_shl),
        (ShiftRight, Type::Unsigned(..=32)) if has_one_count => shift!(u32, unbounded_shr),
        (ShiftRight, Type::I32) if has_one_count => shift!(i32, unbounded_shr),
        (ShiftRight, Type::U64) if has_one_count => shift!(u64, unbounded_shr),
        (ShiftLeft, Type::U32 | Type::I32) => each!(u32, |a, b, _| a.unbounded_shl(b)),
        (ShiftRight, Type::U32) => each!(u32, |a, b, _| a.unbounded_shr(b)),
        (Equal, Type::Unsigned(..=32) | Type::I32) => each!(u32, |a, b, _| u32::from(a == b)),
        (Equal, Type::U64 | Type::I64) => each!(u64, |a, b, _| u32::from(a == b)),
        (Less, Type::Unsigned(..=32)) => each!(u32, |a, b, _| u32::from(a < b)),
        (Less, Type::I32) => each!(i32, |a, b, _| u32::from(a < b)),
        (Less, Type::U64) => each!(u64, |a, b, _| u32::from(a < b)),
        (LessOrEqual, Type::U32) => each!(u32, |a, b, _| u32::from(a <= b)),
        (LessOrEqual, Type::I32) => each!(i32, |a, b, _| u32::from(a <= b)),
        (LessOrEqual, Type::U64) => each!(u64, |a, b, _| u32::from(a <= b)),
        (Min, Type::U32) => each!(u32, |a, b, _| a.min(b)),
        (Max, Type::U32) => each!(u32, |a, b, _| a.max(b)),
        (Min, Type::I32) => each!(i32, |a, b, _| a.min(b)),
        (Max, Type::I32) => each!(i32, |a, b, _| a.max(b)),
        (Add, Type::F32) => each!(f32, |a, b, _| a + b),
        (Subtract, Type::F32) => each!(f32, |a, b, _| a - b),
        (Multiply, Type::F32) => each!(f32, |a, b, _| a * b),
        (Divide, Type::F32) => each!(f32, |a, b, _| a / b),
        (Sqrt, Type::F32) => each!(f32, |a, _, _| a.sqrt()),
        (Fma, Type::F32) => fused::<N>,
        (Min, Type::F32) => each!(f32, |a, b, _| least(a.into(), b.into()) as f32),
        (Max, Type::F32) => each!(f32, |a, b, _| -least((-a).into(), (-b).into()) as f32),
        (Equal, Type::F32) => each!(f32, |a, b, _| u32::from(a == b)),
        (Less, Type::F32) => each!(f32, |a, b, _| u32::from(a < b)),
        (LessOrEqual, Type::F32) => each!(f32, |a, b, _| u32::from(a <= b)),
        (Add, Type::F64) => each!(f64, |a, b, _| a + b),
        (Multiply, Type::F64) => each!(f64, |a, b, _| a * b),
        (Fma, Type::F64) => each!(f64, |a, b, c| a.mul_add(b, c)),
        (Convert(Type::F32), Type::I32) => each!(i32, |a, _, _| a as f32),
        (Convert(Type::F32), Type::U32) => each!(u32, |a, _, _| a as f32),
        (Convert(Type::F32), Type::F64) => each!(f64, |a, _, _| a as f32),
        (Convert(Type::F64), Type::F32) => each!(f32, |a, _, _| f64::from(a)),
        (Convert(Type::F64), Type::BF16) => {
            each!(u32, |a, _, _| f64::from(f32::from_bits(a << 16)))
        }
        (Convert(Type::I32), Type::F32) => each!(f32, |a, _, _| a as i32),
        (Convert(Type::U32), Type::F32) => each!(f32, |a, _, _| a as u32),
        (Convert(Type::I64 | Type::U64), Type::I32) => each!(i32, |a, _, _| i64::from(a)),
        (
            Convert(Type::Unsigned(..=32) | Type::Signed(..=32)),
            Type::Unsigned(..=32) | Type::Signed(..=32),
        ) => resize::<N>,
        _ => any::<N>,
    }
}

/// From one integer of at most a word to another.
fn resize<const N: usize>(rows: &mut [Row], operation: &Operation) {
    let Operation { op, of, .. } = *operation;
    let sign = if matches!(of, Type::Signed(_)) { 1 << (of.bits() - 1) } else { 0 };
    let kept = op.result(of).wrap(-1) as u32;
    map::<N, u32, u32>(rows, operation, |a, _, _| (a ^ sign).wrapping_sub(sign) & kept);
}

#[cfg(test)]
mod tests {
    use Pure::*;

    use super::*;

    #[test]
    fn each_loop_agrees_with_the_rule_for_one_lane() {
        let integers = [
            Type::BOOL,
            Type::Signed(8),
            Type::Unsigned(16),
            Type::U32,
            Type::I32,
            Type::U64,
            Type::I64,
        ];
        let all = [&integers[..], &[Type::BF16, Type::F32, Type::F64]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        for &of in &all {
            let own: &[Pure] = match of.is_float() {
                true => &[Divide, Sqrt, Fma],
                false => &[And, Or, Xor, ShiftLeft, ShiftRight, HighProduct],
            };
            let shared = [Add, Subtract, Multiply, Equal, Less, LessOrEqual, Min, Max, Select];
            let ops = own.iter().copied().chain(shared).chain(all.iter().copied().map(Convert));
            for (op, round) in ops.flat_map(|op| (0..64).map(move |round| (op, round))) {
                let (is_shift, mut rows) = (matches!(op, ShiftLeft | ShiftRight), [[0; WIDTH]; 9]);
                let slot = |index: u32| Slot { low: 2 * index + 1, high: 2 * index + 2 };
                for (index, lane) in
                    (0..3).flat_map(|index| (0..WIDTH).map(move |lane| (index, lane)))
                {
                    // Few bits at either end make ties, zeros and equal values common.
                    let kept =
                        [u64::MAX, 3, 7 << (of.bits().max(3) - 3), 0xff80_1001][random.usize(..4)];
                    let value = match index {
                        1 if is_shift => {
                            if round % 2 == 0 {
                                round
                            } else {
                                random.u64(..70)
                            }
                        }
                        2 if op == Select => random.u64(..2),
                        _ => of.wrap((random.u64(..) & kept).into()),
                    };
                    slot(index).set(&mut rows, lane, value);
                }
                let operation = Operation { op, of, to: slot(3), from: [0, 1, 2].map(slot) };
                kernel::<WIDTH>(op, of, round % 2 == 0)(&mut rows, &operation);
                for lane in 0..WIDTH {
                    let values = operation.from.map(|it| it.get(&rows, lane));
                    let both = [operation.to.get(&rows, lane), evaluate(op, of, values)];
                    let is_nan = |&bits: &u64| matches!(op.result(of), Type::Float(it) if it.decode(bits).is_nan());
                    assert!(
                        both[0] == both[1] || both.iter().all(is_nan),
                        "{op:?} of {of} {values:x?}: {both:x?}"
                    );
                }
            }
        }
    }
}
