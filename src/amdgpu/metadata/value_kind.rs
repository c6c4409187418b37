//! What the metadata says an argument of a kernel is.

/// An argument's `.value_kind`. The definitions list all that are valid; the constants are those
/// that need code of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ValueKind<'a>(pub &'a str);

impl ValueKind<'_> {
    /// A number or a structure.
    pub const VALUE: Self = Self("by_value");
    /// The address of a buffer.
    pub const BUFFER: Self = Self("global_buffer");
    /// An address in local memory, for which a launch gives a size.
    #[cfg(feature = "run")]
    pub const LOCAL_POINTER: Self = Self("dynamic_shared_pointer");

    /// Whether the runtime supplies it.
    pub fn is_hidden(self) -> bool {
        self.0.starts_with("hidden_")
    }
}
