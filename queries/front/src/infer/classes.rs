//! Which types belong to each [`Class`].

use super::constraints::Requirement;
use super::solver::Solver;
use crate::diagnostic::{Code, Diagnostic};
use crate::types::{Class, CoreType, Primitive, Ty, TyKind, TypeDefKind};
use crate::{DefId, Loc};

impl Solver<'_> {
    pub fn check_class(&mut self, class: Class, ty: Ty, place: Loc, visited: &mut Vec<DefId>) {
        let ty = self.table.shallow(ty);
        if let Class::Operator(operator) = class
            && !matches!(ty.kind(), TyKind::Variable(_))
        {
            return self.check_operator(operator, ty, place);
        }
        let is_text = matches!(class, Class::Printable | Class::Describable);
        let is_structural = is_text || matches!(class, Class::Equality | Class::Comparison | Class::Zeroable);
        let holds = match ty.kind() {
            TyKind::Variable(_) => return self.require(ty, Requirement::Class(class), place),
            TyKind::Error | TyKind::Parameter(_) => true,
            TyKind::Primitive(primitive) => primitive_is_in(*primitive, class),
            TyKind::Measured(number, _) => return self.check_class(class, *number, place, visited),
            TyKind::Measure(..) => return,
            _ if let Some((_, list)) = ty.as_sorted_list().filter(|_| class != Class::Zeroable) => {
                return self.check_class(class, list, place, visited);
            }
            TyKind::Function(..) => false,
            TyKind::Array(_) if class == Class::Zeroable => return,
            TyKind::Array(_) if class == Class::Printable && visited.is_empty() => false,
            TyKind::Tuple(_) | TyKind::Array(_) => is_structural,
            TyKind::Named(def, _) => {
                let type_def = self.view.type_def(*def);
                match &type_def.kind {
                    TypeDefKind::Broken => true,
                    TypeDefKind::Enum(..) if is_text => !type_def.is_flags,
                    TypeDefKind::Enum(..) => {
                        is_structural || matches!(class, Class::Bits | Class::Convertible | Class::Enum)
                    }
                    _ if class == Class::Printable && type_def.to_string_member().is_some() => return,
                    _ if class == Class::Describable
                        && let Some(item) = ty.shown_as_sequence() =>
                    {
                        return self.check_class(class, item, place, visited);
                    }
                    _ if type_def.is_struct && !is_text && type_def.fields().iter().all(|field| !field.is_inferred) => {
                        is_structural
                    }
                    _ if type_def.is_class && class == Class::Equality && type_def.is_reference() => return,
                    _ if type_def.is_class => false,
                    // Zeros would forge a value that only its own module may make.
                    _ if class == Class::Zeroable && !self.may_access(*def, place) => false,
                    _ if class == Class::Zeroable && ty.element_of(CoreType::List).is_some() => return,
                    _ if class == Class::Zeroable && (type_def.is_reference() || type_def.is_recursive) => false,
                    TypeDefKind::Union(cases) if class == Class::Zeroable && cases[0].fields.is_empty() => return,
                    _ => is_structural,
                }
            }
        };
        if !holds {
            return self.report(class_error(class, &self.show(ty), place));
        } else if !is_structural {
            return;
        }
        // The parts of a value are printed as `%A` prints them.
        let class = if is_text { Class::Describable } else { class };
        ty.kind().parts().for_each(|part| self.check_class(class, part, place, visited));
        if let TyKind::Named(def, _) = ty.kind()
            && !visited.contains(def)
        {
            visited.push(*def);
            self.view.type_def(*def).all_fields().for_each(|field| self.check_class(class, field.ty, place, visited));
        }
    }
}

fn primitive_is_in(primitive: Primitive, class: Class) -> bool {
    match class {
        Class::Equality | Class::Comparison | Class::Printable | Class::Describable | Class::Zeroable => true,
        Class::Integer | Class::Bits => primitive.is_integer(),
        Class::Floating => primitive.is_float(),
        Class::Number => primitive.is_integer() || primitive.is_float(),
        Class::Signed => primitive.is_signed() || primitive.is_float(),
        Class::Addable | Class::Convertible => primitive != Primitive::Bool,
        Class::Countable => primitive.is_integer() || primitive.is_float() || primitive == Primitive::Char,
        Class::Enum | Class::Member(_) | Class::Operator(_) => false,
    }
}

fn class_error(class: Class, ty: &str, place: Loc) -> Diagnostic<Loc> {
    let (what, hint) = match class {
        Class::Equality => (
            "cannot be compared",
            "functions, and classes without a mutable field, have no equality: compare other data",
        ),
        Class::Comparison => ("cannot be compared", "functions and classes have no order: compare other data"),
        Class::Number | Class::Addable | Class::Member(_) | Class::Operator(_) | Class::Countable => {
            ("is not a number", "convert it, or take a number out of it")
        }
        Class::Integer => ("is not an integer", "convert it, or take an integer out of it"),
        Class::Floating => ("is not a floating-point number", "convert it with `float` or `float32`"),
        Class::Signed => ("is not a signed number", "convert it to a signed type, or subtract it from zero"),
        Class::Bits => ("has no bits to operate on", "use an integer; for `bool`, write `&&`, `||`, `not` or `<>`"),
        Class::Convertible => {
            ("does not convert to a number", "only numbers, enums, characters and strings do; use `if` or `match`")
        }
        Class::Enum => ("is not an enum", "an enum's cases have values, as in `| Red = 1`"),
        Class::Zeroable => {
            ("has no zero value, as Clef has no null", "use `Array.init` or `Array.create`, or an option")
        }
        Class::Printable | Class::Describable => (
            "cannot be printed this way",
            "print an array with `%A`, a class through `ToString`, and flags as a number",
        ),
    };
    Diagnostic::new(Code::UnsupportedOperation, place, format!("{ty} {what}"), hint)
}
