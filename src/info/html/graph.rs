//! The control-flow graph: blocks in the order of the code, with branches beside them.
//!
//! Branches forward run on the right, and those back on the left, each in a track of its own.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Formatter};

use hashbrown::HashMap;

use super::{Section, Text, WIDTH};
use crate::info::mix::Mixer;
use crate::info::text::{Plain, counted, joined};

/// Loops that lie deeper are not indented further.
pub const MAX_INDENT: usize = 6;
const INDENT: usize = 12;
/// Branches share tracks once so many are taken.
const TRACKS: usize = 16;
const TRACK: usize = 8;
/// The edges of the blocks.
const LEFT: usize = (TRACKS + 2) * TRACK;
const RIGHT: usize = WIDTH as usize - LEFT;
const BOX: usize = 24;
/// From the top of one block to that of the next.
const PITCH: usize = 38;
/// How many characters of a label fit in a block.
const MAX_LABEL: usize = 22;
/// The width of the bar that shows a block's mix.
const BAR: usize = 100;

impl Section<'_> {
    pub(super) fn write_graph(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let count = self.routine.function.blocks.len();
        write!(f, r#"<h2>Control flow</h2><p class="hint">Each bar is a block's mix:"#)?;
        let mut mixer = Mixer::new(self.routine.arch, self.kernel.lanes);
        let families = self.routine.function.instructions().map(|it| mixer.family(it));
        for family in BTreeSet::from_iter(families) {
            write!(f, r#" <span class="key {0}">{0}</span>"#, Text(family))?;
        }
        writeln!(f, "</p>")?;
        writeln!(f, r#"<svg class="graph" viewBox="0 0 {WIDTH} {}">"#, count * PITCH)?;
        let edges = (0..count)
            .flat_map(|from| self.flow.cfg.successors(from).iter().map(move |&to| (from, to)));
        let (back, forward): (Vec<_>, Vec<_>) = edges.partition(|(from, to)| to <= from);
        let (falls, forward): (Vec<_>, Vec<_>) =
            forward.into_iter().partition(|(from, to)| *to == from + 1);
        for (from, _) in falls {
            let (x, y) = ((LEFT + RIGHT) / 2, from * PITCH + BOX + 1);
            writeln!(f, r#"<path class="edge" d="M{x} {y}v{}m-3 -4l3 4l3 -4"/>"#, PITCH - BOX - 1)?;
        }
        for ((from, to), track) in in_tracks(forward) {
            let (x, y) = (RIGHT + TRACK * (track + 2), [from * PITCH + BOX - 5, to * PITCH + 7]);
            writeln!(
                f,
                r#"<path class="edge" d="M{RIGHT} {}H{x}V{}H{RIGHT}m4 -3l-4 3l4 3"/>"#,
                y[0], y[1]
            )?;
        }
        for ((from, to), track) in in_tracks(back) {
            let (x, y) = (LEFT - TRACK * (track + 2), [from * PITCH + BOX - 5, to * PITCH + 7]);
            let closed =
                self.flow.loops.innermost(to).filter(|&it| self.flow.loops.contains(it, from));
            write!(f, r#"<path class="edge back {}" "#, self.heat(closed))?;
            writeln!(
                f,
                r#"d="M{} {}H{x}V{}H{}m-4 -3l4 3l-4 3"/>"#,
                self.left(from),
                y[0],
                y[1],
                self.left(to)
            )?;
        }
        (0..count).try_for_each(|block| self.write_block(f, block, &mut mixer))?;
        writeln!(f, "</svg>")
    }

    /// The left edge of a block, which each loop around it moves right.
    fn left(&self, block: usize) -> usize {
        let depth = self.flow.loops.innermost(block).map_or(0, |it| self.flow.loops[it].depth + 1);
        LEFT + INDENT * depth.min(MAX_INDENT)
    }

    fn write_block(&self, f: &mut Formatter<'_>, block: usize, mixer: &mut Mixer) -> fmt::Result {
        let code = || self.routine.function.blocks[block].instructions();
        let (offset, size) = (self.routine.block_offset(block), code().count());
        let (x, y, heat) =
            (self.left(block), block * PITCH + 1, self.heat(self.flow.loops.innermost(block)));
        let address = || format!("{:#x}", self.routine.address(offset));
        let label = self.routine.label_at(offset).map_or_else(address, |it| Plain(it).to_string());
        let mut short: String = label.chars().take(MAX_LABEL).collect();
        short.extend((short != label).then_some('…'));
        write!(f, r##"<a href="#{}">"##, self.anchor(offset))?;
        write!(f, "<title>{}: {}</title>", Text(&label), Text(&joined(mixer.mix(code()), ", ")))?;
        write!(
            f,
            r#"<rect class="block {heat}" x="{x}" y="{y}" width="{}" height="{BOX}" rx="4"/>"#,
            RIGHT - x
        )?;
        write!(f, r#"<text x="{}" y="{}">{}</text>"#, x + 8, y + 16, Text(&short))?;
        let (mut start, size_text) = ((RIGHT - BAR - 8) as f64, counted(size, "instruction"));
        write!(
            f,
            r#"<text class="hint end" x="{}" y="{}">{size_text}</text>"#,
            start - 8.0,
            y + 16
        )?;
        let mut families = HashMap::<_, usize>::new();
        code().for_each(|inst| *families.entry(mixer.family(inst)).or_default() += 1);
        let mut families = Vec::from_iter(families);
        families.sort_unstable();
        for (family, count) in families {
            let width = (BAR * count) as f64 / size as f64;
            write!(
                f,
                r#"<rect class="share {}" x="{start:.1}" y="{}" width="{width:.1}" height="8"/>"#,
                Text(family),
                y + 8
            )?;
            start += width;
        }
        writeln!(f, "</a>")
    }
}

/// Gives each edge the nearest track that is free all its way.
fn in_tracks(mut edges: Vec<(usize, usize)>) -> Vec<((usize, usize), usize)> {
    let span = |&(from, to): &(usize, usize)| (from.min(to), from.max(to));
    edges.sort_by_key(|edge| (span(edge).1, core::cmp::Reverse(span(edge).0)));
    // The last block that each track reaches so far.
    let mut ends = [None; TRACKS];
    let place = |edge: (usize, usize)| {
        let (first, last) = span(&edge);
        let is_free = |end: &Option<usize>| end.is_none_or(|it| it < first);
        let track = ends.iter().position(is_free).unwrap_or(TRACKS - 1);
        ends[track] = Some(last);
        (edge, track)
    };
    edges.into_iter().map(place).collect()
}
