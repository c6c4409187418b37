//! What the directives among a function's instructions do to its code.

use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::HashSet;

use super::origin::Extent;
use super::{Directive, Function, Inst, Item, Origin};
use crate::asm::{Assembler, DirectiveKind as Kind, Format, StatementSummary};
use crate::object::Target;
use crate::text::Cursor;
use crate::{Arch, Error, ErrorKind, Result};

impl Directive {
    /// What it does to the code around it, which is nothing if it stands in another section.
    pub(super) fn kind(&self) -> Kind {
        match (Kind::of_text(&self.text), self.origin.extent) {
            (kind, Extent::Outside { .. }) if kind >= Kind::Alignment => Kind::Note,
            (Kind::Data | Kind::Unknown, Extent::Bytes(0)) => Kind::Note,
            (kind, _) => kind,
        }
    }

    /// Whether it makes data that the code may load.
    pub(super) fn is_loaded_data(&self) -> bool {
        self.origin.extent != Extent::Outside { is_loaded: false }
            && Kind::of_text(&self.text) == Kind::Data
    }

    /// The words in such data, among which are the labels that it refers to.
    pub(super) fn names_in_data(&self) -> impl Iterator<Item = &str> {
        let text = if self.is_loaded_data() { &self.text } else { "" };
        text.split(|it| !u8::try_from(it).is_ok_and(Cursor::is_name_byte))
    }

    /// The bytes that it adds to the code where it stood, if that is known.
    pub(super) fn size(&self) -> Option<u32> {
        match self.origin.extent {
            Extent::Bytes(size) => Some(size),
            Extent::Outside { .. } => Some(0),
            Extent::Unknown => (self.kind() < Kind::Return).then_some(0),
        }
    }

    /// The most bytes that it can add to the code wherever it stands, as far as that is known.
    pub(super) fn largest_size(&self, arch: &'static Arch) -> u64 {
        let measure = || {
            let object = assembler(arch)?.assemble("", &self.text).ok()?.output;
            let code = object.sections.first()?;
            Some(code.size().max(code.align.saturating_sub(arch.word_size() as u64)))
        };
        let known = self.size().filter(|_| self.kind() != Kind::Alignment).map(u64::from);
        known.or_else(measure).unwrap_or(0)
    }
}

impl Item {
    pub(super) fn directive(&self) -> Option<&Directive> {
        match self {
            Self::Directive(directive) => Some(directive),
            _ => None,
        }
    }

    /// Whether it may put bytes into the code that no analysis can read.
    pub(super) fn is_data(&self) -> bool {
        self.directive().is_some_and(|it| it.kind() >= Kind::Data)
    }

    /// Whether it only says something about the instruction after it.
    pub(super) fn is_remark(&self) -> bool {
        matches!(self, Self::Comment(_)) || self.is_source_line()
    }
}

impl Function {
    /// For each item that is a directive in the code, its kind, and whether the processor may get there.
    pub(super) fn directives_in_code(&self) -> impl Iterator<Item = Option<(Kind, bool)>> {
        let targets: HashSet<_> = self.instructions().filter_map(Inst::target).collect();
        let (mut can_run, mut is_in_code) = (true, true);
        self.items().map(move |item| {
            match item {
                Item::Inst(inst) => (can_run, is_in_code) = (inst.falls_through(), true),
                Item::Label(label) => {
                    can_run |= targets.contains(&*label.name) || label.name == self.name;
                    is_in_code = true;
                }
                Item::Directive(directive) => match directive.kind() {
                    // Of a directive that has been assembled, the section is known.
                    Kind::Section => is_in_code = directive.origin.extent != Extent::Unknown,
                    Kind::Return => is_in_code = true,
                    kind => return is_in_code.then_some((kind, can_run)),
                },
                _ => {}
            }
            None
        })
    }

    /// For each item, whether it is data that the processor may run.
    fn runs_data(&self) -> impl Iterator<Item = bool> {
        self.directives_in_code().map(|it| matches!(it, Some((kind, true)) if kind >= Kind::Data))
    }

    /// Where it has data that the processor may run.
    pub(super) fn running_data(&self) -> impl Iterator<Item = Origin> {
        let data = self.items().zip(self.runs_data()).filter(|(_, runs)| *runs);
        data.filter_map(|(item, _)| Some(item.directive()?.origin))
    }

    /// Fails if it has such data, whose effects a pass would have to guess.
    pub(super) fn refuse_running_data(&self) -> Result<()> {
        let Some(origin) = self.running_data().next() else { return Ok(()) };
        let message = "this can run and is no known instruction, so its effects are not known";
        Err(Error::new(ErrorKind::Unsupported, origin.span, message))
    }

    /// Makes instructions of the data that can run, wherever it is the bytes of whole ones.
    pub(super) fn decode_running_data(&mut self, arch: &'static Arch) {
        let runs: Vec<_> = self.runs_data().collect();
        if !runs.contains(&true) {
            return;
        }
        let sets_high_bits = |inst: &Inst| inst.setting().is_some();
        let (has_settings, mut runs) = (self.instructions().any(sets_high_bits), runs.into_iter());
        for block in &mut self.blocks {
            let marked: Vec<_> = block.items.drain(..).zip(&mut runs).collect();
            for run in marked.chunk_by(|a, b| a.1 && b.1) {
                let directives = run.iter().filter(|it| it.1).filter_map(|it| it.0.directive());
                // Operands have been read under the other settings, which cannot be undone.
                let decoded = decode(arch, directives.collect())
                    .filter(|decoded| !(has_settings && decoded.iter().any(sets_high_bits)));
                match decoded {
                    Some(decoded) => block.items.extend(decoded.into_iter().map(Item::Inst)),
                    None => block.items.extend(run.iter().map(|it| it.0.clone())),
                }
            }
        }
        self.split_blocks();
        self.apply_modes();
    }
}

fn assembler(arch: &'static Arch) -> Option<Assembler> {
    let assembler = Assembler::new().target(Target::new(arch).ok()?);
    Some(arch.mode().into_iter().fold(assembler, Assembler::mode))
}

fn decode(arch: &'static Arch, directives: Vec<&Directive>) -> Option<Vec<Inst>> {
    let origin = directives.first()?.origin;
    let text: String = directives.iter().flat_map(|it| [&it.text, "\n"]).collect();
    if !StatementSummary::all(&text).all(|it| matches!(it.kind, Kind::Data | Kind::Code)) {
        return None;
    }
    let code = assembler(arch)?.emit("", &text, Format::Raw).ok()?.output;
    let decoded = arch.decoder(&code).map(|decoded| {
        let mut inst = Inst::new(decoded.instruction?);
        let address = origin.address.and_then(|it| it.plus(decoded.offset as i64));
        inst.origin = Origin { address, ..origin };
        Some(inst)
    });
    decoded.collect()
}
