//! What listings say, and that LLVM reads the portable ones.

use std::collections::HashMap;
use std::fs;

use isaform::Arch;
use isaform::asm::listing::{self, Options};
use isaform::gfx1250::ARCH;
use isaform::high_bits::HighBits;
use isaform::object::{Metadata, Object, Place, SectionId, Symbol};
use isaform::testing::{Form, Spare};
use proptest::prelude::*;

use crate::objects::{
    assert_same_contents, code, kernel_object, llvm_link, llvm_object, llvm_objects, seeded,
};
use crate::support::{isaform, run_tool};

/// A listing and its warnings.
pub type Listed = (String, Vec<String>);

fn listed(text: Vec<u8>, warnings: Vec<listing::Warning>) -> Listed {
    (String::from_utf8(text).unwrap(), warnings.iter().map(ToString::to_string).collect())
}

pub fn raw(arch: &'static Arch, code: &[u8], options: Options) -> Listed {
    let mut text = Vec::new();
    let warnings = listing::write_raw(arch, code, options, &mut text).unwrap();
    listed(text, warnings)
}

pub fn whole(object: &Object, options: Options) -> Listed {
    let mut text = Vec::new();
    let warnings = listing::write_object(object, options, &mut text).unwrap();
    listed(text, warnings)
}

pub fn portable() -> Options {
    let mut options = Options::default();
    options.portable = true;
    options
}

fn lines_of(lines: &[&str]) -> Listed {
    raw(ARCH, &code(lines), Options::default())
}

/// One instruction of each form, with a fill that LLVM would not write for every other one.
pub fn every_form(arch: &'static Arch) -> Vec<u8> {
    let fills = [Spare::Usual, Spare::Random].into_iter().cycle();
    let samples = Form::all(arch).zip(fills).filter_map(|(form, spare)| form.sample(spare, 7));
    let samples = samples.filter(|it| !crate::llvm::is_known_fault(&it.to_string()));
    samples.flat_map(|instruction| instruction.to_bytes().to_vec()).collect()
}

/// The ways in which code refers to a place through the program counter, each to `s_endpgm`.
pub const REFERENCES: [&[&str]; 5] = [
    &["s_get_pc_i64 s[0:1]", "s_add_nc_u64 s[0:1], s[0:1], lit64(12)", "s_endpgm"],
    &[
        "s_get_pc_i64 s[0:1]",
        "s_add_co_u32 s0, s0, lit(12)",
        "s_add_co_ci_u32 s1, s1, 0",
        "s_endpgm",
    ],
    &[
        "s_endpgm",
        "s_get_pc_i64 s[0:1]",
        "s_sext_i32_i16 s1, s1",
        "s_add_co_u32 s0, s0, lit(-8)",
        "s_add_co_ci_u32 s1, s1, lit(-1)",
    ],
    &[
        "s_get_pc_i64 s[0:1]",
        "s_add_co_i32 s2, lit(12), 4",
        "s_add_co_u32 s0, s0, s2",
        "s_add_co_ci_u32 s1, s1, 0",
        "s_endpgm",
    ],
    &["s_add_pc_i64 lit64(4)", "s_nop 0", "s_endpgm"],
];

#[test]
fn branch_targets_are_labels() {
    let lines =
        ["s_branch 1", "s_mov_b32 s0, 1000", "s_cbranch_scc0 -4", "s_branch 100", "s_branch 0"];
    let (text, warnings) = raw(ARCH, &[code(&lines), vec![1, 2]].concat(), Options::default());
    let expected = ".L0:\n\ts_branch .L8\n\t.set .L8, .+4\n\ts_mov_b32 s0, 0x3e8\n\ts_cbranch_scc0 .L0\n\
        \ts_branch 100\n\ts_branch .L18\n.L18:\n\t.byte 0x01, 0x02\n";
    assert_eq!((&*text, &warnings[..]), (expected, &[][..]));
}

#[test]
fn references_through_the_program_counter_are_symbolic() {
    let expected = [
        "s[0:1], .L10-.Lpc0-4\n",
        "s0, .L10-.Lpc0-4\n",
        "s1, (.L0-.Lpc4-4)>>32\n",
        "s2, .L14-.Lpc0-8, 4\n",
        ".Lpc0:\ts_add_pc_i64 .L10-.Lpc0-12\n",
    ];
    for (lines, expected) in REFERENCES.into_iter().zip(expected) {
        let (text, warnings) = lines_of(lines);
        assert!(text.contains(expected) && warnings.is_empty(), "{text}");
    }
}

