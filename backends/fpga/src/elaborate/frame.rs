//! Runs one function. A block runs once all paths to it have arrived, and a loop's next round once the last has ended.

use std::collections::BTreeMap;
use std::rc::Rc;

use clef_ir::analysis::{Graph, Loops};
use clef_ir::{Block, Callee, Exit, ExitKind, Function, Instance, Op, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexSet;
use smallvec::{SmallVec, smallvec};

use super::Elaborator;
use super::memory::Datum;
use super::paths::{Flow, Paths};
use crate::Outcome;
use crate::form::Reader;
use crate::logic::Node;

/// How often a loop may test a wire to know whether it ends.
const MOST_EXITS: usize = 2048;
const DEEPEST_CALLS: usize = 1024;
/// Up to this many conditions are searched for a contradiction.
const MOST_CONDITIONS: usize = 72;
/// What that search takes, in the time of one instruction.
const STEPS_PER_CONDITION: usize = 6;

/// When a block runs: the headers of the loops around it, then the block itself.
type Turn = SmallVec<[u32; 4]>;
/// Stands for the block at the end of a loop's round, or of the function.
const LAST: u32 = u32::MAX;

pub(super) struct Plan<'db> {
    function: &'db Function,
    /// The headers of the loops around each block, the outermost first.
    nests: SecondaryMap<Block, Turn>,
    /// The values of a loop that are used after it. Paths that leave in different rounds each carry their own.
    carried: Vec<Value>,
}

impl<'db> Plan<'db> {
    fn new(function: &'db Function) -> Self {
        let loops = Loops::new(function, &Graph::new(function));
        let mut nests: SecondaryMap<Block, Turn> = SecondaryMap::new();
        for found in &loops.all {
            found.blocks.iter().for_each(|&block| nests[block].push(found.header.as_u32()));
        }
        let homes = function.homes();
        let mut carried = IndexSet::new();
        for block in function.blocks.keys() {
            let is_outside = |&value: &Value| homes[value].is_some_and(|home| !nests[block].starts_with(&nests[home]));
            carried.extend(function.uses_in(block).filter(is_outside));
        }
        Self { function, nests, carried: carried.into_iter().collect() }
    }

    fn turn(&self, from: Block, to: Block) -> Turn {
        self.nests[to].iter().copied().chain([if to <= from { LAST } else { to.as_u32() }]).collect()
    }
}

struct Frame<'db> {
    plan: Rc<Plan<'db>>,
    values: Vec<Option<Datum>>,
    paths: Paths,
    /// The paths that wait at each block, or with none at the end of the function.
    waiting: BTreeMap<Turn, (Option<Block>, Vec<Flow>)>,
    /// The place of the call.
    loc: clef_front::Loc,
    is_recursive: bool,
}

impl<'db> Elaborator<'db> {
    /// The results of a function whose code becomes part of the caller's logic. None if it always traps.
    pub(crate) fn inline(&mut self, instance: Instance, arguments: &[Datum]) -> Outcome<Option<Vec<Datum>>> {
        if self.calls.len() == DEEPEST_CALLS {
            let hint = format!("a constant has to end it within {DEEPEST_CALLS} calls; or do one step in each cycle");
            return self.refuse("this recursion has no constant bound", &hint);
        }
        let context = self.context;
        let plan = self.plans.entry(instance).or_insert_with(|| Rc::new(Plan::new(context.named(instance)))).clone();
        self.spend(1 + plan.function.values.len() / 16)?;
        let loc = self.builder.loc;
        let mut frame = Frame {
            values: vec![None; plan.function.values.len()],
            paths: Paths::new(self.builder.constant(1), loc),
            waiting: BTreeMap::new(),
            is_recursive: self.calls.contains(&instance),
            plan,
            loc,
        };
        self.calls.push(instance);
        let results = self.run_frame(&mut frame, arguments);
        self.calls.pop();
        self.builder.loc = loc;
        results
    }

    fn run_frame(&mut self, frame: &mut Frame<'db>, arguments: &[Datum]) -> Outcome<Option<Vec<Datum>>> {
        self.run_block(frame, Block::ENTRY, Paths::ROOT, arguments)?;
        while let Some((_, (block, flows))) = frame.waiting.pop_first() {
            let Some(Flow { path, data, heap }) = frame.paths.join(self, flows) else { continue };
            self.heap = heap;
            let Some(block) = block else { return Ok(Some(data)) };
            let (carried, arguments) = data.split_at(frame.plan.carried.len());
            for (value, datum) in frame.plan.carried.iter().zip(carried) {
                frame.values[value.index()] = Some(datum.clone());
            }
            self.run_block(frame, block, path, arguments)?;
        }
        Ok(None)
    }

    fn run_block(&mut self, frame: &mut Frame<'db>, block: Block, path: usize, arguments: &[Datum]) -> Outcome<()> {
        let function = frame.plan.function;
        let data = &function[block];
        for (param, argument) in data.params.iter().zip(arguments) {
            frame.values[param.index()] = Some(argument.clone());
        }
        let mut returned = Vec::new();
        for &value in &data.insts {
            let inst = &function[value];
            self.builder.loc = frame.loc;
            self.at(inst.loc);
            let operands = self.operands(frame, &inst.args);
            let result = match inst.op {
                Op::Call(callee) => self.call_on(frame, path, callee, &operands)?.map(|results| {
                    returned = results;
                    self.undefined(inst.ty)
                }),
                Op::Result(index) => returned.get(index as usize).cloned(),
                _ => self.execute(function, inst, &operands)?,
            };
            if result.is_none() {
                frame.paths.end(path);
                return Ok(());
            }
            frame.values[value.index()] = result;
        }
        self.builder.loc = frame.loc;
        self.at(data.exit.loc);
        self.spend(1 + data.insts.len())?;
        self.leave(frame, block, path)
    }

