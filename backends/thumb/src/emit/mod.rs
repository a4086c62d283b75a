//! From allocated code to bytes: the frame, the expansion of fused instructions, and the order of blocks.

mod assemble;
mod debug;
mod flow;
mod frame;
mod item;
mod peephole;
mod switch;
mod tails;
mod values;

use clef_front::Loc;
use clef_image::Fragment;
use clef_ir::Condition;
use clef_ir::optimise::Goal;
use indexmap::IndexMap;

use self::frame::Frame;
use self::item::{Item, Label};
use crate::Options;
use crate::allocate::{Allocated, Step};
use crate::isa::{Comparison, Flags, Instruction, Isa, Operand, Reg};
use crate::mir::{Function, Inst, Kind, Target};

/// About the instructions that a 16-bit conditional branch reaches over.
const SHORT_BRANCH_REACH: usize = 130;

/// With `listing`, also writes the code as text.
pub(crate) fn emit(
    function: &Function,
    allocated: &Allocated,
    options: Options,
    mut listing: Option<&mut String>,
) -> Fragment {
    // Far branches on Thumb-1 clobber the link register, and far tables need jumps beside them. Both are found out
    // late.
    let order = flow::block_order(function, allocated);
    let mut attempt = |is_huge| {
        let mut emitter = Emitter {
            options,
            frame: Frame::new(function, allocated, is_huge),
            is_huge,
            has_traps_in_line: function.insts.len() > SHORT_BRANCH_REACH
                && (options.goal == Goal::Size || options.isa == Isa::Thumb1),
            items: Vec::with_capacity(2 * function.insts.len()),
            label_count: function.blocks.len() as u32,
            traps: IndexMap::new(),
            origin: Origin {
                loc: function.loc,
                depth: function.incoming_bytes,
                popped: 0,
                is_volatile: false,
                is_in_loop: false,
                step: 0,
            },
            deepest: function.incoming_bytes,
        };
        emitter.function(function, allocated, &order);
        let items = flow::improve(emitter.items, emitter.label_count, options);
        let (code, origins) =
            assemble::assemble(&items, options.isa, emitter.frame.may_clobber_link(), listing.as_deref_mut())?;
        let stack = emitter.frame.stack_use(function, emitter.deepest);
        let debug = debug::describe(function, allocated, &order, &origins, &emitter.frame, &code);
        Some(Fragment { stack, debug, ..code })
    };
    attempt(false).or_else(|| attempt(true)).expect("a function of under 16 MB assembles")
}

type Items = Vec<(Item, Origin)>;

/// Where an item comes from.
#[derive(Clone, Copy, PartialEq)]
struct Origin {
    loc: Loc,
    /// How far the stack pointer is, before the item, below where it will be after the function's return.
    depth: u32,
    /// For a call, the bytes that the callee pops.
    popped: u32,
    is_volatile: bool,
    is_in_loop: bool,
    /// How many steps of the allocated code come before it.
    step: u32,
}

struct Emitter {
    options: Options,
    frame: Frame,
    is_huge: bool,
    has_traps_in_line: bool,
    items: Items,
    /// The first labels are those of the blocks.
    label_count: u32,
    /// Each check has its own trap, so that the address of a fault tells the line.
    traps: IndexMap<Loc, Label>,
    origin: Origin,
    deepest: u32,
}

impl Emitter {
    fn function(&mut self, function: &Function, allocated: &Allocated, order: &[usize]) {
        // The places of the arguments hold in the prologue too.
        let arrivals = allocated.blocks[0].iter().take_while(|step| matches!(step, Step::Note(..))).count() as u32;
        self.origin.step = arrivals;
        self.prologue();
        self.origin.step = 0;
        for &block in order {
            self.origin.depth = self.frame.size();
            self.origin.is_in_loop = function.blocks[block].loop_depth > 0;
            self.push(Item::Label(Label(block as u32)));
            let successors: Vec<Label> =
                function.blocks[block].successors.iter().map(|&successor| Label(successor as u32)).collect();
            for step in &allocated.blocks[block] {
                match *step {
                    Step::Move { to, from, spare } => self.move_value(to, from, spare),
                    Step::Inst(_, ref inst) => self.fused(inst, &successors),
                    Step::BeginCopies(index) => self.origin.loc = function.insts[index].loc,
                    Step::EndCopies(_) | Step::Note(..) => {}
                }
                self.origin.step += 1;
            }
        }
        for (loc, label) in std::mem::take(&mut self.traps) {
            self.origin = Origin { loc, depth: self.frame.size(), ..self.origin };
            self.push(Item::Label(label));
            self.push(Item::Plain(Instruction::Undefined));
        }
    }

