//! An instruction as typed values, before an encoding is chosen.

use alloc::vec::Vec;
use core::fmt;

use super::few::Few;
use super::trailer::Trailer;
use crate::{Instruction, Mnemonic, Modifier, Opcode, Operand, Span};

/// An instruction as typed values: what text parses to, and what the encoder takes.
///
/// Its values may be out of range or symbolic. Nothing is checked until it is encoded.
///
/// ```
/// use isaform::gfx1250::{Op, SGPR, VGPR};
/// use isaform::{Modifier, Statement};
///
/// let load = Statement::new(Op::GlobalLoadB64)
///     .operand(VGPR.range(2..=3))
///     .operand(VGPR.at(0))
///     .operand(SGPR.range(4..=5))
///     .modifier(Modifier::new("offset", -16))
///     .encode()?;
/// assert_eq!(load.to_string(), "global_load_b64 v[2:3], v0, s[4:5] offset:-16");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Statement {
    pub(super) mnemonic: Mnemonic,
    pub(super) span: Span,
    pub(super) operands: Few<(Operand, Span)>,
    pub(super) modifiers: Few<(Modifier, Span)>,
    /// The second half of a pair, and how many operands come before it.
    pub(super) partner: Option<(Opcode, u8)>,
    /// The only forms that may take it: those with this name, and those with this syntax.
    pub(super) form: Option<&'static str>,
    pub(super) syntax: Option<u16>,
    pub(super) spare: Option<(u128, Span)>,
    #[doc(hidden)]
    pub is_unchecked: bool,
    /// Whether the builder was given more than fits, which the encoder then reports.
    pub(super) has_overflowed: bool,
    /// Whether its parts stand apart in another text, so that neither their order nor the
    /// punctuation between them is that of assembly.
    pub(super) is_placed: bool,
}

impl Statement {
    /// A statement with no operands yet. An opcode leaves the choice of encoding to the encoder.
    #[inline]
    pub fn new(mnemonic: impl Into<Mnemonic>) -> Self {
        Self {
            mnemonic: mnemonic.into(),
            span: Span::default(),
            operands: Few::new((0.into(), Span::default())),
            modifiers: Few::new((Modifier::flag(""), Span::default())),
            partner: None,
            form: None,
            syntax: None,
            spare: None,
            is_unchecked: false,
            has_overflowed: false,
            is_placed: false,
        }
    }

    /// Makes it a new statement, at less cost than [`Self::new`].
    #[inline(always)]
    #[doc(hidden)]
    pub fn reset(&mut self, mnemonic: Mnemonic) {
        self.operands.clear();
        self.modifiers.clear();
        (self.form, self.syntax) = (None, None);
        (self.mnemonic, self.partner, self.spare, self.is_unchecked) =
            (mnemonic, None, None, false);
    }

    /// Adds the next operand.
    #[must_use]
    #[inline]
    pub fn operand(mut self, operand: impl Into<Operand>) -> Self {
        self.has_overflowed |= self.operands.push((operand.into(), Span::default())).is_none();
        self
    }

    /// Adds a modifier. Unlike in text, their order is free.
    #[must_use]
    #[inline]
    pub fn modifier(mut self, modifier: Modifier) -> Self {
        self.has_overflowed |= self.modifiers.push((modifier, Span::default())).is_none();
        self
    }

    /// Starts the second half of a pair. The operands added after it are that half's.
    #[must_use]
    pub fn paired_with(mut self, partner: impl Into<Opcode>) -> Self {
        self.partner = Some((partner.into(), self.operands.len() as u8));
        self
    }

    /// Flips these bits of the encoding, which no operand or modifier may own.
    #[must_use]
    pub fn spare(mut self, bits: u128) -> Self {
        self.spare = (bits != 0).then_some((bits, Span::default()));
        self
    }

    /// Lets it break the architecture's rules.
    #[must_use]
    pub fn unchecked(mut self) -> Self {
        self.is_unchecked = true;
        self
    }

    /// Leaves the choice of encoding to the encoder, whatever suffix or `form:` it had.
    #[must_use]
    pub fn in_any_encoding(mut self) -> Self {
        (self.mnemonic.suffix, self.form, self.syntax) = (None, None, None);
        self
    }

    /// Asks for the form whose format or signature has this name, or both as `format.signature`.
    #[must_use]
    pub fn in_form(mut self, name: &'static str) -> Self {
        self.form = Some(name);
        self
    }

    /// Its opcode and suffix.
    pub fn mnemonic(&self) -> Mnemonic {
        self.mnemonic
    }

    /// The second half of a pair, and how many operands come before it.
    pub fn partner(&self) -> Option<(Opcode, usize)> {
        self.partner.map(|(opcode, after)| (opcode, after.into()))
    }

    /// Its operands.
    #[inline]
    pub fn operands(&self) -> impl ExactSizeIterator<Item = &Operand> {
        self.operands.iter().map(|(operand, _)| operand)
    }

    /// Its operands, to change.
    pub fn operands_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Operand> {
        self.operands.iter_mut().map(|(operand, _)| operand)
    }

    /// Its modifiers.
    pub fn modifiers(&self) -> impl ExactSizeIterator<Item = &Modifier> {
        self.modifiers.iter().map(|(modifier, _)| modifier)
    }

    /// Removes the modifiers that `keep` turns down.
    pub fn retain_modifiers(&mut self, mut keep: impl FnMut(&Modifier) -> bool) {
        self.modifiers.retain(|(modifier, _)| keep(modifier));
    }
}

impl Instruction {
    /// Whether its values encode to it with no suffix to ask for that.
    #[inline]
    #[doc(hidden)]
    pub fn is_in_usual_encoding(&self) -> bool {
        self.values().in_any_encoding().chooses(self)
    }

    /// The values that encode to this very instruction.
    pub fn to_statement(&self) -> Statement {
        Statement { form: self.form_for_values(), ..self.values() }
    }

    /// As [`Self::to_statement`], but a form that the encoder prefers may take them.
    pub(super) fn values(&self) -> Statement {
        let shape = self.shape();
        let mut statement = Statement::new(self.mnemonic()).spare(self.spare_bits());
        self.operands().for_each(|it| _ = statement.operands.push((it.operand, Span::default())));
        self.modifiers().for_each(|it| _ = statement.modifiers.push((it, Span::default())));
        statement.partner = self.partner().map(|partner| (partner, shape.own_operands));
        statement.is_unchecked = self.breach(shape).is_some();
        statement
    }
}

/// Writes the values as they are. [`Instruction`] prints the usual notation of each.
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands: Vec<_> = self.operands().collect();
        let list = |f: &mut fmt::Formatter<'_>, operands: &[&Operand]| {
            let separators = [" "].into_iter().chain(core::iter::repeat(", "));
            separators.zip(operands).enumerate().try_for_each(|(index, (separator, operand))| {
                let (open, close) = self.brackets(index);
                write!(f, "{separator}{open}{operand}{close}")
            })
        };
        let (own, partners) =
            operands.split_at(self.partner().map_or(operands.len(), |(_, after)| after));
        write!(f, "{}", self.mnemonic)?;
        list(f, own)?;
        if let Some((partner, _)) = self.partner {
            write!(f, " {} {partner}", partner.arch().isa.joiner.unwrap_or_default())?;
            list(f, partners)?;
        }
        self.modifiers().try_for_each(|modifier| write!(f, " {modifier}"))?;
        let spare = self.spare.map_or(0, |(bits, _)| bits);
        Trailer { spare, is_unchecked: self.is_unchecked, form: self.form }.print(f)
    }
}
