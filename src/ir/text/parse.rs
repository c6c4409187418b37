//! Text to a module of ops. `print.rs` has the same steps in the other direction.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use compact_str::CompactString;
use hashbrown::HashSet;

use super::converter::ErrorCode;
use super::value::{
    self, AttributeValue, Entry, Placed, Scalar, at_line_end, expected, skip_lines, word,
};
use super::{ALIGNMENT, COMMENT, DIRECTIVE, FENCES, FUNCTION, JOINER, LABEL, MODULE, SET};
use super::{Argument, Call, Op, SUCCESSORS, TEXT_TAGS};
use crate::ir::model::ENTRY;
use crate::ir::{Block, Directive, Function, Item, Label, Module};
use crate::table::Ir;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// After so many, more errors are unlikely to help.
pub const MAX_ERRORS: usize = 100;

pub struct Parser<'a> {
    words: &'static Ir,
    cursor: Cursor<'a>,
    pub errors: Vec<(ErrorCode, Error)>,
}

/// A function while its lines are read.
struct Body<'k, I> {
    keep: Keep<'k, I>,
    blocks: Vec<Block<I>>,
    names: HashSet<String>,
    successors: Vec<Placed<String>>,
}

/// What becomes of each item, as soon as it is read.
type Keep<'k, I> = &'k mut dyn FnMut(Item<Op>) -> Option<Item<I>>;

impl<I> Body<'_, I> {
    fn push(&mut self, item: Item<Op>) {
        let item = (self.keep)(item);
        self.block().items.extend(item);
    }

    fn block(&mut self) -> &mut Block<I> {
        if self.blocks.is_empty() {
            self.names.insert(ENTRY.into());
            self.blocks.push(Block::new(ENTRY, Vec::new()));
        }
        let last = self.blocks.len() - 1;
        &mut self.blocks[last]
    }
}

impl<'a> Parser<'a> {
    pub fn new(words: &'static Ir, text: &'a str) -> Self {
        Self { words, cursor: Cursor::new(text), errors: Vec::new() }
    }

    /// Whether the first thing that is no label has a form that assembly never has.
    pub fn starts_as_ir(mut self) -> bool {
        loop {
            skip_lines(&mut self.cursor);
            if self.cursor.peek() == b'^' || self.is_at(FUNCTION) || self.is_at(MODULE) {
                return true;
            }
            if self.label_name().is_none() {
                return self.callee().is_ok_and(|(results, mnemonic)| {
                    results.is_empty() || mnemonic.contains('.') || self.cursor.eat(b'(')
                });
            }
            if self.cursor.peek() == b'{' {
                return true;
            }
        }
    }

    pub fn module<I>(&mut self, keep: Keep<'_, I>) -> Module<I> {
        let mut module = Module::default();
        let outcome = self.fill(&mut module, keep);
        self.errors.extend(outcome.err().map(|error| (ErrorCode::Parse, error)));
        module
    }

    fn fill<I>(&mut self, module: &mut Module<I>, keep: Keep<'_, I>) -> Result<()> {
        skip_lines(&mut self.cursor);
        if self.cursor.rest().is_empty() {
            return Err(Error::new(
                ErrorKind::Truncated,
                Span::default(),
                "the text has no IR in it",
            ));
        }
        let is_wrapped = self.cursor.eat_name(MODULE);
        if is_wrapped {
            module.name = self.cursor.eat(b'@').then(|| self.module_name()).transpose()?;
            self.open()?;
        } else if !self.is_at(FUNCTION) {
            module.functions.push(Function { name: String::new(), blocks: self.body(true, keep) });
        }
        while self.cursor.eat_name(FUNCTION) {
            self.cursor.expect(b'@')?;
            let name = if self.cursor.peek() == b'(' { String::new() } else { self.name()?.0 };
            self.cursor.expect(b'(')?;
            self.cursor.expect(b')')?;
            self.open()?;
            module.functions.push(Function { name, blocks: self.body(false, keep) });
            self.close()?;
        }
        if is_wrapped {
            self.close()?;
        }
        match self.cursor.rest().is_empty() || self.errors.len() >= MAX_ERRORS {
            true => Ok(()),
            false => Err(expected(&mut self.cursor, "the end of the text")),
        }
    }

    fn is_at(&self, keyword: &str) -> bool {
        { self.cursor }.eat_name(keyword)
    }

    fn open(&mut self) -> Result<()> {
        skip_lines(&mut self.cursor);
        self.cursor.expect(b'{').map(|()| skip_lines(&mut self.cursor))
    }

    fn close(&mut self) -> Result<()> {
        self.cursor.expect(b'}').map(|()| skip_lines(&mut self.cursor))
    }

