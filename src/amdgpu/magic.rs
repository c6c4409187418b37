//! How offload bundles start. Even a build that cannot read them says what they are.

pub const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";

/// Whether `bytes` start as an offload bundle does, plain or compressed.
pub fn is_bundle(bytes: &[u8]) -> bool {
    // A source could start with those four letters, but not with a small version after them.
    let is_binary = |rest: &[u8]| rest.get(1).is_none_or(|&high| high == 0);
    bytes.starts_with(BUNDLE_MAGIC)
        || bytes.strip_prefix(COMPRESSED_BUNDLE_MAGIC).is_some_and(is_binary)
}
