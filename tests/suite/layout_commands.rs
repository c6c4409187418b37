//! `imm`, `record`, `ptx` and `data-layout` as a shell user meets them.

use crate::support::isaform;

/// The exit status, standard output and standard error of a command line without quotes.
fn run(line: &str, input: &str) -> (i32, String, String) {
    let output = isaform(&line.split(' ').collect::<Vec<_>>(), input);
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), out, errors)
}

#[track_caller]
fn output(line: &str, input: &str) -> String {
    let (status, out, errors) = run(line, input);
    assert_eq!((status, errors.as_str()), (0, ""), "{line}: {out}");
    out
}

#[test]
fn imm_converts_arguments_and_lines() {
    assert_eq!(output("imm s_wait_alu --to mir 8167 -1", ""), ".VaVdst_1_VmVsrc_1\n.AllOff\n");
    assert_eq!(output("imm s_wait_alu --to mir --ignore-spare 8071", ""), ".VaVdst_1_VmVsrc_1\n");
    assert_eq!(
        output("imm s_wait_alu --to number --ignore-spare .VaVdst_1_VmVsrc_1", ""),
        "8071\n"
    );
    assert_eq!(output("imm ptx.cvt --to number", "\u{feff}.rn.ftz\r\n\r\n.sat"), "21\n0\n32\n");
    assert_eq!(output("imm ptx.hex --to ptx 0x10 255", ""), "0x10U\n0xffU\n");

    let (status, out, _) = run("imm s_wait_alu --to number", ".VaVdst_15\n\n.AllOff\n");
    let error = "error: column 9: expected a number from 0 to 14, found `15`";
    assert_eq!((status, out), (1, format!("{error}\n\n65535\n")));
    assert_eq!(run("imm ptx.sem --to ptx 6", "").0, 1);
    for usage in
        ["imm s_nap --to asm 0", "imm hwreg --to ptx 0", "imm hwreg --to c 0", "imm hwreg 0"]
    {
        assert_eq!(run(usage, "").0, 2, "{usage}");
    }
}

#[test]
fn the_assembler_takes_every_style() {
    let lines = "s_wait_alu .VaVdst_1_VmVsrc_1\ns_wait_alu 8167\n\
                 s_delay_alu .id0_VALU_DEP_1\ns_wait_loadcnt_dscnt .Loadcnt_1_Dscnt_2";
    assert_eq!(output("encode", lines), "e71f88bf\ne71f88bf\n010087bf\n0201c8bf\n");
}

#[test]
fn record_converts_both_ways() {
    for (name, size) in [("kernel_descriptor", 64), ("amd_kernel_code_t", 256)] {
        let hex: String = (0..size).map(|index| format!("{:02x}", index * 37 % 256)).collect();
        let text = output(&format!("record {name} --to text"), &hex.to_uppercase());
        assert_eq!(output(&format!("record {name} --to hex"), &text), hex + "\n");
    }
    let defaults = output("record amd_kernel_code_t --to text --original-names", "");
    assert!(defaults.contains("\nmachine_version_major = 12\nmachine_version_minor = 5\n"));

    let refusals = [
        ("0011", "has 256 bytes, not 2"),
        ("00 1", "one is left over"),
        ("priv = 1\npriority = 4", "<stdin>:2:1"),
    ];
    for (input, message) in refusals {
        let (status, out, errors) = run("record amd_kernel_code_t --to hex", input);
        assert!(status == 1 && out.is_empty() && errors.contains(message), "{errors}");
    }
    assert_eq!(run("record descriptor --to hex", "").0, 2);
}

#[test]
fn ptx_prints_the_file_or_every_fault() {
    let good = "\tld.global.u32 \t%r1, [%rd1+8];\r\n\tret;";
    assert_eq!(output("ptx", good), good);
    let (status, out, errors) = run("ptx -", "ret;\nld.rn.u8 a, [b];\nst.u8.v3 [b], a;\n");
    assert_eq!((status, out.as_str()), (1, ""));
    assert!(errors.contains("<stdin>:2:3") && errors.contains("<stdin>:3:6"), "{errors}");
    assert!(run("ptx", "\x7fELF\0\0").2.contains("binary"));
}

#[test]
fn data_layout_converts_and_warns() {
    assert_eq!(output("data-layout e-v96:128-ni:7", ""), "e-v96:128-ni:7\n");
    assert!(output("data-layout --to table p1:32:32", "").contains("space=1 size=32"));
    let (status, out, errors) = run("data-layout --to dlti e-E-f24:32", "");
    assert!(status == 0 && out.ends_with("\"dlti.endianness\" = \"little\">\n"));
    assert_eq!(errors.matches("warning: ").count(), 2);
    let (status, _, errors) = run("data-layout e-i64:63", "");
    assert!(status == 1 && errors.contains("`i64:63`"));
}
