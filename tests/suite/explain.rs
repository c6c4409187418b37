//! `explain`, `list`, completions and help.

use isaform::ARCHITECTURES;
use isaform::explain::Explanation;
use isaform::testing::{Form, Spare, distinct};
use serde_json::{Value, json};

use crate::support::{output, refusal};

fn explained(what: &str) -> Value {
    serde_json::from_str(&output(&["explain", "--json", what], "")).unwrap()
}

#[test]
fn text_and_bytes_are_explained_alike() {
    let load = explained("global_load_b64 v[2:3], v0, s[4:5] offset:-16");
    assert_eq!(explained(load["bytes"].as_str().unwrap()), load);
    assert_eq!(load["reads"], json!(["v0", "s[4:5]", "exec"]));
    assert_eq!(load["writes"], json!(["v[2:3]"]));
    assert_eq!(load["counters"], json!(["xcnt", "loadcnt"]));
    assert_eq!(load["aliases"], json!(["global_load_dwordx2"]));
    let bits = load["encodings"][0]["bits"].as_array().unwrap();
    assert!(bits.contains(&json!({ "name": "vdst", "low": 32, "width": 8, "value": 2 })));
    assert!(refusal(&["explain", "v_ad_f32"], "").contains("did you mean `v_add_f32`"));
}

#[test]
fn an_immediate_is_broken_into_its_counters() {
    let fields = &explained("s_wait_loadcnt_dscnt 0x102")["encodings"][0]["operands"][0]["fields"];
    assert_eq!(*fields, json!({ "loadcnt": "1", "dscnt": "2", "spare": "0" }));
    assert!(!output(&["explain", "s_nop", "3"], "").contains('\x1b'));
}

#[test]
fn every_mnemonic_has_encodings_and_a_line_that_defines_it() {
    let mut files = std::collections::HashMap::new();
    for arch in distinct(ARCHITECTURES).filter(|arch| arch.is_in_usual_mode()) {
        for opcode in arch.opcodes() {
            let (file, line) = opcode.defined_at();
            let text = files.entry(file).or_insert_with(|| std::fs::read_to_string(file).unwrap());
            let row = text.lines().nth(line as usize - 1).unwrap();
            let name = row.trim_start_matches('"').split(['{', ' ', '.', '"']).next().unwrap();
            assert!(opcode.name().starts_with(name), "{opcode} at {file}:{line}");
            let explanation = Explanation::of_mnemonic(opcode.into());
            assert!(!explanation.encodings.is_empty() && explanation.architectures.contains(&arch));
        }
    }
}

#[test]
fn a_diagram_has_each_bit_once() {
    for arch in distinct(ARCHITECTURES).filter(|arch| arch.is_in_usual_mode()) {
        for form in Form::all(arch).step_by(7) {
            let instruction = form.sample(Spare::Random, 1).unwrap();
            let explanation = Explanation::of_instruction(instruction);
            let runs = &explanation.encodings[0].bits;
            let mut words = [0; isaform::Instruction::MAX_LEN / 4];
            for run in runs {
                words[run.low as usize / 32] += run.value.unwrap() << (run.low % 32);
            }
            let bytes = words.map(u32::to_le_bytes);
            assert_eq!(bytes.as_flattened()[..instruction.len()], *instruction.to_bytes());
            assert_eq!(
                runs.iter().map(|it| it.width as usize).sum::<usize>(),
                8 * instruction.len()
            );
            assert!(explanation.to_string().starts_with(&instruction.to_string()));
        }
    }
}

#[test]
fn lists_have_what_other_commands_take() {
    assert_eq!(output(&["list"], "").lines().count(), ARCHITECTURES.len());
    assert!(output(&["list", "layouts"], "").contains("\nptx.cvt\n"));
    assert_eq!(
        output(&["list", "records", "--json"], ""),
        "[\"amd_kernel_code_t\",\"kernel_descriptor\"]\n"
    );
    assert_eq!(
        output(&["list", "mnemonics"], "").lines().count(),
        isaform::gfx1250::ARCH.opcodes().len()
    );
}

#[test]
fn every_command_has_an_example_and_completes() {
    let (help, script) = (output(&["--help"], ""), output(&["completions", "bash"], ""));
    let lines = help.lines().skip_while(|it| *it != "Commands:").skip(1);
    let commands: Vec<_> = lines
        .filter(|it| !it.starts_with("   "))
        .map_while(|it| it.split_whitespace().next())
        .filter(|it| *it != "help")
        .collect();
    assert!(commands.len() >= 13 && help.contains("Example:"));
    for command in commands {
        let help = output(&[command, "--help"], "");
        assert!(help.split_once("Example:").unwrap().1.contains(&format!("isaform {command}")));
        assert!(script.contains(command));
    }
}
