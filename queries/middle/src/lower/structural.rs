//! Structural equality, comparison and hashing.
//!
//! Scalars compare in place. Every other type calls a function of the library, which has one instance for each type and
//! compares one level of it.

use clef_front::types::{CoreType, Primitive, Ty, TyKind};
use clef_ir::{BinaryOp, Block, Condition, Op, Scalar, Value};

use super::Lowerer;
use super::floats::is_float;

pub(crate) const STRUCTURAL: &str = "ClefStructural";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    /// Gives a `bool`.
    Equality,
    /// Gives a negative number, zero or a positive number.
    Order,
    /// Like `Order`, but the first NaN that it comes to gives a negative number, on whichever side it is.
    PartialOrder,
}

impl Lowerer<'_> {
    pub(super) fn equal(&mut self, ty: Ty, left: &[Value], right: &[Value]) -> Value {
        self.test(Condition::Equal, ty, left, right)
    }

    /// A `bool`, for a signed or an equality condition.
    pub(super) fn test(&mut self, condition: Condition, ty: Ty, left: &[Value], right: &[Value]) -> Value {
        let is_equality = matches!(condition, Condition::Equal | Condition::NotEqual);
        if is_float(ty) {
            return self.compare_floats(condition, left[0], right[0]);
        } else if let Some(is_signed) = self.scalar_sign(ty) {
            return self.emit(Op::Compare(condition.with_sign(is_signed)), Scalar::Bool, &[left[0], right[0]]);
        } else if is_equality && (self.is_bare_case(ty, left) || self.is_bare_case(ty, right)) {
            return self.emit(Op::Compare(condition), Scalar::Bool, &[left[0], right[0]]);
        }
        if !is_equality && self.types.holds_floats(ty) {
            // An unordered pair gives a negative number either way round, so only `>` and `>=` are false for it.
            let (condition, left, right) = match condition {
                Condition::Less | Condition::LessOrEqual => (condition.swapped(), right, left),
                _ => (condition, left, right),
            };
            let (order, zero) = (self.relate(Relation::PartialOrder, ty, left, right), self.function.word(0));
            return self.emit(Op::Compare(condition), Scalar::Bool, &[order, zero]);
        }
        let outcome = self.relate(if is_equality { Relation::Equality } else { Relation::Order }, ty, left, right);
        let zero = self.function.word(0);
        self.emit(
            Op::Compare(if is_equality { condition.negated() } else { condition }),
            Scalar::Bool,
            &[outcome, zero],
        )
    }

    /// For a type that is one number, whether it is signed.
    fn scalar_sign(&self, ty: Ty) -> Option<bool> {
        let union = self.types.of(ty);
        let is_tag = union.has_tag() && union.scalars.len() == 1 && union.boxing.is_none();
        self.types
            .primitive(ty)
            .filter(|&primitive| primitive != Primitive::String)
            .map(Primitive::is_signed)
            .or(is_tag.then_some(false))
    }

    /// Whether this is a constant case without fields, such as `None`, so that the tags alone decide.
    fn is_bare_case(&self, ty: Ty, values: &[Value]) -> bool {
        let union = self.types.of(ty);
        if union.boxing.is_some() {
            return self.function.as_integer(values[0]) == Some(0);
        }
        union.has_tag()
            && self.function.as_integer(values[0]).is_some_and(|tag| union.case_slots[tag as usize].is_empty())
    }

    pub(super) fn relate(&mut self, relation: Relation, ty: Ty, left: &[Value], right: &[Value]) -> Value {
        let is_total =
            relation == Relation::PartialOrder && (ty.as_sorted_list().is_some() || !self.types.holds_floats(ty));
        let relation = if is_total { Relation::Order } else { relation };
        let (name, types) = match (relation, ty.kind()) {
            (Relation::Equality, _) if self.scalar_sign(ty).is_some() => return self.equal(ty, left, right),
            (Relation::Equality, _) if self.is_class(ty) => {
                return self.emit(Op::Compare(Condition::Equal), Scalar::Bool, &[left[0], right[0]]);
            }
            (Relation::Order, _) if is_float(ty) => ("compareFloats", vec![ty]),
            (Relation::PartialOrder, _) if is_float(ty) => ("compareFloatsPartially", vec![ty]),
            (Relation::Equality, _) if let Some(element) = ty.element_of(CoreType::List) => {
                ("listsEqual", vec![element])
            }
            _ if let Some(element) = ty.element_of(CoreType::List) => ("compareLists", vec![relation.mode(), element]),
            (Relation::Order, _) if self.types.primitive(ty).is_some() && self.scalar_sign(ty).is_some() => {
                let [greater, less] =
                    [Condition::Greater, Condition::Less].map(|condition| self.test(condition, ty, left, right));
                return self.binary(BinaryOp::Subtract, greater, less);
            }
            (Relation::Equality, TyKind::Primitive(_)) => ("arraysEqual", vec![Ty::of(Primitive::U8)]),
            (Relation::Equality, TyKind::Array(element)) => ("arraysEqual", vec![*element]),
            (Relation::Equality, _) => ("partsEqual", vec![ty]),
            (_, TyKind::Primitive(_)) => ("compareStrings", Vec::new()),
            (_, TyKind::Array(element)) => ("compareArrays", vec![relation.mode(), *element]),
            _ => ("compareParts", vec![relation.mode(), ty]),
        };
        self.call_library(STRUCTURAL, name, types, &[left, right].concat(), &[relation.result()])[0]
    }

    /// A value of a class equals only itself.
    fn is_class(&self, ty: Ty) -> bool {
        self.types.type_def(ty).is_some_and(|found| found.is_class && !found.is_struct)
    }

    /// One level of a tuple, record or union.
    pub(super) fn relate_parts(&mut self, relation: Relation, ty: Ty, left: &[Value], right: &[Value]) -> Value {
        if let [Some((list, left)), Some((_, right))] = [left, right].map(|values| self.sorted_list(ty, values)) {
            return self.relate(relation, list, &left, &right);
        }
        let union = self.types.of(ty);
        self.joined(&[relation.result()], |lowerer, decided| {
            if union.case_slots.is_empty() {
                let (left, right) = (lowerer.contents(ty, left), lowerer.contents(ty, right));
                return lowerer.relate_each(relation, lowerer.types.part_types(ty), &left, &right, decided);
            }
            let mut blocks = vec![lowerer.block];
            if union.has_tag() {
                let tags = [left, right].map(|values| lowerer.tag(ty, values));
                let outcome = match relation {
                    Relation::Equality => lowerer.emit(Op::Compare(Condition::Equal), Scalar::Bool, &tags),
                    Relation::Order | Relation::PartialOrder => lowerer.binary(BinaryOp::Subtract, tags[0], tags[1]),
                };
                lowerer.leave_if_decided(relation, outcome, decided);
                blocks = lowerer.switch(tags[0], (0..union.case_slots.len() as i64).collect(), None);
            }
            for (case, block) in (0..).zip(blocks) {
                lowerer.block = block;
                let [left, right] = [left, right].map(|values| lowerer.case_contents(ty, case, values));
                lowerer.relate_each(relation, lowerer.types.case_types(ty, case), &left, &right, decided);
            }
        })[0]
    }

    /// One level of a value's hash. Only the hashes of integers are the same as in F#.
    pub(super) fn hash_parts(&mut self, ty: Ty, values: &[Value]) -> Value {
        if let Some((list, values)) = self.sorted_list(ty, values) {
            return self.hash_parts(list, &values);
        }
        let collection = match ty.kind() {
            TyKind::Array(element) => Some(("hashArray", *element)),
            TyKind::Primitive(Primitive::String) => Some(("hashArray", Ty::of(Primitive::U8))),
            TyKind::Primitive(primitive) if self.types.on_target(*primitive).bits() == 64 || primitive.is_float() => {
                Some(("hashWide", ty))
            }
            _ => ty.element_of(CoreType::List).map(|element| ("hashList", element)),
        };
        if let Some((name, argument)) = collection {
            return self.call_library(STRUCTURAL, name, vec![argument], values, &[Scalar::I32])[0];
        } else if self.types.primitive(ty).is_some() {
            return self.emit(Op::Convert, Scalar::I32, values);
        } else if self.is_class(ty) {
            return self.emit(Op::AddressToInteger, Scalar::I32, values);
        }
        let (cases, tag) = (self.types.of(ty).case_slots.len(), self.tag(ty, values));
        if cases == 0 {
            let contents = self.contents(ty, values);
            return self.hash_each(tag, self.types.part_types(ty), &contents);
        }
        self.joined(&[Scalar::I32], |lowerer, join| {
            for (case, block) in (0..).zip(lowerer.switch(tag, (0..cases as i64).collect(), None)) {
                lowerer.block = block;
                let contents = lowerer.case_contents(ty, case, values);
                let hash = lowerer.hash_each(tag, lowerer.types.case_types(ty, case), &contents);
                lowerer.jump(join, &[hash]);
            }
        })[0]
    }

    fn hash_each(&mut self, seed: Value, types: Vec<Ty>, values: &[Value]) -> Value {
        self.types.components(types).into_iter().fold(seed, |hash, part| {
            let arguments = [&[hash], &values[part.scalars]].concat();
            self.call_library(STRUCTURAL, "hashOnto", vec![part.ty], &arguments, &[Scalar::I32])[0]
        })
    }

    fn relate_each(&mut self, relation: Relation, types: Vec<Ty>, left: &[Value], right: &[Value], decided: Block) {
        for part in self.types.components(types).into_iter().filter(|part| !part.scalars.is_empty()) {
            let outcome = self.relate(relation, part.ty, &left[part.scalars.clone()], &right[part.scalars]);
            self.leave_if_decided(relation, outcome, decided);
        }
        let same = self.function.word(relation.same());
        self.jump(decided, &[same]);
    }

    fn leave_if_decided(&mut self, relation: Relation, outcome: Value, decided: Block) {
        let (same, differs) = (self.function.word(relation.same()), self.function.add_block());
        let result = if relation == Relation::Equality { self.function.word(0) } else { outcome };
        let current = std::mem::replace(&mut self.block, differs);
        self.jump(decided, &[result]);
        self.block = current;
        self.continue_if(Condition::Equal, outcome, same, differs);
    }
}

impl Relation {
    /// The type argument by which the library's functions pass an order on.
    fn mode(self) -> Ty {
        let partial = || Ty::new(TyKind::Named(clef_front::DefId::library_type(STRUCTURAL, "Partially"), Vec::new()));
        if self == Self::PartialOrder { partial() } else { Ty::unit() }
    }

    pub fn of_mode(mode: Ty) -> Self {
        if mode == Ty::unit() { Self::Order } else { Self::PartialOrder }
    }

    fn result(self) -> Scalar {
        if self == Self::Equality { Scalar::Bool } else { Scalar::I32 }
    }

    /// The outcome for equal values.
    fn same(self) -> i64 {
        i64::from(self == Self::Equality)
    }
}
