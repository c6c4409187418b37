//! Writes small definitions at random from the whole vocabulary, with names that tend to clash.

use std::fmt::Write;

use fastrand::Rng;

/// Each list has plain choices, then `|`, then those that invite trouble.
const PREFIXES: &str = "r x a | ab lit e";
const WORDS: &str = "off eq nil pc | r1 x3 a2 sat neg abs lit unchecked form af' 2d a.b r x -z";
const KEYS: &str = "sat mode by sel | r1 a2 off eq spare unchecked form 2x a-b lo";
const VALUES: &str = "LO HI MID lo | a f 2D 0x1 1u r1 x LOW";
const MNEMONICS: &str = "mv ld add | mv_l ld.s mv.s";
const SUFFIXES: &str = "_l .s _w | l !";
const JOINERS: &str = ":: | || + & with ;";
const OPENERS: &str = "f( g( [ | ( - = v 1 #";
const BETWEEN: &str = ",· _ : | - · + x \\| . ,";

pub fn definition(seed: u64) -> String {
    let mut writer = Writer { random: Rng::with_seed(seed), text: "schema = 1\n".into(), bits: 0 };
    writer.layout("lay");
    if writer.odds(6) {
        writer.record();
    }
    if !writer.odds(12) {
        writer.operands();
        writer.instructions();
    }
    writer.text
}

struct Writer {
    random: Rng,
    text: String,
    /// The next free bit of the format that is being written.
    bits: u32,
}

macro_rules! line {
    ($writer:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        _ = writeln!($writer.text, "{line}");
    }};
}

