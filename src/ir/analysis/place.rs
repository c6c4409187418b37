//! Changes to a function's instructions, and where new ones may go.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

use super::{Code, Counts, Site, SiteId, WaitForms};
use crate::ir::{Function, Inst, Item};
use crate::object::prologue::Prologue;
use crate::table::{Clause, Waits};
use crate::{Arch, Class, Error, ErrorKind, Instruction, Result, Span};

/// The bits of the instruction with this role, before it has any operands.
pub fn blank(arch: &'static Arch, role: &str) -> Result<u128> {
    let opcode = arch.with_role(role).ok_or_else(|| {
        let message = format!("no instruction of {arch} has the role `{role}`");
        Error::new(ErrorKind::Unsupported, Span::default(), message)
    })?;
    Ok(arch.form(opcode.forms().start).0.bits)
}

impl Code<'_> {
    fn wait_model(&self) -> Option<&'static Waits> {
        self.arch.isa.pipeline?.waits.as_ref()
    }

    /// Each instruction that starts a clause, with the places of those that it binds.
    fn clauses(&self) -> impl Iterator<Item = (&Site<'_>, &'static Clause, Range<usize>)> {
        let clause = self.wait_model().and_then(|model| model.clause.as_ref());
        self.sites.iter().filter_map(move |site| {
            let clause = clause.filter(|clause| site.inst.role() == Some(clause.role))?;
            let instruction = site.inst.instruction();
            let length = clause.length.get(instruction.source(instruction.shape()).bits) + 1;
            let first = site.id.index() + 1;
            Some((site, clause, first..self.sites.len().min(first + length as usize)))
        })
    }

    /// For each instruction, whether it must directly follow the one before it: it is in a clause
    /// or in a kernel's entry sequence, or follows a prefix.
    pub fn pinned(&self) -> Vec<bool> {
        let follows_prefix = |site| self.previous(site).is_some_and(|it| self.is_prefix(it));
        let mut is_pinned: Vec<_> = self.sites.iter().map(follows_prefix).collect();
        self.clauses().for_each(|(_, _, bound)| is_pinned[bound].fill(true));
        is_pinned[..self.entry_length()].fill(true);
        is_pinned
    }

    /// How many of its first instructions are the processor's entry sequence.
    pub fn entry_length(&self) -> usize {
        let code = self.sites.iter().map(|site| *site.inst.instruction());
        Prologue::of(self.arch).ok().flatten().and_then(|it| it.length_in(code)).unwrap_or(0)
    }

    /// The instruction just before `site`, if that is in its block and no other code lies between.
    pub fn previous(&self, site: &Site<'_>) -> Option<&Site<'_>> {
        let previous = &self.sites[site.id.index().checked_sub(1)?];
        let between =
            || self.function.blocks[site.block].items[previous.item + 1..site.item].iter();
        (previous.block == site.block && !between().any(Item::is_data)).then_some(previous)
    }

    fn is_prefix(&self, site: &Site<'_>) -> bool {
        self.wait_model().is_some_and(|model| self.picks(model.prefixes, site))
    }

    /// Where to put something that must come before `at`: ahead of a prefix, a delay hint or the
    /// start of a clause, as those are about the instruction that follows them.
    pub fn place_before(&self, at: SiteId) -> &Site<'_> {
        let clause = self.wait_model().and_then(|model| Some(model.clause.as_ref()?.role));
        let delay = self.arch.isa.pipeline.and_then(|it| Some(it.delays.as_ref()?.role));
        let leads = |site: &&Site<'_>| {
            let role = site.inst.role();
            self.is_prefix(site) || role.is_some() && (role == clause || role == delay)
        };
        let mut site = &self[at];
        while let Some(previous) = self.previous(site).filter(leads) {
            site = previous;
        }
        site
    }
}

/// The index of a block, and that of an item in it.
type Position = (usize, usize);

fn position(site: &Site<'_>) -> Position {
    (site.block, site.item)
}

/// Changes that are gathered while a function is analysed, and then made in one go.
#[derive(Default)]
pub struct Edits {
    /// Each goes before the instruction at its position.
    additions: Vec<(Position, Inst)>,
    /// What becomes of the instructions that do not stay.
    replacements: BTreeMap<Position, Option<Instruction>>,
}

