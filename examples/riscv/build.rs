//! Makes Cargo notice a new definition file. The macro itself tracks those that it has read.

fn main() {
    println!("cargo::rerun-if-changed=rv32im");
}
