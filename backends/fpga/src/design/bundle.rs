//! A state, an input or an output of a design, spread over wires.

use std::rc::Rc;

use clef_front::diagnostic::{Code, Diagnostic, counted};
use clef_front::types::{Primitive, Ty};
use clef_front::{Loc, Name};
use clef_ir::analysis::Interval;
use clef_ir::{Constant, Scalar, Shape, ShapeClass, Symbol};
use clef_middle::{Context, Structures};

use super::leaves::{FieldPins, LeafKind, joined, leaves};
use crate::Outcome;
use crate::form::{Form, Part};
use crate::logic::bits_of;

const MOST_WIRES: usize = 16_384;

/// One number or flag of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// As in `Leds.Rgb0.Item1`.
    pub name: String,
    /// That of its type, or the number of its pins.
    pub width: u32,
    pub is_signed: bool,
    /// For a union's tag, the number of its cases.
    pub cases: Option<usize>,
    /// The least significant bit's first.
    pub pins: Vec<Name>,
    pub(crate) pins_at: Option<Loc>,
    pub(crate) wire: u32,
    pub(crate) scalar: Scalar,
    /// The wire of each tag around it, and the case in which it exists.
    pub(crate) within: Vec<(u32, i64)>,
}

impl Signal {
    pub(crate) fn limits(&self) -> Interval {
        self.cases.map_or(Interval::of(self.scalar), |cases| Interval { low: 0, high: cases as i64 - 1 })
    }
}

#[derive(Default)]
pub(super) struct Bundle {
    pub form: Form,
    /// The cases of a union share wires, so several may have the same.
    pub signals: Vec<Signal>,
    /// Of each wire, if it is a state.
    pub initial: Vec<i64>,
}

impl Bundle {
    /// `whole` names a value that has no fields. Arrays take their lengths from `initial`, or else from their pins.
    pub fn new(context: Context, design: Loc, whole: &str, ty: Ty, initial: Option<&[Constant]>) -> Outcome<Self> {
        let mut spreader = Spreader { context, design, whole, bundle: Self::default(), pins: Vec::new() };
        let roots = spreader.spread(ty, "", initial, &[], None)?;
        let Spreader { mut bundle, pins, .. } = spreader;
        bundle.form.roots = roots;
        let mut fields: Vec<_> =
            bundle.signals.iter_mut().zip(pins).filter_map(|(signal, pins)| Some((signal, pins?))).collect();
        for field in fields.chunk_by_mut(|first, second| Rc::ptr_eq(&first.1, &second.1)) {
            give_pins(field)?;
        }
        Ok(bundle)
    }

    /// One signal for each wire.
    pub fn distinct(&self) -> Vec<Signal> {
        let mut distinct: Vec<Signal> = Vec::new();
        for signal in &self.signals {
            match distinct.get_mut(signal.wire as usize) {
                None => distinct.push(signal.clone()),
                Some(first) if first.cases != signal.cases => (first.cases, first.width) = (None, first.scalar.bits()),
                Some(_) => {}
            }
        }
        distinct
    }
}

/// A number takes all the pins of its field, and several take one each.
fn give_pins(field: &mut [(&mut Signal, Rc<FieldPins>)]) -> Outcome<()> {
    let pins = field[0].1.clone();
    let each = pins.names.len() / field.len();
    let fits = match field {
        [(only, _)] => each <= only.width as usize && (only.cases.is_none() || each == only.width as usize),
        _ => pins.names.len() == field.len() && field.iter().all(|(signal, _)| signal.width == 1),
    };
    if !fits {
        let bits: u32 = field.iter().map(|(signal, _)| signal.width).sum();
        let message = format!("this names {} for {}", counted(pins.names.len(), "pin"), counted(bits as usize, "bit"));
        let hint = "give one pin to each `bool`, or to a single number one for each of its low bits";
        return Err(Box::new(Diagnostic::new(Code::BadPin, pins.loc, message, hint)));
    }
    for ((signal, _), names) in field.iter_mut().zip(pins.names.chunks(each)) {
        signal.is_signed &= each == signal.width as usize;
        (signal.width, signal.pins, signal.pins_at) = (each as u32, names.to_vec(), Some(pins.loc));
    }
    Ok(())
}

struct Spreader<'a> {
    context: Context<'a>,
    design: Loc,
    whole: &'a str,
    bundle: Bundle,
    /// For each signal.
    pins: Vec<Option<Rc<FieldPins>>>,
}

