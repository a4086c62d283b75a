//! Places branches and literal pools, and encodes.
//!
//! The two depend on each other: a pool moves labels apart, and a longer branch moves a literal away from its load. So
//! each round lays the code out with the branch sizes so far, putting a pool wherever a load would otherwise lose its
//! reach, and then lengthens the branches that fall short. Branches never shrink, so the rounds end.

use std::fmt::Write;

use clef_image::{Fragment, Relocation, RelocationKind};
use clef_ir::{Condition, Symbol};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::Origin;
use super::item::{Item, Literal};
use crate::isa::{Address, Alu, Comparison, Encoding, Flags, Instruction, Isa, Operand, Reg, Shift, Width};

/// The furthest that a short load reaches beyond the word-aligned program counter.
const LITERAL_REACH: u32 = 1020;
/// A pool that has to come within this many bytes takes a place where it needs no jump around it.
const EARLY_POOL: u32 = 256;

/// The origin of the code from each offset on.
pub(super) type Origins = Vec<(u32, Origin)>;

/// None if a table does not reach, or if a far branch would need a link register that is not saved.
pub(super) fn assemble(
    items: &[(Item, Origin)],
    isa: Isa,
    may_clobber_link: bool,
    listing: Option<&mut String>,
) -> Option<(Fragment, Origins)> {
    let label_count = items.iter().filter_map(|(item, _)| Some(item.label()?.index() + 1));
    let mut assembler = Assembler {
        isa,
        may_clobber_link,
        items,
        forms: vec![0; items.len()],
        addresses: vec![0; items.len()],
        labels: vec![0; label_count.max().unwrap_or(0)],
        pools: Vec::new(),
    };
    let mut sizes: Vec<u32> = (0..items.len()).map(|index| assembler.size(index)).collect::<Option<_>>()?;
    loop {
        assembler.lay_out(&sizes);
        let mut has_grown = false;
        for index in (0..items.len())
            .filter(|&index| matches!(items[index].0, Item::Jump(_) | Item::Branch { .. } | Item::Table { .. }))
        {
            if !assembler.reaches(index) {
                assembler.forms[index] += 1;
                sizes[index] = assembler.size(index)?;
                has_grown = true;
            }
        }
        if !has_grown {
            return Some(assembler.encode(listing));
        }
    }
}

struct Assembler<'a> {
    isa: Isa,
    may_clobber_link: bool,
    items: &'a [(Item, Origin)],
    /// Which of its forms each branch or table has, from the shortest.
    forms: Vec<u8>,
    addresses: Vec<u32>,
    labels: Vec<u32>,
    pools: Vec<Pool>,
}

#[derive(Default)]
struct Pool {
    /// The index of the item that it comes before.
    before: usize,
    needs_jump: bool,
    address: u32,
    literals: IndexSet<Literal, FxBuildHasher>,
}

/// Instructions, each with whether it has to be wide.
type Code = SmallVec<[(Instruction, bool); 3]>;

