//! Macros and repetitions: their definitions, and running their bodies.

use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell};
use core::ops::Range;

use hashbrown::HashMap;

use crate::asm::arguments::{Arguments, Parameter};
use crate::asm::limits::{self, MAX_TEXT};
use crate::asm::program::{Flow, Program};
use crate::asm::scan;
use crate::asm::source::{CallKind, Input};
use crate::asm::template::{Counters, Expansion, Template};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

const REPETITIONS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];
/// What one round of a repetition counts as, in bytes of text, besides its body.
const ROUND_COST: usize = 4;

#[derive(Debug)]
pub struct Macro {
    origin: Span,
    parameters: Vec<Parameter>,
    body: Expansion,
    /// The body cut up for each syntax, the usual and the alternate, when it is first needed.
    templates: [OnceCell<Template>; 2],
    calls: Cell<u64>,
}

#[derive(Debug, Default)]
pub struct Macros {
    by_name: HashMap<String, Rc<Macro>>,
    /// A Bloom filter of the names, which spares most statements a look-up.
    filter: [u64; 4],
    /// How many calls there have been, which is what `\@` gives.
    pub calls: u64,
    /// Whether `.altmacro` is in force.
    is_alternate: bool,
    /// How many macros and repetitions are running.
    running: usize,
    /// Buffers from finished calls, so that a call allocates nothing.
    spare: Vec<(Arguments, Expansion)>,
}

impl Macros {
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// False if no macro's name is next. True says little.
    #[inline]
    pub fn may_start(&self, cursor: Cursor<'_>) -> bool {
        !self.by_name.is_empty() && { cursor }.name().is_some_and(|name| self.may_have(name))
    }

    #[inline]
    fn may_have(&self, name: &str) -> bool {
        let (word, bit) = filter_bit(name);
        self.filter[word] & bit != 0
    }

    #[inline(always)]
    pub fn find(&self, name: &str) -> Option<Rc<Macro>> {
        if self.may_have(name) { self.by_name.get(name).cloned() } else { None }
    }
}

/// A word and a bit, picked by the length of a name and its first two bytes.
#[inline]
fn filter_bit(name: &str) -> (usize, u64) {
    let byte = |index| name.as_bytes().get(index).map_or(0, |&it| usize::from(it));
    ((byte(0) ^ byte(0) >> 2) % 4, 1 << ((name.len() + 5 * byte(1)) % 64))
}