impl Spreader<'_> {
    fn spread(
        &mut self,
        ty: Ty,
        prefix: &str,
        initial: Option<&[Constant]>,
        outer_tags: &[(u32, i64)],
        outer_pins: Option<&Rc<FieldPins>>,
    ) -> Outcome<Vec<Part>> {
        let scalars = Structures::new(self.context.view).scalars(ty);
        let mut parts: Vec<Part> = scalars.iter().map(|&ty| Part::Undefined(ty)).collect();
        for leaf in leaves(self.context.view, ty) {
            let path = joined(prefix, &leaf.path);
            let name = if path.is_empty() { self.whole.to_owned() } else { path };
            let pins = outer_pins.or(leaf.pins.as_ref());
            let (width, is_signed, cases) = match leaf.kind {
                LeafKind::Number(number) => (number.bits(), number.is_signed(), None),
                LeafKind::Tag(cases) => (bits_of(cases as u128 - 1), false, Some(cases)),
                LeafKind::Array { element, length } if leaf.cases.is_empty() => {
                    let contents = initial.map(|cells| (cells[leaf.scalar], cells[length]));
                    [parts[leaf.scalar], parts[length]] = self.array(element, &name, contents, outer_tags, pins)?;
                    continue;
                }
                LeafKind::Array { .. } => return self.refuse(format!("`{name}` is an array in a union's case")),
                LeafKind::Other(ty) => return self.refuse(format!("`{name}` is a `{}`", ty.render(false))),
            };
            let scalar = scalars[leaf.scalar];
            if let Part::Undefined(_) = parts[leaf.scalar] {
                parts[leaf.scalar] = self.bundle.form.add_wire(scalar);
                self.bundle.initial.extend(initial.map(|cells| integer(cells[leaf.scalar])));
            }
            let wire_of = |scalar: usize| if let Part::Wire(wire) = parts[scalar] { wire } else { 0 };
            let tags = leaf.cases.iter().map(|&(tag, case)| (wire_of(tag), case));
            let (wire, within) = (wire_of(leaf.scalar), outer_tags.iter().copied().chain(tags).collect());
            let signal =
                Signal { name, width, is_signed, cases, pins: Vec::new(), pins_at: None, wire, scalar, within };
            self.bundle.signals.push(signal);
            self.pins.push(pins.cloned());
        }
        if self.bundle.form.wires.len() > MOST_WIRES {
            let message = format!("the {} of this design has more than {MOST_WIRES} numbers", self.whole);
            return Err(Box::new(Diagnostic::new(Code::Limit, self.design, message, "make its arrays shorter")));
        }
        Ok(parts)
    }

    fn array(
        &mut self,
        element: Ty,
        name: &str,
        contents: Option<(Constant, Constant)>,
        tags: &[(u32, i64)],
        pins: Option<&Rc<FieldPins>>,
    ) -> Outcome<[Part; 2]> {
        let is_flags = element.primitive() == Some(Primitive::Bool);
        let (object, count) = match (contents, pins) {
            (Some((Constant::Address(Symbol::Static(def, index)), length)), _) => {
                (self.context.object(def, index), integer(length) as u32)
            }
            (Some((Constant::Integer(_), length)), _) => (None, integer(length) as u32),
            (None, Some(pins)) if is_flags => (None, pins.names.len() as u32),
            _ => return self.refuse(format!("`{name}` is an array of unknown length")),
        };
        let shape = Shape::uniform(ShapeClass::Element, &Structures::new(self.context.view).scalars(element));
        let mut parts = Vec::new();
        for index in 0..count {
            let cells: Option<Vec<Constant>> =
                object.map(|object| (0..shape.field_count()).map(|field| object.cell(index, field)).collect());
            parts.extend(self.spread(element, &format!("{name}[{index}]"), cells.as_deref(), tags, pins)?);
        }
        Ok(self.bundle.form.add_array(shape, count, parts))
    }

    fn refuse<T>(&self, what: String) -> Outcome<T> {
        let message = format!("{what}, which cannot be in the {} of a design", self.whole);
        let hint = "use integers, `bool`, tuples, and records and unions without mutable fields or recursion; \
                    the state can also hold arrays, and a field with `[<Pins>]` a `bool[]`";
        Err(Box::new(Diagnostic::new(Code::BadDesign, self.design, message, hint)))
    }
}

fn integer(constant: Constant) -> i64 {
    if let Constant::Integer(number) = constant { number } else { 0 }
}
