//! What is done once the source has ended: records, fix-ups, and the object's symbol table.

use alloc::format;
use alloc::vec::Vec;
use core::mem;

use super::Format;
use super::fixups::Reference;
use super::program::{Flow, Program};
use super::source::Site;
use super::symbols::{Definition, SymbolId};
use super::terms::Fault;
use crate::diagnostics::{Diagnostic, Severity};
use crate::expr::Term;
use crate::object::{self, Binding, Object, Place, Relocation, Section, SectionId, SymbolKind};
use crate::{Error, ErrorKind, Result, Span};

impl Program<'_> {
    /// The object, unless there were errors.
    pub fn finish(&mut self) -> Option<Object> {
        if self.flow == Flow::Abort {
            return None;
        }
        let mut references = self.write_debug_sections();
        references.extend(self.extend(|extension, this| extension.write_sections(this)));
        self.define_section_symbols();
        self.terms.close();
        self.usage.finish();
        self.sections.raw = raw_section(&self.sections.list).ok().flatten();
        let raw = self.sections.raw.filter(|_| self.format == Format::Raw);
        self.raw_name = raw.map(|id| self.sections[id].name.escape_debug().collect());
        if let (Some(raw), Some((section, _))) = (raw, &mut self.terms.origin.0)
            && self.sections[*section].data.is_empty()
        {
            *section = raw;
        }
        self.settle_variables();
        self.finish_records();
        let sizes = self.sizes();
        references.extend(self.finish_sentences());
        for (index, fixup) in mem::take(&mut self.fixups).into_iter().enumerate() {
            if self.flow == Flow::Abort || self.is_dropped(fixup.at.section) {
                continue;
            }
            if let Some(pair) = self.difference(&fixup) {
                references.extend(pair);
                continue;
            }
            if let Some(reference) = self.part_in_data(&fixup) {
                references.push(reference);
                continue;
            }
            match self.resolve(&fixup) {
                Ok(Some(reference)) => references.push(reference),
                Ok(None) => self.check_distance(index, &fixup),
                Err(error) if self.debug.is_given && self.sections[fixup.at.section].is_debug() => {
                    self.drop_debug(fixup.site, &error);
                }
                Err(error) => self.report(fixup.site, Diagnostic::from(&error)),
            }
        }
        if self.errors != 0 {
            return None;
        }
        let lost = self.sections.iter().filter(|(id, it)| {
            Some(*id) != self.sections.raw && it.is_loaded() && !it.data.is_empty()
        });
        let lost = lost.filter_map(|(id, it)| {
            Some((*self.sections.sites.get(&id)?, format!("`{}`", it.name.escape_debug())))
        });
        for (site, name) in Vec::from_iter(lost) {
            self.warn_if_raw(site, &name);
        }
        references.retain(|reference| !self.is_dropped(reference.at.section));
        let mut object = self.build_object(&sizes, &references);
        self.extend(|extension, this| extension.finish(this, &mut object));
        Some(object)
    }

    /// Warns that `what` is lost, if the output is raw code.
    pub fn warn_if_raw(&mut self, site: Site, what: &str) {
        if let Some(kept) = &self.raw_name {
            let message = format!("{what} is left out, as raw output is `{kept}` alone");
            let warning = Diagnostic::new(Severity::Warning, message);
            self.report(site, warning.with_help("write a `.o` or a `.co` to keep it"));
        }
    }

    /// Debug sections refer to each other, so after a fault in one, all would only mislead.
    fn is_dropped(&self, section: SectionId) -> bool {
        self.debug.is_dropped && self.sections[section].is_debug()
    }

    /// The name of a section stands for its start, unless a symbol has that name.
    fn define_section_symbols(&mut self) {
        for (id, section) in self.sections.iter() {
            let Some(symbol) = self.symbols.find(&section.name) else { continue };
            let symbol = &mut self.symbols[symbol];
            if symbol.definition == Definition::Undefined && symbol.binding.is_none() {
                (symbol.definition, symbol.is_unlisted) = (Definition::Label(id.0 as u32, 0), true);
            }
        }
    }

    /// Evaluates the symbols that were set to expressions. Sources undefine a symbol by setting it
    /// to an undefined name, so that is an error only if the symbol is exported.
    fn settle_variables(&mut self) {
        for id in self.symbols.ids() {
            let symbol = &self.symbols[id];
            let Definition::Pending(term) = symbol.definition else { continue };
            let site = symbol.site();
            let is_local = symbol.is_local();
            let fault = match self.terms.evaluate(Term::Deferred(term), &mut self.symbols) {
                Err(fault @ (Fault::Cyclic | Fault::Arithmetic | Fault::TooLong)) => fault,
                _ if is_local || !matches!(self.symbols[id].definition, Definition::Pending(_)) => {
                    continue;
                }
                Ok(value) => {
                    super::terms::undefined_among([value.plus, value.minus], &self.symbols)
                }
                Err(fault) => fault,
            };
            if self.flow == Flow::Abort {
                return;
            }
            self.report(site, Diagnostic::from(&fault.error(site.origin, &self.symbols)));
        }
    }

    /// The size of each symbol that has one. An alias takes the size and kind of its label.
    fn sizes(&mut self) -> hashbrown::HashMap<SymbolId, u64> {
        let mut sizes = hashbrown::HashMap::new();
        for (id, term, site) in mem::take(&mut self.symbols.sizes) {
            if self.flow == Flow::Abort {
                break;
            }
            match self.evaluator().constant_of(term, site.origin) {
                Ok(size) => _ = sizes.insert(id, size.cast_unsigned()),
                Err(error) => self.report(site, Diagnostic::from(&error)),
            }
        }
        for (alias, label) in mem::take(&mut self.symbols.aliases) {
            if let Some(&size) = sizes.get(&label) {
                sizes.entry(alias).or_insert(size);
            }
            if self.symbols[alias].kind == SymbolKind::None {
                self.symbols[alias].kind = self.symbols[label].kind;
            }
        }
        sizes
    }

    fn build_object(
        &mut self,
        sizes: &hashbrown::HashMap<SymbolId, u64>,
        references: &[Reference],
    ) -> Object {
        let mut kept = (0..).map(SectionId);
        let sections = (0..self.sections.list.len()).map(SectionId);
        let sections: Vec<_> =
            sections.map(|id| if self.is_dropped(id) { None } else { kept.next() }).collect();
        let mut object = Object::new(self.target);
        object.sections = mem::take(&mut self.sections.list);

        for name in mem::take(&mut self.symbols.file_names) {
            let mut file = object::Symbol::new(name, Place::Absolute(0));
            file.kind = SymbolKind::File;
            object.add_symbol(file);
        }
        // A reference with no symbol gets a new one.
        let mut exported = alloc::vec![None; self.symbols.len() + references.len()];
        let mut export = |this: &Self, object: &mut Object, id: SymbolId| {
            *exported[id.0 as usize].get_or_insert_with(|| {
                let size = sizes.get(&id).copied().unwrap_or(0);
                object.add_symbol(this.exported(id, size, &sections))
            })
        };
        for id in self.symbols.ids() {
            let symbol = &self.symbols[id];
            let is_retired = matches!(symbol.definition, Definition::Pending(_));
            let is_dropped = symbol.position().is_some_and(|at| sections[at.section.0].is_none());
            let is_kept = self.options.keeps_labels && symbol.position().is_some();
            let is_unwanted = self.symbols.is_temporary(id) && !is_kept;
            if !(symbol.is_unlisted || is_retired || is_dropped || is_unwanted) {
                export(self, &mut object, id);
            }
        }
        for (section, signature, comdat) in mem::take(&mut self.sections.groups) {
            let signature = export(self, &mut object, signature);
            object[section].group = Some(object::Group { signature, comdat });
        }
        for &Reference { at, kind, symbol, addend } in references {
            let symbol = symbol.unwrap_or_else(|| self.symbols.nameless(Definition::Constant(0)));
            let symbol = export(self, &mut object, symbol);
            object[at.section].relocations.push(Relocation {
                offset: at.offset,
                kind,
                symbol,
                addend,
            });
            // What is used and not defined is another object's.
            let used = &mut object[symbol];
            if (used.place, used.binding) == (Place::Undefined, Binding::Local)
                && !used.is_temporary()
            {
                used.binding = Binding::Global;
            }
        }

        let mut sections = sections.iter();
        object.sections.retain(|_| sections.next().is_some_and(Option::is_some));
        object
    }

    /// A symbol as the object has it. `sections` gives the final index of each section.
    fn exported(&self, id: SymbolId, size: u64, sections: &[Option<SectionId>]) -> object::Symbol {
        let symbol = &self.symbols[id];
        let place = match symbol.definition {
            Definition::Undefined | Definition::Pending(_) => Place::Undefined,
            Definition::Constant(value) => Place::Absolute(value.cast_unsigned()),
            Definition::Label(section, offset) => {
                sections[section as usize].map_or(Place::Undefined, |it| Place::Section(it, offset))
            }
            Definition::Common(align) => Place::Common { align },
            Definition::Shared(align) => Place::Shared { align },
        };
        let name = if symbol.is_unlisted { "" } else { self.symbols.name(id) };
        let mut exported = object::Symbol::new(name, place);
        exported.binding = symbol.binding.unwrap_or(Binding::Local);
        (exported.size, exported.kind, exported.visibility) =
            (size, symbol.kind, symbol.visibility);
        exported
    }
}

/// The section that raw output is: the one with code, or else the one with data.
fn raw_section(sections: &[Section]) -> Result<Option<SectionId>> {
    let filled = |wanted: fn(&Section) -> bool| -> Vec<_> {
        (0..)
            .map(SectionId)
            .zip(sections)
            .filter(|(_, it)| !it.data.is_empty() && wanted(it))
            .collect()
    };
    let code = Some(filled(Section::is_code)).filter(|code| !code.is_empty());
    let is_data = |it: &Section| it.is_loaded() && it.kind != object::SectionKind::NOTE;
    match code.unwrap_or_else(|| filled(is_data))[..] {
        [] => Ok(None),
        [(only, _)] => Ok(Some(only)),
        [(_, first), (_, second), ..] => {
            let (first, second) = (&first.name, &second.name);
            let message =
                format!("raw output has one section, but there are `{first}` and `{second}`");
            Err(Error::new(ErrorKind::InvalidOperand, Span::default(), message))
        }
    }
}

pub fn raw_code(mut object: Object) -> Result<Vec<u8>> {
    Ok(raw_section(&object.sections)?.map(|id| mem::take(&mut object[id].data)).unwrap_or_default())
}
