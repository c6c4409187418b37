//! What must hold for any input to each parser. A function panics if it does not.
//!
//! The fuzz targets call these, and so does the test suite, on each file of `inputs/`.

use isaform::asm::Assembler;
use isaform::asm::listing::{self, Options};
use isaform::data_layout::{DataLayout, Type};
use isaform::definitions::Definitions;
use isaform::info::{Diff, Info};
use isaform::ir::check::Checker;
use isaform::ir::{Converter, Emitter, Module, PassContext, PassManager, Timeline, passes};
use isaform::layout::Record;
use isaform::object::bundle::{self, Bundles, Compression};
use isaform::object::{Linker, Object, Target};
use isaform::testing::{Form, Spare};
use isaform::{ARCHITECTURES, Arch, testing, text};

/// Objects with more in them are left unlisted, which keeps each run short.
const LARGEST: u64 = 1 << 16;

/// A first byte with its top bit set picks the processor and its mode. Text is for the default one.
fn pick(input: &[u8]) -> (&'static Arch, &[u8]) {
    let all: Vec<_> = testing::distinct(ARCHITECTURES).collect();
    match input {
        [first @ 0x80..=0xff, rest @ ..] => (all[usize::from(*first) % all.len()], rest),
        _ => (Arch::default_arch().unwrap(), input),
    }
}

fn assembler(arch: &'static Arch) -> Assembler {
    Assembler::new().target(Target::new(arch).unwrap()).max_expansion(1 << 18)
}

fn is_small(object: &Object) -> bool {
    let sizes = object.sections.iter().map(|section| section.size().max(section.align));
    sizes.fold(0, u64::saturating_add) <= LARGEST
}