impl Assembler<'_> {
    /// The code of an item, for a target at `distance` from its start. None if it has no such form.
    fn code(&self, index: usize, distance: i32) -> Option<Code> {
        let form = self.forms[index];
        Some(match self.items[index].0 {
            Item::Label(_) | Item::Unreachable => Code::new(),
            Item::Plain(instruction) => smallvec![(instruction, false)],
            Item::Literal(dst, _) => smallvec![(
                Instruction::Load { width: Width::Word, dst, address: Address::Offset(Reg::PC, distance) },
                false
            )],
            Item::Call(_) => smallvec![(Instruction::BranchLink(0), true)],
            Item::TailCall(_) => smallvec![(Instruction::Branch { condition: None, offset: 0 }, true)],
            Item::Jump(_) => smallvec![self.jump(form, distance)?],
            Item::Branch { condition, zero_test, .. } => self.branch(form, condition, zero_test, distance)?,
            Item::Table { index, scratch, .. } if form <= 1 => self.table_jump(form == 1, index, scratch),
            Item::Table { .. } => return None,
        })
    }

    fn jump(&self, form: u8, distance: i32) -> Option<(Instruction, bool)> {
        let offset = distance - 4;
        match (form, self.isa) {
            (0, _) | (1, Isa::Thumb2) => Some((Instruction::Branch { condition: None, offset }, form == 1)),
            (1, Isa::Thumb1) if self.may_clobber_link => Some((Instruction::BranchLink(offset), true)),
            _ => None,
        }
    }

    fn branch(&self, mut form: u8, condition: Flags, zero_test: Option<Reg>, mut distance: i32) -> Option<Code> {
        let mut code = Code::new();
        if let Some(reg) = zero_test {
            let has_own_form = self.isa == Isa::Thumb2 && reg.is_low();
            if has_own_form && form == 0 {
                let negate = condition == Flags::Compared(Condition::NotEqual);
                return Some(smallvec![(Instruction::BranchIfZero { negate, reg, offset: distance - 4 }, false)]);
            }
            code.push((Instruction::Compare { op: Comparison::Cmp, left: reg, right: Operand::Imm(0) }, !reg.is_low()));
            form -= u8::from(has_own_form);
            distance -= if reg.is_low() { 2 } else { 4 };
        }
        if form == 0 || form == 1 && self.isa == Isa::Thumb2 {
            code.push((Instruction::Branch { condition: Some(condition), offset: distance - 4 }, form == 1));
        } else {
            let jump = self.jump(form - 1, distance - 2)?;
            code.extend([
                (
                    Instruction::Branch { condition: Some(condition.negated()), offset: if jump.1 { 2 } else { 0 } },
                    false,
                ),
                jump,
            ]);
        }
        Some(code)
    }

    /// Thumb-1 reads its entry relative to the program counter, and adds that to it.
    fn table_jump(&self, halfwords: bool, index: Reg, scratch: Reg) -> Code {
        if self.isa == Isa::Thumb2 {
            return smallvec![(Instruction::TableBranch { halfwords, index }, true)];
        }
        let doubled = |src| Instruction::Move { dst: scratch, src: Operand::Shifted(src, Shift::Lsl, 1) };
        let offset = if halfwords {
            Some(doubled(index))
        } else {
            (index != scratch).then_some(Instruction::copy(scratch, index))
        };
        let lookup = [
            Instruction::alu(Alu::Add, scratch, scratch, Operand::Reg(Reg::PC)),
            Instruction::Load {
                width: if halfwords { Width::Half } else { Width::Byte },
                dst: scratch,
                address: Address::Offset(scratch, 4),
            },
            doubled(scratch),
            Instruction::alu(Alu::Add, Reg::PC, Reg::PC, Operand::Reg(scratch)),
        ];
        offset.into_iter().chain(lookup).map(|instruction| (instruction, false)).collect()
    }

    fn encoding(&self, (instruction, is_wide): (Instruction, bool)) -> Option<Encoding> {
        let is_branch = matches!(instruction, Instruction::Branch { .. });
        match is_wide {
            true => instruction.encode_wide(self.isa),
            false => instruction.encode(self.isa).filter(|encoding| !is_branch || encoding.size() == 2),
        }
    }

    fn code_size(&self, index: usize) -> Option<u32> {
        const REACHED_BY_ALL: i32 = 8;
        self.code(index, REACHED_BY_ALL)?.into_iter().map(|entry| self.encoding(entry).map(Encoding::size)).sum()
    }

    fn size(&self, index: usize) -> Option<u32> {
        let entries = if let Item::Table { entries, .. } = &self.items[index].0 { entries.len() as u32 } else { 0 };
        Some(self.code_size(index)? + (entries << self.forms[index]).next_multiple_of(2))
    }

    fn distance(&self, index: usize) -> i32 {
        match self.items[index].0 {
            Item::Jump(target) | Item::Branch { target, .. } => {
                self.labels[target.index()].wrapping_sub(self.addresses[index]) as i32
            }
            _ => 0,
        }
    }

    /// A table's entries, in halfwords from where the jump counts.
    fn entries(&self, index: usize) -> Vec<u32> {
        let Item::Table { entries, .. } = &self.items[index].0 else { return Vec::new() };
        let origin =
            self.addresses[index] + self.code_size(index).unwrap_or(0) + if self.isa == Isa::Thumb1 { 2 } else { 0 };
        entries.iter().map(|entry| self.labels[entry.index()].wrapping_sub(origin) / 2).collect()
    }

    fn reaches(&self, index: usize) -> bool {
        let code = self.code(index, self.distance(index));
        code.is_some_and(|code| code.into_iter().all(|entry| self.encoding(entry).is_some()))
            && self.entries(index).into_iter().all(|entry| entry < 0x100 << (8 * self.forms[index]))
    }

    fn lay_out(&mut self, sizes: &[u32]) {
        self.pools.clear();
        let mut open = Pool::default();
        // The last address at which the open pool can start.
        let mut deadline = u32::MAX;
        let (mut address, mut remaining): (u32, u32) = (0, sizes.iter().sum());
        let mut is_flowing = true;
        for (index, (item, _)) in self.items.iter().enumerate() {
            // A pool may need a jump and a halfword of padding before it.
            let is_last_chance = address + sizes[index] + 4 > deadline;
            let is_good_place = !is_flowing && address + EARLY_POOL > deadline && address + remaining + 4 > deadline;
            if is_last_chance || is_good_place {
                address = self.close(std::mem::take(&mut open), index, is_flowing, address);
                deadline = u32::MAX;
            }
            self.addresses[index] = address;
            match *item {
                Item::Label(label) => self.labels[label.index()] = address,
                Item::Literal(_, literal) => {
                    let slot = open.literals.insert_full(literal).0 as u32;
                    deadline = deadline.min(((address + 4) & !3) + LITERAL_REACH - 4 * slot);
                }
                _ => {}
            }
            address += sizes[index];
            remaining -= sizes[index];
            is_flowing = !item.ends_flow();
        }
        if !open.literals.is_empty() {
            self.close(open, self.items.len(), false, address);
        }
    }

    /// Places a pool at `address`, and gives the address after it.
    fn close(&mut self, pool: Pool, before: usize, needs_jump: bool, address: u32) -> u32 {
        let address = (address + if needs_jump { 2 } else { 0 }).next_multiple_of(4);
        let end = address + 4 * pool.literals.len() as u32;
        self.pools.push(Pool { before, needs_jump, address, ..pool });
        end
    }

    fn encode(&self, listing: Option<&mut String>) -> (Fragment, Origins) {
        let mut origins = Origins::with_capacity(self.items.len());
        let mut output = Output { fragment: Fragment::code(if self.pools.is_empty() { 2 } else { 4 }), listing };
        let mut pools = self.pools.iter().peekable();
        for (index, (item, origin)) in self.items.iter().enumerate() {
            if let Some(pool) = pools.next_if(|pool| pool.before == index) {
                self.write_pool(pool, &mut output);
            }
            let mut distance = self.distance(index);
            let mut note = None;
            match (item, pools.peek()) {
                (Item::Literal(_, literal), Some(pool)) => {
                    let at = pool.address + 4 * pool.literals.get_index_of(literal).unwrap_or(0) as u32;
                    distance = (at - ((self.addresses[index] + 4) & !3)) as i32;
                    note = Some(*literal);
                }
                (&(Item::Call(target) | Item::TailCall(target)), _) => {
                    output.relocate(
                        if let Item::Call(_) = item { RelocationKind::Call } else { RelocationKind::Jump },
                        target,
                    );
                    note = Some(Literal::Address(target));
                }
                _ => {}
            }
            for entry in self.code(index, distance).unwrap_or_default() {
                origins.push((output.offset(), *origin));
                output.instruction(entry.0, self.encoding(entry), note);
            }
            if let Item::Table { .. } = item {
                let bytes = self
                    .entries(index)
                    .into_iter()
                    .flat_map(|entry| entry.to_le_bytes().into_iter().take(1 << self.forms[index]));
                output.data(&bytes.collect::<Vec<u8>>());
            }
        }
        pools.for_each(|pool| self.write_pool(pool, &mut output));
        // Even a function that is never left has to have an address of its own.
        if output.fragment.bytes.is_empty() {
            output.instruction(Instruction::Undefined, Instruction::Undefined.encode(self.isa), None);
        }
        (Fragment { size: output.fragment.bytes.len() as u32, ..output.fragment }, origins)
    }

    fn write_pool(&self, pool: &Pool, output: &mut Output) {
        if pool.needs_jump {
            let end = pool.address + 4 * pool.literals.len() as u32;
            let jump = Instruction::Branch { condition: None, offset: (end - output.offset()) as i32 - 4 };
            output.instruction(jump, jump.encode(self.isa), None);
        }
        output.data(&vec![0; (pool.address - output.offset()) as usize]);
        for literal in &pool.literals {
            if let Literal::Address(target) = *literal {
                output.relocate(RelocationKind::Absolute, target);
            }
            output.data(&if let Literal::Integer(value) = literal { value.to_le_bytes() } else { [0; 4] });
        }
    }
}

