//! LLVM 24's language and encodings, beside LLVM 22's.
//!
//! Each `.o` in `tests/programs/llvm24` is what the LLVM 24 in Triton 3.9 made of the `.s` beside it.

use std::fs;

use isaform::asm::listing::Options;
use isaform::asm::{Assembler, Format};
use isaform::object::{Object, Target};

use crate::listings::whole;
use crate::programs::{assert_same_object, relisted};
use crate::support::{isaform, output, refusal};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/llvm24");
const MULTIPLY: &str = "v_mul_lo_u32 v0, v1, v2";
const OLD_BITS: &str = "00002cd701050200";
const NEW_BITS: &str = "00002cd701050202";

/// Each source, and LLVM's object.
fn recorded() -> [(&'static str, String, Vec<u8>); 3] {
    ["functions", "frames", "lines"].map(|name| {
        let source = fs::read_to_string(format!("{FOLDER}/{name}.s")).unwrap();
        (name, source, fs::read(format!("{FOLDER}/{name}.o")).unwrap())
    })
}

fn code(arguments: &[&str], source: &str) -> String {
    let output = isaform(&[&["asm", "--emit", "bin"], arguments].concat(), source);
    assert!(output.status.success(), "{output:?}");
    isaform::text::Hex(output.stdout).to_string()
}

fn flags(file: &[u8]) -> u32 {
    u32::from_le_bytes(file[48..52].try_into().unwrap())
}

#[test]
fn sources_give_the_recorded_objects() {
    for (name, source, theirs) in recorded() {
        let ours = Assembler::new().emit(name, &source, Format::Relocatable).unwrap();
        assert!(ours.warnings.is_empty(), "{name}: {}", ours.warnings);
        assert_same_object(&ours.output, &theirs, name);
        assert_eq!(flags(&ours.output), flags(&theirs), "{name}");
    }
}

#[test]
fn a_listing_follows_the_edition_that_made_its_object() {
    let [(name, _, file), ..] = recorded();
    let (listing, _) = whole(&Object::read(&file).unwrap(), Options::default());
    assert!(listing.starts_with("\t.amdgcn_target \"amdgpu12.50-amd-amdhsa-unknown-gfx1250\"\n"));
    assert!(listing.contains(MULTIPLY) && !listing.contains("spare:"), "{listing}");
    let again = relisted(&file, Format::Relocatable);
    assert_same_object(&again, &file, name);
    assert_eq!(flags(&again), 0x449);
}

#[test]
fn the_target_id_picks_the_encodings_unless_an_option_does() {
    let with_id = |id: &str| format!(".amdgcn_target \"{id}\"\n{MULTIPLY}");
    let old = with_id("amdgcn-amd-amdhsa--gfx1100");
    let new = with_id("amdgpu11.00-amd-amdhsa-unknown-gfx1100");
    assert_eq!(
        [code(&[], MULTIPLY), code(&[], &old), code(&[], &new)],
        [OLD_BITS, OLD_BITS, NEW_BITS]
    );
    assert_eq!(code(&["--llvm", "24"], &old), NEW_BITS);
    assert_eq!(code(&["--llvm", "22"], &new), OLD_BITS);
    assert_eq!(output(&["encode", "--llvm", "24"], MULTIPLY).trim(), NEW_BITS);
    assert_eq!(output(&["decode", "--llvm", "24"], NEW_BITS).trim(), MULTIPLY);
    assert_eq!(isaform(&["encode", "--llvm", "23"], MULTIPLY).status.code(), Some(2));
}

#[test]
fn a_stored_listing_keeps_its_bytes() {
    let stored = format!("{MULTIPLY} spare:0x200000000000000");
    assert_eq!(code(&[], &stored), NEW_BITS);
    assert_eq!(output(&["decode"], NEW_BITS).trim(), stored);
}

#[test]
fn raw_code_of_either_edition_or_both_comes_back() {
    for hex in [OLD_BITS.into(), NEW_BITS.into(), [NEW_BITS, OLD_BITS, NEW_BITS].concat()] {
        let bytes = isaform::text::parse_hex(&hex).unwrap();
        for option in [&[][..], &["--llvm", "22"], &["--llvm", "24"]] {
            let listing = output(&[&["disasm", "--raw"], option].concat(), &bytes);
            assert_eq!(code(&[], &listing), hex, "{listing}");
            let is_plain = option.is_empty() && bytes.len() == 8;
            assert!(!is_plain || !listing.contains("spare:"), "{listing}");
        }
    }
}

#[test]
fn an_object_comes_back_through_a_listing_in_the_other_edition() {
    let [(_, _, file), ..] = recorded();
    let listing = output(&["disasm", "--llvm", "22"], &file);
    assert!(listing.contains("spare:"), "{listing}");
    let again = Assembler::new().emit("listing", &listing, Format::Relocatable).unwrap().output;
    assert_same_object(&again, &file, "the listing for LLVM 22");
}

#[test]
fn new_target_ids_come_back_and_must_agree_with_themselves() {
    for id in [
        "amdgpu9.42-amd-amdhsa-unknown-gfx942:sramecc+:xnack-",
        "amdgpu12.01-amd-amdhsa-unknown-gfx1201",
    ] {
        assert_eq!(Target::parse(id).unwrap().to_string(), id);
    }
    let wrong = ".amdgcn_target \"amdgpu9.50-amd-amdhsa-unknown-gfx942\"";
    assert!(refusal(&["asm", "--emit", "o"], wrong).contains("9.42"));
}
