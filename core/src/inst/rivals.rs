//! Forms of one mnemonic that could read each other's text, as a short and a long address could.

use arrayvec::ArrayString;

use super::trailer::Trailer;
use crate::expr::{AllDeferred, Scope};
use crate::syntax::Usual;
use crate::text::{Cursor, Out};
use crate::{Instruction, Result, Statement};

/// Room for a line. A longer one gets the full name of its form unasked.
pub(super) type Text = ArrayString<256>;

impl Out for Text {}

impl Instruction {
    /// What `form:` must say for its text, with `symbol` in it, to give back this form.
    #[doc(hidden)]
    #[inline(always)]
    pub fn form_for_text(&self, symbol: Option<&str>) -> Option<&'static str> {
        self.has_rival().then(|| self.shortest_name(&|form| self.text_comes_back(symbol, form)))?
    }

    /// The same for its values.
    pub(super) fn form_for_values(&self) -> Option<&'static str> {
        let comes_back = |form| Statement { form, ..self.values() }.chooses(self);
        self.has_rival().then(|| self.shortest_name(&comes_back))?
    }

    #[inline(always)]
    fn has_rival(&self) -> bool {
        self.arch.bare_form(self.form).rivals.may_take_its_text()
    }

    /// The first of no name, its format's and its signature's that is enough; or else both.
    #[inline(never)]
    fn shortest_name(
        &self,
        is_enough: &dyn Fn(Option<&'static str>) -> bool,
    ) -> Option<&'static str> {
        let [format, signature, both] = self.shape.names.map(Some);
        [None, format, signature].into_iter().find(|&name| is_enough(name)).unwrap_or(both)
    }

    fn text_comes_back(&self, symbol: Option<&str>, form: Option<&'static str>) -> bool {
        // Which symbol it is makes no difference to the choice of a form.
        let (mut text, symbol) = (Text::new(), symbol.and(Some(".L")));
        let printed = self.print_without_form(&mut text, symbol, Usual, |_, _| None);
        let printed = printed.and_then(|_| Trailer { form, ..Trailer::default() }.print(&mut text));
        let back = || Statement::parse(self.arch, &mut Cursor::new(&text), &mut AllDeferred);
        printed.is_ok() && back().is_ok_and(|statement| statement.chooses(self))
    }
}

impl Statement {
    /// Reads the rest in the first syntax of its mnemonic that gives what a form takes. If there is
    /// none, the encoder gets the first reading, to say what is wrong with it.
    #[inline(never)]
    pub(super) fn parse_in_each_syntax(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let mut misfit = None;
        let mut furthest: Option<crate::Error> = None;
        let mut tried = None;
        let shapes = || self.mnemonic.opcode.shapes();
        while let Some(shape) =
            shapes().filter(|it| Some(it.syntax) > tried).min_by_key(|it| it.syntax)
        {
            tried = Some(shape.syntax);
            let (mut attempt, mut ahead) = (Self { syntax: tried, ..self.clone() }, *cursor);
            match attempt.parse_as(shape, &mut ahead, scope) {
                Ok(()) if attempt.first_fit().is_some() => {
                    (*self, *cursor) = (attempt, ahead);
                    return Ok(());
                }
                Ok(()) => _ = misfit.get_or_insert((attempt, ahead)),
                Err(error) => {
                    let errors = furthest.into_iter().chain([error]);
                    furthest = errors.max_by_key(|it| it.span().start());
                }
            }
        }
        (*self, *cursor) =
            misfit.ok_or_else(|| furthest.unwrap_or_else(|| self.explain_mismatch()))?;
        Ok(())
    }

    /// Whether the encoder takes the form of `instruction` for it. Unlike the encoder, this makes
    /// no error, and so allocates nothing.
    pub(super) fn chooses(&self, instruction: &Instruction) -> bool {
        self.first_fit().is_some_and(|fit| match fit.shape.is_input_only {
            true => fit.arch.decode(&fit.to_bytes()).is_ok_and(|it| it.form == instruction.form),
            false => fit.form == instruction.form,
        })
    }

    fn first_fit(&self) -> Option<Instruction> {
        self.fit_first(|instruction, _| instruction)
    }
}