#[test]
fn what_an_edit_could_break_is_warned_of() {
    let get = "s_get_pc_i64 s[0:1]";
    for (lines, warning) in [
        (&[get, "s_load_b32 s2, s[0:1], 0x10"][..], "0x0: what `s_get_pc_i64` refers to"),
        (
            &[get, "s_add_nc_u64 s[0:1], s[0:1], 4", "s_endpgm"],
            "0x0: what `s_get_pc_i64` refers to",
        ),
        (&[get, "s_add_co_u32 s0, s0, 1000"], "0x0: what `s_get_pc_i64` refers to"),
        (&[get, "s_add_nc_u64 s[0:1], s[0:1], lit64(1000)"], "0x4: this distance"),
        (
            &["s_nop 0", get, "s_prefetch_inst s[0:1], 0x0, m0, 31"],
            "0x4: `s_prefetch_inst` has a fixed",
        ),
        (&["s_prefetch_inst_pc_rel 0x0, m0, 31"], "0x0: `s_prefetch_inst_pc_rel` has a fixed"),
    ] {
        let (text, warnings) = lines_of(lines);
        assert!(warnings.len() == 1 && warnings[0].starts_with(warning), "{lines:?}: {warnings:?}");
        assert!(text.contains("\t// warning: "), "{text}");
    }
    let object = kernel_object("k", &["s_set_vgpr_msb 0x40", "v_mov_b32 v1, v2", "s_branch 9"]);
    assert_eq!(
        whole(&object, Options::default()).1,
        [
            ".text+0x0: the kernel `k` uses 258 vgprs, and its descriptor declares 16",
            ".text+0x8: this branch leaves its section, so it stays a number",
        ]
    );
}

#[test]
fn high_bits_are_noted_until_they_are_set_again() {
    let add = "v_add_f32 v0, v1, v2";
    let set_mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 0x4001";
    let set_other = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
    let (text, _) =
        lines_of(&["s_set_vgpr_msb 0x4e", add, set_mode, set_other, add, "s_set_vgpr_msb 0", add]);
    let sums: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("\tv_add_f32_e32 ")).collect();
    assert_eq!(
        sums,
        ["v0 /*v256*/, v1 /*v513*/, v2 /*v770*/", "v0, v1 /*v257*/, v2", "v0, v1, v2"]
    );

    let setter = HighBits([2, 3, 0, 1]).setter(ARCH, HighBits([1, 0, 0, 0])).unwrap();
    assert_eq!(setter.to_string(), "s_set_vgpr_msb 0x14e");
    assert!(HighBits([4, 0, 0, 0]).setter(ARCH, HighBits::default()).is_err());
}

#[test]
fn the_command_shows_addresses_and_bytes_and_names_what_it_cannot_read() {
    let output =
        isaform(&["disasm", "--raw", "--portable", "--addresses", "--bytes"], [0, 1, 0, 0x7e]);
    let words: Vec<_> = str::from_utf8(&output.stdout).unwrap().split_whitespace().collect();
    assert_eq!(words.join(" "), ".long 0x7e000100 // v_nop spare:0x100 // 00000000: 7E000100");

    let output = isaform(&["disasm"], "s_endpgm\n");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("<stdin>: this is text, not a code object")
    );
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad, out] =
        ["good.co", "bad.co", "out"].map(|it| folder.path().join(it).display().to_string());
    fs::write(&good, kernel_object("k", &["s_endpgm"]).to_loadable().unwrap()).unwrap();
    fs::write(&bad, "\x7fELF").unwrap();
    let output = isaform(&["disasm", &bad, &good, "--out-dir", &out, "-j2"], "");
    assert_eq!(output.status.code(), Some(1));
    assert!(fs::read_to_string(format!("{out}/good.s")).unwrap().contains(".amdhsa_kernel k\n"));
    assert_eq!(fs::read_dir(out).unwrap().count(), 1);
}

/// Names that would be something else if they were written as they are.
pub const HOSTILE: [&str; 16] = [
    "a\n.error \"x\"",
    "a\"; .end",
    "a\\",
    "v0",
    "s[0:1]",
    "vcc_lo",
    "clamp",
    ".else",
    ".end",
    "1",
    "a b",
    "/*",
    "// x",
    "größe",
    ".L4",
    "\u{202e}\r",
];

