//! Which platform each processor belongs to. No other file names more than one.

use crate::amdgpu::Amdgpu;
use crate::object::platform::Platforms;
use crate::{Arch, asm, object};

/// The platform that adds nothing to plain objects and the common directives.
struct Plain;

impl object::platform::Platform for Plain {}

impl asm::platform::Platform for Plain {}

impl Platforms for dyn asm::platform::Platform {
    const ALL: &'static [&'static Self] = &[&Amdgpu, &Plain];

    fn of(arch: &Arch) -> &'static Self {
        // `[code_object]` describes AMD's objects. Only AMD's directives pick modes and editions.
        let has_variants = arch.modes().len() > 1 || arch.editions().nth(1).is_some();
        let has_kernels = arch.code_object().is_some_and(|it| !it.is_plain);
        if has_kernels || has_variants { &Amdgpu } else { &Plain }
    }
}

impl Platforms for dyn object::platform::Platform {
    const ALL: &'static [&'static Self] = &[&Amdgpu, &Plain];

    fn of(arch: &Arch) -> &'static Self {
        <dyn asm::platform::Platform>::of(arch)
    }
}
