//! The mistakes that a definition of a layout can hold. `▸` marks where each is reported.

use crate::{Source, compile};

/// Asserts that `head` and `body` make one error, at the mark, whose message holds `message`.
#[track_caller]
fn refused(head: &str, body: &str, message: &str) {
    let marked = format!("schema = 1\n{head}\n{body}\n");
    let before = &marked[..marked.find('▸').unwrap()];
    let (line, column) = (before.split('\n').count(), before.len() - before.rfind('\n').unwrap());
    let files = vec![("toy/a.toml", &*marked.replace('▸', "").leak())];
    let outcome = compile(&Source::Memory { root: "toy".into(), files }, None, None).outcome;
    let errors: Vec<_> = outcome.err().unwrap().iter().map(ToString::to_string).collect();
    let place = format!("toy/a.toml:{line}:{column}: ");
    let is_it = |error: &String| error.starts_with(&place) && error.contains(message);
    assert!(matches!(&errors[..], [error] if is_it(error)), "{body}\n{place}\n{errors:#?}");
}

#[test]
fn fields_of_an_immediate() {
    let head = "value_names.big = { NINE = 9 }\n[layouts.x]\nbits = 8\nfields.a = { at = '1:0', asm = 'a' }";
    let check = |body, message| refused(head, body, message);
    check("fields.b = { at = ▸'3:1' }", "`b` overlaps `a`");
    check("fields.b = { at = ▸'8:7' }", "only 8 bits");
    check("fields.b = { at = 2, ▸colour = 1 }", "unknown field `colour`");
    check("fields.b = { at = 2, values = ▸'none' }", "no `value_names.none`");
    check("fields.b = { at = 2, values = ▸'big' }", "`NINE` is 9");
    check("fields.b = { at = 2, default = ▸2 }", "holds 0 to 1");
    check("fields.▸bits = { at = 2 }", "cannot name an accessor");
    refused("", "layouts.x.bits = ▸65", "1 to 64 bits");
    refused("", "layouts.▸\"a b\".bits = 1", "cannot name a type");
}

#[test]
fn notations_of_an_immediate() {
    let head =
        "value_names.n = { ONE = 1 }\n[layouts.x]\nbits = 8\nfields.a = { at = '1:0', asm = 'a' }";
    let check = |body, message| refused(head, body, message);
    check("styles.asm.forms = [▸'f({b})']", "no field is named `b`");
    check("styles.asm.forms = [▸'f({a)']", "never closed");
    check("styles.asm.forms = [▸'f({a}, {1})']", "overlap");
    check("styles.asm.forms = [▸['f({a})', 1]]", "lie in a slot");
    check("styles.asm.forms = ['f({a})', ▸['f(2)', 4]]", "already gives this text a meaning");
    check("styles.asm.forms = ['f({a as n})']\nstyles.mir.forms = [▸'f(ONE)']", "already gives");
    check(
        "fields.b = { at = 2, asm = ▸'a' }\nstyles.asm.item = '{name}({value})'",
        "already gives",
    );
    check("styles.asm = { item = '{name}({value})', order = [▸'b'] }", "no field is named `b`");
    check("styles.mir.item = ▸'{name}'", "no field has a name in this style");
    check("styles.asm = ▸{ join = ',' }", "needs `forms`, `item` or `union`");
    check("styles.asm.union = { base = 'a', flags = ▸'n' }", "`ONE` is 1");
}

#[test]
fn fields_of_a_record() {
    let head = "[records.x]\nbytes = 4\n[records.x.fields]\nword = { byte = 0, size = 2 }\n\
                a = { in = 'word', at = '3:0' }";
    let check = |body, message| refused(head, body, message);
    check("▸b = { in = 'word', at = 3 }", "`b` overlaps `a`");
    check("b = { in = 'word', at = ▸16 }", "below 16");
    check("b = { in = ▸'ward', at = 4 }", "no field is named `ward`");
    check("▸b = { byte = 3, size = 2 }", "only 4 bytes");
    check("▸b = { byte = 3 }", "give `byte` and a `size`");
    check("b = { byte = 3, size = 1, default = ▸256 }", "does not fit");
    check("b = { byte = 3, size = 1, was = ▸'a' }", "already names other bits");
    check("▸b = { byte = 3, size = 1, default = 1, extension = true }", "must default to 0");
    check("b = { byte = 3, size = 1, granule = ▸{ by = 'a', sizes = [4] } }", "16 block sizes");
    check("b = { byte = 3, size = 1, sum = { ▸c = 1 } }", "no field is named `c`");
}

#[test]
fn ptx_statements_and_data_layout_tokens() {
    let head = "layouts.m.bits = 1\n[ptx]\naligned_since = 1\n[ptx.statements.op]";
    refused(head, "operands = []\nmodifiers = ['m', ▸'m.x?']", "`m.x?` is no layout");
    refused(head, "operands = ▸['value?', 'value']\nmodifiers = []", "come last");

    let head = "[data_layout]\ndefaults = ''\nimport_defaults = ''\nparameters.n = { max = 9 }";
    refused(head, "tokens.a = { prefix = 'a', head = ▸'m' }", "no parameter is named `m`");
    refused(head, "tokens.a = { prefix = 'a', key = ▸'n' }", "no parameter `n`");
    refused(head, "tokens.a.prefix = 'a'\ntokens.▸b.prefix = 'a'", "the same prefix");
}
