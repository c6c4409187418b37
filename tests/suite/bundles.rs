//! Offload bundles and host binaries, against `clang-offload-bundler`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use isaform::ErrorKind;
use isaform::object::bundle::{self, Bundles, Compression};
use isaform::object::{Object, Section};

use crate::linking::save;
use crate::objects::{convert, kernel_object, section};
use crate::support::{isaform, output, refusal, run_tool};

const METHODS: [Option<Compression>; 3] = [None, Some(Compression::Zlib), Some(Compression::Zstd)];
const HIP: &str = "hipv4-amdgcn-amd-amdhsa--";

fn bundle_of(entries: &[(&str, &[u8])], method: Option<Compression>) -> Vec<u8> {
    let entries = entries.iter().map(|(target, contents)| (format!("{HIP}{target}"), contents));
    bundle::write(&Vec::from_iter(entries), method).unwrap()
}

/// Each target with its contents.
fn read(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let bundles = Bundles::read(file).unwrap();
    let mut extractor = bundles.extractor();
    let entries = bundles.entries().iter();
    entries.map(|it| (it.target().into(), extractor.contents(it).unwrap().into())).collect()
}

fn owned(entries: &[(&str, &[u8])]) -> Vec<(String, Vec<u8>)> {
    entries.iter().map(|&(target, contents)| (target.into(), contents.into())).collect()
}

/// A compressed bundle of version 2, with the header of another version.
fn in_version(version: u8, file: &[u8]) -> Vec<u8> {
    let (start, size, rest) =
        ([b"CCOB", &[version, 0][..], &file[6..8]].concat(), &file[12..16], &file[16..]);
    match version {
        1 => [&start, size, rest].concat(),
        2 => file.into(),
        _ => [&start, &(file.len() as u64 + 8).to_le_bytes()[..], size, &[0; 4], rest].concat(),
    }
}

/// An object for x86-64.
fn host(sections: impl IntoIterator<Item = Section>) -> Vec<u8> {
    let mut object = Object::new(kernel_object("k", &[]).target);
    object.sections.extend(sections);
    let mut file = object.to_relocatable().unwrap();
    file[18] = 62;
    file
}

fn with(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..at], bytes, &file[at + bytes.len()..]].concat()
}

/// What `unbundle` writes of a file named `in`.
fn unbundle(file: &[u8], options: &[&str]) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let folder = tempfile::tempdir().unwrap();
    let [input, out] = ["in", "out"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&input, file).unwrap();
    let done = isaform(&[&["unbundle", &input, "--out-dir", &out], options].concat(), "");
    if !done.status.success() {
        assert_eq!((done.status.code(), Path::new(&out).exists()), (Some(1), false));
        return Err(String::from_utf8(done.stderr).unwrap());
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    let files = fs::read_dir(out).unwrap().map(Result::unwrap);
    Ok(files
        .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()))
        .collect())
}

#[test]
fn every_kind_is_read_alone_in_a_row_and_in_a_host() {
    // Contents that look like the start of a bundle must not be taken for one.
    let entries: [(&str, &[u8]); 2] =
        [("gfx90a:xnack+", b"__CLANG_OFFLOAD_BUNDLE__"), ("gfx10-3-generic", b"CCOB\x02\0\0")];
    let [plain, zlib, zstd] = METHODS.map(|method| bundle_of(&entries, method));
    let compressed = [1, 2, 3].map(|it| [in_version(it, &zlib), in_version(it, &zstd)]).concat();
    let kinds = [vec![plain], compressed].concat();
    kinds.iter().for_each(|file| assert_eq!(read(file), owned(&entries)));
    let all = owned(&entries.repeat(kinds.len()));
    for row in [kinds.concat(), kinds.join(&[0; 100][..])] {
        assert_eq!(read(&row), all);
        assert_eq!(read(&host([section(".hip_fatbin", 4096, row)])), all);
    }
    let bundles = Bundles::read(&zstd).unwrap();
    let mut extractor = bundles.extractor();
    let backwards = bundles.entries().iter().rev().map(|it| extractor.contents(it).unwrap());
    assert_eq!(Vec::from_iter(backwards), [entries[1].1, entries[0].1]);

    let ids = ["host-x86_64-pc-linux-gnu-", "hip-amdgcn-amd-amdhsa-gfx906"];
    let sections = ids.map(|id| section(&format!("__CLANG_OFFLOAD_BUNDLE__{id}"), 1, vec![7]));
    assert_eq!(read(&host(sections)), owned(&[("gfx906", &[7])]));
}

