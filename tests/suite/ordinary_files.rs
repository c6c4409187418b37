//! Files as people really save them give the same results as clean ones.

use std::io::Write;
use std::process::{Command, Stdio};

use isaform::asm::Format;
use isaform::text;

use crate::objects::EXAMPLE;
use crate::programs::{assembler, sources};
use crate::support::{output, refusal};

/// `text` as editors and systems save it, each with a name.
pub fn as_saved(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", wide),
        ("no final line break", text.trim_end().into()),
        ("blanks at the ends of lines", text.replace('\n', " \t\n").into()),
    ]
}

#[test]
fn sources_assemble_however_they_are_saved() {
    for (name, source) in sources() {
        let object = |bytes: &[u8]| {
            assembler().emit(&name, &text::decode(bytes), Format::Relocatable).map(|it| it.output)
        };
        let clean = object(source.as_bytes());
        let latin = [b"// gr\xf6\xdfe\n", source.as_bytes()].concat();
        let spaced = source.replace('\n', "\n\n").into();
        let more = [("Latin-1 in a comment", latin), ("blank lines", spaced)];
        for (how, bytes) in as_saved(&source).into_iter().chain(more) {
            assert!(object(&bytes) == clean, "{name} with {how}: {:?}", object(&bytes).err());
        }
    }
}

#[test]
fn mnemonics_and_directives_have_no_case() {
    let shout = |line: &str| match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
        (word, rest) if line.starts_with('\t') => format!("{}\t{rest}\n", word.to_uppercase()),
        _ => format!("{line}\n"),
    };
    let object = |source: &str| assembler().emit("a.s", source, Format::Loadable).unwrap().output;
    assert!(object(&EXAMPLE.lines().map(shout).collect::<String>()) == object(EXAMPLE));
}

#[test]
fn every_command_reads_text_however_it_is_saved() {
    for (arguments, input) in [
        (&["encode"][..], "s_nop 1\nv_mov_b32 v0, v1\n"),
        (&["decode"], "010080bf\n0103007e\n"),
        (&["imm", "s_wait_alu", "--to", "mir"], "8167\ndepctr_va_vdst(1)\n"),
        (&["record", "amd_kernel_code_t", "--to", "hex"], "is_ptr64 = 1\npriority = 2\n"),
    ] {
        let clean = output(arguments, input);
        for (how, bytes) in as_saved(input) {
            assert_eq!(output(arguments, bytes), clean, "{arguments:?} with {how}");
        }
    }
}

#[test]
fn hex_is_read_as_people_type_it() {
    let typed = "010080bf\n010080BF\n01 00 80 bf\n0x01,0x00,0x80,0xBF\n[0x1, 0x0, 0x80, 0xbf]\n\
        0X010080BF\n\t01\t00 80bf // a comment";
    assert_eq!(output(&["decode"], typed), "s_nop 1\n".repeat(7));
}

#[test]
fn the_wrong_kind_of_file_is_named() {
    let mut object = assembler().emit("a.s", EXAMPLE, Format::Loadable).unwrap().output;
    assert!(refusal(&["asm"], &object).contains("this is an ELF file"));
    assert!(refusal(&["asm"], [1, 0, 0x80, 0xbf]).contains("this is binary data"));
    assert!(refusal(&["asm"], "// a\rs_nop 0\r").contains("carriage return"));
    assert!(refusal(&["disasm"], EXAMPLE).contains("text"));
    object[48] = 0xfe;
    assert!(refusal(&["disasm"], &object).contains("unknown processor"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (code, lines) = (vec![0; 1 << 16], "s_nop 0\n".repeat(1 << 13));
    for (arguments, input) in [(&["disasm", "--raw"][..], &*code), (&["encode"], lines.as_bytes())]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isaform"));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));
    }
}
