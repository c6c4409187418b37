//! The fuzzers' properties, on their seeds and on each input that has ever broken one.

use std::fs;

#[path = "../../fuzz/properties.rs"]
mod properties;

macro_rules! replay {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/inputs/", stringify!($target));
            let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
            assert!(!paths.is_empty());
            for path in paths {
                println!("{}", path.display());
                properties::$target(&fs::read(path).unwrap());
            }
        }
    )*};
}

replay!(assembly, machine_code, code_object, bundle, ir, ptx, record, data_layout, definitions);
