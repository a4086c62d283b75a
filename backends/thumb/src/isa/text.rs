//! Instructions in unified assembler syntax, for listings and for checking the encoder against an assembler.

use std::fmt;

use super::{Address, Encoding, Instruction, Operand, Reg, Width};

impl Instruction {
    /// Text that assembles to exactly `encoding`.
    pub fn text(self, encoding: Encoding) -> String {
        use Instruction::*;
        let narrow_flags = if matches!(encoding, Encoding::Narrow(..0x4400)) { "s" } else { "" };
        let wide = if let Encoding::Wide(..) = encoding { ".w" } else { "" };
        let is_plain_immediate = matches!(encoding, Encoding::Wide(first, _) if first & 0xFA00 == 0xF200);
        let suffix = if is_plain_immediate { "w".to_owned() } else { format!("{narrow_flags}{wide}") };
        let target = |offset: i32| format!(".{:+}", offset + 4);
        match self {
            Move { dst, src: Operand::Shifted(src, kind, amount) } => {
                format!("{}{suffix} {dst}, {src}, #{amount}", name(kind))
            }
            Move { dst, src } => format!("mov{suffix} {dst}, {src}"),
            TestingShift { kind, dst, src, amount } => format!("{}s.w {dst}, {src}, #{amount}", name(kind)),
            MoveNot { dst, src } => format!("mvn{suffix} {dst}, {src}"),
            Alu { op, dst, left, right, set_flags: true } => format!("{}s{wide} {dst}, {left}, {right}", name(op)),
            Alu { op: super::Alu::Orn, dst, left, right, .. } => format!("orn {dst}, {left}, {right}"),
            Alu { op, dst, right, .. } if matches!(encoding, Encoding::Narrow(0x4400..0x4500)) => {
                format!("{} {dst}, {right}", name(op))
            }
            Alu { op, dst, left, right, .. } => format!("{}{suffix} {dst}, {left}, {right}", name(op)),
            Shift { kind, dst, left, amount } => format!("{}{suffix} {dst}, {left}, {amount}", name(kind)),
            Compare { op, left, right } => format!("{}{wide} {left}, {right}", name(op)),
            Multiply { dst, right, .. } if wide.is_empty() => format!("muls {dst}, {right}, {dst}"),
            Multiply { dst, left, right } => format!("mul {dst}, {left}, {right}"),
            MultiplyAdd { subtract, dst, left, right, addend } => {
                format!("{} {dst}, {left}, {right}, {addend}", if subtract { "mls" } else { "mla" })
            }
            MultiplyLong { signed, low, high, left, right } => {
                format!("{}mull {low}, {high}, {left}, {right}", sign(signed))
            }
            Accumulate { signed, sum: [low, high], left, right, .. } => {
                format!("{}mlal {low}, {high}, {left}, {right}", sign(signed))
            }
            Divide { signed, dst, left, right } => format!("{}div {dst}, {left}, {right}", sign(signed)),
            Extend { from, dst, src } => {
                format!("{}xt{}{wide} {dst}, {src}", sign(from.is_signed()), size_letter(from))
            }
            Extract { dst, src, lowest, width } => format!("ubfx {dst}, {src}, #{lowest}, #{width}"),
            Saturate { signed, dst, src, bits } => format!("{}sat {dst}, #{bits}, {src}", sign(signed)),
            Load { width, dst, address } => {
                format!("ldr{}{}{wide} {dst}, {address}", if width.is_signed() { "s" } else { "" }, size_letter(width))
            }
            Store { width, src, address } => format!("str{}{wide} {src}, {address}", size_letter(width)),
            Advance { is_load, data, base } => format!("{}mia {base}!, {{{data}}}", if is_load { "ld" } else { "st" }),
            Pair { is_load, data: [low, high], base, offset } => {
                format!("{}rd {low}, {high}, [{base}, #{offset}]", if is_load { "ld" } else { "st" })
            }
            Push(registers) => format!("push{wide} {}", list(registers)),
            Pop(registers) => format!("pop{wide} {}", list(registers)),
            Branch { condition, offset } => {
                let size = if wide.is_empty() { ".n" } else { wide };
                format!("b{}{size} {}", condition.map_or("", |condition| condition.code().1), target(offset))
            }
            BranchIfZero { negate, reg, offset } => {
                format!("cb{}z {reg}, {}", if negate { "n" } else { "" }, target(offset))
            }
            BranchLink(offset) => format!("bl {}", target(offset)),
            BranchExchange(reg) => format!("bx {reg}"),
            BranchLinkExchange(reg) => format!("blx {reg}"),
            TableBranch { halfwords: true, index } => format!("tbh [pc, {index}, lsl #1]"),
            TableBranch { index, .. } => format!("tbb [pc, {index}]"),
            Fpu(instruction) => instruction.to_string(),
            DataBarrier => "dsb sy".to_owned(),
            InstructionBarrier => "isb sy".to_owned(),
            MemoryBarrier => "dmb sy".to_owned(),
            ReadMask(reg) => format!("mrs {reg}, primask"),
            WriteMask(reg) => format!("msr primask, {reg}"),
            DisableInterrupts => "cpsid i".to_owned(),
            SetMainStack(reg) => format!("msr msp, {reg}"),
            Undefined => "udf #0".to_owned(),
            Breakpoint(code) => format!("bkpt {code:#x}"),
            WaitForInterrupt => "wfi".to_owned(),
            Nop => "nop".to_owned(),
        }
    }
}

pub(super) fn name(op: impl fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

fn sign(is_signed: bool) -> char {
    if is_signed { 's' } else { 'u' }
}

fn size_letter(width: Width) -> &'static str {
    ["b", "h", ""][width.bytes().ilog2() as usize]
}

fn list(registers: u16) -> String {
    let names: Vec<String> = Reg::all_in(registers).map(|reg| reg.to_string()).collect();
    format!("{{{}}}", names.join(", "))
}

impl fmt::Display for Reg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            12..16 => formatter.write_str(["ip", "sp", "lr", "pc"][self.index() - 12]),
            number => write!(formatter, "{}{number}", if self.is_virtual() { 'v' } else { 'r' }),
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Reg(reg) => reg.fmt(formatter),
            Self::Imm(value @ ..0x1000) => write!(formatter, "#{value}"),
            Self::Imm(value) => write!(formatter, "#{value:#x}"),
            Self::Shifted(reg, kind, amount) => write!(formatter, "{reg}, {} #{amount}", name(kind)),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Offset(base, offset) => write!(formatter, "[{base}, #{offset}]"),
            Self::Indexed(base, index, 0) => write!(formatter, "[{base}, {index}]"),
            Self::Indexed(base, index, shift) => write!(formatter, "[{base}, {index}, lsl #{shift}]"),
        }
    }
}
