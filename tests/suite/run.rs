//! The interpreter: what it finds, how it launches, and its command. `run_c` judges its arithmetic.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use isaform::Arch;
use isaform::asm::Assembler;
use isaform::explain::Explanation;
use isaform::run::{Argument, Buffer, Call, Coverage, Fault, FaultKind, Launch};
use isaform::testing::{Form, Spare};

use crate::support::{isaform, output, refusal, run_tool};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const VECTOR_ADD: &str = include_str!("../../examples/vector_add.s");

/// A kernel of gfx1250 with its one buffer in `s[2:3]`, and four times the item's number in `v1`.
fn kernel(body: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\n.text\n.globl k\n.p2align 8\n.type k,@function\nk:
        s_load_b64 s[2:3], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_wait_kmcnt 0\n{}\ns_endpgm\n.rodata\n.p2align 6
        .amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8
        .amdhsa_group_segment_fixed_size 256\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 16\n.end_amdhsa_kernel",
        body.replace("; ", "\n")
    )
}

/// Runs two waves on a buffer of the numbers from 100 on, and gives what that then holds.
fn run_with(body: &str, change: impl Fn(Launch<'_>) -> Launch<'_>) -> Result<Vec<u32>, Fault> {
    let object = Assembler::new().assemble("k.s", &kernel(body)).unwrap().output;
    let buffer = Buffer::from_bytes(&(100..164).flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
    change(Launch::new(&object, None)?.block([64, 1, 1]).max_steps(1000))
        .run(&[(&buffer).into()])?;
    Ok(buffer.to_bytes().as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect())
}

#[track_caller]
fn finds(body: &str, kind: FaultKind, says: &str) {
    let fault = run_with(body, |it| it).unwrap_err();
    assert!(fault.kind() == kind && fault.to_string().contains(says), "{fault}");
}

const BARRIER: &str = "s_barrier_signal -1; s_barrier_wait -1";
/// Each item takes the word of local memory that its partner in the other wave has.
const SWAP: &str =
    "v_xor_b32 v2, 128, v1; ds_load_b32 v3, v2; s_wait_dscnt 0; global_store_b32 v1, v3, s[2:3]";

#[test]
fn a_result_arrives_only_when_a_wait_covers_it() {
    let loads = "global_load_b32 v2, v1, s[2:3]; global_load_b32 v3, v1, s[2:3]; s_wait_loadcnt 1";
    let stored = run_with(
        &format!("{loads}; v_add_nc_u32 v4, v2, v2; global_store_b32 v1, v4, s[2:3]"),
        |it| it,
    );
    assert_eq!(stored.unwrap()[63], 326);
    finds(
        &format!("{loads}; v_mov_b32 v4, v3"),
        FaultKind::MissingWait,
        "reads v3 before a wait for `loadcnt` to fall to 0",
    );
    finds(
        &format!("{loads}; v_mov_b32 v3, 0"),
        FaultKind::MissingWait,
        "`global_load_b32 v3, v1, s[2:3]` at offset",
    );
    // Scalar loads come back in any order.
    let scalars =
        "s_load_b32 s4, s[2:3], 0; s_load_b32 s5, s[2:3], 4; s_wait_kmcnt 1; s_mov_b32 s6, s4";
    finds(scalars, FaultKind::MissingWait, "reads s4");
}

#[test]
fn waves_meet_in_local_memory_only_across_a_barrier() {
    let swapped =
        run_with(&format!("ds_store_b32 v1, v0; s_wait_dscnt 0; {BARRIER}; {SWAP}"), |it| it);
    assert!(swapped.unwrap().into_iter().eq((0..64).map(|it| it ^ 32)));
    let racing = format!("ds_store_b32 v1, v0; s_wait_dscnt 0; {SWAP}");
    finds(&racing, FaultKind::Race, "which wave 0 has read with no barrier between");
    assert!(run_with(&racing, |it| it.allow_races(true)).is_ok());
    finds(
        &format!("ds_store_b32 v1, v0; {BARRIER}; {SWAP}"),
        FaultKind::MissingWait,
        "no wait for `dscnt`",
    );
    finds(
        &format!(
            "s_barrier_signal -1; ds_store_b32 v1, v0; s_wait_dscnt 0; s_barrier_wait -1; {SWAP}"
        ),
        FaultKind::Race,
        "written",
    );
    // Neither the bytes of one word nor atomics get in each other's way.
    let bytes =
        "v_and_b32 v2, 127, v1; v_lshrrev_b32 v3, 5, v0; v_or_b32 v2, v2, v3; ds_store_b8 v2, v0";
    assert!(run_with(&format!("{bytes}; v_mov_b32 v2, 200; ds_add_u32 v2, v0"), |it| it).is_ok());
}

#[test]
fn a_copy_to_local_memory_needs_its_wait() {
    let copy = "global_load_async_to_lds_b32 v1, v1, s[2:3]";
    assert_eq!(
        run_with(&format!("{copy}; s_wait_asynccnt 0; {BARRIER}; {SWAP}"), |it| it).unwrap()[0],
        132
    );
    finds(&format!("{copy}; {BARRIER}; {SWAP}"), FaultKind::MissingWait, "no wait for `asynccnt`");
    finds(
        &format!("{copy}; ds_load_b32 v2, v1"),
        FaultKind::MissingWait,
        "before a wait for `asynccnt`",
    );
}

#[test]
fn what_would_go_unseen_or_never_end_is_a_fault() {
    use FaultKind::{Deadlock, OutOfBounds, StepLimit, Unsupported};
    finds(
        "global_store_b32 v1, v0, s[2:3] offset:4",
        OutOfBounds,
        "lane 31 writes 4 bytes at offset 256 of argument 1",
    );
    finds("global_load_u8 v2, v1, s[2:3] offset:-1", OutOfBounds, "at offset -1 of argument 1");
    finds("global_store_b32 v1, v0, s[0:1]", OutOfBounds, "read-only");
    finds("global_load_b32 v2, v1, s[6:7]", OutOfBounds, "in no buffer");
    finds(
        "ds_store_b64 v1, v[2:3]",
        OutOfBounds,
        "offset 256 of local memory, which has 256 bytes",
    );
    finds("scratch_store_b32 off, v0, off", OutOfBounds, "private memory");
    finds("s_set_pc_i64 s[2:3]", OutOfBounds, "where there is no code");
    finds("s_barrier_wait -1", Deadlock, "can never complete");
    finds("again: s_branch again", StepLimit, "after 1000 steps");
    finds("s_alloc_vgpr 8", Unsupported, "`s_alloc_vgpr` has no semantics");
    finds("buffer_load_b32 v[2:3], off, s[4:7], null tfe", Unsupported, "do not cover `tfe`");
    finds("s_round_mode 1; v_add_f32 v2, v0, v0", Unsupported, "rounding mode");
    finds(".long 0xffffffff", Unsupported, "no instruction");
}

#[test]
fn cores_share_a_grid_and_the_first_fault_is_the_one_told() {
    let count = "v_mov_b32 v2, 1; global_atomic_add_u32 v1, v2, s[2:3]";
    assert_eq!(run_with(count, |it| it.grid([5, 4, 3]).threads(4)).unwrap()[7], 167);
    let late = "s_lshr_b32 s4, ttmp9, 3; v_add_nc_u32 v1, s4, v1; global_load_b32 v2, v1, s[2:3]";
    let fault = run_with(late, |it| it.grid([64, 1, 1]).threads(4)).unwrap_err();
    assert!(fault.to_string().ends_with("in wave 1 of workgroup 8,0,0"), "{fault}");
}

#[test]
fn bad_arguments_are_refused_with_the_kernels_own() {
    let object = Assembler::new().assemble("k.s", VECTOR_ADD).unwrap().output;
    let (launch, buffer) =
        (Launch::new(&object, None).unwrap().block([256, 1, 1]), Buffer::zeroed(8).unwrap());
    let some = || Argument::from(&buffer);
    let cases = [
        (vec![1u64.into()], "argument 1 is a number"),
        (vec![some(), some(), some(), some()], "argument 4 has 8 bytes, where the kernel takes 4"),
        (vec![some(), some(), some(), Argument::Integer(1 << 32)], "argument 4 does not fit"),
        (vec![some(), some(), some(), 1.into(), 1.into()], "argument 5 is one too many"),
    ];
    for (arguments, says) in cases {
        let message = launch.run(&arguments).unwrap_err().to_string();
        assert!(message.contains(says) && message.contains("4. `count`, 4 bytes"), "{message}");
    }
    // With the count left out, it is zero.
    assert!(launch.run(&[]).unwrap().steps > 0);
    assert!(launch.clone().block([64, 1, 1]).run(&[]).unwrap_err().to_string().contains("256,1,1"));
    assert!(launch.lds(400_000).run(&[]).unwrap_err().to_string().contains("at most 327680 bytes"));
}

#[test]
fn the_command_reads_and_writes_files_and_a_failed_run_writes_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    fs::write(path("a"), 1.5f32.to_le_bytes().repeat(4)).unwrap();
    let (a, b, c) = (format!("in:{}", path("a")), format!("in:{}", path("b.npy")), path("c"));
    let start = ["run", "-", "--grid", "1", "--block", "256", &a];
    output(
        &[&start[..], &[&a, &format!("out:{}:16:f32", path("b.npy")), "u32:4"]].concat(),
        VECTOR_ADD,
    );
    let saved = fs::read(path("b.npy")).unwrap();
    assert!(
        saved.len() == 144
            && saved[10..]
                .starts_with(b"{'descr': '<f4', 'fortran_order': False, 'shape': (4,), }")
    );
    let out = format!("out:{c}:16");
    let rest = [&*b, &out, "i32:4", "--counts", "--trace"];
    let broken = VECTOR_ADD.replace("s_wait_loadcnt 0x0", "");
    let failed = isaform(&[&start[..], &rest].concat(), broken);
    let message = String::from_utf8(failed.stderr).unwrap();
    assert!(message.contains("<stdin>:30:") && message.contains("is still pending"), "{message}");
    assert!(failed.status.code() == Some(1) && !fs::exists(&c).unwrap());
    let printed = output(&[&start[..], &rest].concat(), VECTOR_ADD);
    assert!(printed.contains("v1 = 40900000 40900000 40900000 40900000 00000000"), "{printed}");
    assert!(
        printed.lines().any(|it| it.trim_start().starts_with("8 ") && it.ends_with("s_endpgm"))
    );
    assert_eq!(fs::read(&c).unwrap(), 4.5f32.to_le_bytes().repeat(4));
    fs::write(path("b.npy"), &saved[..140]).unwrap();
    assert!(
        refusal(&[&start[..], &rest].concat(), VECTOR_ADD)
            .contains("takes 16 bytes, and it has 12")
    );
}

/// The build checks each line with no modifiers. This takes the other ways through it.
#[test]
fn each_form_that_has_a_line_lowers_and_runs_whatever_its_fields() {
    for (name, share) in [("gfx1250", 90), ("gfx942", 75)] {
        let arch = Arch::by_name(name).unwrap();
        let has_line =
            |opcode: isaform::Opcode| !Explanation::of_mnemonic(opcode.into()).semantics.is_empty();
        let covered =
            BTreeSet::from_iter(arch.opcodes().filter(|it| has_line(*it)).map(|it| it.name()));
        println!("{name}: {} of {} mnemonics", covered.len(), arch.opcodes().count());
        assert!(100 * covered.len() >= share * arch.opcodes().count());
        let (coverage, mut wrong) = (Coverage::new(arch).unwrap(), BTreeMap::new());
        let samples =
            Form::all(arch).filter_map(|form| form.sample(Spare::Usual, form.index() as u64));
        for (index, instruction) in
            samples.filter(|it| covered.contains(it.opcode().name())).enumerate()
        {
            let excuses = ["do not cover", "has no semantics", "past the last register"];
            match coverage.refusal(&instruction) {
                Some(why) if excuses.iter().any(|it| why.contains(it)) => {}
                Some(why) => _ = wrong.insert(why, instruction),
                // Faults are to be expected, each with its place.
                None if index % 16 == 0 => {
                    let (code, exec) =
                        (instruction.to_bytes(), arch.parse_register("exec").unwrap());
                    let fault = Call::new(arch, &code).set(exec, u64::MAX).max_steps(1).run().err();
                    assert!(fault.is_none_or(|it| it.at().is_some()), "{instruction}");
                }
                None => {}
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
#[ignore = "needs clang-22 and ld.lld-22"]
fn compiled_integer_code_for_a_cpu_gives_what_the_host_gives() {
    let definitions =
        isaform::definitions::Definitions::load(format!("{ROOT}/examples/rv64gc")).unwrap();
    let arch = definitions.registry().by_name("rv64gc").unwrap();
    let (folder, source) =
        (tempfile::tempdir().unwrap(), format!("{ROOT}/tests/programs/integers.c"));
    let [host, object, code] =
        ["host", "o", "bin"].map(|it| folder.path().join(it).to_str().unwrap().to_owned());
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> =
        (0..200).map(|_| (random.i64(..) >> random.u32(..64)).cast_unsigned()).collect();
    run_tool("clang-22", &["-fwrapv", "-fno-strict-aliasing", &source, "-o", &host], "");
    let expected =
        run_tool(&host, &[], values.iter().map(|it| format!("{it}\n")).collect::<String>());
    let script = folder.path().join("script").to_str().unwrap().to_owned();
    fs::write(&script, "SECTIONS { .text : { *(.text.first) *(.text*) *(.*rodata*) } }").unwrap();
    for level in ["-O0", "-O2"] {
        let target =
            ["--target=riscv64", "-march=rv64imac", "-mcmodel=medany", "-ffreestanding", "-fwrapv"];
        run_tool(
            "clang-22",
            &[&target[..], &["-fno-strict-aliasing", level, "-c", &source, "-o", &object]].concat(),
            "",
        );
        run_tool("ld.lld-22", &["--oformat=binary", "-T", &script, &object, "-o", &code], "");
        let data =
            Buffer::from_bytes(&values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>())
                .unwrap();
        let (code, stack) = (fs::read(&code).unwrap(), Buffer::zeroed(1 << 16).unwrap());
        let [sp, a0, a1] = ["sp", "a0", "a1"].map(|it| arch.parse_register(it).unwrap());
        let call =
            Call::new(arch, &code).point(sp, &stack, 1 << 16).point(a0, &data, 0).set(a1, 200);
        let (sum, bytes) = (call.run().unwrap().get(a0, 0), data.to_bytes());
        let results =
            sum.into_iter().chain(bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
        assert_eq!(results.map(|it| format!("{it}\n")).collect::<String>(), expected, "{level}");
    }
}
