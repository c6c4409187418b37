//! `.if` and its kin.

use alloc::vec::Vec;

use super::stray;
use crate::asm::program::{Flow, Program};
use crate::asm::scan;
use crate::asm::source::Input;
use crate::asm::symbols::Definition;
use crate::expr::Term;
use crate::text::Cursor;
use crate::{Result, Span};

/// What a conditional asks. A `bool` is the answer for which the branch is taken.
#[derive(Debug, Clone, Copy)]
pub enum Test {
    Number(fn(i64) -> bool),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameString(bool),
}

#[derive(Debug)]
struct Condition {
    /// Its `.if`, in the text that has it.
    head: Span,
    /// Whether a branch has been taken, or none may be.
    is_settled: bool,
    has_else: bool,
}

/// The conditionals that are open. Each must end in the text where it began.
#[derive(Debug, Default)]
pub struct Conditions {
    open: Vec<Condition>,
    /// How many belong to the texts that have called the current one.
    outer: usize,
}

impl Conditions {
    /// Starts a file or an expansion. The result is for [`Program::leave_conditions`].
    pub fn enter(&mut self) -> usize {
        core::mem::replace(&mut self.outer, self.open.len())
    }

    fn innermost(&mut self, input: &Input<'_>) -> Result<&mut Condition> {
        self.open[self.outer..].last_mut().ok_or_else(|| stray(input, ".if"))
    }
}

impl Program<'_> {
    pub fn leave_conditions(&mut self, input: &Input<'_>, outer: usize) {
        let own = core::mem::replace(&mut self.conditions.outer, outer);
        if let Some(unclosed) =
            self.conditions.open.get(own).filter(|_| self.flow == Flow::Continue)
        {
            self.fail(input, &scan::unclosed(&Input { head: unclosed.head, ..*input }, ".endif"));
        }
        self.conditions.open.truncate(own);
    }

    pub fn open_condition(&mut self, input: &mut Input<'_>, test: Test) -> Result<()> {
        self.conditions.open.push(Condition {
            head: input.head,
            is_settled: false,
            has_else: false,
        });
        self.next_branch(input, Some(test))
    }

    /// Starts a branch, which is the `.else` if it has no test.
    pub fn next_branch(&mut self, input: &mut Input<'_>, test: Option<Test>) -> Result<()> {
        if !matches!(test, Some(Test::Defined(_))) {
            self.trail.vouch();
        }
        let condition = self.conditions.innermost(input)?;
        if core::mem::replace(&mut condition.has_else, test.is_none()) {
            return Err(scan::syntax(input.head, "no branch can follow `.else`"));
        }
        if condition.is_settled {
            skip_branch(&mut input.cursor);
            return Ok(());
        }
        let holds = test.map_or(Ok(true), |test| self.holds(&mut input.cursor, test));
        let holds = holds.and_then(|holds| input.cursor.expect_end().map(|()| holds));
        // After an error, either branch would only add errors that are not real.
        self.conditions.innermost(input)?.is_settled = holds != Ok(false);
        if holds != Ok(true) {
            skip_branch(&mut input.cursor);
        }
        holds.map(drop)
    }

    pub fn close_condition(&mut self, input: &Input<'_>) -> Result<()> {
        self.conditions.innermost(input)?;
        self.conditions.open.pop();
        self.trail.vouch();
        Ok(())
    }

    fn holds(&mut self, cursor: &mut Cursor<'_>, test: Test) -> Result<bool> {
        Ok(match test {
            Test::Number(holds) => holds(self.evaluator().integer(cursor)?.0),
            Test::Defined(wanted) => self.is_defined(&scan::symbol_name(cursor)?.0) == wanted,
            Test::Blank(wanted) => scan::rest_of_statement(cursor).is_empty() == wanted,
            Test::SameText(wanted) => {
                let first = scan::text_before(cursor, Some(b','));
                cursor.expect(b',')?;
                (first == scan::rest_of_statement(cursor)) == wanted
            }
            Test::SameString(wanted) => {
                let first = scan::string(cursor)?;
                cursor.expect(b',')?;
                (first == scan::string(cursor)?) == wanted
            }
        })
    }

    /// A symbol that was set to an undefined one is not defined, which is how sources retire it.
    fn is_defined(&mut self, name: &str) -> bool {
        self.symbols.find(name).is_some_and(|id| match self.symbols[id].definition {
            Definition::Undefined => false,
            Definition::Pending(term) => {
                self.terms.evaluate(Term::Deferred(term), &mut self.symbols).is_ok()
            }
            _ => true,
        })
    }
}

/// Moves to the line break before the next branch or the end of this conditional.
fn skip_branch(cursor: &mut Cursor<'_>) {
    let mut depth = 0_usize;
    while let Some((word, span)) = scan::next_directive(cursor) {
        let is_end = scan::is_any(word, &[".endif"]);
        if depth == 0 && (is_end || scan::is_any(word, &[".else", ".elseif"])) {
            let text = cursor.text();
            *cursor = Cursor::new(text);
            cursor.advance(memchr::memrchr(b'\n', &text.as_bytes()[..span.start()]).unwrap_or(0));
            return;
        }
        depth += usize::from(word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(".if")));
        depth -= usize::from(is_end);
    }
}
