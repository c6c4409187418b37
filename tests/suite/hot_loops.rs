//! The loops that do matrix products: as `llvm-mca` reads them, and in a naive order.

use isaform::Class;
use isaform::ir::{Cfg, Inst, Loops, PassContext, Timeline};

use crate::pipeline::read;

/// The blocks that one trip runs, in the function with this index.
pub struct HotLoop {
    function: usize,
    blocks: Vec<usize>,
}

impl HotLoop {
    /// Each loop with a product outside its inner loops.
    pub fn all(context: &PassContext) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, function) in context.module().functions.iter().enumerate() {
            let (cfg, loops) = (Cfg::new(function), Loops::new(function));
            let has_product = |&block: &usize| {
                function.blocks[block].instructions().any(|it| it.is(Class::Matrix))
            };
            for (place, found) in loops.all().iter().enumerate() {
                if found.own_blocks.iter().any(has_product) {
                    let body = [vec![found.header], loops.blocks(place)].concat();
                    let blocks =
                        Timeline::of_loop(context.arch(), function, &cfg, &body).blocks().into();
                    all.push(Self { function: index, blocks });
                }
            }
        }
        all
    }

    fn instructions<'a>(&self, context: &'a PassContext) -> impl Iterator<Item = &'a Inst> {
        let function = &context.module().functions[self.function];
        self.blocks.iter().flat_map(|&block| function.blocks[block].instructions())
    }

    /// One trip, for `llvm-mca`. Barriers are left out, since its guess for one would hide the rest.
    pub fn text(&self, context: &PassContext) -> String {
        self.instructions(context).filter(|inst| !inst.is(Class::Barrier)).map(readable).collect()
    }

    /// The loop alone, as a generator would write it: with no padding or hints, and only the waits
    /// before a barrier. With tokens, it says that copies and reads use different buffers.
    pub fn bare(&self, context: &PassContext, is_naive: bool, has_tokens: bool) -> PassContext {
        let is_service = |inst: &Inst| {
            inst.is(Class::Hint) || matches!(inst.role(), Some("vector_nop" | "set_vgpr_msb"))
        };
        let mut body: Vec<_> = self.instructions(context).filter(|it| !is_service(it)).collect();
        let mut is_before_barrier = false;
        body.reverse();
        body.retain(|inst| {
            is_before_barrier =
                inst.is(Class::Barrier) || is_before_barrier && inst.is(Class::Wait);
            is_before_barrier || !inst.is(Class::Wait)
        });
        body.reverse();
        if is_naive {
            sink_loads(&mut body);
        }
        let (arch, kernel) = (context.arch(), &context.module().functions[self.function]);
        let parse = |text| Inst::parse(arch, text).unwrap();
        let branch = |label| parse("s_cbranch_scc1 0").with_symbol(label);
        // The last branch is the one that goes back.
        body.pop_if(|inst| inst.is(Class::Branch));
        let body = body.into_iter().map(|inst| match inst {
            _ if inst.is(Class::Branch) => branch("out"),
            _ if has_tokens && inst.is(Class::Load) && inst.writes().next().is_none() => {
                inst.clone().with_comment("st.token:1")
            }
            _ if has_tokens && (inst.is(Class::Barrier) || !inst.counters().is_empty()) => {
                inst.clone().with_comment("st.token:2")
            }
            _ => inst.clone(),
        });
        let mut constants = kernel.instructions().filter(|it| it.role() == Some("set_constant"));
        let mode = constants.find(|it| it.to_string().contains("SCHED_MODE"));
        let mut lines = Vec::from_iter(mode.map(Inst::to_string));
        lines.push("top:".into());
        lines.extend(body.chain([branch("top")]).map(|inst| with_real_registers(&inst)));
        read(arch, &(lines.join("\n") + "\nout: s_endpgm"))
    }
}

/// Its line with its comment, in which `v8 /*v264*/` has become `v264`.
fn with_real_registers(inst: &Inst) -> String {
    let mut text = inst.to_string();
    while let Some((before, after)) = text.split_once(" /*") {
        text = before[..before.rfind('v').unwrap()].to_owned() + &after.replacen("*/", "", 1);
    }
    inst.comment().into_iter().fold(text, |text, comment| text + " // " + comment)
}

/// A line that LLVM 22 reads, and that takes as long.
fn readable(inst: &Inst) -> String {
    let (instruction, mut text) = (inst.instruction(), inst.instruction().to_string());
    let mut cut = |word| text.truncate(text.find(word).unwrap_or(text.len()));
    cut(" spare:");
    // It wants packed arithmetic to take only the low half of a pair of scalar registers.
    if instruction.check().is_err() && inst.opcode().name().starts_with("v_pk_") {
        [" op_sel", " neg_", " unchecked"].into_iter().for_each(cut);
        text += &format!(" op_sel_hi:{:?}", vec![0; instruction.operands().count() - 1]);
    }
    text + "\n"
}

/// Moves each load down to its first use, or as near to that as it can go.
fn sink_loads(body: &mut [&Inst]) {
    for start in (0..body.len()).rev() {
        let load = body[start];
        if load.is(Class::Load) && !load.is(Class::Store) {
            let passed = body[start + 1..].iter().take_while(|it| !binds(load, it)).count();
            body[start..=start + passed].rotate_left(1);
        }
    }
}

fn binds(load: &Inst, other: &Inst) -> bool {
    use Class::{Barrier, Branch, Cache, SideEffect, Store, Wait};
    let shares_register = load.uses().iter().any(|own| {
        let mut uses = other.uses().iter();
        uses.any(|it| (own.is_write() || it.is_write()) && own.register.overlaps(it.register))
    });
    let classes = [Store, Barrier, Branch, Wait, SideEffect, Cache];
    shares_register || classes.iter().any(|&class| other.is(class))
}
