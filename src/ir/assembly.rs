//! Assembly source as a module, which emits a source that means the same.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::mem;

use hashbrown::{HashMap, HashSet};

use super::labels::{bare_symbol, quoted, symbolic_operand};
use super::origin::Extent;
use super::{Address, Directive, Function, Inst, Item, Label, Module, Origin, PassContext};
use crate::asm::Assembler;
use crate::asm::listener::{Event, EventLocation, Listener};
use crate::diagnostics::{Diagnostics, SourceFile};
use crate::object::{Object, SymbolKind};
use crate::text::Cursor;
use crate::{Fixup, Instruction, Operand, Result, Statement};

impl PassContext {
    /// Reads `source`, which messages call `name`. The assembler's warnings become the context's.
    ///
    /// Macros, repetitions, conditions and includes are expanded. Labels, comments and all other
    /// directives keep their places. A function starts at the label of each kernel or function.
    /// Instructions may name registers beyond the reach of their fields.
    ///
    /// ```
    /// use isaform::asm::Assembler;
    /// use isaform::ir::PassContext;
    ///
    /// let source = ".rept 2\ns_nop 0\n.endr\ns_endpgm";
    /// let context = PassContext::from_assembly(&Assembler::new(), "kernel.s", source)?;
    /// let module = context.module();
    /// let lines = module.instructions().map(|it| module.locate(it.origin).unwrap().line);
    /// assert_eq!(lines.collect::<Vec<_>>(), [2, 2, 4]);
    /// # Ok::<(), isaform::diagnostics::Diagnostics>(())
    /// ```
    pub fn from_assembly(
        assembler: &Assembler,
        name: &str,
        source: &str,
    ) -> Result<Self, Diagnostics> {
        Self::from_assembly_within(assembler, name, source, Module::MAX_LINES)
    }

    /// As [`Self::from_assembly`], with another limit than [`Module::MAX_LINES`].
    pub fn from_assembly_within(
        assembler: &Assembler,
        name: &str,
        source: &str,
        max_lines: usize,
    ) -> Result<Self, Diagnostics> {
        let mut reader = Reader { max_lines, ..Reader::default() };
        let assembled = assembler.assemble_for(&mut reader, name, source)?;
        let (object, mut items) = (assembled.output, reader.items);
        resolve_distances(&mut items, &object);
        let mut module = Module::new(functions(items, &object));
        module.sources.files = reader.files;
        module.sources.read_object(&object);
        module.settle();
        let arch = module.instructions().next().map_or(object.target.arch(), Inst::arch);
        let mut context = Self::with_module(arch, module);
        context.warnings = assembled.warnings;
        Ok(context)
    }
}

#[derive(Default)]
struct Reader {
    items: Vec<Item>,
    files: Vec<SourceFile<'static>>,
    encoded: Option<(Inst, Option<Operand>)>,
    /// Whether the last item is the last thing read, so that a comment on its line is its own.
    is_line_open: bool,
    /// How many times each numbered label has been defined.
    numbered: HashMap<u64, usize>,
    /// How many bytes each section had after the last item in it.
    sizes: HashMap<u32, u32>,
    max_lines: usize,
}

impl Listener for Reader {
    fn encode(&mut self, statement: &Statement) -> Result<(Instruction, Option<Fixup>)> {
        let (inst, fixup) = Inst::encode(statement)?;
        Ok((*self.encoded.insert((inst, symbolic_operand(statement))).0.instruction(), fixup))
    }

    fn on_event(&mut self, event: Event<'_>, place: EventLocation) {
        let (section, offset) = (place.position.section.0 as u32, place.position.offset as u32);
        let address = Some(Address { section, offset });
        let [span, call] = [place.span, place.call].map(Option::unwrap_or_default);
        let origin = Origin { span, call, address, ..Origin::default() };
        // A directive is reported after it has made its bytes.
        let size = self.encoded.as_ref().map_or(0, |(inst, _)| inst.instruction().len() as u32);
        let start = self.sizes.insert(section, offset + size).unwrap_or(offset).min(offset);
        let extent = match place.is_code {
            true => Extent::Bytes(offset - start),
            false => Extent::Outside { is_loaded: place.is_loaded },
        };
        let made = Origin { address: Some(Address { section, offset: start }), extent, ..origin };
        let directive = |text| Item::Directive(Directive { text, origin: made });
        let label = |name: &str| match place.is_code {
            true => Item::Label(Label { origin, ..Label::new(name) }),
            false => directive(format!("{}:", quoted(name))),
        };
        let item = match event {
            Event::Gap(text) => return self.comments(text),
            Event::Label(name) => label(name),
            Event::NumberedLabel(number) => {
                let count = self.numbered.entry(number).or_default();
                *count += 1;
                label(&numbered_name(number, *count))
            }
            Event::Directive(text) if text.contains('\n') => directive(text.replace("\r\n", "\n")),
            Event::Directive(text) => directive(self.with_names(text)),
            Event::Instruction { symbol } => {
                let Some((mut inst, operand)) = self.encoded.take() else { return };
                inst.origin = origin;
                let symbol =
                    symbol.zip(operand).map(|(text, it)| self.with_names(bare_symbol(text, it)));
                symbol.into_iter().fold(inst, Inst::with_symbol).into()
            }
        };
        self.items.push(item);
        self.is_line_open = true;
    }

