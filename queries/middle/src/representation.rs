//! How a value of each type is spread over scalars.
//!
//! | Type | Scalars |
//! |---|---|
//! | tuple, immutable record | those of each part in turn |
//! | union | a tag, unless there is one case; then slots that the cases share |
//! | array, string | pointer and length |
//! | record with a mutable field, recursive record or union, function | a pointer |

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use clef_front::gateway::View;
use clef_front::types::{Field, Primitive, Ty, TyKind, TypeDef, TypeDefKind};
use clef_ir::{Scalar, Shape, ShapeClass};
use rustc_hash::FxHashMap;

pub(crate) struct Representations<'db> {
    view: View<'db>,
    known: RefCell<FxHashMap<Ty, Rc<Representation>>>,
}

#[derive(Default)]
pub(crate) struct Representation {
    pub scalars: Vec<Scalar>,
    /// For each case of a union, where the scalars of its fields go.
    pub case_slots: Vec<Vec<usize>>,
    /// For a union that is a pointer to an object with the fields of its case.
    pub boxing: Option<Boxing>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Boxing {
    /// Of two cases, this one has no fields and is the null pointer.
    Null(u32),
    /// The object starts with the tag, unless there is one case.
    Tagged,
}

impl Representation {
    pub fn has_tag(&self) -> bool {
        self.case_slots.len() > 1
    }
}

/// A part of a tuple, record or case, and which of the whole's scalars it takes.
pub(crate) struct Component {
    pub ty: Ty,
    pub scalars: Range<usize>,
}

impl<'db> Representations<'db> {
    pub fn new(view: View<'db>) -> Self {
        Self { view, known: RefCell::default() }
    }

    pub fn of(&self, ty: Ty) -> Rc<Representation> {
        if let Some(known) = self.known.borrow().get(&ty) {
            return known.clone();
        }
        let representation = Rc::new(self.compute(ty.erased()));
        self.known.borrow_mut().insert(ty, representation.clone());
        representation
    }

    fn compute(&self, ty: Ty) -> Representation {
        let scalars = match (ty.kind(), self.type_def(ty).map(|found| &found.kind)) {
            (TyKind::Primitive(Primitive::String) | TyKind::Array(_), _) => vec![Scalar::Pointer, Scalar::Length],
            (TyKind::Primitive(primitive), _) | (_, Some(TypeDefKind::Enum(primitive, _))) => {
                vec![scalar_of(self.on_target(*primitive))]
            }
            (_, Some(TypeDefKind::Union(cases))) if self.is_reference(ty) => {
                let null = cases.iter().position(|case| case.fields.is_empty()).filter(|_| cases.len() == 2);
                let boxing = Some(null.map_or(Boxing::Tagged, |case| Boxing::Null(case as u32)));
                return Representation {
                    scalars: vec![Scalar::Pointer],
                    case_slots: vec![Vec::new(); cases.len()],
                    boxing,
                };
            }
            (_, Some(TypeDefKind::Union(cases))) => return self.union(ty, cases.len()),
            (TyKind::Function(..), _) => vec![Scalar::Pointer],
            _ if self.is_reference(ty) => vec![Scalar::Pointer],
            _ => self.flatten(self.part_types(ty)),
        };
        Representation { scalars, ..Representation::default() }
    }

    fn union(&self, ty: Ty, count: usize) -> Representation {
        let tag = if count <= 0x100 { Scalar::U8 } else { Scalar::I32 };
        let mut union =
            Representation { scalars: if count > 1 { vec![tag] } else { Vec::new() }, ..Representation::default() };
        let first_slot = union.scalars.len();
        for case in 0..count as u32 {
            union.case_slots.push(share_slots(&mut union.scalars, first_slot, self.flatten(self.case_types(ty, case))));
        }
        union
    }

    pub fn flatten(&self, types: impl IntoIterator<Item = Ty>) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        types.into_iter().for_each(|ty| scalars.extend(&self.of(ty).scalars));
        scalars
    }

    pub fn components(&self, types: impl IntoIterator<Item = Ty>) -> Vec<Component> {
        let mut end = 0;
        let component = |ty| {
            let start = end;
            end += self.of(ty).scalars.len();
            Component { ty, scalars: start..end }
        };
        types.into_iter().map(component).collect()
    }

