//! The library's steps, one at a time: `cargo bench --bench library`.

mod workload;

use divan::Bencher;
use divan::counter::ItemsCount;
use isaform::Instruction;
use isaform::asm::{Assembler, Format, listing};
use isaform::gfx1250::ARCH;
use isaform::ir::check::Checker;
use isaform::ir::{Converter, Emitter, PassContext, PassManager, passes};
use isaform::text::Line;

const COUNT: usize = 10_000;
const BLOCKS: [usize; 2] = [10_000, 100_000];

fn main() {
    divan::main();
}

fn instructions() -> Vec<Instruction> {
    workload::block(COUNT).lines().map(|line| ARCH.parse(line).unwrap()).collect()
}

fn code() -> Vec<u8> {
    instructions().iter().flat_map(|it| it.to_bytes().to_vec()).collect()
}

#[divan::bench_group(items_count = COUNT)]
mod codec {
    use divan::{black_box, black_box_drop};

    use super::*;

    #[divan::bench]
    fn look_up(bencher: Bencher) {
        let names: Vec<_> = instructions().iter().map(|it| it.mnemonic().to_string()).collect();
        bencher.bench(|| names.iter().for_each(|name| black_box_drop(ARCH.mnemonic(name))));
    }

    #[divan::bench]
    fn parse_and_encode(bencher: Bencher) {
        let text = workload::block(COUNT);
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        bencher.bench(|| lines.iter().for_each(|line| black_box_drop(ARCH.parse(line))));
    }

    #[divan::bench]
    fn encode(bencher: Bencher) {
        let statements: Vec<_> = instructions().iter().map(Instruction::to_statement).collect();
        bencher.bench(|| statements.iter().for_each(|it| black_box_drop(it.encode())));
    }

    #[divan::bench]
    fn decode(bencher: Bencher) {
        let code = code();
        bencher.bench(|| ARCH.decoder(&code).for_each(|it| _ = black_box(&it)));
    }

    #[divan::bench]
    fn print(bencher: Bencher) {
        let (instructions, mut line) = (instructions(), Line::new());
        bencher.bench_local(|| {
            for instruction in &instructions {
                line.clear();
                black_box(instruction.print(&mut line, None));
            }
        });
    }

    #[divan::bench]
    fn assemble(bencher: Bencher) {
        let source = workload::block(COUNT);
        bencher.bench(|| Assembler::new().emit("block", &source, Format::Raw).unwrap());
    }

    #[divan::bench]
    fn disassemble(bencher: Bencher) {
        let (code, options) = (code(), listing::Options::default());
        bencher.bench(|| listing::write_raw(ARCH, &code, options, &mut std::io::sink()).unwrap());
    }
}

#[divan::bench_group(sample_count = 5)]
mod ir {
    use super::*;

    fn block(count: usize) -> PassContext {
        PassContext::from_assembly(&Assembler::new(), "block", &workload::block(count)).unwrap()
    }

    #[divan::bench(args = passes::NAMES, consts = BLOCKS)]
    fn pass<const N: usize>(bencher: Bencher, name: &str) {
        // Its input is what the passes before it leave. The first needs waits to strip.
        let before = match passes::NAMES.iter().position(|&it| it == name).unwrap() {
            0 => &["waits"],
            place => &passes::NAMES[..place],
        };
        let mut context = block(N);
        let earlier = PassManager::from_iter(before.iter().filter_map(|it| passes::by_name(it)));
        earlier.run(&mut context).unwrap();
        let manager = PassManager::from_iter(passes::by_name(name));
        let bencher = bencher.counter(ItemsCount::new(N)).with_inputs(|| context.clone());
        bencher.bench_refs(|context| manager.run(context).unwrap());
    }

    #[divan::bench(args = BLOCKS)]
    fn check(bencher: Bencher, count: usize) {
        let context = block(count);
        bencher.counter(count).bench(|| Checker::new(ARCH).check(context.module()).unwrap());
    }

    /// From the text IR, through every pass, to assembly.
    #[divan::bench(args = BLOCKS)]
    fn pipeline(bencher: Bencher, count: usize) {
        let text = block(count).module().to_string();
        bencher.counter(count).bench(|| {
            let mut context = Converter::for_arch(ARCH).convert(&text).unwrap();
            PassManager::from_iter(passes::pipeline(ARCH)).run(&mut context).unwrap();
            Emitter::new().emit(context.module()).unwrap()
        });
    }
}
