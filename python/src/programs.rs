//! Whole files: assembling, listing, linking and unbundling.

use std::collections::HashSet;
use std::path::PathBuf;

use isaform::Registry;
use isaform::asm::{Format, listing};
use isaform::diagnostics::{Diagnostic, Severity};
use isaform::object::Linker;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::errors::{Outcome, warn};
use crate::input::{Choice, Input, wrong};

fn format_named(name: &str) -> PyResult<Format> {
    match name {
        "loadable" => Ok(Format::Loadable),
        "relocatable" => Ok(Format::Relocatable),
        "raw" => Ok(Format::Raw),
        _ => Err(PyValueError::new_err(format!(
            "`format` is 'loadable', 'relocatable' or 'raw', not '{name}'"
        ))),
    }
}

/// Turns a source into a loadable code object, a relocatable one, or raw code.
///
/// A string is the source itself; give a file as a `pathlib.Path`. `include` has folders to search
/// for `.include` and `.incbin`, and `defines` has symbols to set before the first line.
#[pyfunction]
#[pyo3(signature = (source, arch=None, *, format="loadable", include=None, defines=None))]
pub fn assemble(
    py: Python<'_>,
    source: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    format: &str,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Vec<u8>> {
    let (input, format) = (Input::source(source)?, format_named(format)?);
    let assembler = Choice::new(arch)?.assembler(include, defines)?;
    let assembled = py.detach(|| assembler.emit(&input.name, &input.text(), format))?;
    warn(py, &assembled.warnings)?;
    Ok(assembled.output)
}

/// Turns a code object, or with `raw` bare code, into a source that assembles back.
///
/// `portable` writes only what `llvm-mc` reads. `addresses` and `words` add those in comments.
#[pyfunction]
#[pyo3(signature = (data, arch=None, *, raw=false, portable=false, addresses=false, words=false))]
pub fn disassemble(
    py: Python<'_>,
    data: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    raw: bool,
    portable: bool,
    addresses: bool,
    words: bool,
) -> Outcome<String> {
    let (input, choice) = (Input::data(data)?, Choice::new(arch)?);
    let mut style = listing::Options::default();
    (style.portable, style.addresses, style.bytes) = (portable, addresses, words);
    let (text, warnings) = py.detach(|| -> Outcome<_> {
        let mut text = Vec::new();
        let warnings = if raw {
            let arch = choice.arch()?;
            let shown = arch.edition_of(input.bytes()).filter(|_| arch.is_in_usual_edition());
            listing::write_raw(shown.unwrap_or(arch), input.bytes(), style, &mut text)
        } else {
            listing::write_object(&input.object(choice)?, style, &mut text)
        };
        Ok((String::from_utf8(text).map_err(PyErr::from)?, warnings.map_err(PyErr::from)?))
    })?;
    // The listing has a comment at each place, so one warning of each sort is enough.
    let mut seen = HashSet::new();
    let sorts = warnings.iter().filter(|it| seen.insert(&it.message));
    let sorts = sorts.map(|it| Diagnostic::new(Severity::Warning, format!("{}: {it}", input.name)));
    warn(py, &Vec::from_iter(sorts))?;
    Ok(text)
}

/// Joins relocatable objects into a loadable code object.
///
/// `no_undefined` refuses a missing symbol, even if a loader could fill it in.
#[pyfunction]
#[pyo3(signature = (objects, arch=None, *, no_undefined=false, strip_debug=false))]
pub fn link(
    py: Python<'_>,
    objects: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    no_undefined: bool,
    strip_debug: bool,
) -> Outcome<Vec<u8>> {
    if objects.is_instance_of::<PyString>() || objects.is_instance_of::<PyBytes>() {
        return Err(wrong("a list of objects", objects).into());
    }
    let inputs = objects.try_iter()?.map(|it| Input::data(&it?)).collect::<PyResult<Vec<_>>>()?;
    let choice = Choice::new(arch)?;
    py.detach(|| {
        let mut linker = Linker::new().no_undefined(no_undefined).strip_debug(strip_debug);
        for input in &inputs {
            linker.add(&input.name, input.object(choice)?);
        }
        Ok(linker.link()?)
    })
}

/// Takes the code objects out of an offload bundle or a host's binary, each with its target.
///
/// `arch` keeps only those for one processor, with any `:feature+` or `:feature-`.
#[pyfunction]
#[pyo3(signature = (data, arch=None))]
pub fn unbundle(
    py: Python<'_>,
    data: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
) -> Outcome<Vec<(String, Vec<u8>)>> {
    // A bundle may hold code for a processor that has no definitions, so this is only a name.
    let (input, target) = (Input::data(data)?, arch.map(ToString::to_string));
    py.detach(|| input.entries(Registry::default(), target.as_deref()))
}
