//! The verifier stops each miscompile that a pass is made to commit on purpose.

use isaform::asm::Assembler;
use isaform::ir::{Function, Inst, Item, Pass, PassContext, PassManager, Promises, passes};
use isaform::object::Target;

/// Edits the items of a function, and claims that all is well.
struct Faulty(fn(&mut Vec<Item>));

impl Pass for Faulty {
    fn name(&self) -> &str {
        "faulty"
    }

    fn promises(&self, before: Promises) -> Promises {
        before
    }

    fn run(&self, function: &mut Function, _: &mut PassContext) -> isaform::Result<()> {
        let mut items = function.items().cloned().collect();
        self.0(&mut items);
        *function = Function::new(&function.name, items);
        Ok(())
    }
}

/// What is said once `fault` has followed the passes in `before`.
fn verdict(arch: &str, source: &str, before: &[&str], fault: fn(&mut Vec<Item>)) -> Option<String> {
    let assembler = Assembler::new().target(Target::parse(arch).unwrap());
    let mut context = PassContext::from_assembly(&assembler, "k.s", source).unwrap();
    let mut manager: PassManager = before.iter().map(|it| passes::by_name(it).unwrap()).collect();
    manager.add(Faulty(fault)).run(&mut context).err().map(|error| error.to_string())
}

#[track_caller]
fn assert_stopped(verdict: Option<String>, cause: &str, line: usize) {
    let said = verdict.expect("the verifier let it pass");
    assert!(said.contains(cause) && said.contains(&format!("k.s:{line}:")), "{said}");
    assert!(said.contains("`faulty`"), "{said}");
}

fn position(items: &[Item], start: &str) -> usize {
    items
        .iter()
        .position(|it| it.inst().is_some_and(|it| it.to_string().starts_with(start)))
        .unwrap()
}

/// Puts `text` before the item `index`, which follows an instruction or is one.
fn put(items: &mut Vec<Item>, index: usize, text: &str) {
    let arch = items.iter().find_map(Item::inst).unwrap().arch();
    items.insert(index, Inst::parse(arch, text).unwrap().into());
}

const SWAP: fn(&mut Vec<Item>) = |items| items.swap(0, 1);

#[test]
fn a_copy_to_local_memory_overtakes_a_read() {
    let source = "ds_read_b32 v4, v1\nglobal_load_lds_dword v0, s[0:1]";
    assert_stopped(verdict("gfx942", source, &[], SWAP), "a store to the same memory", 1);
}

#[test]
fn a_move_overtakes_the_comparison_that_it_reads() {
    let source = "s_cmp_eq_u32 s1, 0\nv_mov_b32 v8, src_scc";
    assert_stopped(verdict("gfx1250", source, &[], SWAP), "another instruction's result", 2);
}

#[test]
fn code_goes_into_an_address_sequence_and_the_addends_stay() {
    let source =
        "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, tab@rel32@lo+4\ns_addc_u32 s1, s1, tab@rel32@hi+12";
    let fault = |items: &mut Vec<Item>| {
        let index = position(items, "s_add_u32");
        items[index] = items[index].inst().unwrap().clone().with_symbol("tab@rel32@lo+4").into();
        put(items, index, "s_nop 0");
    };
    assert_stopped(verdict("gfx942", source, &[], fault), "leads somewhere else", 3);
}

#[test]
fn a_hint_goes_in_and_the_distance_stays() {
    let source = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 12\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\ns_endpgm";
    let fault = |items: &mut Vec<Item>| {
        let index = position(items, "s_add_u32");
        let old = items[index].inst().unwrap().clone();
        let mut new = Inst::parse(old.arch(), "s_add_u32 s0, s0, 12").unwrap();
        new.origin = old.origin;
        items[index] = new.into();
        put(items, index + 1, "s_delay_alu instid0(SALU_CYCLE_1)");
    };
    assert_stopped(verdict("gfx1100", source, &[], fault), "leads somewhere else", 3);
}

#[test]
fn the_high_bits_are_not_set_again() {
    let source = "v_mov_b32 v300, v1\nv_mov_b32 v3, v1";
    let fault = |items: &mut Vec<Item>| _ = items.remove(2);
    assert_stopped(verdict("gfx1250", source, &["vgpr-msb"], fault), "other registers", 2);
}

#[test]
fn a_label_vanishes_or_moves() {
    let source = "s_cbranch_scc0 x\nv_mov_b32 v1, 0\nx: v_mov_b32 v2, 0";
    assert_stopped(verdict("gfx1250", source, &[], |it| _ = it.remove(2)), "somewhere else", 1);
    assert_stopped(verdict("gfx1250", source, &[], |it| it.swap(1, 2)), "somewhere else", 1);
}

#[test]
fn a_wait_is_stripped_and_not_put_back() {
    let source = "ds_load_b32 v1, v0\ns_wait_dscnt 0\nv_mov_b32 v2, v1";
    for before in [&["strip-waits", "waits"][..], &["schedule"]] {
        assert_stopped(
            verdict("gfx1250", source, before, |it| _ = it.remove(1)),
            "missing wait",
            3,
        );
    }
    assert_eq!(verdict("gfx1250", source, &["strip-waits"], |_| {}), None);
}

#[test]
fn work_is_lost_added_repeated_or_taken_across_a_barrier() {
    let source = "v_mov_b32 v1, 0\ns_barrier_wait -1\nv_mov_b32 v2, 0";
    let said = |fault| verdict("gfx1250", source, &[], fault);
    assert_stopped(said(|items| _ = items.remove(2)), "lost", 3);
    assert_stopped(said(|items| put(items, 1, "v_mov_b32 v9, 0")), "has an effect", 1);
    assert_stopped(said(|items| put(items, 1, "s_branch 1")), "has an effect", 1);
    assert_stopped(said(|items| items.push(items[2].clone())), "twice", 3);
    assert_stopped(said(SWAP), "across", 2);
}

#[test]
fn what_is_independent_may_change_places() {
    for source in [
        "ds_load_b32 v1, v0\nds_load_b32 v2, v0",
        "ds_store_b32 v0, v1\nglobal_load_b32 v2, v0, s[0:1]",
        "ds_store_b32 v0, v1 // st.token:1\nds_load_b32 v2, v0 // st.token:2",
    ] {
        assert_eq!(verdict("gfx1250", source, &[], SWAP), None, "{source}");
    }
    let source = "ds_store_b32 v0, v1 // st.token:1\nds_load_b32 v2, v0";
    assert_stopped(verdict("gfx1250", source, &[], SWAP), "same memory", 2);
}
