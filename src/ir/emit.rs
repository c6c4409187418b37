//! A module as assembly.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use super::labels::quoted;
use super::{Function, Inst, Item, Module};
use crate::Register;
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::text::Line;

/// Writes assembly. The fields are its options.
///
/// ```
/// use isaform::ir::{Converter, Emitter};
///
/// let context = Converter::new()?.convert(r#"v2 = "st.v_mul_f32"(-v0, 0.5)"#)?;
/// let mut emitter = Emitter::new();
/// (emitter.cycles, emitter.comment_column) = (true, 0);
/// assert_eq!(emitter.emit(context.module())?, "    v_mul_f32_e64 v2, -v0, 0.5 // issue=1 latency=5\n");
/// # Ok::<(), isaform::diagnostics::Diagnostics>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emitter {
    /// How mnemonics and registers are spelt.
    pub style: Style,
    /// Writes the comments that items have. It is on at first.
    pub comments: bool,
    /// Ends each instruction with `// issue=N latency=M`.
    pub cycles: bool,
    /// The blanks before an instruction: 4 at first.
    pub indent: usize,
    /// Writes a blank line after each instruction.
    pub blank_lines: bool,
    /// How wide a line is made before its comment: 51 at first. One blank always precedes that.
    pub comment_column: usize,
    /// Writes an instruction that `llvm-mc` would not read as data, with its text in a comment.
    pub portable: bool,
    /// Names for ranges of registers, which then print as `v[name+1]`. Each gets a `.set` at the top.
    pub names: Vec<(String, Register)>,
}

/// How an [`Emitter`] spells things.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Style {
    /// As LLVM prints.
    Llvm,
    /// As StinkyTofu's guide shows: a banner, older mnemonics, and brackets around every register.
    StinkyTofu,
}

impl Default for Emitter {
    fn default() -> Self {
        Self::new()
    }
}

impl Emitter {
    /// An emitter in LLVM's style.
    pub fn new() -> Self {
        Self {
            style: Style::Llvm,
            comments: true,
            cycles: false,
            indent: 4,
            blank_lines: false,
            comment_column: 51,
            portable: false,
            names: Vec::new(),
        }
    }

    /// An emitter in the style of StinkyTofu's guide, with cycles and no padding.
    pub fn stinkytofu() -> Self {
        Self { style: Style::StinkyTofu, cycles: true, indent: 0, comment_column: 0, ..Self::new() }
    }

    /// The assembly for `module`. It fails if an instruction names registers that it does not reach
    /// where it stands, which the pass `vgpr-msb` mends.
    pub fn emit(&self, module: &Module) -> Result<String, Diagnostics> {
        let mut stranded = module.functions.iter().flat_map(Function::stranded_instructions);
        if let Some(inst) = stranded.next() {
            let message = "the high bits of register numbers are not set for this instruction";
            let error =
                Diagnostic::new(Severity::Error, message).with_help("run the pass `vgpr-msb`");
            return Err(module.place(inst.origin, error).into());
        }
        self.check_names(module)?;
        let mut out = String::new();
        if self.style == Style::StinkyTofu {
            let (rule, count) = ("=".repeat(50), module.instructions().count());
            _ = write!(
                out,
                "// {rule}\n// StinkyTofu Assembly Output\n// Instructions: {count}\n// {rule}\n\n"
            );
        }
        for (name, registers) in &self.names {
            _ = writeln!(out, ".set {}, {}", quoted(name), registers.index);
        }
        let mut code = Line::new();
        for item in module.functions.iter().flat_map(Function::items) {
            self.item(item, &mut code, &mut out);
        }
        Ok(out)
    }

    pub(super) fn item(&self, item: &Item, code: &mut Line, out: &mut String) {
        match item {
            Item::Inst(inst) => self.inst(inst, code, out),
            Item::Label(label) => {
                if label.alignment > 1 {
                    _ = writeln!(out, ".align {}", label.alignment);
                }
                let comment = label.comment.as_deref().filter(|_| self.comments);
                self.line(0, &format!("{}:", quoted(&label.name)), "///", comment, out);
            }
            Item::Directive(directive) => {
                _ = writeln!(out, "{}", directive.text.trim_end_matches('\n'))
            }
            Item::Comment(text) if self.comments => {
                self.line(self.indent, "", "//", Some(text), out)
            }
            Item::Comment(_) | Item::Fence => {}
        }
    }

    /// `code` is a buffer that is kept from one instruction for the next.
    fn inst(&self, inst: &Inst, code: &mut Line, out: &mut String) {
        let instruction = *inst.instruction();
        code.clear();
        match self.style == Style::Llvm && self.names.is_empty() {
            true => inst.print(code),
            false => inst.print_spelt(code, self),
        }
        let mut remarks = Vec::new();
        if self.portable
            && inst.symbol().is_none()
            && !instruction.print(&mut Line::new(), None).portable
        {
            let bytes = instruction.to_bytes();
            let data = instruction.arch().data(&bytes);
            remarks.push(code.as_str().into());
            code.clear();
            _ = write!(code, "{data}");
        }
        remarks
            .extend(self.cycles.then(|| format!("issue={} latency={}", inst.issue, inst.latency)));
        remarks.extend(inst.token_remark());
        remarks.extend(inst.comment_remark().filter(|_| self.comments));
        let remarks = (!remarks.is_empty()).then(|| remarks.join(", "));
        self.line(self.indent, code.as_str(), "//", remarks.as_deref(), out);
        *out += if self.blank_lines { "\n" } else { "" };
    }

    fn line(
        &self,
        indent: usize,
        code: &str,
        marker: &str,
        comment: Option<&str>,
        out: &mut String,
    ) {
        out.extend(core::iter::repeat_n(' ', indent));
        *out += code;
        if let Some(comment) = comment {
            let padding = self.comment_column.saturating_sub(indent + code.len()).max(1);
            out.extend(core::iter::repeat_n(' ', if code.is_empty() { 0 } else { padding }));
            // A line break would turn the rest of a comment into code.
            *out += format!("{marker} {}", comment.replace(char::is_control, " ")).trim_end();
        }
        out.push('\n');
    }
}
