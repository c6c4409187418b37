//! A kernel from values, with no text: instructions, labels and arguments.

mod description;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::layout::{RecordField, RecordLayout};
use crate::object::prologue::Prologue;
use crate::object::{
    Binding, Object, Place, Relocation, Section, Symbol, SymbolKind, Target, Visibility, error,
};
use crate::{CodeBuilder, ErrorKind, Instruction, Result, Statement};

/// How far past the last instruction any processor prefetches, in bytes.
const PREFETCHED: usize = 1024;
/// The most work-items in a group.
const MAX_WORKGROUP: u32 = 1024;
/// The size of an address, and the most alignment that an argument gets.
const POINTER: u32 = 8;

/// Makes a code object of one kernel. Its descriptor and metadata follow from what it is given.
///
/// ```
/// use isaform::Statement;
/// use isaform::gfx942::{ARCH, Op, SGPR};
/// use isaform::object::{ArgumentKind, KernelBuilder, Target};
///
/// let mut kernel = KernelBuilder::new(Target::new(ARCH)?, "spin")?;
/// let offset = kernel.argument("count", ArgumentKind::Value { size: 4 })?;
/// let load = Statement::new(Op::SLoadDword).operand(SGPR.at(4)).operand(SGPR.range(0..=1));
/// kernel.push(&load.operand(offset))?;
/// let again = kernel.label("again");
/// kernel.place(again)?;
/// kernel.push(&Statement::new(Op::SBranch).operand(again))?;
///
/// let object = kernel.finish()?;
/// assert!(object.kernels()[0].descriptor().to_string().contains(".amdhsa_kernarg_size 4"));
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct KernelBuilder {
    target: Target,
    layout: &'static RecordLayout,
    name: String,
    code: CodeBuilder,
    arguments: Vec<KernelArgument>,
    workgroup: Option<[u32; 3]>,
    fields: Vec<(RecordField, i64)>,
}

pub use crate::Label as KernelLabel;

/// What a runtime passes as one of a kernel's arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// The address of global memory.
    Buffer,
    /// A number or a structure.
    Value {
        /// In bytes. It is aligned to the largest power of two that divides this, up to 8.
        size: u16,
    },
}

impl ArgumentKind {
    fn size(self) -> u32 {
        match self {
            Self::Buffer => POINTER,
            Self::Value { size } => size.into(),
        }
    }
}

#[derive(Debug, Clone)]
struct KernelArgument {
    name: String,
    kind: ArgumentKind,
    offset: u32,
}

