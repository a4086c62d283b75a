//! The 32-bit encodings (ARMv7-M Architecture Reference Manual, A5.3), as their two halfwords.

use super::{Address, Alu, Comparison, Instruction, Operand, Reg, Width, halfwords};

type Halves = (u32, u32);

pub(super) fn encode(instruction: Instruction) -> Option<Halves> {
    use Instruction::*;
    Some(match instruction {
        Move { dst, src } => data_processing(super::Alu::Orr, false, dst, Reg::PC, src).or_else(|| match src {
            Operand::Imm(value @ ..0x1_0000) => Some(split_immediate(0xF240 | value >> 12, dst, value & 0xFFF)),
            _ => None,
        })?,
        TestingShift { kind, dst, src, amount } => {
            data_processing(super::Alu::Orr, true, dst, Reg::PC, Operand::Shifted(src, kind, amount))?
        }
        MoveNot { dst, src } => data_processing(super::Alu::Orn, false, dst, Reg::PC, src)?,
        Alu { op, dst, left, right, set_flags } => {
            data_processing(op, set_flags, dst, left, right).or_else(|| match (op, right) {
                (super::Alu::Add, Operand::Imm(value @ ..0x1000)) if !set_flags => {
                    Some(split_immediate(0xF200 | left.0, dst, value))
                }
                (super::Alu::Sub, Operand::Imm(value @ ..0x1000)) if !set_flags => {
                    Some(split_immediate(0xF2A0 | left.0, dst, value))
                }
                _ => None,
            })?
        }
        Compare { op, left, right } => data_processing(comparison_opcode(op), true, Reg::PC, left, right)?,
        Shift { kind, dst, left, amount } => (0xFA00 | (kind as u32) << 5 | left.0, 0xF000 | dst.0 << 8 | amount.0),
        Multiply { dst, left, right } => (0xFB00 | left.0, 0xF000 | dst.0 << 8 | right.0),
        MultiplyAdd { subtract, dst, left, right, addend } => {
            (0xFB00 | left.0, addend.0 << 12 | dst.0 << 8 | u32::from(subtract) << 4 | right.0)
        }
        MultiplyLong { signed, low, high, left, right } => {
            (0xFB80 | u32::from(!signed) << 5 | left.0, low.0 << 12 | high.0 << 8 | right.0)
        }
        Accumulate { signed, sum, addend, left, right } if sum == addend => {
            (0xFBC0 | u32::from(!signed) << 5 | left.0, sum[0].0 << 12 | sum[1].0 << 8 | right.0)
        }
        Divide { signed, dst, left, right } => {
            (0xFB90 | u32::from(!signed) << 5 | left.0, 0xF0F0 | dst.0 << 8 | right.0)
        }
        Extend { from, dst, src } if from != Width::Word => (
            0xFA0F | u32::from(from.bytes() == 1) << 6 | u32::from(!from.is_signed()) << 4,
            0xF080 | dst.0 << 8 | src.0,
        ),
        Extract { dst, src, lowest, width } if width > 0 && lowest + width <= 32 => {
            (0xF3C0 | src.0, split_amount(lowest) | dst.0 << 8 | u32::from(width - 1))
        }
        Saturate { signed: true, dst, src, bits: bits @ 1..=32 } => (0xF300 | src.0, dst.0 << 8 | u32::from(bits - 1)),
        Saturate { signed: false, dst, src, bits: bits @ 0..32 } => (0xF380 | src.0, dst.0 << 8 | u32::from(bits)),
        Load { width, dst, address } => access(true, width, dst, address)?,
        Store { width, src, address } if !width.is_signed() => access(false, width, src, address)?,
        Pair { is_load, data: [low, high], base, offset: offset @ -1020..=1020 }
            if offset % 4 == 0 && (!is_load || low != high) && base != Reg::PC =>
        {
            let direction = u32::from(offset >= 0) << 7;
            (
                0xE940 | direction | u32::from(is_load) << 4 | base.0,
                low.0 << 12 | high.0 << 8 | (offset.unsigned_abs() / 4),
            )
        }
        Push(registers) if registers.count_ones() > 1 => (0xE92D, registers.into()),
        Pop(registers) if registers.count_ones() > 1 => (0xE8BD, registers.into()),
        Branch { condition: Some(condition), offset } => {
            let field = halfwords(offset, 20)?;
            let (sign, second, first) = (field >> 19, field >> 18 & 1, field >> 17 & 1);
            (
                0xF000 | sign << 10 | condition.code().0 << 6 | field >> 11 & 0x3F,
                0x8000 | first << 13 | second << 11 | field & 0x7FF,
            )
        }
        Branch { condition: None, offset } => clef_image::long_branch(false, offset)?,
        BranchLink(offset) => clef_image::long_branch(true, offset)?,
        TableBranch { halfwords, index } => (0xE8DF, 0xF000 | u32::from(halfwords) << 4 | index.0),
        Fpu(instruction) => instruction.encode()?,
        DataBarrier => (0xF3BF, 0x8F4F),
        InstructionBarrier => (0xF3BF, 0x8F6F),
        MemoryBarrier => (0xF3BF, 0x8F5F),
        ReadMask(dst) => (0xF3EF, 0x8010 | dst.0 << 8),
        WriteMask(src) => (0xF380 | src.0, 0x8810),
        SetMainStack(src) => (0xF380 | src.0, 0x8808),
        _ => return None,
    })
}

