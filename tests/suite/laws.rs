//! Laws 1 to 3, for every form of every architecture in `defs/`.

isaform::round_trip_tests!(isaform::ARCHITECTURES);
