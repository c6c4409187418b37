//! Where an instruction's effects differ from LLVM's description of it.

use isaform::ir::Inst;
use isaform::{Class, Instruction};

use super::{first, is_copy, is_dpp, is_named, is_sdwa, is_sdwa_class_test};
use crate::llvm_tables::effects::{Difference, singles};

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
            ("every interpolation reads `m0`", fact == "reads m0" && named("v_interp_p2_f16")),
            (
                "on gfx8, `m0` may bound any use of the local data share",
                fact == "reads m0"
                    && named("permute swizzle ds_nop")
                    && inst.arch().version()[0] == 8,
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
                fact == "is atomic" && named("xchg append consume bvh_stack _src2_"),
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
                fact == "is pinned"
                    && (named("saveexec wrexec atc_probe ds_nop v_pk_fmac")
                        || named("v_mad_f16 v_mad_i16 v_mad_u16 legacy_f16 v_interp_p2_f16")),
            ),
            (
                "from gfx10 on, no register has the base of scratch memory",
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
