#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| isaform_fuzz::definitions(input));
