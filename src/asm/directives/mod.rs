//! The directives: one table of their names, and a file for each family.

mod conditional;
mod data;
mod debug;
mod include;
mod kind;
mod macros;
mod record;
mod section;
mod symbol;

use alloc::format;

pub use conditional::Conditions;
pub use data::Unit;
pub use debug::DebugInfo;
pub use kind::{DirectiveKind, StatementSummary};
pub use macros::Macros;
pub use record::PendingRecord;

use super::program::{Flow, Program};
use super::scan;
use super::source::Input;
use crate::diagnostics::Severity;
use crate::object::{Binding, Visibility};
use crate::{Error, ErrorKind, Result};
use conditional::Test;

/// No directive has a longer name.
const LONGEST: usize = 32;
/// The directives about call frames have a table of their own.
const FRAME_PREFIX: &str = ".cfi_";

/// Makes the function that obeys a directive and the list of their names and kinds, from one table.
macro_rules! directives {
    (
        |$($parameter:ident: $type:ty),*|
        $($kind:ident { $($($name:literal)|+ => $action:expr,)* })*
    ) => {
        pub const KINDS: &[(&str, DirectiveKind)] = &[$($($(($name, DirectiveKind::$kind),)+)*)*];

        fn obey($($parameter: $type,)* name: &str) -> Option<Result<()>> {
            Some(match name {
                $($($($name)|+ => $action,)*)*
                _ => return None,
            })
        }
    };
}

pub(crate) use directives;

directives! { |this: &mut Program<'_>, input: &mut Input<'_>|
    Assignment {
        ".set" | ".equ" => this.set(input, true),
        ".equiv" => this.set(input, false),
    }
    Note {
        ".globl" | ".global" => this.mark(input, |it| it.binding = Some(Binding::Global)),
        ".weak" => this.mark(input, |it| it.binding = Some(Binding::Weak)),
        ".local" => this.mark(input, |it| it.binding = Some(Binding::Local)),
        ".hidden" => this.mark(input, |it| it.visibility = Visibility::Hidden),
        ".protected" => this.mark(input, |it| it.visibility = Visibility::Protected),
        ".internal" => this.mark(input, |it| it.visibility = Visibility::Internal),
        ".type" => this.symbol_type(input),
        ".size" => this.symbol_size(input),
        ".comm" | ".common" => this.common(input, false),
        ".lcomm" => this.common(input, true),

        ".ident" => this.ident(input),
        ".file" => this.file(input),
        ".loc_label" => this.debug_directive(input, |this, input, _| this.loc_label(input)),
        ".addrsig" | ".addrsig_sym" | ".extern" => ignore(input),
    }
    Line {
        ".loc" => this.debug_directive(input, |this, input, _| this.loc(input)),
    }
    Section {
        ".data" => this.named_section(input, ".data"),
        ".rodata" => this.named_section(input, ".rodata"),
        ".bss" => this.named_section(input, ".bss"),
        ".section" => this.section(input),
        ".pushsection" => this.push_section(input),
    }
    Return {
        ".text" => this.named_section(input, ".text"),
        ".popsection" => this.pop_section(input),
        ".previous" => this.previous_section(input),
        ".subsection" => this.subsection(input),
    }
    Data {
        ".byte" => this.integers(input, 1),
        ".bytes" => this.bytes(input),
        ".short" | ".2byte" | ".value" | ".hword" => this.integers(input, 2),
        ".long" | ".4byte" | ".int" => this.integers(input, 4),
        ".quad" | ".8byte" => this.integers(input, 8),
        ".octa" => this.wide_integers(input),
        ".float" | ".single" => this.floats(input, str::parse, f32::to_le_bytes),
        ".double" => this.floats(input, str::parse, f64::to_le_bytes),
        ".uleb128" => this.leb_numbers(input, false),
        ".sleb128" => this.leb_numbers(input, true),
        ".ascii" => this.strings(input, b""),
        ".asciz" | ".string" => this.strings(input, b"\0"),
        ".zero" | ".space" | ".skip" => this.space(input),
        ".fill" => this.fill(input),
        ".incbin" => this.include_bytes(input),
    }
    Alignment {
        ".p2align" => this.align(input, Unit::PowerOfTwo, 1),
        ".p2alignw" => this.align(input, Unit::PowerOfTwo, 2),
        ".p2alignl" => this.align(input, Unit::PowerOfTwo, 4),
        ".balign" | ".align" => this.align(input, Unit::Bytes, 1),
        ".balignw" => this.align(input, Unit::Bytes, 2),
        ".balignl" => this.align(input, Unit::Bytes, 4),
    }
    Placement {
        ".org" => this.origin(input),
        ".origin" => this.load_address(input),
        ".processor" => this.processor(input),
        ".pushprocessor" => this.push_processor(),
        ".popprocessor" => this.pop_processor(input),
        ".reloc" => this.relocation(input),
    }
    Opening {
        ".if" | ".ifne" => this.open_condition(input, Test::Number(|it| it != 0)),
        ".ifeq" => this.open_condition(input, Test::Number(|it| it == 0)),
        ".iflt" => this.open_condition(input, Test::Number(|it| it < 0)),
        ".ifle" => this.open_condition(input, Test::Number(|it| it <= 0)),
        ".ifgt" => this.open_condition(input, Test::Number(|it| it > 0)),
        ".ifge" => this.open_condition(input, Test::Number(|it| it >= 0)),
        ".ifdef" => this.open_condition(input, Test::Defined(true)),
        ".ifndef" | ".ifnotdef" => this.open_condition(input, Test::Defined(false)),
        ".ifb" => this.open_condition(input, Test::Blank(true)),
        ".ifnb" => this.open_condition(input, Test::Blank(false)),
        ".ifc" => this.open_condition(input, Test::SameText(true)),
        ".ifnc" => this.open_condition(input, Test::SameText(false)),
        ".ifeqs" => this.open_condition(input, Test::SameString(true)),
        ".ifnes" => this.open_condition(input, Test::SameString(false)),
        ".rept" | ".rep" => this.repeat(input),
        ".irp" => this.repeat_for(input, false),
        ".irpc" => this.repeat_for(input, true),
    }
    Closing {
        ".endif" => this.close_condition(input),
        ".endr" => Err(stray(input, ".rept")),
    }
    Definition {
        ".macro" => this.define_macro(input),
    }
    Detour {
        ".include" => this.include(input),
        ".end" => this.stop(Flow::End),
    }
    Control {
        ".elseif" => this.next_branch(input, Some(Test::Number(|it| it != 0))),
        ".else" => this.next_branch(input, None),
        ".purgem" => this.purge_macro(input),
        ".exitm" => this.exit_macro(input),
        ".altmacro" => this.set_alternate_macros(true),
        ".noaltmacro" => this.set_alternate_macros(false),
        ".endm" | ".endmacro" => Err(stray(input, ".macro")),
        ".error" | ".err" => this.message(input, Severity::Error),
        ".warning" => this.message(input, Severity::Warning),
        ".print" => this.message(input, Severity::Note),
        ".abort" => this.abort(input),
    }
}

