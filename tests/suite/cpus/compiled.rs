//! clang's assembly gives clang's own object: the same bytes and relocations in every section.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use isaform::asm::Format;
use isaform::asm::listing::{self, Options};
use isaform::object::{Binding, Object, Place};
use isaform::{Arch, Registry};

use super::{AVR, BPF, RV64GC, atmega, ebpf, riscv, try_assemble};
use crate::support::try_tool;

const INTEGERS: [&str; 8] = [
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
];

/// Writes functions of C at random.
struct Writer {
    random: Rng,
    /// Whether the target has floats, thread-local variables and signed division.
    is_full: bool,
    functions: usize,
}

impl Writer {
    fn pick(&mut self, items: &[&'static str]) -> &'static str {
        items[self.random.usize(..items.len())]
    }

    fn place(&mut self) -> String {
        let (index, number) = (self.pick(&["a", "b", "x"]), self.random.usize(..8));
        match self.random.u32(..if self.is_full { 9 } else { 7 }) {
            0 => format!("own{number}[{index} & 63]"),
            1 => format!("shared{number}"),
            2 => format!("(({} *)p)[{}]", INTEGERS[number], self.random.u32(..900)),
            3..7 => self.pick(&["a", "b", "x", "y"]).into(),
            7 => self.pick(&["mine", "theirs"]).into(),
            _ => self.pick(&["single", "twice"]).into(),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.u32(..3) {
                0 => format!("{}L", self.random.i64(..) >> self.random.u32(1..64)),
                _ => format!("(long){}", self.place()),
            };
        }
        let [a, b] = [self.value(depth - 1), self.value(depth / 2)];
        match self.random.u32(..12) {
            0 => format!("({})({a})", self.pick(&INTEGERS)),
            1 => format!("((unsigned long)({a}) {} (({b}) | 1))", self.pick(&["/", "%"])),
            2 => format!("(({a}) {} (({b}) & 31))", self.pick(&["<<", ">>"])),
            3 => format!("__builtin_bswap{}({a})", self.pick(&["16", "32", "64"])),
            4 if self.functions > 0 => {
                format!("f{}({a}, {b}, p)", self.random.usize(..self.functions))
            }
            5 => format!("outside({a}, \"text {}\")", self.random.u8(..)),
            6 if self.is_full => {
                format!("(long)(({a}) {} twice * 1.5 + single)", self.pick(&["*", "/", "<", "-"]))
            }
            _ => format!(
                "(({a}) {} ({b}))",
                self.pick(&["+", "-", "*", "&", "|", "^", "<", "==", ">=", "&&"])
            ),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let count = self.random.u32(1..5);
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let value = self.value(2);
        match self.random.u32(..if depth == 0 { 3 } else { 7 }) {
            0 | 1 => format!("{} {} {value};\n", self.place(), self.pick(&["=", "+=", "-="])),
            2 => format!(
                "y ^= __sync_fetch_and_{}(&shared6, {value});\n",
                self.pick(&["add", "or", "xor"])
            ),
            3 | 4 => format!(
                "if ({value}) {{\n{}}} else {{\n{}}}\n",
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            5 => format!("for (long i = {value}; i < b; i++) {{\n{}}}\n", self.block(depth - 1)),
            _ => {
                let cases: String =
                    (0..6).map(|case| format!("case {case}:\n{}break;\n", self.block(0))).collect();
                format!("switch ({value}) {{\n{cases}}}\n")
            }
        }
    }

    fn program(&mut self) -> String {
        let mut text = String::from("long outside(long, const char *);\n");
        for (number, kind) in INTEGERS.iter().enumerate() {
            _ = writeln!(text, "static {kind} own{number}[64];\nextern {kind} shared{number};");
        }
        text += "void *pointers[] = { own3 + 5, &shared2, \"text\" };\n";
        if self.is_full {
            text += "_Thread_local int mine;\nextern _Thread_local long theirs;\nfloat single;\ndouble twice = 2;\n";
        }
        while text.lines().count() < 3000 {
            let (linkage, body) = (self.pick(&["static", ""]), self.block(3));
            _ = writeln!(
                text,
                "{linkage} __attribute__((noinline, used)) long f{}(long a, long b, void *p) {{\n\
                 long x = a + 1, y = b;\n{body}return x ^ y;\n}}",
                self.functions
            );
            self.functions += 1;
        }
        text
    }
}

/// For each section that is loaded, its bytes and its relocations. A local symbol is its place.
fn contents(registry: Registry, file: &[u8]) -> BTreeMap<String, (Vec<u8>, Vec<String>)> {
    let object = Object::read_in(registry, file).unwrap();
    let sections = object.sections.iter().filter(|section| section.is_loaded());
    let entries = sections.map(|section| {
        let relocations = section.relocations.iter().map(|it| {
            let (symbol, head) =
                (&object[it.symbol], format!("{:06x} {}", it.offset, it.kind.name()));
            match symbol.place {
                Place::Section(id, offset) if symbol.binding == Binding::Local => {
                    format!("{head} {}+{}", object[id].name, offset.cast_signed() + it.addend)
                }
                _ => format!("{head} {}+{}", symbol.name, it.addend),
            }
        });
        let mut relocations = Vec::from_iter(relocations);
        relocations.sort();
        (section.name.clone(), (section.data.clone(), relocations))
    });
    entries.collect()
}

fn same_as_clang(arch: &'static Arch, registry: Registry, options: &[&str]) {
    let source =
        Writer { random: Rng::with_seed(options.len() as u64), is_full: arch != BPF, functions: 0 }
            .program();
    let [text, theirs] = ["-S", "-c"].map(|stage| {
        let output = try_tool(
            "clang-22",
            &[options, &[stage, "-w", "-xc", "-", "-o", "-"]].concat(),
            &source,
        );
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    });
    let assemble =
        |text| try_assemble(arch, str::from_utf8(text).unwrap(), Format::Relocatable).unwrap();
    let mut listed = Vec::new();
    listing::write_object(
        &Object::read_in(registry, &theirs).unwrap(),
        Options::default(),
        &mut listed,
    )
    .unwrap();
    assert!(!str::from_utf8(&listed).unwrap().contains("\t.reloc .-4, R_RISCV_PCREL"));
    let theirs = contents(registry, &theirs);
    assert!(theirs[".text"].0.len() > 50_000 && theirs[".text"].1.len() > 500);
    for (way, ours) in [("clang's text", assemble(&text)), ("our listing", assemble(&listed))] {
        let ours = contents(registry, &ours);
        assert!(ours.keys().eq(theirs.keys()), "{way}: {:?} and {:?}", ours.keys(), theirs.keys());
        for ((name, ours), theirs) in ours.iter().zip(theirs.values()) {
            let byte = ours.0.iter().zip(&theirs.0).position(|(a, b)| a != b);
            let relocation = ours.1.iter().zip(&theirs.1).find(|(a, b)| a != b);
            assert!(
                ours == theirs,
                "{way} with {options:?}: `{name}` differs at {byte:x?}, {relocation:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn risc_v_objects_are_clangs() {
    let common = ["--target=riscv64-linux-gnu", "-march=rv64gc", "-mno-relax"];
    for options in [&["-O2"][..], &["-O2", "-fPIC"], &["-O0", "-fno-pic", "-mcmodel=medlow"]] {
        same_as_clang(RV64GC, Registry::new(riscv::ARCHITECTURES), &[&common, options].concat());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn bpf_objects_are_clangs() {
    for options in [&["--target=bpfel", "-O2"][..], &["--target=bpfel", "-O2", "-mcpu=v4"]] {
        same_as_clang(BPF, Registry::new(ebpf::ARCHITECTURES), options);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn avr_relocations_are_llvms() {
    // There is no `rjmp`: until it is linked, its field has -1 in LLVM's object and 0 in ours.
    let source = "lds r24, count+1\nsts count, r24\nldi r30, lo8(table)\nsubi r30, lo8(-(table))\n\
        sbci r31, hi8(-(table))\nldi r16, lo8(-(5))\ncbr r17, 3\nld r0, x+\ncall f\n.data\n.short pm(f)\n.short f";
    let options = [super::llvm_options(AVR), &["-filetype=obj"]].concat();
    let (registry, theirs) =
        (Registry::new(atmega::ARCHITECTURES), try_tool("llvm-mc-22", &options, source).stdout);
    let ours = try_assemble(AVR, source, Format::Relocatable).unwrap();
    assert_eq!(contents(registry, &ours), contents(registry, &theirs));
    let mut listed = Vec::new();
    listing::write_object(
        &Object::read_in(registry, &ours).unwrap(),
        Options::default(),
        &mut listed,
    )
    .unwrap();
    let listed = String::from_utf8(listed).unwrap();
    assert!(
        listed.contains("lds r24, count+1\n") && listed.contains("subi r30, lo8(-(table))\n"),
        "{listed}"
    );
    let again = try_assemble(AVR, &listed, Format::Relocatable).unwrap();
    assert_eq!(contents(registry, &again), contents(registry, &ours));
    let swapped = super::assembler(AVR).assemble("a.s", "sts r1, r0").unwrap();
    assert!(swapped.warnings.to_string().contains("no register can stand here"));
}
