//! The integration tests, in one binary so that they link once.

mod allocation;
mod assembler;
mod bundles;
mod caches;
mod compiled_waits;
mod cpus;
mod data_layouts;
mod debug_info;
mod defs;
mod diff;
mod docs;
#[cfg(feature = "all-architectures")]
mod editions;
mod elf;
mod explain;
mod faults;
mod fuzzed;
mod golden;
mod hot_loops;
mod immediates;
mod info;
mod info_page;
mod instructions;
mod ir;
mod ir_labels;
mod laws;
mod layers;
mod layout_commands;
mod layout_vocabulary;
mod limits;
mod linking;
mod listings;
mod liveness;
mod llvm;
mod llvm_options;
#[cfg(feature = "all-architectures")]
mod llvm_tables;
#[cfg(feature = "all-architectures")]
mod loaded_processors;
#[cfg(feature = "all-architectures")]
mod loading;
mod machine;
mod mca;
mod metadata;
#[cfg(feature = "all-architectures")]
mod moved_code;
mod neutrality;
mod objects;
mod ordinary_files;
#[cfg(unix)]
mod outputs;
mod passes;
mod pipeline;
#[cfg(feature = "all-architectures")]
mod processors;
mod programs;
mod ptx;
mod random_programs;
#[cfg(feature = "all-architectures")]
mod rdna;
mod records;
mod run;
mod run_c;
mod schedule;
mod source_tokens;
mod support;
mod timeline;
mod triage;
mod tutorial;
#[cfg(feature = "all-architectures")]
mod typed;
mod verifier;
#[cfg(feature = "all-architectures")]
mod wait_rules;
mod warnings;
