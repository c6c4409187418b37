//! The arguments of a call such as `k.ds_load_b32(v[1], v[0], offset=16)`, as a statement.

use isaform::inst::{FORM, UNCHECKED};
use isaform::layout::{Layout, Style};
use isaform::table::{Kind, WordMeaning};
use isaform::text::Cursor;
use isaform::{Arch, Argument, ErrorKind, List, Mnemonic, Modifier, Span, Statement};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple};

use crate::arch::unknown;
use crate::errors::{Failure, Outcome};
use crate::fields::set_field;
use crate::input::bits;

/// What the tables say of the calls of one mnemonic.
#[derive(Clone, Copy)]
pub struct Signature {
    pub mnemonic: Mnemonic,
    /// The place of an operand whose fields can be keywords, and its layout.
    immediate: Option<(usize, &'static Layout)>,
}

impl Signature {
    pub fn of(mnemonic: Mnemonic) -> Self {
        let slots = mnemonic.opcode().shapes().next().map_or(&[][..], |shape| shape.slots);
        let immediate = slots.iter().enumerate().find_map(|(index, slot)| match slot.kind {
            Kind::Layout { layout } => Some((index, layout)),
            _ => None,
        });
        Self { mnemonic, immediate }
    }

    /// Adds a call's arguments to `statement`. `operand` converts one that is positional.
    #[inline]
    pub fn apply(
        &self,
        mut statement: Statement,
        operands: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
        operand: impl Fn(&Bound<'_, PyAny>) -> Outcome<isaform::Operand>,
    ) -> Outcome<Statement> {
        let mut fields = None;
        for (key, value) in keywords.into_iter().flatten() {
            let key: &str = key.extract()?;
            if let Some((place, layout)) = self.immediate
                && let Some(field) = layout.field(key)
            {
                let old = fields.map_or(layout.default_in(Style::Asm), |(_, old)| old);
                fields = Some((place, set_field(field, old, &value)?));
            } else if key == UNCHECKED {
                statement = if value.is_truthy()? { statement.unchecked() } else { statement };
            } else if key == FORM {
                let mut name = Cursor::new(value.extract()?);
                statement.parse_form(&mut name).and_then(|()| name.expect_end_of_text())?;
            } else if let Some(modifier) = self.modifier(key, &value)? {
                statement = statement.modifier(modifier);
            }
        }
        for (index, value) in operands.iter_borrowed().enumerate() {
            if let Some((_, immediate)) = fields.take_if(|(place, _)| *place == index) {
                statement = statement.operand(immediate.cast_signed());
            }
            // What assembly writes in brackets is one operand for each item.
            if let Ok(list) = value.cast_exact::<PyList>() {
                for item in list.iter() {
                    statement = statement.operand(operand(&item)?);
                }
            } else {
                statement = statement.operand(operand(&value)?);
            }
        }
        Ok(match fields {
            Some((_, immediate)) => statement.operand(immediate.cast_signed()),
            None => statement,
        })
    }

    /// `key:value`, or nothing for `False` and `None`.
    fn modifier(&self, key: &str, value: &Bound<'_, PyAny>) -> Outcome<Option<Modifier>> {
        let arch = self.mnemonic.opcode().arch();
        let found = word(arch, key).filter(|(_, it)| it.is_key || it.is_flag);
        let (key, meaning) = found.ok_or_else(|| self.unknown_keyword(key))?;
        let argument = if value.is_none() {
            return Ok(None);
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            match (meaning.is_flag, flag.is_true()) {
                (true, false) => return Ok(None),
                (true, true) => Argument::None,
                (false, number) => Argument::Integer(number.into()),
            }
        } else if let Ok(text) = value.cast::<PyString>() {
            named_argument(arch, meaning, text.to_str()?)?
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            let list = List::new(&value.extract::<Vec<u8>>()?);
            Argument::List(list.ok_or_else(|| Failure::new(format!("`{key}` has too many items")))?)
        } else {
            Argument::Integer(bits(value)?)
        };
        Ok(Some(Modifier::new(key, argument)))
    }

    #[cold]
    fn unknown_keyword(&self, key: &str) -> Failure {
        let opcode = self.mnemonic.opcode();
        let keys = opcode.shapes().flat_map(|it| it.modifiers).flat_map(|it| it.keys).copied();
        let fields = self.immediate.iter().flat_map(|(_, it)| it.fields()).map(|it| it.name());
        let message = format!("`{opcode}` has no modifier `{key}`");
        let error = isaform::Error::new(ErrorKind::InvalidModifier, Span::default(), message);
        error.suggesting(key, keys.chain(fields)).into()
    }
}

/// The tables' own copy of a word, which lives for ever, and what it can mean.
fn word(arch: &Arch, name: &str) -> Option<(&'static str, &'static WordMeaning)> {
    let index = arch.isa.words.find(name)?;
    Some((arch.isa.words.name(index), &arch.isa.meanings[index]))
}

fn named_argument(arch: &Arch, key: &WordMeaning, text: &str) -> Outcome<Argument> {
    match (word(arch, text).filter(|(_, it)| it.is_argument), key.layout) {
        (Some((name, _)), _) => Ok(Argument::Name(name)),
        (None, Some(layout)) => {
            let value = layout.parse(text).map_err(|error| Failure::in_text(text, &error))?;
            Ok(Argument::Structured(value))
        }
        (None, None) => Err(unknown("named value", text, arch.isa.words.names())),
    }
}

/// The keyword argument that stands for `argument`.
pub fn argument_to_python(py: Python<'_>, argument: Argument) -> PyResult<Py<PyAny>> {
    match argument {
        Argument::Integer(value) => value.into_py_any(py),
        Argument::Structured(value) => value.into_py_any(py),
        Argument::Name(name) => name.into_py_any(py),
        Argument::List(list) => PyList::new(py, list.iter())?.into_py_any(py),
        _ => true.into_py_any(py),
    }
}
