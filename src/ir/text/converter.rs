//! From text to a checked module, in one step or two.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hashbrown::HashSet;

use super::attributes::cycles_of;
use super::parse::{MAX_ERRORS, Parser};
use super::{Op, vocabulary};
use crate::asm::check_line_breaks;
use crate::diagnostics::{Diagnostic, Diagnostics, Severity, SourceFile};
use crate::ir::labels::{is_plain, unquoted};
use crate::ir::symbols::Symbols;
use crate::ir::{Address, Block, Function, Inst, Item, Label, Module, PassContext};
use crate::{Arch, Error, ErrorKind, Span};

/// Reads the text IR for one processor.
///
/// ```
/// use isaform::ir::{Converter, ErrorCode};
///
/// let converter = Converter::by_version([12, 5, 0])?;
/// let context = converter.convert(r#"v[0:3] = "st.ds_load_b128"(v40) { latencyCycles = 52 }"#)?;
/// let load = context.module().instructions().next().unwrap();
/// assert_eq!((load.to_string(), load.latency), ("ds_load_b128 v[0:3], v40".into(), 52));
///
/// let error = converter.convert("\nv[0:2] = \"st.ds_load_b128\"(v40)").unwrap_err();
/// assert_eq!((error.code(), error.line(), error.column()), (ErrorCode::Convert, 2, 1));
/// # Ok::<(), isaform::ir::ConvertError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Converter {
    arch: &'static Arch,
    file_name: String,
}

/// Which step of a conversion failed. The numbers are StinkyTofu's, where 0 is success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// There is no processor to make a pass context for.
    PassContextEmpty = 1,
    /// The text does not follow the grammar, or is empty.
    Parse = 2,
    /// An op is no instruction of the processor, or a successor is no block.
    Convert = 3,
}

/// Why a conversion failed. It holds every error that was found, up to 100.
#[derive(Clone, PartialEq, Eq)]
pub struct ConvertError {
    code: ErrorCode,
    diagnostics: Diagnostics,
}

impl Converter {
    /// A converter for the default processor.
    pub fn new() -> Result<Self, ConvertError> {
        Self::for_found(Arch::default_arch(), "at all")
    }

    /// A converter for `arch`.
    pub fn for_arch(arch: &'static Arch) -> Self {
        Self { arch, file_name: "<text>".into() }
    }

    /// A converter for the built-in processor of this name.
    pub fn by_name(name: &str) -> Result<Self, ConvertError> {
        Self::for_found(Arch::by_name(name), format_args!("`{name}`"))
    }

    /// A converter for the built-in processor with this major, minor and stepping number.
    pub fn by_version(version: [u8; 3]) -> Result<Self, ConvertError> {
        Self::for_found(Arch::by_version(version), format_args!("{version:?}"))
    }

    fn for_found(
        arch: Option<&'static Arch>,
        asked: impl fmt::Display,
    ) -> Result<Self, ConvertError> {
        arch.map(Self::for_arch).ok_or_else(|| {
            let message = format!("this build has no processor {asked}");
            let error = Error::new(ErrorKind::UnknownName, Span::default(), message);
            ConvertError {
                code: ErrorCode::PassContextEmpty,
                diagnostics: Diagnostic::from(&error).into(),
            }
        })
    }

    /// Sets what messages call the text.
    #[must_use]
    pub fn file_name(self, name: impl Into<String>) -> Self {
        Self { file_name: name.into(), ..self }
    }

    /// The processor.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// Whether `text` starts as the text IR does, and so is no assembly.
    pub fn recognises(&self, text: &str) -> bool {
        Parser::new(vocabulary(self.arch), text).starts_as_ir()
    }

    /// Parses and checks `text`. Any warnings are in the context.
    pub fn convert(&self, text: &str) -> Result<PassContext, ConvertError> {
        self.check(&self.parse(text)?)
    }

    /// Converts `text` for the processor of `context` and adds it to the module there: a flat list
    /// at the end of the last function, functions after it. It returns how many instructions it
    /// added, and adds nothing if it fails.
    pub fn populate(context: &mut PassContext, text: &str) -> Result<usize, ConvertError> {
        let converter = Self::for_arch(context.arch());
        let (more, warnings) = converter.lower(&converter.parse(text)?)?;
        let count = more.instructions().count();
        context.module_mut().append(more);
        context.warnings.extend(warnings.iter().cloned());
        Ok(count)
    }

