//! The addend in each kind of field, and how an address fills it (ELF for the Arm Architecture, 5.6).

use object::elf;

use crate::{Field, long_branch};

/// A branch counts from the instruction after it.
const AHEAD: i32 = 4;
const TWO_NOPS: u32 = 0xBF00_BF00;

impl Field {
    pub(super) fn of(kind: elf::RelocationType) -> Option<Self> {
        Some(match kind {
            elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => Self::Absolute,
            elf::R_ARM_REL32 => Self::Relative,
            elf::R_ARM_THM_PC22 => Self::Call,
            elf::R_ARM_THM_JUMP24 => Self::Jump,
            elf::R_ARM_THM_JUMP19 => Self::ConditionalJump,
            elf::R_ARM_THM_MOVW_ABS_NC => Self::LowHalf,
            elf::R_ARM_THM_MOVT_ABS => Self::HighHalf,
            _ => return None,
        })
    }

    pub(super) fn relocation_type(self) -> elf::RelocationType {
        match self {
            Self::Call => elf::R_ARM_THM_PC22,
            Self::Jump => elf::R_ARM_THM_JUMP24,
            _ => elf::R_ARM_ABS32,
        }
    }

    /// How far past its symbol the field of an object points. The first halfword of `word` is its low one.
    pub(super) fn addend(self, word: u32) -> i32 {
        let bits = |lowest: u32, count: u32| word >> lowest & ((1 << count) - 1);
        let (sign, first, second, low) = (bits(10, 1), bits(29, 1), bits(27, 1), bits(16, 11) << 1);
        let extended = |value: u32, width: u32| (value << (32 - width)) as i32 >> (32 - width);
        match self {
            Self::Absolute | Self::Relative => word as i32,
            Self::Call | Self::Jump => {
                extended(
                    sign << 24 | (1 ^ first ^ sign) << 23 | (1 ^ second ^ sign) << 22 | bits(0, 10) << 12 | low,
                    25,
                ) + AHEAD
            }
            Self::ConditionalJump => {
                extended(sign << 20 | second << 19 | first << 18 | bits(0, 6) << 12 | low, 21) + AHEAD
            }
            Self::LowHalf | Self::HighHalf => {
                extended(bits(0, 4) << 12 | sign << 11 | bits(28, 3) << 8 | bits(16, 8), 16)
            }
        }
    }

    /// The field at `place`, pointing to `target`.
    pub(crate) fn filled(self, before: u32, target: u32, place: u32) -> u32 {
        let distance = (target & !1).wrapping_sub(place) as i32 - AHEAD;
        let half = |value: u32| {
            before & 0x8F00_FBF0
                | value >> 12 & 0xF
                | (value >> 11 & 1) << 10
                | (value >> 8 & 7) << 28
                | (value & 0xFF) << 16
        };
        match self {
            Self::Absolute => target,
            Self::Relative => target.wrapping_sub(place),
            Self::Call | Self::Jump => {
                let (first, second) = long_branch(self == Self::Call, distance).expect("flash is at most 16 MB");
                second << 16 | first
            }
            Self::ConditionalJump => {
                let bits = |lowest: u32, count: u32| distance as u32 >> lowest & ((1 << count) - 1);
                before & 0xD000_FBC0
                    | bits(20, 1) << 10
                    | bits(12, 6)
                    | bits(18, 1) << 29
                    | bits(19, 1) << 27
                    | bits(1, 11) << 16
            }
            Self::LowHalf => half(target),
            Self::HighHalf => half(target >> 16),
        }
    }

    /// The field where a weak symbol has no definition: its address is zero, and a branch to it does nothing.
    pub(super) fn without_target(self, before: u32, addend: i32) -> u32 {
        match self {
            Self::Call | Self::Jump | Self::ConditionalJump => TWO_NOPS,
            _ => self.filled(before, addend as u32, 0),
        }
    }
}
