//! Once tables are unpacked, the codec allocates nothing.

use isaform::testing::{self, Form, Spare};
use isaform::text::Line;

#[test]
fn to_parse_encode_decode_and_print_allocates_nothing() {
    for arch in testing::distinct(isaform::ARCHITECTURES) {
        arch.preload();
        let samples = Form::all(arch).filter_map(|form| form.sample(Spare::Random, 0));
        let samples: Vec<_> = samples.map(|it| (it, it.to_string())).collect();
        let mut line = Line::new();
        line.push_str(&" ".repeat(1024));
        for (instruction, text) in samples {
            let counted = allocation_counter::measure(|| {
                assert_eq!(
                    arch.parse(&text).and_then(|it| arch.decode(&it.to_bytes())),
                    Ok(instruction)
                );
                line.clear();
                instruction.print(&mut line, None);
            });
            assert_eq!(counted.count_total, 0, "{text}");
        }
    }
    assert_eq!(allocation_counter::measure(|| drop(String::from("one"))).count_total, 1);
}
