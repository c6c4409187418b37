//! Writes C kernels at random, with no behaviour that C leaves open.

use fastrand::Rng;

const TYPES: [&str; 11] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"];

/// `T` is the type, `W` its width, and `A`, `B` and `C` are other expressions of it.
const ANY: [&str; 8] = [
    "A + B",
    "A - B",
    "A * B",
    "A * B + C",
    "-A",
    "? ? A : B",
    "(Tx2){A, B}[X & 1]",
    "(Tx8){A, B, 1, 2, C, 3, 4, 5}[X & 7]",
];
const INTEGER: [&str; 31] = [
    "A & B",
    "A | B",
    "A ^ B",
    "~A",
    "A & ~B",
    "~(A ^ B)",
    "A | ~B",
    "(A & B) | C",
    "A ^ B ^ C",
    "A + B + C",
    "A / DIVISOR(B)",
    "A % DIVISOR(B)",
    "A / 7",
    "(u64)A << (B & (W - 1))",
    "A >> (B & (W - 1))",
    "((u64)A << 3) + B",
    "(A >> 2) & 31",
    "@min(A, B)",
    "@max(A, B)",
    "@min((T)@max(A, B), C)",
    "@max((T)@max(A, B), C)",
    "@min((T)@min(A, B), C)",
    "@add_sat(A, B)",
    "@sub_sat(A, B)",
    "@popcount(A)",
    "@bitreverse(A)",
    "__builtin_clzg((U)A, W)",
    "__builtin_ctzg((U)A, W)",
    "__builtin_rotateleftW(A, B)",
    "({ T r; __builtin_add_overflow(A, B, &r) + 2 * __builtin_mul_overflow(A, C, &r); })",
    "(__int128)A * B >> W",
];
const FLOAT: [&str; 19] = [
    "A / B",
    "@sqrt(A)",
    "@fma(A, B, C)",
    "@fma(A, (T)1.75, B)",
    "@fma(A, B, (T)9.5)",
    "@abs(A) + B",
    "@floor(A)",
    "@ceil(A)",
    "@trunc(A)",
    "@roundeven(A)",
    "@copysign(A, NUMBER(B))",
    "UNSIGNED_ZERO(@min(A, B))",
    "UNSIGNED_ZERO(@max(A, B))",
    "UNSIGNED_ZERO(@max(@min(A, B), C))",
    "@minimum(A, B)",
    "@maximum(@maximum(A, B), C)",
    "__builtin_ldexpS(A, (i8)X)",
    "({ int e; __builtin_frexpS(WITHIN(A, -9000, 9000), &e) + (T)e; })",
    "__builtin_isnormal(A) + 2 * __builtin_isinf(B)",
];
/// `A`, `B` and `C` are vectors.
const ON_VECTORS: [&str; 3] = ["A + B", "A - B", "A * B"];
const ON_INTEGER_VECTORS: [&str; 6] = [
    "A * B + C",
    "A >> (B & (T)(W - 1))",
    "@min(A, B)",
    "@max(A, B)",
    "@add_sat(A, B)",
    "@max(@max(A, B), C)",
];
const ON_FLOAT_VECTORS: [&str; 4] =
    ["@fma(A, -B, C)", "@minimum(A, B)", "@maximum(A, B)", "A * B.yx"];

pub struct Generator(pub Rng);

fn is_float(of: &str) -> bool {
    of.starts_with('f')
}

