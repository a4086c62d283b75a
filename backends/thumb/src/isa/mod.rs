//! Thumb instructions as data. The encoder is the one authority on which operands a core accepts.

mod flags;
mod fpu;
mod narrow;
mod registers;
mod text;
mod wide;

pub use self::flags::Flags;
pub use self::fpu::{Fpu, FpuBinary, FpuUnary, Single};
pub(crate) use self::registers::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// ARMv6-M: 16-bit instructions on r0 to r7, and `BL`.
    Thumb1,
    /// ARMv7E-M and ARMv8-M Mainline.
    Thumb2,
}

/// The first sixteen are the core's. The rest are virtual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    pub const IP: Self = Self(12);
    pub const SP: Self = Self(13);
    pub const LR: Self = Self(14);
    pub const PC: Self = Self(15);
    pub(crate) const FIRST_VIRTUAL: u32 = 16;

    pub fn is_low(self) -> bool {
        self.0 < 8
    }

    pub(crate) fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub fn bit(self) -> u16 {
        1 << self.0
    }

    pub(crate) fn all_in(mask: u16) -> impl Iterator<Item = Self> {
        (0..u16::BITS - mask.leading_zeros()).map(Self).filter(move |reg| mask & reg.bit() != 0)
    }
}

/// In the order of their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Imm(u32),
    /// By 1 to 31 bits.
    Shifted(Reg, Shift, u8),
}

/// Each has the value of its 32-bit opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    And = 0,
    Bic = 1,
    Orr = 2,
    Orn = 3,
    Eor = 4,
    Add = 8,
    Adc = 10,
    Sbc = 11,
    Sub = 13,
    Rsb = 14,
}

impl Alu {
    pub(crate) fn is_commutative(self) -> bool {
        matches!(self, Self::And | Self::Orr | Self::Eor | Self::Add | Self::Adc)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Cmp,
    Cmn,
    Tst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    SignedByte,
    Half,
    SignedHalf,
    Word,
}

impl Width {
    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::Byte | Self::SignedByte => 1,
            Self::Half | Self::SignedHalf => 2,
            Self::Word => 4,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::SignedByte | Self::SignedHalf)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    Offset(Reg, i32),
    /// Base plus index shifted left.
    Indexed(Reg, Reg, u8),
}

/// Unless `set_flags` asks for them, arithmetic may change the flags or not, whichever is shorter. A move between
/// registers never changes them. Branch offsets count from the instruction's address plus four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Move {
        dst: Reg,
        src: Operand,
    },
    /// A 32-bit shift by 1 to 31 bits that sets the flags, as the 16-bit ones always do.
    TestingShift {
        kind: Shift,
        dst: Reg,
        src: Reg,
        amount: u8,
    },
    MoveNot {
        dst: Reg,
        src: Operand,
    },
    Alu {
        op: Alu,
        dst: Reg,
        left: Reg,
        right: Operand,
        set_flags: bool,
    },
    Shift {
        kind: Shift,
        dst: Reg,
        left: Reg,
        amount: Reg,
    },
    Compare {
        op: Comparison,
        left: Reg,
        right: Operand,
    },
    Multiply {
        dst: Reg,
        left: Reg,
        right: Reg,
    },
    MultiplyAdd {
        subtract: bool,
        dst: Reg,
        left: Reg,
        right: Reg,
        addend: Reg,
    },
    MultiplyLong {
        signed: bool,
        low: Reg,
        high: Reg,
        left: Reg,
        right: Reg,
    },
    /// `sum = addend + left * right` in 64 bits, low words first. It has an encoding where the two are the same pair.
    Accumulate {
        signed: bool,
        sum: [Reg; 2],
        addend: [Reg; 2],
        left: Reg,
        right: Reg,
    },
    Divide {
        signed: bool,
        dst: Reg,
        left: Reg,
        right: Reg,
    },
    Extend {
        from: Width,
        dst: Reg,
        src: Reg,
    },
    Extract {
        dst: Reg,
        src: Reg,
        lowest: u8,
        width: u8,
    },
    /// The nearest number to a signed word that has `bits` bits.
    Saturate {
        signed: bool,
        dst: Reg,
        src: Reg,
        bits: u8,
    },
    Load {
        width: Width,
        dst: Reg,
        address: Address,
    },
    Store {
        width: Width,
        src: Reg,
        address: Address,
    },
    /// `LDM` or `STM` of one word, which then adds four to the base.
    Advance {
        is_load: bool,
        data: Reg,
        base: Reg,
    },
    /// `LDRD` or `STRD`
    Pair {
        is_load: bool,
        data: [Reg; 2],
        base: Reg,
        offset: i32,
    },
    Push(u16),
    Pop(u16),
    Branch {
        condition: Option<Flags>,
        offset: i32,
    },
    BranchIfZero {
        negate: bool,
        reg: Reg,
        offset: i32,
    },
    BranchLink(i32),
    BranchExchange(Reg),
    BranchLinkExchange(Reg),
    /// Its table follows it.
    TableBranch {
        halfwords: bool,
        index: Reg,
    },
    /// Only for a core that has the unit.
    Fpu(Fpu),
    DataBarrier,
    MemoryBarrier,
    InstructionBarrier,
    SetMainStack(Reg),
    /// `PRIMASK` is 1 while interrupts are held off.
    ReadMask(Reg),
    WriteMask(Reg),
    DisableInterrupts,
    Undefined,
    Breakpoint(u8),
    WaitForInterrupt,
    Nop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Narrow(u16),
    Wide(u16, u16),
}

