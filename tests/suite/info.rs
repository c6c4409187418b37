//! `info`: a kernel's figures, against hand counts and against clang's comments.

use isaform::asm::Assembler;
use isaform::info::Info;
use isaform::{ARCHITECTURES, Arch, Class};
use serde_json::{Value, json};

use crate::support::{isaform, output, refusal, run_tool};

pub const PRODUCT: &str = include_str!("../../examples/tile_product.s");

/// The source of a kernel `k` for gfx942, with this code and no metadata.
pub fn kernel(code: &str) -> String {
    kernel_for("gfx942", code)
}

fn kernel_for(arch: &str, code: &str) -> String {
    let offset = if arch == "gfx942" { ".amdhsa_accum_offset 32" } else { "" };
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{arch}\"\n.p2align 8\nk:\n{code}\n.rodata\n.p2align 6
        .amdhsa_kernel k\n.amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 32\n{offset}\n.end_amdhsa_kernel\n"
    )
}

fn kernels(options: &[&str], input: impl AsRef<[u8]>) -> Vec<Value> {
    let text = output(&[&["info", "--json"], options].concat(), input);
    serde_json::from_str::<Value>(&text).unwrap()["kernels"].as_array().unwrap().clone()
}

fn only(input: impl AsRef<[u8]>) -> Value {
    kernels(&[], input).remove(0)
}

/// The values of `keys` in `object`.
fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

#[test]
fn a_kernel_has_the_figures_that_can_be_counted_by_hand() {
    let linked = isaform(&["asm", "--emit", "co"], PRODUCT).stdout;
    for kernel in [only(PRODUCT), only(linked)] {
        let counts =
            pick(&kernel, "vgprs agprs sgprs total_vgprs total_sgprs lds scratch instructions");
        assert_eq!(counts, json!([12, 8, 11, 20, 17, 16384, 0, 36]));
        assert_eq!(pick(&kernel, "occupancy max_occupancy limited_by"), json!([4, 8, ["lds"]]));
        assert_eq!(pick(&kernel["arguments"][3], "name offset size"), json!(["steps", 20, 4]));
        let vgprs = pick(&kernel["registers"]["vgpr"], "declared used live free unnamed");
        assert_eq!(vgprs, json!([16, 12, 9, 7, ["v[1:3]", "v[12:15]"]]));
        let [outer, inner] = [0, 1].map(|it| &kernel["loops"][it]);
        assert_eq!(pick(outer, "parent depth instructions hot"), json!([null, 0, 31, false]));
        assert_eq!(pick(inner, "parent depth instructions hot"), json!([0, 1, 8, true]));
        assert_eq!(
            inner["mix"],
            json!({ "lds_load": 2, "matrix": 2, "scalar": 2, "wait": 1, "branch": 1 })
        );
        let bytes =
            json!({ "lds_load": 2048, "lds_store": 1024, "vmem_load": 1024, "vmem_store": 2048 });
        assert_eq!(outer["bytes"], bytes);
    }
    assert_eq!(kernels(&["--lds", "16384"], PRODUCT)[0]["occupancy"], 2);
    assert!(output(&["info", "--lds", "65536"], PRODUCT).contains("it cannot be launched"));
}

#[test]
fn a_loop_of_products_is_bound_by_their_unit() {
    let products = ".irp a, 0, 4, 8, 12\nv_mfma_f32_16x16x16_f16 v[\\a:\\a+3], v[16:17], v[18:19], v[\\a:\\a+3]\n.endr";
    let found =
        &only(kernel(&format!("top:\n{products}\ns_cbranch_scc0 top\ns_endpgm")))["loops"][0];
    // Each has four passes.
    assert_eq!(
        (pick(found, "label bound"), &found["units"]["matrix"]),
        (json!(["top", "matrix"]), &json!(16))
    );
    assert!((16..20).contains(&found["cycles"].as_u64().unwrap()), "{found}");
}

#[test]
fn bytes_follow_the_width_of_each_access() {
    let cases = [
        ("gfx942", "ds_read2_b64 v[0:3], v4 offset1:1", "lds_load", 16 * 64),
        ("gfx942", "ds_write2_b32 v4, v0, v1 offset1:1", "lds_store", 8 * 64),
        ("gfx942", "ds_write_b8_d16_hi v4, v0", "lds_store", 64),
        ("gfx942", "global_load_short_d16 v0, v[4:5], off", "vmem_load", 2 * 64),
        ("gfx942", "global_atomic_add_x2 v[0:1], v[4:5], v[2:3], off sc0", "vmem_atomic", 8 * 64),
        ("gfx942", "buffer_load_dword v0, s[0:3], 0 offen lds", "vmem_copy", 4 * 64),
        ("gfx942", "global_load_lds_ushort v[4:5], off", "vmem_copy", 2 * 64),
        ("gfx942", "s_load_dwordx8 s[0:7], s[8:9], 0", "smem_load", 32),
        ("gfx1250", "ds_load_tr8_b64 v[0:1], v4", "lds_load", 8 * 32),
        ("gfx1250", "global_load_async_to_lds_b128 v0, v[4:5], off", "vmem_copy", 16 * 32),
        ("gfx1250", "s_load_u8 s0, s[8:9], 0", "smem_load", 1),
    ];
    let bytes = |arch, line| {
        let source = kernel_for(arch, &format!("top: {line}\ns_cbranch_scc0 top\ns_endpgm"));
        only(source)["loops"][0]["bytes"].clone()
    };
    for (arch, line, kind, count) in cases {
        assert_eq!(bytes(arch, line), json!({ kind: count }), "{line}");
    }
    // Its size is in registers.
    assert_eq!(bytes("gfx1250", "tensor_load_to_lds s[0:3], s[4:11]"), json!({}));
}

