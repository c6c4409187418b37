//! Replaces one instruction in a code object, and leaves every other byte of its code alone.
//!
//! ```text
//! isaform asm examples/vector_add.s -o add.co
//! cargo run --example patch -- add.co 'v_add_f32 v1, v1, v2' 'v_mul_f32 v1, v1, v2' mul.co
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use isaform::object::Object;

fn patch(input: &str, old: &str, new: &str, output: &str) -> Result<(), Box<dyn Error>> {
    let mut object = Object::read(&fs::read(input)?)?;
    for kernel in object.kernels() {
        // The descriptor says which wave size the kernel's instructions are in.
        let (old, new) = (kernel.arch().parse(old)?, kernel.arch().parse(new)?);
        if let Some(found) = kernel.instructions().find(|it| it.instruction == Some(old)) {
            println!("{}+{:#x}: `{old}` becomes `{new}`", kernel.name(), found.offset);
            object.patch(kernel.section(), kernel.range().start + found.offset, new)?;
            return Ok(fs::write(output, object.to_loadable()?)?);
        }
    }
    Err(format!("no kernel has `{old}`").into())
}

fn main() -> ExitCode {
    let outcome = match &env::args().collect::<Vec<_>>()[..] {
        [_, input, old, new, output] => patch(input, old, new, output),
        _ => Err("usage: patch INPUT OLD NEW OUTPUT".into()),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
