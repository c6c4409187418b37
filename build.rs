//! Writes the call that expands `defs/`, for the architectures whose features are on, and tells
//! `define!` where that folder is.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The macro makes Cargo track the files it reads; this makes Cargo notice a new one.
    println!("cargo::rerun-if-changed=defs");

    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let features: Vec<_> = features.split(',').collect();
    let only = match features.contains(&"all-architectures") {
        true => String::new(),
        false => format!(", only = {features:?}"),
    };
    let untyped = if features.contains(&"typed") { "" } else { "untyped " };
    let folder = env::current_dir()?.join("defs").display().to_string();
    let source = format!(
        r#"isaform_macros::define!({untyped}"defs"{only});

        #[doc(hidden)]
        #[macro_export]
        macro_rules! define_with_built_in {{
            ($($input:tt)*) => {{ $crate::macros::define! {{ built_in {folder:?} $($input)* }} }};
        }}"#
    );
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("defs.rs"), source)
}
