//! Writes the call that expands `defs/`, for the architectures whose features are on.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The macro makes Cargo track the files it reads; this makes Cargo notice a new one.
    println!("cargo::rerun-if-changed=defs");

    // The tables hold some 50,000 pointers. To relocate them would take most of a short run's time.
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }

    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let features: Vec<_> = features.split(',').collect();
    let call = match features.contains(&"all-architectures") {
        true => r#"crate::define!("defs");"#.to_owned(),
        false => format!(r#"crate::define!("defs", only = {features:?});"#),
    };
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("defs.rs"), call)
}
