//! Code for the benchmarks, with the mix of instructions that a matrix kernel has.

use std::fmt::Write;

use fastrand::Rng;

/// Each with its share. `V` and `S` stand for a register, a digit after one for a range of so many,
/// and `N` for an offset.
const MIX: &[(usize, &str)] = &[
    (8, "v_add_f32_e32 V, V, V"),
    (6, "v_mul_f32_e64 V, -V, S"),
    (5, "v_mov_b32_e32 V, 0"),
    (5, "v_fma_f32 V, V, V, V"),
    (8, "v_pk_fma_f32 V2, V2, V2, V2"),
    (5, "v_cvt_pk_bf16_f32 V, V, V"),
    (6, "v_exp_f32_e32 V, V"),
    (4, "v_add_nc_u32_e32 V, N, V"),
    (2, "v_cmp_lt_f32_e32 vcc_lo, V, V"),
    (2, "v_cndmask_b32_e64 V, 0, V, S"),
    (1, "v_mov_b32_dpp V, V row_shr:1 row_mask:0xf bank_mask:0xf"),
    (12, "v_wmma_f32_16x16x32_bf16 V8, V8, V8, V8"),
    (12, "ds_load_b128 V4, V offset:N"),
    (2, "ds_store_b128 V, V4 offset:N"),
    (2, "global_load_b128 V4, V, S2 offset:N"),
    (1, "buffer_store_b32 V, V, S4, null offen offset:N"),
    (1, "s_load_b64 S2, S2, N"),
    (8, "s_add_co_u32 S, S, N"),
    (6, "s_mov_b32 S, S"),
    (2, "s_mul_i32 S, S, S"),
    (2, "s_cmp_lt_u32 S, 16"),
];

/// So many lines with no label, branch or wait. They are the same on each call.
pub fn block(lines: usize) -> String {
    block_with(lines, |file, first, count| match count {
        1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + count - 1),
    })
}

/// As [`block`]. `spell` gets the letter, the first number and the count of each register operand.
pub fn block_with(lines: usize, spell: impl Fn(char, u32, u32) -> String) -> String {
    let templates: Vec<_> = MIX.iter().flat_map(|&(share, line)| vec![line; share]).collect();
    let (mut random, mut text) = (Rng::with_seed(1), String::new());
    for _ in 0..lines {
        let mut rest = random.choice(&templates).unwrap().chars().peekable();
        while let Some(next) = rest.next() {
            let (file, size) = match next {
                'V' => ('v', 256),
                'S' => ('s', 96),
                'N' => {
                    _ = write!(text, "{}", 16 * random.u32(1..256));
                    continue;
                }
                _ => {
                    text.push(next);
                    continue;
                }
            };
            let count = rest.next_if(char::is_ascii_digit).and_then(|it| it.to_digit(10));
            let count = count.unwrap_or(1);
            text += &spell(file, random.u32(..size) / count * count, count);
        }
        text.push('\n');
    }
    text
}
