//! Where our passes insert less than LLVM's.

use isaform::ir::Inst;
use isaform::{Class, Register};

use super::{first, is_copy, is_named, is_sdwa_class_test, overwrites};
use crate::llvm_tables::effects::singles;
use crate::llvm_tables::runs::Shortfall;

/// What kind of operation `inst` is on `counter`. Those of different kinds may finish in any order.
fn kind(inst: &Inst, counter: &str) -> Option<String> {
    let (format, is_vector) = (inst.instruction().format(), inst.is(Class::Vector));
    match counter {
        "va_vdst" if is_vector => {
            let is_long =
                inst.is(Class::Matrix) && !is_named(inst, "x4_f32") || is_named(inst, "v_dot");
            Some(format!("{:?}", (is_long, inst.is(Class::Transcendental), is_named(inst, "f64"))))
        }
        "vm_vsrc" if !is_vector && !inst.is(Class::Scalar) => Some(format.into()),
        _ if !inst.counters().contains(&counter) => None,
        _ if format == "export" => Some(inst.instruction().operand(0)?.to_string()[..3].into()),
        _ => Some(format!("{format} {:?}", inst.counters())),
    }
}

/// Whether `later` reads a register that `earlier` names as a result.
fn reads_result(later: &Inst, earlier: &Inst) -> bool {
    let mut results = earlier.uses().iter().filter(|it| it.is_write() && it.operand.is_some());
    results.any(|result| later.reads().any(|it| it.overlaps(result.register)))
}

fn is_replayed(inst: &Inst) -> bool {
    inst.counters().contains(&"xcnt")
        && !is_named(inst, "global_inv global_wb global_prefetch flat_prefetch")
}

fn is_direct(inst: &Inst) -> bool {
    inst.instruction().format() == "direct"
}

impl Shortfall<'_> {
    fn any(&self, test: impl Fn(&Inst) -> bool) -> bool {
        self.earlier.iter().any(test)
    }

    /// The places of the earlier operations on the counter that the instruction must not disturb.
    fn readers(&self) -> impl Iterator<Item = usize> {
        let is_reader = |it: &Inst| match self.lacking {
            "xcnt" => is_replayed(it) && overwrites(self.inst, it.reads()),
            "expcnt" if is_direct(it) => {
                overwrites(it, self.inst.reads().chain(self.inst.writes()))
            }
            "expcnt" => {
                let sources = it.uses().iter().filter(|it| !it.is_write()).map(|it| it.register);
                it.counters().contains(&"expcnt") && overwrites(self.inst, sources)
            }
            _ => {
                let sources = it.reads().filter(|it| it.file.name() == "vgpr");
                kind(it, "vm_vsrc").is_some() && overwrites(self.inst, sources)
            }
        };
        (0..self.earlier.len()).filter(move |&at| is_reader(&self.earlier[at]))
    }

    /// Whether the last of the readers `is_done`, and the others are too or get a wait from us.
    fn is_reading_over(&self, is_done: impl Fn(usize) -> bool) -> bool {
        self.readers().last().is_some_and(&is_done)
            && (self.ours.waits.contains_key(self.lacking) || self.readers().all(is_done))
    }

    /// Whether a wait since the operation at `at` has seen it out.
    fn is_finished(&self, at: usize) -> bool {
        let counters = self.earlier[at].counters().iter().filter(|it| **it != "xcnt");
        if self.gaps[at + 1..].iter().any(|gap| gap.waits.get(self.lacking) == Some(&0)) {
            return true;
        }
        // Addresses are translated in order, so a vector load can overwrite those of earlier ones.
        // Vector and scalar operations are never pending together.
        let ends_replay = |it: &Inst| {
            let (reader, is_scalar) = (&self.earlier[at], it.is(Class::Scalar));
            let overtakes = !is_scalar && overwrites(it, reader.reads());
            is_replayed(it) && (overtakes || is_scalar != reader.is(Class::Scalar))
        };
        if self.lacking == "xcnt" && self.earlier[at + 1..].iter().any(ends_replay) {
            return true;
        }
        let gaps = || self.gaps.iter().chain([self.ours]).enumerate().skip(at + 1);
        counters.flat_map(|counter| gaps().map(move |gap| (counter, gap))).any(
            |(counter, (place, gap))| {
                let since =
                    self.earlier[at + 1..place].iter().filter(|it| it.counters().contains(counter));
                gap.waits.get(*counter).is_some_and(|&count| count as usize <= since.count())
            },
        )
    }

    /// Whether an instruction that LLVM 24 knows to end replay has run since the one at `at`.
    fn is_past_replay(&self, at: usize) -> bool {
        let names = "s_barrier_signal s_barrier_wait s_sendmsg s_getreg s_setreg s_trap";
        self.earlier[at + 1..].iter().any(|it| is_named(it, names))
    }
}

