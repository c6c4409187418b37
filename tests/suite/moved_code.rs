//! What must hold once passes have moved code: addresses, branches, data, lines and tokens.

use isaform::Arch;
use isaform::asm::{Assembler, Format};
use isaform::object::{Object, Target};

use crate::support::{isaform, output, refusal};

fn passes(arch: &str, passes: &str, source: &str) -> String {
    output(&["ir", "--arch", arch, "--passes", passes], source)
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).collect()
}

/// Each instruction of the assembled source, with its offset.
fn code(arch: &str, source: &str) -> Vec<(i64, isaform::Instruction)> {
    let assembler = Assembler::new().target(Target::parse(arch).unwrap());
    let bytes = assembler.emit("k.s", source, Format::Raw).unwrap().output;
    let decoded = Arch::by_name(arch).unwrap().decoder(&bytes);
    decoded.filter_map(|it| Some((it.offset as i64, it.instruction?))).collect()
}

/// The mnemonic at the address that the code works out: the end of its read of the program counter,
/// plus the numbers in its first addition.
fn aimed_at(arch: &str, source: &str) -> String {
    let code = code(arch, source);
    let with_role = |roles: &[&str]| {
        code.iter()
            .find(|(_, it)| it.opcode().role().is_some_and(|it| roles.contains(&it)))
            .unwrap()
    };
    let (start, anchor) = with_role(&["get_pc", "add_pc"]);
    let (_, addition) = with_role(&["add_signed", "add_low", "add_wide", "add_pc"]);
    let numbers = addition.operands().map(|it| match it.operand.value {
        isaform::Value::Integer(number) => i64::from(number as i32),
        _ => 0,
    });
    let address = start + anchor.len() as i64 + numbers.sum::<i64>();
    let after = code.iter().skip_while(|(offset, _)| *offset != address);
    let mut work = after.map(|(_, it)| it.opcode()).filter(|it| !it.is(isaform::Class::Wait));
    work.next().unwrap_or_else(|| panic!("{address} is no instruction of\n{source}")).to_string()
}

#[test]
fn an_address_from_the_program_counter_follows_its_target() {
    let between = "ds_load_b32 v1, v0\nv_mov_b32 v2, v1\n";
    let pair =
        |low: &str, high: &str| format!("s_add_u32 s0, s0, {low}\ns_addc_u32 s1, s1, {high}");
    for (arch, start, sum) in [
        ("gfx1100", "", pair("24", "0")),
        ("gfx1100", "", pair("lit(28)", "0")),
        ("gfx1100", "", pair("goal+4", "0")),
        ("gfx1100", "", pair("goal@rel32@lo+4", "goal@rel32@hi+12")),
        ("gfx1100", "", format!("base:\n{}", pair("(goal-base)&4294967295", "(goal-base)>>32"))),
        ("gfx1100", "base:", pair("goal-base-4", "0")),
        ("gfx1100", "base:", pair("base-.+32", "0")),
        ("gfx1100", "", format!("s_add_i32 s2, goal, 4\n{}", pair("s2", "0"))),
        ("gfx1250", "", "s_add_nc_u64 s[0:1], s[0:1], 20".into()),
        ("gfx1250", "", "s_add_nc_u64 s[0:1], s[0:1], goal@rel64+4".into()),
    ] {
        let source = format!(
            "s_mov_b32 s9, 0\n{start}s_getpc_b64 s[0:1]\n{sum}\ns_setpc_b64 s[0:1]\n{between}goal: s_endpgm"
        );
        assert_eq!(aimed_at(arch, &source), "s_endpgm", "{source}");
        let once = passes(arch, "all", &source);
        for moved in [&once, &passes(arch, "all", &once)] {
            assert_eq!(aimed_at(arch, moved), "s_endpgm", "{moved}");
        }
    }
    let far = format!("s_add_pc_i64 12\n{between}s_endpgm");
    assert_eq!(aimed_at("gfx1250", &passes("gfx1250", "all", &far)), "s_endpgm");
}