impl Program<'_> {
    /// Obeys the directive `word`, and leaves the cursor at the end of its last line.
    #[inline(never)]
    pub fn directive(&mut self, input: &mut Input<'_>, word: &str) -> Result<()> {
        self.dialect_directive(input, word).unwrap_or_else(|| self.common_directive(input, word))
    }

    /// As [`Self::directive`], whatever the dialect says.
    #[inline]
    pub fn common_directive(&mut self, input: &mut Input<'_>, word: &str) -> Result<()> {
        let result = obey(self, input, word)
            .or_else(|| self.extend(|extension, this| extension.obey(this, input, word)));
        if let Some(result) = result {
            return result;
        }
        if word.len() <= LONGEST && word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return self.common_directive(input, &word.to_ascii_lowercase());
        }
        if word.starts_with(FRAME_PREFIX) {
            return self.debug_directive(input, |this, input, facts| {
                this.frame_directive(input, word, facts)
            });
        }
        let records = self.arch.records();
        if let Some(layout) = records.iter().find(|layout| layout.begin() == word) {
            return self.record(input, layout, |_| Ok(()), |_, _, (), _| Ok(()));
        }
        if let Some(layout) = records.iter().find(|layout| layout.end() == word) {
            return Err(stray(input, layout.begin()));
        }
        if self.dialect_directives().any(|own| own == word) {
            scan::rest_of_statement(&mut input.cursor);
            let message = format!("this `{word}` is not supported");
            return Err(Error::new(ErrorKind::Unsupported, input.statement(), message));
        }
        let message = match input.text(input.head) {
            written if written.eq_ignore_ascii_case(word) => {
                format!("`{written}` is not a directive or a macro")
            }
            _ => format!("the dialect makes this `{word}`, which is not a directive"),
        };
        let known = KINDS.iter().chain(self.platform.directives()).map(|it| it.0);
        let known = known
            .chain(records.iter().map(|layout| layout.begin()))
            .chain(self.dialect_directives());
        let error = Error::new(ErrorKind::UnknownName, input.head, message);
        Err(self.unknown_word(error.suggesting(word, known), word))
    }

    /// Reads items with commas between them, which may be none.
    #[inline]
    fn list(
        &mut self,
        input: &mut Input<'_>,
        mut item: impl FnMut(&mut Self, &mut Input<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut has_more = !input.cursor.at_end();
        while has_more {
            item(self, input)?;
            has_more = input.cursor.eat(b',');
        }
        Ok(())
    }

    fn stop(&mut self, flow: Flow) -> Result<()> {
        self.flow = flow;
        Ok(())
    }

    fn message(&mut self, input: &mut Input<'_>, severity: Severity) -> Result<()> {
        let message = match input.cursor.at_end() {
            true => format!("`{}` was reached", input.text(input.head)).into(),
            false => scan::text(&mut input.cursor)?,
        };
        self.remark(input, severity, &message);
        Ok(())
    }

    fn abort(&mut self, input: &mut Input<'_>) -> Result<()> {
        scan::rest_of_statement(&mut input.cursor);
        self.remark(input, Severity::Error, "`.abort` was reached");
        self.stop(Flow::Abort)
    }

    /// `.file "name"` names the source. With a number first, it is debug information.
    fn file(&mut self, input: &mut Input<'_>) -> Result<()> {
        if input.cursor.peek() != b'"' {
            return self.debug_directive(input, |this, input, _| this.numbered_file(input));
        }
        self.symbols.file_names.push(scan::text(&mut input.cursor)?.into_owned());
        Ok(())
    }
}

fn ignore(input: &mut Input<'_>) -> Result<()> {
    scan::skip_statement(&mut input.cursor);
    Ok(())
}

/// The error for a directive that closes what `opener` has not opened.
pub fn stray(input: &Input<'_>, opener: &str) -> Error {
    scan::syntax(input.head, format!("this `{}` has no `{opener}`", input.text(input.head)))
}
