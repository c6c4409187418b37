//! Counts instructions by their kind, with the bytes that they move.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ptr;

use hashbrown::HashMap;

use crate::amdgpu::resources::REGISTER_BYTES;
use crate::ir::Inst;
use crate::table::{Behaviour, Traffic};
use crate::{Arch, Class};

/// The kinds of instruction that reach no memory. One is of the first whose class it has.
const KINDS: [(Class, &str); 9] = [
    (Class::Matrix, "matrix"),
    (Class::Transcendental, "transcendental"),
    (Class::Branch, "branch"),
    (Class::End, "branch"),
    (Class::Barrier, "barrier"),
    (Class::Wait, "wait"),
    (Class::Hint, "hint"),
    (Class::Vector, "vector"),
    (Class::Scalar, "scalar"),
];

/// The instructions of one kind in some code.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// Such as `matrix`, `vector`, `wait`, `lds_load` or `vmem_copy`.
    pub kind: String,
    /// How many there are.
    pub count: usize,
    /// The bytes that they load or store for one wave with all its lanes on. It is `None` for a
    /// kind that moves none, and where the size of one is not in its bits.
    pub bytes: Option<u64>,
}

/// The memory that an instruction reaches, and what it does.
type Kind = (Option<&'static str>, &'static str);

/// Sorts instructions, and remembers the kind of each behaviour.
pub struct Mixer {
    traffic: Option<&'static Traffic>,
    lanes: u32,
    kinds: HashMap<*const Behaviour, Kind>,
}

impl Mixer {
    pub fn new(arch: &Arch, lanes: u32) -> Self {
        let traffic = arch.code_object().and_then(|it| Some(&it.resources?.force().traffic));
        Self { traffic, lanes, kinds: HashMap::new() }
    }

    /// The most frequent kind comes first.
    pub fn mix<'a>(&mut self, code: impl Iterator<Item = &'a Inst>) -> Vec<Share> {
        let mut counts = HashMap::<Kind, (usize, Option<u64>)>::new();
        for inst in code {
            let (count, bytes) = counts.entry(self.kind(inst)).or_insert((0, Some(0)));
            *count += 1;
            *bytes = bytes.and_then(|sum| Some(sum + u64::from(self.bytes(inst)?)));
        }
        let share = |((memory, action), (count, bytes)): (Kind, _)| {
            let kind = memory.map_or(action.into(), |memory| format!("{memory}_{action}"));
            Share { kind, count, bytes }
        };
        let mut mix: Vec<_> = counts.into_iter().map(share).collect();
        mix.sort_by(|a, b| (Reverse(a.count), &a.kind).cmp(&(Reverse(b.count), &b.kind)));
        mix
    }

    /// The name of its memory, or else of its kind.
    pub fn family(&mut self, inst: &Inst) -> &'static str {
        let (memory, action) = self.kind(inst);
        memory.unwrap_or(action)
    }

    fn kind(&mut self, inst: &Inst) -> Kind {
        let behaviour = inst.instruction().behaviour_of(inst.opcode());
        *self.kinds.entry(ptr::from_ref(behaviour)).or_insert_with(|| {
            let is = |class| behaviour.classes.contains(&class);
            let mut memories = self.traffic.iter().flat_map(|it| it.memories);
            let reaches =
                |effects: &[&str]| effects.iter().any(|it| behaviour.effects.contains(it));
            let memory = memories.find(|it| reaches(it.1)).map(|it| it.0);
            let action = match (is(Class::Load), is(Class::Store)) {
                _ if is(Class::Atomic) => Some("atomic"),
                (true, true) => Some("copy"),
                (true, false) => Some("load"),
                (false, true) => Some("store"),
                (false, false) if memory.is_some() => None,
                (false, false) => KINDS.iter().find(|it| is(it.0)).map(|it| it.1),
            };
            (memory, action.unwrap_or("other"))
        })
    }

    fn bytes(&self, inst: &Inst) -> Option<u32> {
        let (loads, stores) = (inst.is(Class::Load), inst.is(Class::Store));
        let traffic = self.traffic.filter(|_| loads || stores)?;
        let size = |word| traffic.sizes.iter().find(|it| it.0 == word).map(|it| u32::from(it.1));
        let named = inst.opcode().name().split('_').find_map(size);
        let data = inst.uses().iter().filter(|used| {
            used.operand.is_some_and(|name| traffic.data.contains(&name))
                && if stores { used.is_read() } else { used.is_write() }
        });
        let held = REGISTER_BYTES * data.map(|it| u32::from(it.register.count)).sum::<u32>();
        // The registers of a copy are addresses.
        let is_copy = loads && stores && !inst.is(Class::Atomic);
        let each = match named {
            Some(narrow) if narrow < REGISTER_BYTES => narrow,
            _ if is_copy || held == 0 => named?,
            _ => held,
        };
        Some(each * if inst.is(Class::Scalar) { 1 } else { self.lanes })
    }
}
