//! The integration tests, in one binary so that they link once.

mod assembler;
mod compiled_waits;
mod data_layouts;
mod faults;
mod golden;
mod immediates;
mod instructions;
mod laws;
mod layout_commands;
mod layout_vocabulary;
mod limits;
mod listings;
mod llvm;
mod metadata;
mod neutrality;
mod objects;
mod ordinary_files;
mod pipeline;
mod programs;
mod ptx;
#[cfg(feature = "all-architectures")]
mod rdna;
mod records;
mod support;
