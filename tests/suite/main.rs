//! The integration tests, in one binary so that they link once.

mod immediates;
mod records;
mod support;