    fn module_name(&mut self) -> Result<String> {
        let raw =
            |cursor: &mut Cursor<'_>| cursor.take_while(|it| !b"{\n".contains(&it)).trim().into();
        Ok(value::string(&mut self.cursor)?.map_or_else(|| raw(&mut self.cursor), String::from))
    }

    fn name(&mut self) -> Result<Placed<String>> {
        let start = self.cursor.start();
        let name = Scalar::parse(&mut self.cursor, "a name")?;
        Ok(Placed(name.text().into(), self.cursor.span_from(start)))
    }

    /// The blocks up to `}` or the end. A line with an error is left out.
    fn body<I>(&mut self, is_flat: bool, keep: Keep<'_, I>) -> Vec<Block<I>> {
        let mut body =
            Body { keep, blocks: Vec::new(), names: HashSet::new(), successors: Vec::new() };
        while !self.cursor.rest().is_empty()
            && self.cursor.peek() != b'}'
            && self.errors.len() < MAX_ERRORS
        {
            if let Err(error) = self.statement(&mut body, is_flat) {
                self.errors.push((ErrorCode::Parse, error));
                self.cursor.skip_line();
            }
            skip_lines(&mut self.cursor);
        }
        let unknown = body.successors.iter().filter(|name| !body.names.contains(&name.0));
        for Placed(name, span) in unknown.take(MAX_ERRORS) {
            let message = format!("this function has no block `^{name}`");
            let error = Error::new(ErrorKind::UnknownName, *span, message);
            self.errors.push((ErrorCode::Convert, error));
        }
        body.blocks
    }

    fn statement<I>(&mut self, body: &mut Body<'_, I>, is_flat: bool) -> Result<()> {
        let start = self.cursor.start();
        if self.cursor.eat(b'^') {
            let Placed(name, span) = self.name()?;
            self.cursor.expect(b':')?;
            let (label, is_label) = self.label(name.clone(), start)?;
            if !is_flat {
                if !body.names.insert(name.clone()) {
                    let message = format!("this function has a block `^{name}` already");
                    return Err(Error::new(ErrorKind::Repeated, span, message));
                }
                body.blocks.push(Block::new(name, Vec::new()));
            }
            if is_flat || is_label {
                body.push(Item::Label(label));
            } else if label.alignment != 1 {
                return Err(Error::new(ErrorKind::Syntax, span, "only a label can be aligned")
                    .with_help(format!(
                        "write `{{ {LABEL}, {ALIGNMENT} = {} }}`",
                        label.alignment
                    )));
            }
            return Ok(());
        }
        match self.label_name() {
            Some(Scalar::Bare(name)) if name == SUCCESSORS => self.successors(body)?,
            Some(name) => {
                let (label, _) = self.label(name.text().into(), start)?;
                body.push(Item::Label(label));
                return Ok(());
            }
            None => body.push(self.op().and_then(item)?),
        }
        match at_line_end(&mut self.cursor) || self.cursor.byte(0) == b'}' {
            true => Ok(()),
            false => Err(expected(&mut self.cursor, "the end of the line")),
        }
    }

    /// Takes a name and a colon, unless they start a range such as `v6:7`.
    fn label_name(&mut self) -> Option<Scalar> {
        let mut ahead = self.cursor;
        let name = Scalar::parse(&mut ahead, "a label").ok()?;
        (ahead.eat(b':') && !ahead.peek().is_ascii_digit()).then(|| self.cursor = ahead)?;
        Some(name)
    }

    /// Reads any braces after a label or a block's name, and says whether they hold the word `label`.
    fn label(&mut self, name: String, start: usize) -> Result<(Label, bool)> {
        let mut label = Label { origin: self.cursor.span_from(start).into(), ..Label::new(name) };
        if !self.cursor.eat(b'{') {
            return Ok((label, false));
        }
        let is_label = self.cursor.eat_name(LABEL);
        if is_label {
            self.cursor.eat(b',');
        }
        for entry in Entry::parse_table(&mut self.cursor, 0)? {
            match (&**entry.key, &entry.value) {
                (ALIGNMENT, value) => {
                    let bytes = value.integer().and_then(|it| u16::try_from(it).ok());
                    let bytes = bytes.filter(|it| it.is_power_of_two());
                    label.alignment =
                        bytes.ok_or_else(|| entry.needs("a power of two up to 32768"))?;
                }
                (COMMENT, AttributeValue::Scalar(text)) => label.comment = Some(text.text().into()),
                (key, _) => {
                    let message =
                        format!("a label has an `{ALIGNMENT}` and a `{COMMENT}`, and no `{key}`");
                    return Err(Error::new(ErrorKind::UnknownName, entry.key.1, message));
                }
            }
        }
        Ok((label, is_label))
    }

