//! The `isaform` command: a thin shell over the library, a file per subcommand.
#![allow(unreachable_code, unused_variables)]

mod io;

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
enum Command {}

fn main() -> ExitCode {
    io::exit_code(run(Arguments::try_parse().unwrap_or_else(|error| error.exit())))
}

fn run(arguments: Arguments) -> io::Outcome {
    match arguments.command {}
}