    fn call_on(
        &mut self,
        frame: &Frame,
        path: usize,
        callee: Callee,
        arguments: &[Datum],
    ) -> Outcome<Option<Vec<Datum>>> {
        let outer = self.enter_path(frame, path);
        let results = self.call(callee, arguments);
        self.conditions.truncate(outer);
        results
    }

    /// Adds a path's conditions, and gives how many there were before.
    fn enter_path(&mut self, frame: &Frame, path: usize) -> usize {
        let outer = self.conditions.len();
        self.conditions.extend(frame.paths.flags(path).take(MOST_CONDITIONS.saturating_sub(outer)));
        self.conditions[outer..].reverse();
        outer
    }

    fn operands(&mut self, frame: &Frame, values: &[Value]) -> Vec<Datum> {
        let function = frame.plan.function;
        let read = |&value: &Value| match (&frame.values[value.index()], function.as_constant(value)) {
            (Some(datum), _) => datum.clone(),
            (None, Some(constant)) => self.constant(constant, function[value].ty),
            (None, None) => self.undefined(function[value].ty),
        };
        values.iter().map(read).collect()
    }

    fn leave(&mut self, frame: &mut Frame<'db>, block: Block, path: usize) -> Outcome<()> {
        let exit = &frame.plan.function[block].exit;
        let operands = self.operands(frame, &exit.args);
        let results = match exit.kind {
            ExitKind::Return => Some(operands),
            ExitKind::TailCall(callee) => self.call_on(frame, path, callee, &operands)?,
            ExitKind::Trap | ExitKind::Unreachable => None,
            _ => return self.take_edges(frame, block, path, &operands),
        };
        match results {
            Some(data) => {
                let flow = Flow { path, data, heap: std::mem::take(&mut self.heap) };
                self.wait(frame, smallvec![LAST], None, flow)
            }
            None => {
                frame.paths.end(path);
                Ok(())
            }
        }
    }

    fn take_edges(&mut self, frame: &mut Frame<'db>, block: Block, path: usize, operands: &[Datum]) -> Outcome<()> {
        let plan = frame.plan.clone();
        let exit = &plan.function[block].exit;
        let flags = self.edge_flags(exit, operands);
        let mut taken: Vec<_> =
            exit.edges.iter().zip(flags).filter(|edge| self.builder.values(edge.1).contains(1)).collect();
        // A count down from 0 to 3 ends only because it cannot differ from zero four times over.
        if taken.len() == 2 && (frame.is_recursive || !plan.nests[block].is_empty()) {
            let outer = self.enter_path(frame, path);
            if (1..MOST_CONDITIONS).contains(&self.conditions.len()) {
                taken.retain(|edge| self.builder.may_all_hold(&[&self.conditions[..], &[edge.1]].concat()));
                self.spend(STEPS_PER_CONDITION * self.conditions.len())?;
            }
            self.conditions.truncate(outer);
        }
        let heap = std::mem::take(&mut self.heap);
        if taken.is_empty() {
            frame.paths.end(path);
        }
        for &(edge, flag) in &taken {
            let path = if taken.len() == 1 { path } else { frame.paths.branch(path, flag, self.builder.loc) };
            let data = self.operands(frame, &[&plan.carried[..], &edge.args].concat());
            self.wait(frame, plan.turn(block, edge.block), Some(edge.block), Flow { path, data, heap: heap.clone() })?;
        }
        Ok(())
    }

    fn edge_flags(&mut self, exit: &Exit, operands: &[Datum]) -> Vec<Node> {
        match &exit.kind {
            ExitKind::Branch(condition) => {
                let holds = self.compare(*condition, &operands[0], &operands[1]);
                vec![holds, self.builder.not(holds)]
            }
            ExitKind::Switch(cases) => {
                let subject = self.number(&operands[0]);
                let mut flags: Vec<Node> = cases.iter().map(|&case| self.builder.equals(subject, case)).collect();
                let values = self.builder.values(subject);
                let may_miss = cases.iter().filter(|&&case| values.contains(case)).count() as u64 != values.count();
                let first = self.builder.constant(may_miss.into());
                let misses = flags.iter().fold(first, |misses, &flag| {
                    let differs = self.builder.not(flag);
                    self.builder.and(misses, differs)
                });
                flags.push(misses);
                flags
            }
            _ => vec![self.builder.constant(1)],
        }
    }

    fn wait(&mut self, frame: &mut Frame, turn: Turn, block: Option<Block>, flow: Flow) -> Outcome<()> {
        let flows = &mut frame.waiting.entry(turn).or_insert((block, Vec::new())).1;
        flows.push(flow);
        if flows.len() > MOST_EXITS {
            let hint = format!("a constant has to end it within {MOST_EXITS} rounds; or do one round in each cycle");
            return self.refuse("this loop has no constant bound", &hint);
        }
        Ok(())
    }
}
