//! Reading and writing the characters of assembly text.

pub use isaform_core::text::*;

/// The text in a file: UTF-8 unless a byte-order mark says otherwise.
///
/// A malformed byte becomes U+FFFD, which a comment may hold and nothing else accepts.
#[cfg(feature = "std")]
pub fn decode(bytes: &[u8]) -> alloc::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
