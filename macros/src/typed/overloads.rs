//! Sorts the forms of each mnemonic into those that one constructor can stand for.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use isaform_compiler::type_name;
use isaform_core::table::{Kind, Meaning, ModifierSlot, OperandSlot, Shape};
use isaform_core::{Arch, Opcode};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::modifiers;
use super::names::Names;
use crate::instruction_set;

/// The forms of one mnemonic that have the same operands.
pub struct Overload {
    pub name: Ident,
    pub opcode: Opcode,
    pub first_form: u16,
    /// Whether another overload takes the same values, so that only its signature tells it apart.
    pub is_pinned: bool,
    pub operands: Vec<Operand>,
    shapes: Vec<&'static Shape>,
}

pub struct Operand {
    pub name: &'static str,
    pub ty: Type,
    /// Whether the text of an instruction may lack it.
    pub is_optional: bool,
    /// Whether `new` takes it.
    pub is_usual: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Register,
    Integer,
    Branch,
    /// By the name of its type.
    Layout(String),
    Any,
}

impl Type {
    fn of(slot: &OperandSlot) -> Self {
        match slot.kind {
            Kind::Coded { codes } | Kind::InTail { codes, .. } => {
                let all = |test: fn(&Meaning) -> bool| {
                    slot.sign_bits() == 0 && codes.choices.iter().all(|it| test(&it.meaning))
                };
                if all(|it| matches!(it, Meaning::Registers { .. })) {
                    Self::Register
                } else if all(|it| matches!(it, Meaning::Integers { .. })) {
                    Self::Integer
                } else {
                    Self::Any
                }
            }
            Kind::Number { .. } if slot.is_branch() && slot.is_required() => Self::Branch,
            // Its type must hold whatever the field can.
            Kind::Layout { layout } if !layout.closed && slot.field.max() <= layout.max() => {
                Self::Layout(type_name(layout.name))
            }
            Kind::Number { .. } | Kind::Layout { .. } => Self::Integer,
            Kind::Selected { .. } => {
                slot.cases().map(Self::of).reduce(Self::or).unwrap_or(Self::Any)
            }
        }
    }

    /// The type that holds the values of both.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (own, other) if own == other => own,
            (Self::Integer | Self::Layout(_), Self::Integer | Self::Layout(_)) => Self::Integer,
            _ => Self::Any,
        }
    }

    /// What a constructor takes, as a module within `typed` names it.
    pub fn taken(&self) -> TokenStream {
        match self {
            Self::Register => quote! { ::isaform::Register },
            Self::Integer => quote! { i64 },
            Self::Branch => quote! { ::isaform::typed::BranchTarget },
            Self::Layout(name) => {
                let name = format_ident!("{name}");
                quote! { super::super::#name }
            }
            Self::Any => quote! { ::isaform::Operand },
        }
    }
}

impl Overload {
    pub fn modifiers(&self) -> impl Iterator<Item = &'static ModifierSlot> {
        self.shapes.iter().flat_map(|shape| shape.modifiers).copied()
    }

    pub fn modifier_keys(&self) -> BTreeSet<&'static str> {
        self.modifiers().flat_map(modifiers::keys).copied().collect()
    }

    pub fn doc(&self) -> String {
        let names = self.operands.iter().map(|it| match it.is_usual {
            true => it.name.into(),
            false => format!("[{}]", it.name),
        });
        let line = format!("{} {}", self.opcode, Vec::from_iter(names).join(", "));
        format!("`{}`", line.trim_end())
    }
}

/// What tells the overloads of one mnemonic apart: how many operands, and with templates, since
/// those give the same values several meanings, the signature.
type Key = (usize, Option<&'static str>);

/// Those of every mnemonic, in the order of the rows. A half of a pair has none.
pub fn of(arch: &'static Arch) -> Vec<Overload> {
    let rows = instruction_set::variants(arch).into_iter().zip(0..);
    let rows: Vec<_> = rows.map(|(name, row)| (name, Opcode::from_row(arch, row))).collect();
    // Mnemonics have the first claim to a name, so that it is the one that `Op` has.
    let mut names = Names::without(&["View", "Counter", "Other"]);
    let bare: Vec<_> = rows.iter().map(|(name, _)| names.exactly(name.to_string())).collect();
    let mut all = Vec::new();
    for (bare, (_, opcode)) in bare.into_iter().zip(rows) {
        let groups = groups(opcode);
        let has_several = groups.len() > 1;
        for (place, ((count, signature), (first_form, shapes))) in groups.into_iter().enumerate() {
            let name = match signature.filter(|_| has_several) {
                Some(signature) => {
                    names.exactly(format!("{bare}{}", signature.to_upper_camel_case()))
                }
                None if place > 0 => names.exactly(format!("{bare}With{count}")),
                None => bare.clone(),
            };
            let is_pinned = has_several && signature.is_some();
            let operands = (0..count).map(|index| operand(&shapes, index)).collect();
            all.push(Overload { name, opcode, first_form, is_pinned, operands, shapes });
        }
    }
    all
}

/// The first form of each overload, and its shapes in every mode and edition.
fn groups(opcode: Opcode) -> IndexMap<Key, (u16, Vec<&'static Shape>)> {
    let has_templates = opcode.arch().isa.phrasebook.is_some();
    let variants = opcode.arch().relatives().editions.iter().copied().flatten();
    let mut groups = IndexMap::<Key, (u16, Vec<_>)>::new();
    for (arch, index) in variants.flat_map(|arch| opcode.forms().map(move |index| (arch, index))) {
        let (form, shape) = arch.form(index);
        if form.partner().is_none() && !shape.is_input_only {
            let key = (shape.slots.len(), has_templates.then_some(shape.names[1]));
            groups.entry(key).or_insert((index, Vec::new())).1.push(shape);
        }
    }
    groups
}

fn operand(shapes: &[&Shape], index: usize) -> Operand {
    let (slots, first) = (|| shapes.iter().map(|shape| shape.slots[index]), shapes[0].slots);
    Operand {
        name: first[index].name,
        ty: slots().map(Type::of).reduce(Type::or).unwrap_or(Type::Any),
        is_optional: slots().any(OperandSlot::is_optional),
        // Text leaves out all that it can, or nothing.
        is_usual: first[index].is_required() || !first.iter().any(|slot| slot.is_optional()),
    }
}
