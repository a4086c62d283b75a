//! The single-precision instructions that FPv4 and FPv5 share (ARMv7-M Architecture Reference Manual, A6.4 and A6.6).

use std::fmt;

use super::Reg;

/// One of `s0` to `s31`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Single(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FpuBinary {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FpuUnary {
    SquareRoot,
    FromSigned,
    FromUnsigned,
    /// These round towards zero, and saturate.
    ToSigned,
    ToUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fpu {
    MoveIn {
        dst: Single,
        src: Reg,
    },
    MoveOut {
        dst: Reg,
        src: Single,
    },
    Binary {
        op: FpuBinary,
        dst: Single,
        left: Single,
        right: Single,
    },
    Unary {
        op: FpuUnary,
        dst: Single,
        src: Single,
    },
    Compare {
        left: Single,
        right: Single,
    },
    /// Copies the FPU's flags to the core's.
    ReadFlags,
}

impl Fpu {
    pub(super) fn encode(self) -> Option<(u32, u32)> {
        let bits = match self {
            Self::MoveIn { dst, src } => 0xEE00_0A10 | dst.field(16, 7)? | src.0 << 12,
            Self::MoveOut { dst, src } => 0xEE10_0A10 | src.field(16, 7)? | dst.0 << 12,
            Self::Binary { op, dst, left, right } => op.opcode() | left.field(16, 7)? | operands(dst, right)?,
            Self::Unary { op, dst, src } => op.opcode_and_name().0 | operands(dst, src)?,
            Self::Compare { left, right } => 0xEEB4_0A40 | operands(left, right)?,
            Self::ReadFlags => 0xEEF1_FA10,
        };
        Some((bits >> 16, bits & 0xFFFF))
    }
}

fn operands(first: Single, last: Single) -> Option<u32> {
    Some(first.field(12, 22)? | last.field(0, 5)?)
}

impl Single {
    /// The lowest bit of the number stands apart from the other four.
    fn field(self, upper: u32, lowest: u32) -> Option<u32> {
        let number = u32::from(self.0);
        (number < 32).then_some((number >> 1) << upper | (number & 1) << lowest)
    }
}

impl FpuBinary {
    fn opcode(self) -> u32 {
        match self {
            Self::Add => 0xEE30_0A00,
            Self::Sub => 0xEE30_0A40,
            Self::Mul => 0xEE20_0A00,
            Self::Div => 0xEE80_0A00,
        }
    }
}

impl FpuUnary {
    fn opcode_and_name(self) -> (u32, &'static str) {
        match self {
            Self::SquareRoot => (0xEEB1_0AC0, "vsqrt.f32"),
            Self::FromSigned => (0xEEB8_0AC0, "vcvt.f32.s32"),
            Self::FromUnsigned => (0xEEB8_0A40, "vcvt.f32.u32"),
            Self::ToSigned => (0xEEBD_0AC0, "vcvt.s32.f32"),
            Self::ToUnsigned => (0xEEBC_0AC0, "vcvt.u32.f32"),
        }
    }
}

impl fmt::Display for Fpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MoveIn { dst, src } => write!(formatter, "vmov {dst}, {src}"),
            Self::MoveOut { dst, src } => write!(formatter, "vmov {dst}, {src}"),
            Self::Binary { op, dst, left, right } => {
                write!(formatter, "v{}.f32 {dst}, {left}, {right}", super::text::name(op))
            }
            Self::Unary { op, dst, src } => write!(formatter, "{} {dst}, {src}", op.opcode_and_name().1),
            Self::Compare { left, right } => write!(formatter, "vcmp.f32 {left}, {right}"),
            Self::ReadFlags => formatter.write_str("vmrs APSR_nzcv, fpscr"),
        }
    }
}

impl fmt::Display for Single {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "s{}", self.0)
    }
}
