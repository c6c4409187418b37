//! An entry of a bundle, and the id that says what it is for.

use alloc::format;
use alloc::string::String;

use crate::object::Target;
use crate::object::elf::BITCODE_MAGIC;

const SPIRV_MAGIC: &[u8] = &0x0723_0203_u32.to_le_bytes();

/// What a bundle holds for one target: as a rule a code object, but it may be bitcode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub(super) id: String,
    /// Which of the file's bundles holds it.
    pub(super) bundle: usize,
    /// In that bundle, once it is decompressed.
    pub(super) offset: u64,
    pub(super) size: u64,
}

/// The id of a HIP code object for `target`.
pub fn id(target: &Target) -> String {
    let [machine, vendor, _] = target.format.triple;
    let features = target.set_features().map(|feature| format!(":{feature}"));
    let (system, processor) = (target.system(), target.arch().name());
    format!("hipv4-{machine}-{vendor}-{system}--{processor}{}", String::from_iter(features))
}

pub(super) fn is_hosts(id: &str) -> bool {
    id.starts_with("host-")
}

impl Entry {
    pub(super) fn new(id: &[u8], offset: u64, size: u64) -> Self {
        Self { id: String::from_utf8_lossy(id).into(), bundle: 0, offset, size }
    }

    pub(super) fn is_device_code(&self) -> bool {
        self.size != 0 && !is_hosts(&self.id)
    }

    /// The kind of offloading, a triple and a target: `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The processor and its features, `gfx90a:xnack+`. It is the whole id if that names none.
    pub fn target(&self) -> &str {
        let head = self.id.split(':').next().unwrap_or_default();
        // The triple has four parts, or three in an old bundle. A processor's name may have dashes.
        let dash = head.match_indices('-').skip(3).take(2).last();
        dash.map(|(at, _)| &self.id[at + 1..]).filter(|it| !it.is_empty()).unwrap_or(&self.id)
    }

    /// The processor's name. It need not be one that has definitions.
    pub fn processor(&self) -> &str {
        self.target().split(':').next().unwrap_or_default()
    }

    /// Whether it is for the processor of `target`, and has each `:feature+` or `:feature-` there.
    pub fn is_for(&self, target: &str) -> bool {
        let mut asked = target.split(':');
        asked.next() == Some(self.processor())
            && asked.all(|feature| self.target().split(':').skip(1).any(|own| own == feature))
    }

    /// The size of its contents, in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// How to end the name of a file with these contents: `bc`, `spv` or else `co`.
    pub fn extension(contents: &[u8]) -> &'static str {
        let others = [(BITCODE_MAGIC, "bc"), (SPIRV_MAGIC, "spv")];
        others.into_iter().find(|(magic, _)| contents.starts_with(magic)).map_or("co", |it| it.1)
    }
}
