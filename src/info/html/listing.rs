//! The listing, with the live registers and a loop's cycles beside each instruction.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Formatter};

use hashbrown::HashMap;

use super::{Section, Text};
use crate::info::mix::Mixer;
use crate::info::program::{Goal, Line, offset_of};
use crate::ir::{Inst, Times};

/// A browser lays out only the runs of so many lines that are in view.
const RUN: usize = 200;

impl Section<'_> {
    pub(super) fn write_listing(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, r#"<div class="listing"><div class="head">{:>8}"#, "address")?;
        for (registers, _) in &self.pressures {
            write!(f, " {}", Text(&alloc::format!("{:>4}", registers.file.name())))?;
        }
        writeln!(f, " cycle stall</div>")?;
        let rows = self.trips.iter().flat_map(|(_, trip)| trip.rows());
        let times: HashMap<_, _> = rows.map(|(inst, times)| (offset_of(inst), times)).collect();
        let blocks = self.routine.function.blocks.iter().enumerate();
        let mut points =
            blocks.flat_map(|(block, it)| it.instructions().map(move |_| block)).enumerate();
        let (mut mixer, mut source) = (Mixer::new(self.routine.arch, self.kernel.lanes), None);
        // The columns before an instruction's text.
        let margin = 8 + 5 * self.pressures.len() + 12;
        for run in Vec::from_iter(self.routine.lines()).chunks(RUN) {
            write!(f, r#"<div class="run" style="--lines:{}">"#, run.len())?;
            for &(offset, line) in run {
                let (anchor, address) = (self.anchor(offset), self.routine.address(offset));
                match line {
                    Line::Label(name) => {
                        write!(f, r#"<div class="label">{:margin$} {}:"#, "", Text(name))?
                    }
                    Line::Data(text) => write!(
                        f,
                        r#"<div id="{anchor}"><i>{address:8x}</i>{:1$}   {2}"#,
                        "",
                        margin - 8,
                        Text(text)
                    )?,
                    Line::Inst(inst) => {
                        let (point, block) = points.next().unwrap_or_default();
                        let heat = self.heat(self.flow.loops.innermost(block));
                        write!(
                            f,
                            r#"<div id="{anchor}" class="{heat} {}"><i>{address:8x}"#,
                            Text(mixer.family(inst))
                        )?;
                        self.write_instruction(f, inst, point, times.get(&offset))?;
                        self.write_source(f, offset, &mut source)?;
                    }
                }
                writeln!(f, "</div>")?;
            }
            write!(f, "</div>")?;
        }
        writeln!(f, "</div>")
    }

    fn write_instruction(
        &self,
        f: &mut Formatter<'_>,
        inst: &Inst,
        point: usize,
        times: Option<&Times>,
    ) -> fmt::Result {
        self.pressures.iter().try_for_each(|(_, live)| write!(f, " {:4}", live[point]))?;
        match times {
            Some(Times { issue, stall: 0, .. }) => write!(f, " {issue:5}      </i>   ")?,
            Some(Times { issue, stall, .. }) => write!(f, " {issue:5}</i> <b>{stall:5}</b>   ")?,
            None => write!(f, "{:12}</i>   ", "")?,
        }
        let text = self.routine.text(inst, |it| self.routine.label(it));
        match self.routine.reference(inst).map(|it| &it.goal) {
            Some(&Goal::Within(offset)) => {
                write!(f, r##"<a href="#{}">{}</a>"##, self.anchor(offset), Text(&text))
            }
            _ => write!(f, "{}", Text(&text)),
        }
    }

    /// Writes the source line of an instruction, unless it is that of the `last`.
    fn write_source(
        &self,
        f: &mut Formatter<'_>,
        offset: u32,
        last: &mut Option<String>,
    ) -> fmt::Result {
        let line = self.program.source_line(self.routine, offset);
        if let Some(new) = line.as_ref().filter(|_| line != *last) {
            write!(f, "  <i>{}</i>", Text(new))?;
        }
        *last = line;
        Ok(())
    }
}
