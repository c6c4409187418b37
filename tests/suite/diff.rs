//! `diff`: changes show, and what only follows from them does not.

use std::fs;

use isaform::asm::{Assembler, Format};
use isaform::info::{Diff, Side};
use isaform::object::Object;

use crate::info::{PRODUCT, kernel};
use crate::support::isaform;

fn relocatable(source: &str) -> Object {
    Assembler::new().keep_labels().assemble("test.s", source).unwrap().output
}

fn linked(source: &str) -> Object {
    Object::read(&Assembler::new().emit("test.s", source, Format::Loadable).unwrap().output)
        .unwrap()
}

/// The lines that were removed and added, each with its sign.
fn changed(old: &Object, new: &Object) -> Vec<String> {
    let diff = Diff::new(old, new).unwrap().to_string();
    let lines = diff.lines().filter(|it| it.starts_with(['-', '+']));
    lines.map(|it| format!("{}{}", &it[..1], it[1..].trim_start())).collect()
}

#[test]
fn two_inserted_instructions_are_two_lines_wherever_they_go() {
    let (old, lines) = (linked(PRODUCT), Vec::from_iter(PRODUCT.lines()));
    let places =
        (0..lines.len()).filter(|&it| lines[it].starts_with("\ts_") || lines[it].starts_with(".L"));
    let places: Vec<_> = places.collect();
    assert!(places.len() > 15);
    for (&first, &second) in places.iter().zip(places.iter().rev()) {
        let mut new = lines.clone();
        // Both are like instructions that are there already.
        new.insert(first.max(second), "s_barrier");
        new.insert(first.min(second), "s_waitcnt lgkmcnt(0)");
        let new = new.join("\n").replace(".Lstep", "renamed");
        for new in [linked(&new), relocatable(&new)] {
            assert_eq!(
                changed(&old, &new),
                ["+s_waitcnt lgkmcnt(0)", "+s_barrier"],
                "{first} {second}"
            );
        }
    }
}

#[test]
fn a_branch_differs_only_if_it_leads_elsewhere() {
    let new = PRODUCT.replace("s_cbranch_scc1 .Lstep", "s_cbranch_scc1 .Lrow");
    let lines = changed(&relocatable(PRODUCT), &relocatable(&new));
    assert_eq!(lines, ["-s_cbranch_scc1 .Lstep", "+s_cbranch_scc1 .Lrow"]);
    // The label has kept its name, and moved.
    let [old, new] =
        ["s_nop 1\nl: s_nop 2\ns_nop 3\ns_nop 4", "s_nop 1\ns_nop 2\ns_nop 3\nl: s_nop 4"];
    let [old, new] =
        [old, new].map(|it| relocatable(&kernel(&format!("s_cbranch_scc0 l\n{it}\ns_endpgm"))));
    assert_eq!(changed(&old, &new), ["-s_cbranch_scc0 l.old", "+s_cbranch_scc0 l"]);
    let [old, new] = [3, 4].map(|it| {
        linked(&kernel(&format!("s_cbranch_scc0 {it}\n.rept 5\ns_nop 0\n.endr\ns_endpgm")))
    });
    assert!(!Diff::new(&old, &new).unwrap().is_empty());
}

#[test]
fn addresses_and_padding_make_no_difference() {
    let source = |first: &str, entry: u32| {
        let address = |name: &str, add: u32| {
            let (low, high) = (add + 4, add + 12);
            format!(
                "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {name}@rel32@lo+{low}\ns_addc_u32 s5, s5, {name}@rel32@hi+{high}"
            )
        };
        let (table, function) = (address("table", entry), address("f", 0));
        kernel(&format!(
            "{table}\n{first}\n{function}\ns_swappc_b64 s[30:31], s[4:5]\ns_endpgm\n.p2align 6
            .type f,@function\nf: s_setpc_b64 s[30:31]\n.rodata\ntable: .fill 64"
        ))
    };
    let old = linked(&source("", 0));
    assert!(Diff::new(&old, &relocatable(&source("", 0))).unwrap().is_empty());
    assert_eq!(
        changed(&old, &linked(&source(".rept 20\ns_sleep 1\n.endr", 0))),
        ["+s_sleep 1"; 20]
    );
    assert!(
        changed(&old, &linked(&source("", 16))).contains(&"+s_add_u32 s4, s4, table+16".into())
    );
    let callee = Diff::new(&old, &linked(&source("", 0).replace("f: ", "f: s_nop 0\n"))).unwrap();
    let [function] = &callee.functions[..] else { panic!("{callee}") };
    assert_eq!(
        (function.new_name.as_deref(), Vec::from_iter(function.lines(Side::New))),
        (Some("f"), vec!["s_nop 0"])
    );
}

#[test]
fn code_for_different_processors_is_compared_as_text() {
    let [old, new] = ["gfx942", "gfx1250"].map(|arch| {
        let target = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{arch}\"");
        let own = if arch == "gfx942" { "s_barrier" } else { "" };
        relocatable(&format!("{target}\nl: s_mov_b32 s0, 1\n{own}\ns_cbranch_scc0 l\ns_endpgm"))
    });
    assert_eq!(changed(&old, &new), ["-s_barrier"]);
}

#[test]
fn the_descriptor_and_the_figures_are_compared() {
    let new = PRODUCT.replace("16384", "32768").replace(".name: rows", ".name: height");
    let new = new.replace(".Lstep:", ".Lstep: ds_read_b32 v12, v0");
    let text = Diff::new(&linked(PRODUCT), &relocatable(&new)).unwrap().to_string();
    for line in [
        "descriptor group_segment_fixed_size: 16384 -> 32768",
        "metadata .group_segment_fixed_size: 16384 -> 32768",
        "argument at 0x10: rows, by_value, 4 bytes -> height, by_value, 4 bytes",
        "occupancy: 4 -> 2",
        "vgprs used: 12 -> 13",
        "loop .Lstep lds_load bytes: 2048 -> 2304",
    ] {
        assert!(text.contains(&format!("\n  {line}\n")), "{line}:\n{text}");
    }
}

#[test]
fn the_status_says_whether_they_differ() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.s");
    let run = |old: &str, new: &str, options: &[&str]| {
        fs::write(&path, old).unwrap();
        let done = isaform(&[&["diff", path.to_str().unwrap(), "-"], options].concat(), new);
        (
            done.status.code().unwrap(),
            String::from_utf8([done.stdout, done.stderr].concat()).unwrap(),
        )
    };
    let renamed = PRODUCT.replace("tile_product", "other");
    assert_eq!(run(PRODUCT, &renamed, &[]), (0, String::new()));
    assert_eq!(run(PRODUCT, &renamed, &["--kernel", "tile_product", "--kernel", "other"]).0, 0);
    let cases = [
        (run(PRODUCT, &PRODUCT.replace("s_nop 7", "s_nop 6"), &[]), "1 line added, 1 removed"),
        (
            run(PRODUCT, &renamed, &["--kernel", "tile_product"]),
            "in the second: there is no kernel",
        ),
        (run("s_nop 0", "s_nop 1", &[]), "neither has a kernel"),
        (run(PRODUCT, "", &[]), "tile_product (only in the first)"),
        (run("", "", &[]), "neither has any code"),
    ];
    for ((status, text), part) in cases {
        assert!(status == 1 && text.contains(part), "{part}: {text}");
    }
    assert_eq!(isaform(&["diff", "-", "-"], "").status.code(), Some(2));
}
