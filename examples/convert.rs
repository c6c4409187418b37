//! Converts two loads in the text IR to assembly, in the style of StinkyTofu's guide.
//!
//! ```text
//! cargo run --example convert
//! ```

use isaform::diagnostics::Diagnostics;
use isaform::ir::{Converter, Emitter};

const IR: &str = r#"
    v[0:3] = "st.ds_load_b128"(v40) { issueCycles = 4, latencyCycles = 52 }
    v[4:7] = "st.ds_load_b128"(v40) { issueCycles = 4, latencyCycles = 52 }
"#;

/// All that the program prints.
pub fn report() -> Result<String, Diagnostics> {
    let context = Converter::new()?.convert(IR)?;
    let count = context.module().instructions().count();
    let assembly = Emitter::stinkytofu().emit(context.module())?;
    Ok(format!("Converted {count} instructions\n\nGenerated Assembly:\n{assembly}\n"))
}

fn main() -> Result<(), Diagnostics> {
    report().map(|text| print!("{text}"))
}