impl Edits {
    fn replace(&mut self, site: &Site<'_>, new: Option<Instruction>) {
        self.replacements.insert(position(site), new);
    }

    pub fn remove(&mut self, site: &Site<'_>) {
        self.replace(site, None);
    }

    /// Puts `instructions` just before `site`, whatever comes before that.
    pub fn insert_at(
        &mut self,
        site: &Site<'_>,
        instructions: impl IntoIterator<Item = impl Into<Inst>>,
    ) {
        self.additions.extend(instructions.into_iter().map(|it| (position(site), it.into())));
    }

    /// Puts `instructions` where they take effect just before `at`.
    pub fn insert(&mut self, code: &Code<'_>, at: SiteId, instructions: Vec<impl Into<Inst>>) {
        if !instructions.is_empty() {
            self.insert_at(code.place_before(at), instructions);
        }
    }

    /// Waits for `counts` before `at`. The waits that are there already take what they can.
    pub fn wait(
        &mut self,
        code: &Code<'_>,
        forms: &WaitForms,
        at: SiteId,
        mut counts: Counts,
    ) -> Result<()> {
        let mut site = code.place_before(at);
        while let Some(wait) = code.previous(site).filter(|it| it.inst.is(Class::Wait)) {
            site = wait;
            let Some(mut own) = forms.read(wait.inst) else { continue };
            for (counter, count) in counts.iter().collect::<Vec<_>>() {
                let both = own.iter().chain([(counter, count)]).collect();
                if let [merged] = forms.write(both)?[..] {
                    self.replace(wait, Some(merged));
                    (own, counts) = (both, counts.only(!(1 << counter)));
                }
            }
        }
        self.insert(code, at, forms.write(counts)?);
        Ok(())
    }

    /// Cuts each clause where something is to go into it.
    pub fn split_clauses(&mut self, code: &Code<'_>) -> Result<()> {
        let mut cuts = None::<BTreeSet<_>>;
        for (head, clause, bound) in code.clauses() {
            let cuts = cuts.get_or_insert_with(|| self.additions.iter().map(|it| it.0).collect());
            let is_joined = |_: &Site<'_>, next: &Site<'_>| !cuts.contains(&position(next));
            let pieces: Vec<_> = code.sites[bound].chunk_by(is_joined).collect();
            if pieces.len() < 2 {
                continue;
            }
            let bits = head.inst.instruction().source(head.inst.instruction().shape()).bits;
            for (index, piece) in pieces.into_iter().enumerate() {
                let bits = clause.length.set(bits, piece.len() as u64 - 1);
                let start =
                    Some(code.arch.decode(&bits.to_le_bytes())?).filter(|_| piece.len() > 1);
                match index {
                    0 => self.replace(head, start),
                    _ => self.insert_at(&piece[0], start),
                }
            }
        }
        Ok(())
    }

    pub fn apply(mut self, function: &mut Function) {
        self.additions.sort_by_key(|(position, _)| *position);
        let mut additions = self.additions.into_iter().peekable();
        for (index, block) in function.blocks.iter_mut().enumerate() {
            let mut removed = Vec::new();
            for (&(_, item), &new) in self.replacements.range((index, 0)..(index + 1, 0)) {
                match (new, &mut block.items[item]) {
                    (Some(new), Item::Inst(old)) => *old = successor(old, new),
                    (Some(_), _) => {}
                    (None, _) => removed.push(item),
                }
            }
            if !removed.is_empty() {
                let (mut removed, mut items) = (removed.iter().copied().peekable(), 0..);
                block
                    .items
                    .retain(|_| items.next().is_none_or(|it| removed.next_if_eq(&it).is_none()));
            }
            let own = iter::from_fn(|| additions.next_if(|((it, _), _)| *it == index));
            let place = |item| item - removed.partition_point(|&it| it < item);
            block.insert(own.map(|((_, item), inst)| (place(item), inst)));
        }
    }
}

/// `new`, with the line and the comment of `old`.
fn successor(old: &Inst, new: Instruction) -> Inst {
    let mut inst = Inst::new(new);
    inst.origin = old.origin;
    old.comment().into_iter().fold(inst, Inst::with_comment)
}
