//! Writes small CPUs at random, whose templates, aliases and dialects tend to clash.

use std::fmt::Write;

use fastrand::Rng;

const NUMBERS: [&str; 12] = [
    "",
    "hex = true",
    "sign = 'signed'",
    "sign = 'signed', hex = true, takes_bits = true",
    "sign = 'signed', wraps = 9",
    "sign = 'either', bias = -3",
    "bias = 1, less = 'a'",
    "scale = 2, except = '0, 4'",
    "names = { r1 = 1, on = 2, x = 3 }",
    "set = { of = 'r', ranges = true }",
    "sign = 'signed', branch = { from = 2 }",
    "branch = { from = 0, address = true }",
];
/// What stands before, between and after values.
const BEFORE: [&str; 12] = ["", "", "", "", "", "(", "#", "[", "-", "+", "x ", "a:"];
const BETWEEN: [&str; 14] =
    [", ", ", ", ", ", ", ", ", ", "(", " + ", "+", " ", " = ", ", #", "), ", " - ", ", r0, "];
const AFTER: [&str; 12] = ["", "", "", "", "", ")", "]!", ",x", "+", " ll", ", 0", " on"];

struct Writer(Rng);

impl Writer {
    fn pick<'a>(&mut self, items: &[&'a str]) -> &'a str {
        items[self.0.usize(..items.len())]
    }

    fn template(&mut self, values: &[&str]) -> String {
        let mut text = String::from(self.pick(&BEFORE));
        for (index, value) in values.iter().enumerate() {
            _ = write!(text, "{}{{{value}}}", if index == 0 { "" } else { self.pick(&BETWEEN) });
        }
        text + self.pick(&AFTER)
    }

    /// `template` with some of its values fixed or tied, and the names of those that stay.
    fn narrowed(&mut self, template: &str) -> (String, Vec<&'static str>) {
        let mut text = template.to_owned();
        for (name, others) in
            [("{b}", ["{b}", "{a}", "r0", "on"]), ("{i}", ["{i}", "{i}", "0", "1"])]
        {
            text = text.replace(name, self.pick(&others));
        }
        let names =
            ["a", "b", "i"].into_iter().filter(|name| text.contains(&format!("{{{name}}}")));
        let names = names.collect();
        (text, names)
    }
}

pub fn definition(seed: u64) -> String {
    let mut writer = Writer(Rng::with_seed(seed));
    let order = writer.pick(&["little", "big"]);
    let dialect = writer.pick(&[
        "",
        "",
        "numbers = { '$' = 16 }, here = '*'",
        "comments = ['!']",
        "numbers.0 = 10",
    ]);
    let words = writer.pick(&[
        "'on', 'off'",
        "'on', 'X+'",
        "'-X', 'X'",
        "'x', 'll'",
        "'form', 'unchecked'",
        "'ld', 'ON'",
    ]);
    let last = writer
        .pick(&[&format!("words = [{words}]"), "integer = '0..1'", "register = 'r', from = 2"])
        .to_owned();
    let part = writer.pick(&["%lo({})", "%lo({})", "<{}", "x({})"]);
    let mut text = format!(
        "schema = 1
        byte_order = '{order}'
        processors.toy = {{}}
        dialect = {{ {dialect} }}
        parts.lo = {{ bits = '1:0', text = '{part}' }}
        registers.r = {{ prefixes = ['r'], count = 8, names = {{ sp = 3 }} }}
        operands.reg.choices = [{{ codes = '0..3', register = 'r' }}]
        operands.any.choices = [{{ codes = '0..1', register = 'r' }}, {{ codes = '2..3', {last} }}]
        types.t.bits = 8
        formats.short = {{ bits = 16, op = '2:0', operands.a = {{ at = '4:3', holds = 'reg' }}, \
            operands.b = {{ at = '6:5', holds = 'any' }}, operands.i.at = '7, 9, 11' }}
        formats.long = {{ include = ['short'], bits = 32, operands.i.at = '7, 9, 11, 13, 20' }}\n"
    );
    let mut targets = Vec::new();
    for row in 0..writer.0.usize(2..6) {
        let mut values = vec!["a", "b", "i"];
        values.drain(..writer.0.usize(..3));
        values.truncate(writer.0.usize(..=3));
        let option = writer.pick(&["", "", "", "", " optional=1", " implied"]);
        let operands = values
            .iter()
            .map(|&it| if it == "i" { format!("i: n{row}{option}") } else { format!("{it}: t") });
        let (operands, name) = (Vec::from_iter(operands), writer.pick(&["ld", "ld", "mv"]));
        writer.0.shuffle(&mut values);
        let (own, other) = (writer.template(&values), writer.template(&values));
        let key = match writer.0.u8(..8) {
            0 | 1 => String::new(),
            2 => format!(", line = '{own}'"),
            3 => format!(", syntax = ['{own}', '{other}']"),
            _ => format!(", syntax = '{own}'"),
        };
        targets.extend(key.contains("syntax").then(|| format!("{name} {own}")));
        let (number, format) = (writer.pick(&NUMBERS), writer.pick(&["short", "long"]));
        _ = writeln!(
            text,
            "numbers.n{row} = {{ {number} }}
            signatures.s{row} = {{ operands = {operands:?}{key} }}
            families.f{row}.encodings = [{{ format = '{format}' }}]
            instructions.f{row}.{name} = {{ op = {row}, signature = 's{row}' }}"
        );
    }
    // The blanks keep two keys apart that are the same template.
    for (index, target) in targets.iter().enumerate() {
        let (meaning, names) = writer.narrowed(target);
        let (head, template) = (writer.pick(&["ld", "mv", "nop"]), writer.template(&names));
        let table = writer.pick(&["aliases", "aliases", "pseudos"]);
        _ = writeln!(text, "{table}.'{head} {template}{:index$}' = '{meaning}'", "");
    }
    text
}