    fn refusal(&self) -> Option<String> {
        (self.items.len() > self.max_lines).then(|| Module::too_long(self.max_lines))
    }

    fn finish(&mut self, files: Vec<SourceFile<'static>>) {
        self.files = files;
    }
}

impl Reader {
    /// Keeps the comments in the text between two statements.
    fn comments(&mut self, gap: &str) {
        let is_line_open = mem::take(&mut self.is_line_open);
        for (index, line) in gap.lines().enumerate() {
            let line = line.trim();
            let text = ["//", ";", "#", "/*"].iter().find_map(|it| line.strip_prefix(it));
            let text = text.unwrap_or(line).trim_end_matches("*/").trim_end();
            let text = text.strip_prefix(' ').unwrap_or(text).to_string();
            match self.items.last_mut().filter(|_| index == 0 && is_line_open) {
                _ if line.is_empty() => {}
                Some(Item::Inst(inst)) => inst.read_remarks(text),
                Some(Item::Label(label)) => label.comment = Some(text),
                Some(_) => self.items.insert(self.items.len() - 1, Item::Comment(text)),
                None => self.items.push(Item::Comment(text)),
            }
        }
    }

    /// Replaces each `1b` or `1f` with a unique name, which stays right when labels are added.
    fn with_names(&self, text: &str) -> String {
        let (mut named, mut cursor) = (String::new(), Cursor::new(text));
        let mut is_quoted = false;
        while let Some(next) = text[cursor.position()..].chars().next() {
            let word = cursor.take_while(Cursor::is_name_byte);
            let digits = word.strip_suffix(['b', 'f']).filter(|_| !is_quoted);
            if let Some(number) = digits.and_then(|digits| digits.parse().ok()) {
                let defined = self.numbered.get(&number).copied().unwrap_or(0);
                named += &numbered_name(number, defined + usize::from(word.ends_with('f')));
            } else if word.is_empty() {
                is_quoted ^= next == '"' && !named.ends_with('\\');
                named.push(next);
                cursor.advance(next.len_utf8());
            } else {
                named += word;
            }
        }
        named
    }
}

fn numbered_name(number: u64, count: usize) -> String {
    format!(".L{number}${count}")
}

/// Gives its distance to each branch whose target is more than a label, such as `.+8`.
fn resolve_distances(items: &mut [Item], object: &Object) {
    let labels: HashSet<_> =
        items.iter().filter_map(Item::label).map(|it| it.name.clone()).collect();
    let sections: Vec<_> = object.sections().map(|(_, section)| section).collect();
    for inst in items.iter_mut().filter_map(Item::inst_mut) {
        if inst.instruction().branch_offset().is_some()
            && inst.symbol().is_some()
            && inst.target().is_none_or(|name| !labels.contains(name))
            && let Some(Address { section, offset }) = inst.origin.address
            && let Some(section) = sections.get(section as usize)
            && section.relocations.iter().all(|it| it.offset != offset.into())
            && let Some(Ok(done)) =
                section.data.get(offset as usize..).map(|it| inst.arch().decode(it))
            && done.opcode() == inst.opcode()
        {
            inst.resolve(done);
        }
    }
}

/// Cuts at the label of each function, and where the code goes on in another section.
fn functions(mut items: Vec<Item>, object: &Object) -> Vec<Function> {
    let kernels = object.entry_points();
    let symbols = object.symbols().filter(|(_, symbol)| symbol.kind == SymbolKind::Function);
    let names: HashSet<_> =
        symbols.map(|(_, it)| &*it.name).chain(kernels.iter().map(|it| it.name)).collect();
    // The first item of each function, and its name.
    let (mut starts, mut start, mut name) = (Vec::new(), 0, String::new());
    let mut code_section = None;
    for (index, item) in items.iter().enumerate() {
        let entry = item.label().map(|label| &label.name).filter(|name| names.contains(&***name));
        let origin = item.inst().map(|it| it.origin).or(item.label().map(|it| it.origin));
        let section = origin.and_then(|origin| origin.address).map(|address| address.section);
        if code_section.is_some()
            && section.is_some()
            && (entry.is_some() || section != code_section)
        {
            starts.push((mem::replace(&mut start, index), mem::take(&mut name)));
            code_section = None;
        }
        if let Some(entry) = entry.filter(|_| name.is_empty()) {
            name.clone_from(entry);
        }
        code_section = item.inst().and(section).or(code_section);
    }
    starts.push((start, name));
    let cut = |(start, name)| match start {
        0 => Function::new(name, mem::take(&mut items)),
        _ => Function::new(name, items.split_off(start)),
    };
    let mut functions: Vec<_> = starts.into_iter().rev().map(cut).collect();
    functions.reverse();
    // The first function still has the capacity of the whole list.
    functions[0].blocks[0].items.shrink_to_fit();
    functions
}