impl Encoding {
    pub fn size(self) -> u32 {
        if let Self::Narrow(_) = self { 2 } else { 4 }
    }

    pub fn write_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::Narrow(only) => bytes.extend(only.to_le_bytes()),
            Self::Wide(first, second) => bytes.extend([first.to_le_bytes(), second.to_le_bytes()].as_flattened()),
        }
    }
}

impl Instruction {
    /// The shortest encoding; none if the core has no such instruction.
    pub fn encode(self, isa: Isa) -> Option<Encoding> {
        narrow::encode(self, isa).map(Encoding::Narrow).or_else(|| self.encode_wide(isa))
    }

    pub fn encode_wide(self, isa: Isa) -> Option<Encoding> {
        let is_available = isa == Isa::Thumb2
            || matches!(
                self,
                Self::BranchLink(_)
                    | Self::SetMainStack(_)
                    | Self::ReadMask(_)
                    | Self::WriteMask(_)
                    | Self::MemoryBarrier
                    | Self::DataBarrier
                    | Self::InstructionBarrier
            );
        wide::encode(self).filter(|_| is_available).map(|(first, second)| Encoding::Wide(first as u16, second as u16))
    }

    pub(crate) fn alu(op: Alu, dst: Reg, left: Reg, right: Operand) -> Self {
        Self::Alu { op, dst, left, right, set_flags: false }
    }

    pub(crate) fn copy(dst: Reg, src: Reg) -> Self {
        Self::Move { dst, src: Operand::Reg(src) }
    }

    /// The size with the best choice of registers for the virtual ones.
    pub(crate) fn least_size(mut self, isa: Isa) -> Option<u32> {
        self.visit_registers(isa, |reg, _| *reg = if reg.is_virtual() { Reg(0) } else { *reg });
        self.encode(isa).map(Encoding::size)
    }

    pub(crate) fn exists(self, isa: Isa) -> bool {
        self.least_size(isa).is_some()
    }

    /// If it computes `reg`, a form of it that sets the zero and the negative flag by that value.
    pub(crate) fn testing(self, reg: Reg, isa: Isa) -> Option<Self> {
        let sets_flags = matches!(self.encode(isa), Some(Encoding::Narrow(..0x4400)));
        let (dst, form) = match self {
            Self::Alu { op, dst, left, right, .. } if left != Reg::SP => {
                (dst, Self::Alu { op, dst, left, right, set_flags: true })
            }
            Self::Move { dst, .. } | Self::Shift { dst, .. } | Self::Multiply { dst, .. } if sets_flags => (dst, self),
            Self::Move { dst, src: Operand::Shifted(src, kind, amount) } => {
                (dst, Self::TestingShift { kind, dst, src, amount })
            }
            _ => return None,
        };
        (dst == reg && form.encode(isa).is_some()).then_some(form)
    }

    /// Whether its encodings leave the flags alone.
    pub(crate) fn keeps_flags(self) -> bool {
        matches!(self, Self::Store { .. } | Self::Load { .. } | Self::Move { src: Operand::Reg(_), .. })
    }
}

/// A branch offset as a field of `bits` bits that counts halfwords.
fn halfwords(offset: i32, bits: u32) -> Option<u32> {
    (offset % 2 == 0 && (-(1 << bits)..1 << bits).contains(&offset)).then_some((offset >> 1) as u32 & ((1 << bits) - 1))
}
