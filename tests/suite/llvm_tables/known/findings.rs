//! Where `check` finds something in code that LLVM's passes have been through.

use isaform::Class;
use isaform::ir::Inst;
use isaform::ir::check::{Fault, Finding};

use super::{first, is_copy, is_dpp, is_named, is_pair, is_sdwa, overwrites};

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
            "LLVM 24: a copy is no vector instruction",
            hazard == "memory_then_scalar_write" && code.iter().any(|it| is_copy(it))
                || hazard == "exec_read_then_vector_write" && is_copy(earlier),
        ),
        (
            "LLVM does not list `m0` for the global data share",
            hazard == "memory_then_scalar_write"
                && earlier.counters().contains(&"expcnt")
                && shared.is_some_and(|it| it.register.file.name() == "m0"),
        ),
        (
            "LLVM keeps only short interpolations from a write of `m0`",
            hazard == "m0_then_use" && inst.instruction().format() == "long_interp",
        ),
        (
            "LLVM looks for no other hazard where it looks for one of `m0`",
            hazard.ends_with("_then_memory")
                && inst.reads().any(|it| it.file.name() == "m0")
                && inst.arch().version()[0] == 9,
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
