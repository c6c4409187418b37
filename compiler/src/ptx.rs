//! `[ptx]`: which layouts may follow which mnemonic.

use indexmap::IndexMap;
use isaform_core::table::{PtxRule, PtxSlot, PtxTable};
use serde::Deserialize;

use crate::folder::Folder;
use crate::keep::{Keep, KeepAll, shared};
use crate::layout::{Layouts, value_names};
use crate::report::{Name, Report, Spanned};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct PtxDef {
    aligned_since: u8,
    #[serde(default)]
    constants: IndexMap<String, u32>,
    statements: IndexMap<String, StatementDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct StatementDef {
    modifiers: Vec<Name>,
    #[serde(default)]
    refuses: Vec<String>,
    #[serde(default)]
    attributes: Vec<String>,
    operands: Spanned<Vec<OperandDef>>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum OperandDef {
    Value,
    Address,
    #[serde(rename = "value?")]
    OptionalValue,
    #[serde(rename = "address?")]
    OptionalAddress,
}

pub fn resolve(
    folder: &mut Folder,
    layouts: &Layouts,
    report: &Report,
) -> Option<&'static PtxTable> {
    let PtxDef { aligned_since, constants, statements } = folder.value("ptx", report)?;
    let rules = statements.iter().map(|(name, statement)| rule(name, statement, layouts, report));
    Some(shared(PtxTable {
        aligned_since,
        constants: constants.into_iter().map(|(name, value)| (name.keep(), value)).keep_all(),
        mnemonics: value_names(statements.keys().map(String::as_str).zip(0..), []),
        rules: rules.keep_all(),
    }))
}

fn rule(mnemonic: &str, statement: &StatementDef, layouts: &Layouts, report: &Report) -> PtxRule {
    use OperandDef::{Address, OptionalAddress, Value};

    let mut modifiers = Vec::new();
    for group in &statement.modifiers {
        for text in group.get_ref().split_whitespace() {
            match slot(text, layouts) {
                Some(slot) => modifiers.push(slot),
                None => {
                    report.error(group.span(), format!("`{text}` is no layout, nor a field of one"))
                }
            }
        }
    }
    let operands = statement.operands.get_ref();
    let is_required = |operand: &&OperandDef| matches!(operand, Value | Address);
    let required_operands = operands.iter().take_while(is_required).count();
    if operands.iter().filter(is_required).count() != required_operands {
        report.error(statement.operands.span(), "optional operands come last");
    }
    PtxRule {
        mnemonic: mnemonic.keep(),
        modifiers: modifiers.keep_all(),
        refuses: statement.refuses.iter().keep_texts(),
        attributes: statement.attributes.iter().keep_texts(),
        operands: operands.iter().map(|it| matches!(it, Address | OptionalAddress)).keep_all(),
        required_operands,
    }
}

fn slot(text: &str, layouts: &Layouts) -> Option<PtxSlot> {
    let name = text.trim_end_matches('?');
    let (layout, mask) = match name.split_once('.') {
        Some((layout, field)) => {
            let layout = layouts.get(layout)?;
            (layout, layout.fields.iter().find(|it| it.name == field)?.bits.mask() as u64)
        }
        None => (layouts.get(name)?, u64::MAX),
    };
    Some(PtxSlot { name: name.keep(), layout, mask, required: name == text })
}
