//! The CPUs of `examples/`, each against its own tools, and the words that they are described with.

mod compiled;
mod forms;
mod libraries;
mod mos6502;
mod sources;
mod vocabulary;

use isaform::Arch;
use isaform::asm::listing::{self, Options};
use isaform::asm::{Assembler, Format};
use isaform::object::Target;

macro_rules! examples {
    ($($name:ident = $folder:literal),*) => {$(
        mod $name {
            isaform::define!($folder);
            isaform::round_trip_tests!(ARCHITECTURES);
        }
    )*};
}

examples!(
    riscv = "examples/rv64gc",
    mips = "examples/mips32",
    ebpf = "examples/bpf",
    mos = "examples/mos6502",
    atmega = "tests/defs/avr"
);

static RV64GC: &Arch = riscv::rv64gc::ARCH;
static MIPS32: &Arch = mips::mips32::ARCH;
static BPF: &Arch = ebpf::bpf::ARCH;
static MOS6502: &Arch = mos::mos6502::ARCH;
static AVR: &Arch = atmega::avr::ARCH;

/// What tells `llvm-mc` that it is this processor.
fn llvm_options(arch: &Arch) -> &'static [&'static str] {
    match arch.name() {
        "rv64gc" => &["-triple=riscv64", "-mattr=+m,+a,+f,+d,+c"],
        "mips32" => &["-triple=mips", "-mcpu=mips32r2", "-mattr=+fp64"],
        "atmega328p" => &["-triple=avr", "-mcpu=atmega328p"],
        _ => &["-triple=bpfel", "-mcpu=v4"],
    }
}

fn assembler(arch: &'static Arch) -> Assembler {
    Assembler::new().target(Target::new(arch).unwrap())
}

fn try_assemble(arch: &'static Arch, source: &str, format: Format) -> Result<Vec<u8>, String> {
    let assembled = assembler(arch).emit("a.s", source, format);
    assembled.map(|it| it.output).map_err(|errors| errors.to_string())
}

fn code(arch: &'static Arch, source: &str) -> Vec<u8> {
    try_assemble(arch, source, Format::Raw).unwrap_or_else(|errors| panic!("{errors}"))
}

fn refusal(arch: &'static Arch, source: &str) -> String {
    try_assemble(arch, source, Format::Raw).unwrap_err()
}

fn listed(arch: &'static Arch, code: &[u8], origin: Option<u64>) -> String {
    let (mut text, mut options) = (Vec::new(), Options::default());
    options.origin = origin;
    listing::write_raw(arch, code, options, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}
