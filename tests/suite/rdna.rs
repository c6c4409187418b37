//! What the graphics processors have and gfx1250 lacks. The bytes are those of `llvm-mc` 22.

use isaform::text::{Hex, parse_hex};
use isaform::{Access, Arch, ErrorKind, gfx1100, gfx1201};

/// Checks that `text` encodes to `hex`, and returns what that prints as.
#[track_caller]
fn encodes(arch: &'static Arch, text: &str, hex: &str) -> String {
    assert_eq!(arch.parse(text).map(|it| Hex(it.to_bytes()).to_string()), Ok(hex.into()));
    arch.decode(&parse_hex(hex).unwrap()).unwrap().to_string()
}

#[track_caller]
fn both_ways(arch: &'static Arch, text: &str, hex: &str) {
    assert_eq!(encodes(arch, text, hex), text);
}

#[track_caller]
fn refused(arch: &'static Arch, text: &str) -> ErrorKind {
    arch.parse(text).unwrap_err().kind()
}

fn wave64(arch: &Arch) -> &'static Arch {
    arch.in_mode("wave64").unwrap()
}

#[test]
fn an_unused_op_sel_hi_bit_comes_back_as_it_was() {
    both_ways(gfx1100::ARCH, "v_pk_add_f16 v1, v2, v3 spare:0x4000", "01000fcc02070218");
    both_ways(gfx1100::ARCH, "v_pk_add_f16 v1, v2, v3", "01400fcc02070218");
}

#[test]
fn brackets_ask_for_a_scattered_address() {
    let arch = gfx1100::ARCH;
    both_ways(arch, "image_load v0, v[0:1], s[0:7] dim:SQ_RSRC_IMG_2D", "040000f000000000");
    let text = "image_load v0, [v0, v1], s[0:7] dim:SQ_RSRC_IMG_2D";
    both_ways(arch, text, "050000f00000000001000000");
    assert_eq!(arch.parse(text).unwrap().to_statement().to_string(), text);
    encodes(arch, "image_load v0, [v0], s[0:7] dim:1D", "000000f000000000");
}

#[test]
fn an_address_is_one_list() {
    for arch in [gfx1100::ARCH, gfx1201::ARCH] {
        for operands in
            ["v0, v1, v2, s[0:7]", "[v0, v1], v2, s[0:7]", "[v0, v1, v2, s[0:7]]", "[v0, v1, v2"]
        {
            assert!(arch.parse(&format!("image_load v0, {operands} dim:3D")).is_err());
        }
        assert!(arch.parse("image_load v0, [v0, v1, v2], s[0:7] dim:3D").is_ok());
    }
}

#[test]
fn modifiers_count_the_registers_of_an_image() {
    for arch in [gfx1100::ARCH, gfx1201::ARCH] {
        let load = |rest: &str| arch.parse(&format!("image_load {rest}"));
        assert!(load("v[0:2], [v4, v5], s[0:7] dmask:0xf dim:3D a16 tfe d16").is_ok());
        assert!(load("v[0:2], [v4, v5], s[0:7] dmask:0xf dim:3D a16 d16").is_err());
        let error = load("v0, [v4, v5], s[0:7] dim:3D").unwrap_err();
        assert!(error.to_string().contains("another number of registers"), "{error}");
    }
}

#[test]
fn a_short_address_may_be_padded_to_eight_registers() {
    let text = "image_sample_d v0, v[0:7], s[0:7], s[0:3] dmask:1 dim:2D";
    assert!(encodes(gfx1100::ARCH, text, "040170f000000000").contains("v[0:5]"));
}

#[test]
fn a_sample_may_have_no_result() {
    let text = "image_sample off, v0, s[0:7], s[0:3] dmask:1 dim:1D";
    encodes(gfx1100::ARCH, text, "00016cf000000000");
    encodes(gfx1201::ARCH, text, "00c046e40000000000000000");
}

#[test]
fn each_item_of_an_address_is_an_operand() {
    let text = "image_bvh8_intersect_ray v[0:9], [v[0:1], v[11:12], v[3:5], v[6:8], v9], s[0:3]";
    let instruction = gfx1201::ARCH.parse(text).unwrap();
    let changed = instruction.operands().filter(|it| it.access == Access::ReadWrite);
    assert_eq!(changed.map(|it| it.operand.to_string()).collect::<Vec<_>>(), ["v[3:5]", "v[6:8]"]);
}

#[test]
fn a_buffer_format_may_be_given_in_parts() {
    let load = "tbuffer_load_format_x v0, off, s[0:3], s0 format:";
    let parts = format!("{load}[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]");
    let whole = format!("{load}[BUF_FMT_32_FLOAT]");
    assert_eq!(encodes(gfx1100::ARCH, &parts, "0000b0e800000000"), whole);
    assert_eq!(encodes(gfx1201::ARCH, &parts, "000020c40000000b00000000"), whole);
}

#[test]
fn counters_are_read_in_both_styles() {
    let text = "s_waitcnt vmcnt(1) expcnt(2) lgkmcnt(3)";
    assert_eq!(encodes(gfx1100::ARCH, "s_waitcnt .Vmcnt_1_Expcnt_2_Lgkmcnt_3", "320489bf"), text);
}

#[test]
fn a_wave_of_64_lanes_has_wider_masks_narrower_matrices_and_no_pairs() {
    let arch = wave64(gfx1201::ARCH);
    assert!(arch.parse("v_cmp_eq_u32 vcc, v0, v1").is_ok());
    assert!(arch.parse("v_cmp_eq_u32 vcc_lo, v0, v1").is_err());
    let sparse = "v_swmmac_f32_16x16x32_f16 v[0:3], v[4:5], v[8:11], v20 index_key:3";
    both_ways(arch, sparse, "005850cc0411521c");
    let sparse = "v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[12:19], v20 index_key:3";
    assert_eq!(refused(gfx1201::ARCH, sparse), ErrorKind::Illegal);

    let pair = "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2";
    both_ways(gfx1201::ARCH, pair, "010110ca02010000");
    assert_eq!(refused(arch, pair), ErrorKind::Illegal);
}

#[test]
fn gfx1150_adds_scalar_floats_and_scalar_sources_beside_dpp() {
    let later = Arch::by_name("gfx1151").unwrap();
    for (text, hex) in [
        ("s_min_f32 s0, s1, s2", "010200a1"),
        ("v_dot2_f32_f16_e64_dpp v0, v127, s0, v0 row_share:0", "004013ccfa00001c7f5001ff"),
    ] {
        encodes(later, text, hex);
        assert!(gfx1100::ARCH.parse(text).is_err());
    }
}

#[test]
fn each_sort_of_load_has_its_counter() {
    let counters = |arch: &'static Arch, text| arch.parse(text).unwrap().counters().to_vec();
    let sample = "image_sample v0, v0, s[0:7], s[0:3] dmask:1 dim:1D";
    assert_eq!(counters(gfx1201::ARCH, sample), ["samplecnt"]);
    assert_eq!(counters(gfx1100::ARCH, sample), ["vmcnt"]);
    let atomic = "global_atomic_add_u32 v0, v1, v2, s[0:1] glc";
    assert_eq!(counters(gfx1100::ARCH, atomic), ["vmcnt"]);
    assert_eq!(counters(gfx1100::ARCH, "global_atomic_add_u32 v1, v2, s[0:1]"), ["vscnt"]);
    assert_eq!(counters(gfx1100::ARCH, "ds_add_u32 v0, v1 gds"), ["lgkmcnt", "expcnt"]);
}