impl Writer {
    fn odds(&mut self, one_in: u32) -> bool {
        self.random.u32(..one_in) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    /// `text` once in so many times, and else nothing.
    fn maybe(&mut self, one_in: u32, text: &str) -> String {
        if self.odds(one_in) { text.into() } else { String::new() }
    }

    /// One of a list, mostly a plain one. In it, `·` is a blank.
    fn name(&mut self, list: &str) -> String {
        let (plain, odd) = list.split_once(" | ").unwrap();
        let names: Vec<_> = if self.odds(14) { odd } else { plain }.split(' ').collect();
        self.pick(&names).replace('·', " ").replace('\\', "")
    }

    fn names<const N: usize>(&mut self, list: &str) -> [String; N] {
        let mut names = [const { String::new() }; N];
        for index in 0..N {
            while names[index].is_empty() || names[..index].contains(&names[index]) {
                names[index] = self.name(list);
            }
        }
        names
    }

    /// The next free bits, or now and then some that are taken.
    fn field(&mut self, width: u32) -> String {
        let low =
            if self.bits > 3 && self.odds(25) { self.random.u32(3..self.bits) } else { self.bits };
        self.bits = self.bits.max(low + width);
        match self.random.u32(..30) {
            0 => format!("'!{}:{low}'", low + width - 1),
            1 if width > 1 => format!("'{low}, {}:{}'", low + width - 1, low + 1),
            _ => format!("'{}:{low}'", low + width - 1),
        }
    }

    fn layout(&mut self, name: &str) {
        let [first, second, third] = self.names(VALUES);
        let last = self.pick(&[2, 3, 3, 0]);
        line!(self, "value_names.set = {{ '{first}' = 0, '{second}' = 1, '{third}' = {last} }}");
        let (low, high) = (self.pick(&[2, 2, 3, 4, 7]), self.pick(&[1, 2, 2, 4]));
        let bits = low + high + self.pick(&[0, 0, 1]);
        let flags = self.maybe(6, "hex = true, ") + &self.maybe(10, "closed = true, ");
        let [a, b] = self.names("a b cnt | a1 x_ spare f");
        let values =
            self.pick(&["", "", ", values = 'set'", ", values = 'set|number'", ", min = 1"]);
        let more =
            self.pick(&["", "", "", ", default = 'max'", ", required = true", ", spare = true"]);
        let fields = format!(
            "fields.a = {{ at = '{}:0', asm = '{a}', mir = 'A'{values} }}, \
             fields.b = {{ at = '{}:{low}', asm = '{b}', mir = 'B'{more} }}",
            low - 1,
            low + high - 1
        );
        line!(self, "value_names.flags = {{ ONE = {} }}", 1 << low);
        let mut styles = format!("styles.asm = {}", self.notation());
        if self.odds(4) {
            let other = self.pick(&["styles.mir", "also.old"]);
            let usual = "{ prefix = '.', item = '{name}_{value}', join = '_' }".to_owned();
            _ = write!(
                styles,
                ", {other} = {}",
                if self.odds(2) { usual } else { self.notation() }
            );
        }
        line!(self, "layouts.{name} = {{ bits = {bits}, {flags}{fields}, {styles} }}");
    }

    fn notation(&mut self) -> String {
        match self.random.u32(..7) {
            0 => "{ union = { base = 'a', flags = 'flags' } }".into(),
            1..=3 => {
                let item = self.name("{name}({value}) {name}={value} {name}_{value} | {name}{value} {name}:{value} {value}{name} {name}·{value}");
                let join = self.name("· ,· | ·\\|· _ . + &");
                let around = self.name(
                    " | prefix='[',suffix=']', prefix='.', suffix='x', empty='none', empty='',",
                );
                let more = self.pick(&[
                    "",
                    "",
                    "full_when_empty = true, ",
                    "below_max = true, ",
                    "last_wins = true, ",
                ]);
                format!("{{ {around} {more}item = '{item}', join = '{join}' }}")
            }
            _ => {
                let forms: Vec<_> = (0..self.random.u32(1..4)).map(|_| self.form()).collect();
                format!("{{ forms = [{}] }}", forms.join(", "))
            }
        }
    }

    fn form(&mut self) -> String {
        let open = self.name(OPENERS);
        let close = if open.ends_with('(') {
            ")"
        } else if open == "[" {
            "]"
        } else {
            ""
        };
        let a = self.name("{a} | {a·as·hex} {a·as·signed} {a·as·number} 3 11 LO");
        let b = format!("{}{}", self.name(BETWEEN), self.name("{b} | {b·as·hex} {b·as·signed} 1"));
        format!("'{open}{a}{}{close}'", if self.odds(3) { "" } else { &b })
    }

    fn record(&mut self) {
        let syntax = self.name(" | prefix='.k_' prefix='K' separator='·' separator='' separator=':' end='a' separator='-'");
        let a = self.name(" | ,signed=true ,max=9 ,granule={sizes=[4]} ,default=3 ,required=true ,values='set' ,granule={sizes=[4],extra=2,exact=true}");
        let b = self.name(" ,sum={a=2} ,within={field='a'} | ,extension=true ,granule={by='c',sizes=[2,8]} ,granule={sizes=[2],at_least={field='a',when='c'}} ,default='major'");
        line!(
            self,
            "records.rec = {{ bytes = 2, syntax = {{ {syntax} }}, fields = {{ w = {{ byte = 0, size = 2 }}, a = {{ in = 'w', at = '3:0' {a} }}, b = {{ in = 'w', at = '7:5' {b} }}, c = {{ in = 'w', at = 9 }} }} }}"
        );
    }

    fn operands(&mut self) {
        line!(self, "processors.toy = {{}}");
        let modes = self.maybe(8, "modes = ['one', 'two']");
        line!(self, "{modes}");
        let ([own, other], [word, second, name]) = (self.names(PREFIXES), self.names(WORDS));
        let halves =
            self.name("halves=['.l','.h'], | halves=['l','l'], halves=['0','1'], halves=['','h'],");
        let more = self.pick(&["", "", "align = { 2 = 2 },"]).to_owned()
            + &self.maybe(6, "names = { sp = 1 },");
        line!(self, "registers.r = {{ {halves} {more} prefixes = ['{own}'], count = 4 }}");
        let spelt = match self.odds(2) {
            true => format!("prefixes = ['{other}'],"),
            false => format!(
                "names = {{ \"{name}\" = 0, lr = 1{} }},",
                if self.odds(4) { "" } else { ", both = '0..1'" }
            ),
        };
        line!(self, "registers.q = {{ {spelt} count = 2 }}");
        let last = [
            "{ codes = '4..5', register = 'q' }".to_owned(),
            format!("{{ codes = '4..5', words = [\"{word}\", \"{second}\"] }}"),
            format!(
                "{{ codes = '4..5', integer = '{}' }}",
                self.name("0..1 -1..-2 | 255..256 15360..15361")
            ),
            format!(
                "{{ codes = '4..5', floats = [{}] }}",
                self.name("0.5,-1.0 | 0.0,-0.0 1e10,0.1 1.0,1.00001")
            ),
        ];
        let middle = &last[self.random.usize(..4)];
        let end = self.pick(&[
            "",
            "",
            ", { codes = 6, literal = 32 }",
            ", { codes = 6, literal = 32 }, { codes = 7, literal = 64 }",
            ", { codes = '6..7', integer = '7..8' }",
        ]);
        line!(self, "operands.any.choices = [{{ codes = '0..3', register = 'r' }}, {middle}{end}]");
        line!(self, "operands.reg.choices = [{{ codes = '0..3', register = 'r' }}]");
        for name in ["t", "u"] {
            let value = self.name("bits=32 float='f32' registers=1 registers=2,bits=64 half=true,float='f16' | bits=8 bits=32,range=16 float='f64',literal_is_high=true float='bf16',bits=32,inline_bits='repeated' float='f16',inline_bits='f32' bits=32,decimal='-9..9' float='f32',inline_floats_only=true bits=32,in_mode={two=2}");
            let takes = self.pick(&["", "'neg'", "'neg', 'abs'", "'sext'"]);
            line!(self, "types.{name} = {{ {value}, takes = [{takes}] }}");
        }
        for name in ["n", "m"] {
            let keys = self.name(" sign='signed' hex=true sign='either' | scale=4 max=2 sign='either',decimal='-2..1' sign='signed',hex=true,scale=2 sign='signed',max=1 scale=2,max=5");
            line!(self, "numbers.{name} = {{ {keys} }}");
        }
        let sign = self.pick(&["signed", "either", "unsigned"]);
        line!(self, "numbers.target = {{ sign = '{sign}', branch = {{ from = 0 }} }}");
        let ([first, second], key) = (self.names(VALUES), self.name(KEYS));
        let third = self.pick(&[":1..2", ":-1..0", "@", "@:[0..1; 1]", "@:X"]).replace('@', &key);
        let when = self.pick(&["1", "1", "1", "{ code = 1, when = { 3 = 1 } }"]);
        line!(self, "spellings.s = {{ ':{first}' = 0, ':{second}' = {when}, '{third}' = 2 }}");
        let by = self.pick(&["a", "k", "3"]);
        line!(
            self,
            "selections.pick = {{ by = ['{by}'], cases = {{ 0 = 'b: t', else = 'b: u' }} }}"
        );
        line!(self, "widths.w = {{ by = ['k'], registers = [1, 2] }}");
        line!(self, "rules.one = {{ message = 'one', at_most = 1, of = ['r'] }}");
        line!(self, "rules.not = {{ message = 'not', never = {{ 3 = 1 }} }}");
    }

    fn format(&mut self, name: &str, number: u32) -> u32 {
        self.bits = 3;
        let mut keys = vec![format!("op = '0', fixed = {{ '2:1' = {number} }}")];
        for (name, kind, width) in [("a", "any", 3), ("b", "reg", 2)] {
            let mut slot = format!("at = {}, holds = '{kind}'", self.field(width));
            for mark in ["neg", "abs", "sext", "half"] {
                if self.odds(9) {
                    _ = write!(slot, ", {mark} = {}", self.field(1));
                }
            }
            if name == "b" && self.odds(6) {
                _ = write!(slot, ", more = [{}]", self.field(2));
            }
            slot += &(self.maybe(20, ", implied = true") + &self.maybe(20, ", folds_sign = true"));
            keys.push(format!("operands.{name} = {{ {slot} }}"));
        }
        let width = self.pick(&[2, 2, 3, 3, 3, 4, 9, 64]);
        keys.push(format!("operands.i.at = {}", self.field(width)));
        let [flag, key] = self.names(KEYS);
        keys.push(format!(
            "modifiers.k = {{ at = {}, key = '{flag}'{} }}",
            self.field(1),
            self.maybe(25, ", default = 1")
        ));
        let value = match self.random.u32(..6) {
            0 => format!("list = '{}, _, {}'", self.field(1), self.field(1))
                .replace("''", "'")
                .replace("', _, '", ", _, "),
            1 => "halves = ['a', 'b']".into(),
            style => format!(
                "at = {}{}",
                self.field(2),
                ["", ", number = 'm'", ", spellings = 's'", ", layout = 'lay'"][style as usize - 2]
            ),
        };
        let usage = self.name(" | ,printed=true ,required=true ,default=1 ,unordered=true");
        keys.push(format!("modifiers.v = {{ {value}, key = '{key}' {usage} }}"));
        // One more bit tells a signature from those under its `or`.
        let (variant, bits) = (self.field(1), self.bits.next_multiple_of(8));
        let shared = self.maybe(3, ", shared = '9:3'")
            + &self.maybe(8, ", fill = { 5 = 1 }")
            + &self.maybe(6, ", rules = ['one', 'not']");
        line!(
            self,
            "formats.{name} = {{ bits = {bits}, fields.variant = {variant}, {}{shared} }}",
            keys.join(", ")
        );
        bits
    }

    fn signature(&mut self, name: &str, more: &str) {
        let mut operands = vec![
            format!("a: {}", self.pick(&["t", "t", "u", "u r", "n"])),
            format!("b: {}", self.name("t u m | pick w [w] [t+w] [t,·w]")),
            format!("i: {}", self.pick(&["n", "n", "m", "lay", "target"])),
        ];
        self.random.shuffle(&mut operands);
        operands.truncate(self.pick(&[0, 1, 1, 2, 2, 3]));
        operands.sort_by_key(|operand| operand.ends_with("target"));
        for operand in operands.iter_mut().filter(|it| !it.contains(['w', '['])) {
            *operand = match self.random.u32(..20) {
                0 => format!("{operand} spaced"),
                1 => format!("{operand} optional=1"),
                2 => format!("{operand} implied"),
                3 | 4 => format!("({operand})"),
                5 => format!("out {operand}"),
                _ => continue,
            };
        }
        let modifiers = self.pick(&["", "", "'k'", "'v'", "'k', 'v'", "'v', 'k'"]);
        line!(
            self,
            "signatures.{name} = {{ operands = {operands:?}, modifiers = [{modifiers}]{more} }}"
        );
    }

    fn instructions(&mut self) {
        let size = self.format("short", 0);
        self.format("long", 1);
        let [suffix, other] = self.names(SUFFIXES).map(|it| format!(", suffix = '{it}'"));
        let (first, bare) = (self.maybe(3, &suffix), self.maybe(4, ", bare = true"));
        let second = format!(", {{ format = 'long'{}{bare} }}", self.maybe(2, &other));
        let second = self.maybe(2, &second);
        line!(self, "families.all.encodings = [{{ format = 'short'{first} }}{second}]");
        if self.odds(3) {
            self.signature("one", ", fixed = { variant = 0 }, or = ['twin']");
            let input_only = self.maybe(10, ", input_only = true");
            self.signature("twin", &format!(", fixed = {{ variant = 1 }}{input_only}"));
        } else {
            self.signature("one", "");
        }
        let [name, other] = self.names(MNEMONICS);
        line!(self, "instructions.all.'{name}' = {{ op = 0, signature = 'one' }}");
        self.signature("two", "");
        if size <= 32 && self.odds(8) {
            let joiner = self.name(JOINERS);
            let both = format!("bits = {}", 2 * size);
            line!(
                self,
                "formats.left = {{ include = ['short'], {both}, fixed = {{ '2:1' = 2 }} }}"
            );
            line!(self, "formats.right = {{ include = ['short << {size}'] }}");
            line!(self, "pairs.both = {{ first = 'left', second = 'right', joiner = '{joiner}' }}");
            line!(self, "instructions.left.'{other}' = {{ op = 0, signature = 'two' }}");
            line!(self, "instructions.right.too = {{ op = 0, signature = 'one' }}");
        } else if self.odds(2) {
            line!(self, "instructions.all.'{other}' = {{ op = 1, signature = 'two' }}");
        }
        if self.odds(12) {
            line!(self, "editions = {{ old = {{}}, new.fill.short = {{ 4 = 1 }} }}");
        }
    }
}
