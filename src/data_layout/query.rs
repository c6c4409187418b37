//! Sizes and alignments, by LLVM's rules.

use super::{DataLayout, Token};

/// A type, as far as its layout goes. Numbers are sizes in bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type<'a> {
    /// An integer.
    Integer(u32),
    /// A floating-point number.
    Float(u32),
    /// A vector, by its whole size.
    Vector(u32),
    /// A pointer.
    Pointer {
        /// Its address space.
        space: u32,
    },
    /// This many of one type.
    Array(&'a Type<'a>, u64),
    /// A structure that is not packed.
    Struct(&'a [Type<'a>]),
}

/// An alignment in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Alignment {
    /// The least that the ABI allows.
    pub abi: u64,
    /// What the compiler chooses when it is free to.
    pub preferred: u64,
}

fn bytes(bits: u32) -> u64 {
    bits.div_ceil(u8::BITS).into()
}

impl Token {
    fn alignment(&self) -> Alignment {
        let get = |name| bytes(self.get(name).unwrap_or(0)).max(1);
        Alignment { abi: get("abi"), preferred: get("preferred") }
    }
}

impl DataLayout {
    fn of_kind(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Token> {
        self.tokens.iter().filter(move |token| token.kind() == kind)
    }

    /// The token that holds for LLVM, of this kind and with this [`key`](Token::key).
    pub fn find(&self, kind: &str, key: Option<u32>) -> Option<&Token> {
        self.of_kind(kind).rfind(|token| token.key() == key)
    }

    /// An address space that has no token is like the first.
    fn pointer(&self, space: u32) -> Option<&Token> {
        self.find("pointer", Some(space)).or_else(|| self.find("pointer", Some(0)))
    }

    /// Whether the most significant byte comes first.
    pub fn is_big_endian(&self) -> bool {
        self.find("endianness", None).and_then(Token::word) == Some("big")
    }

    /// The bits of a pointer into `space`.
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).and_then(|token| token.get("size")).unwrap_or(0)
    }

    /// The bits of an index into `space`.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).and_then(|token| token.get("index")).unwrap_or(0)
    }

    /// Whether the processor has integers of this many bits.
    pub fn is_native_integer(&self, bits: u32) -> bool {
        self.lists("native_integers", bits)
    }

    /// Whether an `ni` token lists `space`.
    pub fn is_non_integral(&self, space: u32) -> bool {
        self.lists("non_integral", space)
    }

    fn lists(&self, kind: &str, number: u32) -> bool {
        self.of_kind(kind).flat_map(Token::parameters).any(|(_, value)| value == number)
    }

    /// How a value of `ty` is aligned.
    pub fn alignment(&self, ty: Type<'_>) -> Alignment {
        let (token, bits) = match ty {
            // The next larger integer that has a token, or else the largest.
            Type::Integer(bits) => {
                let sizes = || self.of_kind("integer").filter_map(Token::key);
                let size = sizes().filter(|&size| size >= bits).min().or_else(|| sizes().max());
                (self.find("integer", size), bits)
            }
            Type::Float(bits) => (self.find("float", Some(bits)), bits),
            Type::Vector(bits) => (self.find("vector", Some(bits)), bits),
            Type::Pointer { space } => (self.pointer(space), 0),
            Type::Array(element, _) => return self.alignment(*element),
            Type::Struct(fields) => {
                let least = self.fields_alignment(fields);
                let own = self.find("aggregate", None).map(Token::alignment);
                let Alignment { abi, preferred } =
                    own.unwrap_or(Alignment { abi: 1, preferred: 1 });
                return Alignment { abi: abi.max(least), preferred: preferred.max(least) };
            }
        };
        let natural = bytes(bits).next_power_of_two();
        token.map_or(Alignment { abi: natural, preferred: natural }, Token::alignment)
    }

    fn fields_alignment(&self, fields: &[Type<'_>]) -> u64 {
        fields.iter().map(|&field| self.alignment(field).abi).max().unwrap_or(1)
    }

    /// How many bytes a store of `ty` may write. `None` if that does not fit in 64 bits.
    pub fn store_size(&self, ty: Type<'_>) -> Option<u64> {
        match ty {
            Type::Integer(bits) | Type::Float(bits) | Type::Vector(bits) => Some(bytes(bits)),
            Type::Pointer { space } => Some(bytes(self.pointer_bits(space))),
            Type::Array(element, count) => self.size(*element)?.checked_mul(count),
            Type::Struct(fields) => {
                let end = fields.iter().try_fold(0u64, |end, &field| {
                    let start = end.checked_next_multiple_of(self.alignment(field).abi)?;
                    start.checked_add(self.size(field)?)
                });
                end?.checked_next_multiple_of(self.fields_alignment(fields))
            }
        }
    }

    /// How many bytes lie from one `ty` to the next in an array. `None` if that does not fit.
    pub fn size(&self, ty: Type<'_>) -> Option<u64> {
        self.store_size(ty)?.checked_next_multiple_of(self.alignment(ty).abi)
    }
}
