//! Writes checked definitions as the static data of `isaform::table`.
//!
//! Tables are written as text and lexed once: at tens of thousands of rows that is several times
//! faster than building token trees through the compiler. Code is still written with `quote!`.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use proc_macro2::TokenStream;

/// A value that can be written as a constant Rust expression.
pub trait Data {
    fn write(&self, pool: &mut Pool, out: &mut String);
}

/// Data with a type of its own in `isaform::table`, so that it can be a `static`.
pub trait Table: Data + Any {
    const TYPE: &str;
}

/// Data stored once, in a `static`, and written as a reference to it.
#[derive(Debug)]
pub struct Shared<T>(Rc<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Rc::new(value))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Compared by identity, which is cheap. The pool merges equal values in the end.
impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

/// Every `static` of one macro call. Equal data is kept once, across architectures too.
#[derive(Default)]
pub struct Pool {
    source: String,
    by_text: HashMap<String, usize>,
    /// Holds each value alive, so that its address is not reused.
    by_address: HashMap<*const (), (usize, Rc<dyn Any>)>,
}

impl Pool {
    /// The expression for `data`, valid in any module that the macro writes.
    pub fn expression(&mut self, data: &impl Data) -> TokenStream {
        let mut text = String::new();
        data.write(self, &mut text);
        lex(&format!("{{ #[allow(unused_imports)] use self::statics::*; {text} }}"))
    }

    /// The module `statics`, which [`Self::expression`] needs in scope.
    pub fn into_module(self) -> TokenStream {
        lex(&format!("mod statics {{ pub use ::isaform::table::*; {} }}", self.source))
    }

    /// The number of the `static` of type `ty` that holds `text`.
    pub fn intern(&mut self, ty: &str, text: &str) -> usize {
        let next = self.by_text.len();
        *self.by_text.entry(format!("{ty} = {text}")).or_insert_with_key(|definition| {
            _ = write!(self.source, "pub static S{next}: {definition};");
            next
        })
    }

    /// As [`Self::intern`], with `spell` asked for the type and the text only once for a value.
    fn intern_shared<T: Any>(
        &mut self,
        value: &Shared<T>,
        spell: impl FnOnce(&mut Self) -> (String, String),
    ) -> usize {
        let address = Rc::as_ptr(&value.0).cast();
        if let Some(&(number, _)) = self.by_address.get(&address) {
            return number;
        }
        let (ty, text) = spell(self);
        let number = self.intern(&ty, &text);
        self.by_address.insert(address, (number, value.0.clone()));
        number
    }
}

fn lex(source: &str) -> TokenStream {
    source.parse().expect("tables are written as well-formed Rust")
}

impl<T: Table> Data for Shared<T> {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        let number = pool.intern_shared(self, |pool| {
            let mut text = String::new();
            self.0.write(pool, &mut text);
            (T::TYPE.into(), text)
        });
        _ = write!(out, "&S{number}");
    }
}

/// A long slice, which gets a `static` of its own so that equal ones are stored once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Rows<T>(pub Vec<T>);

impl<T: Table> Data for Rows<T> {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        let mut text = String::new();
        write_array(&self.0, pool, &mut text);
        let number = pool.intern(&format!("[{}; {}]", T::TYPE, self.0.len()), &text);
        _ = write!(out, "&S{number}");
    }
}

/// A `&[u8]`, written as one token however long it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Data for Bytes {
    fn write(&self, _: &mut Pool, out: &mut String) {
        _ = write!(out, "b\"{}\"", self.0.escape_ascii());
    }
}

/// A `&[[u8; N]]`. The longest tables are packed so, as the compiler's time goes by the token.
#[derive(Debug, Clone)]
pub struct Packed(pub Vec<u8>);

impl Data for Packed {
    fn write(&self, _: &mut Pool, out: &mut String) {
        _ = write!(out, "b\"{}\".as_chunks().0", self.0.escape_ascii());
    }
}

/// A `&[u8]` that many tables refer to.
#[derive(Debug, Clone)]
pub struct SharedBytes(Shared<Vec<u8>>);

impl SharedBytes {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self(Shared::new(bytes))
    }
}

