//! Units of measure. They parse as types, so `kg m^2` arrives as a power of the postfix type `kg m`.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::lower::Lowering;
use super::{TypeRef, TypeRefKind};
use crate::diagnostic::Code;
use crate::names::scope::Namespace;
use crate::types::Primitive;

#[derive(Default)]
struct Reading<'a> {
    factors: Vec<(TypeRef, i32)>,
    is_divisor: bool,
    /// `^` or `^-`, if the next number is an exponent.
    raising: Option<&'a str>,
}

impl Lowering {
    pub fn measure(&mut self, node: Node) -> TypeRef {
        let mut reading = Reading::default();
        self.read_measure(node, &mut reading);
        TypeRef { site: self.site(node.range()), kind: TypeRefKind::Measure(reading.factors) }
    }

    fn read_measure<'a>(&mut self, node: Node<'a>, reading: &mut Reading<'a>) {
        let factor = match node.kind() {
            MeasureType if node.has(Integer) => return self.read_number(node, reading),
            MeasureType | TupleType => {
                let mut operators = node.tokens().peekable();
                for part in node.nodes() {
                    match operators
                        .next_if(|token| token.range().start() < part.range().start())
                        .map(|token| token.text())
                    {
                        Some(operator @ ("/" | "*")) => reading.is_divisor = operator == "/",
                        operator => reading.raising = operator.or(reading.raising),
                    }
                    self.read_measure(part, reading);
                }
                return;
            }
            PostfixType => {
                node.first().into_iter().for_each(|earlier| self.read_measure(earlier, reading));
                let path = self.path_in(Namespace::Type, node);
                TypeRef { site: self.site(node.range()), kind: TypeRefKind::Named(path, Vec::new()) }
            }
            ParenType if let Some(inner) = node.first() => self.measure(inner),
            _ => self.type_ref(node),
        };
        reading.factors.push((factor, if reading.is_divisor { -1 } else { 1 }));
    }

    fn read_number(&mut self, node: Node, reading: &mut Reading) {
        match (node.text().trim().parse::<i8>(), reading.raising.take(), reading.factors.last_mut()) {
            (Ok(1), None, _) => {}
            (Ok(exponent), Some(operator), Some((_, power))) => {
                *power = power.wrapping_mul(i32::from(exponent) * if operator == "^" { 1 } else { -1 });
            }
            _ => {
                let hint = "a unit looks like `m/s^2` or `1/s`, with exponents up to 127";
                self.report(Code::Syntax, node.range(), "this number has no place in a unit", hint);
            }
        }
    }
}

/// The `m/s` of `float<m/s>`.
pub(super) fn measure_of_number(named: Node<'_>) -> Option<Node<'_>> {
    let arguments = named.node(TypeArguments).filter(|arguments| arguments.nodes().count() == 1)?;
    let primitive = Primitive::named(named.node(Path)?.text().trim())?;
    arguments.first().filter(|_| primitive.is_integer() || primitive.is_float())
}
