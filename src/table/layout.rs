//! Immediates and records.

#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    pub bits: u32,
}
