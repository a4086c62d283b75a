//! Thumb instructions as data. The encoder is the one authority on which operands a core accepts.

mod fpu;
mod narrow;
mod text;
mod wide;

use clef_ir::Condition;

pub use self::fpu::{Fpu, FpuBinary, FpuUnary, Single};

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
        condition: Option<Condition>,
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

/// How an instruction uses a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    /// Read after the result is first written, so the two cannot share a register.
    LateUse,
    Def,
    /// Written before all operands are read.
    EarlyDef,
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

    /// The destination and first operand, which the shortest form needs to be one register.
    pub(crate) fn tie(self) -> Option<(Reg, Reg)> {
        match self {
            Self::Alu { op: Alu::Add | Alu::Sub | Alu::Rsb, right: Operand::Reg(_) | Operand::Imm(0..8), .. } => None,
            Self::Alu { dst, left, right: Operand::Reg(_) | Operand::Imm(_), .. } => Some((dst, left)),
            Self::Shift { dst, left, .. } | Self::Multiply { dst, left, .. } => Some((dst, left)),
            _ => None,
        }
    }

    /// The same with its operands exchanged, where that means the same.
    pub(crate) fn commuted(self) -> Option<Self> {
        match self {
            Self::Alu { op, dst, left, right: Operand::Reg(right), set_flags } if op.is_commutative() => {
                Some(Self::Alu { op, dst, left: right, right: Operand::Reg(left), set_flags })
            }
            Self::Multiply { dst, left, right } => Some(Self::Multiply { dst, left: right, right: left }),
            _ => None,
        }
    }

    /// Whether this encoding sets the zero flag by the value that it gives `reg`.
    pub(crate) fn tests(self, reg: Reg, isa: Isa) -> bool {
        let Some(Encoding::Narrow(bits)) = self.encode(isa) else { return false };
        let sets_flags = bits < 0x4400;
        let gives = matches!(self, Self::Move { dst, .. } | Self::Alu { dst, .. } | Self::Shift { dst, .. } | Self::Multiply { dst, .. } if dst == reg);
        sets_flags && gives
    }

    /// Whether its encodings leave the flags alone.
    pub(crate) fn keeps_flags(self) -> bool {
        matches!(self, Self::Store { .. } | Self::Load { .. } | Self::Move { src: Operand::Reg(_), .. })
    }

    /// Uses come before definitions.
    pub(crate) fn visit_registers(&mut self, isa: Isa, mut visit: impl FnMut(&mut Reg, Role)) {
        // Without three-operand forms, the first operand is copied to the destination before the second is read.
        let second = if isa == Isa::Thumb1 && self.tie().is_some() && self.commuted().is_none() {
            Role::LateUse
        } else {
            Role::Use
        };
        let (uses, defs): ([Option<&mut Reg>; 3], [Option<&mut Reg>; 2]) = match self {
            Self::Accumulate { sum, addend, left, right, .. } => {
                let operands =
                    addend.iter_mut().zip([Role::Use; 2]).chain([(left, Role::LateUse), (right, Role::LateUse)]);
                return operands.chain(sum.iter_mut().zip([Role::Def; 2])).for_each(|(reg, role)| visit(reg, role));
            }
            // The stack pointer is not the allocator's.
            Self::Move { dst, src: Operand::Reg(Reg::SP) } => ([None, None, None], [Some(dst), None]),
            Self::Move { dst: Reg::SP, src } => ([src.register(), None, None], [None, None]),
            Self::Move { dst, src } | Self::MoveNot { dst, src } => ([src.register(), None, None], [Some(dst), None]),
            Self::Alu { dst, left, right, .. } => ([Some(left), right.register(), None], [Some(dst), None]),
            Self::Shift { dst, left, amount: right, .. }
            | Self::Multiply { dst, left, right }
            | Self::Divide { dst, left, right, .. } => ([Some(left), Some(right), None], [Some(dst), None]),
            Self::Compare { left, right, .. } => ([Some(left), right.register(), None], [None, None]),
            Self::MultiplyAdd { dst, left, right, addend, .. } => {
                ([Some(left), Some(right), Some(addend)], [Some(dst), None])
            }
            Self::MultiplyLong { low, high, left, right, .. } => {
                ([Some(left), Some(right), None], [Some(low), Some(high)])
            }
            Self::Extend { dst, src, .. } | Self::Extract { dst, src, .. } => {
                ([Some(src), None, None], [Some(dst), None])
            }
            Self::Load { dst, address, .. } => (address.registers(None), [Some(dst), None]),
            Self::Store { src, address, .. } => (address.registers(Some(src)), [None, None]),
            Self::BranchExchange(reg)
            | Self::BranchLinkExchange(reg)
            | Self::SetMainStack(reg)
            | Self::WriteMask(reg) => ([Some(reg), None, None], [None, None]),
            Self::Fpu(Fpu::MoveIn { src, .. }) => ([Some(src), None, None], [None, None]),
            Self::Fpu(Fpu::MoveOut { dst, .. }) | Self::ReadMask(dst) => ([None, None, None], [Some(dst), None]),
            _ => return,
        };
        uses.into_iter()
            .zip([Role::Use, second, Role::Use])
            .filter_map(|(reg, role)| Some((reg?, role)))
            .for_each(|(reg, role)| visit(reg, role));
        defs.into_iter().flatten().for_each(|reg| visit(reg, Role::Def));
    }
}

impl Operand {
    fn register(&mut self) -> Option<&mut Reg> {
        match self {
            Self::Reg(reg) | Self::Shifted(reg, ..) => Some(reg),
            Self::Imm(_) => None,
        }
    }
}

impl Address {
    fn registers<'a>(&'a mut self, also: Option<&'a mut Reg>) -> [Option<&'a mut Reg>; 3] {
        match self {
            Self::Offset(base, _) => [Some(base), also, None],
            Self::Indexed(base, index, _) => [Some(base), Some(index), also],
        }
    }
}

/// The encoding and the suffix of a condition.
fn condition_code(condition: Condition) -> (u32, &'static str) {
    match condition {
        Condition::Equal => (0, "eq"),
        Condition::NotEqual => (1, "ne"),
        Condition::AboveOrEqual => (2, "hs"),
        Condition::Below => (3, "lo"),
        Condition::Above => (8, "hi"),
        Condition::BelowOrEqual => (9, "ls"),
        Condition::GreaterOrEqual => (10, "ge"),
        Condition::Less => (11, "lt"),
        Condition::Greater => (12, "gt"),
        Condition::LessOrEqual => (13, "le"),
    }
}

/// A branch offset as a field of `bits` bits that counts halfwords.
fn halfwords(offset: i32, bits: u32) -> Option<u32> {
    (offset % 2 == 0 && (-(1 << bits)..1 << bits).contains(&offset)).then_some((offset >> 1) as u32 & ((1 << bits) - 1))
}