    fn successors<I>(&mut self, body: &mut Body<'_, I>) -> Result<()> {
        while self.cursor.eat(b'^') {
            let name = self.name()?;
            body.block().successors.push(name.0.clone());
            body.successors.push(name);
            self.cursor.eat(b',');
        }
        Ok(())
    }

    fn op(&mut self) -> Result<Op> {
        let start = self.cursor.start();
        let call = self.call()?;
        let partner = self.eat(JOINER).then(|| self.call()).transpose()?;
        let attributes = match self.eat("{") {
            true => Entry::parse_table(&mut self.cursor, 1)?,
            false => Vec::new(),
        };
        Ok(Op { call, partner, attributes, origin: self.cursor.span_from(start).into() })
    }

    /// Takes `text` if it is next, and otherwise not even the blanks before it.
    fn eat(&mut self, text: &str) -> bool {
        let mut ahead = self.cursor;
        ahead.eat_str(text).then(|| self.cursor = ahead).is_some()
    }

    fn call(&mut self) -> Result<Call> {
        let (results, Placed(name, span)) = self.callee()?;
        let mnemonic = Placed(name.split_once('.').map_or(&*name, |(_, rest)| rest).into(), span);
        let sources = match self.eat("(") {
            true => value::list(&mut self.cursor, b')', |cursor| argument(self.words, cursor))?,
            false => Vec::new(),
        };
        Ok(Call { results, mnemonic, sources })
    }

    /// The results, and the string after them.
    fn callee(&mut self) -> Result<(Vec<Placed<Argument>>, Placed<CompactString>)> {
        let mut start = self.cursor;
        let mut results = Vec::from([argument(self.words, &mut self.cursor)?]);
        while self.eat(",") {
            results.push(argument(self.words, &mut self.cursor)?);
        }
        if self.eat("=") {
            start = self.cursor;
            let at = self.cursor.start();
            if let Some(name) = value::string(&mut self.cursor)? {
                return Ok((results, Placed(name, self.cursor.span_from(at))));
            }
        } else if let [Placed(Argument::Other(Scalar::Quoted(name)), span)] = &*results {
            return Ok((Vec::new(), Placed(name.clone(), *span)));
        } else if !matches!(*results[0], Argument::Other(_)) {
            return Err(expected(&mut self.cursor, "`=`"));
        }
        let error = expected(&mut start, "a mnemonic in quotes");
        Err(match word(&mut start) {
            Some(name) => error.with_help(format!("write `\"st.{name}\"`")),
            None => error,
        })
    }
}

fn argument(words: &'static Ir, cursor: &mut Cursor<'_>) -> Result<Placed<Argument>> {
    let start = cursor.start();
    Ok(Placed(Argument::parse(words, cursor)?, cursor.span_from(start)))
}

/// What an op stands for, if it is no instruction.
fn item(op: Op) -> Result<Item<Op>> {
    let (mnemonic, origin) = (op.mnemonic(), op.origin);
    if ![DIRECTIVE, COMMENT].contains(&mnemonic) && !FENCES.contains(&mnemonic) {
        return Ok(Item::Inst(op));
    }
    let texts = op.call.sources.iter().map(|source| match &**source {
        Argument::Other(scalar) => Some(scalar.text()),
        _ => None,
    });
    let texts = texts.collect::<Option<Vec<_>>>();
    let is_plain = op.call.results.is_empty() && op.partner.is_none();
    let directive = |text| Ok(Item::Directive(Directive { text, origin }));
    let form = match (mnemonic, texts.as_deref().filter(|_| is_plain)) {
        (DIRECTIVE, Some(&[SET, name])) => return directive(format!("{SET} {name}")),
        (DIRECTIVE, Some(&[SET, name, value])) => {
            return directive(format!("{SET} {name}, {value}"));
        }
        (DIRECTIVE, Some([tag, text])) if TEXT_TAGS.contains(tag) => {
            return directive((*text).into());
        }
        (DIRECTIVE, _) => r#"`(".set", "name", "value")` or `("TEXTBLOCK", "text")`"#,
        (COMMENT, Some(&[text])) => return Ok(Item::Comment(text.into())),
        (COMMENT, _) => "one string",
        (_, Some([])) => return Ok(Item::Fence),
        _ => "no operands",
    };
    Err(Error::new(ErrorKind::OperandCount, origin.span, format!("`{mnemonic}` takes {form}")))
}
