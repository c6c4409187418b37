//! Each pass and `check` on gfx1250, case by case. A line that starts with `+` is one that the pass
//! must add, and one with `-` is one that it must remove.

use isaform::Arch;
use isaform::gfx1250::ARCH;
use isaform::ir::check::Checker;
use isaform::ir::{Converter, Emitter, Module, PassContext, Timeline};

use crate::pipeline::{after, assert_clean, findings, lines, read};
use crate::support::{isaform, output, refusal};

const EXPERT: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";

/// The lines of `case` less those with the mark `without`. `;` separates them.
pub fn version(arch: &'static Arch, case: &str, without: char) -> PassContext {
    let case = case.replace("EXPERT", EXPERT);
    let kept = case.split(';').map(str::trim).filter(|line| !line.starts_with(without));
    read(arch, &kept.map(|line| line.trim_start_matches(['+', '-'])).collect::<Vec<_>>().join("\n"))
}

pub fn assert_changes_on(arch: &'static Arch, passes: &str, cases: &[&str]) {
    for case in cases {
        let [before, expected] = ['+', '-'].map(|mark| version(arch, case, mark));
        let done = after(&before, passes);
        assert_eq!(lines(done.module()), lines(expected.module()), "{arch:?}: {case}");
    }
}

/// As [`assert_changes_on`], and `check --strict` finds something just where the pass adds something.
pub fn assert_mends_on(arch: &'static Arch, pass: &str, cases: &[&str]) {
    assert_changes_on(arch, pass, cases);
    for case in cases {
        let found = findings(&version(arch, case, '+'), true);
        assert_eq!(found.is_empty(), !case.contains('+'), "{arch:?}: {case}");
        assert_clean(&version(arch, case, '-'), true);
    }
}

fn assert_changes(passes: &str, cases: &[&str]) {
    assert_changes_on(ARCH, passes, cases);
}

fn assert_mends(pass: &str, cases: &[&str]) {
    assert_mends_on(ARCH, pass, cases);
}

#[test]
fn waits_are_the_weakest_that_are_safe() {
    assert_mends(
        "waits",
        &[
            "ds_load_b32 v1, v0; ds_load_b32 v2, v0; +s_wait_dscnt 1; v_mov_b32 v3, v1; +s_wait_dscnt 0; v_mov_b32 v2, 0",
            // A store is not on the counter of loads.
            "global_load_b32 v1, v0, s[0:1]; global_store_b32 v0, v2, s[0:1]; +s_wait_loadcnt 0; v_mov_b32 v3, v1",
            "s_load_b32 s2, s[0:1], 0; s_load_b32 s3, s[0:1], 4; +s_wait_kmcnt 0; s_mov_b32 s4, s2; s_mov_b32 s5, s3",
            "flat_load_b32 v1, v[2:3]; ds_load_b32 v4, v0; +s_wait_loadcnt_dscnt 1; v_mov_b32 v5, v1",
            "global_store_b32 v0, v1, s[0:1]; global_store_b32 v0, v2, s[0:1]; +s_wait_xcnt 1; v_mov_b32 v1, 0",
            "ds_store_b32 v0, v1; v_mov_b32 v1, 0",
            // The least count over both paths, and one that comes round a loop.
            "ds_load_b32 v1, v0; ds_load_b32 v2, v0; s_cbranch_scc0 a; ds_load_b32 v3, v0; a:; +s_wait_dscnt 1; v_mov_b32 v4, v1",
            "a:; +s_wait_dscnt 1; v_mov_b32 v2, v1; ds_load_b32 v1, v0; ds_store_b32 v0, v0; s_cbranch_scc0 a; s_endpgm",
        ],
    );
}

#[test]
fn every_use_goes_through_the_high_bits() {
    let load = "s_set_vgpr_msb 0x40; ds_load_b32 v1, v0";
    let cases = [
        format!("{load}; s_set_vgpr_msb 0; v_mov_b32 v1, v1; v_writelane_b32 v1, s0, 0"),
        format!("{load}; +s_wait_dscnt 0; v_writelane_b32 v1, s0, 0"),
        format!("{load}; +s_wait_dscnt 0; v_mov_b16 v1.h, 0"),
        "ds_load_b32 v1, v0; s_set_vgpr_msb 0x40; v_writelane_b32 v1, s0, 0; v_mov_b16 v1.h, 0"
            .into(),
    ];
    assert_mends("waits", &cases.each_ref().map(String::as_str));
}