struct Output<'a> {
    fragment: Fragment,
    listing: Option<&'a mut String>,
}

impl Output<'_> {
    fn offset(&self) -> u32 {
        self.fragment.bytes.len() as u32
    }

    fn relocate(&mut self, kind: RelocationKind, target: Symbol) {
        self.fragment.relocations.push(Relocation { offset: self.offset(), kind, target });
    }

    fn instruction(&mut self, instruction: Instruction, encoding: Option<Encoding>, note: Option<Literal>) {
        let encoding = encoding.unwrap_or_else(|| unreachable!("{instruction:?} was laid out, and has no encoding"));
        let offset = self.offset();
        if let Some(listing) = &mut self.listing {
            let note = match note {
                Some(Literal::Integer(value)) => format!("  @ {value:#x}"),
                Some(Literal::Address(symbol)) => format!("  @ {symbol}"),
                None => String::new(),
            };
            let _ = writeln!(listing, "{offset:6x}:  {}{note}", instruction.text(encoding));
        }
        encoding.write_to(&mut self.fragment.bytes);
    }

    /// Padded to whole halfwords.
    fn data(&mut self, bytes: &[u8]) {
        let start = self.offset();
        self.fragment.bytes.extend(bytes);
        self.fragment.bytes.resize(self.fragment.bytes.len().next_multiple_of(2), 0);
        let end = self.offset();
        match self.fragment.embedded_data.last_mut() {
            Some(last) if last.end == start => last.end = end,
            _ if start < end => self.fragment.embedded_data.push(start..end),
            _ => {}
        }
    }
}
