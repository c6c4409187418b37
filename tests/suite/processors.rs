//! What tells one processor from its siblings: instructions, descriptors and names.

use std::collections::BTreeSet;

use isaform::asm::listing::Options;
use isaform::asm::{Assembled, Assembler, Format};
use isaform::object::{Object, Target};
use isaform::text::{Hex, Line};
use isaform::{ARCHITECTURES, Arch};

use crate::listings::whole;
use crate::llvm;
use crate::pipeline::{findings, read};
use crate::support::{refusal, try_tool};

fn arch(name: &str) -> &'static Arch {
    Arch::by_name(name).unwrap()
}

fn flags(target: Target) -> u32 {
    let file = Assembler::new().target(target).emit("", "", Format::Relocatable).unwrap().output;
    assert_eq!(Object::read(&file).unwrap().target.arch().name(), target.arch().name());
    u32::from_le_bytes(file[48..52].try_into().unwrap())
}

#[test]
fn siblings_give_one_opcode_their_own_meanings() {
    let bytes = arch("gfx900").parse("v_mad_mix_f32 v0, v1, v2, v3").unwrap().to_bytes();
    let name = |it| arch(it).decode(&bytes).ok().map(|it| it.opcode().name());
    assert_eq!(
        ["gfx902", "gfx906", "gfx9-generic"].map(name),
        [Some("v_mad_mix_f32"), Some("v_fma_mix_f32"), None]
    );
    let count = |it| arch(it).opcodes().len();
    assert_eq!([count("gfx900"), count("gfx906")], [3, 12].map(|it| count("gfx9-generic") + it));
}

#[test]
fn a_missing_instruction_names_the_processors_that_have_it() {
    let said = |name, line| refusal(&["asm", "--arch", name], line);
    assert!(said("gfx1250", "v_pk_add_f64 v[0:3], v[4:7], v[8:11]").contains("gfx1251 has it"));
    let product = said("gfx906", "v_mfma_f32_4x4x2bf16 a[0:3], v0, v1, a[0:3]");
    assert!(product.contains("gfx908 and gfx90a have it"), "{product}");
    let wide = "v_add_f64_dpp v[0:1], v[2:3], v[4:5] row_share:1";
    assert!(said("gfx1250", wide).contains("no `_dpp` encoding"));
    assert_eq!(
        Hex(arch("gfx1251").parse(wide).unwrap().to_bytes()).to_string(),
        "fa080004025101ff"
    );
}

/// The flags of the last five are from LLVM 24, and those of the first two from LLVM 19's manual.
#[test]
fn processors_that_llvm_22_lacks_have_their_flags_and_ids() {
    for (id, expected) in [
        ("amdgcn-amd-amdhsa--gfx940", 0x540),
        ("amdgcn-amd-amdhsa--gfx941", 0x54b),
        ("amdgpu11.54-amd-amdhsa-unknown-gfx1154", 0x57),
        ("amdgpu11.72-amd-amdhsa-unknown-gfx1172", 0x5c),
        ("amdgpu11.7-amd-amdhsa-unknown-gfx11-7-generic", 0x100_0062),
        ("amdgpu12.50s-amd-amdhsa-unknown-gfx1250-strict", 0x4eb),
        ("amdgpu12.5-amd-amdhsa-unknown-gfx12-5-generic", 0x100_045b),
    ] {
        let target = Target::parse(id).unwrap();
        assert_eq!((&*target.to_string(), flags(target)), (id, expected));
        assert_eq!(Target::parse(target.arch().name()), Ok(target));
    }
}

#[test]
fn only_version_6_has_a_generic_version() {
    let target = Target::parse("gfx9-generic:xnack-").unwrap();
    assert_eq!([5, 6].map(|it| flags(target.with_version(it).unwrap())), [0x251, 0x100_0251]);
}

/// The opcodes are from AMD's machine-readable descriptions.
#[test]
fn what_only_amd_documents_is_not_portable() {
    for (name, text, hex) in [
        ("gfx950", "s_set_valu_coexec_mode 1", "01009fbf"),
        ("gfx908", "image_gather8h_pck v0, v1, s[8:15], s[4:7] dmask:0x1", "00012cf101002200"),
        (
            "gfx1030",
            "image_load_by2 v0, v1, s[8:15] dmask:0x1 dim:SQ_RSRC_IMG_1D",
            "000108f101000200",
        ),
        ("gfx1150", "buffer_load_lds_format_x off, s[32:35], 0", "0000c8e000000880"),
        ("gfx1150", "global_load_lds_b32 v1, s[2:3]", "0000c6dc01000200"),
    ] {
        let instruction = arch(name).parse(text).unwrap();
        assert_eq!(
            (&*instruction.to_string(), &*Hex(instruction.to_bytes()).to_string()),
            (text, hex)
        );
        assert!(!instruction.print(&mut Line::new(), None).portable, "{text}");
    }
}

