//! Each folder in `refused/` has faults, and the file beside it has their messages. To record new
//! ones, set `ISAFORM_RECORD`.

use std::path::Path;
use std::{env, fs};

use isaform_compiler::{Source, compile};

#[test]
fn faulty_definitions_get_their_messages() {
    let base = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/refused");
    let paths = fs::read_dir(&base).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = paths.filter(|path| path.is_dir() && !path.ends_with("base")).collect();
    assert!(folders.len() > 10);
    for folder in folders {
        let source = Source::Disk { base: base.clone(), root: folder.file_name().unwrap().into() };
        let outcome = compile(&source, None, None).outcome;
        let messages =
            format!("{}\n", outcome.err().unwrap_or_else(|| panic!("{folder:?} builds")));
        if env::var_os("ISAFORM_RECORD").is_some() {
            fs::write(folder.with_extension("txt"), &messages).unwrap();
        }
        assert_eq!(messages, fs::read_to_string(folder.with_extension("txt")).unwrap());
    }
}