fn comparison_opcode(op: Comparison) -> Alu {
    match op {
        Comparison::Cmp => Alu::Sub,
        Comparison::Cmn => Alu::Add,
        Comparison::Tst => Alu::And,
    }
}

/// A move is an `ORR` of the PC's number, and a comparison has that number as its destination.
fn data_processing(op: Alu, set_flags: bool, dst: Reg, left: Reg, right: Operand) -> Option<Halves> {
    let common = (op as u32) << 5 | u32::from(set_flags) << 4 | left.0;
    match right {
        Operand::Imm(value) => Some(split_immediate(0xF000 | common, dst, modified_immediate(value)?)),
        Operand::Reg(right) => Some((0xEA00 | common, dst.0 << 8 | right.0)),
        Operand::Shifted(right, kind, amount @ 1..32) => {
            Some((0xEA00 | common, split_amount(amount) | dst.0 << 8 | (kind as u32) << 4 | right.0))
        }
        Operand::Shifted(..) => None,
    }
}

/// The 12 bits that expand to `value`: a byte, a byte repeated, or a byte with its top bit set, rotated (A5.3.2).
fn modified_immediate(value: u32) -> Option<u32> {
    let patterns = [0x0000_0001, 0x0001_0001, 0x0100_0100, 0x0101_0101];
    let repeated = (0..).zip(patterns).find(|&(_, pattern)| value.is_multiple_of(pattern) && value / pattern <= 0xFF);
    if let Some((index, pattern)) = repeated {
        return Some((index << 8) | (value / pattern));
    }
    let rotation = value.leading_zeros() + 8;
    let byte = value.rotate_left(rotation);
    (byte <= 0xFF).then_some(rotation << 7 | byte & 0x7F)
}

fn split_immediate(first: u32, dst: Reg, field: u32) -> Halves {
    (first | (field >> 11) << 10, (field >> 8 & 7) << 12 | dst.0 << 8 | field & 0xFF)
}

fn split_amount(amount: u8) -> u32 {
    u32::from(amount >> 2) << 12 | u32::from(amount & 3) << 6
}

fn access(is_load: bool, width: Width, data: Reg, address: Address) -> Option<Halves> {
    let first = 0xF800 | u32::from(width.is_signed()) << 8 | width.bytes().ilog2() << 5 | u32::from(is_load) << 4;
    match address {
        Address::Offset(base, offset @ 0..0x1000) => Some((first | 0x80 | base.0, data.0 << 12 | offset as u32)),
        // A literal has twelve bits in both directions.
        Address::Offset(Reg::PC, offset @ -0xFFF..0) => Some((first | Reg::PC.0, data.0 << 12 | offset.unsigned_abs())),
        Address::Offset(base, offset @ -0xFF..0) => {
            Some((first | base.0, data.0 << 12 | 0xC00 | offset.unsigned_abs()))
        }
        Address::Indexed(base, index, shift @ 0..4) => {
            Some((first | base.0, data.0 << 12 | u32::from(shift) << 4 | index.0))
        }
        _ => None,
    }
}