#[test]
fn an_address_can_fill_five_words() {
    let text = "image_bvh64_intersect_ray v[4:7], [v9, v1, v2, v3, v4, v5, v6, v7, v8, v20, v30, v40], s[4:7]";
    let instruction = arch("gfx1030").parse(text).unwrap();
    let mut bytes = instruction.to_bytes().to_vec();
    assert_eq!(Hex(&bytes).to_string(), "079f9cf1090401000102030405060708141e2800");
    assert_eq!(instruction.arch().decode(&bytes).unwrap().to_string(), text);
    let patched = instruction.with_operand(11, isaform::gfx1030::VGPR.at(77)).unwrap();
    assert_eq!(patched.to_string(), text.replace("v30", "v77"));
    assert_ne!(patched, instruction);
    assert!(instruction.arch().decode(&bytes[..16]).is_err());
    // No operand has the last byte.
    bytes[19] = 1;
    let lines = Vec::from_iter(instruction.arch().decoder(&bytes).map(|it| it.instruction));
    assert_eq!(lines, [None]);
}

#[test]
fn rdna_1_pads_a_branch_over_63_words() {
    let assemble = |name, source: &str| {
        let assembler = Assembler::new().target(Target::new(arch(name)).unwrap());
        assembler.assemble("branches", source).unwrap()
    };
    let code = |object: &Object| object[object.find_section(".text").unwrap()].data.clone();
    // The padding of the second branch gives the first that distance too.
    let source = "s_branch near\ns_branch far\n.fill 61, 4\nnear: .fill 2, 4\nfar: s_endpgm";
    let start = |name| Hex(&code(&assemble(name, source).output)[..16]).to_string();
    assert_eq!(start("gfx1010"), "400082bf000080bf400082bf000080bf");
    assert_eq!(start("gfx1030"), "3e0082bf3f0082bf0000000000000000");

    let aligned = ".fill 64, 4\ns_branch far\n.fill 60, 4\n.p2align 6\nfar: s_endpgm";
    let Assembled { output, warnings, .. } = assemble("gfx1010", aligned);
    assert!(warnings.iter().any(|it| it.message.contains("padding does not change it")));
    let listing = whole(&output, Options::default()).0;
    assert!(listing.contains("s_branch 63"), "{listing}");
    assert_eq!(code(&assemble("gfx1010", &listing).output), code(&output));
}

#[test]
fn some_hazards_need_a_third_instruction_between() {
    for (name, [first, between, last], other) in [
        (
            "gfx1010",
            ["ds_write_b32 v0, v1", "s_branch next\nnext:", "global_store_dword v0, v1, s[0:1]"],
            "s_nop 0",
        ),
        (
            "gfx908",
            ["v_mov_b32 v1, 0", "v_accvgpr_read_b32 v9, a0", "ds_write_b32 v0, v1"],
            "v_nop",
        ),
        (
            "gfx90a",
            [
                "v_mov_b32 v1, 0",
                "v_mfma_f64_4x4x4f64 a[0:1], v[4:5], v[6:7], 0",
                "ds_write_b32 v0, v1",
            ],
            "v_nop",
        ),
    ] {
        let count = |between| {
            findings(&read(arch(name), &format!("{first}\n{between}\n{last}\ns_endpgm")), false)
                .len()
        };
        assert_eq!([between, other].map(count), [1, 0], "{name}");
    }
}

#[test]
fn a_flat_load_of_gfx8_reaches_local_memory_only_for_the_strict() {
    let source = "flat_load_dword v2, v[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v3, v2\ns_endpgm";
    let count = |name, is_strict| findings(&read(arch(name), source), is_strict).len();
    assert_eq!([count("gfx803", false), count("gfx803", true), count("gfx900", false)], [0, 1, 1]);
}

/// A word for each opcode of each format, with a few choices of the other bits.
fn every_opcode(arch: &'static Arch) -> Vec<Vec<u8>> {
    // Vector registers as sources, two bits that instructions require, and a channel of an image.
    const OTHERS: [u128; 5] = [0, 0x0422_0902 << 32, 0x3_0000, 0x100, 0x7d << 48 | 0x102];
    let formats = arch.isa.formats.iter().filter(|it| it.opcode.width() <= 10 && it.size <= 12);
    let words = formats.flat_map(|format| {
        let opcodes = (0..1 << format.opcode.width()).flat_map(|it| OTHERS.map(|bits| (it, bits)));
        opcodes.map(|(opcode, others)| {
            let bits = format.opcode.set(others & !format.mask | format.bits, opcode);
            bits.to_le_bytes()[..format.size.into()].to_vec()
        })
    });
    Vec::from_iter(words.collect::<BTreeSet<_>>())
}

