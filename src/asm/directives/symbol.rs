//! Labels, assignments, and what else can be said about a symbol.

use core::mem;

use super::data::Unit;
use crate::asm::listener::Event;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::sections::Attributes;
use crate::asm::source::Input;
use crate::asm::symbols::{Definition, Symbol, SymbolId};
use crate::asm::terms::Node;
use crate::expr::Term;
use crate::object::{Binding, SymbolKind};
use crate::{Result, Span};

const KINDS: [(&str, SymbolKind); 8] = [
    ("function", SymbolKind::Function),
    ("object", SymbolKind::Object),
    ("notype", SymbolKind::None),
    ("tls_object", SymbolKind::ThreadLocal),
    ("gnu_indirect_function", SymbolKind::IndirectFunction),
    ("STT_FUNC", SymbolKind::Function),
    ("STT_OBJECT", SymbolKind::Object),
    ("STT_NOTYPE", SymbolKind::None),
];

impl Program<'_> {
    /// The symbol to define at `span`. If it cannot be defined again, that is reported instead.
    #[inline]
    pub fn definable(&mut self, input: &Input<'_>, name: &str, span: Span) -> Option<SymbolId> {
        let mut id = self.symbols.intern(name);
        let symbol = &self.symbols[id];
        if symbol.definition != Definition::Undefined {
            if !symbol.is_variable {
                self.fail_repeated(input, span, name, symbol.origin);
                return None;
            }
            let old = id;
            if symbol.is_captured {
                id = self.symbols.supersede(old);
            }
            self.usage.restart(old, id);
        }
        let symbol = &mut self.symbols[id];
        (symbol.origin, symbol.is_variable) = (Some(input.origin(span)), false);
        Some(id)
    }

    pub fn label(&mut self, input: &Input<'_>, name: &str) -> Result<()> {
        if name == "." {
            return Err(scan::syntax(
                input.head,
                "`.` is the current place, and cannot be a label",
            ));
        }
        if let Some(id) = self.definable(input, name, input.head) {
            self.symbols[id].definition = self.sections.here().into();
            if !self.symbols[id].is_local() || self.symbols[id].kind != SymbolKind::None {
                self.usage.split();
            }
        }
        self.notify(input, input.head, Event::Label(name));
        Ok(())
    }

    /// `name = value`
    pub fn assignment(&mut self, input: &mut Input<'_>, name: &str) -> Result<()> {
        input.cursor.advance(1);
        self.assign(input, name, input.head, true).map(|()| self.notify_directive(input, true))
    }

    /// `.set name, value`
    pub fn set(&mut self, input: &mut Input<'_>, is_variable: bool) -> Result<()> {
        let (name, span) = scan::symbol_name(&mut input.cursor)?;
        input.cursor.expect(b',')?;
        if !is_variable && let Some(id) = self.symbols.find(&name) {
            self.symbols[id].is_variable = false;
        }
        self.assign(input, &name, span, is_variable)
    }

    fn assign(
        &mut self,
        input: &mut Input<'_>,
        name: &str,
        span: Span,
        is_variable: bool,
    ) -> Result<()> {
        if name == "." {
            return self.origin(input);
        }
        let (term, _) = self.evaluator().term(&mut input.cursor)?;
        let Some(id) = self.definable(input, name, span) else { return Ok(()) };
        self.symbols[id].is_variable = is_variable;
        self.symbols[id].definition = match term {
            Term::Constant(value) => Definition::Constant(value),
            Term::Deferred(term) => Definition::Pending(self.terms.add(Node::Variable(id, term))),
        };
        Ok(())
    }

    /// `.globl a, b` and its kin.
    pub fn mark(&mut self, input: &mut Input<'_>, change: fn(&mut Symbol)) -> Result<()> {
        if input.cursor.at_end() {
            return Err(input.cursor.expected("the name of a symbol"));
        }
        self.list(input, |this, input| {
            let id = this.named_symbol(input)?;
            change(&mut this.symbols[id]);
            Ok(())
        })
    }

    fn named_symbol(&mut self, input: &mut Input<'_>) -> Result<SymbolId> {
        Ok(self.symbols.intern(&scan::symbol_name(&mut input.cursor)?.0))
    }

    /// `.type name, @function`
    pub fn symbol_type(&mut self, input: &mut Input<'_>) -> Result<()> {
        let id = self.named_symbol(input)?;
        input.cursor.eat(b',');
        _ = b"@%#".iter().any(|&sigil| input.cursor.eat(sigil));
        self.symbols[id].kind = scan::keyword(&mut input.cursor, &KINDS, "a type of symbol")?;
        Ok(())
    }

    /// `.size name, size`
    pub fn symbol_size(&mut self, input: &mut Input<'_>) -> Result<()> {
        let id = self.named_symbol(input)?;
        input.cursor.expect(b',')?;
        let (size, span) = self.evaluator().term(&mut input.cursor)?;
        self.symbols.sizes.push((id, size, self.sources.site(input, span)));
        Ok(())
    }

    /// `.comm name, size, alignment`. A local one gets its place at once.
    pub fn common(&mut self, input: &mut Input<'_>, is_local: bool) -> Result<()> {
        let unit = if self.target.is_plain() { Unit::Bytes } else { Unit::PowerOfTwo };
        let Some((id, size, align)) = self.variable(input, unit, 1)? else {
            return Ok(());
        };
        if !is_local && self.symbols[id].binding != Some(Binding::Local) {
            self.symbols[id].definition = Definition::Common(align);
            self.symbols[id].binding.get_or_insert(Binding::Global);
            return Ok(());
        }
        let zeroed = self.sections.find(".bss", &Attributes::default());
        let current = mem::replace(&mut self.sections.current, zeroed);
        let result = self.sections.raise_alignment(align, input.head).and_then(|gap| {
            self.sections.fill(&[0], gap, input.head)?;
            self.symbols[id].definition = self.sections.here().into();
            self.sections.fill(&[0], size, input.head)
        });
        self.sections.current = current;
        result
    }

    /// Reads the name, size and alignment of a variable that has no contents.
    pub fn variable(
        &mut self,
        input: &mut Input<'_>,
        unit: Unit,
        align: u64,
    ) -> Result<Option<(SymbolId, u64, u64)>> {
        let (name, span) = scan::symbol_name(&mut input.cursor)?;
        input.cursor.expect(b',')?;
        let (size, _) = self.evaluator().count(&mut input.cursor, u64::MAX)?;
        let align =
            if input.cursor.eat(b',') { self.alignment(&mut input.cursor, unit)?.0 } else { align };
        Ok(self.definable(input, &name, span).map(|id| {
            self.describe_data(input, id, size);
            (id, size, align)
        }))
    }

    pub fn describe_data(&mut self, input: &Input<'_>, id: SymbolId, size: u64) {
        self.symbols[id].kind = SymbolKind::Object;
        let site = self.sources.site(input, input.head);
        self.symbols.sizes.push((id, Term::Constant(size.cast_signed()), site));
    }
}