    /// Reads `text` by the grammar alone.
    pub fn parse(&self, text: &str) -> Result<Module<Op>, ConvertError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Parser::new(vocabulary(self.arch), text);
        let mut module = parser.module();
        if let Err(error) = check_line_breaks(text, Span::default()) {
            parser.errors = [(ErrorCode::Parse, error)].into();
        }
        let file = SourceFile::new(&*self.file_name, text.to_string());
        if let Some(code) = parser.errors.iter().map(|&(code, _)| code).min_by_key(|&it| it as u8) {
            let diagnostics = parser.errors.iter().map(|(_, error)| file.diagnose(error)).collect();
            return Err(ConvertError { code, diagnostics });
        }
        module.sources.files.push(file);
        Ok(module)
    }

    /// Makes an instruction of each op, and cuts the blocks where control can enter or leave.
    pub fn check(&self, parsed: &Module<Op>) -> Result<PassContext, ConvertError> {
        let (mut module, warnings) = self.lower(parsed)?;
        module.settle();
        let mut context = PassContext::with_module(self.arch, module);
        context.warnings = warnings;
        Ok(context)
    }

    /// Gives the cycles of the tables to each op that has none of its own. An op that is no
    /// instruction stays as it is, and gets a warning.
    pub fn fill_cycles(&self, parsed: &mut Module<Op>) -> Diagnostics {
        let (mut symbols, mut faults) = (Symbols::default(), Vec::new());
        for item in parsed.functions.iter_mut().flat_map(Function::items_mut) {
            match item {
                Item::Directive(directive) => symbols.hear(&directive.text),
                Item::Inst(op) => match op.lower(self.arch, &mut symbols, &mut faults) {
                    Ok(inst) => {
                        let cycles = cycles_of(&inst);
                        op.attributes.retain(|own| cycles.iter().all(|it| it.key != own.key));
                        op.attributes.splice(..0, cycles);
                    }
                    Err(error) => faults.push(error),
                },
                _ => {}
            }
        }
        report(parsed, &faults, Severity::Warning)
    }

    fn lower(&self, parsed: &Module<Op>) -> Result<(Module, Diagnostics), ConvertError> {
        let (mut symbols, mut errors, mut warnings) = (Symbols::default(), Vec::new(), Vec::new());
        // A directive or an alignment has a size that is not known here, so a new run starts.
        let mut address = Address { section: 0, offset: 0 };
        let mut item = |item: &Item<Op>| {
            if matches!(item, Item::Directive(_) | Item::Label(Label { alignment: 2.., .. })) {
                address = Address { section: address.section + 1, offset: 0 };
            }
            Some(match item {
                Item::Inst(_) if errors.len() >= MAX_ERRORS => return None,
                Item::Inst(op) => {
                    let inst = op.lower(self.arch, &mut symbols, &mut warnings);
                    let mut inst = inst.map_err(|error| errors.push(error)).ok()?;
                    inst.origin.address = Some(address);
                    address.offset += inst.instruction().len() as u32;
                    Item::Inst(inst)
                }
                Item::Directive(directive) => {
                    symbols.hear(&directive.text);
                    Item::Directive(directive.clone())
                }
                Item::Label(label) => Item::Label(label.clone()),
                Item::Comment(text) => Item::Comment(text.clone()),
                Item::Fence => Item::Fence,
            })
        };
        let mut block = |block: &Block<Op>| Block {
            name: block.name.clone(),
            items: block.items.iter().filter_map(&mut item).collect(),
            successors: block.successors.clone(),
        };
        let functions = parsed.functions.iter().map(|function| Function {
            name: function.name.clone(),
            blocks: function.blocks.iter().map(&mut block).collect(),
        });
        let (name, sources) = (parsed.name.clone(), parsed.sources.clone());
        let mut module = Module { name, functions: functions.collect(), sources };
        if !errors.is_empty() {
            let diagnostics = report(parsed, &errors, Severity::Error);
            return Err(ConvertError { code: ErrorCode::Convert, diagnostics });
        }
        label_targets(&mut module, &mut warnings);
        Ok((module, report(parsed, &warnings, Severity::Warning)))
    }
}

/// Makes a label of each block that a branch names, and warns of the targets that are neither.
fn label_targets(module: &mut Module, warnings: &mut Vec<Error>) {
    let items = module.functions.iter().flat_map(Function::items);
    let mut labels: HashSet<_> = items.filter_map(Item::label).map(|it| it.name.clone()).collect();
    fn target(inst: &Inst) -> Option<&str> {
        inst.instruction().branch_offset().and(inst.symbol()).map(unquoted)
    }
    for function in &mut module.functions {
        let targets: HashSet<String> =
            function.instructions().filter_map(target).map(Into::into).collect();
        for block in function.blocks.iter_mut().filter(|block| targets.contains(&block.name)) {
            if labels.insert(block.name.clone()) {
                block.items.insert(0, Item::Label(Label::new(&block.name)));
            }
        }
    }
    for inst in module.instructions() {
        if let Some(name) = target(inst).filter(|name| is_plain(name) && !labels.contains(*name)) {
            let message = format!("this text has no label `{name}`");
            warnings.push(Error::new(ErrorKind::UndefinedSymbol, inst.origin.span, message));
        }
    }
}

fn report(module: &Module<Op>, errors: &[Error], severity: Severity) -> Diagnostics {
    let place =
        |error: &Error| module.place(error.span().into(), Diagnostic { severity, ..error.into() });
    errors.iter().take(MAX_ERRORS).map(place).collect()
}

impl ConvertError {
    /// Which step failed.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// The line of the first error, counted from 1. It is 0 if that has no place.
    pub fn line(&self) -> usize {
        self.diagnostics[0].location.as_ref().map_or(0, |at| at.line)
    }

    /// The column of the first error, counted from 1. It is 0 if that has no place.
    pub fn column(&self) -> usize {
        self.diagnostics[0].location.as_ref().map_or(0, |at| at.column)
    }

    /// Each error, with its place and its kind.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }
}

impl From<ConvertError> for Diagnostics {
    fn from(error: ConvertError) -> Self {
        error.diagnostics
    }
}

impl fmt::Display for ConvertError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.fmt(f)
    }
}

impl fmt::Debug for ConvertError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}{:?}", self.code, self.diagnostics)
    }
}

impl core::error::Error for ConvertError {}