#[test]
#[ignore = "needs LLVM 22"]
fn no_opcode_that_llvm_has_is_missing() {
    let mut missing = BTreeSet::new();
    for arch in llvm::processors() {
        let codes = every_opcode(arch);
        let decoded = codes.iter().zip(llvm::decode(arch, &codes));
        let decoded: Vec<_> = decoded.filter_map(|(code, text)| Some((code, text?))).collect();
        assert!(decoded.len() > 2000, "{arch}");
        let is_unknown = |(code, text): &(&Vec<u8>, String)| {
            let named = arch.mnemonic(text.split(' ').next().unwrap()).map(|it| it.opcode());
            named.is_none() || arch.decode(code).ok().map(|it| it.opcode()) != named
        };
        let (codes, texts): (Vec<_>, Vec<_>) = decoded.into_iter().filter(is_unknown).unzip();
        // LLVM decodes much that it would not assemble.
        let encoded = llvm::encode(arch, &texts).into_iter().zip(codes).zip(texts);
        let real = encoded.filter(|((theirs, code), _)| theirs.as_ref() == Ok(code));
        let real = real.filter(|(_, text)| !llvm::is_wrongly_accepted(arch, text));
        missing.extend(real.map(|(_, text)| format!("{arch}: {text}")));
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_processor_has_the_mnemonics_that_llvm_gives_it() {
    let opcodes = ARCHITECTURES.iter().flat_map(|arch| arch.opcodes());
    let names: BTreeSet<_> = opcodes.flat_map(|it| it.aliases().chain([it.name()])).collect();
    // The second half of a pair is no mnemonic to LLVM.
    let names = names.into_iter().filter(|it| !it.starts_with("v_dual_") && !llvm::is_too_new(it));
    let names: Vec<_> = names.map(String::from).collect();
    let mut differences = Vec::new();
    for arch in llvm::processors() {
        for (name, answer) in names.iter().zip(llvm::encode(arch, &names)) {
            let unknown = ["invalid instruction", "instruction not supported"];
            let is_theirs = !answer.is_err_and(|why| unknown.iter().any(|it| why.starts_with(it)));
            let is_documented = !is_theirs && ONLY_AMDS.split(' ').any(|it| name.contains(it));
            if is_theirs != arch.mnemonic(name).is_some() && !is_documented {
                differences.push(format!(
                    "{arch}: {name} is {}",
                    if is_theirs { "missing" } else { "extra" }
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

/// Parts of the names that AMD documents and LLVM lacks.
const ONLY_AMDS: &str = "coexec h_pck _by2 _by4 _pck2 _pck4 flat_atomic_csub \
                         _lds_u8 _lds_i _lds_u16 _lds_b32 _lds_addtid _lds_format";

/// Descriptors that set each directive in turn, and that reserve registers in each way.
fn descriptors(arch: &'static Arch) -> Vec<String> {
    let layout = arch.record("kernel_descriptor").unwrap();
    let has = |name| layout.field(name).is_some();
    let counts = |vgprs, sgprs| {
        let offset = if has("accum_offset") { ".amdhsa_accum_offset 4\n" } else { "" };
        format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n{offset}")
    };
    let defaults = layout.builder(arch.version(), &[]).parse(&counts(8, 8)).unwrap().to_string();
    let directives = defaults.lines().filter_map(|line| line.split_once(' '));
    let directives = directives.filter(|(name, _)| {
        !["next_free", "accum_", "wavefront_size"].iter().any(|it| name.contains(it))
    });
    let flipped = directives
        .map(|(name, value)| format!("{}{name} {}\n", counts(8, 8), u8::from(value == "0")));
    let scratch = if has("reserve_flat_scratch") { ".amdhsa_reserve_flat_scratch 0\n" } else { "" };
    let reserves = [String::new(), scratch.into(), format!("{scratch}.amdhsa_reserve_vcc 0\n")];
    let sizes =
        (0..90).flat_map(|it| reserves.iter().map(move |rest| counts(2 * it + 4, it) + rest));
    flipped.chain(sizes).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn descriptors_are_llvms_on_every_processor() {
    for arch in llvm::processors() {
        let texts = descriptors(arch);
        let kernels = texts.iter().enumerate();
        let kernels =
            kernels.map(|(at, text)| format!(".amdhsa_kernel k{at}\n{text}.end_amdhsa_kernel\n"));
        let source = format!(".rodata\n{}", kernels.collect::<String>());
        let options = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", arch.name()];
        let theirs = try_tool("llvm-mc-22", &options, &source);
        assert!(
            theirs.status.success(),
            "{arch}: {:.900}",
            String::from_utf8_lossy(&theirs.stderr)
        );
        let assembler = Assembler::new().target(Target::new(arch).unwrap());
        let ours = assembler.assemble("descriptors", &source).unwrap().output;
        let listing = whole(&ours, Options::default()).0;
        let again = assembler.assemble("listing", &listing).unwrap().output;
        let [ours, again, theirs] = [ours, again, Object::read(&theirs.stdout).unwrap()]
            .map(|object| object[object.find_section(".rodata").unwrap()].data.clone());
        for ((text, ours), theirs) in texts.iter().zip(ours.chunks(64)).zip(theirs.chunks(64)) {
            assert_eq!(Hex(ours).to_string(), Hex(theirs).to_string(), "{arch}: {text}");
        }
        assert!(ours == again, "{arch}");
    }
}
