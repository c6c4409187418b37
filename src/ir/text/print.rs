//! A module to text. `parse.rs` has the same steps in the other direction.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::value::{Commas, Quoted, Scalar};
use super::{ALIGNMENT, COMMENT, DIALECT, DIRECTIVE, FENCES, FUNCTION, JOINER, LABEL, MODULE, SET};
use super::{Call, Op, SUCCESSORS, TEXT_TAGS};
use crate::ir::labels::is_plain;
use crate::ir::{Block, Function, Inst, Item, Label, Module};

/// Writes the text IR, in function form.
impl fmt::Display for Module<Op> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        module(self, f, Op::fmt)
    }
}

/// Writes the text IR, in function form.
impl fmt::Display for Module<Inst> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        module(self, f, |inst, f| Op::from(inst).fmt(f))
    }
}

type Print<I> = fn(&I, &mut fmt::Formatter<'_>) -> fmt::Result;

fn module<I>(module: &Module<I>, f: &mut fmt::Formatter<'_>, op: Print<I>) -> fmt::Result {
    let is_wrapped = module.name.is_some() || module.functions.is_empty();
    if is_wrapped {
        let name = module.name.as_ref().map(|name| format!("@{} ", Scalar::new(name)));
        writeln!(f, "{MODULE} {}{{", name.unwrap_or_default())?;
    }
    for Function { name, blocks } in &module.functions {
        let name = if name.is_empty() { Scalar::Bare("".into()) } else { Scalar::new(name) };
        writeln!(f, "{FUNCTION} @{name}() {{")?;
        blocks.iter().try_for_each(|it| block(it, f, op))?;
        f.write_str("}\n")?;
    }
    f.write_str(if is_wrapped { "}\n" } else { "" })
}

fn block<I>(block: &Block<I>, f: &mut fmt::Formatter<'_>, op: Print<I>) -> fmt::Result {
    write!(f, "^{}:", Scalar::new(&block.name))?;
    let items = match &*block.items {
        [Item::Label(own), rest @ ..] if own.name == block.name => {
            label_details(own, true, f)?;
            rest
        }
        items => items,
    };
    f.write_str("\n")?;
    for item in items {
        match item {
            Item::Inst(inst) => f.write_str("  ").and_then(|()| op(inst, f))?,
            Item::Label(label) => {
                match &*label.name {
                    SUCCESSORS => write!(f, "{}:", Quoted(SUCCESSORS))?,
                    name => write!(f, "{}:", Scalar::new(name))?,
                }
                label_details(label, false, f)?;
            }
            Item::Directive(directive) => {
                let set = directive.text.strip_prefix(SET).and_then(|it| it.strip_prefix(' '));
                let texts = match (set, set.and_then(|it| it.split_once(", "))) {
                    (_, Some((name, value))) => &[SET, name, value][..],
                    (Some(name), _) if is_plain(name) => &[SET, name],
                    _ => &[TEXT_TAGS[0], &directive.text],
                };
                pseudo_op(DIRECTIVE, texts, f)?;
            }
            Item::Comment(text) => pseudo_op(COMMENT, &[text], f)?,
            Item::Fence => pseudo_op(FENCES[0], &[], f)?,
        }
        f.write_str("\n")?;
    }
    if !block.successors.is_empty() {
        let names = block.successors.iter().map(|name| format!("^{}", Scalar::new(name)));
        writeln!(f, "  {SUCCESSORS}: {}", Commas(names))?;
    }
    Ok(())
}

fn label_details(label: &Label, is_block: bool, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let details = [
        is_block.then(|| LABEL.into()),
        (label.alignment != 1).then(|| format!("{ALIGNMENT} = {}", label.alignment)),
        label.comment.as_ref().map(|text| format!("{COMMENT} = {}", Quoted(text))),
    ];
    let details: Vec<String> = details.into_iter().flatten().collect();
    if details.is_empty() { Ok(()) } else { write!(f, " {{ {} }}", Commas(details.iter())) }
}

fn pseudo_op(mnemonic: &str, texts: &[&str], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "  \"{DIALECT}.{mnemonic}\"({})", Commas(texts.iter().map(|text| Quoted(text))))
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.call.fmt(f)?;
        self.partner.iter().try_for_each(|partner| write!(f, " {JOINER} {partner}"))?;
        match self.attributes.is_empty() {
            true => Ok(()),
            false => write!(f, " {{ {} }}", Commas(self.attributes.iter())),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [results, sources] =
            [&self.results, &self.sources].map(|it| Commas(it.iter().map(|argument| &argument.0)));
        if !self.results.is_empty() {
            write!(f, "{results} = ")?;
        }
        write!(f, "{}({sources})", Quoted(&format!("{DIALECT}.{}", *self.mnemonic)))
    }
}
