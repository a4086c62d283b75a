//! GNU `as` must give the encoder's bytes for the text of every instruction that the encoder accepts.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use clef_ir::Condition;
use clef_thumb::isa::{
    Address, Alu, Comparison, Encoding, Flags, Fpu, FpuBinary, FpuUnary, Instruction, Isa, Operand, Reg, Shift, Single,
    Width,
};
use fastrand::Rng;

const SAMPLES: usize = 150_000;

#[test]
fn armv6m_encodings_agree_with_binutils() {
    let left_out = [7, 8, 9, 11, 17, 21, 29, 31, 32, 33, 34, form(Instruction::Nop)];
    let forms = compare(Isa::Thumb1, "cortex-m0");
    assert_eq!(forms, (1..=FORMS).filter(|form| !left_out.contains(form)).collect());
}

#[test]
fn armv7em_encodings_agree_with_binutils() {
    assert_eq!(compare(Isa::Thumb2, "cortex-m4"), (1..=FORMS).collect());
}

#[test]
fn armv8m_encodings_agree_with_binutils() {
    assert_eq!(compare(Isa::Thumb2, "cortex-m33"), (1..=FORMS).collect());
}

#[test]
fn every_modified_immediate_is_accepted() {
    for value in modified_immediates() {
        assert!(exclusive_or(value).encode(Isa::Thumb2).is_some(), "{value:#x}");
    }
}

#[test]
fn branches_reach_exactly_as_far_as_the_architecture_says() {
    let size = |instruction: Instruction| instruction.encode(Isa::Thumb2).map(Encoding::size);
    let conditional = Some(Flags::Negative);
    let limits =
        [(conditional, 8, 2, Some(4)), (conditional, 20, 4, None), (None, 11, 2, Some(4)), (None, 24, 4, None)];
    for (condition, bits, within, beyond) in limits {
        let (lowest, highest) = (-(1 << bits), (1 << bits) - 2);
        let sizes =
            [lowest - 2, lowest, highest, highest + 2].map(|offset| size(Instruction::Branch { condition, offset }));
        assert_eq!(sizes, [beyond, Some(within), Some(within), beyond]);
    }
}

const FORMS: u32 = 34;

/// A new instruction needs a number here, and then the tests above fail until [`random_instruction`] makes it.
fn form(instruction: Instruction) -> u32 {
    use Instruction::*;
    match instruction {
        Move { .. } => 1,
        MoveNot { .. } => 2,
        Alu { .. } => 3,
        Shift { .. } => 4,
        Compare { .. } => 5,
        Multiply { .. } => 6,
        MultiplyAdd { .. } => 7,
        MultiplyLong { .. } => 8,
        Divide { .. } => 9,
        Extend { .. } => 10,
        Extract { .. } => 11,
        Load { .. } => 12,
        Store { .. } => 13,
        Push(_) => 14,
        Pop(_) => 15,
        Branch { .. } => 16,
        BranchIfZero { .. } => 17,
        BranchLink(_) => 18,
        BranchExchange(_) => 19,
        BranchLinkExchange(_) => 20,
        TableBranch { .. } => 21,
        SetMainStack(_) | ReadMask(_) | WriteMask(_) => 22,
        Undefined => 23,
        Breakpoint(_) => 24,
        WaitForInterrupt => 25,
        Nop => 26,
        DataBarrier | MemoryBarrier | DisableInterrupts => 27,
        InstructionBarrier => 28,
        Fpu(_) => 29,
        Advance { .. } => 30,
        Pair { .. } => 31,
        Accumulate { .. } => 32,
        TestingShift { .. } => 33,
        Saturate { .. } => 34,
    }
}

/// Gives the forms that it compared.
fn compare(isa: Isa, cpu: &str) -> BTreeSet<u32> {
    let mut rng = Rng::with_seed(1);
    let random = std::iter::repeat_with(|| random_instruction(&mut rng)).take(SAMPLES);
    let (mut forms, mut cases) = (BTreeSet::new(), BTreeSet::new());
    for instruction in random.chain(modified_immediates().map(exclusive_or)) {
        if isa == Isa::Thumb1 && is_assembled_as_for_armv4t(instruction) {
            continue;
        }
        for encoding in [instruction.encode(isa), instruction.encode_wide(isa)].into_iter().flatten() {
            let mut bytes = Vec::new();
            encoding.write_to(&mut bytes);
            forms.insert(form(instruction));
            cases.insert((instruction.text(encoding), bytes));
        }
    }
    let assembled = assemble(cases.iter().map(|case| &case.0[..]), cpu);
    let mut rest = &assembled[..];
    let mismatch = |(text, bytes): &(String, Vec<u8>)| {
        let expected = rest.split_off(..bytes.len()).unwrap_or_default();
        (expected != bytes).then(|| format!("{text}: {bytes:02x?}, and `as` gives {expected:02x?}"))
    };
    let mismatches: Vec<String> = cases.iter().filter_map(mismatch).take(20).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(rest.len() <= 2, "only padding may follow");
    forms
}

