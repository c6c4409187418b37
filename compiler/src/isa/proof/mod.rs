//! Runs the real printer, parser and encoder on an instruction set, and refuses it if an
//! instruction does not come back.
//!
//! There are too many instructions to try them all. But text is made of pieces, and a piece can
//! only go wrong by itself, beside the piece that follows it, or with one that it shares bits with.
//! So each distinct value is tried once, and so is each distinct pair of such pieces. A form that
//! could be taken for another needs no proof, as the printer checks its text each time.

mod pieces;

use std::collections::HashSet;

use indexmap::IndexMap;
use isaform_core::inst::{FORM, SPARE, UNCHECKED};
use isaform_core::table::{Form, Precheck, Separator, Shape};
use isaform_core::text::{Cursor, Hex};
use isaform_core::{Arch, Error, Instruction, Opcode};

use self::pieces::{Patch, Piece, Pieces};
use super::Context;
use super::processors::Processor;
use super::rows::Rows;
use crate::report::Span;

/// How many combinations of values are tried in search of one instruction of a form.
const ATTEMPTS: usize = 64;
/// How many values are tried of bits that two pieces share, and of a piece that is out of its place.
const FEW_VALUES: usize = 16;
const MANY_VALUES: usize = 512;

pub(super) fn prove(cx: Context<'_>, rows: &Rows<'_>, processors: &[Processor]) -> Option<()> {
    let pieces = Pieces::new(processors.first()?.usual().isa);
    let mut prover = Prover { cx, rows, pieces, tried: HashSet::new(), pairs: HashSet::new() };
    // For each table of forms in each mode, the processors that have it.
    let mut tables = IndexMap::<_, Vec<_>>::new();
    for arch in processors.iter().flat_map(|it| it.editions).flat_map(|modes| modes.iter()) {
        tables.entry((arch.forms.as_ptr(), arch.mode)).or_default().push(arch);
    }
    for (index, siblings) in tables.values().enumerate() {
        prover.table(siblings, index == 0);
    }
    let arch = processors.first()?.usual();
    for text in cx.schema.dialect.iter().flat_map(|dialect| &dialect.padding) {
        if let Some(error) = processors
            .iter()
            .map(|it| it.usual().parse(text.get_ref()).err())
            .reduce(Option::and)?
        {
            cx.report
                .error(text.span(), format!("this is no {arch} instruction: {}", error.message()));
        }
    }
    Some(())
}

struct Prover<'a> {
    cx: Context<'a>,
    rows: &'a Rows<'a>,
    pieces: Pieces,
    /// The shapes that have been tried, by address, each with how its mnemonic is parsed.
    tried: HashSet<(*const Shape, *const Shape, usize, &'static [u16])>,
    /// The pairs of pieces that have been tried, by their `kind`.
    pairs: HashSet<(u64, u64)>,
}

/// A form that is being tried.
struct Subject<'a> {
    arch: &'static Arch,
    form: Form,
    shape: &'static Shape,
    /// Its operands, then its modifiers.
    pieces: &'a [Piece],
    /// One instruction of the form, which the values to be tried are laid over.
    base: u128,
}

/// How an instruction failed to come back.
enum Failure {
    Refused(Error),
    Became(Instruction),
    /// An assembler would take the line for a label or an assignment.
    Misleading,
}