/// Unless its listing has warnings, the code of `object` comes back through it.
fn check_listing(object: &Object) {
    let mut text = Vec::new();
    let warnings = listing::write_object(object, Options::default(), &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let back = Assembler::new().assemble("listing", &text);
    let code = |object: &Object| {
        let sections = object.sections.iter().filter(|it| it.is_code() && it.is_loaded());
        let mut code: Vec<_> =
            sections.map(|it| it.data.clone()).filter(|it| !it.is_empty()).collect();
        code.sort();
        code
    };
    let is_linked = object.sections.iter().any(|it| it.address.is_some());
    let has_relocations = object.sections.iter().any(|it| !it.relocations.is_empty());
    if warnings.is_empty() {
        let back = back.unwrap_or_else(|errors| panic!("{text}{errors}")).output;
        assert!(is_linked || has_relocations || code(&back) == code(object), "{text}");
    }
}

/// A source is refused, or its object can be written, read back and listed.
pub fn assembly(input: &[u8]) {
    let (arch, input) = pick(input);
    match assembler(arch).assemble("input", &text::decode(input)) {
        Ok(done) if is_small(&done.output) => {
            _ = done.output.to_loadable().map(|file| Object::read(&file).unwrap());
            if let Ok(file) = done.output.to_relocatable() {
                check_listing(&Object::read(&file).unwrap());
            }
        }
        Ok(_) => {}
        Err(errors) => assert!(errors.to_string().contains("error")),
    }
}

/// Laws 1 to 3, and the way through the IR.
pub fn machine_code(input: &[u8]) {
    let (arch, code) = pick(input);
    testing::check_bytes(arch, code).unwrap();
    check_ir(arch, &Module::from_code(arch, code));
}

/// A file is refused, or it can be listed, checked, written and linked.
pub fn code_object(input: &[u8]) {
    let Some(object) = Object::read(input).ok().filter(is_small) else { return };
    check_listing(&object);
    _ = Checker::new(object.target.arch()).check(&Module::from_object(&object));
    _ = Info::new(&object).map(|info| (info.to_string(), info.to_html()));
    assert!(Diff::new(&object, &object).ok().is_none_or(|diff| diff.is_empty()));
    for file in [object.to_relocatable(), object.to_loadable()].into_iter().flatten() {
        Object::read(&file).unwrap();
    }
    let mut linker = Linker::new();
    for name in ["once", "twice"] {
        linker.add(name, object.clone());
        _ = linker.link().map(|file| Object::read(&file).unwrap());
    }
}

/// A file is refused, or each entry comes out, and comes back through a bundle of its own.
pub fn bundle(input: &[u8]) {
    let Ok(bundles) = Bundles::read_within(input, LARGEST) else { return };
    let mut extractor = bundles.extractor();
    let methods = [None, Some(Compression::Zlib), Some(Compression::Zstd)];
    for (entry, method) in bundles.entries().iter().zip(methods.into_iter().cycle()) {
        let contents = extractor.contents(entry).unwrap();
        assert_eq!(
            (contents.len() as u64, &contents),
            (entry.size(), &bundles.contents(entry).unwrap())
        );
        assert!(entry.is_for(entry.target()) && entry.is_for(entry.processor()));
        let Ok(file) = bundle::write(&[(entry.id(), &contents)], method) else { continue };
        let back = Bundles::read(&file).unwrap();
        let [own] = back.entries() else { panic!("{back:?}") };
        assert_eq!((own.id(), back.contents(own).unwrap()), (entry.id(), contents));
    }
}

fn check_ir(arch: &'static Arch, module: &Module) {
    let text = module.to_string();
    let back =
        Converter::for_arch(arch).convert(&text).unwrap_or_else(|error| panic!("{text}{error}"));
    let bits = |module: &Module| Vec::from_iter(module.instructions().map(|it| *it.instruction()));
    assert_eq!(bits(back.module()), bits(module), "{text}");
}

/// Law 1 before and after checking, and the passes leave nothing for `check` to find.
pub fn ir(input: &[u8]) {
    let (arch, input) = pick(input);
    let converter = Converter::for_arch(arch);
    let Ok(parsed) = converter.parse(&text::decode(input)) else { return };
    assert_eq!(converter.parse(&parsed.to_string()).unwrap(), parsed);
    let Ok(mut context): Result<PassContext, _> = converter.check(&parsed) else { return };
    check_ir(arch, context.module());
    if passes::pipeline(arch).collect::<PassManager>().run(&mut context).is_ok() {
        let module = context.module();
        let findings = Checker::new(arch).check(module).unwrap().findings;
        assert!(findings.is_empty(), "{module}{}", findings[0]);
        _ = Emitter::stinkytofu().emit(module);
        module.functions.iter().for_each(|it| drop(Timeline::new(arch, it).to_string()));
    }
}

/// What is printed back is printed back the same again.
pub fn ptx(input: &[u8]) {
    if let Ok(printed) = isaform::ptx::reprint(&text::decode(input)) {
        assert_eq!(isaform::ptx::reprint(&printed).unwrap(), printed);
    }
}

/// Any bytes, and any text that parses, come back through text. So do immediates.
pub fn record(input: &[u8]) {
    let (arch, input) = pick(input);
    let text = text::decode(input);
    for &layout in arch.records() {
        let parse = |text: &str| layout.builder(arch.version(), arch.mode().as_slice()).parse(text);
        let bytes: Vec<_> =
            input.iter().copied().chain(std::iter::repeat(0)).take(layout.size()).collect();
        for record in [Record::from_bytes(layout, &bytes), parse(&text)].into_iter().flatten() {
            assert_eq!(parse(&record.to_string()).unwrap(), record);
        }
    }
    for (layout, value) in arch.layouts().iter().filter_map(|it| Some((it, it.parse(&text).ok()?)))
    {
        for style in layout.styles() {
            assert_eq!(layout.parse(&layout.display(value, style).to_string()), Ok(value));
        }
    }
}

/// A string that parses comes back as it was, and can be imported and asked about.
pub fn data_layout(input: &[u8]) {
    let text = text::decode(input);
    let Ok(layout) = text.parse::<DataLayout>() else { return };
    assert_eq!(layout.to_string().parse::<DataLayout>().unwrap(), layout);
    assert!(layout.to_dlti().to_string().starts_with("#dlti") && !layout.to_table().is_empty());
    for ty in [Type::Integer(24), Type::Float(80), Type::Pointer { space: 7 }] {
        assert!(layout.size(ty) >= layout.store_size(ty) || layout.size(ty).is_none());
    }
}

/// Definitions get errors that can be shown, or else they obey the laws.
pub fn definitions(input: &[u8]) {
    match Definitions::parse("fuzzed", &String::from_utf8_lossy(input)) {
        Err(faults) => assert!(!faults.to_string().is_empty()),
        Ok(definitions) => {
            definitions.layouts().iter().for_each(|it| _ = testing::try_layout(it).unwrap());
            definitions.records().iter().for_each(|it| _ = testing::try_record(it).unwrap());
            let forms =
                testing::in_each_edition(definitions.registry().processors()).flat_map(Form::all);
            let samples = forms
                .take(64)
                .flat_map(|form| (0..8).filter_map(move |seed| form.sample(Spare::Random, seed)));
            for instruction in samples {
                assert_eq!(instruction.arch().parse(&instruction.to_string()), Ok(instruction));
            }
        }
    }
}
