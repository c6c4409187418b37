//! Warns of what assembles but would not load or run, once the object is whole.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use crate::amdgpu::metadata::schema;
use crate::asm::Format;
use crate::asm::limits::MAX_MESSAGES;
use crate::asm::program::Program;
use crate::asm::source::Site;
use crate::diagnostics::{Diagnostic, Severity};
use crate::object::prologue::Prologue;
use crate::object::{Kernel, Object, SymbolKind};

fn warning(message: impl Into<alloc::string::String>) -> Diagnostic {
    Diagnostic::new(Severity::Warning, message)
}

impl Program<'_> {
    /// Where the symbol of this name is defined.
    fn site_of(&self, name: &str) -> Site {
        self.symbols.find(name).map(|id| self.symbols[id].site()).unwrap_or_default()
    }

    fn report_all(&mut self, warnings: Vec<(Site, Diagnostic)>) {
        warnings.into_iter().for_each(|(site, warning)| self.report(site, warning));
    }

    /// Warns of what raw output has no room for.
    pub fn review_raw_output(&mut self) {
        let Some(raw) = self.sections.raw.filter(|_| self.format == Format::Raw) else { return };
        let lost = self
            .sections
            .iter()
            .filter(|(id, it)| *id != raw && it.is_loaded() && !it.data.is_empty());
        let lost = lost.filter_map(|(id, it)| {
            Some((*self.sections.sites.get(&id)?, format!("`{}`", it.name.escape_debug())))
        });
        let metadata = self.metadata.iter().map(|block| (block.site, "the metadata".into()));
        let warnings = lost.chain(metadata).map(|(site, what)| {
            let kept = self.sections[raw].name.escape_debug();
            let message = format!("{what} is left out, as raw output is `{kept}` alone");
            (site, warning(message).with_help("write a `.o` or a `.co` to keep it"))
        });
        self.report_all(warnings.collect());
    }

    pub fn review_kernels(&mut self, object: &Object) {
        let mut warnings = Vec::new();
        for kernel in object.kernels() {
            let site = self.site_of(&object[kernel.symbol()].name);
            for excess in kernel.excess_registers() {
                warnings.push((site, warning(format!("the kernel `{}` {excess}", kernel.name()))));
            }
            if object[kernel.symbol()].kind != SymbolKind::Kernel {
                warnings
                    .extend(missing_prologue(&kernel).map(|it| (self.site_of(kernel.name()), it)));
            }
        }
        self.report_all(warnings);
    }

    pub fn review_metadata(&mut self, object: &Object) {
        let flaws = self.metadata.iter().flat_map(|block| {
            schema::flaws(object, &block.metadata).into_iter().map(move |flaw| (block, flaw))
        });
        // Finding each one's line takes another reading of the YAML.
        let warnings = flaws.take(MAX_MESSAGES).map(|(block, flaw)| {
            let mut warning = warning(flaw.message);
            warning.help = flaw.help;
            if let Some((descriptor, field)) = flaw.against {
                let name = &object[descriptor].name;
                let entries =
                    self.symbols.find(name).and_then(|id| self.descriptor_entries.get(&id));
                let entry = entries.and_then(|entries| entries.iter().find(|it| it.field == field));
                let origin = entry.map_or(self.site_of(name).origin, |entry| entry.span);
                warning = warning.with_note("the descriptor is here", self.sources.locate(origin));
            }
            (block.site_of(&flaw.path), warning)
        });
        self.report_all(warnings.collect());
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
