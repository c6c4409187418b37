//! The text IR, and passes over it.
//!
//! A [`Converter`] reads the text IR, and [`PassContext::from_assembly`] reads assembly. A
//! [`PassManager`] runs [`passes`] on the [`Module`], and an [`Emitter`] writes it as assembly.
//!
//! ```
//! use isaform::ir::{Converter, Emitter, PassManager, passes};
//!
//! let mut context = Converter::new()?.convert(
//!     r#"v1 = "st.ds_load_b32"(v0)
//!        v2 = "st.v_mov_b32"(v1)"#,
//! )?;
//! PassManager::new().add(passes::Schedule).add(passes::Waits).run(&mut context)?;
//! assert!(Emitter::new().emit(context.module())?.contains("s_wait_dscnt 0x0"));
//! # Ok::<(), isaform::diagnostics::Diagnostics>(())
//! ```

mod addresses;
pub(crate) mod align;
mod analysis;
mod anchors;
mod assembly;
mod cfg;
pub mod check;
mod directives;
mod emit;
mod expression;
mod far_branches;
mod inst;
mod labels;
mod machine_code;
mod model;
mod modes;
mod movable;
mod origin;
mod pass;
pub mod passes;
mod source_lines;
mod spelling;
mod symbols;
mod text;
mod timeline;
mod tokens;
mod verify;

pub use analysis::{Liveness, Loop, Loops, Times};
#[cfg(feature = "run")]
pub(crate) use analysis::{
    members,
    queueing::{Queueing, Queues},
};
pub use cfg::Cfg;
pub use emit::{Emitter, Style};
pub use inst::{Inst, Use, register_units};
pub use model::{Block, Directive, Function, Item, Label, Module};
pub use origin::{Address, Origin};
pub use pass::{Pass, PassContext, PassManager, Promises};
pub use text::{ConvertError, Converter, ErrorCode, Op};
pub use timeline::{Bound, Timeline};
