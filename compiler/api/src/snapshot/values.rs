//! The value of a constant, as Clef.

use clef_front::editor::is_sound;
use clef_front::gateway::View;
use clef_front::types::{Primitive, Ty, TyKind, TypeDefKind};
use clef_front::{Db, DefId};
use clef_middle::{Context, Reflected};

/// A longer collection, or a longer text of the whole, is cut short.
const MOST_ITEMS: usize = 16;
const MOST_CHARACTERS: usize = 400;

/// None unless the compiler knows it, and the program cannot change it.
pub(super) fn value_of(db: &dyn Db, def: DefId) -> Option<String> {
    let context = Context::new(db, def);
    let signature = context.view.signature(def).filter(|signature| signature.is_stored() && !signature.is_mutable)?;
    let value = is_sound(db, def).then(|| context.reflect(def, signature.ty).ok())??;
    let text = match (&value, signature.ty.erased().primitive()) {
        (Reflected::Opaque | Reflected::Function(_), _) => return None,
        (&Reflected::Integer(number), Some(integer)) if integer.is_integer() && !(0..10).contains(&number) => {
            format!(
                "{} // 0x{:X}",
                written(context.view, &value, signature.ty),
                number as u64 & u64::MAX >> (64 - integer.bits())
            )
        }
        _ => written(context.view, &value, signature.ty),
    };
    let cut = text.char_indices().nth(MOST_CHARACTERS).map(|(end, _)| format!("{}...", &text[..end]));
    cut.or(Some(text))
}

fn written(view: View, value: &Reflected, ty: Ty) -> String {
    let (type_def, arguments) = match ty.kind() {
        TyKind::Named(def, arguments) => (Some(view.type_def(*def)), &arguments[..]),
        _ => (None, &[][..]),
    };
    let list = |values: &mut dyn Iterator<Item = (&Reflected, Ty)>, separator: &str| {
        let mut texts: Vec<String> =
            (&mut *values).take(MOST_ITEMS).map(|(value, ty)| written(view, value, ty)).collect();
        texts.extend(values.next().map(|_| "...".to_owned()));
        texts.join(separator)
    };
    match (value, ty.kind(), type_def) {
        (_, &TyKind::Measured(number, _), _) => {
            written(view, value, number) + &ty.render(false)[number.render(false).len()..]
        }
        (&Reflected::Integer(bits), &TyKind::Primitive(primitive), _) => number(bits, primitive),
        (&Reflected::Integer(number), TyKind::Named(def, _), Some(enumeration)) => {
            let cases = if let TypeDefKind::Enum(_, cases) = &enumeration.kind { &cases[..] } else { &[] };
            cases
                .iter()
                .find(|case| case.1 == number)
                .map_or(format!("enum {number}"), |case| format!("{}.{}", def.name, case.0))
        }
        (Reflected::Text(text), ..) => format!("{:?}", text.as_str()),
        (Reflected::Array(items), kind, _) => {
            let items = list(&mut items.iter().zip(kind.parts().next().into_iter().cycle()), "; ");
            if matches!(kind, TyKind::Array(_)) { format!("[| {items} |]") } else { format!("[ {items} ]") }
        }
        (Reflected::Record(parts), TyKind::Tuple(types), _) => {
            format!("({})", list(&mut parts.iter().map(|part| &part.1).zip(types.iter().copied()), ", "))
        }
        (Reflected::Record(parts), _, Some(record)) if !record.is_class => {
            let fields = parts.iter().zip(record.fields());
            let fields = fields.map(|(part, field)| {
                format!("{} = {}", field.name, written(view, &part.1, field.ty.substitute(arguments)))
            });
            format!("{{ {} }}", fields.collect::<Vec<_>>().join("; "))
        }
        (Reflected::Case(name, parts), ..) if parts.is_empty() => name.to_string(),
        (Reflected::Case(name, parts), _, Some(union)) => {
            let fields = union.cases().iter().filter(|case| case.name == *name).flat_map(|case| &case.fields);
            format!("{name}({})", list(&mut parts.iter().zip(fields.map(|field| field.ty.substitute(arguments))), ", "))
        }
        _ => "_".to_owned(),
    }
}

fn number(bits: i64, primitive: Primitive) -> String {
    let suffix = primitive.suffix();
    match primitive {
        Primitive::Bool => (bits != 0).to_string(),
        Primitive::Char => format!("{:?}", char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER)),
        Primitive::F32 => format!("{:?}{suffix}", f32::from_bits(bits as u32)),
        Primitive::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        _ if primitive.is_signed() => format!("{bits}{suffix}"),
        _ => format!("{}{suffix}", bits as u64),
    }
}
