//! Constructors, views, `asm!` and the builder. `examples/riscv` tests them as another crate would.

use isaform::asm::{Assembler, Format};
use isaform::gfx1250::typed::modifiers::{Clamp, Offset, OpSel, Scope, Th};
use isaform::gfx1250::typed::names::{OFF, VCC_LO};
use isaform::gfx1250::typed::{self as amd, Counter, View};
use isaform::gfx1250::{ARCH, SGPR, VGPR, asm};
use isaform::object::{KernelBuilder, Target};
use isaform::{Arch, CodeBuilder, Operand, Result, Statement, gfx942};

mod awkward {
    isaform::define!("tests/defs/awkward");
}

mod rv64gc {
    isaform::define!("examples/rv64gc");
}

mod mos6502 {
    isaform::define!("examples/mos6502");
}

fn text(statement: &Statement) -> String {
    statement.encode().unwrap().to_string()
}

fn assembled(arch: &'static Arch, source: &str) -> Vec<u8> {
    let assembler = Assembler::new().target(Target::new(arch).unwrap());
    assembler.emit("a.s", source, Format::Raw).unwrap().output
}

#[test]
fn constructors_take_the_first_encoding_that_fits() {
    let ([v0, v1], pair) = ([0, 1].map(|it| VGPR.at(it)), VGPR.range(2..=3));
    assert_eq!(text(&amd::VAddF32::new(v0, 1.0, v1)), "v_add_f32_e32 v0, 1.0, v1");
    assert_eq!(
        text(&amd::VAddF32::new(v0, 1.0, v1).with(Clamp)),
        "v_add_f32_e64 v0, 1.0, v1 clamp"
    );
    let load = amd::GlobalLoadB64::new(pair, pair, OFF).with(Scope::Sys).with(Offset(-16));
    assert_eq!(text(&load), "global_load_b64 v[2:3], v[2:3], off offset:-16 scope:SCOPE_SYS");
    let packed = amd::VPkAddF16::new(v0, v0, v1).with(OpSel([1, 0].into()));
    assert_eq!(text(&packed), "v_pk_add_f16 v0, v0, v1 op_sel:[1,0]");
    assert_eq!(
        text(&amd::VCndmaskB32::new(v0, 0, v1, VCC_LO)),
        "v_cndmask_b32_e32 v0, 0, v1, vcc_lo"
    );

    assert_eq!(text(&amd::SEndpgm::new()), "s_endpgm");
    assert_eq!(text(&amd::SEndpgm::in_full(3)), "s_endpgm 3");
    let add = amd::GlobalAtomicAddU32With4::new(v0, pair, v1, OFF).with(Th::AtomicReturn);
    assert_eq!(text(&add), "global_atomic_add_u32 v0, v[2:3], v1, off th:TH_ATOMIC_RETURN");
}

#[test]
fn a_view_has_signed_numbers_and_distances_in_bytes() -> Result<()> {
    let branch = amd::SBranch::new(-4).encode()?;
    assert_eq!(branch, ARCH.parse("s_branch 65534")?);
    assert!(matches!(View::of(&branch), View::SBranch(it) if it.imm == -4));
    assert!(amd::SBranch::new(6).encode().is_err());

    let fma = ARCH.parse("v_fma_f32 v0, v1, -s2, 1.0")?;
    let View::VFmaF32(it) = View::of(&fma) else { panic!("{fma}") };
    let negated = Operand::from(SGPR.at(2)).negated();
    assert_eq!((it.vdst, it.src1, it.src2), (VGPR.at(0), negated, 1.0.into()));
    for (line, imm) in [("s_endpgm", None), ("s_endpgm 3", Some(3))] {
        assert!(matches!(View::of(&ARCH.parse(line)?), View::SEndpgm(it) if it.imm == imm));
    }
    assert!(matches!(View::of(&gfx942::ARCH.parse("s_endpgm")?), View::Other));
    Ok(())
}

