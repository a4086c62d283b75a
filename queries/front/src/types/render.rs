//! Types as text.

use std::fmt::Write;

use super::{CoreType, Ty, TyKind};

impl Ty {
    /// The type as a user writes it. `qualified` adds module names, which makes the text unique.
    pub fn render(self, qualified: bool) -> String {
        let mut text = String::new();
        self.write(&mut text, qualified, 0);
        text
    }

    /// `tightness` is 1 left of an arrow, and 2 inside a tuple or before a postfix.
    fn write(self, text: &mut String, qualified: bool, tightness: u8) {
        let list = |text: &mut String, parts: &[Self], separator: &str, tightness| {
            for (index, part) in parts.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { separator });
                part.write(text, qualified, tightness);
            }
        };
        let needs_parentheses = match self.kind() {
            TyKind::Function(..) => tightness >= 1,
            TyKind::Tuple(parts) => tightness >= 2 && !parts.is_empty(),
            _ => false,
        };
        text.push_str(if needs_parentheses { "(" } else { "" });
        match self.kind() {
            TyKind::Primitive(primitive) => text.push_str(primitive.name()),
            TyKind::Tuple(parts) if parts.is_empty() => text.push_str("unit"),
            TyKind::Tuple(parts) => list(text, parts, " * ", 2),
            TyKind::Function(parameter, result) => {
                parameter.write(text, qualified, 1);
                text.push_str(" -> ");
                result.write(text, qualified, 0);
            }
            TyKind::Array(element) => {
                element.write(text, qualified, 2);
                text.push_str("[]");
            }
            TyKind::Named(..) if let Some(element) = self.element_of(CoreType::List) => {
                element.write(text, qualified, 2);
                text.push_str(" list");
            }
            TyKind::Named(def, arguments) if let Some(labels) = def.anonymous_labels() => {
                let fields = labels.zip(arguments).map(|(label, ty)| format!("{label}: {}", ty.render(qualified)));
                let _ = write!(text, "{{| {} |}}", fields.collect::<Vec<_>>().join("; "));
            }
            TyKind::Named(def, arguments) => {
                let _ = if qualified { write!(text, "{def}") } else { write!(text, "{}", def.name) };
                if !arguments.is_empty() {
                    text.push('<');
                    list(text, arguments, ", ", 0);
                    text.push('>');
                }
            }
            TyKind::Measured(number, measure) => {
                number.write(text, qualified, 0);
                let product = crate::measure::Product::of(*measure);
                let _ = if product.is_one() { Ok(()) } else { write!(text, "<{product}>") };
            }
            TyKind::Measure(..) => drop(write!(text, "{}", crate::measure::Product::of(self))),
            TyKind::Parameter(index) => text.extend(['\'', char::from(b'a' + (index % 26) as u8)]),
            TyKind::Variable(_) | TyKind::Error => text.push('_'),
        }
        text.push_str(if needs_parentheses { ")" } else { "" });
    }
}

impl std::fmt::Debug for Ty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.render(false))
    }
}
