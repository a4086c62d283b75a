//! Control flow, data and places.

use clef_front::diagnostic::Code;
use clef_front::typed::{Expr, ExprKind, Statement};
use clef_front::types::Ty;
use clef_front::{DefId, Name};
use clef_ir::{Args, Condition, ExitKind, Object, Op, Scalar, Shape, Symbol, Value};
use smallvec::smallvec;

use super::{Destination, Lowerer};
use crate::representation::Component;

/// A longer array of constants in a function is copied from a table, which is smaller than a store for each element.
const LONGEST_STORED_LITERAL: usize = 6;

impl Lowerer<'_> {
    /// Evaluates `expr`, and ends the current block by sending its value on.
    pub(super) fn deliver(&mut self, expr: &Expr, destination: Destination) {
        self.at(expr.site);
        match (&expr.kind, destination) {
            (ExprKind::Block(statements, result), _) => {
                self.statements(statements);
                self.deliver(result, destination);
            }
            (ExprKind::If(parts), _) => {
                let branches = [self.function.add_block(), self.function.add_block()];
                self.deliver(&parts[0], Destination::Branch(branches[0], branches[1]));
                for (block, branch) in branches.into_iter().zip(&parts[1..]) {
                    self.block = block;
                    self.deliver(branch, destination);
                }
            }
            (ExprKind::Match(subject, arms), _) => self.match_arms(subject, arms, destination),
            (
                ExprKind::Intrinsic(clef_front::intrinsic::Intrinsic::Not, operands),
                Destination::Branch(then, otherwise),
            ) => {
                self.deliver(&operands[0], Destination::Branch(otherwise, then));
            }
            (ExprKind::Apply(function, arguments), _) if let Some(body) = self.enter_lambda(function, arguments) => {
                self.deliver(body, destination);
            }
            (&ExprKind::Await { ref awaited, is_return }, Destination::Finish(scope)) => {
                self.deliver(awaited, Destination::Run { scope, is_return });
            }
            (_, Destination::Run { scope, is_return }) => self.run(expr, scope, is_return),
            (ExprKind::Apply(function, arguments), Destination::Return) => self.tail_apply(function, arguments, expr),
            _ => {
                let values = self.value(expr);
                self.send(&values, destination);
            }
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Args {
        let outer = self.loc;
        self.at(expr.site);
        let values = self.compute(expr, self.resolve(expr.ty));
        self.loc = outer;
        values
    }

    /// The values of `exprs`, one after the other.
    pub(super) fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Args {
        exprs.into_iter().flat_map(|expr| self.value(expr)).collect()
    }

    fn compute(&mut self, expr: &Expr, ty: Ty) -> Args {
        match &expr.kind {
            ExprKind::Integer(value) => smallvec![self.literal_number(*value, ty)],
            ExprKind::Text(text) => self.literal_text(*text).into_iter().collect(),
            ExprKind::Format(_) => self.build_text(expr),
            ExprKind::Local(local) => self.read(*local),
            ExprKind::Global(def, _) if self.context.view.signature(*def).is_some_and(|found| found.is_stored()) => {
                self.stored(*def, ty)
            }
            ExprKind::Global(..) | ExprKind::Sibling(_) | ExprKind::Lambda(..) => self.apply(expr, &[], expr),
            ExprKind::Apply(function, arguments) => match self.enter_lambda(function, arguments) {
                Some(body) => self.value(body),
                None => self.apply(function, arguments, expr),
            },
            ExprKind::Intrinsic(intrinsic, operands) => self.intrinsic(*intrinsic, operands, expr),
            ExprKind::TraitCall(owner, name, member, arguments) => {
                self.trait_call(self.resolve(*owner), name.as_str(), self.resolve(*member), arguments, expr)
            }
            ExprKind::Tuple(parts) => self.values(parts),
            ExprKind::Component(whole, index) => {
                let values = self.value(whole);
                self.part(self.resolve(whole.ty), &values, *index as usize)
            }
            ExprKind::Record(source, fields) => self.record(ty, source.as_deref(), fields),
            ExprKind::Case(index, fields) => {
                let fields = self.values(fields);
                self.case(ty, *index, &fields)
            }
            ExprKind::Array(elements) => self.array(ty, elements),
            ExprKind::List(elements) => self.list(ty, elements),
            ExprKind::Generator(id) => smallvec![self.start_generator(*id, ty)],
            ExprKind::Async(start) => smallvec![self.computation(*start, ty)],
            ExprKind::NewRun(machine) => smallvec![self.new_run(*machine, ty)],
            ExprKind::Await { awaited, .. } => self.awaited(awaited, ty),
            ExprKind::Yield(item) => self.yield_item(item),
            ExprKind::Finally(body, cleanup) => self.finally(body, cleanup),
            ExprKind::Member(subject, name) => self.member(subject, *name),
            ExprKind::Index(collection, index) => {
                let operands = self.values([&**collection, index]);
                let (shape, address) = self.checked_element(self.resolve(collection.ty), &operands);
                self.load_all(shape, address)
            }
            ExprKind::Assign(target, value) => self.assignment(target, value),
            ExprKind::Block(statements, result) => {
                self.statements(statements);
                self.value(result)
            }
            ExprKind::If(_) | ExprKind::Match(..) => {
                self.joined(&self.scalars_of(expr), |lowerer, join| lowerer.deliver(expr, Destination::Join(join)))
            }
            ExprKind::While(condition, body) => {
                self.joined(&[], |lowerer, after| lowerer.while_loop(condition, body, after))
            }
            ExprKind::For(pattern, iterable, body) => {
                self.joined(&[], |lowerer, after| lowerer.for_loop(pattern, iterable, body, after))
            }
            ExprKind::Error => self.never(ExitKind::Trap, expr),
        }
    }

    /// Only here is the width of a `nativeint` known.
    fn literal_number(&mut self, value: i64, ty: Ty) -> Value {
        let scalar = self.types.of(ty).scalars[0];
        if scalar != Scalar::I64 && !(i32::MIN.into()..=u32::MAX.into()).contains(&value) {
            self.reject(
                Code::NotOnBoard,
                "this does not fit in the 32 bits of this board's addresses",
                "use an `int64`",
            );
        }
        self.function.integer(value, scalar)
    }

    /// A compile error, if the program reaches this place.
    pub(super) fn reject(&mut self, code: Code, message: &str, hint: &str) {
        let operands = crate::compile_time::rejection(&mut self.function, message, hint);
        self.effect(Op::RejectIf(code), &operands);
    }

    /// Stops, in place of giving the value of `expr`.
    pub(super) fn never(&mut self, kind: ExitKind, expr: &Expr) -> Args {
        self.stop(kind);
        self.undefined(&self.scalars_of(expr))
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            let (Statement::Let(_, expr) | Statement::Do(expr)) = statement;
            let values = self.value(expr);
            if let Statement::Let(pattern, _) = statement {
                self.at(pattern.site);
                self.destructure(pattern, &values);
            }
        }
    }

    /// A module-level value: its constants if it has them for good, else a load.
    pub(super) fn stored(&mut self, def: DefId, ty: Ty) -> Args {
        let shape = self.types.variable_shape(ty);
        let is_mutable = self.context.view.signature(def).is_some_and(|signature| signature.is_mutable);
        match (!is_mutable).then(|| self.context.initial(def)).filter(|initial| initial.stop.is_none()) {
            Some(initial) => (0..)
                .zip(shape.fields())
                .map(|(field, ty)| self.function.constant(initial.objects[0].cell(0, field), ty))
                .collect(),
            None => {
                let address = self.function.address(Symbol::Static(def, 0));
                self.load_all(shape, address)
            }
        }
    }

    /// The scalars of all the parts of a tuple or record.
    pub(super) fn contents(&mut self, ty: Ty, values: &[Value]) -> Args {
        if self.types.is_reference(ty) { self.load_all(self.types.record_shape(ty), values[0]) } else { values.into() }
    }

    pub(super) fn component(&self, ty: Ty, index: usize) -> Component {
        self.types.components(self.types.part_types(ty)).swap_remove(index)
    }

    fn part(&mut self, ty: Ty, values: &[Value], index: usize) -> Args {
        let scalars = self.component(ty, index).scalars;
        if self.types.is_reference(ty) {
            self.load(self.types.record_shape(ty), scalars, values[0])
        } else {
            values[scalars].into()
        }
    }

    pub(super) fn field_index(&self, ty: Ty, name: Name) -> Option<usize> {
        self.types.type_def(ty)?.fields().iter().position(|field| field.name == name)
    }

    fn record(&mut self, ty: Ty, source: Option<&Expr>, fields: &[(u32, Expr)]) -> Args {
        let source = source.map(|source| self.value(source));
        let types = self.types.part_types(ty);
        let components = self.types.components(types.iter().copied());
        let given: Vec<Args> = fields.iter().map(|(_, field)| self.value(field)).collect();
        let mut values = match source {
            Some(source) => self.contents(ty, &source),
            None => self.undefined(&self.types.flatten(types)),
        };
        for ((index, _), field) in fields.iter().zip(given) {
            values[components[*index as usize].scalars.clone()].copy_from_slice(&field);
        }
        if self.types.is_reference(ty) {
            return smallvec![self.emit(Op::New(self.types.record_shape(ty)), Scalar::Pointer, &values)];
        }
        values
    }

    fn array(&mut self, ty: Ty, elements: &[Expr]) -> Args {
        let (element, shape) = self.types.element(ty);
        let values = self.values(elements);
        let length = self.function.word(elements.len() as i64);
        if values.is_empty() {
            return smallvec![self.function.integer(0, Scalar::Pointer), length];
        }
        // An initialiser is evaluated, where a table would only be one more copy.
        let is_initialiser = self.instance.is_root() && self.body.lambdas[0].parameters.is_empty();
        if is_initialiser && self.purpose == super::Purpose::Reading {
            let array = self.emit(Op::NewArray(shape), Scalar::Pointer, &[&[length], &values[..]].concat());
            return smallvec![array, length];
        }
        let array = self.emit(Op::NewArray(shape), Scalar::Pointer, &[length]);
        let numbers = values
            .iter()
            .map(|&value| self.function.as_integer(value).map(clef_ir::Constant::Integer))
            .collect::<Option<Vec<_>>>();
        if let Some(cells) = numbers.filter(|_| !is_initialiser && elements.len() > LONGEST_STORED_LITERAL) {
            let table = self.function.address(Symbol::constant(Object { shape, count: elements.len() as u32, cells }));
            self.call_library(super::STRUCTURAL, "copy", vec![element], &[array, length, table, length], &[]);
            return smallvec![array, length];
        }
        for (index, fields) in (0..).zip(values.chunks(shape.field_count() as usize)) {
            let index = self.function.word(index);
            let address = self.emit(Op::Element(shape), Scalar::Pointer, &[array, index]);
            self.store(shape, 0, address, fields);
        }
        smallvec![array, length]
    }

    fn member(&mut self, subject: &Expr, name: Name) -> Args {
        let (ty, values) = (self.resolve(subject.ty), self.value(subject));
        if let Some(index) = self.field_index(ty, name) {
            return self.part(ty, &values, index);
        }
        let Some(cases) = self.types.type_def(ty).map(|union| union.cases()) else { return smallvec![values[1]] };
        let tag = self.tag(ty, &values);
        if let Some(tested) = cases.iter().position(|case| name.as_str().strip_prefix("Is") == Some(case.name.as_str()))
        {
            let tested = self.function.word(tested as i64);
            return smallvec![self.emit(Op::Compare(Condition::Equal), Scalar::Bool, &[tag, tested])];
        }
        // What remains is the `Value` of an option.
        let none = self.function.word(0);
        self.effect(Op::Check(Condition::NotEqual), &[tag, none]);
        self.case_contents(ty, 1, &values)
    }

    /// The address of an element, from a collection's pointer and length and an index.
    pub(super) fn checked_element(&mut self, collection: Ty, operands: &[Value]) -> (Shape, Value) {
        self.effect(Op::Check(Condition::Below), &[operands[2], operands[1]]);
        self.element(collection, operands[0], operands[2])
    }

    pub(super) fn element(&mut self, collection: Ty, base: Value, index: Value) -> (Shape, Value) {
        let (_, shape) = self.types.element(collection);
        (shape, self.emit(Op::Element(shape), Scalar::Pointer, &[base, index]))
    }
}
