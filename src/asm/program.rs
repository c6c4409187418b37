//! The state of one run, and the loop that reads its statements.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use super::directives::{Conditions, DebugInfo, Macros, PendingRecord};
use super::fixups::{Fixup, Slot};
use super::functions::Builtin;
use super::limits::{self, CALL_COST, MAX_NESTING};
use super::line_cache::LineCache;
use super::listener::{Event, Listener};
use super::platform::{Extension, Platform};
use super::rounds::Rounds;
use super::scope::Evaluator;
use super::sections::Sections;
use super::sentences::Late;
use super::source::{CallKind, Input, Sources};
use super::symbols::Symbols;
use super::terms::{Origin, Terms};
use super::trail::Trail;
use super::usage::{Reach, Usage};
use super::{Assembled, Assembler, Format, report, scan};

use crate::diagnostics::{Diagnostic, Diagnostics, Severity, SourceFile};
use crate::high_bits::HighBits;
use crate::object::platform::Platforms;
use crate::object::{Object, Target};
use crate::text::check_line_breaks;
use crate::{Arch, Error, FixupPlace, Mnemonic, Result, Span, Statement, Value};

/// Whether to read on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Leave the innermost macro or repetition.
    Exit,
    /// The source has ended early.
    End,
    /// Nothing more can be done.
    Abort,
}

/// One source on its way to an object.
pub struct Program<'s> {
    pub options: &'s Assembler,
    pub format: Format,
    pub listener: Option<&'s mut dyn Listener>,
    pub platform: &'static dyn Platform,
    extension: Option<Box<dyn Extension>>,
    functions: &'static [Builtin],
    pub target: Target,
    /// The processor in its current mode.
    pub arch: &'static Arch,
    /// What `.pushprocessor` has put aside.
    pub pushed_processors: Vec<&'static Arch>,
    /// Whether a statement may be a sentence.
    has_phrases: bool,
    pub sources: Sources<'s>,
    pub sections: Sections,
    pub symbols: Symbols,
    pub terms: Terms,
    pub fixups: Vec<Fixup>,
    pub late: Vec<Late>,
    pub rounds: Rounds,
    pub records: Vec<PendingRecord>,
    pub debug: DebugInfo,
    pub usage: Usage,
    pub cache: LineCache,
    pub trail: Trail,
    /// The name of the one section that is written, if the output is raw code.
    pub raw_name: Option<String>,
    /// A buffer that every instruction reuses.
    statement: Option<Box<Statement>>,
    /// Whether something has been made that a change of processor would make wrong.
    pub is_target_fixed: bool,

    pub macros: Macros,
    pub conditions: Conditions,
    pub flow: Flow,
    /// How many bytes of text macros, repetitions and includes have made.
    pub expanded: usize,
    pub diagnostics: Diagnostics,
    pub errors: usize,
}

impl<'s> Program<'s> {
    pub fn assemble(
        options: &'s Assembler,
        name: &str,
        text: &'s str,
        format: Format,
        listener: Option<&mut dyn Listener>,
    ) -> Result<Assembled<Object>, Diagnostics> {
        let (mut rounds, is_heard) = (Rounds::default(), listener.is_some());
        let mut result = Self::round(options, name, text, format, listener, &mut rounds);
        // A listener takes each line once, and its labels stay labels.
        while !is_heard && rounds.go_on(result.is_ok()) {
            result = Self::round(options, name, text, format, None, &mut rounds);
        }
        result
    }

    fn round(
        options: &'s Assembler,
        name: &str,
        text: &'s str,
        format: Format,
        listener: Option<&mut dyn Listener>,
        rounds: &mut Rounds,
    ) -> Result<Assembled<Object>, Diagnostics> {
        let whole_file = |error: Error| {
            let cause = report::not_a_source(text).unwrap_or_else(|| Diagnostic::from(&error));
            report::about_file(name, cause)
        };
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut program = Program::new(options, format).map_err(whole_file)?;
        program.listener = listener.map(|listener| listener as _);
        program.rounds = mem::take(rounds);
        let file = program.sources.add(SourceFile::new(name, text), Span::default());
        let file = file.map_err(whole_file)?;
        // Few files have a carriage return, and `memchr` is the quickest way to see that.
        let line_breaks = memchr::memchr(b'\r', text.as_bytes()).map(|_| check_line_breaks(text));
        line_breaks.transpose().map_err(|error| match report::not_a_source(text) {
            Some(cause) => report::about_file(name, cause),
            None => file.source.diagnose(&error),
        })?;
        for (name, value) in &options.symbols {
            program.notify_at(None, Event::Directive(&format!(".set {name}, {value}")));
        }
        program.run(file.input());
        program.check_mode().map_err(whole_file)?;
        let object = program.finish();
        *rounds = mem::take(&mut program.rounds);
        if let Some(listener) = &mut program.listener {
            listener.finish(program.sources.copies());
        }
        if let Some(output) = object {
            return Ok(Assembled { output, warnings: program.diagnostics });
        }
        let cause = report::not_a_source(text);
        Err(cause.map_or(program.diagnostics, |cause| report::about_file(name, cause).into()))
    }

