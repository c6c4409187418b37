//! Mnemonics and registers as an emitter's style and names spell them.

use alloc::format;
use core::fmt;

use super::labels::quoted;
use super::symbols::Symbols;
use super::{Emitter, Function, Item, Module, Style};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::inst::Speller;
use crate::syntax::RegisterSpeller;
use crate::text::Out;
use crate::{Instruction, Register};

impl Speller for &Emitter {
    fn mnemonic(self, instruction: &Instruction) -> Option<&'static str> {
        (self.style == Style::StinkyTofu && instruction.is_in_usual_encoding()).then(|| {
            let starts = instruction.arch().isa.ir.map_or(&[][..], |ir| ir.styled_aliases);
            let mut aliases = instruction.opcode().aliases();
            let alias = aliases.find(|it| starts.iter().any(|start| it.starts_with(start)));
            alias.unwrap_or(instruction.opcode().name())
        })
    }
}

impl RegisterSpeller for &Emitter {
    const IS_USUAL: bool = false;

    fn register(self, held: Register, real: Register, out: &mut impl Out) -> fmt::Result {
        let prefix = held.file.prefix.as_str();
        let is_numbered = !prefix.is_empty() && held.file.names.is_empty() && held.half.is_none();
        let named = self.names.iter().find(|(_, range)| range.overlaps(real.file.at(real.index)));
        if !is_numbered || named.is_none() && self.style != Style::StinkyTofu {
            return held.print(out);
        }
        let index = |more: u8| {
            fmt::from_fn(move |f| match named {
                Some((name, range)) => {
                    let offset = u32::from(real.index - range.index) + u32::from(more);
                    write!(f, "{}+{offset}", quoted(name))?;
                    match real.index - held.index {
                        0 => Ok(()),
                        high => write!(f, "-{high}"),
                    }
                }
                None => write!(f, "{}", u32::from(held.index) + u32::from(more)),
            })
        };
        match held.count {
            1 => write!(out, "{prefix}[{}]", index(0)),
            count => write!(out, "{prefix}[{}:{}]", index(0), index(count - 1)),
        }
    }
}

impl Emitter {
    /// Fails if a name for registers would not keep its number all through `module`.
    pub(super) fn check_names(&self, module: &Module) -> Result<(), Diagnostics> {
        let error = |name: &str, what: &str| {
            let message = format!("`{name}` is a name for registers, and {what}");
            Diagnostic::new(Severity::Error, message).with_help("give the registers another name")
        };
        for (index, (name, range)) in self.names.iter().enumerate() {
            if name.is_empty() || name == "." {
                return Err(error(name, "no symbol can have it").into());
            }
            if self.names[..index].iter().any(|it| it.0 == *name && it.1.index != range.index) {
                return Err(error(name, "for others that start at another number").into());
            }
        }
        let mut symbols = Symbols::default();
        self.names.iter().for_each(|(name, range)| symbols.set(name, range.index.into()));
        let items = module.functions.iter().flat_map(Function::items);
        for item in items.take_while(|_| !self.names.is_empty()) {
            let (found, origin) = match item {
                Item::Label(label) => {
                    (self.names.iter().find(|it| it.0 == label.name), label.origin)
                }
                Item::Directive(directive) => {
                    symbols.read_assignments(&directive.text);
                    let mut names = self.names.iter();
                    (
                        names.find(|it| symbols.value(&it.0) != Some(it.1.index.into())),
                        directive.origin,
                    )
                }
                _ => continue,
            };
            if let Some((name, _)) = found {
                return Err(module
                    .place(origin, error(name, "this gives it another value"))
                    .into());
            }
        }
        Ok(())
    }
}
