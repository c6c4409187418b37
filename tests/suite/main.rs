//! The integration tests, in one binary so that they link once.

mod data_layouts;
mod golden;
mod immediates;
mod laws;
mod llvm;
mod ptx;
mod records;
mod support;
