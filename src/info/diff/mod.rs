//! What differs between the kernels of two objects.

mod code;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};

use code::Comparison;
use hashbrown::{HashMap, HashSet};

use super::figures::Figures;
use super::kernel::Surveyor;
use super::program::{Program, Routine};
use super::text::{Plain, counted};
use super::{KernelInfo, chosen};
use crate::ir::align;
use crate::object::{Kernel, Object};
use crate::{Error, ErrorKind, Result, Span};

/// The differences between two objects' kernels and other functions. `Display` writes them.
///
/// Addresses, the names of labels and the padding after a function make no difference. A branch
/// differs only if it leads to other code. Functions are paired by name, and if that leaves one
/// on each side, they are a pair too.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diff {
    /// Those that differ. It is empty if the objects are the same.
    pub functions: Vec<FunctionDiff>,
    /// Whether any kernel was compared. If not, there was only code.
    pub has_kernels: bool,
}

/// The differences between two versions of a kernel or another function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FunctionDiff {
    /// `None` if it is new.
    pub old_name: Option<String>,
    /// `None` if it is gone.
    pub new_name: Option<String>,
    /// Whether it has a descriptor.
    pub is_kernel: bool,
    /// Those of its descriptor, its metadata and its [figures](super::Info).
    pub changes: Vec<Change>,
    /// Those of its code.
    pub hunks: Vec<Hunk>,
}

/// A value that differs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Such as `descriptor next_free_vgpr` or `occupancy`.
    pub name: String,
    /// `None` if only the new version has it.
    pub old: Option<String>,
    /// `None` if only the old version has it.
    pub new: Option<String>,
}

/// Lines that differ, with a few around them that do not.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// Where it starts in the old version.
    pub old_address: u64,
    /// Where it starts in the new version.
    pub new_address: u64,
    /// In the order of the code.
    pub lines: Vec<DiffLine>,
}

/// An instruction, some data or a label.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiffLine {
    /// Which versions have it.
    pub side: Side,
    /// Its assembly.
    pub text: String,
}

/// Which of two versions have a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// It was removed.
    Old,
    /// It was added.
    New,
    /// It is the same in both, or is a label.
    Both,
}

/// One of the two objects.
struct Subject<'a> {
    object: &'a Object,
    program: &'a Program,
    surveyor: Surveyor<'a>,
    kernels: Vec<Kernel<'a>>,
}

impl Diff {
    /// Compares all the code of two objects. It fails if neither has any.
    pub fn new(old: &Object, new: &Object) -> Result<Self> {
        Self::of_kernels([old, new], None)
    }

    /// As [`Self::new`]. With `names`, it compares only the kernel of each object that they name.
    pub fn of_kernels(objects: [&Object; 2], names: Option<[&str; 2]>) -> Result<Self> {
        let (programs, notes) = (objects.map(Program::new), objects.map(Object::all_metadata));
        if programs.iter().all(|it| it.routines.is_empty()) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                Span::default(),
                "neither has any code",
            ));
        }
        let subject = |side: usize| {
            let (object, program) = (objects[side], &programs[side]);
            let kernels = chosen(object, names.map(|it| it[side])).map_err(|error| {
                let message = format!("in the {}: {}", ["first", "second"][side], error.message());
                let placed = Error::new(error.kind(), error.span(), message);
                error.help().into_iter().fold(placed, Error::with_help)
            })?;
            Ok(Subject {
                object,
                program,
                surveyor: Surveyor::new(object, program, &notes[side]),
                kernels,
            })
        };
        let (mut old, mut new) = (subject(0)?, subject(1)?);
        let mut functions = Vec::new();
        for [a, b] in
            align::pairs(old.kernels.iter().map(Kernel::name), new.kernels.iter().map(Kernel::name))
        {
            functions.push(compare_kernels([(&mut old, a), (&mut new, b)])?);
        }
        let has_kernels = !functions.is_empty();
        if names.is_none() {
            let [old, new] = [&old, &new].map(Subject::other_routines);
            let pairs = align::pairs(
                old.iter().map(|it| &it.function.name),
                new.iter().map(|it| &it.function.name),
            );
            functions.extend(pairs.into_iter().map(|[a, b]| {
                let pair = [a.map(|it| old[it]), b.map(|it| new[it])];
                let [old_name, new_name] = pair.map(|it| Some(it?.function.name.clone()));
                let hunks = Comparison::new(pair[0], pair[1]).hunks();
                FunctionDiff { old_name, new_name, is_kernel: false, changes: Vec::new(), hunks }
            }));
        }
        functions.retain(|it| !it.changes.is_empty() || !it.hunks.is_empty());
        Ok(Self { functions, has_kernels })
    }

    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The text, with or without a terminal's colours.
    pub fn render(&self, colour: bool) -> String {
        let mut text = String::new();
        self.functions.iter().for_each(|it| _ = it.write(&mut text, colour));
        text
    }
}

