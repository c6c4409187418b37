//! The `isaform` command.

fn main() {}
