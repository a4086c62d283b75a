//! The count of a kernel's elements, and its grain.

use clef_front::diagnostic::Code;
use clef_front::typed::{Expr, ExprKind};
use clef_front::types::{Ty, TyKind};
use clef_front::{Db, DefId, DefKey, Loc};
use clef_middle::{Context, Reflected};

use super::interface::{ELEMENT_HINT, not_constant};
use super::{Error, Outcome};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub elements: u32,
    pub grain: u32,
    /// Where the source gives the grain.
    pub place: Loc,
}

#[salsa::tracked]
pub(super) fn kernel_shape<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Outcome<Shape> {
    let _span = tracing::info_span!("kernel_shape").entered();
    let (def, context) = (key.def(db), Context::new(db, key.def(db)));
    let ty = context.view.signature(def).map_or_else(Ty::unit, |signature| signature.ty);
    let value = context.reflect(def, ty).map_err(|stop| vec![not_constant(def, stop)])?;
    let count = |name: &str| {
        let Some(&Reflected::Integer(count)) = value.field("Shape").and_then(|shape| shape.field(name)) else {
            let message = format!("this kernel has no `Shape` with the integer `{name}`");
            return Err(vec![Error::new(Code::BadKernel, Loc::head(def), message, ELEMENT_HINT)]);
        };
        let place = place_of_field(context, def, &["Shape", name]);
        match i32::try_from(count) {
            Ok(count @ 1..) => Ok((count.unsigned_abs(), place)),
            _ => Err(vec![Error::new(Code::BadShape, place, format!("`{name}` is {count}"), "give a positive `int`")]),
        }
    };
    let ((elements, _), (grain, place)) = (count("Elements")?, count("Grain")?);
    if !elements.is_multiple_of(grain) {
        let message = format!("a grain of {grain} does not divide {elements} elements");
        let (smaller, padded) = (largest_grain(elements, grain, 1).unwrap_or(1), elements.next_multiple_of(grain));
        let hint = format!("use a grain of {smaller}, or pad the data to {padded} elements");
        return Err(vec![Error::new(Code::BadShape, place, message, hint)]);
    }
    Ok(Shape { elements, grain, place })
}

/// The largest that divides the elements, is at most `limit`, and is a multiple of `step`.
pub(super) fn largest_grain(elements: u32, limit: u32, step: u32) -> Option<u32> {
    let small = (1..=elements.isqrt()).filter(|&divisor| elements.is_multiple_of(divisor));
    let divisors = small.flat_map(|divisor| [divisor, elements / divisor]);
    divisors.filter(|&grain| grain <= limit && grain.is_multiple_of(step)).max()
}

/// As far along `path` as the definition writes its records out.
fn place_of_field(context: Context, def: DefId, path: &[&str]) -> Loc {
    let Some(body) = context.view.body(def) else { return Loc::head(def) };
    let field = |record: &'_ Expr, name: &str| {
        let TyKind::Named(ty, _) = body.resolve(record.ty, &[]).kind() else { return None };
        context.view.type_def(*ty).fields().iter().position(|field| field.name.as_str() == name)
    };
    let (mut expr, mut place) = (&body.lambdas[0].body, Loc::head(def));
    for name in path {
        let ExprKind::Record(_, fields) = &expr.kind else { break };
        let index = field(expr, name);
        let Some((_, inner)) = fields.iter().find(|given| Some(given.0 as usize) == index) else { break };
        (expr, place) = (inner, Loc::new(def, inner.site));
    }
    place
}