/// For a Cortex-M0, `as` holds `BL` to 4 MB and writes `NOP` as a move. The other cores check those same encodings.
fn is_assembled_as_for_armv4t(instruction: Instruction) -> bool {
    match instruction {
        Instruction::BranchLink(offset) => offset.unsigned_abs() >= 1 << 22,
        other => other == Instruction::Nop,
    }
}

fn assemble<'a>(lines: impl Iterator<Item = &'a str>, cpu: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let source: Vec<&str> =
        [".syntax unified", ".thumb", ".fpu fpv4-sp-d16", ".balign 4"].into_iter().chain(lines).chain([""]).collect();
    fs::write(folder.path().join("code.s"), source.join("\n")).expect("the folder is writable");
    let run = |tool: &str, arguments: &[&str]| {
        let output = Command::new(tool).args(arguments).current_dir(&folder).output().expect("run scripts/setup");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{errors:.1000}");
    };
    run("arm-none-eabi-as", &[&format!("-mcpu={cpu}"), "code.s", "-o", "code.o"]);
    run("arm-none-eabi-objcopy", &["-O", "binary", "code.o", "code.bin"]);
    fs::read(folder.path().join("code.bin")).expect("objcopy wrote it")
}

fn exclusive_or(value: u32) -> Instruction {
    Instruction::Alu { op: Alu::Eor, dst: Reg(1), left: Reg(2), right: Operand::Imm(value), set_flags: false }
}

/// All that `ThumbExpandImm` gives.
fn modified_immediates() -> impl Iterator<Item = u32> {
    let repeated = (0..=255).flat_map(|byte| [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].map(|pattern| byte * pattern));
    let rotated = (128..=255u32).flat_map(|byte| (8..32).map(move |rotation| byte.rotate_right(rotation)));
    repeated.chain(rotated)
}

/// The stack pointer and the PC stand only where the back end puts them. Other operands may not fit.
fn random_instruction(rng: &mut Rng) -> Instruction {
    use Instruction as I;
    let [dst, other, right, addend] = [(); 4].map(|()| register(rng));
    let left = if rng.bool() { dst } else { other };
    let (flag, offset) =
        (rng.bool(), if rng.bool() { number(rng) as i32 } else { (number(rng) as i32).wrapping_neg() });
    let width = pick(rng, &[Width::Byte, Width::SignedByte, Width::Half, Width::SignedHalf, Width::Word]);
    let saved = rng.u16(..) & pick(rng, &[0xFF, 0x1FFF, 0x0110]);
    let stack_op = pick(rng, &[Alu::Add, Alu::Sub]);
    let on_stack = |dst, right| I::Alu { op: stack_op, dst, left: Reg::SP, right, set_flags: false };
    match rng.u32(..48) {
        47 => I::Saturate { signed: flag, dst, src: right, bits: rng.u8(..34) },
        46 => I::TestingShift { kind: shift(rng), dst, src: right, amount: rng.u8(..=32) },
        45 if dst != addend => I::Accumulate { signed: flag, sum: [dst, addend], addend: [dst, addend], left, right },
        43 => I::Advance { is_load: flag, data: dst, base: other },
        44 => I::Pair { is_load: flag, data: [dst, right], base: pick(rng, &[other, Reg::SP]), offset },
        0 | 1 => I::Move { dst, src: operand(rng) },
        2 => I::MoveNot { dst, src: operand(rng) },
        3..12 => I::Alu { op: operation(rng), dst, left, right: operand(rng), set_flags: flag },
        12 => on_stack(if flag { Reg::SP } else { dst }, Operand::Imm(number(rng))),
        13 if flag => I::Move { dst, src: Operand::Reg(Reg::SP) },
        13 => I::Alu { op: Alu::Add, dst: Reg::SP, left: Reg::SP, right: Operand::Reg(right), set_flags: false },
        14 => I::Shift { kind: shift(rng), dst, left, amount: right },
        15 | 16 => {
            let op = pick(rng, &[Comparison::Cmp, Comparison::Cmn, Comparison::Tst]);
            I::Compare { op, left, right: operand(rng) }
        }
        17 => I::Multiply { dst, left, right },
        18 => I::MultiplyAdd { subtract: flag, dst, left, right, addend },
        19 if dst != addend => I::MultiplyLong { signed: flag, low: dst, high: addend, left, right },
        19 | 20 => I::Divide { signed: flag, dst, left, right },
        21 => I::Extend { from: width, dst, src: right },
        22 => I::Extract { dst, src: right, lowest: rng.u8(..34), width: rng.u8(..34) },
        23..26 => I::Load { width, dst, address: address(rng, offset) },
        26 => I::Load { width: Width::Word, dst, address: Address::Offset(Reg::PC, offset) },
        27..30 => I::Store { width, src: dst, address: address(rng, offset) },
        30 => I::Push(saved | if flag { Reg::LR.bit() } else { 0 }),
        31 => I::Pop(saved | pick(rng, &[0, Reg::LR.bit(), Reg::PC.bit()])),
        32..35 => I::Branch { condition: flag.then(|| condition(rng)), offset },
        35 => I::BranchIfZero { negate: flag, reg: dst, offset },
        36 => I::BranchLink(offset),
        37 => I::TableBranch { halfwords: flag, index: right },
        38 => pick(
            rng,
            &[
                I::BranchExchange(dst),
                I::BranchLinkExchange(dst),
                I::SetMainStack(dst),
                I::ReadMask(dst),
                I::WriteMask(dst),
            ],
        ),
        39 | 40 => I::Fpu(fpu_instruction(rng)),
        41 => pick(rng, &[I::DataBarrier, I::MemoryBarrier, I::DisableInterrupts, I::InstructionBarrier]),
        _ => pick(rng, &[I::Undefined, I::Breakpoint(offset as u8), I::WaitForInterrupt, I::Nop]),
    }
}

