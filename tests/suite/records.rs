//! Records: any bytes through text, known values, refusals, and LLVM's opinion.

use std::collections::HashSet;

use isaform::ARCHITECTURES;
use isaform::ErrorKind::{self, OutOfRange, Repeated, Syntax, Truncated, UnknownName};
use isaform::gfx1250::{AmdKernelCodeT, KernelDescriptor};
use isaform::layout::{Record, RecordLayout};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::try_tool;

const COUNTS: &str = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n";

/// Each once, though processors share those that are equal.
fn every_layout() -> impl Iterator<Item = &'static RecordLayout> {
    let mut seen = HashSet::new();
    let all = ARCHITECTURES.iter().flat_map(|arch| arch.records()).copied();
    all.filter(move |&layout| seen.insert(std::ptr::from_ref(layout)))
}

/// Seeded records, from nearly empty to dense.
fn samples(layout: &'static RecordLayout, count: usize) -> impl Iterator<Item = Record> {
    let mut runner = TestRunner::deterministic();
    let bytes = (0..8u32).prop_flat_map(|zeros| {
        vec(prop_oneof![1 => any::<u8>(), 1 << zeros >> 1 => Just(0)], layout.size())
    });
    (0..count).map(move |_| {
        Record::from_bytes(layout, &bytes.new_tree(&mut runner).unwrap().current()).unwrap()
    })
}

#[test]
fn any_bytes_come_back_through_text() {
    for layout in every_layout() {
        let ones = Record::from_bytes(layout, &vec![0xff; layout.size()]).unwrap();
        for record in samples(layout, 100).chain([Record::zeroed(layout), ones]) {
            for dump in [record.dump("\t"), record.dump("").with_original_names()] {
                let read = layout.builder([1, 2, 3], &[]).parse(&dump.to_string());
                assert_eq!(read.as_ref(), Ok(&record));
            }
        }
    }
}

#[test]
fn setting_a_field_changes_only_its_bits() {
    for layout in every_layout() {
        let records: Vec<_> = samples(layout, 20).collect();
        for (field, pair) in layout.fields().flat_map(|it| records.windows(2).map(move |p| (it, p)))
        {
            let (mut record, value) = (pair[0].clone(), pair[1].get(field));
            if record.set(field, value).is_err() {
                assert_eq!(record, pair[0]);
                continue;
            }
            let bit = |record: &Record, at: u32| record.as_bytes()[at as usize / 8] >> (at % 8) & 1;
            let mut others = (0..layout.size() as u32 * 8).filter(|at| !field.bits().contains(at));
            assert!(others.all(|at| bit(&record, at) == bit(&pair[0], at)), "{field}");
            // A count may be rounded up to a whole block.
            assert!(record.get(field).checked_sub(value).is_some_and(|it| it < 16), "{field}");
        }
    }
}

#[test]
fn kernel_code_has_none_of_the_old_faults() {
    let text = "kernarg_segment_byte_size = 0x100000008\ncompute_pgm_rsrc1_priority = 1\n\
                priority = 2\nis_ptr64 = TRUE\nenable_vgpr_workitem_id = XY\nreserved_200 = 7";
    let code: AmdKernelCodeT = text.parse().unwrap();
    assert_eq!((code.priority(), code.is_ptr64(), code.enable_vgpr_workitem_id()), (2, 1, 1));
    assert_eq!((code.user_sgpr_count(), code.call_convention()), (0, -1));
    let dump = code.to_string();
    assert!(dump.contains("\nkernarg_segment_byte_size = 4294967304\n"));
    assert!(dump.ends_with("\nreserved_200 = 7\n") && !code.dump("").is_portable());
    assert!(!dump.contains("compute_pgm"));
    let original = code.dump("").with_original_names().to_string();
    assert_eq!(original.matches("compute_pgm_rsrc").count(), 18);

    let text = "compute_pgm_resource_registers = 0x4000000c3\ncompute_pgm_rsrc1_vgprs = 4";
    let code: AmdKernelCodeT = text.parse().unwrap();
    assert_eq!((code.compute_pgm_resource_registers(), code.user_sgpr_count()), (0x4000000c4, 2));
    let field = AmdKernelCodeT::LAYOUT.field("compute_pgm_rsrc1_sgprs").unwrap();
    assert_eq!(code.entry(field).to_string(), "granulated_wavefront_sgpr_count = 3");
}