#[test]
fn any_code_may_go_between_the_program_counter_and_its_addends() {
    for count in [0, 1, 5, 100] {
        let between = "v_mov_b32 v9, v8\n".repeat(count);
        let [low, high] = [4, 12].map(|addend| addend + 4 * count);
        let source = format!(
            "ds_read_b32 v8, v4\ns_getpc_b64 s[0:1]\n{between}s_add_u32 s0, s0, tab@rel32@lo+{low}
            s_addc_u32 s1, s1, tab@rel32@hi+{high}\nds_read_b32 v3, v4\ns_endpgm"
        );
        let moved = passes("gfx942", "all", &source);
        assert!(count > 0 || moved.contains("lo+4\n") && moved.contains("hi+12\n"), "{moved}");
        let anchor = code("gfx942", &moved.replace("s_endpgm", "tab: s_endpgm"));
        let anchor = anchor.iter().find(|it| it.1.opcode().role() == Some("get_pc")).unwrap().0 + 4;
        let file = isaform(&["asm", "--arch", "gfx942", "--emit", "o"], &moved).stdout;
        let relocations = &Object::read(&file).unwrap().sections[0].relocations;
        let aims: Vec<_> =
            relocations.iter().map(|it| anchor + it.addend - it.offset as i64).collect();
        assert_eq!(aims, [0, 0], "{moved}");
    }
}

#[test]
fn what_counts_on_places_in_an_unknown_way_is_refused_at_its_line() {
    for (source, line) in [
        ("s_getpc_b64 s[0:1]\ns_load_b32 s2, s[0:1], 16\ns_endpgm", 1),
        ("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s5\ns_addc_u32 s1, s1, 0\ns_endpgm", 1),
        ("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 0x4000\ns_addc_u32 s1, s1, 0\ns_endpgm", 2),
        ("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, n\ns_addc_u32 s1, s1, 0\ns_endpgm\n.set n, 12", 2),
        ("s_nop 0\ns_add_pc_i64 s[2:3]\ns_endpgm", 2),
        ("s_getpc_b64 s[0:1]\ns_mov_b64 s[2:3], s[0:1]\ns_setpc_b64 s[2:3]", 1),
        ("s_getpc_b64 s[0:1]\ns_mov_b64 s[2:3], s[0:1]\ns_endpgm\n.long 7", 1),
        (".type g,@function\ns_branch g\ng: s_endpgm", 2),
        (".type g,@function\nds_load_b32 v1, v0\ng: s_endpgm", 2),
        ("ds_load_b32 v1, v0\n.section .text.b,\"ax\"\ns_endpgm\n.text\ns_endpgm", 1),
        ("s_nop 0\n.org 64\ns_endpgm", 2),
        ("s_mov_b32 s0, lit(0)\n.reloc .-4, R_AMDGPU_ABS32, x\ns_endpgm", 2),
        ("s_nop 0\n.4byte 0xffffffff\ns_endpgm", 2),
        ("s_cbranch_scc0 on\ns_endpgm\non: .octa -1", 3),
        (".type f,@function\nf: s_branch in\n.type g,@function\ng: s_nop 0\nin: s_endpgm", 2),
        ("\"st.s_nop\"(0)\n\"st.asm_directive\"(IF, \".if 0\")\n\"st.s_nop\"(0)", 2),
    ] {
        let message = refusal(&["ir", "--passes", "all"], source);
        assert!(message.contains(&format!("<stdin>:{line}:")), "{message}");
    }
}

#[test]
fn what_moving_code_cannot_harm_is_not_refused() {
    for source in [
        "s_getpc_b64 s[0:1]\ns_prefetch_inst s[0:1], 0x100, null, 4\ns_endpgm",
        "s_getpc_b64 s[0:1]\nv_writelane_b32 v0, s0, 1\ns_endpgm",
        "s_getpc_b64 s[0:1]\ns_mov_b32 s1, 0\ns_load_b32 s2, s[4:5], s1\ns_endpgm",
        ".type g,@function\ns_cbranch_scc0 g\ns_endpgm\ng: s_setpc_b64 s[30:31]",
        "s_getpc_b64 s[0:1]\ns_mov_b32 s0, s4\ns_load_b32 s2, s[0:1], 16\ns_endpgm",
        "s_getpc_b64 s[0:1]\nat: s_sub_u32 s0, s0, at-top\ns_subb_u32 s1, s1, 0\ntop: s_endpgm",
        ".data\n.long -1\n.text\ns_nop 0\n.rodata\n.org 8\n.text\n.p2align 4\ns_endpgm\n.long -1",
    ] {
        for kind in ["asm", "ir"] {
            let moved = output(&["ir", "--passes", "all", "--emit", kind], source);
            assert!(passes("gfx1250", "all", &moved).contains("s_endpgm"));
        }
    }
}

