//! How a type's scalars make up its fields and cases, for debuggers.

use clef_front::Name;
use clef_front::gateway::View;
use clef_front::types::{Field, Primitive, Ty, TyKind, TypeDefKind};
use clef_ir::{Scalar, Shape};

use crate::representation::{Boxing, Representations};

pub struct Structures<'db>(Representations<'db>);

pub enum Structure {
    Number(Primitive),
    Enum(Primitive, Vec<(Name, i64)>),
    /// A pointer to elements of this type, and their count.
    Slice(Ty),
    /// A record or a tuple is one case. With several, the first scalar is the index of the one that the value is.
    Inline(Vec<Case>),
    /// A pointer to an object of its case's shape. A case that is the null pointer is left out.
    Boxed(Vec<(Case, Shape)>),
    Function,
}

pub struct Case {
    pub name: Name,
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: String,
    pub ty: Ty,
    /// Indexes into the scalars of the whole.
    pub scalars: Vec<usize>,
    pub pins: Option<clef_front::types::Pins>,
}

impl<'db> Structures<'db> {
    pub fn new(view: View<'db>) -> Self {
        Self(Representations::new(view))
    }

    pub fn scalars(&self, ty: Ty) -> Vec<Scalar> {
        self.0.flatten([ty])
    }

    pub fn of(&self, ty: Ty) -> Structure {
        let declared = self.0.type_def(ty);
        match (ty.kind(), declared.map(|declared| &declared.kind)) {
            (TyKind::Primitive(Primitive::String), _) => Structure::Slice(Ty::of(Primitive::U8)),
            (TyKind::Primitive(primitive), _) => Structure::Number(self.0.on_target(*primitive)),
            (TyKind::Array(element), _) => Structure::Slice(*element),
            (TyKind::Function(..), _) => Structure::Function,
            (_, Some(TypeDefKind::Enum(primitive, cases))) => {
                Structure::Enum(self.0.on_target(*primitive), cases.to_vec())
            }
            (_, Some(TypeDefKind::Union(_))) => self.union(ty),
            _ => {
                let fields = declared.map_or(&[][..], |declared| declared.fields());
                let only =
                    Case { name: Name::new(""), members: self.members(fields, self.0.part_types(ty), |index| index) };
                match self.0.is_reference(ty) {
                    true => Structure::Boxed(vec![(only, self.0.record_shape(ty))]),
                    false => Structure::Inline(vec![only]),
                }
            }
        }
    }

    /// A field of a record that has no mutable one.
    pub fn field(&self, record: Ty, name: &str) -> Option<Member> {
        let Structure::Inline(cases) = self.of(record) else { return None };
        let [only] = <[_; 1]>::try_from(cases).ok()?;
        only.members.into_iter().find(|member| member.name == name)
    }

    fn union(&self, ty: Ty) -> Structure {
        let (union, cases) = (self.0.of(ty), self.0.type_def(ty).map_or(&[][..], |declared| declared.cases()));
        let case = |index: u32, slot: &dyn Fn(usize) -> usize| {
            let declared = &cases[index as usize];
            Case { name: declared.name, members: self.members(&declared.fields, self.0.case_types(ty, index), slot) }
        };
        let indexes = 0..cases.len() as u32;
        let Some(boxing) = union.boxing else {
            return Structure::Inline(
                indexes.map(|index| case(index, &|at| union.case_slots[index as usize][at])).collect(),
            );
        };
        let boxed = |index| {
            let (shape, first) = self.0.case_shape(ty, index);
            (case(index, &|at| first + at), shape)
        };
        Structure::Boxed(indexes.filter(|&index| boxing != Boxing::Null(index)).map(boxed).collect())
    }

    /// `slot` tells where each of the members' scalars, counted in turn, lies in the whole.
    fn members(&self, fields: &[Field], types: Vec<Ty>, slot: impl Fn(usize) -> usize) -> Vec<Member> {
        let member = |(index, part): (usize, crate::representation::Component)| {
            let name = fields.get(index).map(|field| field.name.to_string()).filter(|name| !name.is_empty());
            Member {
                name: name.unwrap_or_else(|| format!("Item{}", index + 1)),
                ty: part.ty,
                scalars: part.scalars.map(&slot).collect(),
                pins: fields.get(index).and_then(|field| field.pins.clone()),
            }
        };
        self.0.components(types).into_iter().enumerate().map(member).collect()
    }
}
