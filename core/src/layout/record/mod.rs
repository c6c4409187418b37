//! Records: named fields over a fixed number of bytes, written one to a line.

mod builder;
mod field;
mod rules;
mod text;

use alloc::boxed::Box;
use alloc::{format, vec};
use core::fmt;
use core::hash::{Hash, Hasher};

pub use builder::Builder;
pub use field::RecordField;
pub use text::{Dump, Entry};

use super::RecordLayout;
use crate::{Error, ErrorKind, Result, Span};

impl RecordLayout {
    /// Its name in the definitions.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How many bytes it has.
    pub fn size(&self) -> usize {
        self.reserved.len()
    }

    /// The directive that opens its text in a program.
    pub fn begin(&self) -> &'static str {
        self.syntax.begin
    }

    /// The directive that closes its text.
    pub fn end(&self) -> &'static str {
        self.syntax.end
    }
}

/// The bytes of a record, with the layout that names them.
///
/// ```
/// use isaform::gfx1250::{AmdKernelCodeT, KernelDescriptor};
///
/// let text = ".amdhsa_next_free_vgpr 40\n.amdhsa_next_free_sgpr 16\n\
///             .amdhsa_user_sgpr_kernarg_segment_ptr 1";
/// let descriptor: KernelDescriptor = text.parse()?;
/// assert_eq!(descriptor.next_free_vgpr(), 48); // Registers come in blocks of 16.
/// assert_eq!(descriptor.user_sgpr_count(), 2);
/// assert_eq!(descriptor.to_string().parse(), Ok(descriptor));
///
/// let code: AmdKernelCodeT = "compute_pgm_rsrc2_tidig_comp_cnt = XYZ".parse()?;
/// let code = code.with_is_ptr64(1)?;
/// assert_eq!(code.enable_vgpr_workitem_id(), 2);
/// assert!(code.dump("  ").to_string().contains("  is_ptr64 = 1\n"));
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Clone)]
pub struct Record {
    layout: &'static RecordLayout,
    bytes: Box<[u8]>,
}

impl Record {
    /// The record whose bytes are all zero.
    pub fn zeroed(layout: &'static RecordLayout) -> Self {
        Self { layout, bytes: vec![0; layout.size()].into() }
    }

    /// The record with these bytes. Fails only if there are too few or too many.
    pub fn from_bytes(layout: &'static RecordLayout, bytes: &[u8]) -> Result<Self> {
        let (size, found) = (layout.size(), bytes.len());
        if found == size {
            return Ok(Self { layout, bytes: bytes.into() });
        }
        let kind = if found < size { ErrorKind::Truncated } else { ErrorKind::InvalidEncoding };
        let message = format!("`{}` has {size} bytes, not {found}", layout.name);
        Err(Error::new(kind, Span::default(), message))
    }

    /// Its layout.
    pub fn layout(&self) -> &'static RecordLayout {
        self.layout
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The value of `field`, sign-extended if it is signed. A count stored in blocks is the
    /// largest that fills them, and a field that is not stored is 0.
    ///
    /// # Panics
    ///
    /// If `field` belongs to another layout.
    pub fn get(&self, field: RecordField) -> u64 {
        self.decode(field, self.stored(field))
    }

    /// Replaces `field`, and no other. Fails if `value` does not fit.
    ///
    /// # Panics
    ///
    /// If `field` belongs to another layout.
    pub fn set(&mut self, field: RecordField, value: u64) -> Result<()> {
        let stored = self.encode(field, value)?;
        self.store(field, stored);
        Ok(())
    }

    /// How many registers of each file the record asks for, where it stores that.
    pub fn declared_registers(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let stored = self.layout.fields().filter(|field| field.width() > 0);
        stored.flat_map(|field| {
            let (rules, count) = (field.rules(), self.allocated(field));
            let rest = rules.within.as_ref().and_then(|within| {
                let total = self.get(self.layout.field_at(within.limit));
                Some((within.rest?, total.saturating_sub(count)))
            });
            rules.registers.map(|file| (file, count)).into_iter().chain(rest)
        })
    }

    /// The bytes that hold `field`, as one number, and where it starts within that.
    fn window(&self, field: RecordField) -> (u128, u32) {
        assert!(field.belongs_to(self.layout), "`{field}` is a field of another record");
        let bytes = self.bytes[field.byte_range()].iter().rev();
        (bytes.fold(0, |window, &byte| window << 8 | u128::from(byte)), field.bits().start % 8)
    }

    fn stored(&self, field: RecordField) -> u64 {
        let (window, shift) = self.window(field);
        (window >> shift) as u64 & field.mask()
    }

    fn store(&mut self, field: RecordField, stored: u64) {
        let (window, shift) = self.window(field);
        let changed = window ^ u128::from((self.stored(field) ^ stored) & field.mask()) << shift;
        let bytes = &mut self.bytes[field.byte_range()];
        bytes.copy_from_slice(&changed.to_le_bytes()[..bytes.len()]);
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.layout, other.layout) && self.bytes == other.bytes
    }
}

impl Eq for Record {}

impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {{\n{}}}", self.layout.name, self.dump("    "))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dump("").fmt(f)
    }
}
