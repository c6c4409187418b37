//! The `isaform` command: a thin shell over the library, a file per subcommand.

#[allow(dead_code)]
mod batch;
mod codec;
mod disasm;
mod io;
mod target;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Assembles, disassembles and analyses machine code, from instruction sets described in TOML.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turns each line's instruction into hex bytes
    #[command(after_help = "Example:\n  echo 's_endpgm' | isaform encode")]
    Encode(codec::Options),
    /// Turns each line's hex bytes into an instruction
    #[command(after_help = "Example:\n  echo 0000b0bf | isaform decode")]
    Decode(codec::Options),
    /// Turns a code object, or raw code, into a source that assembles back
    #[command(after_help = "Example:\n  isaform disasm kernel.co -o kernel.s")]
    Disasm(disasm::Options),
}

fn main() -> ExitCode {
    io::exit_code(run(Arguments::try_parse().unwrap_or_else(|error| error.exit())))
}

fn run(arguments: Arguments) -> io::Outcome {
    match arguments.command {
        Command::Encode(options) => codec::encode(&options),
        Command::Decode(options) => codec::decode(&options),
        Command::Disasm(options) => disasm::run(&options),
    }
}