#[test]
fn in_expert_mode_a_wait_retires_the_reads_that_it_covers() {
    let stores = "ds_store_b32 v0, v1; ds_store_b32 v0, v2";
    let cases = [
        format!("{EXPERT}; {stores}; +s_wait_alu depctr_vm_vsrc(1); v_mov_b32 v1, 0"),
        format!("{EXPERT}; {stores}; s_wait_dscnt 1; v_mov_b32 v1, 0"),
        format!("{EXPERT}; v_mov_b32 v1, 0; +s_wait_alu depctr_va_vdst(0); ds_store_b32 v0, v1"),
    ];
    assert_mends("waits", &cases.each_ref().map(String::as_str));
}

#[test]
fn a_counter_is_finite() {
    let behind = |count| format!("ds_load_b32 v1, v0; .rept {count}; ds_store_b32 v0, v0; .endr");
    let cases =
        [behind(62) + "; +s_wait_dscnt 62; v_mov_b32 v2, v1", behind(63) + "; v_mov_b32 v2, v1"];
    assert_mends("waits", &cases.each_ref().map(String::as_str));
}

#[test]
fn stripping_keeps_the_waits_that_order_memory() {
    assert_changes("strip-waits", &[
        "s_nop 0; ds_load_b32 v1, v0; -s_wait_dscnt 0; v_mov_b32 v2, v1",
        // Release, then acquire.
        "global_load_b32 v2, v0, s[0:1]; global_store_b32 v0, v1, s[0:1]; global_wb scope:SCOPE_DEV;
         s_wait_storecnt 0; s_wait_loadcnt_dscnt 0; global_store_b32 v0, v1, s[2:3] scope:SCOPE_DEV;
         global_load_b32 v3, v0, s[2:3] scope:SCOPE_DEV; s_wait_loadcnt 0; global_inv scope:SCOPE_DEV;
         s_wait_loadcnt 0; global_load_b32 v4, v0, s[0:1]; -s_wait_loadcnt 0; v_mov_b32 v5, v4",
        "ds_store_b32 v0, v1; s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1",
        "s_nop 0; s_wait_tensorcnt 0; s_nop 0; s_wait_asynccnt 1; s_nop 0",
        "s_wait_kmcnt 0; ds_load_b32 v0, v0; s_wait_dscnt 0; s_set_pc_i64 s[30:31]",
    ]);
}

#[test]
fn hazards_are_padded_with_vector_instructions() {
    let product = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let cases = [
        format!("{product}; v_nop; s_nop 7; +v_nop; +v_nop; +v_nop; v_mov_b32 v30, v3"),
        format!("{product}; {product}; ds_store_b32 v40, v0"),
        "v_exp_f32 v0, v1; +v_nop; v_add_f32 v2, v0, v0".into(),
        "v_exp_f32 v0, v1; +v_nop; v_log_f32 v2, v0".into(),
        "a:; +v_nop; v_mov_b32 v2, v0; v_exp_f32 v0, v1; s_cbranch_scc0 a; s_endpgm".into(),
    ];
    assert_mends("hazards", &cases.each_ref().map(String::as_str));
    // Only StinkyTofu knows this one.
    assert_clean(&version(ARCH, &cases[3], '+'), false);
}

#[test]
fn delay_hints_name_the_latest_result() {
    assert_changes(
        "delays",
        &[
            "v_mov_b32 v0, 0; v_mov_b32 v1, 0; +s_delay_alu instid0(VALU_DEP_2); v_mov_b32 v2, v0",
            "v_exp_f32 v0, v1; -s_delay_alu 1; v_nop; +s_delay_alu instid0(TRANS32_DEP_1); v_mov_b32 v2, v0",
            "v_mov_b32 v0, 0; ds_store_b32 v0, v0; v_mov_b32 v1, v0",
        ],
    );
}

#[test]
fn high_bits_are_set_as_seldom_as_can_be() {
    let source = "v_add_f32 v256, v512, v768\nv_mov_b32 v257, 0\nv_mov_b32 v258, v0\n\
                  s_cbranch_scc0 a\nds_store_b32 v0, v1023\na:\ns_endpgm";
    let done = after(&read(ARCH, source), "vgpr-msb");
    let settings = lines(done.module()).into_iter().enumerate().filter_map(|(index, line)| {
        Some(format!("{index}: {}", line.strip_prefix("s_set_vgpr_msb ")?))
    });
    assert_eq!(
        Vec::from_iter(settings),
        ["0: 0x4e", "3: 0x4e40", "5: 0x4000", "7: 12", "9: 0xc00"]
    );
    assert_eq!(after(&done, "vgpr-msb").module(), done.module());
    assert!(refusal(&["ir"], source).contains("run the pass `vgpr-msb`"));
}

fn cycles(context: &PassContext) -> u64 {
    Timeline::new(ARCH, &context.module().functions[0]).cycles()
}

