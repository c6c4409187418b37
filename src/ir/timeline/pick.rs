//! Picks what to time by the names that a user knows.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Timeline;
use crate::ir::{Cfg, Function, Loops, Module};
use crate::{Arch, Error, ErrorKind, Result, Span};

/// How many names a message lists.
const MAX_NAMES: usize = 12;

impl<'a> Timeline<'a> {
    /// The estimates for each function of `module` that has code, or for the one named `kernel`.
    /// With a `label`, they are for the smallest loop around it.
    ///
    /// It fails if there are no timings, no code, or no such kernel or loop.
    pub fn pick(
        arch: &'static Arch,
        module: &'a Module,
        kernel: Option<&str>,
        label: Option<&str>,
    ) -> Result<Vec<Self>> {
        let refuse = |kind, message| Err(Error::new(kind, Span::default(), message));
        let mut functions: Vec<_> = module.functions.iter().collect();
        functions.retain(|function| function.instructions().next().is_some());
        if !Self::is_known(arch) {
            let message = format!("the definitions of {arch} have no timings");
            return refuse(ErrorKind::Unsupported, message);
        } else if functions.is_empty() {
            return refuse(ErrorKind::Unsupported, "there is no code to time".into());
        }
        if let Some(kernel) = kernel {
            let names: Vec<_> = functions.iter().map(|it| name(it)).collect();
            functions.retain(|function| name(function) == kernel);
            if functions.is_empty() {
                return Err(unknown(format!("there is no kernel `{kernel}`"), "kernels", &names));
            }
        }
        let Some(label) = label else {
            return Ok(functions.into_iter().map(|it| Self::new(arch, it)).collect());
        };
        let (mut timelines, mut headers) = (Vec::new(), Vec::new());
        for function in functions {
            let cfg = Cfg::new(function);
            let loops = Loops::with_cfg(function, &cfg);
            let labels = |block: usize| function.blocks[block].labels().map(|it| &*it.name);
            headers.extend(loops.all().iter().filter_map(|it| labels(it.header).last()));
            let block = (0..function.blocks.len()).find(|&it| labels(it).any(|it| it == label));
            if let Some(index) = block.and_then(|block| loops.innermost(block)) {
                let blocks = [Vec::from([loops[index].header]), loops.blocks(index)].concat();
                timelines.push(Self::of_loop(arch, function, &cfg, &blocks));
            }
        }
        if timelines.is_empty() {
            return Err(unknown(format!("no loop has the label `{label}`"), "loops", &headers));
        }
        Ok(timelines)
    }

    /// The name of the function. Code that is in none has that of its first label, or an empty one.
    pub fn name(&self) -> &'a str {
        name(self.function)
    }
}

fn name(function: &Function) -> &str {
    let label = function.blocks.first().and_then(|block| block.labels().next());
    label.filter(|_| function.name.is_empty()).map_or(&function.name, |label| &label.name)
}

fn unknown(message: String, what: &str, names: &[&str]) -> Error {
    let names: Vec<_> = names.iter().filter(|name| !name.is_empty()).collect();
    let shown = names.iter().take(MAX_NAMES).map(|name| format!("`{}`", name.escape_debug()));
    let shown = shown.collect::<Vec<_>>().join(", ");
    let help = match names.len() {
        0 => format!("the code has no named {what}"),
        1..=MAX_NAMES => format!("the {what} are {shown}"),
        count => format!("the {what} are {shown} and {} more", count - MAX_NAMES),
    };
    Error::new(ErrorKind::UnknownName, Span::default(), message).with_help(help)
}
