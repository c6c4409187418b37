//! `imm`: an immediate from any style to another.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use isaform::layout::{Layout, Style};
use isaform::ptx;
use isaform::text::Cursor;

use super::defs::Layouts;
use super::io::{self, Failure, Input, Outcome};
use super::target::TargetOptions;

/// What the names of the PTX layouts start with.
const PTX: &str = "ptx.";

#[derive(clap::Args)]
pub struct Options {
    /// The layout: one of the processor's, or `ptx.NAME`
    layout: String,
    /// The style to write
    #[arg(long, value_name = "STYLE", value_parser = style_parser())]
    to: Style,
    /// Leave out the bits that the hardware ignores
    #[arg(long)]
    ignore_spare: bool,
    #[command(flatten)]
    target: TargetOptions,
    /// Values in any style; without them, each line of standard input
    #[arg(value_name = "VALUE", allow_negative_numbers = true)]
    values: Vec<String>,
}

fn style_parser() -> impl TypedValueParser<Value = Style> {
    let names = Style::ALL.iter().map(|style| style.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Style>())
}

pub fn run(options: &Options) -> Outcome {
    let (layout, style) = (options.find_layout()?, options.to);
    let is_usual = (style == Style::Ptx) == options.layout.starts_with(PTX);
    if !is_usual && !layout.styles().any(|own| own == style) {
        return Err(Failure::Usage(format!("`{}` has no `{style}` style", options.layout)));
    }
    let convert = |text: &str| match layout.parse(text) {
        Ok(value) if options.ignore_spare => {
            Ok(layout.display(layout.without_spare(value, style), style).to_string())
        }
        Ok(value) => Ok(layout.display(value, style).to_string()),
        // Unless no text is a value, a blank line gets a blank answer.
        Err(_) if options.values.is_empty() && Cursor::new(text).at_end() => Ok(String::new()),
        Err(error) => {
            let column = text[..text.floor_char_boundary(error.span().start())].chars().count() + 1;
            Err(format!("column {column}: {error}"))
        }
    };
    if options.values.is_empty() {
        io::answer_lines(Input { file: None }.text()?.lines(), convert)
    } else {
        io::answer_lines(options.values.iter().map(String::as_str), convert)
    }
}

pub fn layout_names(own: &Layouts) -> impl Iterator<Item = String> {
    let own = own.immediates.iter().map(|layout| layout.name().to_owned());
    own.chain(ptx::LAYOUTS.iter().map(|layout| format!("{PTX}{}", layout.name())))
}

impl Options {
    fn find_layout(&self) -> Outcome<&'static Layout> {
        let (all, name) = (Layouts::of(self.target)?, &self.layout);
        let own = || all.immediates.iter().copied().find(|layout| layout.is_named(name));
        name.strip_prefix(PTX).map_or_else(own, ptx::layout).ok_or_else(|| {
            let known = layout_names(&all).collect::<Vec<_>>().join(", ");
            Failure::Usage(format!("{} has no layout `{name}`; there are {known}", all.owner))
        })
    }
}
