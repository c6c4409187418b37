//! Definitions that the build must refuse. Each `.stderr` pins the messages, with their places.

#[test]
fn faulty_definitions_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
