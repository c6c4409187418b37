//! The text IR, and passes over it.

mod analysis;
mod assembly;
mod cfg;
pub mod check;
mod inst;
mod labels;
mod machine_code;
mod model;
mod modes;
mod origin;
mod pass;
pub mod passes;

pub use cfg::Cfg;
pub use inst::{Inst, Use, register_units};
pub use model::{Block, Directive, Function, Item, Label, Module};
pub use origin::{Address, Origin};
pub use pass::{Pass, PassContext, PassManager};
