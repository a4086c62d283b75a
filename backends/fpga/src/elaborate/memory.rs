//! Pointers and objects. None of them is left in the logic: an object is the nodes of its fields.

use std::collections::BTreeMap;
use std::rc::Rc;

use clef_ir::{BinaryOp, Condition, Constant, Object, Op, Scalar, Shape, ShapeClass, Symbol};

use super::Elaborator;
use crate::Outcome;
use crate::form::Reader;
use crate::logic::Node;

const MOST_ELEMENTS: i64 = 65_536;

#[derive(Clone, PartialEq)]
pub(crate) enum Datum {
    Wire(Node),
    /// The flag of exactly one target is set. An undefined pointer has none.
    Pointer(Rc<[Target]>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Target {
    pub(super) when: Node,
    pub(super) base: Base,
    pub(super) index: Node,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Null,
    Own(u32),
    Symbol(Symbol),
}

type Cells = Rc<Vec<Datum>>;

/// The objects that can change. Paths share what neither has written.
pub(super) type Heap = Rc<BTreeMap<u32, Cells>>;

pub(super) struct ObjectInfo {
    pub shape: Shape,
    pub count: u32,
    /// Its contents, if it is immutable or belongs to the caller. Else they are in the heap.
    pub fixed: Option<Cells>,
    /// Whether a copy stands in for it somewhere, so that it must not change any more.
    pub is_copied: bool,
    pub is_named: bool,
}

impl Datum {
    pub(super) fn as_wire(&self) -> Option<Node> {
        if let Self::Wire(node) = self { Some(*node) } else { None }
    }

    pub(super) fn targets(&self) -> &[Target] {
        if let Self::Pointer(targets) = self { targets } else { &[] }
    }

    pub(super) fn only_base(&self) -> Option<Base> {
        if let [only] = self.targets() { Some(only.base) } else { None }
    }
}

impl<'db> Elaborator<'db> {
    pub(super) fn constant(&mut self, constant: Constant, ty: Scalar) -> Datum {
        match constant {
            Constant::Address(symbol) => self.pointer(Base::Symbol(symbol)),
            Constant::Integer(_) if ty == Scalar::Pointer => self.pointer(Base::Null),
            Constant::Integer(number) => Datum::Wire(self.builder.constant(number)),
        }
    }

    pub(super) fn undefined(&mut self, ty: Scalar) -> Datum {
        if ty == Scalar::Pointer { Datum::Pointer(Rc::new([])) } else { Datum::Wire(self.builder.undefined()) }
    }

    pub(super) fn pointer(&mut self, base: Base) -> Datum {
        Datum::Pointer(Rc::new([Target { when: self.builder.constant(1), base, index: self.builder.constant(0) }]))
    }

    pub(super) fn add_object(&mut self, shape: Shape, count: u32, cells: Vec<Datum>, is_borrowed: bool) -> Datum {
        let (id, cells) = (self.objects.len() as u32, Rc::new(cells));
        let fixed = (is_borrowed || !shape.has_mutable_fields()).then(|| cells.clone());
        if fixed.is_none() {
            Rc::make_mut(&mut self.heap).insert(id, cells);
        }
        self.objects.push(ObjectInfo { shape, count, fixed, is_copied: false, is_named: false });
        self.pointer(Base::Own(id))
    }

    /// None for an object that only another path has made.
    pub(super) fn cells(&self, id: u32) -> Option<Cells> {
        self.objects[id as usize].fixed.as_ref().or_else(|| self.heap.get(&id)).cloned()
    }

    /// Gives an object's cells once, as naming them at each mention would take time in proportion to its size.
    pub(super) fn unnamed_cells(&mut self, pointer: &Datum) -> Option<Cells> {
        let Base::Own(id) = pointer.only_base()? else { return None };
        let was_named = std::mem::replace(&mut self.objects[id as usize].is_named, true);
        self.cells(id).filter(|_| !was_named)
    }

    pub(super) fn static_object(&self, symbol: Symbol) -> Option<&'db Object> {
        match symbol {
            Symbol::Constant(object) => Some(object.as_ref()),
            Symbol::Static(def, index @ 1..) => self.context.object(def, index),
            _ => None,
        }
    }

    /// The instructions on memory.
    pub(super) fn access(&mut self, op: Op, operands: &[Datum]) -> Outcome<Datum> {
        match op {
            Op::New(shape) => Ok(self.add_object(shape, 1, operands.to_vec(), false)),
            Op::NewArray(shape) => self.new_array(shape, &operands[0]),
            Op::Freeze => Ok(operands[0].clone()),
            Op::Element(_) => {
                let offset = self.number(&operands[1]);
                let moved = |target: &Target| Target {
                    index: self.builder.binary(BinaryOp::Add, Scalar::I32, target.index, offset),
                    ..*target
                };
                Ok(Datum::Pointer(operands[0].targets().iter().map(moved).collect()))
            }
            Op::Load(shape, field) => self.load(&operands[0], shape, field),
            Op::Store(shape, field) => {
                for &target in operands[0].targets() {
                    self.store(target, shape, field, &operands[1])?;
                }
                Ok(operands[1].clone())
            }
            _ => self.refuse_effect(),
        }
    }

    fn new_array(&mut self, shape: Shape, count: &Datum) -> Outcome<Datum> {
        let count = self.number(count);
        let most = self.builder.values(count).range.high.max(0);
        if most > MOST_ELEMENTS {
            let hint = format!("give it a constant length of at most {MOST_ELEMENTS}");
            return self.refuse("this allocates an array whose size has no small bound", &hint);
        }
        let zeros: Vec<Datum> = shape.fields().map(|ty| self.zero(ty)).collect();
        let cells: Vec<Datum> = (0..most).flat_map(|_| zeros.iter().cloned()).collect();
        self.spend(cells.len())?;
        Ok(self.add_object(shape, most as u32, cells, false))
    }

    pub(super) fn load(&mut self, address: &Datum, shape: Shape, field: u32) -> Outcome<Datum> {
        let mut loaded = None;
        for &target in address.targets().iter().rev() {
            let Some(value) = self.load_from(target, shape, field)? else { continue };
            loaded = Some(match loaded {
                Some(rest) => self.choose(target.when, &value, &rest),
                None => value,
            });
        }
        Ok(loaded.unwrap_or_else(|| self.undefined(shape.field(field))))
    }

    /// None where a branch that is not taken reads an object of another kind.
    fn load_from(&mut self, target: Target, shape: Shape, field: u32) -> Outcome<Option<Datum>> {
        let (made, count) = match target.base {
            Base::Null => return Ok(None),
            Base::Own(id) => (self.objects[id as usize].shape, self.objects[id as usize].count),
            Base::Symbol(Symbol::Text(text)) => (shape, text.as_str().len() as u32),
            Base::Symbol(symbol) if let Some(object) = self.static_object(symbol) => (object.shape, object.count),
            Base::Symbol(_) => {
                return self.refuse("logic cannot read a mutable variable or a file", "keep what changes in the state");
            }
        };
        let ty = shape.field(field);
        if field >= made.field_count() || made.field(field).computed() != ty.computed() {
            return Ok(None);
        }
        let indexes: Vec<usize> = self.builder.values(target.index).indexes(count as usize).collect();
        let (Some(&first), Some(&last)) = (indexes.first(), indexes.last()) else { return Ok(None) };
        let first = if first == last { first } else { 0 };
        self.spend(last - first)?;
        let element = |index| self.cell(target.base, made, index, field);
        let Some(elements) = (first..=last).map(element).collect::<Option<Vec<Datum>>>() else { return Ok(None) };
        if let Some(wires) = elements.iter().map(Datum::as_wire).collect::<Option<Vec<_>>>().filter(|_| first < last) {
            return Ok(Some(Datum::Wire(self.builder.select(target.index, &wires))));
        }
        let chosen = (first..last + 1).zip(elements).rev().reduce(|(_, rest), (index, element)| {
            let is_chosen = self.builder.equals(target.index, index as i64);
            (index, self.choose(is_chosen, &element, &rest))
        });
        Ok(chosen.map(|(_, value)| value))
    }

    fn cell(&mut self, base: Base, shape: Shape, index: usize, field: u32) -> Option<Datum> {
        let constant = match base {
            Base::Own(id) => {
                return self.cells(id)?.get(index * shape.field_count() as usize + field as usize).cloned();
            }
            Base::Symbol(Symbol::Text(text)) => Constant::Integer(text.as_str().as_bytes()[index].into()),
            Base::Symbol(symbol) => self.static_object(symbol)?.cell(index as u32, field),
            Base::Null => return None,
        };
        Some(self.constant(constant, shape.field(field)))
    }

    fn store(&mut self, target: Target, shape: Shape, field: u32, value: &Datum) -> Outcome<()> {
        let id = match target.base {
            Base::Null => return Ok(()),
            Base::Own(id) if self.objects[id as usize].shape != shape => return Ok(()),
            Base::Own(id) if self.objects[id as usize].fixed.is_none() && !self.objects[id as usize].is_copied => id,
            Base::Own(_) => {
                let hint = "give the next state a changed copy, from `Array.updateAt` or `Array.copy`";
                return self.refuse("logic cannot change its state or its inputs in place", hint);
            }
            Base::Symbol(_) => {
                return self.refuse("logic cannot write to a module-level value", "keep what changes in the state");
            }
        };
        let Some(mut cells) = Rc::make_mut(&mut self.heap).remove(&id) else { return Ok(()) };
        let count = self.objects[id as usize].count as usize;
        let indexes: Vec<usize> = self.builder.values(target.index).indexes(count).collect();
        self.spend(indexes.len())?;
        for index in indexes {
            let is_element = self.builder.equals(target.index, index as i64);
            let is_written = self.builder.and(target.when, is_element);
            let cell = &mut Rc::make_mut(&mut cells)[index * shape.field_count() as usize + field as usize];
            *cell = self.choose(is_written, value, cell);
        }
        Rc::make_mut(&mut self.heap).insert(id, cells);
        Ok(())
    }

    /// One array in place of a choice among several of one length, so that it can pass through a module's ports.
    pub(super) fn merged_array(&mut self, pointer: &Datum) -> Option<Datum> {
        let size = |target: &Target| match target.base {
            _ if self.builder.logic.constant(target.index) != Some(0) => None,
            Base::Own(id) => Some((self.objects[id as usize].shape, self.objects[id as usize].count)),
            Base::Symbol(symbol) => self.static_object(symbol).map(|object| (object.shape, object.count)),
            Base::Null => None,
        };
        let [first, others @ ..] = pointer.targets() else { return None };
        let (shape, count) = size(first).filter(|(shape, _)| shape.class() == ShapeClass::Element)?;
        if others.is_empty() || others.iter().any(|other| size(other) != Some((shape, count))) {
            return None;
        }
        let places = (0..count).flat_map(|element| (0..shape.field_count()).map(move |field| (element, field)));
        let cells = places.map(|(element, field)| self.field(pointer, shape, element, field)).collect::<Option<_>>()?;
        for target in pointer.targets() {
            if let Base::Own(id) = target.base {
                self.objects[id as usize].is_copied = true;
            }
        }
        Some(self.add_object(shape, count, cells, true))
    }

    pub(super) fn same_address(&mut self, left: &Datum, right: &Datum) -> Node {
        let mut same = self.builder.constant(0);
        for first in left.targets() {
            for second in right.targets().iter().filter(|second| second.base == first.base) {
                let both = self.builder.and(first.when, second.when);
                let is_same_element = self.builder.compare(Condition::Equal, first.index, second.index);
                let is_same = self.builder.and(both, is_same_element);
                same = self.builder.or(same, is_same);
            }
        }
        if left.targets().is_empty() || right.targets().is_empty() { self.builder.undefined() } else { same }
    }
}

impl Reader for Elaborator<'_> {
    type Scalar = Datum;
    type Number = Node;

    fn number(&mut self, scalar: &Datum) -> Node {
        scalar.as_wire().unwrap_or_else(|| self.builder.undefined())
    }

    fn is(&self, scalar: &Datum, number: i64) -> bool {
        scalar.as_wire().and_then(|node| self.builder.logic.constant(node)) == Some(number)
    }

    fn field(&mut self, array: &Datum, shape: Shape, element: u32, field: u32) -> Option<Datum> {
        let index = Datum::Wire(self.builder.constant(element.into()));
        let address = self.access(Op::Element(shape), &[array.clone(), index]).ok()?;
        self.load(&address, shape, field).ok()
    }
}
