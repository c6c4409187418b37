//! Editions: assemblers agree on what the text means, and not always on its bits.

use core::cmp::Reverse;

use crate::Arch;

/// How many instructions that tell editions apart are enough to decide.
const EVIDENCE: usize = 64;

impl Arch {
    /// Whose encodings it follows, such as `llvm22`, if its definitions have editions.
    pub fn edition(&self) -> Option<&'static str> {
        self.edition
    }

    /// The same processor and mode in each edition, the usual one first.
    pub fn editions(&self) -> impl Iterator<Item = &'static Self> + Clone + use<> {
        let mode = self.mode;
        self.relatives()
            .editions
            .iter()
            .filter_map(move |modes| modes.iter().find(|arch| arch.mode == mode))
    }

    /// Whether it is in the first of its editions, or has none.
    pub fn is_in_usual_edition(&self) -> bool {
        self.editions().next().is_none_or(|usual| usual == self)
    }

    /// The same processor and mode in another edition, if it has that edition.
    ///
    /// ```
    /// let arch = isaform::gfx1250::ARCH;
    /// let bytes = arch.in_edition("llvm24").unwrap().parse("v_mul_lo_u32 v0, v1, v2")?.to_bytes();
    /// assert_eq!(arch.decode(&bytes)?.spare_bits(), 1 << 57);
    /// assert_eq!(arch.edition_of(&bytes).and_then(|it| it.edition()), Some("llvm24"));
    /// # Ok::<(), isaform::Error>(())
    /// ```
    pub fn in_edition(&self, edition: &str) -> Option<&'static Self> {
        self.editions().find(|arch| arch.edition == Some(edition))
    }

    /// The edition that `code` was most likely assembled in, unless it would be the same in all.
    pub fn edition_of(&'static self, code: &[u8]) -> Option<&'static Self> {
        if self.editions().all(|other| core::ptr::eq(other.forms.0, self.forms.0)) {
            return None;
        }
        let is_usual_in = |arch: &'static Self, bytes| {
            arch.decode(bytes).is_ok_and(|instruction| instruction.spare_bits() == 0)
        };
        let telling = self.decoder(code).filter(|decoded| {
            let differs =
                |form: usize| self.editions().any(|it| it.forms[form] != self.forms[form]);
            decoded.instruction.is_some_and(|it| differs(it.form.into()))
                && self.editions().any(|arch| !is_usual_in(arch, decoded.bytes))
                && self.editions().any(|arch| is_usual_in(arch, decoded.bytes))
        });
        let telling: arrayvec::ArrayVec<_, EVIDENCE> = telling.take(EVIDENCE).collect();
        let votes = |arch| telling.iter().filter(|it| is_usual_in(arch, it.bytes)).count();
        self.editions().min_by_key(|&arch| Reverse(votes(arch))).filter(|_| !telling.is_empty())
    }
}
