//! The integration tests, in one binary so that they link once.

mod data_layouts;
mod immediates;
mod ptx;
mod records;
mod support;
