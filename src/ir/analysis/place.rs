//! Changes to a function's instructions, and where new ones may go.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec;
use alloc::vec::Vec;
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

/// What a pass wants to change at one instruction.
#[derive(Default)]
struct Edit {
    before: Vec<Inst>,
    /// What becomes of the instruction itself, if it does not stay.
    replacement: Option<Option<Instruction>>,
}

/// Changes that are gathered while a function is analysed, and then made in one go.
#[derive(Default)]
pub struct Edits(BTreeMap<(usize, usize), Edit>);

impl Edits {
    fn at(&mut self, site: &Site<'_>) -> &mut Edit {
        self.0.entry((site.block, site.item)).or_default()
    }

    pub fn remove(&mut self, site: &Site<'_>) {
        self.at(site).replacement = Some(None);
    }

    /// Puts `instructions` just before `site`, whatever comes before that.
    pub fn insert_at(
        &mut self,
        site: &Site<'_>,
        instructions: impl IntoIterator<Item = impl Into<Inst>>,
    ) {
        self.at(site).before.extend(instructions.into_iter().map(Into::into));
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
                    self.at(wait).replacement = Some(Some(merged));
                    (own, counts) = (both, counts.only(!(1 << counter)));
                }
            }
        }
        self.insert(code, at, forms.write(counts)?);
        Ok(())
    }

    /// Cuts each clause where something is to go into it.
    pub fn split_clauses(&mut self, code: &Code<'_>) -> Result<()> {
        for (head, clause, bound) in code.clauses() {
            let sites = &code.sites[bound];
            let is_cut = |site: &Site<'_>| {
                self.0.get(&(site.block, site.item)).is_some_and(|edit| !edit.before.is_empty())
            };
            let pieces: Vec<_> = sites.chunk_by(|_, next| !is_cut(next)).collect();
            if pieces.len() < 2 {
                continue;
            }
            let bits = head.inst.instruction().source(head.inst.instruction().shape()).bits;
            for (index, piece) in pieces.into_iter().enumerate() {
                let bits = clause.length.set(bits, piece.len() as u64 - 1);
                let start =
                    Some(code.arch.decode(&bits.to_le_bytes())?).filter(|_| piece.len() > 1);
                match index {
                    0 => self.at(head).replacement = Some(start),
                    _ => self.insert_at(&piece[0], start),
                }
            }
        }
        Ok(())
    }

    pub fn apply(self, function: &mut Function) {
        let mut edits = self.0.into_iter().peekable();
        while let Some(&((index, _), _)) = edits.peek() {
            let (block, mut additions, mut removed) = (&mut function.blocks[index], vec![], vec![]);
            while let Some(((_, item), edit)) = edits.next_if(|((it, _), _)| *it == index) {
                let place = item - removed.len();
                additions.extend(edit.before.into_iter().map(|it| (place, it)));
                match (edit.replacement, &mut block.items[item]) {
                    (Some(Some(new)), Item::Inst(old)) => *old = successor(old, new),
                    (Some(None), _) => removed.push(item),
                    _ => {}
                }
            }
            let (mut removed, mut items) = (removed.into_iter().peekable(), 0..);
            block.items.retain(|_| items.next().is_none_or(|it| removed.next_if_eq(&it).is_none()));
            block.insert(additions);
        }
    }
}

/// `new`, with the line and the comment of `old`.
fn successor(old: &Inst, new: Instruction) -> Inst {
    let mut inst = Inst::new(new);
    inst.origin = old.origin;
    old.comment().into_iter().fold(inst, Inst::with_comment)
}
