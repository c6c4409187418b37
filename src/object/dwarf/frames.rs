//! Call frame information: how a debugger finds a function's caller and its saved registers.

use alloc::vec::Vec;

use gimli::constants::*;

use super::writer::{ADDRESS, OFFSET, Writer};
use crate::object::SectionId;
use crate::object::places::Spot;
use crate::table::Dwarf;

/// LLVM's extensions for GPUs: an instruction, and operations that follow [`LLVM_USER`].
const DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const LLVM_USER: u8 = 0xe9;
const OFFSET_UCONST: u8 = 0x05;
const CALL_FRAME_ENTRY_REG: u8 = 0x07;
const SELECT_BIT_PIECE: u8 = 0x0c;
/// The registers whose numbers fit in an opcode: of a frame instruction, and of an operation.
const SHORT_IN_INSTRUCTION: u64 = 64;
const SHORT_IN_OPERATION: u64 = 32;

/// What one function's `.cfi_*` directives say.
#[derive(Debug)]
pub struct Frame {
    pub start: Spot,
    pub size: u64,
    pub return_address: u64,
    pub is_signal_frame: bool,
    /// The instructions so far, and the offset in the code that they have reached.
    instructions: Writer,
    reached: u64,
    /// How far the frame's address is from its register, and that at each `.cfi_remember_state`.
    offset: i64,
    remembered: Vec<i64>,
    facts: &'static Dwarf,
}

/// Which of the two sections frames are written to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Debugging,
    Unwinding,
}

/// A directive between `.cfi_startproc` and `.cfi_endproc`.
pub struct Directive {
    pub name: &'static str,
    /// For each operand, `r` for a register or `n` for a number.
    pub operands: &'static str,
    /// Whether the last so many operands may come again and again.
    pub repeats: usize,
    pub obey: fn(&mut Frame, &[i64]),
}

const fn directive(
    name: &'static str,
    operands: &'static str,
    obey: fn(&mut Frame, &[i64]),
) -> Directive {
    Directive { name, operands, repeats: 0, obey }
}

pub static DIRECTIVES: [Directive; 22] = [
    directive(".cfi_def_cfa", "rn", |frame, it| {
        frame.offset = it[1];
        frame.plain(DW_CFA_def_cfa, it);
    }),
    directive(".cfi_llvm_def_aspace_cfa", "rnn", |frame, it| {
        frame.offset = it[1];
        frame.plain(DEF_ASPACE_CFA, it);
    }),
    directive(".cfi_def_cfa_register", "r", |frame, it| frame.plain(DW_CFA_def_cfa_register, it)),
    directive(".cfi_def_cfa_offset", "n", |frame, it| frame.move_to(it[0])),
    directive(".cfi_adjust_cfa_offset", "n", |frame, it| {
        frame.move_to(frame.offset.wrapping_add(it[0]))
    }),
    directive(".cfi_offset", "rn", |frame, it| frame.saved_at(it[0], it[1])),
    directive(".cfi_rel_offset", "rn", |frame, it| {
        frame.saved_at(it[0], it[1].wrapping_sub(frame.offset))
    }),
    directive(".cfi_val_offset", "rn", |frame, it| {
        frame.factored([DW_CFA_val_offset, DW_CFA_val_offset_sf], it[0], it[1]);
    }),
    directive(".cfi_register", "rr", |frame, it| frame.plain(DW_CFA_register, it)),
    directive(".cfi_undefined", "r", |frame, it| frame.plain(DW_CFA_undefined, it)),
    directive(".cfi_same_value", "r", |frame, it| frame.plain(DW_CFA_same_value, it)),
    directive(".cfi_restore", "r", |frame, it| match it[0].cast_unsigned() {
        short @ ..SHORT_IN_INSTRUCTION => {
            _ = frame.instructions.byte(DW_CFA_restore.0 | short as u8)
        }
        _ => frame.plain(DW_CFA_restore_extended, it),
    }),
    directive(".cfi_remember_state", "", |frame, it| {
        frame.remembered.push(frame.offset);
        frame.plain(DW_CFA_remember_state, it);
    }),
    directive(".cfi_restore_state", "", |frame, it| {
        frame.offset = frame.remembered.pop().unwrap_or(frame.offset);
        frame.plain(DW_CFA_restore_state, it);
    }),
    directive(".cfi_window_save", "", |frame, it| frame.plain(DW_CFA_GNU_window_save, it)),
    Directive {
        repeats: 1,
        ..directive(".cfi_escape", "n", |frame, it| {
            frame.instructions.data.extend(it.iter().map(|&byte| byte as u8));
        })
    },
    directive(".cfi_return_column", "r", |frame, it| frame.return_address = it[0].cast_unsigned()),
    directive(".cfi_signal_frame", "", |frame, _| frame.is_signal_frame = true),
    directive(".cfi_llvm_register_pair", "rrnrn", |frame, it| {
        frame.expression(it, in_register_pair)
    }),
    Directive {
        repeats: 3,
        ..directive(".cfi_llvm_vector_registers", "rrnn", |frame, it| {
            frame.expression(it, in_lanes)
        })
    },
    directive(".cfi_llvm_vector_offset", "rnrnn", |frame, it| {
        frame.expression(it, in_masked_memory)
    }),
    directive(".cfi_llvm_vector_register_mask", "rrnrn", |frame, it| {
        frame.expression(it, in_masked_register);
    }),
];

