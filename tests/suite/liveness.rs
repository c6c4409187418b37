//! Liveness, against a model of a wave in which a patch overwrites what is said to be free.

use isaform::gfx942::ARCH;
use isaform::ir::Liveness;
use isaform::{Register, RegisterFile};

use crate::pipeline::read;

const LANES: usize = 4;
const REGISTERS: usize = 5;

fn file(name: &str) -> &'static RegisterFile {
    ARCH.register_file(name).unwrap()
}

fn analyse(source: &str) -> Liveness {
    Liveness::new(ARCH, &read(ARCH, source).module().functions[0])
        .within(file("vgpr"), REGISTERS as u16)
}

fn names(registers: Vec<Register>) -> String {
    registers.iter().map(Register::to_string).collect::<Vec<_>>().join(" ")
}

#[derive(Debug, Clone, Copy)]
enum Op {
    Set(usize, u32),
    Add(usize, usize, usize),
    Store(usize),
    /// Makes one lane's value visible, whether the lane is on or not.
    ReadLane(usize, usize),
    Mask(u32),
    Branch(usize),
}

impl Op {
    fn random(random: &mut fastrand::Rng, length: usize) -> Self {
        let [a, b, c] = [(); 3].map(|()| random.usize(..REGISTERS));
        match random.u8(..12) {
            0..4 => Self::Set(a, random.u32(..64)),
            4..6 => Self::Add(a, b, c),
            6..8 => Self::Store(a),
            8 => Self::ReadLane(a, b % LANES),
            9 => Self::Mask(random.u32(..1 << LANES)),
            _ => Self::Branch(random.usize(..=length)),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Set(to, value) => format!("v_mov_b32 v{to}, {value}"),
            Self::Add(to, a, b) => format!("v_add_u32 v{to}, v{a}, v{b}"),
            Self::Store(from) => format!("ds_write_addtid_b32 v{from}"),
            Self::ReadLane(from, lane) => format!("v_readlane_b32 s0, v{from}, {lane}"),
            Self::Mask(mask) => format!("s_mov_b64 exec, {mask}"),
            Self::Branch(to) => format!("s_cbranch_scc0 l{to}"),
        }
    }
}

/// All that `program` makes visible, if `spoilt` are overwritten each time that it reaches `point`.
/// The bits of `path` say which branches are taken.
fn run(program: &[Op], mut path: u64, point: usize, spoilt: &[Register]) -> Vec<u32> {
    let mut vgprs: [[u32; LANES]; REGISTERS] = std::array::from_fn(|it| [100 + it as u32; LANES]);
    let (mut next, mut mask, mut seen) = (0, u32::MAX, Vec::new());
    while let Some(&op) = program.get(next) {
        if next == point {
            spoilt.iter().for_each(|it| vgprs[usize::from(it.index)] = [0xbad0_0bad; LANES]);
        }
        next += 1;
        let on = (0..LANES).filter(move |lane| mask >> lane & 1 == 1);
        match op {
            Op::Set(to, value) => on.for_each(|lane| vgprs[to][lane] = value),
            Op::Add(to, a, b) => {
                on.for_each(|it| vgprs[to][it] = vgprs[a][it].wrapping_add(vgprs[b][it]))
            }
            Op::Store(from) => seen.extend(on.map(|lane| vgprs[from][lane])),
            Op::ReadLane(from, lane) => seen.push(vgprs[from][lane]),
            Op::Mask(new) => mask = new,
            Op::Branch(to) => (next, path) = (if path & 1 == 1 { to } else { next }, path >> 1),
        }
    }
    seen
}

#[test]
fn overwriting_what_is_free_changes_nothing() {
    let (mut random, vgprs) = (fastrand::Rng::with_seed(17), file("vgpr"));
    let (mut freed, mut saved) = (0, 0);
    for _ in 0..300 {
        let program: Vec<_> = (0..14).map(|_| Op::random(&mut random, 14)).collect();
        let lines = program.iter().map(|it| it.text()).chain(["s_endpgm".into()]);
        let source: String =
            lines.enumerate().map(|(at, line)| format!("l{at}: {line}\n")).collect();
        let liveness = analyse(&source);
        for point in 0..program.len() {
            let (free, live) = (liveness.free(point, vgprs), liveness.live(point, vgprs));
            assert_eq!(usize::from(liveness.pressure(vgprs)[point]), live.len());
            let dead = (0..REGISTERS as u16).map(|it| vgprs.at(it)).filter(|it| !live.contains(it));
            let dead: Vec<_> = dead.collect();
            // Without a mask, the two notions are one.
            assert!(free == dead || program.iter().any(|it| matches!(it, Op::Mask(_))), "{source}");
            for path in [(); 8].map(|()| random.u64(..1 << 12)) {
                let expected = run(&program, path, point, &[]);
                assert_eq!(run(&program, path, point, &free), expected, "at l{point} of\n{source}");
                saved += usize::from(run(&program, path, point, &dead) != expected);
            }
            freed += free.len();
        }
    }
    // Taking every register that is not live would have gone wrong.
    assert!(freed > 5000 && saved > 100, "{freed} {saved}");
}

#[test]
fn code_that_is_not_known_leaves_nothing_free() {
    let unknown = [
        "s_swappc_b64 s[30:31], s[4:5]",
        "s_setpc_b64 s[30:31]",
        ".long -1",
        "s_set_gpr_idx_on s0, 1",
    ];
    for code in unknown {
        let liveness = analyse(&format!("s_nop 0\n{code}\ns_endpgm"));
        assert_eq!(liveness.free(0, file("vgpr")), [], "{code}");
    }
    let skipped = analyse(
        "s_nop 0\ns_setvskip 1, 0\nv_mov_b32 v0, 0\ns_setvskip 0, 0\nds_write_b32 v0, v0\ns_endpgm",
    );
    assert_eq!(names(skipped.free(0, file("vgpr"))), "v1 v2 v3 v4");
}

#[test]
fn a_run_of_free_registers_is_aligned_and_within_the_limit() {
    let liveness =
        analyse("s_cmp_eq_u32 s0, s4\ns_cselect_b32 s0, s10, 0\ns_endpgm").within(file("sgpr"), 16);
    let free = |point, name, count| {
        liveness.free_register(point, file(name), count).map(|it| it.to_string())
    };
    let found = [1, 2, 3, 4, 5, 0].map(|count| free(0, "sgpr", count).unwrap_or_default());
    assert_eq!(found, ["s1", "s[2:3]", "s[12:14]", "s[12:15]", "", ""]);
    assert!(free(0, "scc", 1).is_some() && free(1, "scc", 1).is_none());
}
