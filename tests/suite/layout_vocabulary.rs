//! Layouts defined outside the crate, with the words that not every architecture uses.

use isaform::layout::{Record, Style};
use vocabulary::{Counters, Entry, Format, Indexed, LAYOUTS, Launch};

isaform::define!("tests/defs/vocabulary");

#[test]
fn lists_of_counters_flags_and_bare_values() {
    let counters = |text: &str| text.parse::<Counters>().unwrap().to_string();
    assert_eq!(counters("stores(2) & loads(17)"), "loads(17) stores(2)");
    assert_eq!(counters("loads(1), loads_sat(100)"), "loads(63) stores(7)");
    assert_eq!("loads(17)".parse::<Counters>().unwrap().bits(), 0x4071);
    assert!("loads(100)".parse::<Counters>().is_err());

    assert_eq!("index(DST, SRC)".parse::<Indexed>().unwrap().to_string(), "index(SRC,DST)");
    assert_eq!(Indexed::default().to_string(), "index()");
    assert!(
        "index(SRC,SRC)".parse::<Indexed>().is_err() && "index(SRC".parse::<Indexed>().is_err()
    );

    assert_eq!("[FLOAT,SIZE_8_8]".parse::<Format>().unwrap().to_string(), "[SIZE_8_8,FLOAT]");
    assert_eq!("[SIZE_8, FLOAT]".parse::<Format>().unwrap().to_string(), "[FLOAT]");

    for layout in LAYOUTS.iter().filter(|layout| layout.width() <= 16) {
        for value in 0..=layout.max() {
            assert_eq!(layout.parse(&layout.display(value, Style::Asm).to_string()), Ok(value));
        }
    }
}

#[test]
fn a_layout_has_up_to_64_bits_and_enums_for_its_names() {
    use vocabulary::values::EntryKind;

    let entry =
        Entry::default().with_named_kind(EntryKind::Float).unwrap().with_address(1 << 61).unwrap();
    assert_eq!(
        (entry.bits(), entry.to_string()),
        (7 << 61, "entry(FLOAT, 0x2000000000000000)".into())
    );
    assert_eq!(entry.to_string().parse::<Entry>().unwrap().named_kind(), Some(EntryKind::Float));
    assert_eq!(entry.with_kind(1).unwrap().named_kind(), None);
    isaform::testing::check_layouts(&[], &[Entry::LAYOUT], &[]);
}

#[test]
fn counts_in_blocks() {
    let launch: Launch = "total = 9\nplain = 12\nscalars = 3".parse().unwrap();
    assert_eq!((launch.word(), launch.scalars()), (0x8121, 10));
    assert_eq!(launch.declared_registers().collect::<Vec<_>>(), [("plain", 12), ("special", 4)]);
    for refused in ["total = 9\nplain = 16", "total = 9\nplain = 6", "total = 9\nscalars = 21"] {
        assert!(refused.parse::<Launch>().is_err(), "{refused}");
    }
    let wide = Launch::LAYOUT.builder([0; 3], &["wide"]).parse("total = 0").unwrap();
    assert_eq!(wide.as_bytes(), [0; 4]);

    for word in 0..0x1000_u32 {
        let record = Record::from_bytes(Launch::LAYOUT, &word.to_le_bytes()).unwrap();
        assert_eq!(*record.to_string().parse::<Launch>().unwrap(), record);
    }
}
