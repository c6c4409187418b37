//! The directives that AMD's assembly language adds to the common ones.

mod function_info;
mod kernel;
mod review;
mod target;

use alloc::vec::Vec;

use self::function_info::FunctionInfos;
use self::kernel::{DescriptorEntries, MetadataBlock};
use crate::Result;
use crate::asm::directives::{DirectiveKind, Unit, directives, stray};
use crate::asm::fixups::Reference;
use crate::asm::platform::Extension;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::Input;
use crate::asm::symbols::Definition;
use crate::object::{Binding, Object, SymbolKind};

/// The alignment of a variable in shared memory that states none.
const SHARED_ALIGN: u64 = 4;

/// What these directives have said so far in one source.
#[derive(Default)]
pub struct Reader {
    descriptors: DescriptorEntries,
    metadata: Vec<MetadataBlock>,
    function_infos: FunctionInfos,
    /// The edition that the source's target id stands for, which the options may overrule.
    named_edition: Option<&'static str>,
}

directives! { |this: &mut Reader, program: &mut Program<'_>, input: &mut Input<'_>|
    Note {
        ".amdgcn_target" => target::target(program, input).map(|it| this.named_edition = it),
        ".amdgcn_edition" => target::edition(program, input, this.named_edition),
        ".amdgcn_mode" => target::mode(program, input),
        ".amdhsa_code_object_version" => target::code_object_version(program, input),
        ".amdgpu_hsa_kernel" => program.mark(input, |it| it.kind = SymbolKind::Kernel),
        ".amdgpu_lds" => shared_variable(program, input),
        ".end_amdgpu_metadata" => Err(stray(input, ".amdgpu_metadata")),
        ".end_amdgpu_info" => Err(stray(input, ".amdgpu_info")),
    }
    Description {
        ".amdgpu_metadata" => kernel::metadata(program, input).map(|it| this.metadata.push(it)),
        ".amdgpu_info" => this.function_infos.read(program, input),
    }
}

impl Extension for Reader {
    fn obey(
        &mut self,
        program: &mut Program<'_>,
        input: &mut Input<'_>,
        word: &str,
    ) -> Option<Result<()>> {
        let descriptor = program.arch.record(program.target.format.kernels.descriptor);
        let Some(layout) = descriptor.filter(|layout| layout.begin() == word) else {
            return obey(self, program, input, word);
        };
        Some(program.record(
            input,
            layout,
            scan::symbol_name,
            |program, input, (name, span), given| {
                kernel::declare_kernel(
                    program,
                    input,
                    (&name, span),
                    layout,
                    given,
                    &mut self.descriptors,
                )
            },
        ))
    }

    fn write_sections(&mut self, program: &mut Program<'_>) -> Vec<Reference> {
        self.function_infos.write(program)
    }

    fn finish(&mut self, program: &mut Program<'_>, object: &mut Object) {
        for block in &self.metadata {
            program.warn_if_raw(block.site, "the metadata");
            object.add_metadata(&block.metadata);
        }
        review::kernels(program, object);
        review::metadata(program, object, self);
    }
}

/// `.amdgpu_lds name, size, alignment`
fn shared_variable(program: &mut Program<'_>, input: &mut Input<'_>) -> Result<()> {
    if let Some((id, _, align)) = program.variable(input, Unit::Bytes, SHARED_ALIGN)? {
        program.symbols[id].definition = Definition::Shared(align);
        program.symbols[id].binding.get_or_insert(Binding::Global);
    }
    Ok(())
}