impl Data for SharedBytes {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        let bytes = &self.0;
        let number = pool.intern_shared(bytes, |_| {
            (format!("[u8; {}]", bytes.len()), format!("*b\"{}\"", bytes.escape_ascii()))
        });
        _ = write!(out, "&S{number}");
    }
}

/// Text for `isaform::table::Short`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Short(pub String);

impl Short {
    pub const CAPACITY: usize = 8;
}

impl Data for Short {
    fn write(&self, _: &mut Pool, out: &mut String) {
        _ = write!(out, "Short::new({:?})", self.0);
    }
}

fn write_array<T: Data>(items: &[T], pool: &mut Pool, out: &mut String) {
    out.push('[');
    for item in items {
        item.write(pool, out);
        out.push(',');
    }
    out.push(']');
}

impl<T: Data> Data for Vec<T> {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        out.push('&');
        write_array(self, pool, out);
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        write_array(self, pool, out);
    }
}

impl<T: Data> Data for Option<T> {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        let Some(value) = self else { return out.push_str("None") };
        out.push_str("Some(");
        value.write(pool, out);
        out.push(')');
    }
}

impl<A: Data, B: Data> Data for (A, B) {
    fn write(&self, pool: &mut Pool, out: &mut String) {
        out.push('(');
        self.0.write(pool, out);
        out.push(',');
        self.1.write(pool, out);
        out.push(')');
    }
}

/// Types whose `Debug` form is their Rust literal.
macro_rules! literals {
    ($($ty:ty),*) => {$(
        impl Data for $ty {
            fn write(&self, _: &mut Pool, out: &mut String) {
                _ = write!(out, "{self:?}");
            }
        }

        impl Table for $ty {
            const TYPE: &str = stringify!($ty);
        }
    )*};
}

literals!(bool, char, u8, u16, u32, u64, u128, usize, i64, f64);

impl Data for String {
    fn write(&self, _: &mut Pool, out: &mut String) {
        _ = write!(out, "{self:?}");
    }
}

/// Declares the twin of a type in `isaform::table`, which is written with the same names.
///
/// `String` stands for `&str`, `Vec<T>` for `&[T]` and [`Shared<T>`] for `&T`.
macro_rules! mirror {
    () => {};
    ($(#[$meta:meta])* struct $name:ident { $($field:ident: $ty:ty),* $(,)? } $($rest:tt)*) => {
        #[derive(Debug, Clone)]
        $(#[$meta])*
        pub struct $name { $(pub $field: $ty),* }

        impl $crate::emit::Data for $name {
            fn write(&self, pool: &mut $crate::emit::Pool, out: &mut String) {
                out.push_str(concat!(stringify!($name), "{"));
                $(
                    out.push_str(concat!(stringify!($field), ":"));
                    $crate::emit::Data::write(&self.$field, pool, out);
                    out.push(',');
                )*
                out.push('}');
            }
        }

        $crate::emit::mirror!(@table $name $($rest)*);
    };
    (
        $(#[$meta:meta])*
        enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident $({ $($field:ident: $ty:ty),* $(,)? })?),* $(,)?
        }
        $($rest:tt)*
    ) => {
        #[derive(Debug, Clone)]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* $variant $({ $($field: $ty),* })?),* }

        impl $crate::emit::Data for $name {
            #[allow(unused_variables)]
            fn write(&self, pool: &mut $crate::emit::Pool, out: &mut String) {
                match self {$(
                    Self::$variant $({ $($field),* })? => {
                        out.push_str(concat!(stringify!($name), "::", stringify!($variant), "{"));
                        $($(
                            out.push_str(concat!(stringify!($field), ":"));
                            $crate::emit::Data::write($field, pool, out);
                            out.push(',');
                        )*)?
                    }
                )*}
                out.push('}');
            }
        }

        $crate::emit::mirror!(@table $name $($rest)*);
    };
    (@table $name:ident $($rest:tt)*) => {
        impl $crate::emit::Table for $name {
            const TYPE: &str = stringify!($name);
        }

        $crate::emit::mirror!($($rest)*);
    };
}

pub(crate) use mirror;
