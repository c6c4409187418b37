//! Each way in which we may differ from LLVM 22, with a name and the reason.

use isaform::ir::Inst;
use isaform::ir::check::{Fault, Finding};
use isaform::{Class, Instruction, Register};

use super::effects::{Difference, singles};
use super::runs::Shortfall;

/// The first name whose condition holds.
fn first<const N: usize>(reasons: [(&'static str, bool); N]) -> Option<&'static str> {
    reasons.into_iter().find(|(_, holds)| *holds).map(|(name, _)| name)
}

/// Whether the mnemonic has any of these parts, which have spaces between them.
fn is_named(inst: &Inst, parts: &str) -> bool {
    parts.split(' ').any(|part| inst.opcode().name().contains(part))
}

fn is_dpp(inst: &Inst) -> bool {
    inst.instruction().format().contains("dpp")
}

fn is_sdwa(inst: &Inst) -> bool {
    inst.instruction().format().contains("sdwa")
}

fn is_sdwa_class_test(inst: &Inst) -> bool {
    is_sdwa(inst) && is_named(inst, "_class_")
}

fn is_pair(inst: &Inst) -> bool {
    inst.instruction().partner().is_some()
}

fn is_copy(inst: &Inst) -> bool {
    is_named(inst, "_lds") || inst.instruction().field("lds") == Some(1)
}

fn is_bare_image_atomic(inst: &Inst) -> bool {
    is_named(inst, "image_atomic") && inst.writes().next().is_none()
}

/// The products that gfx1250 shares with RDNA 4. LLVM 24 has taken them from it.
fn is_foreign_product(inst: &Inst) -> bool {
    inst.arch().version()[..2] == [12, 5]
        && (is_named(inst, "16x16x16 iu4") || is_named(inst, "swmmac") && is_named(inst, "x32_"))
}

/// Whether [`effect`] excuses LLVM for so much that it makes no sense to ask its passes.
pub fn is_misdescribed(instruction: &Instruction) -> bool {
    let inst = &Inst::new(*instruction);
    let lacks_flag = is_dpp(inst)
        && (is_named(inst, "v_dot")
            || inst.is(Class::Transcendental) && inst.arch().version()[0] > 9);
    inst.is(Class::Indirect) && !is_named(inst, "s_movrels_")
        || inst.is(Class::Atomic) && inst.is(Class::Scalar) && instruction.field("glc") == Some(0)
        || is_bare_image_atomic(inst)
        || is_foreign_product(inst)
        || is_named(inst, "v_illegal v_interp_p2_f32")
        || lacks_flag
        // Its hazard pass crashes on these.
        || is_named(inst, "permute") && inst.uses().iter().any(|it| it.register.file.name() == "agpr")
}

pub fn undecoded(inst: &Inst) -> Option<&'static str> {
    let text = inst.to_string();
    first([
        ("a fault that docs/llvm.md lists", crate::llvm::is_known_fault(&text)),
        (
            "LLVM assembles a source that it cannot decode at this width",
            text.contains("src_") || inst.is(Class::Matrix) && text.contains("null"),
        ),
    ])
}

pub fn effect(difference: &Difference<'_>) -> Option<&'static str> {
    let &Difference { inst, llvm, fact, is_ours } = difference;
    let named = |parts| is_named(inst, parts);
    let is = |start: &str| fact.starts_with(start);
    let (verb, register) = fact.split_once(' ').unwrap();
    let is_register = verb == "reads" || verb == "writes";
    let either = first([
        ("LLVM takes an indexed destination for a source", inst.is(Class::Indirect) && is_register),
        ("LLVM decodes every image atomic as one that returns", is_bare_image_atomic(inst)),
    ]);
    let is_kept = singles(inst.writes()).contains(register) && verb == "reads";
    let format = inst.instruction().format();
    let has_half = inst.uses().iter().any(|it| it.is_write() && it.register.half.is_some());
    either.or(if is_ours {
        first([
            (
                "a result that is partly kept is a read",
                is_kept
                    && (has_half
                        || is_sdwa(inst)
                        || named("cmov d16_hi fmac pkaccum ashr_pk sr_pk_fp4")),
            ),
            (
                "all of `vcc` counts in wave32",
                fact == "reads vcc_hi" && llvm.reads.contains("vcc_lo"),
            ),
            (
                "a pair's selection may read `vcc` in any encoding",
                is("reads vcc") && format.contains("vopd3"),
            ),
            ("LLVM ties this source to the result", is("reads v") && named("v_interp_p2_f32")),
            ("every float instruction reads the mode", fact == "reads mode"),
            (
                "every vector instruction and message reads `exec`",
                is("reads exec") && named("readlane writelane sendmsg_rtn"),
            ),
            (
                "messages and the global data share may read `m0`",
                fact == "reads m0" && (named("sendmsg_rtn") || inst.counters().contains(&"expcnt")),
            ),
            (
                "a copy from scratch memory needs its base",
                is("reads flat_scratch") && is_copy(inst),
            ),
            (
                "a scalar atomic writes its data even without `glc`",
                is("writes") && inst.is(Class::Atomic) && inst.is(Class::Scalar),
            ),
            (
                "a loop over half a wave keeps its mask in a register",
                is("writes") && named("subvector"),
            ),
            ("skipping vector instructions is a mode", fact == "writes mode" && named("setvskip")),
            ("LLVM's DPP forms lack the flag", fact == "is transcendental" && is_dpp(inst)),
            (
                "these read and write memory in one step",
                fact == "is atomic" && named("xchg append consume bvh_stack"),
            ),
            (
                "a return from a trap and a fork are jumps",
                fact == "is branch" && named("s_rfe fork join"),
            ),
            ("a query reads the image's descriptor", fact == "is load" && named("image_get")),
            (
                "an illegal instruction has a vector encoding",
                fact == "is valu" && named("v_illegal"),
            ),
            (
                "gfx12 has no soft wait for exports to ask with",
                fact == "counts expcnt" && inst.arch().version()[0] == 12,
            ),
            (
                "what may be counted is taken to finish in any order",
                fact == "counts vmcnt" && inst.is(Class::Cache),
            ),
        ])
    } else {
        let is_memory = fact == "is load" || fact == "is store";
        first([
            (
                "LLVM keeps these in place by calling them loads and stores",
                is_memory
                    && [Class::SideEffect, Class::Wait, Class::Prefetch]
                        .iter()
                        .any(|&it| inst.is(it)),
            ),
            (
                "LLVM's plain local stores serve as atomic ones",
                fact == "is atomic" && named("ds_store ds_write"),
            ),
            ("LLVM calls a copy a vector instruction", fact == "is valu" && is_copy(inst)),
            (
                "LLVM names the load of scales as a product",
                fact == "is matrix" && named("ld_scale"),
            ),
            (
                "their registers say all that they do",
                fact == "is pinned" && named("saveexec wrexec atc_probe ds_nop v_pk_fmac"),
            ),
            (
                "from gfx11 on, no register has the base of scratch memory",
                is("reads flat_scratch") && inst.arch().version()[0] > 9,
            ),
            (
                "from gfx9 on, `m0` does not bound local memory",
                fact == "reads m0"
                    && named("ds_")
                    && !named("addtid append consume gws ordered _load param")
                    && !inst.counters().contains(&"expcnt"),
            ),
            (
                "LLVM decodes `off` in an export as v0",
                fact == "reads v0" && inst.instruction().format() == "export",
            ),
            ("LLVM decodes three trap registers as four", is("writes ttmp") && named("load_b96")),
            (
                "a class test with SDWA writes only its operand",
                is("writes vcc") && is_sdwa_class_test(inst),
            ),
            ("it only has the format of a comparison", fact == "writes scc" && named("setvskip")),
            (
                "high bits are followed apart from the mode",
                fact == "writes mode" && named("vgpr_msb"),
            ),
            // To count what the hardware does not would make a wait for earlier operations too weak.
            (
                "a copy is not counted as a local operation",
                fact == "counts lgkmcnt" && is_copy(inst),
            ),
            (
                "control of tensors is not counted as a store",
                fact == "counts storecnt" && named("tensor_s"),
            ),
        ])
    })
}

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

/// Whether `later` writes one of these registers.
fn overwrites(later: &Inst, mut registers: impl Iterator<Item = Register>) -> bool {
    registers.any(|register| later.writes().any(|it| it.overlaps(register)))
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
            lacking == "vmcnt" && is_named(inst, "s_sendmsg") && arch.version()[0] == 9,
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

/// Why `check` may find something in `code`, which LLVM's passes have been through.
pub fn finding(finding: &Finding, code: &[&Inst]) -> Option<&'static str> {
    let (inst, earlier) = (&finding.inst, finding.earlier.as_ref()?);
    let shared = finding.shared.map(|it| (it.register.file.name(), it.operand));
    let names = |word| inst.to_string().contains(word);
    let unlisted = first([
        (
            "LLVM does not take `src_vccz` and `src_execz` for reads",
            shared == Some(("vcc", None)) && names("src_vccz")
                || matches!(finding.fault, Fault::Hazard { name, .. } if name.ends_with("zero_test")),
        ),
        (
            "LLVM does not take `src_scc` for `scc`",
            shared == Some(("scc", None)) && names("src_scc"),
        ),
        (
            "an implicit read that LLVM does not list",
            match shared {
                Some(("m0" | "exec", None)) => {
                    is_named(inst, "sendmsg_rtn readlane writelane cluster_")
                        || inst.counters().contains(&"expcnt")
                }
                Some(("vcc", None)) if is_pair(inst) => true,
                Some(("vcc", _)) => {
                    earlier.is(Class::Transcendental)
                        && inst.instruction().format().starts_with("vop2")
                }
                _ => false,
            },
        ),
    ]);
    let special = match finding.fault {
        Fault::Hazard { name, .. } => found_hazard(name, finding, earlier, code),
        _ => found_wait(finding, earlier, code),
    };
    special.or(unlisted)
}

fn found_wait(finding: &Finding, earlier: &Inst, code: &[&Inst]) -> Option<&'static str> {
    let (inst, is_source) = (&finding.inst, finding.fault == Fault::PendingSource);
    let wants = |counter| finding.mend[0].to_string().contains(counter);
    let has = |parts| code.iter().any(|it| is_named(it, parts));
    let has_copy = code.iter().any(|it| is_copy(it));
    first([
        (
            "LLVM 24: a load waits for the vector readers of its register",
            is_source && earlier.is(Class::Vector),
        ),
        ("LLVM 24: a copy reads its sources late", wants("vm_vsrc") && is_copy(earlier)),
        ("LLVM 24: a copy is no vector instruction", wants("va_vdst") && has_copy),
        ("LLVM 24: a copy is no local operation", wants("lgkmcnt") && has_copy),
        ("LLVM 24: doubles have a unit of their own", wants("va_vdst") && has("f64")),
        (
            "LLVM counts local operations behind one on the global data share",
            wants("lgkmcnt") && finding.shared.is_none() && is_named(inst, "gws gs_reg ordered"),
        ),
        (
            "LLVM takes a wait for any memory result as one for all sources",
            wants("vm_vsrc") && is_source && has("loadcnt dscnt samplecnt bvhcnt"),
        ),
        (
            "LLVM does not note the kind of a flat load",
            wants("vmcnt") && is_named(earlier, "flat_") && is_named(inst, "image_"),
        ),
    ])
}

fn found_hazard(
    hazard: &str,
    finding: &Finding,
    earlier: &Inst,
    code: &[&Inst],
) -> Option<&'static str> {
    let (inst, shared) = (&finding.inst, finding.shared);
    let products = code.iter().filter(|it| it.is(Class::Matrix)).count();
    let operand = |name| earlier.uses().iter().filter(move |it| it.operand == Some(name));
    let is_plain_result = !is_pair(inst)
        && shared.is_none_or(|it| it.operand == Some("vdst"))
        && inst.uses().first().is_some_and(|it| it.register.file.name() == "vgpr");
    first([
        (
            "LLVM 24: only one sort of product forwards its sum",
            hazard.ends_with("_addend")
                && (inst.opcode() != earlier.opcode() || is_named(inst, "f8f6f4")),
        ),
        (
            "LLVM 24: a wide store reads its data late with any offset",
            hazard == "store_then_overwrite"
                && (operand("soffset").count() > 0 || earlier.to_string().contains("src_")),
        ),
        (
            "LLVM 24: a mixed result in the high half is forwarded late",
            hazard == "part_then_vector" && is_named(earlier, "mixhi"),
        ),
        (
            "LLVM ignores a bit that picks a byte in like conversions",
            hazard == "part_then_vector" && is_named(earlier, "scalef32_pk_fp8 scalef32_pk_bf8"),
        ),
        (
            "LLVM pads a dot product before all but a matrix product",
            inst.is(Class::Matrix) && is_named(earlier, "v_dot"),
        ),
        (
            "LLVM 24: a product comes before pairs and transcendentals too",
            hazard == "matrix_then_vector" && (is_pair(inst) || inst.is(Class::Transcendental)),
        ),
        (
            "LLVM 24: a product reads its addend late",
            hazard == "matrix_then_vector"
                && overwrites(inst, operand("src2").map(|it| it.register)),
        ),
        (
            "LLVM 24: an earlier product counts as well as the nearest",
            earlier.is(Class::Matrix) && products > 1 + usize::from(inst.is(Class::Matrix)),
        ),
        (
            "LLVM 24: every result counts after a transcendental",
            hazard == "transcendental_then_vector"
                && overwrites(inst, earlier.reads())
                && !is_plain_result,
        ),
        (
            "LLVM looks only at plain comparisons that write `exec`",
            hazard.starts_with("exec_then_lane_")
                && (!is_named(earlier, "v_cmp") || is_dpp(earlier)),
        ),
        (
            "LLVM's list of what reads a lane mask lacks the DPP8 forms",
            hazard.starts_with("mask_then_")
                && code
                    .iter()
                    .any(|it| it.to_string().contains("dpp8") && is_named(it, "cndmask _ci_")),
        ),
        (
            "LLVM does not list a kept result among the sources",
            shared.is_some_and(|it| it.is_read() && it.is_write())
                && (is_sdwa(inst)
                    || is_named(inst, "cmov pk_fmac pkaccum d16_hi ashr_pk sr_pk_fp4")),
        ),
    ])
}
