//! What functions take: text, buffers and paths, and the choice of a processor.

use std::borrow::Cow;
use std::path::PathBuf;

use isaform::Registry;
use isaform::asm::Assembler;
use isaform::object::bundle::Bundles;
use isaform::object::{Object, Target};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyDict, PyMemoryView, PyString};

use crate::arch::{Arch, registry_of};
use crate::errors::{Failure, Outcome};

/// What messages call input that is no file.
pub const UNNAMED_TEXT: &str = "<string>";
const UNNAMED_BYTES: &str = "<bytes>";

/// Input that cannot change, so that it can be read without the interpreter's lock.
pub struct Input {
    pub name: String,
    content: Content,
}

enum Content {
    Text(PyBackedStr),
    Bytes(PyBackedBytes),
}

impl Input {
    /// A string is the text itself.
    pub fn source(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !value.is_instance_of::<PyString>() {
            return Self::data(value);
        }
        Ok(Self { name: UNNAMED_TEXT.into(), content: Content::Text(value.extract()?) })
    }

    /// A string is a path.
    pub fn data(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (name, bytes) = if value.is_instance_of::<PyBytes>() {
            (UNNAMED_BYTES.into(), value.clone())
        } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
            // Python reads it, so that a failure is the usual `OSError` with the file's name.
            let name = value.extract::<PathBuf>()?;
            let path = value.py().import("pathlib")?.call_method1("Path", (name.as_os_str(),))?;
            (name.display().to_string(), path.call_method0("read_bytes")?)
        } else {
            let view = PyMemoryView::from(value).map_err(|_| wrong("a buffer or a path", value))?;
            (UNNAMED_BYTES.into(), view.call_method0("tobytes")?)
        };
        Ok(Self { name, content: Content::Bytes(bytes.extract()?) })
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Text(text) => text.as_bytes(),
            Content::Bytes(bytes) => bytes,
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        match &self.content {
            Content::Text(text) => Cow::Borrowed(text),
            Content::Bytes(bytes) => isaform::text::decode(bytes),
        }
    }

    pub fn refuse(&self, error: &isaform::Error) -> Failure {
        Failure::in_file(&self.name, error)
    }

    /// Whether [`Self::object`] is the way to read it.
    pub fn is_binary(&self, choice: Choice) -> bool {
        Object::is_elf(self.bytes()) || Bundles::recognises_in(choice.registry(), self.bytes())
    }

    /// Reads a code object, or the one of a bundle or a host's binary that `choice` leaves.
    pub fn object(&self, choice: Choice) -> Outcome<Object> {
        let mut bytes = Cow::Borrowed(self.bytes());
        if Bundles::recognises_in(choice.registry(), &bytes) {
            let mut entries = self.entries(choice.registry(), choice.id().as_deref())?;
            if entries.len() != 1 {
                let message = format!("{}: {} code objects match", self.name, entries.len());
                return Err(Failure::new(message + "; pick one with `arch` or `unbundle`"));
            }
            bytes = Cow::Owned(entries.remove(0).1);
        }
        let object = Object::read_in(choice.registry(), &bytes);
        let mut object = object.map_err(|error| self.refuse(&error))?;
        let own = object.target.arch();
        if let Some(asked) = choice.0.map(|it| it.arch()) {
            if asked.name() != own.name() {
                let name = &self.name;
                return Err(Failure::new(format!("{name}: this object is for {own}, not {asked}")));
            }
            if let Some(arch) = unusual_mode(asked).and_then(|mode| own.in_mode(mode)) {
                object.target = object.target.with_arch(arch);
            }
            if let Some(edition) = unusual_edition(asked) {
                object.target = object.target.with_encodings(edition)?;
            }
        }
        Ok(object)
    }

    /// The target and the contents of each entry of a bundle, or of those for `target`.
    pub fn entries(&self, registry: Registry, target: Option<&str>) -> Outcome<Vec<Entry>> {
        let refuse = |error| self.refuse(&error);
        let bundles = Bundles::read_in(registry, self.bytes(), None).map_err(refuse)?;
        let mut extractor = bundles.extractor();
        let chosen = bundles.entries().iter().filter(|it| target.is_none_or(|id| it.is_for(id)));
        chosen
            .map(|it| Ok((it.target().into(), extractor.contents(it).map_err(refuse)?.into())))
            .collect()
    }
}

type Entry = (String, Vec<u8>);

/// The argument `arch`: an `Arch`, a target id, or `None` for what the input names.
#[derive(Clone, Copy)]
pub struct Choice(pub Option<Target>);

impl Choice {
    pub fn new(arch: Option<&Bound<'_, PyAny>>) -> Outcome<Self> {
        arch.map(target).transpose().map(Self)
    }

    pub fn registry(self) -> Registry {
        self.0.map(|it| registry_of(it.arch())).unwrap_or_default()
    }

    /// The processor with its features, as a bundle names it.
    fn id(self) -> Option<String> {
        let target = self.0?;
        let id = target.to_string();
        Some(format!("{}{}", target.arch(), id.find(':').map_or("", |colon| &id[colon..])))
    }

    /// The processor for input that names none.
    pub fn arch(self) -> Outcome<&'static isaform::Arch> {
        let arch = self.0.map(|it| it.arch()).or_else(isaform::Arch::default_arch);
        arch.ok_or_else(|| Failure::new("no processor is built in"))
    }

    pub fn assembler(
        self,
        include: Option<Vec<PathBuf>>,
        defines: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Assembler> {
        let mut assembler =
            Assembler::new().registry(self.registry()).include_from(include.unwrap_or_default());
        if let Some(target) = self.0 {
            assembler = assembler.target(target);
            if let Some(mode) = unusual_mode(target.arch()) {
                assembler = assembler.mode(mode);
            }
            if let Some(edition) = unusual_edition(target.arch()) {
                assembler = assembler.edition(edition);
            }
        }
        for (name, value) in defines.into_iter().flatten() {
            assembler = assembler.define(name.extract::<String>()?, bits(&value)?);
        }
        Ok(assembler)
    }
}

fn unusual_mode(arch: &isaform::Arch) -> Option<&'static str> {
    arch.mode().filter(|_| !arch.is_in_usual_mode())
}

fn unusual_edition(arch: &isaform::Arch) -> Option<&'static str> {
    arch.edition().filter(|_| !arch.is_in_usual_edition())
}

/// The target of an `Arch` or of a target id.
pub fn target(arch: &Bound<'_, PyAny>) -> Outcome<Target> {
    if let Ok(arch) = arch.cast::<Arch>() {
        return Ok(Target::new(arch.get().0)?);
    }
    let id = arch.cast::<PyString>().map_err(|_| wrong("an Arch or a target id", arch))?;
    Ok(Target::parse(id.to_str()?)?)
}

/// An integer of 64 bits, with or without a sign.
#[inline]
pub fn bits(value: &Bound<'_, PyAny>) -> PyResult<i64> {
    value.extract().or_else(|_| value.extract().map(u64::cast_signed))
}

#[cold]
pub fn wrong(expected: &str, found: &Bound<'_, PyAny>) -> PyErr {
    let name = found.get_type().name().map(|it| it.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("expected {expected}, not {name}"))
}
