//! The roles that the library itself looks for. Definitions may name more, for their own tables.

use crate::{Arch, Opcode};

/// Makes the enum and the match on its words, from one table.
macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident = $word:literal,)*) => {
        /// What an instruction is for, where the library needs it in any architecture.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Role {
            $($(#[$doc])* $role,)*
        }

        impl Role {
            /// Every role.
            pub const ALL: &[Self] = &[$(Self::$role),*];

            /// The word that definitions use.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$role => $word,)*
                }
            }

            fn of_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$role),)*
                    _ => None,
                }
            }
        }
    };
}

roles! {
    /// Goes to a label, always.
    Branch = "branch",
    /// Writes the address of the next instruction.
    GetPc = "get_pc",
    /// Goes to the address of the next instruction plus its operand.
    AddPc = "add_pc",
    /// Prefetches at a distance from itself.
    PrefetchHere = "prefetch_here",
    /// Extends the high half of an address.
    SignExtend = "sign_extend",
    /// Adds 64 bits.
    AddWide = "add_wide",
    /// Adds 32 bits, and writes a carry.
    AddLow = "add_low",
    /// Adds 32 bits and that carry.
    AddHigh = "add_high",
    /// Adds 32 bits with a sign.
    AddSigned = "add_signed",
}

impl Opcode {
    /// Its [`role`](Self::role), if that is one which the library looks for.
    #[inline]
    pub fn known_role(self) -> Option<Role> {
        Role::of_word(self.role()?)
    }
}

impl Arch {
    /// The instruction that has `role`.
    pub fn with_known_role(&'static self, role: Role) -> Option<Opcode> {
        self.with_role(role.word())
    }
}
