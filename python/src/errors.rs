//! The library's messages as Python's exceptions and warnings.

use isaform::definitions::Faults;
use isaform::diagnostics::{Diagnostic, Diagnostics, Severity, SourceFile};
use pyo3::prelude::*;

const MODULE: &str = "isaform._errors";

pub type Outcome<T> = Result<T, Failure>;

/// An exception to be. It can be made without the interpreter's lock.
pub enum Failure {
    Input(Vec<Message>),
    Python(PyErr),
}

/// The arguments of `Error` and of `InputWarning`.
pub struct Message {
    rendered: String,
    message: String,
    file: Option<String>,
    line_and_column: Option<(usize, usize)>,
    help: Option<String>,
}

impl Message {
    fn to_python<'py>(&self, py: Python<'py>, class: &str) -> PyResult<Bound<'py, PyAny>> {
        let (line, column) = self.line_and_column.unzip();
        let arguments = (&self.rendered, &self.message, &self.file, line, column, &self.help);
        py.import(MODULE)?.getattr(class)?.call1(arguments)
    }
}

impl From<&Diagnostic> for Message {
    fn from(diagnostic: &Diagnostic) -> Self {
        // Python puts the name of the class where a compiler puts the severity.
        let rendered = diagnostic.to_string();
        let location = diagnostic.location.as_ref();
        Self {
            rendered: rendered.split_once(": ").map_or(&*rendered, |(_, rest)| rest).into(),
            message: diagnostic.message.clone(),
            file: location.map(|it| it.file.clone()),
            line_and_column: location.map(|it| (it.line, it.column)),
            help: diagnostic.help.clone(),
        }
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::new(Severity::Error, message).into()
    }

    /// An error whose span is in `text`.
    pub fn in_text(text: &str, error: &isaform::Error) -> Self {
        SourceFile::new(crate::input::UNNAMED_TEXT, text).diagnose(error).into()
    }

    /// An error about a whole file.
    pub fn in_file(name: &str, error: &isaform::Error) -> Self {
        let mut message = Message::from(&Diagnostic::from(error));
        message.rendered = format!("{name}: {}", message.rendered);
        message.file = Some(name.into());
        Self::Input(vec![message])
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(vec![Message::from(&diagnostic)])
    }
}

impl From<isaform::Error> for Failure {
    fn from(error: isaform::Error) -> Self {
        Diagnostic::from(&error).into()
    }
}

impl From<Diagnostics> for Failure {
    fn from(all: Diagnostics) -> Self {
        let errors = all.iter().filter(|it| it.severity == Severity::Error);
        Self::Input(errors.map(Message::from).collect())
    }
}

impl From<Faults> for Failure {
    fn from(faults: Faults) -> Self {
        let messages = faults.iter().map(|fault| Message {
            rendered: fault.to_string(),
            message: fault.message.clone(),
            file: fault.place.as_ref().map(|it| it.file.into()),
            line_and_column: fault.place.as_ref().map(|it| (it.line, it.column)),
            help: None,
        });
        Self::Input(messages.collect())
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let messages = match failure {
            Failure::Input(messages) => messages,
            Failure::Python(error) => return error,
        };
        Python::attach(|py| {
            let errors = messages.iter().map(|it| it.to_python(py, "Error"));
            let errors = errors.collect::<PyResult<Vec<_>>>()?;
            py.import(MODULE)?.call_method1("join", (errors,)).map(PyErr::from_value)
        })
        .unwrap_or_else(|error| error)
    }
}

/// Hands each message to the `warnings` module, which may raise it.
pub fn warn(py: Python<'_>, warnings: &[Diagnostic]) -> PyResult<()> {
    warnings.iter().try_for_each(|warning| {
        let warning = Message::from(warning).to_python(py, "InputWarning")?;
        py.import("warnings")?.call_method1("warn", (warning,)).map(drop)
    })
}
