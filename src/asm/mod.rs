//! Whole programs.

pub mod listing;
