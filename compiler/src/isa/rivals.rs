//! Finds the forms of one mnemonic that could read each other's text. It may suspect a form without
//! cause, which only makes that slower to print, but must not clear one wrongly.

use std::collections::HashMap;

use indexmap::IndexSet;
use isaform_core::table::{
    Form, Kind, Meaning, OperandSlot, Register, Rivals, Separator, Shape, Usage,
};

use super::shapes::ModalShape;

/// Something that the parser must know before it reads an operand.
#[derive(PartialEq, Eq, Hash)]
enum Special {
    Parentheses,
    List,
    Layout(&'static str),
    Branch,
}

/// Numbers each way to read operands, for `Shape::syntax`.
#[derive(Default)]
pub struct Syntaxes(IndexSet<(Vec<(usize, Special)>, u32)>);

impl Syntaxes {
    /// `ambiguous` has a bit for each place where a modifier that looks like a register can stand.
    pub fn number(&mut self, slots: &[&OperandSlot], ambiguous: u32) -> u16 {
        let specials = slots.iter().enumerate().flat_map(|(index, slot)| {
            let around = match slot.separator {
                Separator::Parentheses => Some(Special::Parentheses),
                Separator::ListOfOne | Separator::ListStart => Some(Special::List),
                _ => None,
            };
            let within = match slot.kind {
                Kind::Layout { layout } => Some(Special::Layout(layout.name())),
                _ => slot.is_branch().then_some(Special::Branch),
            };
            around.into_iter().chain(within).map(move |special| (index, special))
        });
        let specials: Vec<_> = specials.collect();
        // `(5)` is also an expression, and `r1` also a label, so the more exacting reading goes first.
        let has = |wanted| specials.iter().any(|(_, special)| *special == wanted);
        let rank = u16::from(!has(Special::Parentheses)) << 1 | u16::from(has(Special::Branch));
        rank << 14 | self.0.insert_full((specials, ambiguous)).0 as u16
    }
}

/// Remembers, for two shapes by index, whether the first may take the text of the second.
#[derive(Default)]
pub struct Rivalry(HashMap<(u16, u16), bool>);

impl Rivalry {
    /// Fills in the `rivals` of one mnemonic's forms.
    pub fn note(&mut self, forms: &mut [Form], shapes: &[ModalShape]) {
        let by_mode = |form: &Form| &shapes[usize::from(form.shape)].by_mode;
        let fewest = forms.iter().map(|form| by_mode(form)[0].fewest_operands).min().unwrap_or(0);
        let is_mixed =
            forms.windows(2).any(|it| by_mode(&it[0])[0].syntax != by_mode(&it[1])[0].syntax);
        let mut earlier = HashMap::<_, Vec<Form>>::new();
        for form in forms {
            let (earlier, suffix) =
                (earlier.entry(form.partner()).or_default(), by_mode(form)[0].suffix);
            let mut rivals = earlier.iter().filter(|it| it.is_for(form.partner(), suffix));
            let is_shadowed = is_mixed
                || rivals.any(|rival| {
                    *self.0.entry((rival.shape, form.shape)).or_insert_with(|| {
                        by_mode(rival)
                            .iter()
                            .zip(by_mode(form))
                            .any(|(reader, writer)| may_take(reader, writer))
                    })
                });
            form.rivals = Rivals::new(fewest, is_mixed, is_shadowed);
            earlier.push(*form);
        }
    }
}

/// Whether `reader` may take some text that `writer` prints.
fn may_take(reader: &Shape, writer: &Shape) -> bool {
    let knows = |shape: &Shape, keys: &[&str]| {
        shape.modifiers.iter().flat_map(|slot| slot.keys).any(|key| keys.contains(key))
    };
    let mut required = reader.modifiers.iter().filter(|slot| slot.usage == Usage::Required);
    let mut printed = writer.modifiers.iter().filter(|slot| slot.usage != Usage::Optional);
    let printed_operands = [operands(writer, |_| true), operands(writer, |it| !it.is_optional())];
    let read_operands = [operands(reader, |_| true), operands(reader, OperandSlot::is_required)];
    required.all(|slot| knows(writer, slot.keys))
        && printed.all(|slot| knows(reader, slot.keys))
        && printed_operands.iter().any(|printed| {
            let mut lists = read_operands.iter().filter(|read| read.len() == printed.len());
            lists.any(|read| {
                read.iter().zip(printed).all(|(a, b)| sorts(a).any(|a| sorts(b).any(|b| a == b)))
            })
        })
}

fn operands(shape: &Shape, is_there: fn(&OperandSlot) -> bool) -> Vec<&'static OperandSlot> {
    shape.slots.iter().copied().filter(|slot| is_there(slot)).collect()
}

/// Values of different sorts are never written alike.
#[derive(PartialEq)]
enum Sort {
    /// Those of this file and width.
    Registers(Register),
    Word(&'static str),
    Number,
}

fn sorts(slot: &OperandSlot) -> impl Iterator<Item = Sort> {
    slot.cases().flat_map(|case| {
        let codes = match case.kind {
            Kind::Coded { codes } | Kind::InTail { codes, .. } => Some(codes),
            _ => None,
        };
        let coded = codes.into_iter().flat_map(|codes| {
            codes.choices.iter().map(|choice| match choice.meaning {
                Meaning::Registers { file, .. } => {
                    Sort::Registers(Register { count: codes.registers, ..file.at(0) })
                }
                Meaning::Word { word } => Sort::Word(word),
                _ => Sort::Number,
            })
        });
        coded.chain(codes.is_none().then_some(Sort::Number))
    })
}