#[test]
fn each_load_and_store_has_a_memory() {
    for arch in ARCHITECTURES {
        let resources = arch.code_object().unwrap().resources.unwrap();
        assert!(arch.register_file(resources.lanes.mask).is_some(), "{arch}");
        for opcode in arch.opcodes().filter(|it| it.is(Class::Load) || it.is(Class::Store)) {
            let mut effects = resources.traffic.memories.iter().flat_map(|it| it.1);
            let is_placed = effects.any(|it| opcode.behaviour().effects.contains(it));
            assert!(is_placed, "{arch}: {opcode}");
        }
    }
}

#[test]
fn padding_is_left_out_and_a_callee_counts() {
    let call =
        "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12
        s_swappc_b64 s[30:31], s[4:5]\ns_endpgm\n.p2align 8";
    let callee = ".type f,@function\nf: v_mov_b32 v20, 0\ns_setpc_b64 s[30:31]";
    let source = kernel(&format!("{call}\n{callee}"));
    for kernel in [only(&source), only(isaform(&["asm", "--emit", "co"], &source).stdout)] {
        assert_eq!(pick(&kernel, "instructions vgprs loops"), json!([5, 21, []]));
        assert!(!kernel["notes"].to_string().contains("calls"));
    }
    assert!(output(&["info"], kernel(call)).contains("it calls code that is not known"));
}

#[test]
fn preloaded_arguments_count_as_used() {
    let preload =
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 8";
    let source = kernel("s_mov_b32 s2, s3\ns_endpgm");
    assert_eq!(only(&source)["sgprs"], 4);
    assert_eq!(only(source.replace(".end_", &format!("{preload}\n.end_")))["sgprs"], 10);
}

#[test]
fn what_cannot_be_known_gets_a_message() {
    assert!(refusal(&["info"], "s_endpgm").contains("this has no kernel"));
    assert!(refusal(&["info"], "").contains("this has no kernel"));
    assert!(refusal(&["info"], kernel("")).contains("the kernel `k` has no code"));
    let message = refusal(&["info", "--kernel", "tile"], PRODUCT);
    assert!(
        message.contains("no kernel `tile`") && message.contains("`tile_product`"),
        "{message}"
    );
    let text = output(&["info"], kernel("v_mov_b32 v40, 0\n.long -1\ns_endpgm"));
    for note in [
        "it has no metadata",
        "uses 41 vgprs, and its descriptor declares 32",
        "no known instruction",
    ] {
        assert!(text.contains(note), "{text}");
    }
}

#[test]
fn definitions_without_timings_give_no_cycles() {
    let source = "k: jmp k\n.data\n.kernel k\n.end_kernel";
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/defs/untimed");
    let text = output(&["info", "--defs", folder], source);
    assert!(
        text.contains("have no timings") && text.contains("no figures for occupancy"),
        "{text}"
    );
    let kernel = &kernels(&["--defs", folder], source)[0];
    assert_eq!(pick(&kernel["loops"][0], "cycles bound instructions"), json!([null, null, 1]));
    assert_eq!(kernel["occupancy"], Value::Null);
}

#[test]
fn deep_nests_get_figures_only_near_their_core() {
    let heads: String = (0..3000).map(|it| format!("l{it}: s_nop 0\n")).collect();
    let latches: String = (0..3000).rev().map(|it| format!("s_cbranch_scc0 l{it}\n")).collect();
    let object =
        Assembler::new().assemble("", &kernel(&(heads + &latches + "s_endpgm"))).unwrap().output;
    let info = Info::new(&object).unwrap();
    let loops = &info.kernels[0].loops;
    assert_eq!((loops.len(), loops[0].instructions, loops[2999].depth), (3000, 6000, 2999));
    assert_eq!(loops.iter().filter(|it| it.pace.is_some()).count(), 9);
    assert!(info.to_string().contains("more than 8 levels"));
}

