//! Property tests of the laws, driven by the tables: a new row of TOML is tested with no new code.
//!
//! A crate with definitions of its own gets them all from [`round_trip_tests!`](crate::round_trip_tests).

mod laws;
mod sample;
mod trials;

use crate::Arch;

pub use laws::{check_bytes, check_immediate, check_instruction, check_record};
pub use sample::{Form, Spare};
pub use trials::{
    Trial, check_any_bytes, check_every_form, check_layouts, try_any_bytes, try_every_form,
    try_layout, try_record,
};

/// Defines tests of the round-trip laws for a slice of architectures, such as the `ARCHITECTURES`
/// that [`define!`](crate::define) writes. Needs the feature `testing`.
///
/// ```
/// isaform::round_trip_tests!(isaform::ARCHITECTURES);
/// ```
///
/// Their layouts and records are tested too. Those of a folder with no processor must be named:
/// `round_trip_tests!(ARCHITECTURES, layouts = folder::LAYOUTS, records = folder::RECORDS)`.
#[macro_export]
macro_rules! round_trip_tests {
    ($architectures:expr $(, layouts = $layouts:expr)* $(, records = $records:expr)?) => {
        #[test]
        fn every_layout_and_record_comes_back_through_text() {
            let layouts = [&[][..] $(, $layouts)*].concat();
            $crate::testing::check_layouts($architectures, &layouts, &[&[][..] $(, $records)?].concat());
        }

        #[test]
        fn every_form_comes_back_through_text_values_and_bytes() {
            $crate::testing::in_each_edition($architectures)
                .for_each($crate::testing::check_every_form);
        }

        #[test]
        fn any_bytes_come_back_through_a_listing() {
            $crate::testing::in_each_edition($architectures)
                .for_each($crate::testing::check_any_bytes);
        }
    };
}

/// Each mode of each instruction set once, though several processors may share a set. A processor
/// counts too if it has a feature that all its siblings before it lack.
pub fn distinct(architectures: &[&'static Arch]) -> impl Iterator<Item = &'static Arch> {
    let is_first = |&(index, arch): &(usize, &&Arch)| {
        let siblings = architectures[..index].iter().filter(|it| core::ptr::eq(it.isa, arch.isa));
        let unseen = siblings.map(|sibling| sibling.lacks).reduce(|all, lacks| all & lacks);
        unseen.is_none_or(|features| features & !arch.lacks != 0)
    };
    architectures.iter().enumerate().filter(is_first).flat_map(|(_, arch)| arch.modes())
}

/// As [`distinct`], in each edition that has encodings of its own.
pub fn in_each_edition(architectures: &[&'static Arch]) -> impl Iterator<Item = &'static Arch> {
    distinct(architectures).flat_map(|arch| {
        let others = arch.editions().filter(move |it| !core::ptr::eq(it.forms.0, arch.forms.0));
        [arch].into_iter().chain(others)
    })
}
