//! Checking code, and running passes on it.

use std::path::PathBuf;

use isaform::asm::Assembler;
use isaform::diagnostics::{Diagnostic, Diagnostics};
use isaform::ir::check::{Checker, Fault, Rule};
use isaform::ir::{Converter, Emitter, Module, PassContext, PassManager, passes};
use isaform::object::Object;
use isaform::{ErrorKind, Span};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{Failure, Outcome, warn};
use crate::input::{Choice, Input};
use crate::instruction::Instruction;

/// Stands for every pass that the processor has a model for.
const ALL: &str = "all";

/// An instruction that can run too early. It prints as a compiler's message does.
#[pyclass(module = "isaform", frozen)]
pub struct Finding {
    found: isaform::ir::check::Finding,
    diagnostic: Diagnostic,
    function: String,
}

#[pymethods]
impl Finding {
    /// The name of the hazard, or `None` for a missing wait.
    #[getter]
    fn hazard(&self) -> Option<&str> {
        if let Fault::Hazard { name, .. } = self.found.fault { Some(name) } else { None }
    }

    /// The name of the rule that it breaks.
    #[getter]
    fn rule(&self) -> &str {
        &self.found.rule.name
    }

    /// That rule's severity: `error` or `warning`.
    #[getter]
    fn severity(&self) -> String {
        self.found.rule.severity.to_string()
    }

    /// The name of the function that it is in.
    #[getter]
    fn function(&self) -> &str {
        &self.function
    }

    /// What is wrong, in one line.
    #[getter]
    fn message(&self) -> String {
        self.found.to_string()
    }

    /// The source that it is in.
    #[getter]
    fn file(&self) -> Option<&str> {
        self.diagnostic.location.as_ref().map(|it| &*it.file)
    }

    /// Its line in that source, from 1.
    #[getter]
    fn line(&self) -> Option<usize> {
        self.diagnostic.location.as_ref().map(|it| it.line)
    }

    /// Its column, from 1.
    #[getter]
    fn column(&self) -> Option<usize> {
        self.diagnostic.location.as_ref().map(|it| it.column)
    }

    /// Its offset in its section, if that is known.
    #[getter]
    fn offset(&self) -> Option<u32> {
        self.found.inst.origin.address.map(|it| it.offset)
    }

    /// The instruction that can run too early.
    #[getter]
    fn instruction(&self) -> Instruction {
        Instruction(*self.found.inst.instruction())
    }

    /// The instruction that is not yet done, unless that lies before the function's start.
    #[getter]
    fn earlier(&self) -> Option<Instruction> {
        self.found.earlier.as_ref().map(|it| Instruction(*it.instruction()))
    }

    /// What would mend it, if it stood just before the instruction.
    #[getter]
    fn mend(&self) -> Vec<Instruction> {
        self.found.mend.iter().copied().map(Instruction).collect()
    }

    fn __str__(&self) -> String {
        self.diagnostic.to_string()
    }

    fn __repr__(&self) -> String {
        let line = self.line().map(|line| format!(" at line {line}")).unwrap_or_default();
        format!("<Finding{line}: {}>", self.found)
    }
}

fn is_ir(input: &Input, text: &str, choice: Choice) -> Outcome<bool> {
    Ok(input.name.ends_with(".stir") || Converter::for_arch(choice.arch()?).recognises(text))
}

/// Reads assembly or the text IR.
pub fn read_text(input: &Input, choice: Choice, assembler: &Assembler) -> Outcome<PassContext> {
    let (text, converter) = (input.text(), Converter::for_arch(choice.arch()?));
    if !is_ir(input, &text, choice)? {
        return Ok(PassContext::from_assembly(assembler, &input.name, &text)?);
    }
    limit(input, text.lines())?;
    let context = converter.file_name(&*input.name).convert(&text);
    context.map_err(|errors| Diagnostics::from(errors).into())
}

pub fn read_object(input: &Input, choice: Choice) -> Outcome<PassContext> {
    let object = within_limit(input, input.object(choice)?)?;
    Ok(PassContext::with_module(object.target.arch(), Module::from_object(&object)))
}

/// Reads a code object, or makes one of assembly or the text IR. It gives the warnings too.
pub fn any_object(
    input: &Input,
    choice: Choice,
    assembler: &Assembler,
) -> Outcome<(Object, Diagnostics)> {
    if input.is_binary(choice) {
        return Ok((within_limit(input, input.object(choice)?)?, Diagnostics::new()));
    }
    let mut text = input.text();
    if is_ir(input, &text, choice)? {
        text = Emitter::new().emit(read_text(input, choice, assembler)?.module())?.into();
    }
    let assembled = assembler.clone().keep_labels().assemble(&input.name, &text)?;
    Ok((within_limit(input, assembled.output)?, assembled.warnings))
}

