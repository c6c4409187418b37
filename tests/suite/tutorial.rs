//! The instruction set of `docs/adding-an-architecture.md`.

use isaform::asm::{Assembler, Format};
use isaform::object::Target;

use crate::docs::blocks;

const PAGE: &str = include_str!("../../docs/adding-an-architecture.md");

isaform::define!("tests/defs/toy");
isaform::round_trip_tests!(ARCHITECTURES);

#[test]
fn the_page_shows_these_definitions_and_these_messages() {
    let (arch, jumps) =
        (include_str!("../defs/toy/arch.toml"), include_str!("../defs/toy/jumps.toml"));
    let shown: Vec<_> = blocks(PAGE, "toml").filter(|block| !block.contains("isaform")).collect();
    let [steps @ .., mistake, _sibling] = &*shown else { panic!("{shown:?}") };
    assert_eq!(steps.join("\n"), format!("{arch}\n{jumps}"));
    assert_eq!(
        format!("{arch}{mistake}"),
        include_str!("../../compiler/tests/refused/toy/arch.toml")
    );
    let errors = include_str!("../../compiler/tests/refused/toy.txt");
    assert_eq!(errors, blocks(PAGE, "text").next().unwrap());
}

#[test]
fn the_toy_assembles() {
    let assembler = Assembler::new().target(Target::new(toy::ARCH).unwrap());
    let code = assembler.emit("toy.s", "top: add sp, 100 sat\ngoto top", Format::Raw).unwrap();
    assert_eq!(code.output, [0xff, 0x07, 100, 0, 0, 0, 0xfc, 0x8f]);
}
