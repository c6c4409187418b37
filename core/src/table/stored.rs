//! Each kind of value to the bytes of an [`Image`](super::Image), and back.

use alloc::boxed::Box;
use core::any::TypeId;
use core::ops::Deref;

use super::{Layout, Lazy, NameMap, NameTable, RecordLayout, RegisterFile, Short, Unpacker};

/// Writes an image.
pub trait Packer {
    fn number(&mut self, number: u64);

    /// Stores `text` in the image's text, and says where.
    fn text(&mut self, text: &'static str) -> usize;

    /// Stores `bytes` as they are, and says where.
    fn bytes(&mut self, bytes: &'static [u8]) -> usize;

    /// The number of the value with this type and address, which `pack` writes.
    fn share(&mut self, identity: (TypeId, usize), pack: &dyn Fn(&mut dyn Packer)) -> usize;

    /// The index of `value`, which has this number, among the `static`s of its type.
    fn pin(&mut self, value: Pinned, number: usize) -> usize;
}

/// A value that has a `static` of its own.
#[derive(Clone, Copy)]
pub enum Pinned {
    RegisterFile(&'static RegisterFile),
    Layout(&'static Layout),
    Record(&'static RecordLayout),
}

/// What an image can hold. To pack is `inline`, so that only the macro has the code for it.
pub trait Stored: Sized + Sync + 'static {
    fn pack(&self, out: &mut dyn Packer);

    fn unpack(from: &mut Unpacker) -> Self;

    /// Packs it as a value that others can refer to, and returns its number.
    #[inline]
    fn share(&'static self, out: &mut dyn Packer) -> usize {
        out.share((TypeId::of::<Self>(), core::ptr::from_ref(self).addr()), &|out| self.pack(out))
    }

    #[inline]
    fn pack_reference(&'static self, out: &mut dyn Packer) {
        self.share(out).pack(out);
    }

    fn unpack_reference(from: &mut Unpacker) -> &'static Self {
        from.image.value(from.index())
    }

    #[inline]
    fn pack_slice(items: &'static [Self], out: &mut dyn Packer) {
        items.len().pack(out);
        items.iter().for_each(|item| item.pack(out));
    }

    fn unpack_slice(from: &mut Unpacker) -> &'static [Self] {
        Box::leak((0..from.index()).map(|_| Self::unpack(from)).collect())
    }
}

/// Implements [`Stored`] field by field, as `#[derive(Store!)]`.
macro_rules! Store {
    (
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* $vis:vis $field:ident: $ty:ty),* $(,)? }
    ) => {
        $crate::table::stored::Store!($name { $($field),* });
    };
    ($name:ident { $($field:tt),* } $($more:item)*) => {
        impl $crate::table::Stored for $name {
            #[inline]
            fn pack(&self, out: &mut dyn $crate::table::Packer) {
                $($crate::table::Stored::pack(&self.$field, out);)*
            }

            fn unpack(from: &mut $crate::table::Unpacker) -> Self {
                Self { $($field: $crate::table::Stored::unpack(from)),* }
            }

            $($more)*
        }
    };
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $(
                $(#[$variant_meta:meta])*
                $variant:ident $({ $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? })?
            ),* $(,)?
        }
    ) => {
        const _: () = {
            use $crate::table::{Packer, Stored, Unpacker};

            enum Tag { $($variant),* }

            impl Stored for $name {
                #[inline]
                fn pack(&self, out: &mut dyn Packer) {
                    match self {$(
                        Self::$variant $({ $($field),* })? => {
                            out.number(Tag::$variant as u64);
                            $($(Stored::pack($field, out);)*)?
                        }
                    )*}
                }

                fn unpack(from: &mut Unpacker) -> Self {
                    match [$(Tag::$variant),*][usize::unpack(from)] {
                        $(Tag::$variant => Self::$variant $({ $($field: Stored::unpack(from)),* })?),*
                    }
                }
            }
        };
    };
}

pub(super) use Store;

Store!(NameTable { seed, text, displacements, reciprocals, slots, ends });

/// References to these lead to a `static` in the image's list.
macro_rules! pinned {
    ($name:ident $fields:tt, $variant:ident, $list:ident) => {
        Store! {
            $name $fields

            #[inline]
            fn pack_reference(&'static self, out: &mut dyn Packer) {
                let number = self.share(out);
                out.pin(Pinned::$variant(self), number).pack(out);
            }

            fn unpack_reference(from: &mut Unpacker) -> &'static Self {
                &from.image.$list[from.index()]
            }
        }
    };
}

pinned!(RegisterFile { name, prefix, count, halves, names }, RegisterFile, register_files);
pinned!(Layout { 0 }, Layout, layouts);
pinned!(RecordLayout { 0 }, Record, records);