#[test]
fn a_jump_through_a_table_carries_what_is_pending() {
    let source =
        "ds_load_b32 v1, v0\ns_setpc_b64 s[4:5]\nx: v_mov_b32 v2, v1\ns_endpgm\n.rodata\n.quad x";
    assert!(passes("gfx1250", "waits", source).contains("s_wait_dscnt"));
}

#[test]
fn instructions_written_as_data_are_understood_in_any_spelling() {
    for data in [
        ".4byte 0xbf860000",
        ".LONG 0xbf860000",
        ".2byte 0\n.hword 0xbf86",
        r#".ascii "\0\0\x86\xbf""#,
    ] {
        let source = format!("v_mov_b32 v300, v1\n{data}\nv_mov_b32 v300, v1\ns_endpgm");
        let moved = passes("gfx1250", "all", &source);
        let listing =
            output(&["disasm", "--raw"], isaform(&["asm", "--emit", "bin"], moved).stdout);
        assert_eq!(listing.matches("/*v300*/").count(), 2, "{listing}");
        assert!(
            String::from_utf8(isaform(&["check"], &source).stderr).unwrap().contains("not checked")
        );
    }
    let load = passes("gfx1250", "waits", ".quad 0x01000000d8d80000\nv_mov_b32 v2, v1");
    assert_eq!(lines(&load)[..2], ["ds_load_b32 v1, v0", "s_wait_dscnt 0x0"]);
}

#[test]
fn a_setting_of_high_bits_never_follows_a_write_to_the_mode() {
    let source =
        "v_mov_b32 v300, 0\ns_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 0\nv_mov_b32 v301, 0";
    for (list, before) in
        [("all", ""), ("vgpr-msb", ""), ("vgpr-msb", "v_exp_f32 v1, v2\nv_mov_b32 v3, v1\n")]
    {
        let moved = passes("gfx1250", list, &format!("{before}{source}"));
        let after = lines(&moved).into_iter().skip_while(|line| !line.starts_with("s_setreg"));
        assert_eq!(
            after.skip(1).take(2).map(|line| &line[..5]).collect::<Vec<_>>(),
            ["s_nop", "s_set"]
        );
    }
}

/// Where the branch at `offset` leads, through any unconditional ones.
fn follow(code: &[(i64, isaform::Instruction)], mut offset: i64) -> String {
    let at = |offset| code[code.binary_search_by_key(&offset, |it| it.0).unwrap()].1;
    loop {
        offset += at(offset).branch_offset().unwrap();
        if at(offset).opcode().role() != Some("branch") {
            return at(offset).to_string();
        }
    }
}

#[test]
fn a_branch_that_is_pushed_out_of_reach_is_lengthened() {
    // The loop takes nearly all of a branch's reach, and each round of it gets a wait.
    let half = ".rept 5450\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.endr";
    // After a branch, a relay needs no step over it.
    for (arch, middle) in [("gfx942", ""), ("gfx1250", "s_branch on // here\non: v_mov_b32 v3, v1")]
    {
        let body = format!("{half}\n{middle}\n{half}");
        let source = format!(
            "top: s_mov_b32 s0, 1\ns_cbranch_scc0 out\n{body}\ns_cbranch_vccz top\nout: s_mov_b32 s0, 2"
        );
        let code = code(arch, &passes(arch, "waits", &source));
        let conditional = code.iter().filter(|it| it.1.opcode().is(isaform::Class::Conditional));
        let targets: Vec<_> = conditional.map(|it| follow(&code, it.0)).collect();
        let relays = code.iter().filter(|it| it.1.opcode().role() == Some("branch")).count();
        assert!(if middle.is_empty() { relays > 2 } else { relays == 1 + 2 }, "{relays}");
        assert_eq!(targets, ["s_mov_b32 s0, 2", "s_mov_b32 s0, 1"]);
    }
}