impl KernelBuilder {
    /// An empty kernel. Fails if the definitions of `target` have no kernel descriptor.
    pub fn new(target: Target, name: impl Into<String>) -> Result<Self> {
        let (arch, name) = (target.arch(), name.into());
        let layout = arch.record(target.format.kernels.descriptor).ok_or_else(|| {
            error(ErrorKind::Unsupported, format!("the definitions of {arch} have no kernels"))
        })?;
        if name.is_empty() || name.contains('\0') {
            return Err(error(ErrorKind::Syntax, format!("{name:?} cannot name a kernel")));
        }
        Ok(Self {
            target,
            layout,
            name,
            code: CodeBuilder::new(arch),
            arguments: Vec::new(),
            workgroup: None,
            fields: Vec::new(),
        })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its instructions so far. A branch to a label gets its distance only in [`Self::finish`].
    pub fn instructions(&self) -> &[Instruction] {
        self.code.instructions()
    }

    /// Encodes and appends an instruction.
    #[inline]
    pub fn push(&mut self, statement: &Statement) -> Result<()> {
        self.code.push(statement)
    }

    /// Appends an instruction that is already encoded, for the same processor and mode.
    #[inline]
    pub fn append(&mut self, instruction: Instruction) -> Result<()> {
        self.code.append(instruction)
    }

    /// Appends lines of assembly, as [`CodeBuilder::assemble`] does.
    pub fn assemble(&mut self, text: &str) -> Result<()> {
        self.code.assemble(text)
    }

    #[doc(hidden)]
    pub fn assemble_spliced(&mut self, text: core::fmt::Arguments<'_>) -> Result<()> {
        self.code.assemble_spliced(text)
    }

    /// A label with no place yet. Only messages use its name.
    pub fn label(&mut self, name: impl Into<String>) -> KernelLabel {
        self.code.label(name)
    }

    /// Puts `label` before the next instruction.
    pub fn place(&mut self, label: KernelLabel) -> Result<()> {
        self.code.place(label)
    }

    /// Declares the next argument, and returns its offset in bytes among the arguments.
    pub fn argument(&mut self, name: impl Into<String>, kind: ArgumentKind) -> Result<u32> {
        let (name, size) = (name.into(), kind.size());
        if self.arguments.iter().any(|it| it.name == name) {
            return Err(error(ErrorKind::Repeated, format!("two arguments are called `{name}`")));
        }
        if size == 0 {
            return Err(error(ErrorKind::OutOfRange, format!("the argument `{name}` has no size")));
        }
        let offset =
            self.arguments_size().next_multiple_of(POINTER.min(1 << size.trailing_zeros()));
        if offset + size > i32::MAX.cast_unsigned() {
            return Err(error(ErrorKind::OutOfRange, "the arguments take more than 2 GiB"));
        }
        self.arguments.push(KernelArgument { name, kind, offset });
        Ok(offset)
    }

    fn arguments_size(&self) -> u32 {
        self.arguments.last().map_or(0, |last| last.offset + last.kind.size())
    }

    /// Requires work-groups of this size. Otherwise a runtime may launch any.
    pub fn workgroup_size(&mut self, size: [u32; 3]) -> Result<()> {
        let items = size.into_iter().fold(1, u32::saturating_mul);
        if !(1..=MAX_WORKGROUP).contains(&items) {
            let message = format!("a work-group has 1 to {MAX_WORKGROUP} items, not {size:?}");
            return Err(error(ErrorKind::OutOfRange, message));
        }
        self.workgroup = Some(size);
        Ok(())
    }

    /// Sets a field of the descriptor, in place of its default or of what would follow from the code.
    pub fn set(&mut self, name: &str, value: i64) -> Result<()> {
        let field = self.layout.field(name).ok_or_else(|| {
            let known: Vec<_> = self.layout.fields().map(RecordField::name).collect();
            error(ErrorKind::UnknownName, format!("the descriptor has no field `{name}`"))
                .suggesting(name, known.iter().map(|it| &**it))
        })?;
        self.fields.retain(|(other, _)| *other != field);
        self.fields.push((field, value));
        Ok(())
    }

    /// The object. The code gets the processor's entry sequence, unless it starts with that.
    pub fn finish(&self) -> Result<Object> {
        let (target, kernels) = (self.target, &self.target.format.kernels);
        let entry = Prologue::of(target.arch())?
            .filter(|it| it.length_in(self.instructions().iter().copied()).is_none())
            .map_or(Vec::new(), |it| it.instructions);
        let mut code = Vec::new();
        entry.iter().for_each(|it| it.append_to(&mut code));
        code.extend_from_slice(&self.code.finish()?);
        let size = code.len() as u64;
        self.pad(&mut code)?;
        let (descriptor, metadata) = self.describe(entry.iter().chain(self.instructions()))?;

        let mut object = Object::new(target);
        let text = Section { align: kernels.align, data: code, ..Section::new(".text") };
        let text = object.add_section(text);
        let symbol = object.add_symbol(Symbol {
            size,
            kind: SymbolKind::Function,
            binding: Binding::Global,
            visibility: Visibility::Protected,
            ..Symbol::new(&self.name, Place::Section(text, 0))
        });
        let to_code = self.layout.field(kernels.entry).and_then(|field| {
            let kind = target.plain_relocation(field.bits().len() / 8, true)?;
            let offset = field.byte_offset() as u64;
            Some(Relocation { offset, kind, symbol, addend: offset.cast_signed() })
        });
        let size = self.layout.size() as u64;
        let data = object.add_section(Section {
            align: size.next_power_of_two(),
            data: descriptor.as_bytes().into(),
            relocations: to_code.into_iter().collect(),
            ..Section::new(".rodata")
        });
        object.add_symbol(Symbol {
            size,
            kind: SymbolKind::Object,
            binding: Binding::Global,
            ..Symbol::new(self.descriptor_name(), Place::Section(data, 0))
        });
        object.add_metadata(&metadata);
        Ok(object)
    }

    fn descriptor_name(&self) -> String {
        format!("{}{}", self.name, self.target.format.kernels.suffix)
    }

    /// Fills what the processor fetches past the last instruction.
    fn pad(&self, code: &mut Vec<u8>) -> Result<()> {
        let end = self.target.arch().with_role("code_end").map(|it| Statement::new(it).encode());
        let word: Vec<_> =
            end.transpose()?.map_or(self.target.code_padding().into(), |it| it.to_bytes().to_vec());
        let align = self.target.format.kernels.align as usize;
        let length = code.len().next_multiple_of(align) + PREFETCHED - code.len();
        code.extend(word.iter().cycle().take(length));
        Ok(())
    }
}
