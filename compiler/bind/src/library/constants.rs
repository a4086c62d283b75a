//! Macros that stand for a number, a text or an address.

use std::collections::HashSet;

use clang::{Entity, EvaluationResult, TypeKind};

use super::types::{Types, literal};
use crate::c::{self, Constant};
use crate::source::string;

/// `macros` are all that were wanted. Of one that is defined twice, the last holds.
pub(super) fn write<'a, 'b>(
    constants: &[Constant<'a>],
    macros: impl Iterator<Item = &'b Entity<'b>>,
    types: &mut Types<'a>,
) {
    let mut known = HashSet::new();
    let definitions = constants.iter().filter(|constant| known.insert(constant.name.clone()));
    let definitions: Vec<_> = definitions.map(|constant| (constant, value(constant))).collect();
    types.source.gap();
    for (constant, value) in definitions {
        match value {
            Some(value) => {
                types.source.doc(&constant.definition.get_comment_brief().unwrap_or_default());
                types.source.line(format!("[<Literal>] let {} = {value}", types.values.claim(&constant.name)));
            }
            None => _ = known.remove(&constant.name),
        }
    }
    let has_body = |entity: &&Entity| entity.get_range().is_some_and(|range| range.tokenize().len() > 1);
    let others = macros.filter(has_body).filter_map(Entity::get_name).filter(|name| known.insert(name.clone()));
    types.left_out.extend(others.map(|name| format!("{name}: the macro is no constant that Clef can write")));
}

fn value(Constant { ty, value, .. }: &Constant) -> Option<String> {
    match (value, ty.get_kind()) {
        (EvaluationResult::String(text), _) => text.to_str().ok().map(string),
        (EvaluationResult::Float(number), TypeKind::Float) if number.is_finite() => {
            Some(format!("{:?}f", *number as f32))
        }
        (EvaluationResult::Float(number), TypeKind::Double) if number.is_finite() => Some(format!("{number:?}")),
        (_, TypeKind::Pointer) => Some(format!("{:#X}n", c::integer(value)?)),
        _ => {
            let size = ty.get_sizeof().ok().filter(|size| (1..=8).contains(size))?;
            Some(literal(c::integer(value)?, size, ty.is_signed_integer()))
        }
    }
}
