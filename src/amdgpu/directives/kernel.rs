//! The blocks that describe a kernel: its descriptor and its metadata.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::amdgpu::Metadata;
use crate::amdgpu::metadata::schema::Step;
use crate::asm::fixups::Slot;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::{Anchor, Input, Site};
use crate::asm::symbols::{Definition, SymbolId};
use crate::asm::terms::Node;
use crate::expr::{Binary, Term};
use crate::layout::{Entry, RecordLayout};
use crate::object::{Binding, Visibility};
use crate::text::Cursor;
use crate::{Result, Span};

const METADATA_END: &str = ".end_amdgpu_metadata";

/// The lines of each descriptor, by its symbol. Their spans are origins.
pub type DescriptorEntries = hashbrown::HashMap<SymbolId, Vec<Entry>>;

/// The metadata of one directive, and what is needed to find the line of a part of it.
#[derive(Debug)]
pub struct MetadataBlock {
    pub metadata: Metadata,
    /// Where the directive is.
    pub site: Site,
    yaml: String,
    /// The offset of the YAML in the text that `anchors` are for.
    start: usize,
    anchors: Vec<Anchor>,
}

impl MetadataBlock {
    pub fn site_of(&self, path: &[Step]) -> Site {
        let span = Metadata::locate(&self.yaml, path);
        let span = Span::new(self.start + span.start(), self.start + span.end());
        Site { origin: Input::new("", &self.anchors).origin(span), ..self.site }
    }
}

/// Gives the descriptor that starts here its symbol, and points it at the kernel's code.
pub fn declare_kernel(
    program: &mut Program<'_>,
    input: &Input<'_>,
    (name, span): (&str, Span),
    layout: &'static RecordLayout,
    given: &[Entry],
    descriptors: &mut DescriptorEntries,
) -> Result<()> {
    let kernels = &program.target.format.kernels;
    let code = program.symbols.intern(name);
    let Some(own) = program.definable(input, &format!("{name}{}", kernels.suffix), span) else {
        return Ok(());
    };
    descriptors.insert(own, given.into());
    let kernel = program.symbols[code].clone();
    let is_external = kernel.definition == Definition::Undefined;
    program.symbols[own].binding = kernel.binding.or(is_external.then_some(Binding::Global));
    program.symbols[own].visibility = kernel.visibility;
    program.symbols[own].definition = program.sections.here().into();
    program.describe_data(input, own, layout.size() as u64);
    // The distance is fixed at link time, so nothing may replace the code later.
    if kernel.visibility == Visibility::Default {
        program.symbols[code].visibility = Visibility::Protected;
    }

    let entry = layout.field(kernels.entry);
    let Some(entry) = entry.filter(|entry| given.iter().all(|it| it.field.bits() != entry.bits()))
    else {
        return Ok(());
    };
    let (offset, size) = (entry.byte_offset(), entry.bits().len() / 8);
    let Some(kind) = program.target.plain_relocation(size, true) else { return Ok(()) };
    let code = program.evaluator().term_for(code);
    let distance = program.terms.binary(Binary::Add, code, Term::Constant(offset as i64));
    let term = program.terms.add(Node::Specified(kind, distance));
    program.fix_later(input, span, term, offset as u64, Slot::Data(size as u8))
}

/// `.amdgpu_metadata`
pub fn metadata(program: &mut Program<'_>, input: &mut Input<'_>) -> Result<MetadataBlock> {
    input.cursor.expect_end()?;
    scan::skip_comment(&mut input.cursor);
    let start = input.cursor.position();
    let Some(yaml) = yaml_block(&mut input.cursor) else {
        return Err(scan::unclosed(input, METADATA_END));
    };
    let moved = |span: Span| Span::new(start + span.start(), start + span.end());
    // Decoding has put it where the file was not UTF-8, so the bytes meant are lost.
    if let Some((at, found)) = yaml.match_indices('\u{fffd}').next() {
        let error = scan::syntax(moved(Span::new(at, at + found.len())), "this is not valid UTF-8");
        return Err(
            error.with_help("save the file as UTF-8, or write an escape such as \"\\u00e9\"")
        );
    }
    let metadata = Metadata::from_yaml(&yaml);
    let metadata = metadata.map_err(|error| error.clone().at(moved(error.span())))?;
    let (site, anchors) = (program.sources.site(input, input.head), input.anchors.into());
    Ok(MetadataBlock { metadata, site, yaml, start, anchors })
}

/// Takes YAML up to the closing directive. Comments of assembly become blanks, so offsets hold.
fn yaml_block(cursor: &mut Cursor<'_>) -> Option<String> {
    let (text, start) = (cursor.text(), cursor.position());
    let mut yaml = String::new();
    let mut copied = start;
    loop {
        let is_special = |byte: &u8| matches!(byte, b'\n' | b';' | b'/' | b'"' | b'\'' | b'#');
        cursor.advance(cursor.rest().iter().position(is_special)?);
        let (at, rest) = (cursor.position(), cursor.rest());
        match rest {
            [b'\n', ..] => {
                cursor.advance(1);
                let mut ahead = *cursor;
                ahead.take_while(|byte| byte == b' ' || byte == b'\t');
                if ahead.take_while(Cursor::is_name_byte).eq_ignore_ascii_case(METADATA_END) {
                    *cursor = ahead;
                    return Some(yaml + &text[copied..=at]);
                }
                continue;
            }
            [b';', ..] | [b'/', b'/', ..] => scan::skip_comment(cursor),
            [b'/', b'*', inside @ ..] => cursor.advance(memchr::memmem::find(inside, b"*/")? + 4),
            [b'#', ..] if text[..at].ends_with(char::is_whitespace) => scan::skip_comment(cursor),
            [b'\'', inside @ ..] => {
                let close = memchr::memchr2(b'\'', b'\n', inside).filter(|&it| inside[it] == b'\'');
                cursor.advance(close.map_or(1, |close| close + 2));
                continue;
            }
            _ => {
                cursor.advance(scan::quoted_length(rest).unwrap_or(1));
                continue;
            }
        }
        yaml.push_str(&text[copied..at]);
        copied = cursor.position();
        yaml.extend(text[at..copied].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
}