#[test]
fn the_descriptor_derives_what_is_left_out() {
    let parse = |text| format!("{COUNTS}{text}").parse::<KernelDescriptor>().unwrap();
    let implied =
        parse(".amdhsa_user_sgpr_queue_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 3");
    assert_eq!((implied.user_sgpr_count(), implied.next_free_vgpr()), (5, 16));
    assert_eq!(parse(".amdhsa_wavefront_size32 0").next_free_vgpr(), 8);

    let explicit = parse(".amdhsa_user_sgpr_count 32");
    assert!(explicit.dump("").is_portable());
    assert!(explicit.to_string().contains(".amdhsa_user_sgpr_count 32\n"));
    let too_few = implied.with_user_sgpr_count(1).unwrap();
    assert!(too_few.to_string().contains(".amdhsa_raw_user_sgpr_count 1\n"));
    assert!(!too_few.dump("").is_portable());
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let messy = "\r\n# a kernel\r\n.AMDHSA_KERNEL \"a b\" // größer\r\n\t.AMDHSA_NEXT_FREE_VGPR\t4+4 ; x\r\n\
                 \r\n .amdhsa_next_free_sgpr /* c */ 0x8\r\n.end_amdhsa_kernel";
    assert_eq!(messy.parse::<KernelDescriptor>().unwrap(), COUNTS.parse().unwrap());
}

#[test]
fn errors_point_at_the_fault() {
    let check = |layout: &'static RecordLayout, text: &str, kind: ErrorKind, place: &str| {
        let error = layout.builder([0; 3], &[]).parse(text).expect_err(text);
        assert_eq!((error.kind(), &text[error.span().range()]), (kind, place), "{text}: {error}");
    };
    for line in ["user_sgpr_count = 33", "wavefront_size = -1", "reserved_51 = 0x80"] {
        check(AmdKernelCodeT::LAYOUT, line, OutOfRange, line);
    }
    check(AmdKernelCodeT::LAYOUT, "priorty = 1", UnknownName, "priorty");
    check(AmdKernelCodeT::LAYOUT, "reserved_0 = 1", UnknownName, "reserved_0");
    check(AmdKernelCodeT::LAYOUT, "priority 1", Syntax, "1");
    check(AmdKernelCodeT::LAYOUT, ".amd_kernel_code_t\npriority = 1\n", Truncated, "");
    check(AmdKernelCodeT::LAYOUT, ".end_amd_kernel_code_t\npriv = 1", Syntax, "priv");

    let descriptor = KernelDescriptor::LAYOUT;
    let last_line_is_wrong = [
        (".amdhsa_next_free_vgpr 9", Repeated),
        (".amdhsa_rsrc1 0", Repeated),
        (".amdhsa_reserve_vcc 2", OutOfRange),
        (".amdhsa_reserve_xnack_mask 0", OutOfRange),
        (".amdhsa_named_barrier_count 8", OutOfRange),
        (".amdhsa_user_sgpr_queue_ptr 1\n.amdhsa_user_sgpr_count 1", OutOfRange),
        (".amdhsa_kernarg_size 7\n.amdhsa_user_sgpr_kernarg_preload_length 2", OutOfRange),
    ];
    for (text, kind) in last_line_is_wrong {
        check(descriptor, &format!("{COUNTS}{text}"), kind, text.lines().last().unwrap());
    }
    let too_many = ".amdhsa_next_free_vgpr 1025";
    check(descriptor, &format!(".amdhsa_next_free_sgpr 8\n{too_many}"), OutOfRange, too_many);
    check(descriptor, ".amdhsa_next_free_vgpr 1\n.end_amdhsa_kernel", Syntax, ".end_amdhsa_kernel");
    assert_eq!(KernelDescriptor::from_bytes(&[0; 63]).unwrap_err().kind(), Truncated);
}

