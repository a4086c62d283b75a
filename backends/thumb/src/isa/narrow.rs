//! The 16-bit encodings (ARMv7-M Architecture Reference Manual, A5.2).

use super::{Address, Alu, Comparison, Instruction, Isa, Operand, Reg, Shift, Width, halfwords};

pub(super) fn encode(instruction: Instruction, isa: Isa) -> Option<u16> {
    use Instruction::*;
    let bits = match instruction {
        Move { dst, src: Operand::Reg(src) } => any_registers(0x4600, dst, src),
        Move { dst, src: Operand::Imm(value) } => 0x2000 | low(dst)? << 8 | scaled(value, 1, 8)?,
        Move { dst, src: Operand::Shifted(src, kind, amount @ 1..32) } if kind != super::Shift::Ror => {
            (kind as u32) << 11 | u32::from(amount) << 6 | low(src)? << 3 | low(dst)?
        }
        MoveNot { dst, src: Operand::Reg(src) } => two_registers(15, dst, src)?,
        Alu { op, dst, left, right: Operand::Imm(value), set_flags } => {
            with_immediate(op, dst, left, value, set_flags)?
        }
        Alu { op, dst, left, right: Operand::Reg(right), set_flags } => with_register(op, dst, left, right, set_flags)?,
        Shift { kind, dst, left, amount } if dst == left => two_registers(shift_opcode(kind), dst, amount)?,
        Compare { op: Comparison::Cmp, left, right: Operand::Imm(value) } => {
            0x2800 | low(left)? << 8 | scaled(value, 1, 8)?
        }
        Compare { op, left, right: Operand::Reg(right) } => match op {
            Comparison::Cmp => two_registers(10, left, right).unwrap_or(any_registers(0x4500, left, right)),
            Comparison::Cmn => two_registers(11, left, right)?,
            Comparison::Tst => two_registers(8, left, right)?,
        },
        Multiply { dst, left, right } if dst == left => two_registers(13, dst, right)?,
        Extend { from, dst, src } => {
            let opcode = [Width::SignedHalf, Width::SignedByte, Width::Half, Width::Byte]
                .iter()
                .position(|&width| width == from)?;
            0xB200 | (opcode as u32) << 6 | low(src)? << 3 | low(dst)?
        }
        Load { width, dst, address } => access(true, width, low(dst)?, address)?,
        Store { width, src, address } if !width.is_signed() => access(false, width, low(src)?, address)?,
        Advance { is_load, data, base } if data != base => {
            0xC000 | u32::from(is_load) << 11 | low(base)? << 8 | 1 << low(data)?
        }
        Push(registers) => 0xB400 | register_list(registers, Reg::LR)?,
        Pop(registers) => 0xBC00 | register_list(registers, Reg::PC)?,
        Branch { condition: Some(condition), offset } => 0xD000 | condition.code().0 << 8 | halfwords(offset, 8)?,
        Branch { condition: None, offset } => 0xE000 | halfwords(offset, 11)?,
        BranchIfZero { negate, reg, offset } if isa == Isa::Thumb2 => {
            let distance = scaled(offset.try_into().ok()?, 2, 6)?;
            0xB100 | u32::from(negate) << 11 | (distance >> 5) << 9 | (distance & 31) << 3 | low(reg)?
        }
        BranchExchange(target) => 0x4700 | target.0 << 3,
        BranchLinkExchange(target) => 0x4780 | target.0 << 3,
        Undefined => 0xDE00,
        Breakpoint(code) => 0xBE00 | u32::from(code),
        WaitForInterrupt => 0xBF30,
        DisableInterrupts => 0xB672,
        Nop => 0xBF00,
        _ => return None,
    };
    Some(bits as u16)
}

fn low(reg: Reg) -> Option<u32> {
    reg.is_low().then_some(reg.0)
}

/// `value` as a field of `bits` bits that counts in units of `unit`.
fn scaled(value: u32, unit: u32, bits: u32) -> Option<u32> {
    (value.is_multiple_of(unit) && value / unit < 1 << bits).then_some(value / unit)
}

