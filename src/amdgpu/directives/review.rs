//! Warns of what assembles but would not load or run, once the object is whole.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use super::Reader;
use crate::amdgpu::Kernel;
use crate::amdgpu::metadata::schema;
use crate::asm::limits::MAX_MESSAGES;
use crate::asm::program::Program;
use crate::asm::source::Site;
use crate::diagnostics::{Diagnostic, Severity};
use crate::object::prologue::Prologue;
use crate::object::{Object, SymbolKind};

fn warning(message: impl Into<alloc::string::String>) -> Diagnostic {
    Diagnostic::new(Severity::Warning, message)
}

/// Where the symbol of this name is defined.
fn site_of(program: &Program<'_>, name: &str) -> Site {
    program.symbols.find(name).map(|id| program.symbols[id].site()).unwrap_or_default()
}

pub fn kernels(program: &mut Program<'_>, object: &Object) {
    for kernel in object.kernels() {
        let site = site_of(program, &object[kernel.symbol()].name);
        // What the assembler has counted spares most kernels from being decoded again.
        let code = (kernel.section(), kernel.range().start as u64..kernel.range().end as u64);
        let fits = !program.options.is_uncached
            && program.usage.stays_within(
                kernel.arch(),
                code,
                kernel.descriptor().declared_registers(),
            );
        for excess in if fits { Vec::new() } else { kernel.excess_registers() } {
            program.report(site, warning(format!("the kernel `{}` {excess}", kernel.name())));
        }
        if object[kernel.symbol()].kind != SymbolKind::Kernel
            && let Some(warning) = missing_prologue(&kernel)
        {
            program.report(site_of(program, kernel.name()), warning);
        }
    }
}

pub fn metadata(program: &mut Program<'_>, object: &Object, reader: &Reader) {
    let flaws = reader.metadata.iter().flat_map(|block| {
        schema::flaws(object, &block.metadata).into_iter().map(move |flaw| (block, flaw))
    });
    // Finding each one's line takes another reading of the YAML.
    for (block, flaw) in flaws.take(MAX_MESSAGES) {
        let mut warning = warning(flaw.message);
        warning.help = flaw.help;
        if let Some((descriptor, field)) = flaw.against {
            let name = &object[descriptor].name;
            let entries = program.symbols.find(name).and_then(|id| reader.descriptors.get(&id));
            let entry = entries.and_then(|entries| entries.iter().find(|it| it.field == field));
            let origin = entry.map_or(site_of(program, name).origin, |entry| entry.span);
            warning = warning.with_note("the descriptor is here", program.sources.locate(origin));
        }
        program.report(block.site_of(&flaw.path), warning);
    }
}

fn missing_prologue(kernel: &Kernel<'_>) -> Option<Diagnostic> {
    let (name, arch) = (kernel.name(), kernel.arch());
    let prologue = match Prologue::of(arch) {
        Ok(prologue) => prologue?,
        Err(error) => {
            return Some(warning(format!("the definitions' entry sequence is wrong: {error}")));
        }
    };
    if prologue.length_in(kernel.instructions().map_while(|it| it.instruction)).is_some() {
        return None;
    }
    let lines: Vec<_> = prologue.instructions.iter().map(ToString::to_string).collect();
    let message = format!("the kernel `{name}` lacks the entry sequence that {arch} needs");
    Some(warning(message).with_help(format!("start it with `{}`", lines.join("`, `"))))
}