impl<'a> Subject<'a> {
    /// The routines that are no kernels.
    fn other_routines(&self) -> Vec<&'a Routine> {
        let kernels: HashSet<_> =
            self.kernels.iter().filter_map(|it| self.program.of(it)).collect();
        let routines = self.program.routines.iter().enumerate();
        routines.filter(|(index, _)| !kernels.contains(index)).map(|it| it.1).collect()
    }

    fn describe(&mut self, index: usize) -> Result<(KernelInfo, Figures)> {
        let (kernel, mut figures) = (&self.kernels[index], Figures::default());
        let info = self.surveyor.describe(kernel, 0)?;
        let features = self.object.target.set_features().map(|it| format!(":{it}"));
        figures.add("target", features.fold(String::from(info.arch.name()), |id, it| id + &it));
        figures.add_descriptor(self.object, kernel);
        self.surveyor
            .entries
            .of(self.object, kernel)
            .into_iter()
            .for_each(|it| figures.add_metadata(it));
        figures.add_kernel(&info);
        Ok((info, figures))
    }
}

fn compare_kernels(pair: [(&mut Subject<'_>, Option<usize>); 2]) -> Result<FunctionDiff> {
    let [old, new] = pair.map(|(subject, index)| {
        let described = index.map(|it| subject.describe(it)).transpose()?;
        Ok(described
            .map(|(info, figures)| (&subject.program.routines[info.routine], info, figures)))
    });
    let (old, new) = (old?, new?);
    let code = Comparison::new(old.as_ref().map(|it| it.0), new.as_ref().map(|it| it.0));
    let [old_name, new_name] = [&old, &new].map(|it| Some(it.as_ref()?.1.name.clone()));
    let mut changes = Vec::new();
    if let (Some((_, old, mut before)), Some((_, new, mut after))) = (old, new) {
        let ranks = |side, info: &KernelInfo| {
            Vec::from_iter(info.loops.iter().map(|it| code.rank(side, it.offset)))
        };
        for [a, b] in align::pairs(ranks(Side::Old, &old).iter(), ranks(Side::New, &new).iter()) {
            let (a, b) = (a.map(|it| &old.loops[it]), b.map(|it| &new.loops[it]));
            let label = b.map(|it| it.label.clone()).or_else(|| Some(code.old_label(a?.offset)));
            let (label, is_paired) = (label.unwrap_or_default(), a.is_some() && b.is_some());
            a.into_iter().for_each(|it| before.add_loop(&label, it, is_paired));
            b.into_iter().for_each(|it| after.add_loop(&label, it, is_paired));
        }
        changes = differences(before, after);
    }
    Ok(FunctionDiff { old_name, new_name, is_kernel: true, changes, hunks: code.hunks() })
}

/// In the order of the new figures, and then those that are gone.
fn differences(Figures(old): Figures, Figures(new): Figures) -> Vec<Change> {
    // Labels need not be unique, and so neither are the names.
    let mut values = HashMap::<&str, Vec<&String>>::new();
    old.iter().rev().for_each(|(name, value)| values.entry(name).or_default().push(value));
    let mut take = |name: &str| values.get_mut(name)?.pop().cloned();
    let change = |name: &String, old, new| Change { name: name.clone(), old, new };
    let mut changes: Vec<_> =
        new.iter().map(|(name, it)| change(name, take(name), Some(it.clone()))).collect();
    changes.extend(old.iter().map(|(name, _)| change(name, take(name), None)));
    changes.retain(|it| it.old != it.new);
    changes
}

impl FunctionDiff {
    /// How many lines only the new version has.
    pub fn added(&self) -> usize {
        self.lines(Side::New).count()
    }

    /// How many lines only the old version has.
    pub fn removed(&self) -> usize {
        self.lines(Side::Old).count()
    }

    /// The text of the lines that its hunks have on this side.
    pub fn lines(&self, side: Side) -> impl Iterator<Item = &str> {
        let lines = self.hunks.iter().flat_map(|it| &it.lines);
        lines.filter(move |it| it.side == side).map(|it| &*it.text)
    }

    fn write(&self, out: &mut String, colour: bool) -> fmt::Result {
        let paint = |code: u8| {
            if colour { (format!("\x1b[{code}m"), "\x1b[0m") } else { (String::new(), "") }
        };
        let [bold, red, green, cyan] = [1, 31, 32, 36].map(paint);
        let names = match (self.old_name.as_deref(), self.new_name.as_deref()) {
            (Some(old), Some(new)) if old != new => format!("{} -> {}", Plain(old), Plain(new)),
            (Some(old), None) => format!("{} (only in the first)", Plain(old)),
            (None, Some(new)) => format!("{} (only in the second)", Plain(new)),
            (_, new) => Plain(new.unwrap_or_default()).to_string(),
        };
        let title = format!("{} {names}", if self.is_kernel { "kernel" } else { "code" });
        let (added, removed) = (counted(self.added(), "line"), self.removed());
        writeln!(
            out,
            "{}{}: {added} added, {removed} removed{}",
            bold.0,
            title.trim_end(),
            bold.1
        )?;
        for Change { name, old, new } in &self.changes {
            let [old, new] = [old, new].map(|it| it.as_deref().unwrap_or("none"));
            writeln!(out, "  {name}: {old} -> {new}")?;
        }
        for Hunk { old_address, new_address, lines } in &self.hunks {
            writeln!(out, "{}@@ {old_address:#x} {new_address:#x} @@{}", cyan.0, cyan.1)?;
            for DiffLine { side, text } in lines {
                let indent = if text.ends_with(':') { "" } else { "    " };
                let (start, sign, end) = match side {
                    Side::Old => (&*red.0, "-", red.1),
                    Side::New => (&*green.0, "+", green.1),
                    Side::Both => ("", " ", ""),
                };
                out.extend([start, sign, indent, text, end, "\n"]);
            }
        }
        Ok(())
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}
