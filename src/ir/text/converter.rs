//! From text to a checked module, in one step or two.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::attributes::cycles_of;
use super::parse::{MAX_ERRORS, Parser};
use super::{Op, SET, vocabulary};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity, SourceFile};
use crate::ir::symbols::Symbols;
use crate::ir::{Address, Block, Directive, Function, Item, Label, Module, PassContext};
use crate::text::Cursor;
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
        self.read_lowered(text).and_then(|(module, warnings)| self.context(module, warnings))
    }

    /// Converts `text` for the processor of `context` and adds it to the module there: a flat list
    /// at the end of the last function, functions after it. It returns how many instructions it
    /// added, and adds nothing if it fails.
    pub fn populate(context: &mut PassContext, text: &str) -> Result<usize, ConvertError> {
        let (more, warnings) = Self::for_arch(context.arch()).read_lowered(text)?;
        let count = more.instructions().count();
        let mut warnings = report(&more, &warnings, Severity::Warning);
        let (mut module, mut remarks) = (context.module().clone(), Vec::new());
        let start = module.sources.end();
        module.append(more);
        module.label_blocks(&mut remarks).map_err(ConvertError::converting)?;
        module.settle();
        remarks.retain(|remark| remark.span().start() >= start);
        warnings.extend(report(&module, &remarks, Severity::Warning).iter().cloned());
        *context.module_mut() = module;
        context.warnings.extend(warnings.iter().cloned());
        Ok(count)
    }

    /// Reads `text` by the grammar alone.
    pub fn parse(&self, text: &str) -> Result<Module<Op>, ConvertError> {
        self.read(text, Some)
    }

    /// Lowers each op as it is read, since ops take far more memory than instructions.
    fn read_lowered(&self, text: &str) -> Result<(Module, Vec<Error>), ConvertError> {
        let mut lowering = Lowering::new(self.arch);
        let module = self.read(text, |item| lowering.item(&item))?;
        lowering.finish(module)
    }

    fn read<I>(
        &self,
        text: &str,
        mut keep: impl FnMut(Item<Op>) -> Option<Item<I>>,
    ) -> Result<Module<I>, ConvertError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Parser::new(vocabulary(self.arch), text);
        let mut module = parser.module(&mut keep);
        if let Err(error) = crate::text::check_line_breaks(text) {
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
        let mut lowering = Lowering::new(self.arch);
        let mut block = |block: &Block<Op>| Block {
            name: block.name.clone(),
            items: block.items.iter().filter_map(|item| lowering.item(item)).collect(),
            successors: block.successors.clone(),
        };
        let functions = parsed.functions.iter().map(|function| Function {
            name: function.name.clone(),
            blocks: function.blocks.iter().map(&mut block).collect(),
        });
        let (name, sources) = (parsed.name.clone(), parsed.sources.clone());
        let module = Module { name, functions: functions.collect(), sources };
        lowering.finish(module).and_then(|(module, warnings)| self.context(module, warnings))
    }

    fn context(
        &self,
        mut module: Module,
        mut warnings: Vec<Error>,
    ) -> Result<PassContext, ConvertError> {
        module.label_blocks(&mut warnings).map_err(ConvertError::converting)?;
        module.settle();
        // These are no errors, since the assembly may become part of a larger source.
        let mut faults = module.assembly_faults(self.arch);
        let is_told = |fault: &Error, told: &Error| {
            (told.kind(), told.span()) == (fault.kind(), fault.span())
        };
        faults.retain(|fault| !warnings.iter().any(|told| is_told(fault, told)));
        warnings.append(&mut faults);
        let warnings = report(&module, &warnings, Severity::Warning);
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
                Item::Directive(directive) => {
                    faults.extend(read_directive(&mut symbols, directive).err())
                }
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
}

/// Makes instructions of the ops of one module, in their order.
struct Lowering {
    arch: &'static Arch,
    symbols: Symbols,
    address: Address,
    errors: Vec<Error>,
    warnings: Vec<Error>,
}

impl Lowering {
    fn new(arch: &'static Arch) -> Self {
        let address = Address { section: 0, offset: 0 };
        Self {
            arch,
            symbols: Symbols::default(),
            address,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// `None` for an op that is no instruction.
    fn item(&mut self, item: &Item<Op>) -> Option<Item> {
        // A directive or an alignment has a size that is not known here, so a new run starts.
        if matches!(item, Item::Directive(_) | Item::Label(Label { alignment: 2.., .. })) {
            self.address = Address { section: self.address.section + 1, offset: 0 };
        }
        Some(match item {
            Item::Inst(_) if self.errors.len() >= MAX_ERRORS => return None,
            Item::Inst(op) => {
                let inst = op.lower(self.arch, &mut self.symbols, &mut self.warnings);
                let mut inst = inst.map_err(|error| self.errors.push(error)).ok()?;
                inst.origin.address = Some(self.address);
                self.address.offset += inst.instruction().len() as u32;
                Item::Inst(inst)
            }
            Item::Directive(directive) => {
                self.errors.extend(read_directive(&mut self.symbols, directive).err());
                Item::Directive(directive.clone())
            }
            Item::Label(label) => Item::Label(label.clone()),
            Item::Comment(text) => Item::Comment(text.clone()),
            Item::Fence => Item::Fence,
        })
    }

    /// Takes the module that its items went into, and gives it back with the warnings.
    fn finish(self, module: Module) -> Result<(Module, Vec<Error>), ConvertError> {
        match self.errors.is_empty() {
            true => Ok((module, self.warnings)),
            false => Err(ConvertError::converting(report(&module, &self.errors, Severity::Error))),
        }
    }
}

/// Takes note of the constants that `directive` sets. The grammar lets `.set` go without a value,
/// and no assembler does.
fn read_directive(symbols: &mut Symbols, directive: &Directive) -> Result<(), Error> {
    symbols.read_assignments(&directive.text);
    let mut cursor = Cursor::new(&directive.text);
    let Some(name) = cursor.eat_name(SET).then(|| cursor.name()).flatten() else { return Ok(()) };
    cursor.eat(b',');
    if !cursor.at_end() {
        return Ok(());
    }
    let message = format!("`{SET}` gives `{name}` no value");
    Err(Error::new(ErrorKind::OperandCount, directive.origin.span, message)
        .with_help(format!(r#"write `("{SET}", "{name}", "value")`"#)))
}

fn report<I>(module: &Module<I>, errors: &[Error], severity: Severity) -> Diagnostics {
    let place =
        |error: &Error| module.place(error.span().into(), Diagnostic { severity, ..error.into() });
    errors.iter().take(MAX_ERRORS).map(place).collect()
}

impl ConvertError {
    fn converting(diagnostics: Diagnostics) -> Self {
        Self { code: ErrorCode::Convert, diagnostics }
    }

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
