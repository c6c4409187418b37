//! The round-trip laws, for every instruction in the definitions.

isaform::round_trip_tests!(isaform_riscv::ARCHITECTURES);
