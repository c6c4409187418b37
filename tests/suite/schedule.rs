//! What `schedule` makes of loops, padding and settings, by the timeline and by `llvm-mca`.

use std::fmt::Write;

use isaform::ir::{PassContext, Timeline};
use isaform::{Arch, gfx942, gfx1250};

use crate::hot_loops::HotLoop;
use crate::mca;
use crate::pipeline::{after, assert_clean, findings, lines, read};

const FINISH: &str = "waits,vgpr-msb,hazards";
const ALL: &str = "schedule,waits,vgpr-msb,hazards";

/// A loop over tiles of so many rows and columns, four deep, with two sets of factors.
#[derive(Clone, Copy)]
struct Gemm {
    arch: &'static Arch,
    rows: usize,
    columns: usize,
    /// The first register of the factors.
    base: usize,
    /// Whether an exponential and a sum come with each product, as in attention.
    has_softmax: bool,
}

impl Gemm {
    const DEPTH: usize = 4;

    fn all() -> impl Iterator<Item = Self> {
        let tiles = [(2, 2), (2, 4), (3, 3), (4, 4)].into_iter();
        let places = [(gfx1250::ARCH, 128), (gfx1250::ARCH, 512), (gfx942::ARCH, 128)];
        let tiles = tiles.flat_map(|(rows, columns)| [false, true].map(|it| (rows, columns, it)));
        tiles.flat_map(move |(rows, columns, has_softmax)| {
            places.map(|(arch, base)| Self { arch, rows, columns, base, has_softmax })
        })
    }

    /// The product and the load, and how many registers a factor, a sum and a load have.
    fn words(self) -> (&'static str, &'static str, [usize; 3]) {
        match self.arch.name() {
            "gfx1250" => ("v_wmma_f32_16x16x32_f16", "ds_load_b128", [8, 8, 4]),
            _ => ("v_mfma_f32_16x16x16_f16", "ds_read_b64", [2, 4, 2]),
        }
    }

    fn factor(self, step: usize, index: usize) -> usize {
        self.base + (step % 2 * (self.rows + self.columns) + index) * self.words().2[0]
    }

    fn load(self, step: usize, index: usize) -> String {
        let (_, load, [width, _, part]) = self.words();
        let starts = (0..width).step_by(part).map(|it| self.factor(step, index) + it);
        starts.map(|it| format!("{load} {}, v255 offset:{}\n", range(it, part), 16 * it)).collect()
    }

    /// With each load just before its first use, or else a step ahead of it and between products.
    fn read(self, is_naive: bool) -> PassContext {
        let ((product, _, [width, sum, _]), mut text) = (self.words(), String::from("top:\n"));
        let (factors, tiles) = (self.rows + self.columns, self.rows * self.columns);
        for (step, tile) in (0..Self::DEPTH).flat_map(|step| (0..tiles).map(move |it| (step, it))) {
            let (row, column) = (tile / self.columns, tile % self.columns);
            let own = [row, self.rows + column];
            let firsts = own.into_iter().zip([column, row]).filter(|it| is_naive && it.1 == 0);
            text.extend(firsts.map(|(index, _)| self.load(step, index)));
            let [a, b] = own.map(|index| range(self.factor(step, index), width));
            _ = writeln!(text, "{product} {0}, {a}, {b}, {0}", range(tile * sum, sum));
            let ahead = (2 * tile..2 * tile + 2).filter(|&it| !is_naive && it < factors);
            text.extend(ahead.map(|index| self.load(step + 1, index)));
            if self.has_softmax {
                // A tuned loop adds what the product before gave.
                let first = if width == 8 { 968 } else { 200 };
                let (own, earlier) = (first + tile, first + (tile + tiles - 1) % tiles);
                let added = if is_naive { own } else { earlier };
                _ = writeln!(
                    text,
                    "v_exp_f32 v{own}, v{own}\nv_add_f32 v{0}, v{0}, v{added}",
                    own + 16
                );
            }
        }
        read(self.arch, &(text + "s_cbranch_scc1 top\ns_endpgm"))
    }
}

fn range(first: usize, count: usize) -> String {
    format!("v[{first}:{}]", first + count - 1)
}

fn trip(context: &PassContext) -> Timeline<'_> {
    Timeline::pick(context.arch(), context.module(), None, Some("top")).unwrap().remove(0)
}

fn mnemonics(context: &PassContext) -> Vec<&'static str> {
    context.module().instructions().map(|inst| inst.opcode().name()).collect()
}

#[test]
fn the_matrix_unit_is_kept_fed() {
    for gemm in Gemm::all().filter(|it| it.rows == 4) {
        let [naive, done] = [FINISH, ALL].map(|passes| after(&gemm.read(true), passes));
        let (cycles, (unit, busy)) = (trip(&done).cycles(), trip(&done).units()[0]);
        // No load can leave its block, so the first of each trip is waited for.
        assert!(unit == "matrix" && 4 * cycles <= 5 * busy, "{}", trip(&done));
        assert!(cycles < trip(&naive).cycles());
        assert_clean(&done, true);
    }
}

#[test]
fn an_order_that_cannot_be_bettered_stays() {
    for gemm in Gemm::all().filter(|it| it.rows == 4 && !it.has_softmax) {
        let tuned = after(&gemm.read(false), FINISH);
        assert_eq!(after(&tuned, "schedule").module(), tuned.module());
        assert_eq!(lines(after(&gemm.read(false), ALL).module()), lines(tuned.module()));
    }
}