#[test]
fn modifiers_and_counters_are_read_by_type() -> Result<()> {
    let load = ARCH.parse("global_load_b32 v0, v[2:3], off offset:-16 th:TH_LOAD_NT")?;
    assert_eq!((load.modifier(), load.modifier()), (Some(Offset(-16)), Some(Th::LoadNt)));
    assert_eq!((load.modifier(), load.modifier::<Clamp>()), (Some(Scope::Cu), None));
    assert_eq!(Vec::from_iter(Counter::of(&load)), [Counter::Loadcnt, Counter::Xcnt]);
    assert_eq!(ARCH.parse("v_add_f32 v0, v1, v2 clamp")?.modifier(), Some(Clamp));
    assert_eq!(ARCH.parse("v_add_f32_e64 v0, v1, v2")?.modifier::<Clamp>(), None);

    let wait = gfx942::typed::SWaitcnt::new(gfx942::SWaitcnt::default().with_vmcnt(2)?).encode()?;
    assert_eq!(wait.to_string(), "s_waitcnt vmcnt(2)");
    let view = gfx942::typed::View::of(&wait);
    assert!(matches!(view, gfx942::typed::View::SWaitcnt(it) if it.imm.vmcnt() == 2));
    Ok(())
}

#[test]
fn every_form_but_a_pair_has_a_view() {
    let golden = include_str!("../golden/gfx1250.tsv").lines();
    let bytes = golden.filter_map(|line| isaform::text::parse_hex(line.split_once('\t')?.0).ok());
    let instructions: Vec<_> = bytes.filter_map(|it| ARCH.decode(&it).ok()).collect();
    assert!(instructions.len() > 3000);
    for it in instructions {
        assert_eq!(matches!(View::of(&it), View::Other), it.partner().is_some(), "{it}");
    }

    let arch = rv64gc::rv64gc::ARCH;
    let mut random = fastrand::Rng::with_seed(1);
    for it in (0..50_000).filter_map(|_| arch.decode(&random.u32(..).to_le_bytes()).ok()) {
        use rv64gc::rv64gc::typed::View;
        assert!(!matches!(View::of(&it), View::Other), "{it}");
    }
}

#[test]
fn spliced_values_give_what_the_assembler_does() -> Result<()> {
    let mut code = CodeBuilder::new(ARCH);
    let (first, sum, scale) = (4_usize, VGPR.at(0), -0.15625_f32);
    asm!(
        code,
        "again: ds_load_b64 v[{first}:{first}+1], v{first} offset:{offset}",
        "v_fma_f32 {sum}, -|{sum}|, {scale}, {negated}",
        "s_cbranch_scc1 again",
        offset = 8 * 100,
        negated = Operand::from(SGPR.at(2)).negated(),
    )?;
    let source = "again: ds_load_b64 v[4:5], v4 offset:800
        v_fma_f32 v0, -|v0|, -0.15625, -s2
        s_cbranch_scc1 again";
    assert_eq!(*code.finish()?, assembled(ARCH, source));
    Ok(())
}

#[test]
fn a_kernel_takes_constructors_and_lines_for_its_own_processor() -> Result<()> {
    let sibling = Arch::by_name("gfx1251").unwrap();
    let mut kernel = KernelBuilder::new(Target::new(sibling)?, "k")?;
    let done = kernel.label("done");
    kernel.push(&amd::SBranch::new(done))?;
    asm!(kernel, "s_nop 0", "{done}: s_endpgm")?;
    let object = kernel.finish()?;
    let lines = Vec::from_iter(object.kernels()[0].instructions().map(|it| it.to_string()));
    assert!(lines.ends_with(&["s_branch 1", "s_nop 0", "s_endpgm"].map(String::from)), "{lines:?}");

    assert_eq!(amd::SNop::new(0).on(sibling).unwrap().encode()?.arch(), sibling);
    assert!(amd::SNop::new(0).on(gfx942::ARCH).is_none());
    assert!(kernel.push(&gfx942::typed::SNop::new(0)).is_err());
    Ok(())
}