pub fn shortfall(it: &Shortfall<'_>) -> Option<&'static str> {
    match it.lacking {
        "s_dcache_wb" => Some("to write scalar stores back is part of memory order"),
        "s_mov" => (it.ours.waits.get("lgkmcnt") == Some(&0))
            .then_some("a wait for scalar memory ends the hazard, as LLVM's move does"),
        "s_nop" | "v_nop" => lacking_padding(it),
        _ => lacking_wait(it),
    }
}

fn lacking_wait(it: &Shortfall<'_>) -> Option<&'static str> {
    let &Shortfall { earlier, inst, lacking, ours, llvm, gaps } = it;
    let (previous, arch) = (earlier.last()?, inst.arch());
    let kinds = Vec::from_iter(earlier.iter().filter_map(|it| kind(it, lacking)));
    let has_waited = gaps.iter().any(|gap| gap.waits.contains_key(lacking));
    let is_weaker = ours.waits.contains_key(lacking);
    let is_scalar_alu = inst.is(Class::Scalar) && inst.instruction().format() != "smem";
    let heeds_mask = inst.is(Class::Vector) || is_scalar_alu && lacking == "sa_sdst";
    let since_memory =
        earlier.iter().rev().take_while(|it| kind(it, "vm_vsrc").is_none() || is_direct(it));
    let disturbs_vector = since_memory
        .filter(|it| it.is(Class::Vector))
        .any(|it| overwrites(inst, it.reads().chain(it.writes())));
    let reads_pending = (0..earlier.len())
        .filter(|&at| !earlier[at].counters().is_empty())
        .any(|at| reads_result(inst, &earlier[at]) && !it.is_finished(at));
    first([
        // If no more are pending than followed it in its own kind, it is done whatever the others do.
        (
            "LLVM drains a counter that has operations of two kinds",
            is_weaker && llvm.waits[lacking] == 0 && kinds.iter().any(|it| *it != kinds[0]),
        ),
        (
            "LLVM forgets that a finished operation has read its sources",
            ["vm_vsrc", "xcnt"].contains(&lacking) && it.is_reading_over(|at| it.is_finished(at)),
        ),
        (
            "LLVM 24: barriers, messages and hardware registers end replay",
            lacking == "xcnt"
                && it.is_reading_over(|at| it.is_past_replay(at) || it.is_finished(at)),
        ),
        (
            "LLVM 24: a copy reads its sources late",
            lacking == "vm_vsrc" && is_weaker && it.any(is_copy),
        ),
        (
            "LLVM 24: a copy is no vector instruction",
            lacking == "va_vdst" && is_weaker && it.any(is_copy),
        ),
        (
            "LLVM takes a barrier's answer for the source of a replay",
            lacking == "xcnt"
                && it.readers().count() == 0
                && singles(inst.writes()).contains("scc")
                && it.any(|it| is_named(it, "s_barrier")),
        ),
        (
            "LLVM waits for loads before a message of geometry shaders, which CDNA lacks",
            lacking == "vmcnt" && is_named(inst, "s_sendmsg") && arch.mnemonic("exp").is_none(),
        ),
        (
            "LLVM does not see the wait that is built into a direct load",
            lacking == "va_vdst" && has_waited && (is_direct(inst) || it.any(is_direct)),
        ),
        (
            "LLVM makes a direct load wait for a transcendental that it shares nothing with",
            lacking == "va_vdst"
                && is_direct(inst)
                && it.any(|it| it.is(Class::Transcendental))
                && !disturbs_vector,
        ),
        (
            "while a direct load is pending, LLVM takes any use of a source for a write",
            lacking == "expcnt" && it.any(is_direct) && it.readers().all(|at| it.is_finished(at)),
        ),
        (
            "LLVM waits straight after the write of a lane mask, and we before it is read",
            (arch.version()[0], arch.mode()) == (11, Some("wave64"))
                && ["sa_sdst", "va_sdst", "va_vcc"].contains(&lacking)
                && !(heeds_mask && reads_scalar_result(inst, previous)),
        ),
        (
            "from gfx9 on, `m0` does not bound local memory",
            ["kmcnt", "lgkmcnt"].contains(&lacking)
                && is_named(inst, "ds_")
                && !singles(inst.reads()).contains("m0")
                && it.any(|it| singles(it.writes()).contains("m0") && !it.counters().is_empty()),
        ),
        (
            "from gfx9 on, `m0` does not bound local memory",
            lacking == "vm_vsrc"
                && singles(inst.writes()).contains("m0")
                && it.any(|it| is_named(it, "ds_") && !singles(it.reads()).contains("m0")),
        ),
        (
            "LLVM 24: a copy is no local operation",
            lacking == "lgkmcnt" && (is_weaker || inst.is(Class::Barrier)) && it.any(is_copy),
        ),
        (
            "LLVM remembers the kind of a load that has been waited for",
            lacking == "vmcnt"
                && has_waited
                && it.any(|it| is_named(it, "sample gather get_ msaa bvh"))
                && inst.counters() == ["vmcnt"]
                && !reads_pending,
        ),
    ])
}

fn lacking_padding(it: &Shortfall<'_>) -> Option<&'static str> {
    let &Shortfall { earlier, inst, lacking, ours, llvm, gaps } = it;
    let previous = earlier.last()?;
    let missing = llvm.padding[lacking] - ours.padding.get(lacking).unwrap_or(&0);
    let is_slow = |it: &Inst| it.is(Class::Matrix) || it.is(Class::Transcendental);
    let shares_address = |it: &Inst| {
        let address = inst.uses()[0].register;
        it.reads().chain(it.writes()).any(|it| it.overlaps(address))
    };
    first([
        (
            "LLVM 24: a source's half in packed arithmetic is not the result's",
            lacking == "s_nop"
                && previous.instruction().format() == "vop3p"
                && !is_named(previous, "mixhi mixlo")
                && llvm.padding[lacking] == 1,
        ),
        (
            "LLVM takes the local address of a copy for a result",
            is_named(inst, "load_async") && it.any(|it| is_slow(it) && shares_address(it)),
        ),
        (
            "LLVM pads a write of the mode without looking at what is there",
            lacking == "v_nop"
                && is_named(inst, "s_setreg")
                && (it.any(|it| is_named(it, "v_nop"))
                    || gaps.iter().any(|it| it.padding.contains_key("v_nop"))),
        ),
        (
            "a wait that only we have is a wait state too",
            lacking == "s_nop" && llvm.waits.is_empty() && !ours.waits.is_empty() && missing == 1,
        ),
        (
            "a class test with SDWA writes only its operand",
            it.any(is_sdwa_class_test) && inst.reads().any(|it| it.file.name() == "vcc"),
        ),
    ])
}

/// As [`reads_result`], for the scalar registers that can hold a lane mask.
fn reads_scalar_result(later: &Inst, earlier: &Inst) -> bool {
    let is_mask = |it: &Register| ["sgpr", "ttmp", "vcc"].contains(&it.file.name());
    overwrites(earlier, later.reads().filter(is_mask))
}
