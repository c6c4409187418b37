//! Makes Cargo notice a new definition file; the macro itself tracks only the files it has read.

fn main() {
    println!("cargo::rerun-if-changed=defs");
}
