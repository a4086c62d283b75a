//! Pattern matching, as a backtracking automaton (Augustsson, "Compiling pattern matching", 1985).
//!
//! Neighbouring arms that test the same number or tag share one switch, and a failure falls to the arms after them. No
//! test is ever copied, so the code is linear in the size of the patterns.

use std::collections::{BTreeMap, VecDeque};

use clef_front::typed::{Arm, Expr, LocalId, Pattern, PatternKind, View};
use clef_front::types::{Primitive, Ty};
use clef_ir::{Args, Block, Condition, Exit, ExitKind, Scalar, Value};

use super::{Destination, Lowerer};

/// A pattern that can fail, and the value that it has to match.
#[derive(Clone)]
struct Test<'p> {
    pattern: &'p Pattern,
    values: Args,
}

#[derive(Clone)]
struct Row<'p> {
    tests: VecDeque<Test<'p>>,
    guard: Option<&'p Expr>,
    target: Block,
}

impl Lowerer<'_> {
    pub(super) fn match_arms(&mut self, subject: &Expr, arms: &[Arm], destination: Destination) {
        let values = self.value(subject);
        let mut rows = VecDeque::new();
        for arm in arms {
            let tests = self.tests(&arm.pattern, &values);
            rows.push_back(Row { tests, guard: arm.guard.as_ref(), target: self.function.add_block() });
        }
        let targets: Vec<Block> = rows.iter().map(|row| row.target).collect();
        let failure = self.trap_block();
        self.rows(rows, failure);
        for (arm, target) in arms.iter().zip(targets) {
            self.block = target;
            self.deliver(&arm.body, destination);
        }
    }

    /// Binds the variables of a pattern that has to match.
    pub(super) fn destructure(&mut self, pattern: &Pattern, values: &[Value]) {
        let tests = self.tests(pattern, values);
        if !tests.is_empty() {
            let failure = self.trap_block();
            self.joined(&[], |lowerer, target| lowerer.rows([Row { tests, guard: None, target }].into(), failure));
        }
    }

    fn trap_block(&mut self) -> Block {
        let block = self.function.add_block();
        self.function[block].exit = Exit::new(ExitKind::Trap, &[], self.loc);
        block
    }

    /// Binds the variables that no test guards, and gives the tests.
    fn tests<'p>(&mut self, pattern: &'p Pattern, values: &[Value]) -> VecDeque<Test<'p>> {
        let ty = self.resolve(pattern.ty);
        match &pattern.kind {
            PatternKind::Wildcard => VecDeque::new(),
            PatternKind::Bind(local) => {
                self.bind(*local, values);
                VecDeque::new()
            }
            PatternKind::Parts(parts) => {
                let contents = self.contents(ty, values);
                self.tests_of_parts(parts, self.types.part_types(ty), &contents)
            }
            PatternKind::Case(..) if !self.types.of(ty).has_tag() => {
                self.tests_of_case(&Test { pattern, values: values.into() })
            }
            PatternKind::Both(both) => both.iter().flat_map(|side| self.tests(side, values)).collect(),
            _ => VecDeque::from([Test { pattern, values: values.into() }]),
        }
    }

    fn tests_of_parts<'p>(&mut self, parts: &'p [Pattern], types: Vec<Ty>, values: &[Value]) -> VecDeque<Test<'p>> {
        let components = self.types.components(types);
        parts
            .iter()
            .zip(components)
            .flat_map(|(part, component)| self.tests(part, &values[component.scalars]))
            .collect()
    }

    /// The tests that remain once the tag has matched.
    fn tests_of_case<'p>(&mut self, test: &Test<'p>) -> VecDeque<Test<'p>> {
        let PatternKind::Case(index, fields) = &test.pattern.kind else { return VecDeque::new() };
        let ty = self.resolve(test.pattern.ty);
        let contents = self.case_contents(ty, *index, &test.values);
        self.tests_of_parts(fields, self.types.case_types(ty, *index), &contents)
    }

    fn rows(&mut self, mut rows: VecDeque<Row>, failure: Block) {
        while let Some(first) = rows.front() {
            if let Some(Test { pattern: Pattern { kind: PatternKind::View(view), .. }, values }) =
                first.tests.front().cloned()
            {
                self.apply_view(view, &values, &mut rows);
                continue;
            }
            let next = self.function.add_block();
            let subject =
                first.tests.front().and_then(|test| Some((*test.values.first()?, self.resolve(test.pattern.ty))));
            let mut group = Vec::new();
            while let Some(found) = subject.and_then(|subject| self.switchable(rows.front()?, subject)) {
                group.extend(rows.pop_front().map(|row| (row, found)));
            }
            match subject.filter(|_| !group.is_empty()) {
                Some(subject) => self.switch_on(subject, group, next),
                None => rows.pop_front().into_iter().for_each(|row| self.lone_row(row, next)),
            }
            self.block = next;
        }
        self.jump(failure, &[]);
    }

    /// Calls an active pattern once, for every row that starts by asking for it.
    fn apply_view(&mut self, view: &View, subject: &[Value], rows: &mut VecDeque<Row>) {
        self.bind(view.input, subject);
        let outcome = self.value(&view.call);
        for row in rows {
            let Some(Test { pattern: Pattern { kind: PatternKind::View(own), .. }, values }) =
                row.tests.front().cloned()
            else {
                continue;
            };
            if own.key == view.key
                && values[..] == *subject
                && self.resolve(own.result.ty) == self.resolve(view.result.ty)
            {
                row.tests.pop_front();
                self.tests(&own.result, &outcome).into_iter().rev().for_each(|test| row.tests.push_front(test));
            }
        }
    }

    /// If a switch on `subject` can decide one of the row's tests: its index, and the numbers that pass it.
    fn switchable(&mut self, row: &Row, (subject, ty): (Value, Ty)) -> Option<(usize, Vec<i64>)> {
        let index = row
            .tests
            .iter()
            .position(|test| test.values.first() == Some(&subject) && self.resolve(test.pattern.ty) == ty)?;
        let pattern = row.tests[index].pattern;
        let numbers = match &pattern.kind {
            // The row goes to several cases of the switch, so there must be nothing of it left to copy.
            PatternKind::Any(alternatives) if row.tests.len() == 1 && row.guard.is_none() => alternatives
                .iter()
                .map(|alternative| self.number(alternative).filter(|_| !looks_into_fields(alternative)))
                .collect::<Option<_>>()?,
            _ => vec![self.number(pattern)?],
        };
        let scalar = if self.types.of(ty).has_tag() { Scalar::I32 } else { self.function[subject].ty.computed() };
        Some((index, numbers.into_iter().map(|number| scalar.wrap(number)).collect()))
    }

    /// The tag or integer that a pattern asks for.
    fn number(&mut self, pattern: &Pattern) -> Option<i64> {
        let ty = self.resolve(pattern.ty);
        match pattern.kind {
            _ if ty.primitive().is_some_and(Primitive::is_float) => None,
            PatternKind::Integer(number) => Some(number),
            PatternKind::Case(index, _) if self.types.of(ty).has_tag() => Some(index.into()),
            PatternKind::Constant(def) if ty.primitive() != Some(Primitive::String) => {
                let value = *self.stored(def, ty).first()?;
                self.function.as_integer(value)
            }
            _ => None,
        }
    }

    fn switch_on(&mut self, (subject, ty): (Value, Ty), group: Vec<(Row, (usize, Vec<i64>))>, failure: Block) {
        let mut cases: BTreeMap<i64, Vec<(Row, usize)>> = BTreeMap::new();
        for (row, (index, numbers)) in group {
            numbers.into_iter().for_each(|number| cases.entry(number).or_default().push((row.clone(), index)));
        }
        let possible = if ty.primitive() == Some(Primitive::Bool) { 2 } else { self.types.of(ty).case_slots.len() };
        let otherwise = (cases.len() != possible).then_some(failure);
        let subject = if self.types.of(ty).has_tag() { self.tag(ty, &[subject]) } else { subject };
        let blocks = self.switch(subject, cases.keys().copied().collect(), otherwise);
        for (block, rows) in blocks.into_iter().zip(cases.into_values()) {
            self.block = block;
            let mut narrowed = VecDeque::new();
            for (mut row, index) in rows {
                let inner = row.tests.remove(index).map(|test| self.tests_of_case(&test)).unwrap_or_default();
                inner.into_iter().rev().for_each(|test| row.tests.push_front(test));
                narrowed.push_back(row);
            }
            self.rows(narrowed, failure);
        }
    }

    /// Gives a block for each of the ascending `numbers`. Without `otherwise`, the subject is one of them.
    pub(super) fn switch(&mut self, subject: Value, numbers: Vec<i64>, otherwise: Option<Block>) -> Vec<Block> {
        let blocks: Vec<Block> = numbers.iter().map(|_| self.function.add_block()).collect();
        if numbers.len() > 2 && self.function[subject].ty != Scalar::I64 {
            let otherwise = otherwise.unwrap_or_else(|| self.function.add_block());
            let edges = blocks.iter().copied().chain([otherwise]).map(Into::into).collect();
            self.end(Exit { edges, ..Exit::new(ExitKind::Switch(numbers.into()), &[subject], self.loc) });
            return blocks;
        }
        let tested = numbers.len() - usize::from(otherwise.is_none());
        for (&number, &block) in numbers[..tested].iter().zip(&blocks) {
            let (number, next) = (self.number_like(subject, number), self.function.add_block());
            self.branch(Condition::Equal, subject, number, block, next);
            self.block = next;
        }
        self.jump(otherwise.unwrap_or(blocks[blocks.len() - 1]), &[]);
        blocks
    }

    /// A row whose first test, if it has one, is not a switch.
    fn lone_row(&mut self, mut row: Row, failure: Block) {
        let Some(test) = row.tests.pop_front() else {
            return match row.guard {
                Some(guard) => self.deliver(guard, Destination::Branch(row.target, failure)),
                None => self.jump(row.target, &[]),
            };
        };
        let ty = self.resolve(test.pattern.ty);
        match &test.pattern.kind {
            PatternKind::Any(alternatives) => self.alternatives(alternatives, &test.values, failure),
            PatternKind::Array(elements) => {
                let length = self.function.word(elements.len() as i64);
                self.continue_if(Condition::Equal, test.values[1], length, failure);
                for (index, element) in elements.iter().enumerate().rev() {
                    let index = self.function.word(index as i64);
                    let (shape, address) = self.element(ty, test.values[0], index);
                    let values = self.load_all(shape, address);
                    self.tests(element, &values).into_iter().rev().for_each(|inner| row.tests.push_front(inner));
                }
            }
            kind => {
                let wanted = match *kind {
                    PatternKind::Text(text) => self.literal_text(text).into_iter().collect(),
                    PatternKind::Constant(def) => self.stored(def, ty),
                    PatternKind::Integer(bits) => Args::from_elem(self.number_like(test.values[0], bits), 1),
                    _ => test.values.clone(),
                };
                let (is_equal, zero) = (self.equal(ty, &test.values, &wanted), self.function.word(0));
                self.continue_if(Condition::NotEqual, is_equal, zero, failure);
            }
        }
        self.rows([row].into(), failure);
    }

    /// Tries each alternative, and goes on with the variables of the first that matches.
    fn alternatives(&mut self, alternatives: &[Pattern], values: &[Value], failure: Block) {
        let mut locals = Vec::new();
        variables(&alternatives[0], &mut locals);
        let types: Vec<Ty> = locals.iter().map(|local| self.resolve(self.body.locals[local.0 as usize].ty)).collect();
        let merged = self.joined(&self.types.flatten(types.iter().copied()), |lowerer, join| {
            for alternative in alternatives {
                let (target, next) = (lowerer.function.add_block(), lowerer.function.add_block());
                let tests = lowerer.tests(alternative, values);
                lowerer.rows([Row { tests, guard: None, target }].into(), next);
                lowerer.block = target;
                let bound: Args = locals.iter().flat_map(|&local| lowerer.read(local)).collect();
                lowerer.jump(join, &bound);
                lowerer.block = next;
            }
            lowerer.jump(failure, &[]);
        });
        locals
            .into_iter()
            .zip(self.types.components(types))
            .for_each(|(local, part)| self.bind(local, &merged[part.scalars]));
    }
}

fn looks_into_fields(pattern: &Pattern) -> bool {
    let PatternKind::Case(_, fields) = &pattern.kind else { return false };
    fields.iter().any(|field| field.kind != PatternKind::Wildcard)
}

fn variables(pattern: &Pattern, found: &mut Vec<LocalId>) {
    let inner: &[Pattern] = match &pattern.kind {
        PatternKind::Bind(local) => return found.push(*local),
        PatternKind::Parts(parts) | PatternKind::Case(_, parts) | PatternKind::Array(parts) => parts,
        PatternKind::Any(alternatives) => &alternatives[..1],
        PatternKind::Both(both) => &both[..],
        PatternKind::View(view) => std::slice::from_ref(&view.result),
        PatternKind::Wildcard | PatternKind::Integer(_) | PatternKind::Text(_) | PatternKind::Constant(_) => &[],
    };
    inner.iter().for_each(|part| variables(part, found));
}
