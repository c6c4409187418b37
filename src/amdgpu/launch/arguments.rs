//! Lays a kernel's arguments out as its metadata says.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Launch, MAX_SEGMENT, along};
use crate::amdgpu::{Metadata, ValueKind};
use crate::interpreter::{Buffer, Fault, Memory};

/// What a pointer to local memory is aligned to, at least.
const LDS_ALIGN: u64 = 16;

/// The kind of the one structure that holds all arguments when the metadata lists none.
const UNLISTED: ValueKind<'_> = ValueKind("");

/// An explicit argument of a kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The address of this buffer.
    Buffer(&'a Buffer),
    /// These bytes. For a pointer to local memory, they say how much of that it is to have.
    Bytes(Vec<u8>),
    /// An integer of whatever size the kernel takes here. It must fit, with a sign or without.
    Integer(i128),
    /// A float of 32 or 64 bits, whichever the kernel takes here.
    Float(f64),
}

impl<'a> From<&'a Buffer> for Argument<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

macro_rules! from_numbers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Argument<'_> {
            fn from(number: $ty) -> Self {
                Self::Bytes(number.to_le_bytes().into())
            }
        }
    )*};
}

from_numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

/// An entry of `.args`.
struct Parameter<'a> {
    kind: ValueKind<'a>,
    name: Option<&'a str>,
    offset: usize,
    size: usize,
}

impl<'a> Parameter<'a> {
    fn new(entry: &'a Metadata) -> Option<Self> {
        let text = |key| entry.get(key).and_then(Metadata::as_str);
        let number =
            |key| entry.get(key)?.as_u64().filter(|&it| it <= MAX_SEGMENT).map(|it| it as usize);
        Some(Self {
            kind: ValueKind(text(".value_kind")?),
            name: text(".name"),
            offset: number(".offset")?,
            size: number(".size")?,
        })
    }

    /// Whether it is a structure, whose members may be given one by one.
    fn has_members(&self) -> bool {
        self.size > size_of::<u64>()
    }

    fn describe(&self) -> String {
        let name = self.name.map(|it| format!("`{}`, ", it.escape_debug())).unwrap_or_default();
        match self.kind {
            ValueKind::BUFFER => format!("{name}a buffer"),
            ValueKind::LOCAL_POINTER => format!("{name}a size of local memory"),
            _ => format!("{name}{} bytes", self.size),
        }
    }
}

/// The bytes of the arguments, and how much local memory the launch has with them.
pub struct Segment {
    pub bytes: Vec<u8>,
    pub lds: u64,
}