#[test]
fn damage_is_named_and_nothing_is_written() {
    let [plain, zlib, zstd] = METHODS.map(|it| bundle_of(&[("gfx900", b"some code")], it));
    // The host's row comes first, after the magic and the count.
    let row = 32 + 24 + usize::from(plain[48]);
    let stored = zstd.windows(4).position(|it| it == b"code").unwrap();
    for (file, message) in [
        (plain[..plain.len() - 1].into(), "gfx900` ends at byte 4105 of 4104"),
        (with(&plain, 24, &[0xff; 8]), "entries, and the limit is 4096"),
        (with(&plain, row, &[8, 0]), "gfx900` overlaps"),
        (with(&plain, row + 8, &[0xff; 8]), "is cut short"),
        (with(&plain, row + 16, &[0xff; 8]), "an entry's id has"),
        ([&plain[..], b"rest"].concat(), "the bundle at 0x1009 is damaged"),
        ([&plain[..], &zstd[..30]].concat(), "the bundle at 0x1009 is cut short"),
        (with(&zstd, 4, &[4]), "has version 4"),
        (with(&zstd, 6, &[2]), "unknown compression"),
        (with(&zstd, 8, &[3, 0]), "less than its header's"),
        (with(&zstd, 14, &[1]), "does not expand to the 69641 bytes"),
        (with(&zstd, stored, b"mode"), "do not match its hash"),
        (with(&zlib, 24, &[0]), "does not decompress"),
        (with(&zstd, 12, &[0xff; 4]), "past the limit of 1024; `--max-expansion MIB` raises it"),
        (bundle_of(&[], None), "holds no code object"),
        (host([]), "has no device code"),
        (host([section(".hip_fatbin", 1, plain.clone())])[..4000].into(), "malformed"),
        (kernel_object("k", &[]).to_loadable().unwrap(), "not a bundle"),
    ] {
        let error = unbundle(&file, &[]).unwrap_err();
        assert!(error.contains(message), "{message}: {error}");
    }
    for file in [plain, in_version(1, &zlib), in_version(1, &zstd), zlib, zstd] {
        assert_eq!((0..file.len()).find(|&end| Bundles::read(&file[..end]).is_ok()), None);
    }
}

#[test]
fn the_limit_is_for_a_whole_file() {
    let one = bundle_of(&[("gfx900", &[1; 600_000])], Some(Compression::Zstd));
    assert!(Bundles::read_within(&one, 1 << 20).is_ok());
    let error = Bundles::read_within(&one.repeat(2), 1 << 20).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert!(unbundle(&one.repeat(2), &["--max-expansion", "1"]).is_err());
}

#[test]
fn each_entry_gets_a_file_of_its_own_in_the_folder() {
    let long = "x".repeat(900);
    let targets = ["gfx90a:xnack+", "gfx90a:xnack-", "/../../up", "gfx803", "GFX803", &long];
    let contents = [b"1", b"2", b"3", b"4", b"5", b"6"];
    let entries: Vec<_> = targets.into_iter().zip(contents.map(|it| &it[..])).collect();
    let last = bundle_of(&[("gfx803", b"7"), ("gfx900", b"BC\xc0\xde")], Some(Compression::Zlib));
    let file = [bundle_of(&entries, None), last].concat();
    let expected: [(&str, &[u8]); 8] = [
        ("in._______up.co", b"3"),
        ("in.gfx803.4.co", b"4"),
        ("in.gfx803.5.co", b"5"),
        ("in.gfx803.7.co", b"7"),
        ("in.gfx900.bc", b"BC\xc0\xde"),
        ("in.gfx90a_xnack+.co", b"1"),
        ("in.gfx90a_xnack-.co", b"2"),
        (&format!("in.{}.co", &long[..64]), b"6"),
    ];
    let written = |options| Vec::from_iter(unbundle(&file, options).unwrap());
    assert_eq!(written(&[]), owned(&expected));
    assert_eq!(written(&["--arch", "gfx90a"]), owned(&expected[5..7]));
    assert_eq!(written(&["--arch", "gfx90a:xnack-"]), owned(&expected[6..7]));
    assert!(unbundle(&file, &["--arch", "gfx90"]).unwrap_err().contains("2  gfx90a:xnack-"));
}

