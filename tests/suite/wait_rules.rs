//! The rules of waits and hazards on each processor, case by case, in the notation of `passes.rs`.

use isaform::ir::check::Checker;
use isaform::ir::{Converter, Module};
use isaform::{Arch, gfx942, gfx950, gfx1100, gfx1150, gfx1201, gfx1250};

use crate::passes::{assert_changes_on, assert_mends_on, version};
use crate::pipeline::{after, assert_clean, findings, lines};

const CDNA: [&Arch; 2] = [gfx942::ARCH, gfx950::ARCH];
const GFX11: [&Arch; 2] = [gfx1100::ARCH, gfx1150::ARCH];
const GFX12: [&Arch; 2] = [gfx1201::ARCH, gfx1250::ARCH];
const RADEON: [&Arch; 3] = [gfx1100::ARCH, gfx1150::ARCH, gfx1201::ARCH];
const GFX1250: [&Arch; 1] = [gfx1250::ARCH];

/// The passes add just the marked lines, and plain `check` misses them.
fn assert_faults(architectures: &[&'static Arch], cases: &[&str]) {
    assert_rules(architectures, cases, true);
}

/// The passes add just the marked lines, and only `check --strict` misses them.
fn assert_precautions(architectures: &[&'static Arch], cases: &[&str]) {
    assert_rules(architectures, cases, false);
}

fn assert_rules(architectures: &[&'static Arch], cases: &[&str], is_certain: bool) {
    for arch in architectures {
        assert_mends_on(arch, "waits,hazards", cases);
        for case in cases {
            let found = findings(&version(arch, case, '+'), false);
            assert_eq!(!found.is_empty(), is_certain && case.contains('+'), "{arch:?}: {case}");
            assert_clean(&version(arch, case, '-'), false);
        }
    }
}

fn wave64(arch: &Arch) -> &'static Arch {
    arch.in_mode("wave64").unwrap()
}

#[test]
fn an_atomic_reads_the_register_that_it_returns_in() {
    assert_faults(
        &CDNA,
        &[
            "global_load_dword v0, v1, s[4:5]; +s_waitcnt vmcnt(0); buffer_atomic_add v0, off, s[0:3], 0 sc0",
            "global_load_dword v0, v1, s[4:5]; global_atomic_add v0, v1, v2, s[4:5] sc0",
        ],
    );
    assert_faults(
        &GFX11,
        &[
            "global_load_b32 v0, v1, s[4:5]; +s_waitcnt vmcnt(0); buffer_atomic_add_u32 v0, off, s[0:3], 0 glc",
            "global_load_b32 v0, v1, s[4:5]; +s_waitcnt vmcnt(0); image_atomic_add v0, v1, s[8:15] dmask:1 dim:1D glc",
            "global_load_d16_b16 v0, v1, s[4:5]; global_load_d16_hi_b16 v0, v2, s[4:5]",
            "global_load_b32 v0, v1, s[4:5]; +s_waitcnt vmcnt(0); flat_load_b32 v0, v[2:3]",
        ],
    );
}

#[test]
fn prefetches_and_arrivals_do_not_count_as_local_operations() {
    assert_faults(&GFX1250, &[
        "ds_load_b32 v0, v1; flat_prefetch_b8 v[2:3]; +s_wait_dscnt 0; v_mov_b32 v4, v0",
        "ds_load_b32 v0, v1; s_wait_alu depctr_vm_vsrc(0); ds_atomic_async_barrier_arrive_b64 v2;
         s_wait_alu depctr_vm_vsrc(0); +s_wait_dscnt 0; v_mov_b32 v4, v0",
    ]);
}

#[test]
fn a_result_that_is_partly_kept_is_read() {
    let dpp = "v_mov_b32_dpp v0, v2 row_shr:1 row_mask:0x1";
    assert_faults(&GFX1250, &[&format!("v_exp_f32 v0, v1; +v_nop; {dpp}")]);
    assert_faults(
        &[gfx1100::ARCH],
        &[&format!("v_exp_f32 v0, v1; +s_waitcnt_depctr depctr_va_vdst(0); {dpp}")],
    );
    assert_faults(
        &CDNA,
        &[
            &format!("v_exp_f32 v0, v1; +s_nop 1; {dpp}"),
            "v_exp_f32 v0, v1; +s_nop 0; v_mov_b32_sdwa v0, v2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE",
            "v_exp_f32 v0, v1; v_mov_b32_sdwa v0, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD",
        ],
    );
}

#[test]
fn in_expert_mode_a_load_waits_for_the_readers_of_its_register() {
    assert_faults(
        &GFX12,
        &[
            "EXPERT; v_add_f32 v1, v9, v2; +s_wait_alu depctr_va_vdst(0); ds_load_b32 v9, v3",
            "EXPERT; v_add_f32 v1, v9, v2; v_mov_b32 v4, 0; +s_wait_alu depctr_va_vdst(1); ds_load_b32 v9, v3",
            "EXPERT; v_add_f32 v1, v9, v2; ds_store_b32 v3, v9",
            "v_add_f32 v1, v9, v2; ds_load_b32 v9, v3",
        ],
    );
}

#[test]
fn in_expert_mode_only_the_last_writer_of_a_register_is_waited_for() {
    let moves = "EXPERT; v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]; v_nop; v_nop; v_nop; v_nop;
                 v_mov_b32 v1, 0; v_mov_b32 v30, 0";
    assert_faults(
        &GFX1250,
        &[
            &format!("{moves}; s_wait_alu depctr_va_vdst(1); ds_store_b32 v40, v1"),
            &format!("{moves}; +s_wait_alu depctr_va_vdst(0); ds_store_b32 v40, v0"),
            &format!("{moves}; +s_wait_alu depctr_va_vdst(0); ds_store_b32 v40, v2"),
        ],
    );
}

#[test]
fn a_product_with_a_long_sum_keeps_its_place_among_vector_instructions() {
    let case = |product, count| {
        format!(
            "EXPERT; v_exp_f32 v30, 0; {product}, v[8:15], v[16:23], 0; v_mov_b32 v31, 0;
             s_wait_alu depctr_va_vdst({count}); ds_store_b32 v30, v0"
        )
    };
    let is_clean = |case: String| {
        [false, true].map(|it| findings(&version(gfx1250::ARCH, &case, '+'), it).is_empty())
    };
    assert_eq!(is_clean(case("v_wmma_f32_16x16x32_f16 v[0:7]", 1)), [true, false]);
    assert_eq!(is_clean(case("v_wmma_f32_16x16x32_f16 v[0:7]", 2)), [false, false]);
    assert_eq!(is_clean(case("v_wmma_f16_16x16x32_f16 v[0:3]", 1)), [false, false]);
}

#[test]
fn the_wait_for_the_sources_of_a_copy_comes_back() {
    let case = "EXPERT; global_load_async_to_lds_b64 v1, v2, s[0:1];
                +s_wait_xcnt 0; s_wait_alu depctr_vm_vsrc(0); v_mov_b32 v1, 0";
    let done = after(&version(gfx1250::ARCH, case, '+'), "strip-waits,waits");
    let mut waits = lines(done.module()).split_off(2);
    waits.sort();
    assert_eq!(waits[..2], ["s_wait_alu depctr_vm_vsrc(0)", "s_wait_xcnt 0x0"]);
    assert_clean(&done, false);
}

#[test]
fn some_instructions_end_replay_by_themselves() {
    let around = |line: &str| format!("global_store_b32 v[6:7], v1, off; {line}; v_mov_b32 v6, 0");
    let lines = [
        "s_barrier_signal -1",
        "s_barrier_signal_isfirst -1",
        "s_barrier_wait -1",
        "s_sendmsg sendmsg(MSG_INTERRUPT)",
        "s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)",
        "s_setreg_b32 hwreg(HW_REG_WAVE_SCHED_MODE), s0",
        "s_trap 3",
        "s_cbranch_scc0 a; a:",
        "s_branch a; a:",
        "s_sleep 1; +s_wait_xcnt 0",
        "s_barrier_leave; +s_wait_xcnt 0",
    ];
    lines.iter().for_each(|line| assert_faults(&GFX1250, &[&around(line)]));
    assert_precautions(&GFX1250, &[&around("s_set_vgpr_msb 0; +s_wait_xcnt 0")]);
}

#[test]
fn few_tensor_operations_are_pending_at_once() {
    let load = "tensor_load_to_lds s[0:3], s[4:11]";
    assert_precautions(
        &GFX1250,
        &[
            &format!("{load}; +s_wait_tensorcnt 10; {load}"),
            &format!("{load}; s_wait_tensorcnt 11; v_nop; +s_wait_tensorcnt 10; {load}"),
            &format!("{load}; s_wait_tensorcnt 2; v_nop; {load}"),
        ],
    );
}

#[test]
fn a_product_reads_its_addend_late() {
    let product = "v_wmma_bf16f32_16x16x32_bf16 v[40:43], v[0:7], v[8:15], v[16:23]";
    let padding = "+v_nop; +v_nop; +v_nop; +v_nop";
    assert_faults(
        &GFX1250,
        &[
            &format!("{product}; {padding}; v_mov_b32 v17, 0"),
            &format!("{product}; {padding}; v_exp_f32 v50, v40"),
            &format!("{product}; {padding}; global_load_async_to_lds_b32 v40, v50, s[0:1]"),
            "v_exp_f32 v0, v1; +v_nop; global_load_async_to_lds_b32 v2, v0, s[0:1]",
            "v_s_rcp_f32 vcc_lo, s8; +v_nop; v_mov_b32 v0, vcc_lo",
        ],
    );
}

#[test]
fn the_passes_pad_a_product_for_as_long_as_either_llvm_does() {
    let case = |padding| {
        format!(
            "v_wmma_f32_16x16x64_fp8_fp8 v[0:7], v[8:15], v[16:23], 0; {padding}; v_mov_b32 v30, v0"
        )
    };
    assert_faults(&GFX1250, &[&case("+v_nop; ".repeat(4))]);
    assert_precautions(&GFX1250, &[&case("v_nop; +v_nop; +v_nop; +v_nop".into())]);
    assert_faults(&[Arch::by_name("gfx1251").unwrap()], &[&case("v_nop; ".repeat(7) + "+v_nop")]);
}

#[test]
fn only_one_sort_of_product_forwards_its_sum() {
    let wide = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], a[0:3]";
    let narrow = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[4:5], a[0:3]";
    let any = |a, format| {
        format!("v_mfma_f32_16x16x128_f8f6f4 a[0:3], {a}, v[8:11], a[0:3] cbsz:{format} blgp:4")
    };
    assert_faults(
        &[gfx950::ARCH],
        &[
            &format!("{wide}; +s_nop 5; {narrow}"),
            &format!("v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], 0; {wide}"),
            &format!("{}; +s_nop 5; {}", any("v[0:3]", 4), any("v[0:5]", 2)),
            // The other product is on one path only.
            &format!("{narrow}; s_cbranch_scc0 a; s_nop 4; {wide}; a:; +s_nop 4; {wide}"),
        ],
    );
    let other = "v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[4:5], a[0:3]";
    assert_faults(&[gfx942::ARCH], &[&format!("{narrow}; +s_nop 4; {other}")]);
}

#[test]
fn cdna_needs_its_wait_states() {
    assert_faults(
        &CDNA,
        &[
            "v_exp_f32 v0, v1; +s_nop 0; global_load_lds_dword v0, s[0:1]",
            "v_exp_f32 v0, v1; +s_nop 0; buffer_load_dword v0, s[0:3], 0 offen lds",
            "v_fma_mixhi_f16 v0, v1, v2, v3; +s_nop 0; v_mov_b32 v4, v0",
            "v_dot2c_f32_f16_e32 v0, v1, v2; +s_nop 2; v_dot2c_f32_f16_e64 v0, v1, v2",
            "v_dot2c_f32_f16_e32 v0, v1, v2; v_dot2c_f32_f16_e32 v0, v1, v2",
            "ds_gws_sema_v gds; +s_waitcnt lgkmcnt(0); s_mov_b32 s0, 0",
            "ds_gws_sema_v gds; +s_waitcnt lgkmcnt(0); +s_nop 0; s_endpgm",
            "s_setreg_b32 hwreg(5), s0; +s_nop 1; s_getreg_b32 s1, hwreg(5)",
            "s_setreg_b32 hwreg(5), s0; s_getreg_b32 s1, hwreg(6)",
            "v_cmp_eq_u32 vcc, v0, v1; +s_nop 4; v_mov_b32 v2, src_vccz",
            "buffer_store_dwordx4 v[0:3], off, s[0:3], s4; +s_nop 0; v_mov_b32 v1, 0",
        ],
    );
    assert_faults(&GFX11, &["ds_gws_sema_v gds; +s_waitcnt lgkmcnt(0); s_mov_b32 s0, 0"]);
}

#[test]
fn a_move_comes_between_a_change_of_lanes_and_a_permutation() {
    let permute = "v_permlane16_b32 v2, v3, s0, s1";
    assert_faults(
        &[RADEON.as_slice(), &GFX1250].concat(),
        &[
            &format!("v_cmpx_eq_u32 v0, v1; +v_mov_b32 v3, v3; {permute}"),
            &format!("v_cmp_eq_u32_e64 exec_lo, v0, v1; v_nop; +v_mov_b32 v3, v3; {permute}"),
            &format!("v_cmpx_eq_u32 v0, v1; v_mov_b32 v4, 0; {permute}"),
        ],
    );
    // The move gets the wait and the high bits that it needs.
    assert_faults(
        &GFX1250,
        &[&format!(
            "v_cmpx_eq_u32 v0, v1; global_store_b32 v0, v3, s[0:1]; +s_wait_xcnt 0; +v_mov_b32 v3, v3; {permute}"
        )],
    );
    let high = format!("v_cmpx_eq_u32 v0, v1; s_set_vgpr_msb 1; {permute}");
    let done = after(&version(gfx1250::ARCH, &high, '+'), "hazards");
    let text = isaform::ir::Emitter::new().emit(done.module()).unwrap();
    assert!(text.contains("v_mov_b32_e32 v3 /*v259*/, v3 /*v259*/"), "{text}");
    assert_clean(&done, true);
}

#[test]
fn high_bits_are_not_set_straight_after_the_mode() {
    let write = "v_nop; v_nop; s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 0";
    assert_faults(
        &GFX1250,
        &[
            &format!("{write}; +s_nop 0; s_set_vgpr_msb 0x40"),
            &format!("{write}; a:; +s_nop 0; s_set_vgpr_msb 0x40; s_cbranch_scc0 a"),
            &format!("{write}; s_mov_b32 s0, 0; s_set_vgpr_msb 0x40"),
        ],
    );
    let source = format!("v_mov_b32 v300, 0; {write}; v_mov_b32 v301, 0");
    let done = after(&version(gfx1250::ARCH, &source, '+'), "vgpr-msb,hazards");
    assert_eq!(lines(done.module())[5..7], ["s_nop 0", "s_set_vgpr_msb 64"]);
}

#[test]
fn a_direct_load_waits_for_the_users_of_its_register() {
    let (load, wait) = ("lds_direct_load v1", "s_waitcnt_depctr");
    for (arch, field) in [(gfx1100::ARCH, "wait_vdst"), (gfx1201::ARCH, "wait_va_vdst")] {
        let sources = if arch == gfx1201::ARCH { "wait_vm_vsrc:1" } else { "" };
        assert_faults(
            &[arch],
            &[
                &format!(
                    "v_mov_b32 v0, v1; v_mov_b32 v2, 0; +{wait} depctr_va_vdst(1); {load} {field}:15"
                ),
                &format!("v_mov_b32 v0, v1; v_mov_b32 v2, 0; {load} {field}:1"),
                &format!(
                    "v_mov_b32 v0, v1; v_exp_f32 v2, 0; +{wait} depctr_va_vdst(0); {load} {field}:1"
                ),
                &format!(
                    "ds_store_b32 v0, v1; +{wait} depctr_vm_vsrc(0); {load} {field}:15 {sources}"
                ),
                &format!("ds_store_b32 v0, v1; v_mov_b32 v2, 0; {load} {field}:15 {sources}"),
            ],
        );
    }
    assert_faults(&[gfx1201::ARCH], &["ds_store_b32 v0, v1; ds_direct_load v1 wait_vm_vsrc:0"]);
}

#[test]
fn gfx1201_waits_for_scalar_registers_that_a_vector_instruction_has_read() {
    assert_faults(
        &[gfx1201::ARCH, wave64(gfx1201::ARCH)],
        &[
            "v_mov_b32 v0, s0; s_mov_b32 s1, 0; +s_wait_alu depctr_sa_sdst(0); s_mov_b32 s4, s1",
            "v_mov_b32 v0, s0; s_mov_b32 s2, 0; s_mov_b32 s4, s2",
            "v_mov_b32 v0, s0; s_mov_b32 s0, 0; s_load_b32 s6, s[8:9], 0; v_mov_b32 v0, s0",
            "v_mov_b32 v0, s0; v_readfirstlane_b32 s0, v1; +s_wait_alu depctr_va_sdst(0); v_mov_b32 v0, s0",
            "v_mov_b32 v0, vcc_lo; v_cmp_eq_u32 v0, v1; +s_wait_alu depctr_va_vcc(0); v_mov_b32 v0, vcc_lo",
            "a:; s_mov_b32 s0, 0; +s_wait_alu depctr_sa_sdst(0); v_mov_b32 v0, s0; s_cbranch_scc0 a; s_endpgm",
            "v_mov_b32 v0, s0; s_mov_b32 s0, 0; +s_wait_alu depctr_sa_sdst(0); s_swappc_b64 s[30:31], s[4:5]",
        ],
    );
    // A caller may have read any.
    let function =
        "s_wait_idle; s_mov_b32 s0, 0; +s_wait_alu depctr_sa_sdst(0); s_setpc_b64 s[30:31]";
    let done = after(&version(gfx1201::ARCH, function, '+'), "hazards");
    assert_eq!(lines(done.module())[2], "s_wait_alu depctr_sa_sdst(0)");
}

#[test]
fn waves_of_64_lanes_have_hazards_of_their_own() {
    assert_faults(
        &GFX11.map(wave64),
        &[
            "v_cndmask_b32 v0, v1, v2, s[0:1]; s_mov_b32 s1, 0; +s_waitcnt_depctr depctr_sa_sdst(0); v_mov_b32 v0, s1",
            "v_cndmask_b32 v0, v1, v2, vcc; v_cmp_eq_u32 v0, v1; +s_waitcnt_depctr depctr_va_vcc(0); v_mov_b32 v0, vcc_lo",
            "v_mov_b32 v0, s1; s_mov_b32 s1, 0; v_mov_b32 v0, s1",
        ],
    );
    let split = |last| format!("v_mov_b32 v0, 0; s_mov_b32 exec_lo, -1; v_mov_b32 v1, 0; {last}");
    assert_faults(
        &[wave64(gfx1100::ARCH)],
        &[
            &split("+s_waitcnt_depctr depctr_va_vdst(0); v_add_f32 v2, v0, v1"),
            &split("v_add_f32 v2, v0, v3"),
            &split("v_nop; v_nop; v_nop; v_nop; v_nop; v_add_f32 v2, v0, v1"),
            &split("v_mov_b32 v0, 0; v_add_f32 v2, v0, v1"),
        ],
    );
    assert_faults(&[gfx1100::ARCH], &[&split("v_add_f32 v2, v0, v1")]);
}

#[test]
fn without_tokens_local_memory_is_taken_to_be_shared() {
    assert_precautions(
        &GFX12,
        &[
            "ds_store_b32 v0, v1; +s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1; ds_load_b32 v2, v3",
            "ds_swizzle_b32 v0, v1; s_barrier_signal -1",
        ],
    );
    assert_precautions(&GFX11, &["ds_load_b32 v0, v1; +s_waitcnt lgkmcnt(0); s_barrier"]);
    let (load, store) = (
        "global_load_async_to_lds_b32 v1, v2, s[0:1]",
        "global_store_async_from_lds_b32 v2, v1, s[0:1]",
    );
    assert_precautions(
        &GFX1250,
        &[
            &format!("{load}; {load}; +s_wait_asynccnt 0; ds_load_b32 v4, v3"),
            &format!("{load}; +s_wait_asynccnt 0; {store}"),
            &format!("ds_load_b32 v4, v3; +s_wait_dscnt 0; {load}"),
            "tensor_load_to_lds s[0:3], s[4:11]; +s_wait_tensorcnt 0; flat_load_b32 v0, v[2:3]",
        ],
    );
    assert_precautions(
        &CDNA,
        &[
            "ds_write_b32 v0, v1; +s_waitcnt lgkmcnt(0); s_barrier",
            "global_load_lds_dword v0, s[0:1]; global_load_dword v5, v0, s[0:1]; +s_waitcnt vmcnt(1); ds_read_b32 v4, v1",
            "buffer_load_dword v0, s[0:3], 0 offen lds; +s_waitcnt vmcnt(0); s_barrier",
            "buffer_load_dword v5, v0, s[0:3], 0 offen; s_barrier",
        ],
    );
}

#[test]
fn every_report_names_memory_order_as_unchecked() {
    for arch in isaform::ARCHITECTURES {
        let first = |is_strict| {
            Checker::new(arch).strict(is_strict).check(&Module::default()).unwrap().unchecked[0]
        };
        assert_eq!([false, true].map(first), ["memory order", "memory order outside local memory"]);
    }
}

/// Each copy has a block and a token of its own, and may be skipped.
#[test]
fn no_token_is_lost_among_many() {
    let waits = |copies: u32, token: u32| {
        let block = |it| {
            format!(
                "\"st.s_cbranch_scc0\"(next{it})\n\"st.tensor_load_to_lds\"(s[0:3], s[4:11], LDS{it})\n^next{it}:\n"
            )
        };
        let blocks: String = (0..copies).map(block).collect();
        let text = format!(
            "st.func @f() {{\n^entry:\n{blocks}v1 = \"st.ds_load_b32\"(v0, LDS{token})\n}}"
        );
        let done = after(&Converter::for_arch(gfx1250::ARCH).convert(&text).unwrap(), "waits");
        assert_clean(&after(&done, "hazards"), true);
        lines(done.module()).iter().filter(|it| it.starts_with("s_wait_tensorcnt 0x0")).count()
    };
    assert_eq!([waits(60, 0), waits(60, 60)], [1, 0]);
    assert_eq!([0, 64, 500, 999].map(|token| waits(1000, token)), [1; 4]);
}

#[test]
fn nothing_passes_what_it_depends_on() {
    for copy in ["global_load_lds_dword v0, s[0:1]", "buffer_load_dword v0, s[0:3], 0 offen lds"] {
        let case = format!("v_add_u32 v1, v2, v3; ds_read_b32 v4, v1; {copy}");
        CDNA.iter().for_each(|arch| assert_changes_on(arch, "schedule", &[&case]));
    }
    let after_write =
        |write, word| format!("{write}; v_mov_b32 v8, {word}; v_exp_f32 v8, v8; v_exp_f32 v8, v8");
    for arch in isaform::ARCHITECTURES {
        assert_changes_on(arch, "schedule", &[&after_write("s_cmp_eq_u32 s1, 0", "src_scc")]);
    }
    assert_changes_on(gfx942::ARCH, "schedule", &[&after_write("s_mov_b32 vcc_hi, 0", "src_vccz")]);
    let reads =
        |text| Vec::from_iter(gfx942::ARCH.parse(text).unwrap().reads().map(|it| it.to_string()));
    assert_eq!(reads("s_mov_b32 s0, src_execz"), ["exec"]);
}

#[test]
fn stripping_keeps_the_waits_that_other_things_rest_on() {
    assert_changes_on(
        gfx942::ARCH,
        "strip-waits",
        &[
            "s_nop 0; ds_read_b32 v4, v5; v_exp_f32 v0, v1; s_waitcnt lgkmcnt(0); v_add_f32 v2, v0, v4",
            "s_nop 0; ds_read_b32 v4, v5; v_exp_f32 v0, v1; -s_waitcnt lgkmcnt(0); v_add_f32 v2, v3, v4",
        ],
    );
}
