//! Immediates and records, by the names of their fields.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use isaform::Span;
use isaform::layout::{Layout, LayoutField, RecordField, RecordLayout, Style};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyString};

use crate::arch::{Arch, Recipe, unknown};
use crate::errors::{Failure, Outcome};
use crate::input::bits;

/// A number with named fields, such as a wait's counts. It is a mapping, and an operand.
#[pyclass(module = "isaform", frozen, mapping, eq, hash)]
pub struct Immediate {
    arch: &'static isaform::Arch,
    layout: &'static Layout,
    value: u64,
}

impl Immediate {
    pub fn new(
        arch: &'static isaform::Arch,
        layout: &'static Layout,
        value: Option<&Bound<'_, PyAny>>,
    ) -> Outcome<Self> {
        let value = match value {
            None => layout.default_in(Style::Asm),
            Some(text) if text.is_instance_of::<PyString>() => {
                let text: &str = text.extract()?;
                layout.parse(text).map_err(|error| Failure::in_text(text, &error))?
            }
            Some(number) => layout.check(number.extract()?)?,
        };
        Ok(Self { arch, layout, value })
    }
}

/// `immediate` with `field` set to a number, or to the value of that name.
pub fn set_field(field: &LayoutField, immediate: u64, value: &Bound<'_, PyAny>) -> Outcome<u64> {
    let value = match value.cast::<PyString>() {
        Ok(name) => {
            let name = name.to_str()?;
            field.value_named(name).ok_or_else(|| unknown(field.name(), name, []))?
        }
        Err(_) => value.extract()?,
    };
    Ok(field.set(immediate, value)?)
}

impl PartialEq for Immediate {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.layout, other.layout) && self.value == other.value
    }
}

impl Hash for Immediate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

#[pymethods]
impl Immediate {
    /// The names of its fields.
    fn keys(&self) -> Vec<&'static str> {
        self.layout.fields().iter().map(LayoutField::name).collect()
    }

    /// A copy with these fields changed, each to a number or to the name of a value.
    #[pyo3(signature = (**fields))]
    pub fn replace(&self, fields: Option<&Bound<'_, PyDict>>) -> Outcome<Self> {
        let mut value = self.value;
        for (name, new) in fields.into_iter().flatten() {
            let name: &str = name.extract()?;
            let field =
                self.layout.field(name).ok_or_else(|| unknown("field", name, self.keys()))?;
            value = set_field(field, value, &new)?;
        }
        Ok(Self { value: self.layout.check(value)?, ..*self })
    }

    fn __getitem__(&self, name: &str) -> PyResult<u64> {
        let field = self.layout.field(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        Ok(field.get(self.value))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys().into_pyobject(py)?.try_iter()
    }

    fn __index__(&self) -> u64 {
        self.value
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        Arch::recipe(py, self.arch, "immediate", (self.layout.name(), self.value))
    }

    fn __str__(&self) -> String {
        self.layout.display(self.value, Style::Asm).to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Immediate {}: {}>", self.layout.name(), self.__str__())
    }
}

/// Bytes with named fields, such as a kernel descriptor. It is a mapping, and prints as directives.
#[pyclass(module = "isaform", frozen, mapping, eq, hash)]
pub struct Record {
    pub arch: &'static isaform::Arch,
    pub record: isaform::layout::Record,
}

impl Record {
    pub fn from_fields(
        arch: &'static isaform::Arch,
        layout: &'static RecordLayout,
        fields: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Self> {
        let conditions = Vec::from_iter(arch.mode().into_iter().chain([arch.name()]));
        let mut builder = layout.builder(arch.version(), &conditions);
        for (name, value) in fields.into_iter().flatten() {
            builder.set(record_field(layout, name.extract()?)?, bits(&value)?, Span::default())?;
        }
        Ok(Self { arch, record: builder.finish(Span::default())? })
    }
}

fn record_field(layout: &'static RecordLayout, name: &str) -> Outcome<RecordField> {
    layout.field(name).ok_or_else(|| {
        let known: Vec<_> = layout.fields().map(RecordField::name).collect();
        unknown("field", name, known.iter().map(|it| &**it))
    })
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.record == other.record
    }
}

impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.record.hash(state);
    }
}

#[pymethods]
impl Record {
    /// The names of the fields that it stores.
    fn keys(&self) -> Vec<Cow<'static, str>> {
        let stored = self.record.layout().fields().filter(|it| !it.bits().is_empty());
        stored.map(RecordField::name).collect()
    }

    /// A copy with these fields changed, and no others.
    #[pyo3(signature = (**fields))]
    pub fn replace(&self, fields: Option<&Bound<'_, PyDict>>) -> Outcome<Self> {
        let mut record = self.record.clone();
        for (name, value) in fields.into_iter().flatten() {
            let field = record_field(record.layout(), name.extract()?)?;
            record.set(field, bits(&value)?.cast_unsigned())?;
        }
        Ok(Self { arch: self.arch, record })
    }

    fn __getitem__(&self, name: &str) -> PyResult<u64> {
        let field = self.record.layout().field(name).filter(|it| !it.bits().is_empty());
        Ok(self.record.get(field.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys().into_pyobject(py)?.try_iter()
    }

    fn __bytes__(&self) -> &[u8] {
        self.record.as_bytes()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        Arch::recipe(py, self.arch, "record", (self.record.layout().name(), self.__bytes__()))
    }

    fn __str__(&self) -> String {
        self.record.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Record {} of {}>", self.record.layout().name(), self.arch)
    }
}