fn two_registers(opcode: u32, first: Reg, second: Reg) -> Option<u32> {
    Some(0x4000 | opcode << 6 | low(second)? << 3 | low(first)?)
}

fn any_registers(base: u32, first: Reg, second: Reg) -> u32 {
    base | (first.0 >> 3) << 7 | second.0 << 3 | first.0 & 7
}

fn shift_opcode(kind: Shift) -> u32 {
    match kind {
        Shift::Lsl => 2,
        Shift::Lsr => 3,
        Shift::Asr => 4,
        Shift::Ror => 7,
    }
}

fn with_immediate(op: Alu, dst: Reg, left: Reg, value: u32, set_flags: bool) -> Option<u32> {
    let subtracts = u32::from(op == Alu::Sub);
    Some(match op {
        Alu::Add | Alu::Sub if dst == Reg::SP && left == Reg::SP && !set_flags => {
            0xB000 | subtracts << 7 | scaled(value, 4, 7)?
        }
        Alu::Add if left == Reg::SP && !set_flags => 0xA800 | low(dst)? << 8 | scaled(value, 4, 8)?,
        Alu::Add | Alu::Sub if dst == left => 0x3000 | subtracts << 11 | low(dst)? << 8 | scaled(value, 1, 8)?,
        Alu::Add | Alu::Sub => 0x1C00 | subtracts << 9 | scaled(value, 1, 3)? << 6 | low(left)? << 3 | low(dst)?,
        Alu::Rsb if value == 0 => two_registers(9, dst, left)?,
        _ => return None,
    })
}

fn with_register(op: Alu, dst: Reg, left: Reg, right: Reg, set_flags: bool) -> Option<u32> {
    let opcode = match op {
        Alu::Add | Alu::Sub if dst.is_low() && left.is_low() && right.is_low() => {
            return Some(0x1800 | u32::from(op == Alu::Sub) << 9 | right.0 << 6 | left.0 << 3 | dst.0);
        }
        _ if dst != left => return None,
        Alu::Add => return (!set_flags).then(|| any_registers(0x4400, dst, right)),
        Alu::And => 0,
        Alu::Eor => 1,
        Alu::Adc => 5,
        Alu::Sbc => 6,
        Alu::Orr => 12,
        Alu::Bic => 14,
        Alu::Orn | Alu::Sub | Alu::Rsb => return None,
    };
    two_registers(opcode, dst, right)
}

fn access(is_load: bool, width: Width, data: u32, address: Address) -> Option<u32> {
    let load = u32::from(is_load);
    Some(match (address, width) {
        (Address::Indexed(base, index, 0), _) => {
            let opcode = match width {
                Width::Word => load << 2,
                Width::Half => load << 2 | 1,
                Width::Byte => load << 2 | 2,
                Width::SignedByte => 3,
                Width::SignedHalf => 7,
            };
            0x5000 | opcode << 9 | low(index)? << 6 | low(base)? << 3 | data
        }
        (Address::Offset(Reg::PC, offset), Width::Word) if is_load => {
            0x4800 | data << 8 | scaled(offset.try_into().ok()?, 4, 8)?
        }
        (Address::Offset(Reg::SP, offset), Width::Word) => {
            0x9000 | load << 11 | data << 8 | scaled(offset.try_into().ok()?, 4, 8)?
        }
        (Address::Offset(base, offset), Width::Word | Width::Byte | Width::Half) => {
            let opcode = match width {
                Width::Word => 0x6000,
                Width::Byte => 0x7000,
                _ => 0x8000,
            };
            opcode | load << 11 | scaled(offset.try_into().ok()?, width.bytes(), 5)? << 6 | low(base)? << 3 | data
        }
        _ => return None,
    })
}

/// The low registers, and one more as bit 8.
fn register_list(registers: u16, extra: Reg) -> Option<u32> {
    (registers != 0 && registers & !extra.bit() <= 0xFF)
        .then(|| u32::from(registers & 0xFF) | u32::from(registers & extra.bit() != 0) << 8)
}
