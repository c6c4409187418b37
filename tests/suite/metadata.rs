//! Metadata between YAML and MessagePack.

use isaform::ErrorKind;
use isaform::object::Metadata;
use proptest::prelude::*;

use crate::objects::{llvm_object, seeded};

fn bytes_of(value: &str) -> Vec<u8> {
    Metadata::from_yaml(&format!("x: {value}")).unwrap().to_msgpack()[3..].to_vec()
}

#[test]
fn the_text_of_a_scalar_gives_its_type() {
    let cases: [(&str, &[u8]); 12] = [
        ("'1'", b"\x01"),
        ("!str 1", b"\xa11"),
        ("010", b"\x08"),
        ("0x100", b"\xcd\x01\x00"),
        ("-200", b"\xd1\xff\x38"),
        ("1.5", b"\xca\x3f\xc0\0\0"),
        ("0.0", b"\xcb\0\0\0\0\0\0\0\0"),
        ("true", b"\xc3"),
        ("n", b"\xa1n"),
        ("!nil ''", b"\xc0"),
        ("''", b"\xa0"),
        ("", b"\x90"),
    ];
    for (text, bytes) in cases {
        assert_eq!(bytes_of(text), bytes, "{text}");
    }
}

#[test]
fn line_ends_and_aliases_change_nothing() {
    let plain = Metadata::from_yaml("a: [1, 2]\nb: [1, 2]\n").unwrap();
    assert_eq!(
        Metadata::from_yaml("---\r\nb: &x [1, 2] # é\r\na: *x\r\n...\r\n\t").unwrap(),
        plain
    );
}

#[test]
fn errors_in_yaml_have_their_place() {
    for (text, at, message) in [
        ("é: 1\nb: 2\né: 3", "é: 3", "repeated"),
        ("a: !int x", "x", "`!int`"),
        ("a: 1\n---\nb: 2", "b: 2", "one YAML document"),
        ("- a", "- a", "map"),
        ("a: [1, }", "[1, }", "bad YAML"),
        ("a: &x [*x]", "*x]", "alias"),
    ] {
        let error = Metadata::from_yaml(text).unwrap_err();
        assert!(error.message().contains(message), "{text}: {error}");
        assert_eq!(&text[error.span().start()..], at, "{error}");
    }
}

#[test]
fn bombs_are_refused() {
    let mut aliases = format!("a0: &a0 {}\n", "x".repeat(10_000));
    for level in 1..12 {
        aliases += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    }
    let deep = format!("a:\n{}x", "- ".repeat(100_000));
    for text in [aliases, deep] {
        assert_eq!(Metadata::from_yaml(&text).unwrap_err().kind(), ErrorKind::LimitExceeded);
    }
    assert_eq!(
        Metadata::from_msgpack(&[0x91; 100_000]).unwrap_err().kind(),
        ErrorKind::LimitExceeded
    );
    for marker in [0xdb, 0xdd, 0xdf] {
        let error = Metadata::from_msgpack(&[marker, 0xff, 0xff, 0xff, 0xff, 0]).unwrap_err();
        assert!(error.message().contains("a length of 4294967295"), "{error}");
    }
}

fn any_metadata() -> impl Strategy<Value = Metadata> {
    let text =
        || prop_oneof![".{0,8}", "[-+.0-9exXobn ]{0,4}", "true|null|inf|nan|y|~|\\.end_x|---"];
    let map = move |value| {
        let entries = prop::collection::btree_map(text(), value, 0..4);
        entries.prop_map(|it| {
            Metadata::Map(it.into_iter().map(|(k, v)| (Metadata::String(k), v)).collect())
        })
    };
    let scalar = prop_oneof![
        Just(Metadata::Nil),
        any::<bool>().prop_map(Metadata::Bool),
        any::<u64>().prop_map(Metadata::Unsigned),
        (i64::MIN..0).prop_map(Metadata::Signed),
        any::<f32>().prop_map(|it| Metadata::Float(it.into())),
        text().prop_map(Metadata::String),
    ];
    let value = scalar.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Metadata::List), map(inner)]
    });
    map(value.boxed())
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_document_comes_back(metadata in any_metadata()) {
        prop_assert!(metadata.to_yaml().is_ascii());
        prop_assert_eq!(&Metadata::from_yaml(&metadata.to_yaml()).unwrap(), &metadata);
        prop_assert_eq!(Metadata::from_msgpack(&metadata.to_msgpack()).unwrap(), metadata);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn notes_are_llvms() {
    let values = [
        "1",
        "'1'",
        "\"true\"",
        "yes",
        "N",
        "TRUE",
        "null",
        "~",
        "",
        "-1",
        "-33",
        "-0",
        "+1",
        "0X10",
        "0o17",
        "0b11",
        "08",
        "-0x10",
        "0.1",
        "1e3",
        ".5",
        "5.",
        "1e400",
        "1e-50",
        "inf",
        ".inf",
        "nan",
        "1_000",
        "255",
        "256",
        "65536",
        "4294967296",
        "18446744073709551615",
        "18446744073709551616",
        "-9223372036854775808",
        "!str 1",
        "!!str 1",
        "!int 5",
        "!nil ''",
        "!float 1",
        "!other 1",
        "' 1'",
        "'1 '",
        "{}",
        "[]",
        "a # b",
        "\"\\xe9\\0\"",
        "|\n  a\n  b",
        "{b: 1, a: 2, 10: 1, 9: 1, -1: 1, true: 1, 1.5: 2, B: 1, ab: 1}",
        "{ a: 1, b: 2, }",
        "[1,\n  2 ]",
        "\n- { a: 1,\n    b: 2 }",
        "[\n1,\n2\n]",
        "\n  - { a: 1,\n  b: 2 }",
        "\t1",
        &"x".repeat(32),
        &"x".repeat(256),
        &format!("[{}]", "1, ".repeat(16)),
    ]
    .map(String::from);
    let through_llvm = |yaml: &str| {
        let object =
            llvm_object("gfx1250", format!(".amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata"));
        let object = isaform::object::Object::read(&object).unwrap();
        object.metadata().unwrap().unwrap().to_msgpack()
    };
    let entries = values.iter().enumerate().map(|(index, value)| format!("key{index}: {value}\n"));
    let yaml =
        format!("amdhsa.version: [1, 2]\namdhsa.kernels: []\n{}", String::from_iter(entries));
    let ours = Metadata::from_yaml(&yaml).unwrap();
    assert_eq!(
        ours.to_msgpack().escape_ascii().to_string(),
        through_llvm(&yaml).escape_ascii().to_string()
    );
    assert_eq!(ours.to_msgpack(), through_llvm(&ours.to_yaml()));
}
