//! Sorting out what `check` finds: rules, allowing them, several files, JSON and baselines.

use std::collections::HashSet;
use std::fs;

use isaform::ARCHITECTURES;
use isaform::ir::check::Checker;
use serde_json::{Value, json};

use crate::support::isaform;

const HAZARD: &str = "s_mov_b32 m0, 0\nbuffer_load_dword v0, s[0:3], 0 offen lds\n";
const EARLY: &str = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";

/// The status of `check` for gfx942, and all that it prints.
fn check(options: &[&str], source: &str) -> (i32, String) {
    let done = isaform(&[&["check", "--arch", "gfx942"], options].concat(), source);
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

/// The rule and the line of each finding.
fn found(options: &[&str], source: &str) -> Value {
    let report: Value =
        serde_json::from_str(&check(&[&["--json"], options].concat(), source).1).unwrap();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["rule"], it["line"]]))
        .collect()
}

#[test]
fn the_report_ends_with_a_count_for_each_rule() {
    let (status, text) = check(&["--limit", "1"], &(HAZARD.repeat(3) + EARLY));
    assert!(
        text.ends_with("\n      1  error    missing_lgkmcnt\n      3  warning  m0_then_use\n"),
        "{text}"
    );
    // The one that is shown is the error, though it comes last.
    assert!(
        status == 1 && text.starts_with("error: missing wait") && !text.contains("warning: "),
        "{text}"
    );
    let (status, text) = check(&[], HAZARD);
    assert!(
        status == 1 && text.starts_with("warning: hazard") && text.contains("[m0_then_use]\n"),
        "{text}"
    );
    let unordered = "ds_write_b32 v0, v1\ns_barrier";
    assert_eq!(found(&["--strict"], unordered), json!([["memory_order", 2]]));
}

#[test]
fn no_two_rules_of_a_processor_share_a_name() {
    for arch in ARCHITECTURES {
        let rules = Checker::new(arch).rules();
        let names: HashSet<_> = rules.iter().map(|it| &it.name).collect();
        assert!(rules.len() > 5 && names.len() == rules.len(), "{arch}");
    }
}

#[test]
fn a_rule_can_be_allowed_everywhere() {
    let both = format!("{HAZARD}{EARLY}");
    assert_eq!(found(&["--allow", "m0_then_use"], &both), json!([["missing_lgkmcnt", 4]]));
    // The last is another processor's.
    let (status, text) =
        check(&["--allow", "m0_then_use,missing_lgkmcnt", "--allow", "missing_xcnt"], &both);
    assert!(status == 0 && text.contains("no findings in 4 instructions; 2 allowed"), "{text}");
    let (status, text) = check(&["--allow", "m0_then_us"], &both);
    assert!(status == 2 && text.contains("did you mean `m0_then_use`?"), "{text}");
}

#[test]
fn a_comment_allows_one_line() {
    let allowed = |comment: &str| EARLY.replace("v2, v1\n", &format!("v2, v1 {comment}\r\n"));
    for comment in [
        "// isaform: allow(missing_lgkmcnt)",
        "; it has landed. isaform: allow(m0_then_use, missing_lgkmcnt)",
    ] {
        assert_eq!(found(&[], &(allowed(comment) + EARLY)), json!([["missing_lgkmcnt", 4]]));
    }
    assert_eq!(check(&[], &allowed("// isaform: allow(missing_vmcnt)")).0, 1);
    let (status, text) = check(&[], &allowed("// isaform: allow(missing_lgkcnt)"));
    assert!(status == 1 && text.contains("warning: there is no rule `missing_lgkcnt`"), "{text}");
    let comment = "// isaform: allow(missing_lgkmcnt)";
    let in_body = format!(".macro m\n{}.endm\nm\nm\n", allowed(comment));
    assert_eq!(found(&[], &in_body), json!([]));
    let at_call = format!(".macro m\n{EARLY}.endm\nm {comment}\nm\n");
    assert_eq!(found(&[], &at_call).as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [("a.s", EARLY), ("b.s", "nonsense"), ("c.s", "s_endpgm"), ("d.s", EARLY)].map(
        |(name, text)| {
            fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).to_str().unwrap().to_owned()
        },
    );
    let paths = paths.each_ref().map(|it| &**it);
    let (status, text) = check(&paths, "");
    assert!(
        status == 1
            && text.contains("2 findings in 3 files; 1 could not be checked\n      2  error"),
        "{text}"
    );
    assert_eq!((check(&paths[1..3], "").0, check(&[paths[2]; 2], "").0), (1, 0));
    let done = isaform(&[&["check", "--arch", "gfx942", "--json"][..], &paths].concat(), "");
    let report: Value = serde_json::from_slice(&done.stdout).unwrap();
    assert_eq!(
        report["rules"],
        json!([{ "name": "missing_lgkmcnt", "severity": "error", "count": 2 }])
    );
    let (finding, files) = (&report["findings"][1], report["files"].as_array().unwrap());
    assert_eq!([&finding["file"], &finding["earlier"]["line"]], [&json!(paths[3]), &json!(1)]);
    assert_eq!(finding["mend"], json!(["s_waitcnt lgkmcnt(0)"]));
    assert!(files.iter().map(|it| it["checked"] == true).eq([true, false, true, true]));
}

#[test]
fn a_baseline_leaves_what_a_patch_has_added() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.co");
    let options = ["--baseline", path.to_str().unwrap()];
    let clean = HAZARD.replacen('\n', "\ns_nop 0\n", 1);
    let program = |parts: [&str; 3]| {
        format!("top:\n{}s_cbranch_scc0 top\ns_endpgm", parts.join("s_sleep 1\n"))
    };
    let old = program([HAZARD, &clean, HAZARD]);
    fs::write(&path, isaform(&["asm", "--arch", "gfx942", "--emit", "co"], &old).stdout).unwrap();

    let (status, text) = check(&options, &format!("s_nop 0\n{}", old.replace("top", "other")));
    assert!(
        status == 0 && text.contains("no new findings") && text.contains("2 in the baseline"),
        "{text}"
    );
    // The new one is told from its twins, even where one of those has been mended.
    assert_eq!(found(&options, &program([HAZARD; 3])), json!([["m0_then_use", 6]]));
    assert_eq!(found(&options, &program([&clean, HAZARD, HAZARD])), json!([["m0_then_use", 7]]));
    assert_eq!(found(&options, &old.replacen("offen", "offen offset:4", 1)), json!([]));
    assert_eq!(found(&options, &old.replace("s_endpgm", EARLY)), json!([["missing_lgkmcnt", 13]]));

    fs::write(&path, crate::objects::EXAMPLE).unwrap();
    let done = isaform(&["check", options[0], options[1]], crate::info::PRODUCT);
    assert!(String::from_utf8(done.stderr).unwrap().contains("the baseline is for gfx1250"));
}