impl Generator {
    fn pick<'a>(&mut self, lists: &[&[&'a str]]) -> &'a str {
        self.0.choice(lists.concat()).unwrap()
    }

    /// Fills in a pattern. Each letter that stands alone gets `part`, or a condition for a first `?`.
    fn fill(
        &mut self,
        pattern: &str,
        of: &str,
        depth: u32,
        part: fn(&mut Self, &str, u32) -> String,
    ) -> String {
        let suffix =
            ["f16", "f", ""][TYPES.iter().position(|it| *it == of).unwrap().saturating_sub(8)];
        let mut text = String::new();
        for (index, letter) in pattern.char_indices() {
            let is_in_word =
                |at: Option<char>| at.is_some_and(|it| it.is_ascii_uppercase() || it == '_');
            let is_alone = !is_in_word(pattern[..index].chars().last())
                && !is_in_word(pattern[index + 1..].chars().next());
            text += &match letter {
                '@' => "__builtin_elementwise_".into(),
                '?' if index == 0 => self.condition(depth),
                'A' | 'B' | 'C' if is_alone => part(self, of, depth),
                'X' if is_alone => self.expression("u32", depth),
                'T' if is_alone => of.into(),
                'U' if is_alone => format!("u{}", &of[1..]),
                'W' if is_alone => of[1..].into(),
                'S' if is_alone => suffix.into(),
                _ => letter.into(),
            };
        }
        text
    }

    fn vector(&mut self, of: &str, depth: u32) -> String {
        format!("(({of}x2){{{}, {}}})", self.expression(of, depth), self.expression(of, depth))
    }

    fn expression(&mut self, of: &str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.0.u8(..10) {
                0 if is_float(of) => {
                    format!("(({of}){:?})", self.0.choice([0.5, -4.0, 1.0, 0.1, 1000.0]).unwrap())
                }
                0 => format!(
                    "(({of}){}ul)",
                    self.0.u64(..) >> self.0.choice([1, 33, 50, 59]).unwrap()
                ),
                _ => format!("{of}_{}", self.0.u8(..2)),
            };
        };
        let text = match self.0.u8(..12) {
            0 | 1 => {
                let from = self.pick(&[&TYPES]);
                let (value, bits) = (self.expression(from, depth), of[1..].parse::<i32>().unwrap());
                match (is_float(from) && !is_float(of), of.starts_with('i')) {
                    (true, true) => format!("WITHIN({value}, -0x1p{0}, 0x1p{0})", bits - 1),
                    (true, false) => format!("WITHIN({value}, 0, 0x1p{bits})"),
                    _ => value,
                }
            }
            2 => {
                let pattern = self.pick(&[
                    &ON_VECTORS,
                    if is_float(of) { &ON_FLOAT_VECTORS } else { &ON_INTEGER_VECTORS },
                ]);
                format!(
                    "({{ {of}x2 v = {}; v.x - v.y; }})",
                    self.fill(pattern, of, depth.min(1), Self::vector)
                )
            }
            _ => {
                let pattern = self.pick(&[&ANY, if is_float(of) { &FLOAT } else { &INTEGER }]);
                self.fill(pattern, of, depth, Self::expression)
            }
        };
        format!("(({of})({text}))")
    }

    fn condition(&mut self, depth: u32) -> String {
        let (of, test) = (self.pick(&[&TYPES]), self.pick(&[&["<", "<=", "==", "!=", ">", ">="]]));
        let (left, right) = (self.expression(of, depth.min(1)), self.expression(of, 0));
        format!("{}({left} {test} {right})", self.pick(&[&["", "!"]]))
    }

    fn statements(&mut self, name: &str, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.statement(name, depth) + "\n").collect()
    }

    fn statement(&mut self, name: &str, depth: u32) -> String {
        let of = self.pick(&[&TYPES]);
        let (variable, value) = (format!("{of}_{}", self.0.u8(..2)), self.expression(of, 2));
        let index = self.expression("u32", 0);
        let inner = |this: &mut Self| this.statements(name, 2, depth - 1);
        match self.0.u8(if depth == 0 { 3..16 } else { 0..16 }) {
            0 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}",
                self.condition(1),
                inner(self),
                inner(self)
            ),
            1 => format!(
                "for (u32 i = {index} & 3; i > 0; i--) {{\n{}if ({}) break;\n}}",
                inner(self),
                self.condition(0)
            ),
            2 => format!(
                "switch ({index} % 5) {{\ncase 0: ;{}case 3: ;{}break;\ndefault: {variable} = {value};\n}}",
                inner(self),
                inner(self)
            ),
            3 => format!(
                "{{ {of} own[6] = {{{variable}, 1, 2}}; own[{index} % 6] = {value}; {variable} = own[u8_0 % 6]; }}"
            ),
            4 => format!("u64_0 = {name}_call({index} & 3, u64_1, &f32_0);"),
            5 => format!("u32_1 ^= table[{index} & 7];"),
            6 => {
                // Each sum has one operation, so their order does not matter.
                let (kind, wide) = (self.0.usize(..6), self.0.usize(..2));
                let (operation, of) =
                    (["add", "sub", "or", "xor", "max", "min"][kind], ["i32", "u64"][wide]);
                format!(
                    "__atomic_fetch_{operation}(({of} *)&out[ITEMS * SLOTS + {}], {}, __ATOMIC_RELAXED);",
                    2 * kind + wide,
                    self.expression(of, 1)
                )
            }
            _ => format!("{variable} = {value};"),
        }
    }

    /// Loads every variable, runs `body`, and mixes every variable into the output.
    fn phase(&mut self, head: &str, body: &str) -> String {
        let variables = || {
            (0..22).map(|slot| (slot, TYPES[slot / 2], format!("{}_{}", TYPES[slot / 2], slot % 2)))
        };
        let mut text = format!(
            "INLINE void {head}(const u64 *in, u64 *out, u32 group, u32 item) {{\nu32 at = (group * BLOCK + item) * SLOTS;\n"
        );
        // Values that all items share go through the scalar unit.
        let shared = self.0.choice([0, 3, 9]).unwrap();
        for (slot, of, name) in variables() {
            let from = if self.0.u8(..10) < shared { "group * SLOTS" } else { "at" };
            text += &format!("{of} {name} = NUMBER(*(const {of} *)&in[{from} + {slot}]);\n");
        }
        text += body;
        for (slot, of, name) in variables()
            .filter(|it| body.contains(&format!("{} =", it.2)) || it.0 == 11 || it.0 == 18)
        {
            let bits = format!("u{}", &of[1..]);
            text += &format!(
                "*({bits} *)&out[at + {slot}] ^= __builtin_bit_cast({bits}, NUMBER({name}));\n"
            );
        }
        text + "}\n"
    }

    /// A kernel whose items hand a value to each other at a barrier.
    pub fn kernel(&mut self, name: &str) -> String {
        let (of, step) = (self.pick(&[&TYPES]), self.0.u32(1..80));
        let mut text = format!(
            "SHARED {of} {name}_shared[BLOCK];
            static __attribute__((noinline)) u64 {name}_call(u32 depth, u64 value, f32 *total) {{
                *total += (f32)(u8)value;
                return depth == 0 ? value : {name}_call(depth - 1, value * {step} + depth, total) ^ value >> 7;
            }}\n"
        );
        let before = self.statements(name, 5, 2) + &format!("{name}_shared[item] = {of}_0;\n");
        text += &self.phase(&format!("{name}_before"), &before);
        let after = format!("{of}_1 = {name}_shared[(item + {step}) % BLOCK];\n")
            + &self.statements(name, 3, 1);
        text + &self.phase(&format!("{name}_after"), &after) + &format!("KERNEL({name})\n")
    }

    /// For each item, a value for each variable: ordinary ones, any bits, and those at the edges.
    pub fn input(&mut self, items: usize, slots: usize) -> Vec<u8> {
        let value = |index: usize| {
            let of = TYPES[(index % slots / 2).min(10)];
            let (bits, any) = (of[1..].parse::<u32>().unwrap(), self.0.u64(..));
            let ordinary = (self.0.f64() - 0.5) * 200.0;
            match (self.0.u8(..8), of) {
                (0, _) => {
                    self.0.choice([0, 1, u64::MAX, 1 << (bits - 1), (1 << (bits - 1)) - 1]).unwrap()
                }
                (1..=3, _) => any,
                (_, "f64") => ordinary.to_bits(),
                (_, "f32") => (ordinary as f32).to_bits().into(),
                (_, "f16") => any & 0x8fff | 0x4000,
                _ => (any.cast_signed() >> self.0.u32(40..64)).cast_unsigned(),
            }
        };
        (0..items * slots).map(value).flat_map(u64::to_le_bytes).collect()
    }
}