impl Program<'_> {
    pub fn define_macro(&mut self, input: &mut Input<'_>) -> Result<()> {
        let mut header = *input;
        let body = scan::block(input, &[".macro"], &[".endm", ".endmacro"])?;
        let (name, span) = scan::symbol_name(&mut header.cursor)?;
        header.cursor.eat(b',');
        let parameters = self.parameters(&mut header.cursor)?;
        if let Some(first) = self.macros.find(&name) {
            self.fail_repeated(input, span, &name, Some(first.origin));
            return Ok(());
        }
        let (origin, body) = (input.origin(span), Expansion::copy_of(input, body));
        let defined =
            Macro { origin, parameters, body, templates: Default::default(), calls: 0.into() };
        self.cache.clear();
        let (word, bit) = filter_bit(&name);
        self.macros.filter[word] |= bit;
        self.macros.by_name.insert(name.into_owned(), Rc::new(defined));
        Ok(())
    }

    pub fn purge_macro(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (name, span) = scan::symbol_name(&mut input.cursor)?;
        let unknown =
            || Error::new(ErrorKind::UnknownName, span, format!("`{name}` is not a macro"));
        self.cache.clear();
        self.macros.by_name.remove(&*name).map(drop).ok_or_else(unknown)
    }

    pub fn exit_macro(&mut self, input: &Input<'_>) -> Result<()> {
        if self.macros.running == 0 {
            return Err(super::stray(input, ".macro"));
        }
        self.stop(Flow::Exit)
    }

    pub fn set_alternate_macros(&mut self, is_alternate: bool) -> Result<()> {
        self.cache.clear();
        self.macros.is_alternate = is_alternate;
        Ok(())
    }

    pub fn has_alternate_macros(&self) -> bool {
        self.macros.is_alternate
    }

    #[inline(never)]
    pub fn call_macro(&mut self, input: &mut Input<'_>, called: &Macro) -> Result<()> {
        self.trail.vouch();
        self.with_buffers(|this, arguments, expansion| {
            this.bind_arguments(input, &called.parameters, arguments)?;
            let is_alternate = this.macros.is_alternate;
            let template = called.templates[usize::from(is_alternate)].get_or_init(|| {
                let names = called.parameters.iter().map(|parameter| &*parameter.name);
                Template::new(&called.body.input(), names, is_alternate)
            });
            let counters = Counters { all: Some(this.macros.calls), own: called.calls.get() };
            this.macros.calls += 1;
            called.calls.set(counters.own + 1);
            this.expand(template, |index| arguments.get(index), counters, expansion, input.head)?;
            this.nested(CallKind::Macro, input, |this| {
                this.run(expansion.input());
                Ok(())
            })
        })
    }

    /// `.rept`
    pub fn repeat(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.trail.vouch();
        let (mut header, body) = repeated_block(input)?;
        let (count, span) = self.evaluator().count(&mut header.cursor, u64::MAX)?;
        header.cursor.expect_end()?;
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        // Paid for in advance, so that a count that is far too large is refused at once.
        self.spend_expansion(count.saturating_mul(ROUND_COST), span)?;
        let body = input.part(body);
        let has_escapes = body.cursor.rest().contains(&b'\\');
        let template = has_escapes.then(|| Template::new(&body, [], false));
        self.with_buffers(|this, _, expansion| {
            this.rounds(input, count, |this, round| {
                match &template {
                    Some(template) => {
                        let counters = Counters { all: None, own: round as u64 };
                        this.expand(template, |_| "", counters, expansion, span)?;
                        this.run(expansion.input());
                    }
                    None => {
                        this.spend_expansion(body.cursor.rest().len(), span)?;
                        this.run(body);
                    }
                }
                Ok(())
            })
        })
    }

    /// `.irp`, or `.irpc` if it goes by characters.
    pub fn repeat_for(&mut self, input: &mut Input<'_>, by_character: bool) -> Result<()> {
        self.trail.vouch();
        let (mut header, body) = repeated_block(input)?;
        let name = header.cursor.name().ok_or_else(|| header.cursor.expected("a name"))?;
        header.cursor.expect(b',')?;
        let template = Template::new(&input.part(body), [name], self.macros.is_alternate);
        self.with_buffers(|this, values, expansion| {
            this.list_arguments(&mut header.cursor, values)?;
            if by_character {
                values.split_characters();
            }
            this.rounds(input, values.len(), |this, round| {
                let counters = Counters { all: Some(this.macros.calls), own: round as u64 };
                this.expand(&template, |_| values.get(round), counters, expansion, input.head)?;
                this.run(expansion.input());
                Ok(())
            })
        })
    }

    /// Stops after a round with an error, which the others would most likely repeat.
    fn rounds(
        &mut self,
        input: &Input<'_>,
        count: usize,
        mut run: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        self.nested(CallKind::Repetition, input, |this| {
            let errors = this.errors;
            for round in 0..count {
                run(this, round)?;
                if this.flow != Flow::Continue || this.errors > errors {
                    break;
                }
            }
            Ok(())
        })
    }

    fn expand<'a>(
        &mut self,
        template: &Template,
        argument: impl Fn(usize) -> &'a str,
        counters: Counters,
        expansion: &mut Expansion,
        span: Span,
    ) -> Result<()> {
        let cost = template.cost(&argument);
        self.spend_expansion(cost, span)?;
        if cost > MAX_TEXT {
            return Err(limits::exceeded(span, "this expands to more than 256 MiB at once"));
        }
        if template.has_counter {
            self.trail.doubt();
        }
        template.expand(argument, counters, expansion);
        Ok(())
    }

    fn with_buffers(
        &mut self,
        body: impl FnOnce(&mut Self, &mut Arguments, &mut Expansion) -> Result<()>,
    ) -> Result<()> {
        let (mut arguments, mut expansion) = self.macros.spare.pop().unwrap_or_default();
        self.macros.running += 1;
        let result = body(self, &mut arguments, &mut expansion);
        self.macros.running -= 1;
        self.macros.spare.push((arguments, expansion));
        result
    }
}

/// Takes a repetition up to its end. Gives its first line, still unread, and its body.
fn repeated_block<'t>(input: &mut Input<'t>) -> Result<(Input<'t>, Range<usize>)> {
    let header = *input;
    let body = scan::block(input, &REPETITIONS, &[".endr"])?;
    input.cursor.expect_end()?;
    Ok((header, body))
}