    fn new(options: &'s Assembler, format: Format) -> Result<Self> {
        let target = options.initial_target()?;
        let platform = <dyn Platform>::of(target.arch());
        let dialect = target.arch().dialect();
        let mut program = Self {
            options,
            format,
            listener: None,
            platform,
            extension: platform.extension(),
            functions: platform.functions(),
            target,
            arch: target.arch(),
            sections: Sections::new(target.arch()),
            symbols: Symbols::default(),
            terms: Terms::default(),
            fixups: Vec::new(),
            late: Vec::new(),
            rounds: Rounds::default(),
            records: Vec::new(),
            debug: DebugInfo::new(options.debug_directory.is_some()),
            usage: Usage::default(),
            cache: LineCache::default(),
            trail: Trail::default(),
            raw_name: None,
            statement: None,
            is_target_fixed: options.target.is_some(),
            sources: Sources::new(dialect),
            pushed_processors: Vec::new(),
            has_phrases: dialect.is_some(),
            macros: Macros::default(),
            conditions: Conditions::default(),
            flow: Flow::Continue,
            expanded: 0,
            diagnostics: Diagnostics::new(),
            errors: 0,
        };
        let origin = options.origin.or(dialect.and(Some(0))).filter(|_| format == Format::Raw);
        program.terms.origin = Origin(origin.map(|address| (program.sections.current, address)));
        program.predefine();
        Ok(program)
    }

