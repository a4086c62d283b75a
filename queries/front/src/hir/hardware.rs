//! The attributes of hardware designs.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, literal};

use super::lower::Lowering;
use crate::diagnostic::Code;
use crate::items::attributes;
use crate::types::Pins;

/// The most cycles by which a pipeline may delay its outputs.
pub const MAX_LATENCY: u32 = 256;

impl Lowering {
    /// The number in a binding's `[<Pipeline(N)>]`.
    pub(super) fn latency(&mut self, binding: Node) -> u32 {
        let Some((_, attribute)) = attributes(binding).find(|(name, _)| *name == "Pipeline") else { return 0 };
        let cycles = match arguments(attribute)[..] {
            [text] => literal::integer(text).and_then(|number| u32::try_from(number.magnitude).ok()),
            _ => None,
        };
        cycles.filter(|&cycles| cycles <= MAX_LATENCY).unwrap_or_else(|| {
            let message = format!("`Pipeline` takes a number of cycles from 0 to {MAX_LATENCY}");
            self.report(Code::BadDesign, attribute.range(), message, "write `[<Pipeline(4)>]`");
            0
        })
    }

    pub(super) fn pins(&mut self, field: Node) -> Option<Pins> {
        let mut marks = attributes(field).filter(|(name, _)| matches!(*name, "Pin" | "Pins"));
        let (name, attribute) = marks.next()?;
        let arguments = arguments(attribute);
        let is_counted_right = arguments.len() == 1 || name == "Pins" && !arguments.is_empty();
        if !is_counted_right || marks.next().is_some() || arguments.iter().any(|text| !text.ends_with('"')) {
            let hint = "write `[<Pin(\"led[0]\")>]`, or for several `[<Pins(\"led[0]\", \"led[1]\")>]`";
            self.report(Code::BadPin, attribute.range(), "a field names its pins once, in quotes", hint);
            return None;
        }
        let names = arguments.iter().map(|text| crate::Name::new(&literal::string(text).0)).collect();
        Some(Pins { names, site: self.site(attribute.range()) })
    }
}

/// The tokens after an attribute's name, without punctuation.
fn arguments(attribute: Node<'_>) -> Vec<&str> {
    fn collect<'a>(node: Node<'a>, found: &mut Vec<&'a str>) {
        let tokens = node.tokens().filter(|token| !matches!(token.kind(), LParen | RParen | Comma));
        found.extend(tokens.map(|token| token.text()));
        node.nodes().for_each(|child| collect(child, found));
    }
    let mut found = Vec::new();
    attribute.nodes().skip(1).for_each(|argument| collect(argument, &mut found));
    found
}