#[test]
fn the_naive_loop_gets_a_quarter_faster() {
    let naive = Converter::for_arch(ARCH).convert(include_str!("../../examples/matrix_loop.stir"));
    let naive = naive.unwrap();
    assert!(4 * cycles(&after(&naive, "schedule")) <= 3 * cycles(&naive));
    let [slow, fast] =
        ["waits,hazards", "schedule,waits,hazards"].map(|it| cycles(&after(&naive, it)));
    assert!(4 * fast <= 3 * slow, "{fast} against {slow}");
}

#[test]
fn a_load_moves_up_unless_something_binds_it() {
    let passes = |other: &str, load: &str| {
        let ir = format!(
            "v9 = \"st.v_exp_f32\"(v9)\nv8 = \"st.v_exp_f32\"(v9)\n{other}\nv1 = {load} {{ latencyCycles = 900 }}"
        );
        let done = after(&Converter::for_arch(ARCH).convert(&ir).unwrap(), "schedule");
        !lines(done.module()).pop().unwrap().contains("load")
    };
    let (load, store) = (r#""st.ds_load_b32"(v0)"#, r#""st.ds_store_b32"(v2, v8, LDS1)"#);
    assert!(passes(r#""st.global_store_b32"(v2, v8, s[0:1])"#, load));
    assert!(passes(store, r#""st.ds_load_b32"(v0, LDS2)"#));
    assert!(!passes(store, r#""st.ds_load_b32"(v0, LDS1)"#));
    let binding = [
        store,
        r#""st.flat_store_b32"(v[2:3], v8)"#,
        r#"v2 = "st.v_add_f32"(v8, v1)"#,
        r#""st.v_cmpx_eq_u32"(0, v8)"#,
        r#""st.s_barrier_wait"(-1)"#,
        r#""st.s_setprio"(1)"#,
        r#""st.FENCE"()"#,
    ];
    for other in binding {
        assert!(!passes(other, load), "{other}");
    }
}

#[test]
fn scheduling_keeps_addresses_and_comments_with_their_instructions() {
    let source = "v_exp_f32 v9, v9\nv_mov_b32 v8, v9\n// first\nds_load_b32 v1, v0\n\
                  s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], table@rel64+4\ns_mov_b32 s2, 0";
    let text = Emitter::new().emit(after(&read(ARCH, source), "schedule").module()).unwrap();
    let words: Vec<_> = text.lines().filter_map(|line| line.split_whitespace().next()).collect();
    let expected = "// ds_load_b32 v_exp_f32_e32 v_mov_b32_e32 s_get_pc_i64 s_add_nc_u64 s_mov_b32";
    assert_eq!(words.join(" "), expected);
}

#[test]
fn the_timeline_shows_stalls_and_calls_itself_an_estimate() {
    let source = "ds_load_b32 v1, v0\nds_load_b128 v[4:7], v0\ns_wait_dscnt 1\nv_mov_b32 v2, v1";
    let context = read(ARCH, source);
    let timeline = Timeline::new(ARCH, &context.module().functions[0]);
    let rows: Vec<_> = timeline.rows().map(|(_, it)| (it.stall, it.issue, it.done)).collect();
    assert_eq!(rows, [(0, 0, 52), (0, 1, 57), (50, 52, 54), (0, 53, 58)]);
    assert!(
        output(&["ir", "--timeline"], source)
            .contains("total: 58 cycles, 50 of them stalled (an estimate")
    );
}

#[test]
fn check_counts_all_findings_in_each_sort_of_input() {
    let source = ".rept 70\nds_load_b32 v1, v0\nv_mov_b32 v2, v1\n.endr\ns_endpgm";
    let ir = output(&["ir", "--emit", "ir"], source).into_bytes();
    for input in [source.into(), ir, isaform(&["asm", "--emit", "co"], source).stdout] {
        let done = isaform(&["check", "--limit", "2"], input);
        let text = String::from_utf8(done.stdout).unwrap();
        assert_eq!((done.status.code(), text.matches("error: ").count()), (Some(1), 2), "{text}");
        assert!(text.contains("70 findings") && text.contains("put `s_wait_dscnt 0x0`"), "{text}");
    }
    assert!(output(&["check"], crate::objects::EXAMPLE).contains("no findings"));
}

#[test]
fn check_never_passes_what_it_cannot_see() {
    let error = Checker::new(crate::tutorial::toy::ARCH).check(&Module::default()).unwrap_err();
    assert_eq!(error.message(), "the definitions of toy have no model of wait counters");
    for hidden in [".long 0x7e020300", r#""st.asm_directive"(TEXTBLOCK, "v_mov_b32 v1, v0")"#] {
        let warnings = String::from_utf8(isaform(&["check"], hidden).stderr).unwrap();
        assert!(warnings.contains("its effects were not checked"), "{hidden}");
    }
}