impl Frame {
    pub fn new(start: Spot, facts: &'static Dwarf) -> Self {
        Self {
            start,
            size: 0,
            return_address: facts.return_address.into(),
            is_signal_frame: false,
            instructions: Writer::default(),
            reached: start.1,
            offset: 0,
            remembered: Vec::new(),
            facts,
        }
    }

    /// Obeys a directive that stands at `offset` in the function's section.
    pub fn add(&mut self, offset: u64, directive: &Directive, operands: &[i64]) {
        let (unit, before) = (u64::from(self.facts.code_unit), self.instructions.data.len());
        let steps = (offset - self.reached) / unit;
        match steps {
            0 => &mut self.instructions,
            1..0x40 => self.instructions.byte(DW_CFA_advance_loc.0 | steps as u8),
            0x40..0x100 => self.instructions.byte(DW_CFA_advance_loc1.0).number(steps, 1),
            0x100..0x1_0000 => self.instructions.byte(DW_CFA_advance_loc2.0).number(steps, 2),
            _ => self.instructions.byte(DW_CFA_advance_loc4.0).number(steps, 4),
        };
        let advanced = self.instructions.data.len();
        (directive.obey)(self, operands);
        match self.instructions.data.len() == advanced {
            // What holds for the whole function has no place in it.
            true => self.instructions.data.truncate(before),
            false => self.reached += steps * unit,
        }
    }

    fn plain(&mut self, opcode: DwCfa, operands: &[i64]) {
        self.instructions.byte(opcode.0);
        operands.iter().for_each(|it| _ = self.instructions.unsigned(it.cast_unsigned()));
    }

    fn move_to(&mut self, offset: i64) {
        self.offset = offset;
        self.plain(DW_CFA_def_cfa_offset, &[offset]);
    }

    fn saved_at(&mut self, register: i64, offset: i64) {
        match (register.cast_unsigned(), offset.wrapping_div(self.facts.stack_unit)) {
            (short @ ..SHORT_IN_INSTRUCTION, units @ 0..) => {
                self.instructions
                    .byte(DW_CFA_offset.0 | short as u8)
                    .unsigned(units.cast_unsigned());
            }
            _ => {
                self.factored([DW_CFA_offset_extended, DW_CFA_offset_extended_sf], register, offset)
            }
        }
    }

    /// An instruction with an offset on the stack, in its form for that offset's sign.
    fn factored(&mut self, [unsigned, signed]: [DwCfa; 2], register: i64, offset: i64) {
        match offset.wrapping_div(self.facts.stack_unit) {
            units @ 0.. => self.plain(unsigned, &[register, units]),
            units => {
                _ = self
                    .instructions
                    .byte(signed.0)
                    .unsigned(register.cast_unsigned())
                    .signed(units)
            }
        }
    }

    /// Says that the register in the first operand is where `locate` tells.
    fn expression(&mut self, operands: &[i64], locate: fn(&mut Writer, &[u64])) {
        let operands: Vec<_> = operands.iter().map(|it| it.cast_unsigned()).collect();
        let mut place = Writer::default();
        locate(&mut place, &operands);
        let out = self.instructions.byte(DW_CFA_expression.0).unsigned(operands[0]);
        out.unsigned(place.len()).bytes(&place.data);
    }
}