    pub fn type_def(&self, ty: Ty) -> Option<&'db TypeDef> {
        if let TyKind::Named(def, _) = ty.kind() { Some(self.view.type_def(*def)) } else { None }
    }

    pub fn is_reference(&self, ty: Ty) -> bool {
        self.type_def(ty).is_some_and(|found| found.is_reference() || found.is_recursive)
    }

    /// The primitive type that an integer, `bool`, `char`, string or enum is on this target.
    pub fn primitive(&self, ty: Ty) -> Option<Primitive> {
        match self.type_def(ty).map(|found| &found.kind) {
            Some(TypeDefKind::Enum(primitive, _)) => Some(self.on_target(*primitive)),
            _ => ty.primitive().map(|primitive| self.on_target(primitive)),
        }
    }

    pub fn on_target(&self, primitive: Primitive) -> Primitive {
        primitive.on_target(|| crate::Settings::get(self.view.db).is_host(self.view.db))
    }

    /// That of a `nativeint`.
    pub fn address(&self) -> Scalar {
        scalar_of(self.on_target(Primitive::ISize))
    }

    /// The types of a tuple's parts or a record's fields.
    pub fn part_types(&self, ty: Ty) -> Vec<Ty> {
        match ty.kind() {
            TyKind::Tuple(parts) => parts.clone(),
            _ => self.field_types(ty, self.type_def(ty).map_or(&[], TypeDef::fields)),
        }
    }

    pub fn case_types(&self, ty: Ty, case: u32) -> Vec<Ty> {
        self.field_types(ty, self.type_def(ty).map_or(&[], |union| &union.cases()[case as usize].fields))
    }

    fn field_types(&self, owner: Ty, fields: &[Field]) -> Vec<Ty> {
        let TyKind::Named(def, arguments) = owner.kind() else { return Vec::new() };
        fields.iter().map(|field| self.view.field_type(*def, field).substitute(arguments).erased()).collect()
    }

    /// Whether comparing two values of the type can come to floating-point numbers.
    pub fn holds_floats(&self, ty: Ty) -> bool {
        let is_float = |(inner, _): (Ty, bool)| inner.erased().primitive().is_some_and(Primitive::is_float);
        let is_vouched_for = |(inner, _): (Ty, bool)| self.type_def(inner).is_some_and(|found| found.is_vouched_for);
        clef_front::reached_types(self.view, vec![(ty, false)])
            .into_iter()
            .any(|inner| is_float(inner) || is_vouched_for(inner))
    }

    /// The object behind a case of a boxed union, and the index of its first field after the tag.
    pub fn case_shape(&self, ty: Ty, case: u32) -> (Shape, usize) {
        let union = self.of(ty);
        let tag = (union.has_tag() && union.boxing == Some(Boxing::Tagged)).then_some(Scalar::I32);
        let fields = tag.into_iter().chain(self.flatten(self.case_types(ty, case)));
        (Shape::new(ShapeClass::Record, fields.map(|scalar| (scalar, false))), tag.iter().len())
    }

    /// The object behind a record that is a pointer.
    pub fn record_shape(&self, ty: Ty) -> Shape {
        let declared = self.type_def(ty).map_or(&[][..], TypeDef::fields);
        let fields = declared.iter().zip(self.part_types(ty));
        let scalars =
            fields.flat_map(|(field, ty)| self.flatten([ty]).into_iter().map(|scalar| (scalar, field.is_mutable)));
        Shape::new(ShapeClass::Record, scalars)
    }

    /// The type and shape of the elements of an array or a string.
    pub fn element(&self, collection: Ty) -> (Ty, Shape) {
        match collection.kind() {
            TyKind::Array(element) => (*element, Shape::uniform(ShapeClass::Element, &self.of(*element).scalars)),
            _ => (Ty::of(Primitive::Char), Shape::bytes()),
        }
    }

    pub fn variable_shape(&self, ty: Ty) -> Shape {
        Shape::uniform(ShapeClass::Variable, &self.of(ty).scalars)
    }
}

/// Finds a slot from `first` on for each of `wanted`, and adds to `slots` only those that it lacks.
pub(crate) fn share_slots(slots: &mut Vec<Scalar>, first: usize, wanted: Vec<Scalar>) -> Vec<usize> {
    let mut next_free: FxHashMap<Scalar, usize> = FxHashMap::default();
    let place = |scalar: Scalar| {
        let start = next_free.entry(scalar).or_insert(first);
        let slot = (*start..slots.len()).find(|&slot| slots[slot] == scalar).unwrap_or_else(|| {
            slots.push(scalar);
            slots.len() - 1
        });
        *start = slot + 1;
        slot
    };
    wanted.into_iter().map(place).collect()
}

pub(crate) fn scalar_of(primitive: Primitive) -> Scalar {
    match (primitive.bits(), primitive.is_signed()) {
        (1, _) => Scalar::Bool,
        (8, true) => Scalar::I8,
        (8, false) => Scalar::U8,
        (16, true) => Scalar::I16,
        (16, false) => Scalar::U16,
        (64, _) => Scalar::I64,
        _ => Scalar::I32,
    }
}