#[test]
fn a_source_line_travels_with_its_instruction() {
    let source = ".file 1 \"k.py\"\n.loc 1 1 0 prologue_end\nv_mov_b32 v1, v2\nv_mov_b32 v3, v1
        .loc 1 2 0 is_stmt 0\nds_load_b32 v4, v0\n.loc 1 3 0\nds_load_b32 v5, v1\nv_mov_b32 v6, v3\ns_endpgm";
    let moved = passes("gfx1250", "schedule", source);
    assert_eq!(lines(&moved).iter().find(|it| !it.starts_with('.')), Some(&"v_mov_b32_e32 v1, v2"));
    // The listing has what the table says of each instruction.
    let rows = |source: &str| {
        let listing = output(&["disasm"], isaform(&["asm", "--emit", "o"], source).stdout);
        let (mut line, mut is_stmt, mut rows) = (String::new(), true, Vec::new());
        for text in lines(&listing) {
            if let Some(loc) = text.strip_prefix(".loc 1 ") {
                is_stmt = if loc.contains("is_stmt") { loc.contains("is_stmt 1") } else { is_stmt };
                line = loc[..1].into();
            } else if !text.is_empty() && !text.starts_with('.') {
                rows.push((text.to_owned(), line.clone(), is_stmt));
            }
        }
        rows
    };
    let (mut before, mut after) = (rows(source), rows(&moved));
    assert_ne!(before, after);
    before.sort();
    after.sort();
    assert_eq!(before, after);
    assert_eq!(moved.matches("prologue_end").count(), 1);
}

#[test]
fn tokens_are_read_from_comments_and_written_back() {
    let source = |load| {
        format!("ds_store_b32 v0, v1 // st.token:3\nds_load_b32 v2, v3 // {load}\nv_mov_b32 v4, v2")
    };
    let is_load_first =
        |load| passes("gfx1250", "schedule", &source(load)).starts_with("    ds_load");
    assert!(is_load_first("st.token:4") && is_load_first("next tile, st.token:4,5"));
    assert!(
        !is_load_first("st.token:4,3") && !is_load_first("st.token:x") && !is_load_first("none")
    );
    let text = output(&["ir", "--comment-column", "0"], source("next tile, st.token:5,4"));
    assert!(text.contains("v1 // st.token:3\n") && text.contains("// st.token:4,5, next tile\n"));
    assert_eq!(output(&["ir", "--comment-column", "0"], &text), text);
    assert!(output(&["ir", "--emit", "ir"], &text).contains("tokens = [4, 5]"));
    let remark = output(&["ir"], r#"v2 = "st.ds_load_b32"(v3) { comment = "not st.token:7" }"#);
    assert!(!output(&["ir", "--emit", "ir"], remark).contains("tokens"));
}

#[test]
fn the_entry_sequence_is_inserted_once_and_stays_in_place() {
    let sequence =
        ["s_mov_b64 s[64:65], 0", "v_nop", "global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE"];
    let example = crate::objects::EXAMPLE;
    let bare: String = example
        .split_inclusive('\n')
        .filter(|it| {
            !sequence.iter().any(|own| it.contains(&own[..5]) && it.contains(&own[own.len() - 5..]))
        })
        .collect();
    let warnings = |source: &str| isaform(&["asm", "--emit", "co"], source).stderr;
    assert!(!warnings(&bare).is_empty());
    let mended = passes("gfx1250", "entry,entry,all", &bare);
    assert_eq!(
        (warnings(&mended), mended.matches(sequence[2]).count()),
        (Vec::new(), 1),
        "{mended}"
    );
    let looped = passes(
        "gfx1250",
        "entry,all",
        "top: global_load_b32 v0, v4, s[0:1]\ns_cbranch_scc0 top\ns_endpgm",
    );
    assert_eq!(lines(&looped)[..4], [&sequence[..], &["top:"]].concat());
    assert_eq!(lines(&passes("gfx1201", "entry", "s_endpgm")), ["s_endpgm"]);
}

#[test]
fn input_past_the_limit_is_refused() {
    let many = ".rept 8000000\ns_nop 0\n.endr";
    let ir = "\"st.s_nop\"(0)\n".repeat(1001);
    let object = isaform(&["asm", "--emit", "o"], ".fill 1001, 4, 0xbf800000").stdout;
    for input in [many.as_bytes(), ir.as_bytes(), &object] {
        let message = refusal(&["check", "--max-lines", "1000"], input);
        assert_eq!(message.matches("more than 1000 lines").count(), 1, "{message}");
    }
}