    #[inline]
    pub fn evaluator(&mut self) -> Evaluator<'_> {
        let Self { symbols, terms, sections, target, trail, functions, .. } = self;
        Evaluator { symbols, terms, sections, target, trail, functions }
    }

    /// Calls the platform's extension, if it has one.
    pub fn extend<T: Default>(
        &mut self,
        call: impl FnOnce(&mut dyn Extension, &mut Self) -> T,
    ) -> T {
        let mut extension = self.extension.take();
        let result = extension.as_deref_mut().map(|extension| call(extension, self));
        self.extension = extension;
        result.unwrap_or_default()
    }

    /// Reads a text to its end. After an error it goes on with the next line.
    pub fn run(&mut self, mut input: Input<'_>) {
        let outer = self.conditions.enter();
        while self.flow == Flow::Continue && self.next_statement(&mut input) {
            let outcome = match self.cached_statement(&mut input) {
                Ok(()) if self.listener.is_none() => continue,
                Ok(()) => self.check_listener(&input),
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                self.fail(&input, &error);
                scan::skip_statement(&mut input.cursor);
            }
        }
        self.leave_conditions(&input, outer);
    }

    #[inline]
    fn next_statement(&mut self, input: &mut Input<'_>) -> bool {
        let start = input.cursor.position();
        let is_found = scan::next_statement(&mut input.cursor);
        if self.listener.is_some() {
            let gap = input.cursor.text().get(start..input.cursor.position());
            self.notify_at(None, Event::Gap(gap.unwrap_or_default()));
        }
        is_found
    }

    /// Runs `body` one level deeper in the stack of macros, repetitions and includes.
    pub fn nested(
        &mut self,
        kind: CallKind,
        input: &Input<'_>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.sources.depth() == MAX_NESTING {
            let message =
                format!("macros, repetitions and includes nest more than {MAX_NESTING} deep");
            return Err(limits::exceeded(input.head, message));
        }
        self.spend_expansion(CALL_COST, input.head)?;
        self.sources.enter(kind, input.origin(input.head));
        let result = body(self);
        self.sources.leave();
        if self.flow == Flow::Exit && kind != CallKind::Include {
            self.flow = Flow::Continue;
        }
        result
    }

    /// Accounts for `bytes` of text that are about to be read without being new source.
    pub fn spend_expansion(&mut self, bytes: usize, span: Span) -> Result<()> {
        self.expanded = self.expanded.saturating_add(bytes);
        if self.has_room_for(0) {
            return Ok(());
        }
        let limit = self.expansion_limit() / limits::MIB;
        let message = format!("the source expands to more than {limit} MiB");
        Err(limits::exceeded(span, message).with_help("if that is meant, raise `--max-expansion`"))
    }

    /// Whether so many more bytes of expansion are within the limit.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        let kept = self.symbols.len() + self.terms.len() + self.fixups.len() + 8 * self.late.len();
        let kept = kept + 4 * (self.sections.list.len() + self.macros.len());
        self.expanded.saturating_add(bytes + kept * limits::KEPT_COST) <= self.expansion_limit()
    }

    fn expansion_limit(&self) -> usize {
        let for_sources = self.sources.size().saturating_mul(limits::EXPANSION_PER_BYTE);
        self.options.max_expansion.unwrap_or(for_sources.saturating_add(limits::EXPANSION))
    }

    /// Reads a label, or else the rest of a line.
    pub fn statement(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.trail.doubt();
        if self.has_phrases && self.sentence(input)? {
            return Ok(());
        }
        let start = input.cursor.position();
        let Some(word) = input.cursor.name() else { return self.unusual_statement(input) };
        input.head = input.cursor.span_from(start);
        match input.cursor.peek() {
            b':' => {
                input.cursor.advance(1);
                return self.label(input, word);
            }
            b'=' if input.cursor.byte(1) != b'=' => self.assignment(input, word)?,
            _ => match self.macros.find(word) {
                Some(called) => self.call_macro(input, &called)?,
                None if word.as_bytes()[0] == b'.' => {
                    self.directive(input, word)?;
                    self.notify_directive(input, false);
                }
                None => self.instruction(input, word)?,
            },
        }
        input.cursor.expect_end()
    }

    /// Reads a statement that starts with a number or a quoted name.
    fn unusual_statement(&mut self, input: &mut Input<'_>) -> Result<()> {
        let mut ahead = input.cursor;
        if ahead.byte(0) == b'"' {
            let name;
            (name, input.head) = scan::symbol_name(&mut input.cursor)?;
            if input.cursor.peek() == b'=' {
                self.assignment(input, &name)?;
                return input.cursor.expect_end();
            }
            input.cursor.expect(b':')?;
            return self.label(input, &name);
        }
        let number = ahead.take_while(|byte| byte.is_ascii_digit()).parse();
        let (Ok(number), true) = (number, ahead.eat(b':')) else {
            return Err(input.cursor.expected("an instruction, a directive or a label"));
        };
        let start = input.cursor.position();
        input.cursor = ahead;
        self.notify(input, ahead.span_from(start), Event::NumberedLabel(number));
        let here = self.sections.here();
        self.symbols.define_numbered(number, here);
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, input: &mut Input<'_>, word: &str) -> Result<()> {
        let Some(mnemonic) = self.arch.mnemonic(word) else {
            return Err(self.unknown_word(self.arch.unknown_mnemonic(word, input.head), word));
        };
        let mut statement = self.statement.take().unwrap_or_else(|| new_statement(mnemonic));
        statement.reset(mnemonic);
        statement.parse_rest(input.head, &mut input.cursor, &mut self.evaluator())?;
        let encoded = match &mut self.listener {
            Some(listener) => listener.encode(&statement),
            None => statement.encode_deferred(),
        };
        let &(ref instruction, fixup) = encoded.as_ref().map_err(Error::clone)?;
        self.is_target_fixed = true;
        let mut warning = instruction.form_warning();
        let sets_high_bits =
            self.arch.isa.high_bits.is_some() && HighBits::set_by(instruction).is_some();
        let mut reach = if sets_high_bits { Reach::UNKNOWN } else { Reach::default() };
        for operand in statement.operands() {
            match &operand.value {
                Value::Register(register) if self.usage.note_other(register, &mut self.symbols) => {
                    self.trail.doubt();
                }
                Value::Register(register) => reach = reach.max(self.usage.reach_of(register)),
                Value::Word(word) => warning = warning.or(self.arch.isa.warnings.of_word(word)),
                _ => {}
            }
        }
        self.statement = Some(statement);
        let here = self.sections.here();
        self.usage.note(reach, self.arch, here, instruction.len(), &mut self.symbols);
        if let Some(warning) = warning {
            self.remark(input, Severity::Warning, warning);
        }
        if self.debug.wants_row {
            self.add_row(input);
        }
        if let Some(fixup) = fixup {
            let (offset, slot) = match fixup.place {
                FixupPlace::Branch => (0, Slot::Branch),
                FixupPlace::Literal(it) => (it.offset as u64, Slot::Literal(it.size as u8)),
                _ => return Err(crate::expr::not_constant(fixup.span)),
            };
            self.fix_later(input, fixup.span, fixup.term, offset, slot)?;
        }
        self.sections.expect_contents(input.head)?;
        if self.listener.is_some() {
            let symbol = fixup.map(|fixup| input.text(fixup.span).trim_end());
            self.notify(input, input.statement(), Event::Instruction { symbol });
        }
        instruction.append_to(&mut self.sections.current_mut().data);
        if fixup.is_some() {
            self.pad_branch();
        } else if warning.is_none() {
            self.trail.vouch();
        }
        Ok(())
    }

    /// Suggests a macro for a word that means nothing, if the error has no better advice.
    pub fn unknown_word(&self, error: Error, word: &str) -> Error {
        if error.help().is_some() { error } else { error.suggesting(word, self.macros.names()) }
    }

    pub fn abandon(&mut self) {
        self.flow = Flow::Abort;
    }
}

#[cold]
fn new_statement(mnemonic: Mnemonic) -> Box<Statement> {
    Box::new(Statement::new(mnemonic))
}