#[test]
fn names_that_are_taken_give_way() -> Result<()> {
    use awkward::awkward::R;
    use awkward::awkward::typed::{AB, AB_, Option, Other_, View, View_, modifiers, names};

    let instruction = View_::new(R.at(1), names::SELF).with(modifiers::Option).encode()?;
    assert_eq!(instruction.to_string(), "view r1, self option");
    assert!(
        matches!(View::of(&instruction), View::View_(it) if (it.r#type.index, it.self_.index) == (1, 3))
    );
    assert_eq!([text(&Other_::new()), text(&Option::new())], ["other", "option"]);
    let [r0, r1] = [R.at(0), R.at(1)];
    assert_eq!([text(&AB::new(r0, r1)), text(&AB_::new(r0, r1))], ["a.b r0, r1", "a_b r0, r1"]);
    Ok(())
}

#[test]
fn a_branch_grows_when_another_pushes_its_target_away() -> Result<()> {
    use awkward::awkward::ARCH;
    use awkward::awkward::typed::{Go, Other_};

    let branches = |gap| -> Result<_> {
        let mut code = CodeBuilder::new(ARCH);
        let [near, far] = ["near", "far"].map(|name| code.label(name));
        [near, far].into_iter().try_for_each(|label| code.push(&Go::new(label)))?;
        for (count, label) in [(61, near), (gap, far)] {
            (0..count).try_for_each(|_| code.push(&Other_::new()))?;
            code.place(label)?;
        }
        let code = code.finish()?;
        let instructions = ARCH.decoder(&code).filter_map(|it| it.instruction);
        Ok(Vec::from_iter(instructions.filter_map(|it| Some((it.len(), it.branch_offset()?)))))
    };
    assert_eq!(branches(1)?, [(2, 126), (2, 126)]);
    assert_eq!(branches(2)?, [(4, 130), (4, 130)]);
    Ok(())
}

#[test]
fn a_branch_over_a_faulty_distance_is_padded_as_in_the_assembler() -> Result<()> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/defs/gfx1010");
    let arch = isaform::definitions::Definitions::load(folder).unwrap().arch().unwrap();
    for (gap, words) in [(62, 64), (63, 66), (64, 66)] {
        let source = format!("s_branch end\n{}end: s_endpgm", "s_nop 1\n".repeat(gap));
        let mut code = CodeBuilder::new(arch);
        code.assemble(&source)?;
        let code = code.finish()?;
        assert_eq!((code.len() / 4, &*code), (words, &*assembled(arch, &source)));
    }
    Ok(())
}

#[test]
fn each_signature_of_a_template_has_its_own_constructor() -> Result<()> {
    use mos6502::mos6502::typed::{LdaAbsoluteX, LdaImmediate, LdaZeroPageX, View};

    let loads = [LdaImmediate::new(5), LdaZeroPageX::new(5), LdaAbsoluteX::new(5)];
    let [immediate, short, long] = loads.map(|it| it.encode().unwrap());
    let bytes = [immediate, short, long].map(|it| it.to_bytes().to_vec());
    assert_eq!(bytes, [&[0xa9, 5][..], &[0xb5, 5], &[0xbd, 5, 0]]);
    assert!(matches!(View::of(&immediate), View::LdaImmediate(it) if it.value == 5));
    assert!(matches!(View::of(&short), View::LdaZeroPageX(_)));
    assert!(matches!(View::of(&long), View::LdaAbsoluteX(_)));
    Ok(())
}

#[test]
fn labels_have_addresses_and_parts() -> Result<()> {
    use mos6502::mos6502::{ARCH, asm};

    let mut code = CodeBuilder::new(ARCH).origin(0x8000);
    let end = code.label("end");
    asm!(code, "top: lda #>{end}", "sta {end}+1,x", "bne top", "beq $8000", "{end}: jmp top")?;
    assert_eq!(
        *code.finish()?,
        [0xa9, 0x80, 0x9d, 10, 0x80, 0xd0, 0xf9, 0xf0, 0xf7, 0x4c, 0, 0x80]
    );
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22"]
fn pseudo_instructions_and_far_branches_are_as_llvm_makes_them() -> Result<()> {
    use rv64gc::rv64gc::typed::names::A0;
    use rv64gc::rv64gc::{ARCH, asm};

    for gap in [1, 200, 3000] {
        let mut code = CodeBuilder::new(ARCH);
        let (end, value) = (code.label("end"), 0x1234_5678_u64);
        asm!(code, "top: li {A0}, {value}", "beqz {A0}, {end}", "lla a1, {end}+8", "j top")?;
        (0..gap).try_for_each(|_| asm!(code, "nop"))?;
        asm!(code, "{end}: ret")?;

        let source = format!(
            "top: li a0, {value}\nbeqz a0, end\nlla a1, end+8\nj top\n.rept {gap}\nnop\n.endr\nend: ret"
        );
        let arguments = ["-triple=riscv64", "-mattr=+c", "-filetype=obj", "-o", "-"];
        let file = crate::support::try_tool("llvm-mc-22", &arguments, source).stdout;
        let registry = isaform::Registry::new(rv64gc::ARCHITECTURES);
        let object = isaform::object::Object::read_in(registry, &file)?;
        assert_eq!(*code.finish()?, object[object.find_section(".text").unwrap()].data, "{gap}");
    }
    Ok(())
}
