//! Operators: their spelling, precedence and meaning.

/// An operator before one term.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unary {
    /// `-`
    Negate,
    /// `~`
    Complement,
    /// `!`
    Not,
}

impl Unary {
    /// The result for a constant.
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Self::Negate => value.wrapping_neg(),
            Self::Complement => !value,
            Self::Not => (value == 0).into(),
        }
    }
}

/// An operator between two terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Binary {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Binary {
    /// The operator that starts with these two bytes, and its length.
    #[inline(always)]
    pub(super) fn spelt(first: u8, second: u8) -> Option<(Self, usize)> {
        Some(match (first, second) {
            (b'|', b'|') => (Self::LogicalOr, 2),
            (b'&', b'&') => (Self::LogicalAnd, 2),
            (b'=', b'=') => (Self::Equal, 2),
            (b'!', b'=') | (b'<', b'>') => (Self::NotEqual, 2),
            (b'<', b'=') => (Self::LessOrEqual, 2),
            (b'>', b'=') => (Self::GreaterOrEqual, 2),
            (b'<', b'<') => (Self::ShiftLeft, 2),
            (b'>', b'>') => (Self::ShiftRight, 2),
            (b'/', b'/' | b'*') => return None,
            (b'<', _) => (Self::Less, 1),
            (b'>', _) => (Self::Greater, 1),
            (b'+', _) => (Self::Add, 1),
            (b'-', _) => (Self::Subtract, 1),
            (b'|', _) => (Self::Or, 1),
            (b'!', _) => (Self::OrNot, 1),
            (b'^', _) => (Self::Xor, 1),
            (b'&', _) => (Self::And, 1),
            (b'*', _) => (Self::Multiply, 1),
            (b'/', _) => (Self::Divide, 1),
            (b'%', _) => (Self::Remainder, 1),
            _ => return None,
        })
    }

    /// Not C's order: shifts bind like `*`, and the bitwise operators bind tighter than `+`.
    #[inline]
    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::LogicalOr => 1,
            Self::LogicalAnd => 2,
            Self::Equal
            | Self::NotEqual
            | Self::Less
            | Self::LessOrEqual
            | Self::Greater
            | Self::GreaterOrEqual => 3,
            Self::Add | Self::Subtract => 4,
            Self::Or | Self::OrNot | Self::Xor | Self::And => 5,
            Self::Multiply
            | Self::Divide
            | Self::Remainder
            | Self::ShiftLeft
            | Self::ShiftRight => 6,
        }
    }

    /// The result for two constants; `None` for a division by zero or a shift outside 0 to 63.
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        // A true comparison is all ones, though a true `&&` is 1.
        let comparison = |holds: bool| -i64::from(holds);
        Some(match self {
            Self::LogicalOr => (a != 0 || b != 0).into(),
            Self::LogicalAnd => (a != 0 && b != 0).into(),
            Self::Equal => comparison(a == b),
            Self::NotEqual => comparison(a != b),
            Self::Less => comparison(a < b),
            Self::LessOrEqual => comparison(a <= b),
            Self::Greater => comparison(a > b),
            Self::GreaterOrEqual => comparison(a >= b),
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Or => a | b,
            Self::OrNot => a | !b,
            Self::Xor => a ^ b,
            Self::And => a & b,
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => (b != 0).then(|| a.wrapping_div(b))?,
            Self::Remainder => (b != 0).then(|| a.wrapping_rem(b))?,
            Self::ShiftLeft => a.checked_shl(b.try_into().ok()?)?,
            Self::ShiftRight => a.cast_unsigned().checked_shr(b.try_into().ok()?)?.cast_signed(),
        })
    }
}
