//! A switch becomes a table where its cases are dense, and else a search that halves them.

use clef_ir::Condition;

use super::Emitter;
use super::item::{Item, Label};
use crate::isa::{Alu, Comparison, Instruction, Operand, Reg};
use crate::mir::Word;

const FEWEST_TABLE_CASES: usize = 4;
/// A table of more entries is split, so that a literal pool always finds a place within reach.
const LARGEST_TABLE: i64 = 256;
const LONGEST_CHAIN: usize = 4;

#[derive(Clone, Copy)]
struct Switch {
    value: Reg,
    scratch: Reg,
    /// None if the value is sure to be one of the cases.
    otherwise: Option<Label>,
}

impl Emitter {
    pub(super) fn switch(&mut self, value: Reg, scratch: Reg, cases: &[i64], targets: &[Label], is_exhaustive: bool) {
        let otherwise = (!is_exhaustive).then_some(targets[cases.len()]);
        self.search(Switch { value, scratch, otherwise }, cases, &targets[..cases.len()]);
    }

    fn search(&mut self, switch: Switch, cases: &[i64], targets: &[Label]) {
        let span = cases[cases.len() - 1] - cases[0] + 1;
        if cases.len() >= FEWEST_TABLE_CASES && span <= LARGEST_TABLE.min(3 * cases.len() as i64) {
            return self.table(switch, cases, targets);
        }
        if cases.len() > LONGEST_CHAIN {
            let (middle, upper) = (cases.len() / 2, self.label());
            self.branch_on(switch, Condition::GreaterOrEqual, cases[middle], upper);
            self.search(switch, &cases[..middle], &targets[..middle]);
            self.push(Item::Label(upper));
            return self.search(switch, &cases[middle..], &targets[middle..]);
        }
        // The case whose code comes first is tested last, so that control falls into it.
        let mut chain: Vec<(i64, Label)> = cases.iter().copied().zip(targets.iter().copied()).collect();
        let nearest = (0..chain.len()).min_by_key(|&index| targets[index].0).unwrap_or(0);
        chain[nearest..].rotate_left(1);
        let last = switch.otherwise.or_else(|| chain.pop().map(|(_, target)| target));
        chain.into_iter().for_each(|(case, target)| self.branch_on(switch, Condition::Equal, case, target));
        last.into_iter().for_each(|target| self.push(Item::Jump(target)));
    }

    fn branch_on(&mut self, switch: Switch, condition: Condition, number: i64, target: Label) {
        let compare = |right| Instruction::Compare { op: Comparison::Cmp, left: switch.value, right };
        let mut test = compare(Operand::Imm(number as u32));
        if test.encode(self.options.isa).is_none() {
            self.load_word(switch.scratch, Word::Integer(number as u32));
            test = compare(Operand::Reg(switch.scratch));
        }
        self.test_and_branch(&[test], condition, target);
    }

    fn table(&mut self, switch: Switch, cases: &[i64], targets: &[Label]) {
        let Switch { value, scratch, otherwise } = switch;
        let last = cases[cases.len() - 1];
        // A few more entries are smaller than a subtraction.
        let first = if (0..=2).contains(&cases[0]) && last < LARGEST_TABLE { 0 } else { cases[0] };
        let index = if first == 0 { value } else { scratch };
        let subtract = |right| Instruction::alu(Alu::Sub, scratch, value, right);
        if first != 0 && !self.try_instruction(subtract(Operand::Imm(first as u32))) {
            self.load_word(scratch, Word::Integer(first as u32));
            self.instruction(subtract(Operand::Reg(scratch)));
        }
        if let Some(otherwise) = otherwise {
            self.branch_on(Switch { value: index, ..switch }, Condition::Above, last - first, otherwise);
        }
        let target_of =
            |case: i64| cases.binary_search(&case).map_or(otherwise.unwrap_or(targets[0]), |found| targets[found]);
        let entries: Vec<Label> = (first..=last).map(target_of).collect();
        if !self.is_huge {
            return self.push(Item::Table { index, scratch, entries });
        }
        let stubs: Vec<Label> = entries.iter().map(|_| self.label()).collect();
        self.push(Item::Table { index, scratch, entries: stubs.clone() });
        for (stub, target) in stubs.into_iter().zip(entries) {
            self.push(Item::Label(stub));
            self.push(Item::Jump(target));
        }
    }
}