/// Types that are stored as another, given with the conversions to it and from it.
macro_rules! stored_as {
    ($($ty:ty as $other:ty: $to:expr, $back:expr;)*) => {$(
        impl Stored for $ty {
            #[inline]
            fn pack(&self, out: &mut dyn Packer) {
                let to: fn(Self) -> $other = $to;
                to(*self).pack(out);
            }

            fn unpack(from: &mut Unpacker) -> Self {
                let back: fn($other) -> Self = $back;
                back(Stored::unpack(from))
            }
        }
    )*};
}

stored_as! {
    bool as u64: u64::from, |number| number != 0;
    u16 as u64: u64::from, |number| number as u16;
    u32 as u64: u64::from, |number| number as u32;
    usize as u64: |number| number as u64, |number| number as usize;
    i64 as u64: i64::cast_unsigned, u64::cast_signed;
    f64 as u64: f64::to_bits, f64::from_bits;
    char as u32: u32::from, |number| char::from_u32(number).unwrap_or_default();
    u128 as [u64; 2]: |bits| [bits as u64, (bits >> 64) as u64], |[low, high]| u128::from(high) << 64 | u128::from(low);
    Short as (u64, u8): |text| (text.word(), text.len() as u8), |(word, length)| Short::from_word(word, length);
}

impl Stored for u64 {
    #[inline]
    fn pack(&self, out: &mut dyn Packer) {
        out.number(*self);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        from.number()
    }
}

/// A slice of bytes is used where it lies.
impl Stored for u8 {
    #[inline]
    fn pack(&self, out: &mut dyn Packer) {
        out.number((*self).into());
    }

    fn unpack(from: &mut Unpacker) -> Self {
        from.number() as u8
    }

    #[inline]
    fn pack_slice(items: &'static [Self], out: &mut dyn Packer) {
        (out.bytes(items), items.len()).pack(out);
    }

    fn unpack_slice(from: &mut Unpacker) -> &'static [Self] {
        &from.image.bytes[from.index()..][..from.index()]
    }
}

impl Stored for &'static str {
    #[inline]
    fn pack(&self, out: &mut dyn Packer) {
        (out.text(self), self.len()).pack(out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        &from.image.text[from.index()..][..from.index()]
    }
}

/// Rows of `N` bytes, which are used where they lie. The longest tables are kept so.
#[derive(Debug, Clone, Copy)]
pub struct Packed<const N: usize>(pub &'static [[u8; N]]);

impl<const N: usize> Packed<N> {
    /// The `count` rows at `start` in the bytes of an image.
    pub const fn at(bytes: &'static [u8], start: usize, count: usize) -> Self {
        Self(bytes.split_at(start).1.as_chunks().0.split_at(count).0)
    }
}

impl<const N: usize> Deref for Packed<N> {
    type Target = [[u8; N]];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl<const N: usize> Stored for Packed<N> {
    fn pack(&self, out: &mut dyn Packer) {
        u8::pack_slice(self.0.as_flattened(), out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        Self(u8::unpack_slice(from).as_chunks().0)
    }
}

impl<T: Stored> Stored for &'static T {
    fn pack(&self, out: &mut dyn Packer) {
        T::pack_reference(self, out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        T::unpack_reference(from)
    }
}

impl<T: Stored> Stored for &'static [T] {
    fn pack(&self, out: &mut dyn Packer) {
        T::pack_slice(self, out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        T::unpack_slice(from)
    }
}

impl<T: Stored> Stored for Lazy<T> {
    fn pack(&self, out: &mut dyn Packer) {
        self.force().share(out).pack(out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        Self::packed(from.image, from.index())
    }
}

impl<T: Stored> Stored for Option<T> {
    fn pack(&self, out: &mut dyn Packer) {
        self.is_some().pack(out);
        self.iter().for_each(|value| value.pack(out));
    }

    fn unpack(from: &mut Unpacker) -> Self {
        bool::unpack(from).then(|| T::unpack(from))
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn pack(&self, out: &mut dyn Packer) {
        self.iter().for_each(|item| item.pack(out));
    }

    fn unpack(from: &mut Unpacker) -> Self {
        core::array::from_fn(|_| T::unpack(from))
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn pack(&self, out: &mut dyn Packer) {
        self.0.pack(out);
        self.1.pack(out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        (A::unpack(from), B::unpack(from))
    }
}

impl<T: Stored> Stored for NameMap<T> {
    fn pack(&self, out: &mut dyn Packer) {
        ((self.key, self.disps), (self.idxs, self.entries)).pack(out);
    }

    fn unpack(from: &mut Unpacker) -> Self {
        let ((key, disps), (idxs, entries)) = Stored::unpack(from);
        Self { key, disps, idxs, entries }
    }
}