/// Kernels whose registers, local data and workgroups lie on both sides of each step of occupancy.
fn sweep(arch: &Arch) -> String {
    let mut bodies = Vec::new();
    let naming = |code: &str, register: String| {
        format!("__asm volatile(\"{}\" ::: \"{register}\");", code.replace('@', &register))
    };
    let vgpr = |count: u32| naming("v_mov_b32 @, 0", format!("v{}", count - 1));
    for count in [24, 25, 48, 49, 64, 65, 72, 73, 84, 85, 96, 97, 120, 121, 128, 129, 168, 169, 256]
    {
        bodies.push((256, 0, vgpr(count)));
    }
    for count in [1, 74, 75, 78, 79, 82, 83, 88, 89, 94, 95]
        .into_iter()
        .filter(|&it| it < 89 || arch.version()[0] > 8)
    {
        bodies.push((256, 0, naming("s_mov_b32 @, 0", format!("s{}", count - 1))));
    }
    for (vgprs, agprs) in [(3, 1), (65, 60), (65, 61), (30, 200)]
        .into_iter()
        .filter(|_| arch.register_file("agpr").is_some())
    {
        bodies.push((
            256,
            0,
            vgpr(vgprs) + &naming("v_accvgpr_write_b32 @, 0", format!("a{}", agprs - 1)),
        ));
    }
    for items in [32, 64, 128, 192, 320, 576, 1024] {
        bodies.extend([0, 1500, 5000, 13107, 21846, 65536].map(|lds| (items, lds, String::new())));
    }
    let mut source = String::new();
    for (index, (items, lds, body)) in bodies.into_iter().enumerate() {
        let lds = if lds > 0 {
            format!("volatile local char l[{lds}]; l[n] = 0;")
        } else {
            String::new()
        };
        let sizes = [
            format!("reqd_work_group_size({items}, 1, 1)"),
            format!("amdgpu_flat_work_group_size(1, {items})"),
        ];
        for (size, name) in
            sizes.iter().zip(["exact", "any"]).take(if body.is_empty() { 2 } else { 1 })
        {
            source += &format!(
                "__attribute__(({size})) kernel void {name}{index}(int n) {{ {lds} {body} }}\n"
            );
        }
    }
    source
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_counts_and_occupancy_are_clangs() {
    /// These get real kernels too.
    const FAMILIES: [&str; 12] = [
        "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
        "gfx1100", "gfx1150", "gfx1201", "gfx1250",
    ];
    const COMMENTS: [(&str, &str); 7] = [
        ("NumVgprs", "vgprs"),
        ("NumAgprs", "agprs"),
        ("TotalNumVgprs", "total_vgprs"),
        ("TotalNumSgprs", "total_sgprs"),
        ("Occupancy", "occupancy"),
        ("LDSByteSize", "lds"),
        ("ScratchSize", "scratch"),
    ];
    let known = String::from_utf8(
        crate::support::try_tool("llc-22", &["-mtriple=amdgcn", "-mcpu=help"], "").stderr,
    )
    .unwrap();
    let (mut compared, mut faults) = (0, Vec::new());
    for arch in ARCHITECTURES.iter().filter(|it| known.contains(&format!("  {} ", it.name()))) {
        let has_modes = arch.modes().len() > 1;
        let builds: &[&[&str]] =
            if has_modes { &[&[], &["-mwavefrontsize64", "-mcumode"]] } else { &[&[]] };
        for options in builds {
            let mut source = sweep(arch);
            if options.is_empty() && FAMILIES.contains(&arch.name()) {
                source += include_str!("../programs/waits.cl");
            }
            let clang = format!(
                "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -nogpulib -O2 -S - -o - -mcpu={}",
                arch.name()
            );
            let text = run_tool(
                "clang-22",
                &[&Vec::from_iter(clang.split(' ')), *options].concat(),
                &source,
            );
            let wave: &[&str] = if options.is_empty() { &[] } else { &["--wave64"] };
            for kernel in kernels(wave, &text) {
                let name = kernel["name"].as_str().unwrap();
                let after = text.split_once(&format!(".amdhsa_kernel {name}\n")).unwrap().1;
                let comments = after
                    .split_once("; Kernel info:")
                    .unwrap()
                    .1
                    .split_once("; WaveLimiterHint")
                    .unwrap()
                    .0;
                for (comment, key) in COMMENTS {
                    let Some((_, rest)) = comments.split_once(&format!("; {comment}: ")) else {
                        continue;
                    };
                    let theirs = rest.split_whitespace().next().unwrap();
                    // Of a kernel that calls another object's code, clang gives only expressions.
                    let is_open = theirs.parse::<u32>().is_err()
                        && kernel["notes"].to_string().contains("calls code");
                    let ours = kernel[key].to_string();
                    if !is_open && ours != theirs {
                        faults.push(format!(
                            "{arch} {options:?} {name}: {comment} is {theirs}, not {ours}"
                        ));
                    }
                }
                compared += 1;
            }
        }
    }
    println!("{compared} kernels");
    assert!(compared > 200 && faults.is_empty(), "{} differ:\n{}", faults.len(), faults.join("\n"));
}
