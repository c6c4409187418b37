//! What a platform adds to the language of sources and listings. The defaults add nothing.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use super::DirectiveKind;
use super::fixups::Reference;
use super::functions::Builtin;
use super::listing::program::Plan;
use super::listing::warning::Warnings;
use super::program::Program;
use super::source::Input;
use crate::Result;
use crate::object::{Object, Target, platform};

pub trait Platform: platform::Platform {
    /// The name and the kind of each of its directives.
    fn directives(&self) -> &'static [(&'static str, DirectiveKind)] {
        &[]
    }

    /// What obeys those directives in one source.
    fn extension(&self) -> Option<Box<dyn Extension>> {
        None
    }

    /// The functions that its expressions can call, besides the common ones.
    fn functions(&self) -> &'static [Builtin] {
        &[]
    }

    /// The lines that name `target` at the top of a listing, which is of an object or of raw code.
    fn target_lines(&self, _: &Target, _is_object: bool) -> String {
        String::new()
    }

    fn directive_for(&self, _: Declaration) -> Option<&'static str> {
        None
    }

    /// Tells a listing which bytes are records, and in which mode each function is.
    fn plan_listing(&self, _: &mut Plan<'_>, _: &mut Warnings) {}
}

/// What a listing may have to say, and no common directive can.
#[derive(Debug, Clone, Copy)]
pub enum Declaration {
    /// The mode of the processor from here on.
    Mode,
    /// That a symbol is of the kind `Kernel`.
    Kernel,
    /// The name, size and alignment of a variable in shared memory.
    SharedVariable,
}

/// A platform's share of assembling one source, with the state that this needs.
pub trait Extension {
    /// Obeys the directive `word`, or returns `None` if that is not one of the platform's.
    fn obey(&mut self, _: &mut Program<'_>, _: &mut Input<'_>, word: &str) -> Option<Result<()>>;

    /// Writes its own sections when the source has ended, and returns their relocations.
    fn write_sections(&mut self, _: &mut Program<'_>) -> Vec<Reference>;

    /// Adds its notes to the finished object, and warns of what a runtime would refuse.
    fn finish(&mut self, _: &mut Program<'_>, _: &mut Object);
}