    fn fused(&mut self, inst: &Inst, successors: &[Label]) {
        self.origin.loc = inst.loc;
        match inst.kind {
            Kind::Plain => inst.body.iter().for_each(|&instruction| self.instruction(instruction)),
            Kind::Volatile => {
                self.origin.is_volatile = true;
                inst.body.iter().for_each(|&instruction| self.instruction(instruction));
                self.origin.is_volatile = false;
            }
            Kind::LoadFrame(dst, place) => self.load_frame(dst, self.frame.offset(place)),
            Kind::StoreFrame(src, place) => self.store_frame(src, self.frame.offset(place)),
            Kind::Call { target, stack_bytes, is_foreign, .. } => {
                let stack_bytes = if is_foreign { 0 } else { stack_bytes };
                self.origin.popped = stack_bytes;
                self.push(match target {
                    Target::Symbol(symbol) => Item::Call(symbol),
                    Target::Register(reg) => Item::Plain(Instruction::BranchLinkExchange(reg)),
                });
                self.origin.depth -= std::mem::take(&mut self.origin.popped);
                self.adjust_stack(-i64::from(stack_bytes), None);
            }
            Kind::Semihost => self.instruction(Instruction::Breakpoint(0xAB)),
            // A far branch to a trap would take more room than a short one over it.
            Kind::Check(condition) if self.has_traps_in_line => {
                let passed = self.label();
                self.test_and_branch(&inst.body, condition, passed);
                self.instruction(Instruction::Undefined);
                self.push(Item::Label(passed));
            }
            Kind::Check(condition) => {
                let fresh = self.label();
                let trap = *self.traps.entry(inst.loc).or_insert(fresh);
                self.test_and_branch(&inst.body, condition.negated(), trap);
            }
            Kind::SetIf(dst, condition) => {
                let done = self.label();
                self.instruction(Instruction::Move { dst, src: Operand::Imm(1) });
                self.test_and_branch(&inst.body, condition, done);
                self.instruction(Instruction::Move { dst, src: Operand::Imm(0) });
                self.push(Item::Label(done));
            }
            Kind::Jump => self.push(Item::Jump(successors[0])),
            Kind::Branch(condition) => {
                self.test_and_branch(&inst.body, condition, successors[0]);
                self.push(Item::Jump(successors[1]));
            }
            Kind::Switch { value, scratch, ref cases, is_exhaustive } => {
                self.switch(value, scratch, cases, successors, is_exhaustive)
            }
            Kind::Return(results) => self.return_to_caller(results),
            Kind::TailCall { target, stack_bytes, .. } => self.tail_call(target, stack_bytes),
            Kind::Trap => self.instruction(Instruction::Undefined),
            Kind::Unreachable => self.push(Item::Unreachable),
            Kind::Constant(..) | Kind::Copies(_) | Kind::Note(_) => unreachable!("{inst:?} is gone after allocation"),
        }
    }

    fn test_and_branch(&mut self, body: &[Instruction], condition: Condition, target: Label) {
        if let &[Instruction::Compare { op: Comparison::Cmp, left, right: Operand::Imm(0) }] = body
            && let Some(flags) = Flags::of_result(condition)
        {
            let is_tested = self.use_flags_of(left);
            if is_tested || matches!(condition, Condition::Equal | Condition::NotEqual) {
                return self.push(Item::Branch { condition: flags, zero_test: (!is_tested).then_some(left), target });
            }
        }
        body.iter().for_each(|&instruction| self.instruction(instruction));
        self.push(Item::Branch { condition: Flags::Compared(condition), zero_test: None, target });
    }

    /// Whether the instruction that has just set a register can also set the flags by it. If so, it is made to.
    fn use_flags_of(&mut self, reg: Reg) -> bool {
        for (item, _) in self.items.iter_mut().rev().take(3) {
            let Item::Plain(instruction) = item else { return false };
            if let Some(testing) = instruction.testing(reg, self.options.isa) {
                *instruction = testing;
                return true;
            }
            let sets_register =
                matches!(*instruction, Instruction::Load { dst, .. } | Instruction::Move { dst, .. } if dst == reg);
            if sets_register || !instruction.keeps_flags() {
                return false;
            }
        }
        false
    }

    /// Emits the shortest form. Where the core has only a two-operand one, a copy comes first.
    fn instruction(&mut self, instruction: Instruction) {
        let size = |form: &Instruction| form.encode(self.options.isa).map(|encoding| encoding.size());
        let forms = [Some(instruction), instruction.commuted()].into_iter().flatten();
        if let Some((_, form)) = forms.filter_map(|form| Some((size(&form)?, form))).min_by_key(|sized| sized.0) {
            return self.push(Item::Plain(form));
        }
        if let Instruction::Accumulate { signed, sum, addend, left, right } = instruction {
            self.copy_pair(sum, addend);
            return self.push(Item::Plain(Instruction::Accumulate { signed, sum, addend: sum, left, right }));
        }
        let mut tied = instruction;
        let (Instruction::Alu { dst, left, .. }
        | Instruction::Shift { dst, left, .. }
        | Instruction::Multiply { dst, left, .. }) = &mut tied
        else {
            unreachable!("{instruction:?} was selected, and has no encoding");
        };
        self.push(Item::Plain(Instruction::copy(*dst, std::mem::replace(left, *dst))));
        self.push(Item::Plain(tied));
    }

    fn try_instruction(&mut self, instruction: Instruction) -> bool {
        let exists = instruction.encode(self.options.isa).is_some();
        if exists {
            self.push(Item::Plain(instruction));
        }
        exists
    }

    fn push(&mut self, item: Item) {
        let growth = if let Item::Plain(instruction) = item { frame::stack_growth(instruction) } else { 0 };
        self.items.push((item, self.origin));
        self.grow_stack(growth);
    }

    fn grow_stack(&mut self, bytes: i32) {
        self.origin.depth = self.origin.depth.wrapping_add_signed(bytes);
        self.deepest = self.deepest.max(self.origin.depth);
    }

    fn label(&mut self) -> Label {
        Label::fresh(&mut self.label_count)
    }
}

/// A low register that is not `taken`.
fn other_than(taken: Reg) -> Reg {
    Reg(u32::from(taken == Reg(0)))
}