impl Prover<'_> {
    /// Names are the same in every table, so those of the first are enough.
    fn table(&mut self, siblings: &[&'static Arch], is_first: bool) {
        let usual = siblings[0];
        for row in 0..usual.isa.rows.len() as u16 {
            let forms = Opcode::from_row(usual, row).forms();
            let all: Vec<_> = forms.clone().map(|index| usual.form(index)).collect();
            for (index, &(form, shape)) in forms.zip(&all) {
                let arch = siblings.iter().find(|arch| arch.has(shape));
                let Some(arch) = arch.filter(|_| !shape.is_input_only) else { continue };
                let parser = if form.rivals.have_other_syntax() { shape } else { all[0].1 };
                if self.tried.insert((
                    shape,
                    parser,
                    form.rivals.fewest_operands(),
                    readings(arch, index),
                )) && !self.hides_trailer(arch, form, shape)
                {
                    self.form(arch, index, form, shape);
                }
                if is_first {
                    self.mnemonic(arch, form, shape);
                }
                if form.rivals.may_take_its_text() {
                    let name = |(form, shape): &(Form, &Shape)| {
                        (form.partner(), shape.suffix, shape.names, shape.slots.len())
                    };
                    let twins =
                        all.iter().filter(|it| arch.has(it.1) && name(it) == name(&(form, shape)));
                    self.form_name(form, shape, twins.count() > 1);
                }
            }
        }
    }

    fn row_span(&self, form: Form) -> Span {
        self.rows.rows[usize::from(form.row)].name.span()
    }

    /// One mnemonic may look like another with a suffix.
    fn mnemonic(&self, arch: &'static Arch, form: Form, shape: &Shape) {
        let suffix = shape.suffix.map_or("", |it| arch.isa.suffixes[usize::from(it)].as_str());
        let bare = Some((form.row, "")).filter(|_| shape.is_bare);
        for (row, suffix) in
            [(form.row, suffix)].into_iter().chain(bare).chain(form.partner().map(|row| (row, "")))
        {
            let opcode = Opcode::from_row(arch, row);
            let text = [opcode.name(), suffix].concat();
            let reading = arch.mnemonic(&text).filter(|_| Cursor::new(&text).name() == Some(&text));
            let message = match reading.map(|it| (it.opcode(), it.suffix())) {
                Some(reading) if reading == (opcode, suffix) => continue,
                Some((other, ending)) => {
                    format!("`{text}` reads as `{other}` with the suffix `{ending}`")
                }
                None => format!("`{text}` does not read as one name"),
            };
            self.cx.report.error(self.rows.rows[usize::from(row)].name.span(), message);
        }
    }

    /// A form whose text another may take must have a name of its own, for `form:`.
    fn form_name(&self, form: Form, shape: &Shape, is_taken: bool) {
        let [.., name] = shape.names;
        let fault = match name.bytes().all(|byte| Cursor::is_name_byte(byte) || byte == b'-') {
            true if !is_taken => return,
            true => "a second form has that name too; give one a `suffix` or a format of its own",
            false => "that is not a name",
        };
        let message = format!(
            "two forms of this are written alike, so one needs `{FORM}:{name}`, but {fault}"
        );
        self.cx.report.error(self.row_span(form), message);
    }

    /// A modifier hides the word of the trailer that it is spelt like, wherever that may be needed.
    fn hides_trailer(&self, arch: &'static Arch, form: Form, shape: &Shape) -> bool {
        let flags = shape
            .precheck
            .probes
            .iter()
            .flat_map(|probe| probe.flags)
            .chain([&shape.precheck.flags]);
        let may_break_rule =
            || !shape.rules.is_empty() || { flags }.any(|it| it & Precheck::MAY_BE_ILLEGAL != 0);
        let meaning = |word| arch.isa.words.find(word).map(|index| arch.isa.meanings[index]);
        let is_key = |word| meaning(word).is_some_and(|it| it.is_key);
        let hidden = [
            (SPARE, is_key(SPARE) && shape.owned != u128::MAX),
            (FORM, is_key(FORM) && form.rivals.may_take_its_text()),
            (UNCHECKED, meaning(UNCHECKED).is_some_and(|it| it.is_flag) && may_break_rule()),
        ];
        for (word, _) in hidden.into_iter().filter(|(_, is_hidden)| *is_hidden) {
            let modifiers = self.cx.formats.values().flat_map(|format| &format.modifiers);
            let mut named =
                modifiers.filter(|(name, it)| it.key.as_ref().unwrap_or(name.get_ref()) == word);
            let span = named.next().map_or(self.row_span(form), |(name, _)| name.span());
            let opcode = Opcode::from_row(arch, form.row);
            let message =
                format!("this modifier hides the `{word}` that may end a line of `{opcode}`");
            self.cx.report.error(span, message);
        }
        hidden.iter().any(|(_, is_hidden)| *is_hidden)
    }

    /// Stops at the first failure, since the same cause would show again in what follows.
    fn form(
        &mut self,
        arch: &'static Arch,
        index: u16,
        form: Form,
        shape: &'static Shape,
    ) -> Option<()> {
        // What a contested phrase does with a value says nothing of another phrase.
        let book = arch.isa.phrasebook;
        let is_contested = |&reading: &u16| {
            book.is_some_and(|it| {
                it.phrases[usize::from(it.readings[usize::from(reading)].phrase)].is_contested
            })
        };
        let own = readings(arch, index).iter().any(is_contested).then_some(index);
        let pieces = self.pieces.of(form, shape, own);
        let mut subject = Subject { arch, form, shape, pieces: &pieces, base: form.bits };
        let mut combinations = (0..ATTEMPTS).map(|attempt| subject.combination(attempt));
        let is_own = |bits: &u128| subject.decode(*bits).is_some_and(|it| it.form_index() == index);
        subject.base = combinations.find(is_own)?;

        let cases = shape.slots.iter().flat_map(|slot| slot.cases());
        let spare = Patch::new(!cases.fold(shape.owned, |all, it| all | it.owned()), !subject.base);
        let last = |piece: &Piece| piece.typical.last().copied();
        self.attempt(&subject, &[])?;
        self.attempt(&subject, &[spare])?;
        self.attempt(&subject, &pieces.iter().filter_map(last).collect::<Vec<_>>())?;
        let omitted: Vec<_> = pieces.iter().filter_map(|it| it.omitted).collect();
        if !omitted.is_empty() {
            self.attempt(&subject, &omitted)?;
            self.attempt(&subject, &[&omitted[..], &[spare]].concat())?;
        }
        // To leave an operand out moves those after it to places where the parser expects others.
        if !omitted.is_empty() && (shape.special_operands != 0 || form.partner().is_some()) {
            // Structured text may take any one register or number for its own.
            let most = if pieces.iter().any(|it| it.is_structured) { MANY_VALUES } else { 0 };
            let values = |piece: &Piece| {
                [&piece.typical[..], &Vec::from_iter(Patch::each(piece.mask).take(most))].concat()
            };
            for value in pieces.iter().flat_map(values) {
                self.attempt(&subject, &[&[value], &omitted[..]].concat())?;
                self.attempt(&subject, &[&[value], &omitted[..], &[spare]].concat())?;
            }
        }
        for piece in &pieces {
            for value in self.pieces.untried(piece) {
                self.attempt(&subject, &[value])?;
                if piece.is_structured {
                    self.attempt(&subject, &[value, spare])?;
                }
            }
        }
        for (index, first) in pieces.iter().enumerate() {
            for (between, second) in pieces[index + 1..].iter().enumerate() {
                if subject.may_interfere(first, second, between == 0)
                    && self.pairs.insert((first.kind, second.kind))
                {
                    let all = first
                        .typical
                        .iter()
                        .flat_map(|&a| second.typical.iter().map(move |&b| (a, b)));
                    for value in first
                        .typical
                        .iter()
                        .chain(&*second.typical)
                        .filter(|_| first.mask & second.mask != 0)
                    {
                        Patch::each(first.mask & second.mask)
                            .take(FEW_VALUES)
                            .try_for_each(|it| self.attempt(&subject, &[*value, it]))?;
                    }
                    for (a, b) in all {
                        self.attempt(&subject, &[a, b])?;
                        // Where they share bits, the later patch wins.
                        if a.mask & b.mask != 0 {
                            self.attempt(&subject, &[b, a])?;
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Tries the base with `patches` over it. Bits that are no instruction are written as data.
    fn attempt(&self, subject: &Subject<'_>, patches: &[Patch]) -> Option<()> {
        let bits =
            patches.iter().fold(subject.base, |bits, patch| patch.apply(bits, subject.shape));
        let Some(instruction) = subject.decode(bits) else { return Some(()) };
        let text = instruction.to_string();
        let failure = match subject.arch.parse(&text) {
            Err(error) => Failure::Refused(error),
            Ok(other) if other != instruction => Failure::Became(other),
            Ok(_)
                if is_misleading(
                    &text,
                    !readings(subject.arch, instruction.form_index()).is_empty(),
                ) =>
            {
                Failure::Misleading
            }
            Ok(_) => return Some(()),
        };
        let outcome = match &failure {
            Failure::Refused(error) => format!("which does not read back: {}", error.message()),
            Failure::Became(other) => {
                format!("which reads back as the bytes {}", Hex(other.to_bytes()))
            }
            Failure::Misleading => "which a program would take for a definition of a symbol".into(),
        };
        let message =
            format!("the bytes {} print as `{text}`, {outcome}", Hex(instruction.to_bytes()));
        self.cx.report.fail(self.blame(subject, &instruction, &failure, patches), message)
    }

    /// The place of the name or the piece that is most likely at fault.
    fn blame(
        &self,
        subject: &Subject<'_>,
        instruction: &Instruction,
        failure: &Failure,
        patches: &[Patch],
    ) -> Span {
        let changed =
            patches.iter().rev().find(|_| patches.len() <= 2).map_or(0, |patch| patch.mask);
        let suspect = match failure {
            Failure::Became(other) => instruction.bits() ^ other.bits(),
            _ => changed,
        };
        let text = instruction.to_string();
        let is_printed =
            |name: &str| text.split([' ', ',', '(', ')']).skip(1).any(|word| word == name);
        let files = self.cx.schema.registers.entries.values();
        let names =
            files.flat_map(|file| file.names.keys()).map(|name| (name.get_ref(), name.span()));
        let words = self.cx.kinds.word_spans.iter().map(|(word, span)| (word, span.clone()));
        let is_odd = |name: &str| {
            subject.arch.parse_operand(name).ok().is_none_or(|it| {
                !instruction.operands().any(|placed| placed.operand.value == it.value)
            })
        };
        let odd_name = names.chain(words).find(|(name, _)| is_printed(name) && is_odd(name));
        let spans = &self.rows.shapes[usize::from(subject.form.shape)].spans;
        let piece =
            || spans.get(subject.pieces.iter().position(|it| it.mask & suspect != 0)?).cloned();
        odd_name.map(|(_, span)| span).or_else(piece).unwrap_or_else(|| self.row_span(subject.form))
    }
}

impl Subject<'_> {
    fn decode(&self, bits: u128) -> Option<Instruction> {
        let bits = bits & !self.shape.fixed | self.form.bits & self.shape.fixed;
        self.arch.decode_bits(bits)
    }

    /// A typical value for each piece: the first ones at first, and then others.
    fn combination(&self, attempt: usize) -> u128 {
        let mut random = fastrand::Rng::with_seed(attempt as u64);
        let mut value = |piece: &Piece| match attempt {
            0 => piece.typical.first().copied(),
            _ => random.choice(piece.typical.iter().copied()),
        };
        self.pieces
            .iter()
            .filter_map(&mut value)
            .fold(self.form.bits, |bits, it| it.apply(bits, self.shape))
    }

    /// Whether the value of one piece can change how a later one is stored or read.
    fn may_interfere(&self, first: &Piece, second: &Piece, is_next: bool) -> bool {
        let is_set_off = second.separator == Some(Separator::Comma) && !second.starts_half;
        let may_follow = is_next
            || second.separator.is_none()
            || self.shape.slots.iter().any(|it| it.is_optional());
        // Halves are named in all operands or in none, which can decide a selected one.
        let halves_tell =
            first.has_halves && second.has_halves && first.is_dependent | second.is_dependent;
        halves_tell
            || first.mask & second.mask != 0
            || first.omitted.is_some() && second.omitted.is_some()
            || may_follow && first.is_structured
            || may_follow && !is_set_off && second.separator.is_some()
    }
}

/// The readings that print the form with this index, if it is written by phrases.
fn readings(arch: &Arch, form: u16) -> &'static [u16] {
    arch.isa.phrasebook.map_or(&[], |book| book.of_forms[usize::from(form)])
}

/// Whether `:` or `=` follows the first word. The assembler tries phrases before assignments.
fn is_misleading(text: &str, is_phrase: bool) -> bool {
    let mut cursor = Cursor::new(text);
    cursor.name();
    cursor.peek() == b':' || cursor.peek() == b'=' && !is_phrase
}
