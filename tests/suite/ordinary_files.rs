//! Files as people really save them give the same results as clean ones.

use std::io::Write;
use std::process::{Command, Stdio};

use isaform::asm::Format;
use isaform::text;

use crate::objects::EXAMPLE;
use crate::programs::{assembler, sources};
use crate::support::{isaform, output, refusal};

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
fn words_are_read_as_listings_and_debuggers_print_them() {
    let printed = "7E020280\n0x7e020280\n0x1600 <k+4>:\t0x7e020280\n000000002000: 7E020280 // c\n";
    assert_eq!(output(&["decode", "--words"], printed), "v_mov_b32_e32 v1, 0\n".repeat(4));
    assert_eq!(output(&["decode", "--words"], "BE8000FF, 0x1234"), "s_mov_b32 s0, 0x1234\n");
    for ambiguous in ["BE8000FF00001234", "80 02 02 7e"] {
        assert!(
            isaform(&["decode", "--words"], ambiguous).stdout.starts_with(b"error: a word is 8")
        );
    }
    assert_eq!(
        output(&["explain", "--words", "7E020280"], ""),
        output(&["explain", "8002027e"], "")
    );
    let words = format!("0x00001000{}", " 0x00000000".repeat(15));
    let record = ["record", "kernel_descriptor", "--to", "text", "--words"];
    assert!(output(&record, &words).contains("group_segment_fixed_size 4096\n"));
    assert!(String::from_utf8_lossy(&isaform(&record[..4], &words).stderr).contains("--words"));
}

#[test]
fn hex_that_may_be_words_gets_one_note() {
    let note =
        |arguments: &[&str], input: &str| String::from_utf8(isaform(arguments, input).stderr);
    let meant = "with `--words` this is `v_mov_b32_e32 v1, 0`\n";
    for words in ["7E020280", "0x7e020280"] {
        let input = format!("0000b0bf\n{words}\n{words}\n");
        assert_eq!(
            output(&["decode"], &input),
            output(&["decode"], "0000b0bf\n7e020280\n7e020280")
        );
        let shown = note(&["decode"], &input).unwrap();
        assert!(shown.starts_with("note: <stdin>:2: ") && shown.ends_with(meant), "{shown}");
        assert_eq!(shown.lines().count(), 1);
        assert!(note(&["explain", words], "").unwrap().ends_with(meant));
    }
    assert!(note(&["decode"], "be8000ff 00001234").unwrap().contains("s_mov_b32 s0, 0x1234"));
    let bytes = "0000b0bf\n8002027e\nff0080be34120000\n80 02 02 7E\n[0x80,0x02,0x02,0x7e]\n";
    assert_eq!(note(&["decode"], bytes).unwrap(), "");
}

#[test]
fn what_objdump_prints_gets_one_message() {
    let code = "\ts_nop 1    // 000000001000: BF800001\n";
    let label = format!("{code}\n0000000000001004 <k>:\n{code}");
    let whole =
        format!("\n./k.co:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n{label}");
    for command in ["asm", "encode", "decode", "ir", "check"] {
        for text in [&whole, &label, &whole.replace('\n', "\r\n"), &format!("<k>:\n{code}")] {
            let message = refusal(&[command], text);
            assert!(message.contains("llvm-objdump"), "{command}: {message}");
            assert_eq!(message.matches("error").count(), 1, "{command}: {message}");
        }
    }
    assert_eq!(output(&["encode"], format!("// 1000 <k>:\n{code}")), "\n010080bf\n");
    assert!(refusal(&["asm"], "/*\n1000 <k>:\n*/ s_nap").contains("s_nap"));
}

#[test]
fn a_lone_carriage_return_hides_no_line() {
    for (arguments, line) in [
        (&["encode"][..], "s_endpgm"),
        (&["decode"], "0000b0bf"),
        (&["imm", "s_wait_alu", "--to", "mir"], "8167"),
        (&["record", "amd_kernel_code_t", "--to", "hex"], "is_ptr64 = 1"),
        (&["ptx"], "ld.bogus.u32 %r1, [a];"),
        (&["ir"], "\"st.s_endpgm\"()"),
        (&["check"], "\"st.s_endpgm\"()"),
    ] {
        for text in [format!("// c\r{line}\r"), format!("{line}\r{line}\r")] {
            assert!(
                refusal(arguments, &text).contains("carriage return"),
                "{arguments:?} {text:?}"
            );
        }
    }
    assert!(refusal(&["encode"], "s_nop 0\r\n// c\rs_endpgm\n").contains("<stdin>:2:5"));
    assert!(refusal(&["ir"], "\"st.s_nop\"(0)\n// c\r\"st.s_endpgm\"()").contains("<stdin>:2:5"));
    assert_eq!(output(&["encode"], "s_nop 1\r\r\n\rs_nop 1\r"), "010080bf\n".repeat(2));
}

#[test]
fn ptx_keeps_bytes_that_are_not_utf_8() {
    let file = |offset: &str| {
        let text = b".file 1 \"gr\xf6\xdfe.cu\" // \x80\xff \xc3\xa9\nld.u32 %r1, [a";
        [text, offset.as_bytes(), b"];\n"].concat()
    };
    assert_eq!(isaform(&["ptx"], file("+0")).stdout, file(""));
    assert!(refusal(&["ptx"], b"ld.u32 %r1, [\xe9];").contains("<stdin>:1:14"));
}

#[test]
fn ir_warns_of_bytes_that_it_cannot_keep() {
    let warning = |arguments: &[&str], input: &[u8]| {
        let output = isaform(arguments, input);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    let directive = b"\"st.asm_directive\"(\"TEXTBLOCK\", \".ascii \\\"\xe9\\\"\")";
    assert!(warning(&["ir"], directive).contains("not UTF-8"));
    assert!(warning(&["ir", "--emit", "ir"], directive).contains("not UTF-8"));
    assert!(warning(&["ir"], b"s_nop 0\ns_nop 1 // \xe9").ends_with("its line 2\n"));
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
