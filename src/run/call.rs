//! Runs bare code on one wave, with no platform around it.

use alloc::format;
use alloc::vec::Vec;

use super::arithmetic::Slot;
use super::fault::{Fault, FaultKind};
use super::flight::QUEUES;
use super::races::Local;
use super::wave::{Surroundings, Wave};
use super::{Buffer, Image, Memory, Program, Report};
use crate::{Arch, Register};

/// A call of bare code, from its first byte until it ends or jumps to the address 0.
///
/// Registers that are not set are zero, so a function returns to just that address.
///
/// ```
/// use isaform::gfx1250::{ARCH, SGPR};
/// use isaform::run::Call;
///
/// let lines = ["s_mul_i32 s0, s1, 7", "s_endpgm"];
/// let code: Vec<u8> = lines.iter().flat_map(|it| ARCH.parse(it).unwrap().to_bytes().to_vec()).collect();
/// let registers = Call::new(ARCH, &code).set(SGPR.at(1), 6).run()?;
/// assert_eq!(registers.get(SGPR.at(0), 0), Some(42));
/// # Ok::<(), isaform::run::Fault>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Call<'a> {
    arch: &'static Arch,
    code: &'a [u8],
    values: Vec<(Register, u64, Option<&'a Buffer>)>,
    max_steps: u64,
}

/// The registers that a [`Call`] has left.
pub struct Registers {
    wave: Wave,
    arch: &'static Arch,
    starts: Vec<u32>,
}

impl<'a> Call<'a> {
    /// A call of `code`, with every register zero.
    pub fn new(arch: &'static Arch, code: &'a [u8]) -> Self {
        Self { arch, code, values: Vec::new(), max_steps: Report::MAX_STEPS }
    }

    /// Gives a register of at most 64 bits a value, in every lane.
    pub fn set(mut self, register: Register, value: u64) -> Self {
        self.values.push((register, value, None));
        self
    }

    /// Gives a register of 64 bits the address of the byte at `offset` in `buffer`.
    pub fn point(mut self, register: Register, buffer: &'a Buffer, offset: u64) -> Self {
        self.values.push((register, offset, Some(buffer)));
        self
    }

    /// Fails after so many instructions.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { max_steps, ..self }
    }

    /// Runs it.
    pub fn run(&self) -> Result<Registers, Fault> {
        let (image, mut memory) = (Image::of_code(self.code)?, Memory::default());
        let program = &Program::new(self.arch, &image)?;
        let mut all = Registers {
            wave: Wave::new(program, 0, 0),
            arch: self.arch,
            starts: program.layout.starts.clone(),
        };
        all.wave.reset(memory.add("the code".into(), &image.buffer, Some(Vec::new()))?);
        all.wave.seen.push([0; QUEUES]);
        for &(register, value, buffer) in &self.values {
            let base = buffer
                .map_or(Ok(0), |it| memory.add(format!("the buffer in {register}"), it, None))?;
            let value = base.wrapping_add(value);
            let slot = all.slot(register).filter(|it| it.high != Slot::ZERO || value >> 32 == 0);
            let slot =
                slot.ok_or_else(|| Fault::launch(format!("{register} cannot hold {value:#x}")))?;
            (0..program.lanes()).for_each(|lane| all.wave.set(slot, lane, value));
        }
        let (wave, local, mut left) = (&mut all.wave, &mut Local::default(), self.max_steps);
        let mut around = Surroundings {
            program,
            memory: &memory,
            local,
            step: None,
            counts: &mut [],
            trace: None,
        };
        while !wave.requests.ends && wave.pc != 0 {
            wave.requests = Default::default();
            left -= match wave.run(&mut around, left)? {
                0 if left == 0 => {
                    let message = format!("the call has not ended after {} steps", self.max_steps);
                    return Err(Fault::new(FaultKind::StepLimit, message)
                        .between(program.site_at(wave.last), None));
                }
                0 => return Err(wave.astray(program)),
                steps => steps,
            };
        }
        Ok(all)
    }
}

impl Registers {
    fn slot(&self, register: Register) -> Option<Slot> {
        let file = self.arch.register_files().iter().position(|it| *it == register.file)?;
        let words = u32::from(self.arch.isa.semantics?.register_bits / 32);
        let low = self.starts[file] + u32::from(register.index) * words;
        match u32::from(register.count) * words {
            _ if register.indices().end > register.file.count().into() => None,
            1 => Some(Slot::narrow(low)),
            2 => Some(Slot { low, high: low + 1 }),
            _ => None,
        }
    }

    /// What a register of at most 64 bits holds in a lane. A scalar one is the same in all.
    pub fn get(&self, register: Register, lane: usize) -> Option<u64> {
        let table = self.arch.isa.semantics.filter(|it| lane < it.lanes.into())?;
        let lane = if table.per_lane.contains(&register.file.name()) { lane } else { 0 };
        Some(self.wave.get(self.slot(register)?, lane))
    }
}