/// An object in which `name` is a kernel, a branch target, a section and a piece of metadata.
pub fn object_with_name(name: &str) -> Object {
    let mut object = kernel_object(&format!("k{name}"), &["s_branch 0", "s_branch 0", "s_endpgm"]);
    object.add_symbol(Symbol::new(name, Place::Section(SectionId(0), 8)));
    object.add_section(crate::objects::section(&format!("{name}."), 1, name.repeat(20).into()));
    let text = Metadata::String(name.into());
    let end = Metadata::String(".end_amdgpu_metadata".into());
    object
        .set_metadata(&Metadata::Map(vec![(end, Metadata::Map(vec![(text.clone(), text)]))]))
        .unwrap();
    object
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_file_is_refused_or_listed(linked: bool, damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
        let object = kernel_object("k", REFERENCES[0]);
        let mut file = if linked { object.to_loadable() } else { object.to_relocatable() }.unwrap();
        for (at, byte) in damage {
            *at.get_mut(&mut file) = if byte < 64 { 0xff } else { byte - 64 };
        }
        if let Ok(object) = Object::read(&file) {
            prop_assert!(whole(&object, Options::default()).0.starts_with("\t.amdgcn_target"));
            _ = (object.metadata(), object.to_relocatable(), object.to_loadable());
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_assembles_portable_code_to_the_same_bytes() {
    let references = REFERENCES.map(|lines| (ARCH, code(lines)));
    let usual = crate::llvm::instruction_sets().filter(|it| it.is_in_usual_mode());
    for (arch, code) in usual.map(|arch| (arch, every_form(arch))).chain(references) {
        let object =
            Object::read(&llvm_object(arch.name(), raw(arch, &code, portable()).0)).unwrap();
        let theirs = &object[object.find_section(".text").unwrap()].data;
        let differs = |it: &isaform::Decoded<'_>| !theirs[it.offset..].starts_with(it.bytes);
        assert_eq!(arch.decoder(&code).find(differs), None, "{arch}");
        assert_eq!(theirs.len(), code.len());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_assembles_portable_objects_to_the_same_contents() {
    for (name, file) in llvm_objects() {
        let linked = llvm_link(&file);
        for file in [&file, &linked] {
            let object = Object::read(file).unwrap();
            let (text, warnings) = whole(&object, portable());
            let is_stale = |it: &String| it.starts_with("debug information that goes stale");
            assert!(warnings.iter().all(is_stale), "{name}: {warnings:?}");
            assert_eq!(warnings.len(), usize::from(name == "debug"), "{name}");
            let again = Object::read(&llvm_object(object.target.arch().name(), text)).unwrap();
            assert_same_contents(&again.to_loadable().unwrap(), &linked, &name);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_takes_no_name_for_a_directive() {
    for name in HOSTILE {
        let mut object = object_with_name(name);
        object.sections.remove(2);
        let again = Object::read(&llvm_object("gfx1250", whole(&object, portable()).0)).unwrap();
        for section in &object.sections[..2] {
            assert_eq!(
                again[again.find_section(&section.name).unwrap()].data,
                section.data,
                "{name}"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn high_bits_are_llvms() {
    // LLVM's disassembler needs another dialect for halves, and stumbles on what breaks a rule.
    let samples = Form::all(ARCH).filter_map(|form| form.sample(Spare::Usual, 1));
    let samples = samples.filter(|it| {
        it.check().is_ok() && HighBits::set_by(it).is_none() && it.branch_offset().is_none()
    });
    let samples: Vec<_> = samples
        .filter(|it| !it.to_string().contains(".l") && !it.to_string().contains(".h"))
        .collect();
    for setting in [0x39, 0x93] {
        // Set anew each time, as LLVM forgets them after whatever ends a block.
        let setter = code(&[&format!("s_set_vgpr_msb {setting}")]);
        let bytes: Vec<_> =
            samples.iter().flat_map(|it| [&*setter, &it.to_bytes()].concat()).collect();
        let ours = raw(ARCH, &bytes, Options::default()).0;
        let mut object = kernel_object("k", &[]);
        object[SectionId(0)].data = bytes;
        let theirs = run_tool(
            "llvm-objdump-22",
            &["-d", "--mattr=+real-true16", "-"],
            object.to_relocatable().unwrap(),
        );
        let lines = |text: &str| -> HashMap<String, String> {
            let lines = text.lines().filter_map(|line| line.strip_prefix('\t'));
            let lines = lines.map(|line| line.rsplit_once("// ").map_or(line, |it| it.0).trim());
            let plain =
                |line: &str| line.split(" /*").flat_map(|it| it.rsplit("*/").next()).collect();
            lines.map(|line| (plain(line), line.to_owned())).collect()
        };
        // LLVM cannot decode a few instructions that it can encode.
        let (ours, theirs) = (lines(&ours), lines(&theirs));
        let pairs: Vec<_> =
            ours.iter().filter_map(|(plain, line)| Some((line, theirs.get(plain)?))).collect();
        assert!(pairs.len() > samples.len() * 9 / 10);
        assert_eq!(pairs.iter().find(|(ours, theirs)| ours != theirs), None);
    }
}