impl Segment {
    pub fn new<'a>(
        launch: &Launch<'_>,
        arguments: &[Argument<'a>],
        memory: &mut Memory<'a>,
    ) -> Result<Self, Fault> {
        let declared =
            launch.metadata.as_ref().and_then(|it| it.get(".kernarg_segment_size")?.as_u64());
        let size =
            launch.field("kernarg_size").max(declared.unwrap_or(0)).min(MAX_SEGMENT) as usize;
        let entries = launch
            .metadata
            .as_ref()
            .and_then(|it| it.get(".args"))
            .map_or(&[][..], Metadata::items);
        let parameters = entries.iter().map(Parameter::new).collect::<Option<Vec<_>>>();
        let parameters = parameters.ok_or_else(|| {
            Fault::launch("an argument in the metadata lacks its kind, offset or size")
        })?;
        let (hidden, mut explicit): (Vec<_>, Vec<_>) =
            parameters.into_iter().partition(|it| it.kind.is_hidden());
        let listed =
            explicit.iter().zip(1..).map(|(it, index)| format!("\n  {index}. {}", it.describe()));
        let note = match listed.collect::<String>() {
            listed if !listed.is_empty() => format!("`{}` takes:{listed}", launch.kernel.name()),
            _ => format!(
                "`{}` lists no arguments, and has {size} bytes for them",
                launch.kernel.name()
            ),
        };
        // With no list, all arguments are the members of one structure.
        if entries.is_empty() {
            let size = if size == 0 && declared.is_none() { MAX_SEGMENT as usize } else { size };
            explicit.push(Parameter { kind: UNLISTED, name: None, offset: 0, size });
        }
        let lds = launch.field("group_segment_fixed_size") + u64::from(launch.lds);
        let mut segment = Self { bytes: alloc::vec![0; size], lds };
        segment
            .add_explicit(&explicit, arguments, memory)
            .map_err(|fault| fault.with_note(note))?;
        for Parameter { kind: ValueKind(name), offset, size, .. } in hidden {
            let value = match name {
                "hidden_grid_dims" => Some(launch.dimensions().into()),
                "hidden_dynamic_lds_size" => Some(launch.lds.into()),
                _ => along(name, "hidden_block_count_", launch.grid)
                    .or_else(|| along(name, "hidden_group_size_", launch.block)),
            };
            segment.put(offset, &value.unwrap_or(0).to_le_bytes()[..size.min(size_of::<u64>())]);
        }
        Ok(segment)
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes.resize(self.bytes.len().max(offset + bytes.len()), 0);
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn add_explicit<'a>(
        &mut self,
        mut parameters: &[Parameter<'_>],
        arguments: &[Argument<'a>],
        memory: &mut Memory<'a>,
    ) -> Result<(), Fault> {
        // How much of the first parameter has been given.
        let mut filled: usize = 0;
        for (argument, number) in arguments.iter().zip(1..) {
            let refuse = |why: &str| Fault::launch(format!("argument {number} {why}"));
            let parameter = parameters.first().ok_or_else(|| refuse("is one too many"))?;
            let is_whole = !parameter.has_members() && parameter.kind != UNLISTED;
            let mut bytes = match *argument {
                Argument::Buffer(buffer) => {
                    memory.add(format!("argument {number}"), buffer, None)?.to_le_bytes().into()
                }
                Argument::Bytes(ref bytes) => bytes.clone(),
                _ if !is_whole => {
                    return Err(refuse("needs a size, since the metadata gives none"));
                }
                _ => argument.in_size(parameter.size).ok_or_else(|| refuse("does not fit"))?,
            };
            if parameter.kind == ValueKind::BUFFER
                && !matches!(argument, Argument::Buffer(_))
                && bytes.iter().any(|&it| it != 0)
            {
                return Err(refuse("is a number, where the kernel takes a buffer"));
            }
            // A word stands for a shorter integer too, if that holds its value.
            if let Ok(word) = bytes[..].try_into()
                && is_whole
                && parameter.size < bytes.len()
            {
                bytes = Argument::Integer(i32::from_le_bytes(word).into())
                    .in_size(parameter.size)
                    .unwrap_or(bytes);
            }
            let start =
                filled.next_multiple_of(bytes.len().next_power_of_two().min(size_of::<u64>()));
            filled = start + bytes.len();
            if filled > parameter.size || is_whole && filled < parameter.size {
                let room = parameter.size.saturating_sub(start);
                return Err(refuse(&format!(
                    "has {} bytes, where the kernel takes {room}",
                    bytes.len()
                )));
            }
            if let (ValueKind::LOCAL_POINTER, Ok(size)) = (parameter.kind, bytes[..].try_into()) {
                let address = self.lds.next_multiple_of(LDS_ALIGN);
                self.lds = address + u64::from(u32::from_le_bytes(size));
                bytes = (address as u32).to_le_bytes().into();
            }
            self.put(parameter.offset + start, &bytes);
            if filled == parameter.size {
                (parameters, filled) = (&parameters[1..], 0);
            }
        }
        Ok(())
    }
}

impl Argument<'_> {
    fn in_size(&self, size: usize) -> Option<Vec<u8>> {
        match (self.clone(), size) {
            (Self::Float(value), 4) => Some((value as f32).to_le_bytes().into()),
            (Self::Float(value), 8) => Some(value.to_le_bytes().into()),
            (Self::Integer(value), 1..=8)
                if (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value) =>
            {
                Some(value.to_le_bytes()[..size].into())
            }
            _ => None,
        }
    }
}