#[test]
fn loads_go_in_the_order_of_their_first_use() {
    let loads = (0..6).rev().map(|it| format!("ds_load_b32 v{it}, v9\n"));
    let uses = (0..6).map(|it| format!("v_add_f32 v8, v8, v{it}\n"));
    // A wait for zero does not count on their order.
    let source = loads.chain(uses).collect::<String>() + "s_wait_dscnt 0\n";
    let done = lines(after(&read(gfx1250::ARCH, &source), "schedule,waits").module());
    assert_eq!(done[..6], Vec::from_iter((0..6).map(|it| format!("ds_load_b32 v{it}, v9"))));
    let counted = read(gfx1250::ARCH, &source.replace("dscnt 0", "dscnt 2"));
    assert_eq!(lines(after(&counted, "schedule,waits").module())[0], "ds_load_b32 v5, v9");
}

#[test]
fn a_load_for_the_next_trip_goes_early() {
    let work = "v_fma_f32 v3, v3, v3, v3\n".repeat(16);
    let source = format!("top: v_mov_b32 v2, v1\n{work}ds_load_b32 v1, v0\ns_cbranch_scc1 top");
    let context = read(gfx1250::ARCH, &source);
    let [slow, fast] = [FINISH, ALL].map(|passes| trip(&after(&context, passes)).cycles());
    assert!(fast == 80 && slow > 125, "{fast} against {slow}");
}

#[test]
fn padding_hints_and_settings_are_no_fences() {
    let source = "v_exp_f32 v300, v1\nv_add_f32 v2, v300, v2\nv_add_f32 v301, v2, v2
                  v_add_f32 v2, v301, v2\nds_load_b32 v600, v0\ns_endpgm";
    let whole = after(&read(gfx1250::ARCH, source), "waits,vgpr-msb,hazards,delays");
    let done = after(&whole, "schedule");
    let place = |context, name| mnemonics(context).iter().position(|&it| it == name).unwrap();
    for service in ["v_nop", "s_delay_alu"] {
        assert!(place(&whole, service) < place(&whole, "ds_load_b32"));
        assert!(place(&done, service) > place(&done, "ds_load_b32"), "{:#?}", lines(done.module()));
    }
    assert_clean(&done, true);
    assert_eq!(lines(after(&done, "vgpr-msb,delays").module()), lines(done.module()));
}

#[test]
fn useful_work_takes_the_place_of_padding() {
    let product = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]";
    let work: String = (10..18).map(|it| format!("v_mov_b32 v{it}, 0\n")).collect();
    let source = format!("{product}\ns_nop 6\nv_mov_b32 v8, v0\n{work}");
    let done = after(&read(gfx942::ARCH, &source), "schedule");
    assert!(!mnemonics(&done).contains(&"s_nop"), "{:#?}", lines(done.module()));
    assert_clean(&done, true);
    // What guards a block's start or a side effect may be for a hazard that no table has.
    let guarded = format!("s_nop 1\n{source}s_nop 2\ns_setprio 1\ns_nop 3\ns_endpgm");
    let done = lines(after(&read(gfx942::ARCH, &guarded), "schedule").module());
    let pads: Vec<_> = done.iter().filter_map(|it| it.strip_prefix("s_nop ")).collect();
    assert_eq!(pads, ["1", "2", "3"]);
}

#[test]
fn a_block_ends_with_the_high_bits_that_it_had() {
    let source = "v_exp_f32 v1, v1\nv_exp_f32 v1, v1\ns_set_vgpr_msb 0x40\nds_load_b32 v2, v0
                  next: v_mov_b32 v3, 0\ns_endpgm";
    let done = after(&read(gfx1250::ARCH, source), "schedule");
    let text = lines(done.module());
    assert!(text[1].starts_with("ds_load_b32 v2 /*v258*/"), "{text:#?}");
    assert_eq!(text[text.len() - 3..][..2], ["s_set_vgpr_msb 64", "v_mov_b32_e32 v3 /*v259*/, 0"]);
}

#[test]
fn a_finding_elsewhere_neither_stops_the_mending_nor_is_mended() {
    let faulty = "v_exp_f32 v20, v20\nv_mov_b32 v21, v20\nnext:";
    let source = format!("{faulty}\nv_exp_f32 v1, v1\nv_nop\nv_mov_b32 v2, v1\nds_load_b32 v3, v0");
    let context = read(gfx1250::ARCH, &source);
    let done = after(&context, "schedule");
    assert_eq!(mnemonics(&done)[..3], ["v_exp_f32", "v_mov_b32", "ds_load_b32"]);
    assert_eq!([&context, &done].map(|it| findings(it, true).len()), [1, 1]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_mca_finds_no_tuned_loop_slower_and_naive_ones_as_fast() {
    let (mut worst, mut ratios) = (0.0_f64, [Vec::new(), Vec::new()]);
    for gemm in Gemm::all() {
        let text = |context: PassContext| HotLoop::all(&context)[0].text(&context);
        let tuned = after(&gemm.read(false), FINISH);
        let sunk = HotLoop::all(&tuned)[0].bare(&tuned, true, true);
        let again = [after(&tuned, "schedule"), after(&gemm.read(false), ALL)];
        let texts = [tuned]
            .into_iter()
            .chain(again)
            .chain([&gemm.read(true), &sunk].map(|it| after(it, ALL)));
        let cycles = mca::steady_cycles(gemm.arch, &Vec::from_iter(texts.map(text))).unwrap();
        worst = worst.max(cycles[1].max(cycles[2]) / cycles[0]);
        ratios[usize::from(gemm.arch == gfx942::ARCH)]
            .extend(cycles[3..].iter().map(|it| it / cycles[0]));
    }
    let medians = ratios.map(|mut ratios| {
        ratios.sort_by(f64::total_cmp);
        ratios[ratios.len() / 2]
    });
    println!("tuned: at worst {worst:.3}; naive: {medians:.3?} at the median");
    assert!(worst <= 1.02 && medians.iter().all(|&it| it <= 1.1));
}