/// The bytes that LLVM makes of each text, all in one run.
fn llvm_bytes(layout: &RecordLayout, processor: &str, texts: &[String]) -> Vec<Vec<u8>> {
    const MARK: &[u8] = b"the records follow";
    let is_descriptor = layout.name() == "kernel_descriptor";
    let mut source = format!(".rodata\n.ascii \"{}\"\n.p2align 8\n", MARK.escape_ascii());
    for (index, text) in texts.iter().enumerate() {
        let name = if is_descriptor { format!("k{index}") } else { String::new() };
        source += &format!("{} {name}\n{text}\n{}\n", layout.begin(), layout.end());
    }
    let triple = if is_descriptor { "-triple=amdgcn-amd-amdhsa" } else { "-triple=amdgcn" };
    let options = [triple, &format!("-mcpu={processor}"), "-filetype=obj", "-o", "-"];
    let output = try_tool("llvm-mc-22", &options, source);
    assert!(output.status.success(), "{:.2000}", String::from_utf8_lossy(&output.stderr));
    let start = output.stdout.windows(MARK.len()).position(|it| it == MARK).unwrap() + 256;
    output.stdout[start..].chunks(layout.size()).take(texts.len()).map(Vec::from).collect()
}

/// `record` without what makes its dump unfit for LLVM.
fn made_portable(mut record: Record) -> Record {
    let layout = record.layout();
    let shared = Record::zeroed(layout).to_string();
    let name = |line: &str| line.split(' ').next().unwrap().to_owned();
    let shared: Vec<_> = shared.lines().map(name).collect();
    for own in record.to_string().lines().map(name).filter(|name| !shared.contains(name)) {
        record.set(layout.field(own.trim_start_matches(".amdhsa_")).unwrap(), 0).unwrap();
    }
    record
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_assembles_our_descriptors() {
    let layout = KernelDescriptor::LAYOUT;
    let records = samples(layout, 400).map(made_portable).filter(|it| it.dump("").is_portable());
    let mut texts: Vec<_> = records.map(|record| record.to_string()).collect();
    assert!(texts.len() > 200);
    texts.push(format!("{COUNTS}.amdhsa_user_sgpr_dispatch_id 1"));
    texts
        .extend((0..70).map(|n| format!(".amdhsa_next_free_vgpr {n}\n.amdhsa_next_free_sgpr {n}")));
    for (text, theirs) in texts.iter().zip(llvm_bytes(layout, "gfx1250", &texts)) {
        let ours = layout.builder([12, 5, 0], &[]).parse(text);
        assert_eq!(ours, Record::from_bytes(layout, &theirs));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_assembles_our_kernel_code() {
    let layout = AmdKernelCodeT::LAYOUT;
    let mut records: Vec<_> = samples(layout, 60).map(made_portable).collect();
    records.push(layout.builder([12, 5, 0], &[]).parse("").unwrap());
    for record in &mut records {
        // LLVM discards the first, and refuses other values of the rest on this processor.
        let forced = [
            ("max_scratch_backing_memory_byte_size", 0),
            ("enable_dx10_clamp", 0),
            ("enable_ieee_mode", 0),
            ("enable_wavefront_size32", 1),
            ("wavefront_size", 5),
        ];
        for (name, value) in forced {
            record.set(layout.field(name).unwrap(), value).unwrap();
        }
    }
    let today = records.iter().map(|record| record.to_string());
    let original = records.iter().map(|record| record.dump("").with_original_names().to_string());
    let texts: Vec<_> = today.chain(original).chain([String::new()]).collect();
    let mut theirs = llvm_bytes(layout, "gfx1250", &texts);
    // LLVM's own defaults set every bit of RSRC2 by mistake, and no field can clear the top one.
    theirs.last_mut().unwrap()[52..56].fill(0);
    for (text, mut theirs) in texts.iter().zip(theirs) {
        theirs[55] &= 0x7f;
        assert_eq!(
            layout.builder([12, 5, 0], &[]).parse(text),
            Record::from_bytes(layout, &theirs)
        );
    }
}
