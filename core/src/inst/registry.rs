//! The processors that a name in the input can stand for.

use crate::Arch;

// The built-in tables are made by a macro that uses this crate, so only the linker can bring them
// here. `isaform` defines the symbol, with this type.
#[expect(unsafe_code, reason = "a declaration, whose definition is in `isaform`")]
unsafe extern "Rust" {
    #[link_name = concat!("isaform_built_in_", env!("CARGO_PKG_VERSION"))]
    safe static BUILT_IN: Registry;
}

/// A list of processors, each in its usual mode. The default one has those that are built in.
///
/// ```
/// use isaform::Registry;
///
/// let registry = Registry::new(&isaform::gfx942::PROCESSORS);
/// assert!(registry.by_name("GFX942").is_some() && registry.by_name("gfx1250").is_none());
/// assert!(Registry::default().by_name("gfx1250").is_some());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Registry(&'static [&'static Arch]);

impl Registry {
    /// A registry of these. Of two with one name or one version, the first is found.
    pub const fn new(processors: &'static [&'static Arch]) -> Self {
        Self(processors)
    }

    /// Its processors.
    pub fn processors(self) -> &'static [&'static Arch] {
        self.0
    }

    /// Its processors, one by one.
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'static Arch> + Clone {
        self.0.iter().copied()
    }

    /// The processor of this name, in any case.
    pub fn by_name(self, name: &str) -> Option<&'static Arch> {
        self.iter().find(|arch| arch.name.eq_ignore_ascii_case(name))
    }

    /// The processor with this major, minor and stepping number.
    pub fn by_version(self, version: [u8; 3]) -> Option<&'static Arch> {
        self.iter().find(|arch| arch.version == version)
    }

    /// The processor that the definitions mark as the default, or else the first.
    pub fn default_arch(self) -> Option<&'static Arch> {
        self.iter().find(|arch| arch.is_default).or(self.iter().next())
    }
}

// Whatever reads `BUILT_IN` is `inline`, so that it is left out of a program without `isaform`,
// such as the macro.
impl Default for Registry {
    #[inline]
    fn default() -> Self {
        BUILT_IN
    }
}

impl Arch {
    /// The built-in processor of this name, in any case.
    #[inline]
    pub fn by_name(name: &str) -> Option<&'static Self> {
        Registry::default().by_name(name)
    }

    /// The built-in processor with this major, minor and stepping number.
    #[inline]
    pub fn by_version(version: [u8; 3]) -> Option<&'static Self> {
        Registry::default().by_version(version)
    }

    /// The built-in processor that the definitions mark as the default, or else the first.
    /// There is none only if no architecture's feature is on.
    #[inline]
    pub fn default_arch() -> Option<&'static Self> {
        Registry::default().default_arch()
    }
}
