//! The numbers and arrays that a value consists of, each with the way to it.

use std::rc::Rc;

use clef_front::gateway::View;
use clef_front::types::{Primitive, Ty, TyKind};
use clef_front::{Loc, Name};
use clef_middle::{Structure, Structures};

/// The cases of a union share scalars, so several leaves may have the same.
pub(crate) struct Leaf {
    /// As in `Mode.Counting.ticks`. It is empty for the value itself.
    pub path: String,
    pub scalar: usize,
    pub kind: LeafKind,
    /// The scalar of each tag around it, and the case in which it exists.
    pub cases: Vec<(usize, i64)>,
    pub pins: Option<Rc<FieldPins>>,
}

#[derive(Clone, Copy)]
pub(crate) enum LeafKind {
    Number(Primitive),
    /// Of a union with this many cases.
    Tag(usize),
    /// `length` is a scalar.
    Array {
        element: Ty,
        length: usize,
    },
    Other(Ty),
}

/// The leaves of one field share this.
pub(crate) struct FieldPins {
    pub names: Vec<Name>,
    pub loc: Loc,
}

pub(crate) fn leaves(view: View, ty: Ty) -> Vec<Leaf> {
    let structures = Structures::new(view);
    let scalars: Vec<usize> = (0..structures.scalars(ty).len()).collect();
    let mut found = Vec::new();
    collect(&structures, ty, &Place { path: String::new(), scalars, cases: Vec::new(), pins: None }, &mut found);
    found
}

pub(crate) fn joined(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() { format!("{outer}{inner}") } else { format!("{outer}.{inner}") }
}

struct Place {
    path: String,
    scalars: Vec<usize>,
    cases: Vec<(usize, i64)>,
    pins: Option<Rc<FieldPins>>,
}

fn collect(structures: &Structures, ty: Ty, place: &Place, found: &mut Vec<Leaf>) {
    let Place { path, scalars, cases: outer_cases, pins } = place;
    let leaf =
        |kind| Leaf { path: path.clone(), scalar: scalars[0], kind, cases: outer_cases.clone(), pins: pins.clone() };
    let cases = match structures.of(ty) {
        Structure::Inline(cases) => cases,
        Structure::Number(number) | Structure::Enum(number, _) if !number.is_float() => {
            return found.push(leaf(LeafKind::Number(number)));
        }
        Structure::Slice(element) if ty.primitive().is_none() => {
            return found.push(leaf(LeafKind::Array { element, length: scalars[1] }));
        }
        _ => return found.push(leaf(LeafKind::Other(ty))),
    };
    let has_tag = cases.len() > 1;
    found.extend(has_tag.then(|| leaf(LeafKind::Tag(cases.len()))));
    for (index, case) in (0..).zip(&cases) {
        let path = joined(path, if has_tag { case.name.as_str() } else { "" });
        for member in &case.members {
            let is_nameless = case.members.len() == 1 && matches!(member.name.as_str(), "Item" | "Item1");
            let own_pins = member.pins.as_ref().and_then(|pins| match ty.kind() {
                TyKind::Named(def, _) => Some(FieldPins { names: pins.names.clone(), loc: Loc::new(*def, pins.site) }),
                _ => None,
            });
            let inner = Place {
                path: joined(&path, if is_nameless { "" } else { &member.name }),
                scalars: member.scalars.iter().map(|&scalar| scalars[scalar]).collect(),
                cases: outer_cases.iter().copied().chain(has_tag.then(|| (scalars[0], index))).collect(),
                pins: pins.clone().or(own_pins.map(Rc::new)),
            };
            collect(structures, member.ty, &inner, found);
        }
    }
}
