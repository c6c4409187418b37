//! The `isaform` command: a thin shell over the library, a file per subcommand.

mod asm;
mod batch;
mod check;
mod codec;
mod data_layout;
mod defs;
mod diff;
mod disasm;
mod explain;
mod hex;
mod imm;
// The Python package gives the same JSON.
pub(crate) mod info;
mod interrupt;
mod io;
mod ir;
mod large_file;
mod laws;
mod link;
mod list;
mod llvm_options;
mod load;
mod npy;
mod output;
mod ptx;
mod record;
mod run;
mod target;
mod unbundle;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

/// Assembles, disassembles and analyses machine code, from instruction sets described in TOML.
#[derive(Parser)]
#[command(
    name = "isaform",
    version,
    after_help = "Example:\n  isaform disasm kernel.co -o kernel.s\n  isaform asm kernel.s -o kernel.co"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    defs: defs::Options,
}

// Only the chosen command gets its options built, which shortens a short run. The doc comment
// of a struct of options would then replace its summary, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Turns each line's instruction into hex bytes
    #[command(after_help = "Example:\n  echo 's_endpgm' | isaform encode")]
    Encode(codec::Options),
    /// Turns each line's hex bytes into an instruction
    #[command(after_help = "Example:\n  echo 0000b0bf | isaform decode")]
    Decode(codec::DecodeOptions),
    /// Turns a source into a code object, or into raw code
    #[command(after_help = "Example:\n  isaform asm kernel.s -o kernel.co")]
    Asm(Box<asm::Options>),
    /// Turns a code object, or raw code, into a source that assembles back
    #[command(after_help = "Example:\n  isaform disasm kernel.co -o kernel.s")]
    Disasm(disasm::Options),
    /// Joins relocatable objects into a code object, or into a bundle with one for each target
    #[command(after_help = "Example:\n  isaform link kernel.o library.o -o kernel.co")]
    Link(link::Options),
    /// Takes the code objects out of an offload bundle, or out of a host's binary
    #[command(after_help = "Example:\n  isaform unbundle librocrand.so --out-dir kernels")]
    Unbundle(unbundle::Options),
    /// Converts a structured immediate from any style to another
    #[command(after_help = "Example:\n  isaform imm s_wait_alu --to mir 8167")]
    Imm(imm::Options),
    /// Converts a kernel's descriptor or header between text and hex
    #[command(
        after_help = "Example:\n  echo 'is_ptr64 = 1' | isaform record amd_kernel_code_t --to hex"
    )]
    Record(record::Options),
    /// Checks the modifiers in a PTX file, and prints it back
    #[command(after_help = "Example:\n  isaform ptx kernel.ptx")]
    Ptx(io::Input),
    /// Checks and converts an LLVM data-layout string
    #[command(after_help = "Example:\n  isaform data-layout --to dlti e-p:32:32-i64:64")]
    DataLayout(data_layout::Options),
    /// Reads the text IR or assembly, runs passes on it, and writes either
    #[command(after_help = "Example:\n  isaform ir --passes schedule,waits,hazards kernel.s")]
    Ir(ir::Options),
    /// Reports missing waits and hazards in assembly, a code object or the text IR
    #[command(after_help = "Example:\n  isaform check --baseline kernel.co patched.s")]
    Check(check::Options),
    /// Shows each kernel's arguments, registers, occupancy and loops
    #[command(after_help = "Example:\n  isaform info kernel.co --html kernel.html")]
    Info(info::Options),
    /// Compares two kernels, without the noise of addresses and labels
    #[command(after_help = "Example:\n  isaform diff kernel.co patched.s")]
    Diff(diff::Options),
    /// Runs a kernel on the CPU, and stops at a missing wait, a race or an access out of bounds
    #[command(
        after_help = "Example:\n  isaform run add.s --grid 4 --block 256 in:a.npy in:b.npy out:c.npy:4096:f32 u32:1024"
    )]
    Run(Box<run::Options>),
    /// Shows the bits, operands, effects and timing of a mnemonic, an instruction or hex bytes
    #[command(after_help = "Example:\n  isaform explain 'v_fma_f32 v0, -v1, 2.0, s4 clamp'")]
    Explain(explain::Options),
    /// Lists the processors, or the layouts, records, mnemonics or forms of one
    #[command(after_help = "Example:\n  isaform list mnemonics --arch gfx1250")]
    List(list::Options),
    /// Tries the round-trip laws on every form, layout and record of the definitions
    #[command(after_help = "Example:\n  isaform laws --defs my_architecture")]
    Laws(laws::Options),
    /// Writes the script with which a shell completes this command
    #[command(after_help = "Example:\n  source <(isaform completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

fn main() -> ExitCode {
    execute(std::env::args_os().collect()).into()
}

/// Runs a command line, and gives the exit status. The Python package includes this file as a
/// module, which is why the files beside it say `super` and not `crate`.
pub fn execute(arguments: Vec<OsString>) -> u8 {
    io::exit_code(
        defs::load(&arguments).and_then(|()| {
            run(Arguments::parse_from(link::respell(llvm_options::respell(arguments))))
        }),
    )
}

fn run(arguments: Arguments) -> io::Outcome {
    match arguments.command {
        Command::Encode(options) => codec::encode(&options),
        Command::Decode(options) => codec::decode(&options),
        Command::Asm(options) => asm::run(&options),
        Command::Disasm(options) => disasm::run(&options),
        Command::Link(options) => link::run(&options),
        Command::Unbundle(options) => unbundle::run(&options),
        Command::Imm(options) => imm::run(&options),
        Command::Record(options) => record::run(&options),
        Command::Ptx(input) => ptx::run(&input),
        Command::DataLayout(options) => data_layout::run(&options),
        Command::Ir(options) => ir::run(&options),
        Command::Check(options) => check::run(&options),
        Command::Info(options) => info::run(&options),
        Command::Diff(options) => diff::run(&options),
        Command::Run(options) => run::run(&options),
        Command::Explain(options) => explain::run(&options),
        Command::List(options) => list::run(&options),
        Command::Laws(options) => laws::run(&options),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as when a pipe is closed.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "isaform", &mut script);
            io::write(None, &script)
        }
    }
}