fn within_limit(input: &Input, object: Object) -> Outcome<Object> {
    let code = object.sections.iter().filter(|section| section.is_code());
    limit(input, code.flat_map(|section| object.target.arch().decoder(&section.data)))?;
    Ok(object)
}

/// Running out of memory would end the process.
fn limit(input: &Input, mut lines: impl Iterator) -> Outcome<()> {
    let refuse =
        |_| Failure::new(format!("{}: {}", input.name, Module::too_long(Module::MAX_LINES)));
    lines.nth(Module::MAX_LINES).map(refuse).map_or(Ok(()), Err)
}

/// Finds missing waits and hazards in assembly, the text IR or a code object.
///
/// `strict` adds the hazards that LLVM does not know, and all else that the passes would mend.
/// `allow` names rules to leave out, as a comment `isaform: allow(RULE)` does for its line. With a
/// `baseline`, which is another version of the code, only what is new is left.
#[pyfunction]
#[pyo3(signature = (
    source, arch=None, *, strict=false, allow=None, baseline=None, include=None, defines=None
))]
pub fn check(
    source: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    strict: bool,
    allow: Option<Vec<String>>,
    baseline: Option<&Bound<'_, PyAny>>,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Vec<Finding>> {
    let (py, input, choice) = (source.py(), Input::source(source)?, Choice::new(arch)?);
    let baseline = baseline.map(Input::source).transpose()?;
    let assembler = choice.assembler(include, defines)?;
    let examine = |input: &Input| -> Outcome<_> {
        let context = match input.is_binary(choice) {
            true => read_object(input, choice)?,
            false => read_text(input, choice, &assembler)?,
        };
        let report = Checker::new(context.arch()).strict(strict).check(context.module());
        Ok((report.map_err(|error| input.refuse(&error))?, context))
    };
    let (findings, warnings) = py.detach(|| -> Outcome<_> {
        let (mut report, context) = examine(&input)?;
        for rule in allow.iter().flatten() {
            Rule::verify_name(rule, [context.arch()].into_iter().chain(choice.registry().iter()))?;
            report.allow(rule);
        }
        if let Some((found, baseline)) = baseline.as_ref().map(examine).transpose()? {
            report.subtract(&context, &baseline, &found).map_err(|error| input.refuse(&error))?;
        }
        let findings = report.findings.into_iter().map(|found| {
            let function = context.module().functions[found.function].name.clone();
            Finding { diagnostic: found.diagnostic(context.module()), function, found }
        });
        Ok((findings.collect(), [&context.warnings()[..], &report.warnings[..]].concat()))
    })?;
    warn(py, &warnings)?;
    Ok(findings)
}

/// Runs passes on assembly or the text IR, in the order given, and returns assembly.
///
/// They are `entry`, `strip-waits`, `schedule`, `waits`, `vgpr-msb`, `hazards` and `delays`.
/// `all` is each but the first that the processor has a model for.
#[pyfunction]
#[pyo3(signature = (source, passes, arch=None, *, include=None, defines=None))]
pub fn run_passes(
    py: Python<'_>,
    source: &Bound<'_, PyAny>,
    passes: Vec<String>,
    arch: Option<&Bound<'_, PyAny>>,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<String> {
    let (input, choice) = (Input::source(source)?, Choice::new(arch)?);
    let assembler = choice.assembler(include, defines)?;
    let (text, warnings) = py.detach(|| -> Outcome<_> {
        if input.is_binary(choice) {
            return Err(Failure::new("this is a code object; `disassemble` makes a source of it"));
        }
        let mut context = read_text(&input, choice, &assembler)?;
        manager(&passes, context.arch())?.run(&mut context)?;
        Ok((Emitter::new().emit(context.module())?, context.warnings().clone()))
    })?;
    warn(py, &warnings)?;
    Ok(text)
}

fn manager(names: &[String], arch: &isaform::Arch) -> isaform::Result<PassManager> {
    let mut manager = PassManager::new();
    for name in names {
        match passes::by_name(name) {
            Some(pass) => manager.extend([pass]),
            None if name == ALL => manager.extend(passes::pipeline(arch)),
            None => {
                let known = passes::NAMES.iter().chain(passes::ON_REQUEST).copied().chain([ALL]);
                let message = format!("there is no pass `{name}`");
                let error = isaform::Error::new(ErrorKind::UnknownName, Span::default(), message);
                return Err(error.suggesting(name, known));
            }
        }
    }
    Ok(manager)
}
