//! `[ptx]`: which layouts may follow which mnemonic.

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;
use serde::Deserialize;
use toml::Spanned;

use crate::emit::{Pool, Shared, mirror};
use crate::layout::{Layout, Layouts, ValueNames};
use crate::load::Folder;
use crate::report::{Name, Report};

mirror! {
    struct PtxTable { aligned_since: u8, constants: Vec<(String, u32)>, mnemonics: ValueNames, rules: Vec<PtxRule> }

    struct PtxRule {
        mnemonic: String,
        modifiers: Vec<PtxSlot>,
        refuses: Vec<String>,
        attributes: Vec<String>,
        operands: Vec<bool>,
        required_operands: usize,
    }

    struct PtxSlot { name: String, layout: Shared<Layout>, mask: u64, required: bool }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PtxDef {
    aligned_since: u8,
    #[serde(default)]
    constants: IndexMap<String, u32>,
    statements: IndexMap<String, StatementDef>,
}

#[derive(Deserialize)]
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
#[serde(rename_all = "lowercase")]
enum OperandDef {
    Value,
    Address,
    #[serde(rename = "value?")]
    OptionalValue,
    #[serde(rename = "address?")]
    OptionalAddress,
}

pub fn expand(
    folder: &mut Folder,
    layouts: &Layouts,
    pool: &mut Pool,
    report: &mut Report,
) -> TokenStream {
    let Some(PtxDef { aligned_since, constants, statements }) = folder.value("ptx", report) else {
        return TokenStream::new();
    };
    let rules = statements.iter().map(|(name, statement)| rule(name, statement, layouts, report));
    let table = pool.expression(&PtxTable {
        aligned_since,
        constants: constants.into_iter().collect(),
        mnemonics: ValueNames::new(statements.keys().map(String::as_str).zip(0..)),
        rules: rules.collect(),
    });
    quote! { pub(crate) static TABLE: ::isaform::table::PtxTable = #table; }
}

fn rule(
    mnemonic: &str,
    statement: &StatementDef,
    layouts: &Layouts,
    report: &mut Report,
) -> PtxRule {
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
        mnemonic: mnemonic.into(),
        modifiers,
        refuses: statement.refuses.clone(),
        attributes: statement.attributes.clone(),
        operands: operands.iter().map(|it| matches!(it, Address | OptionalAddress)).collect(),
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
    Some(PtxSlot { name: name.into(), layout: layout.clone(), mask, required: name == text })
}