fn register(out: &mut Writer, number: u64) -> &mut Writer {
    match number {
        ..SHORT_IN_OPERATION => out.byte(DW_OP_reg0.0 + number as u8),
        _ => out.byte(DW_OP_regx.0).unsigned(number),
    }
}

/// Two registers, each with its size in bits.
fn in_register_pair(out: &mut Writer, operands: &[u64]) {
    for &[number, bits] in operands[1..].as_chunks().0 {
        match bits % 8 {
            0 => register(out, number).byte(DW_OP_piece.0).unsigned(bits / 8),
            _ => register(out, number).byte(DW_OP_bit_piece.0).unsigned(bits).byte(0),
        };
    }
}

/// Lanes of vector registers: for each the register, the lane and its size in bits.
fn in_lanes(out: &mut Writer, operands: &[u64]) {
    let lanes = operands[1..].as_chunks().0;
    for &[number, lane, bits] in lanes {
        let (out, start) = (register(out, number), lane.wrapping_mul(bits));
        match lanes.len() == 1 && bits % 8 == 0 {
            true => out.bytes(&[LLVM_USER, OFFSET_UCONST]).unsigned(start / 8),
            false => out.byte(DW_OP_bit_piece.0).unsigned(bits).unsigned(start),
        };
    }
}

/// On the stack for the active lanes: a lane's size, the mask and its size, and the offset.
fn in_masked_memory(out: &mut Writer, it: &[u64]) {
    register(out, it[0]).bytes(&[DW_OP_swap.0, LLVM_USER, OFFSET_UCONST]).unsigned(it[4]);
    select_lanes(out, it[1], it[2], it[3]);
}

/// In another register for the active lanes: that register, a lane's size, the mask and its size.
fn in_masked_register(out: &mut Writer, it: &[u64]) {
    register(register(out, it[0]), it[1]);
    select_lanes(out, it[2], it[3], it[4]);
}

fn select_lanes(out: &mut Writer, lane_bits: u64, mask: u64, mask_bits: u64) {
    out.bytes(&[LLVM_USER, CALL_FRAME_ENTRY_REG]).unsigned(mask);
    out.byte(DW_OP_deref_size.0).unsigned(mask_bits / 8);
    out.bytes(&[LLVM_USER, SELECT_BIT_PIECE]).unsigned(lane_bits).unsigned(mask_bits);
}

/// Appends `frames` to `section`, each after an entry that has what it shares with its neighbours.
pub fn write(frames: &[Frame], purpose: Purpose, section: SectionId, out: &mut Writer) {
    let is_unwinding = purpose == Purpose::Unwinding;
    let align = if is_unwinding { OFFSET } else { ADDRESS };
    let shared = |frame: &Frame| (frame.return_address, frame.is_signal_frame);
    let mut left = frames.len();
    out.align(ADDRESS);
    for alike in frames.chunk_by(|a, b| shared(a) == shared(b)) {
        let common = out.len();
        out.with_length(|out| {
            write_common(&alike[0], purpose, out);
            out.align(align);
        });
        for frame in alike {
            left -= 1;
            out.with_length(|out| {
                if is_unwinding {
                    out.number(out.len() - common, OFFSET).distance(frame.start, OFFSET);
                    out.number(frame.size, OFFSET).byte(0);
                } else {
                    out.pointer((section, common), OFFSET).pointer(frame.start, ADDRESS);
                    out.number(frame.size, ADDRESS);
                }
                out.bytes(&frame.instructions.data).align(if left == 0 { ADDRESS } else { align });
            });
        }
    }
}

fn write_common(frame: &Frame, purpose: Purpose, out: &mut Writer) {
    let Dwarf { code_unit, stack_unit, .. } = *frame.facts;
    match purpose {
        Purpose::Debugging => {
            out.number(u64::MAX, OFFSET).byte(4).string(b"").bytes(&[ADDRESS, 0]);
            out.unsigned(code_unit).signed(stack_unit).unsigned(frame.return_address);
        }
        Purpose::Unwinding => {
            out.number(0, OFFSET).byte(1).string(if frame.is_signal_frame {
                b"zRS"
            } else {
                b"zR"
            });
            out.unsigned(code_unit).signed(stack_unit).byte(frame.return_address as u8);
            out.bytes(&[1, DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0]);
        }
    }
    if let Some(register) = frame.facts.stack_pointer {
        out.byte(DW_CFA_def_cfa.0).unsigned(register).unsigned(0_u8);
    }
}
