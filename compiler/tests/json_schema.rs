//! `docs/definitions.schema.json` is what the types give. To write it anew, set `ISAFORM_RECORD`.
#![cfg(feature = "schemars")]

use std::{env, fs};

#[test]
fn the_schema_is_current() {
    let (path, schema) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/definitions.schema.json"),
        isaform_compiler::json_schema(),
    );
    if env::var_os("ISAFORM_RECORD").is_some() {
        fs::write(path, &schema).unwrap();
    }
    assert!(schema.contains("\"folds_sign\""));
    assert!(
        schema == fs::read_to_string(path).unwrap(),
        "docs/definitions.schema.json is out of date"
    );
}