#[test]
fn commands_read_the_code_object_that_is_picked() {
    let [on, off] = ["s_nop 1", "s_nop 2"]
        .map(|line| kernel_object("k", &[line, "s_endpgm"]).to_loadable().unwrap());
    let entries = [("gfx700", &b"old"[..]), ("gfx1250:xnack+", &on), ("gfx1250:xnack-", &off)];
    let file = host([section(".hip_fatbin", 1, bundle_of(&entries, Some(Compression::Zstd)))]);
    for command in [&["disasm"][..], &["check"], &["ir", "--timeline"]] {
        let with = |options: &[&'static str]| [command, options].concat();
        let alone = output(command, &off);
        assert_eq!(output(&with(&["--entry", "3"]), &file), alone);
        assert_eq!(output(&with(&["--entry", "gfx1250:xnack-"]), &file), alone);
        let two = bundle_of(&[entries[0], entries[2]], None);
        assert_eq!(output(&with(&["--arch", "gfx1250"]), two), alone);
        assert_eq!(output(command, bundle_of(&entries[2..], None)), alone);

        assert!(refusal(command, &file).contains("1  gfx700          3 bytes, no definitions"));
        let choice = refusal(&with(&["--arch", "gfx1250"]), &file);
        assert!(choice.contains("3  gfx1250:xnack-") && !choice.contains("gfx700"), "{choice}");
        assert!(refusal(&with(&["--entry", "4"]), &file).contains("nothing matches `--entry 4`"));
        assert!(
            refusal(&with(&["--entry", "1"]), &file).contains("<stdin> (gfx700): this is text")
        );
    }
    assert!(output(&["check"], "CCOB: s_endpgm").contains("no findings"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn bundles_go_both_ways_through_clangs_bundler() {
    let mut random = fastrand::Rng::with_seed(1);
    let contents = [300_000, 5].map(|size| Vec::from_iter((0..size).map(|_| random.u8(..9))));
    let entries = [("gfx90a:xnack-", &contents[0][..]), ("gfx1250", &contents[1])];
    let folder = tempfile::tempdir().unwrap();
    let paths = save(folder.path(), &[vec![], contents[0].clone(), contents[1].clone(), vec![]]);
    let (parts, whole) = (&paths[..3], &paths[3]);
    let targets =
        format!("--targets=host-x86_64-unknown-linux-gnu,{HIP}gfx90a:xnack-,{HIP}gfx1250");
    let bundler = |version: u8, options: &[&str], [one, many]: [&str; 2]| {
        let mut files = vec![format!("--{one}={whole}")];
        files.extend(parts.iter().map(|path| format!("--{many}={path}")));
        let version = format!("COMPRESSED_BUNDLE_FORMAT_VERSION={version}");
        let start = [&version, "clang-offload-bundler-22", "--type=o", &targets];
        let files = Vec::from_iter(files.iter().map(String::as_str));
        run_tool("env", &[&start, options, &files].concat(), "");
    };
    let cases: [(u8, &[&str]); 4] =
        [(2, &[]), (2, &["--compress"]), (3, &["--compress"]), (3, &["--bundle-align=4096"])];
    for (version, options) in cases {
        bundler(version, options, ["output", "input"]);
        assert_eq!(read(&fs::read(whole).unwrap()), owned(&entries), "{options:?}");
    }
    let [plain, zlib, zstd] = METHODS.map(|method| bundle_of(&entries, method));
    assert!(plain == fs::read(whole).unwrap());
    for file in [plain, in_version(1, &zlib), in_version(3, &zlib), zlib, zstd] {
        fs::write(whole, file).unwrap();
        parts.iter().for_each(|path| fs::remove_file(path).unwrap());
        bundler(3, &["--unbundle"], ["input", "output"]);
        assert!([1, 2].map(|index| fs::read(&parts[index]).unwrap()) == contents);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_host_binaries_give_up_their_kernels() {
    let compile = |name: &str, option: &str| {
        let always = "-xhip -c -O2 -fPIC -nogpulib -nogpuinc --offload-arch=gfx1250,gfx900";
        let name = format!("-DNAME={name}");
        let arguments = Vec::from_iter(always.split(' ').chain([&*name, option]));
        convert("clang-22", &arguments, include_str!("../objects/host.hip"))
    };
    let files = [compile("plain", "-w"), compile("packed", "--offload-compress")];
    assert!(output(&["disasm", "--arch", "gfx1250"], &files[1]).contains("packed:"));

    let folder = tempfile::tempdir().unwrap();
    let first = save(folder.path(), &files[..1]).remove(0);
    for kind in [&["-shared"][..], &["--unresolved-symbols=ignore-all", "--entry=0"]] {
        let entries = read(&convert("ld.lld-22", &[kind, &[&first]].concat(), &files[1]));
        assert_eq!(entries, files.each_ref().map(|file| read(file)).concat());
        let ours = entries.iter().filter(|(target, _)| target == "gfx1250");
        let kernels = ours.map(|it| Object::read(&it.1).unwrap().kernels()[0].name().to_owned());
        assert_eq!(
            (entries.len(), Vec::from_iter(kernels)),
            (4, vec!["plain".into(), "packed".into()])
        );
    }
    let names = unbundle(&compile("later", "-fgpu-rdc"), &[]).unwrap().into_keys();
    assert_eq!(Vec::from_iter(names), ["in.gfx1250.bc", "in.gfx900.bc"]);
}