fn fpu_instruction(rng: &mut Rng) -> Fpu {
    use FpuUnary::*;
    let [dst, left, right] = [(); 3].map(|()| Single(rng.u8(..34)));
    let binary = pick(rng, &[FpuBinary::Add, FpuBinary::Sub, FpuBinary::Mul, FpuBinary::Div]);
    let unary = pick(rng, &[SquareRoot, FromSigned, FromUnsigned, ToSigned, ToUnsigned]);
    let choices = [
        Fpu::MoveIn { dst, src: register(rng) },
        Fpu::MoveOut { dst: register(rng), src: right },
        Fpu::Binary { op: binary, dst, left, right },
        Fpu::Unary { op: unary, dst, src: right },
        Fpu::Compare { left, right },
        Fpu::ReadFlags,
    ];
    pick(rng, &choices)
}

fn register(rng: &mut Rng) -> Reg {
    Reg(if rng.u32(..3) > 0 { rng.u32(..8) } else { pick(rng, &[8, 9, 10, 11, 12, 14]) })
}

/// Of any length, and often next to a power of two, where fields end.
fn number(rng: &mut Rng) -> u32 {
    let bits = if rng.bool() { rng.u32(..13) } else { rng.u32(..32) };
    match rng.u32(..4) {
        0 => (1u32 << bits).wrapping_add_signed(pick(rng, &[-4, -2, -1, 0, 1, 2, 4])),
        1 => rng.u32(..256).rotate_left(bits),
        2 => rng.u32(..=1 << bits) & !3,
        _ => rng.u32(..=1 << bits),
    }
}

fn operand(rng: &mut Rng) -> Operand {
    match rng.u32(..5) {
        0 | 1 => Operand::Reg(register(rng)),
        2 | 3 => Operand::Imm(number(rng)),
        _ => Operand::Shifted(register(rng), shift(rng), rng.u8(..=32)),
    }
}

fn address(rng: &mut Rng, offset: i32) -> Address {
    let base = if rng.u32(..5) == 0 { Reg::SP } else { register(rng) };
    if rng.u32(..3) == 0 { Address::Indexed(base, register(rng), rng.u8(..5)) } else { Address::Offset(base, offset) }
}

fn operation(rng: &mut Rng) -> Alu {
    use Alu::*;
    pick(rng, &[And, Bic, Orr, Orn, Eor, Add, Add, Adc, Sbc, Sub, Sub, Rsb])
}

fn shift(rng: &mut Rng) -> Shift {
    pick(rng, &[Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror])
}

fn condition(rng: &mut Rng) -> Flags {
    use Condition::*;
    let all = [Equal, NotEqual, AboveOrEqual, Below, Above, BelowOrEqual, GreaterOrEqual, Less, Greater, LessOrEqual];
    let compared = Flags::Compared(pick(rng, &all));
    pick(rng, &[compared, compared, Flags::Negative, Flags::NotNegative])
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
