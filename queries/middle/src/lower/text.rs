//! Formats and concatenations.
//!
//! Both become a flat list of pieces. Printing writes the pieces one by one, so it builds no string. Only a string that
//! is kept gets a buffer, whose size range analysis bounds.

use clef_front::Name;
use clef_front::format::{Spec, Style};
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::{self, Expr, ExprKind};
use clef_front::types::{Primitive, Ty, TypeDefKind};
use clef_ir::{Args, BinaryOp, Callee, Condition, Hook, Op, Scalar, Shape, Symbol, Value};
use smallvec::smallvec;

use super::Lowerer;

const TEXT: &str = "ClefText";
pub(super) const STRING: [Scalar; 2] = [Scalar::Pointer, Scalar::Length];

pub(super) enum Piece {
    Literal(String),
    Value(Ty, Args, Spec),
}

/// A pointer and a length.
pub(super) type Slice = [Value; 2];

impl Lowerer<'_> {
    pub(super) fn literal_text(&mut self, text: Name) -> Slice {
        [self.function.address(Symbol::Text(text)), self.function.word(text.as_str().len() as i64)]
    }

    pub(super) fn print(&mut self, hook: Hook, text: &Expr, ends_line: bool) {
        let mut pieces = self.pieces(text);
        push_literal(&mut pieces, if ends_line { "\n" } else { "" });
        let mut pieces = pieces.into_iter().peekable();
        while let Some(piece) = pieces.next() {
            // The commonest pieces have functions of their own, which makes each use a single call.
            match (&piece, hook) {
                (Piece::Literal(text), Hook::Write) if text == "\n" && !self.instance.def.file.is_library() => {
                    drop(self.call_library(TEXT, "printNewline", Vec::new(), &[], &[]))
                }
                (Piece::Value(ty, values, spec), Hook::Write) if let Some(name) = plain_printer(*ty, *spec) => {
                    const MOST_DIGITS: i64 = 10;
                    let newline = pieces.next_if(|next| matches!(next, Piece::Literal(text) if text == "\n"));
                    let limit = self.function.word(MOST_DIGITS + i64::from(newline.is_some()));
                    self.call_library(TEXT, name, Vec::new(), &[values[0], limit], &[]);
                }
                _ => {
                    for slice in self.render(&piece) {
                        self.function.append_call(self.block, Callee::Hook(hook), &slice, &[], self.loc);
                    }
                }
            }
        }
    }

    pub(super) fn build_text(&mut self, text: &Expr) -> Args {
        let pieces = self.pieces(text);
        self.join(&pieces)
    }

    pub(super) fn join(&mut self, pieces: &[Piece]) -> Args {
        let slices: Vec<Slice> = pieces.iter().flat_map(|piece| self.render(piece)).collect();
        let has_buffer = |piece: &Piece| match piece {
            Piece::Literal(_) => false,
            Piece::Value(ty, ..) => {
                !matches!(self.types.primitive(*ty), None | Some(Primitive::Bool | Primitive::String))
            }
        };
        match slices[..] {
            [] => return self.literal_text(Name::new("")).into_iter().collect(),
            [only] if !has_buffer(&pieces[0]) => return only.into_iter().collect(),
            _ => {}
        }
        let mut offsets = vec![self.function.word(0)];
        for (index, &[_, length]) in slices.iter().enumerate() {
            offsets.push(self.binary(BinaryOp::Add, offsets[index], length));
        }
        let total = offsets[slices.len()];
        let buffer = self.emit(Op::NewArray(Shape::bytes()), Scalar::Pointer, &[total]);
        for ([start, length], offset) in slices.into_iter().zip(offsets) {
            let target = self.emit(Op::Element(Shape::bytes()), Scalar::Pointer, &[buffer, offset]);
            self.call_library(
                super::STRUCTURAL,
                "copy",
                vec![Ty::of(Primitive::U8)],
                &[target, length, start, length],
                &[],
            );
        }
        smallvec![self.emit(Op::Freeze, Scalar::Pointer, &[buffer, total]), total]
    }

    /// Evaluates everything in a string expression, in order, and builds nothing.
    pub(super) fn pieces(&mut self, text: &Expr) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.collect(text, Spec::default(), &mut pieces);
        pieces
    }

    fn collect(&mut self, expr: &Expr, spec: Spec, pieces: &mut Vec<Piece>) {
        let ty = self.resolve(expr.ty);
        let is_verbatim = ty.primitive() == Some(Primitive::String) && spec.width == 0 && spec.style != Style::Source;
        match &expr.kind {
            ExprKind::Text(text) if is_verbatim => push_literal(pieces, text.as_str()),
            ExprKind::Format(parts) if is_verbatim => parts.iter().for_each(|part| match part {
                typed::Piece::Text(text) => push_literal(pieces, text.as_str()),
                typed::Piece::Hole(value, spec) => self.collect(value, *spec, pieces),
            }),
            ExprKind::Intrinsic(Intrinsic::Add | Intrinsic::ToText, operands) if is_verbatim => {
                operands.iter().for_each(|operand| self.collect(operand, Spec::default(), pieces));
            }
            ExprKind::Apply(function, arguments)
                if is_verbatim && let Some(body) = self.enter_lambda(function, arguments) =>
            {
                self.collect(body, spec, pieces);
            }
            _ => pieces.push(Piece::Value(ty, self.value(expr), spec)),
        }
    }

    fn render(&mut self, piece: &Piece) -> Vec<Slice> {
        let (ty, values, spec) = match piece {
            Piece::Literal(text) => return vec![self.literal_text(Name::new(text))],
            Piece::Value(ty, values, spec) => (*ty, values, *spec),
        };
        let body = self.render_value(ty, values, spec);
        let (before, after) = match (ty.primitive(), spec.style) {
            (Some(Primitive::String), Style::Source) => ("\"", "\""),
            (Some(Primitive::Char), Style::Source) => ("'", "'"),
            (Some(primitive), Style::Source) if !primitive.is_float() => ("", primitive.suffix()),
            _ => ("", ""),
        };
        let [before, after] =
            [before, after].map(|text| (!text.is_empty()).then(|| self.literal_text(Name::new(text))));
        let padding = (spec.width > 0 && !spec.zero_fill).then(|| self.padding(spec.width, body[1]));
        let (left, right) = if spec.align_left { (None, padding) } else { (padding, None) };
        [left, before, Some(body), after, right].into_iter().flatten().collect()
    }

    fn render_value(&mut self, ty: Ty, values: &[Value], spec: Spec) -> Slice {
        let named = |names: &[&str]| (0..).zip(names.iter().map(|name| Name::new(name))).collect::<Vec<(i64, Name)>>();
        match (ty.primitive(), self.types.type_def(ty).map(|found| &found.kind)) {
            (Some(Primitive::String), _) => [values[0], values[1]],
            (Some(Primitive::Bool), _) if spec.style == Style::Plain => {
                self.choose_name(values[0], named(&["False", "True"]), None)
            }
            (Some(Primitive::Bool), _) => self.choose_name(values[0], named(&["false", "true"]), None),
            (Some(Primitive::Char), _) if spec.style == Style::Source => {
                self.fill_buffer((TEXT, "escapedCharacter"), Vec::new(), 4, values)
            }
            (Some(Primitive::Char), _) => self.fill_buffer((TEXT, "character"), Vec::new(), 4, values),
            (Some(primitive), _) if primitive.is_float() => self.float_text(primitive, values[0], spec),
            (Some(primitive), _) => self.number_text(primitive, values[0], spec),
            (_, Some(TypeDefKind::Enum(underlying, cases))) => {
                let names = cases
                    .iter()
                    .map(|&(name, value)| (self.function[values[0]].ty.computed().wrap(value), name))
                    .collect();
                self.choose_name(values[0], names, Some(*underlying))
            }
            _ if spec.style == Style::Plain
                && let Some(text) = self.overridden_text(ty, values) =>
            {
                text
            }
            (_, Some(TypeDefKind::Union(cases))) if cases.iter().all(|case| case.fields.is_empty()) => {
                let tag = values.first().copied().unwrap_or_else(|| self.function.word(0));
                self.choose_name(tag, (0..).zip(cases.iter().map(|case| case.name)).collect(), None)
            }
            _ if ty == Ty::unit() => self.literal_text(Name::new(if spec.style == Style::Source {
                "()"
            } else if spec.shows_null {
                "<null>"
            } else {
                ""
            })),
            _ => self.laid_out(ty, values, spec),
        }
    }

    /// The name that goes with a number. Other numbers are possible if their type is given, and print as digits.
    fn choose_name(&mut self, subject: Value, mut names: Vec<(i64, Name)>, others: Option<Primitive>) -> Slice {
        names.sort_by_key(|entry| entry.0);
        names.dedup_by_key(|entry| entry.0);
        let chosen = self.joined(&STRING, |lowerer, join| {
            let unnamed = others.map(|_| lowerer.function.add_block());
            for (block, &(_, name)) in
                lowerer.switch(subject, names.iter().map(|entry| entry.0).collect(), unnamed).into_iter().zip(&names)
            {
                lowerer.block = block;
                let text = lowerer.literal_text(name);
                lowerer.jump(join, &text);
            }
            if let Some((block, primitive)) = unnamed.zip(others) {
                lowerer.block = block;
                let digits = lowerer.number_text(primitive, subject, Spec::default());
                lowerer.jump(join, &digits);
            }
        });
        [chosen[0], chosen[1]]
    }

    fn number_text(&mut self, primitive: Primitive, value: Value, spec: Spec) -> Slice {
        let primitive = self.types.on_target(primitive);
        let (base, is_upper) = if let Style::Radix { base, upper } = spec.style { (base, upper) } else { (10, false) };
        let mut sign = self.function.word(spec.positive_sign.unwrap_or(0).into());
        let mut magnitude = value;
        if primitive.is_signed() && !matches!(spec.style, Style::Radix { .. }) {
            // `negative` is all ones for a negative number, and selects without a branch.
            let negative = self.binary_with(BinaryOp::ShiftRight, value, i64::from(primitive.bits().max(32)) - 1);
            let flipped = self.binary(BinaryOp::Xor, value, negative);
            magnitude = self.binary(BinaryOp::Subtract, flipped, negative);
            let negative = self.emit(Op::Convert, Scalar::I32, &[negative]);
            let difference =
                self.binary_with(BinaryOp::And, negative, i64::from(spec.positive_sign.unwrap_or(0) ^ b'-'));
            sign = self.binary(BinaryOp::Xor, difference, sign);
        } else if primitive.bits() < 32 {
            magnitude = self.binary_with(BinaryOp::And, value, (1 << primitive.bits()) - 1);
        }
        let filled = if spec.zero_fill { spec.width } else { 0 };
        let longest = (u64::MAX >> (64 - primitive.bits())).ilog(base.into()) + 1;
        let capacity = longest.max(spec.least_digits.into()).max(filled.into()) + 1;
        let ten = if is_upper { b'A' } else { b'a' };
        let options = [base.into(), ten.into(), spec.least_digits.into(), filled.into()]
            .map(|number: i64| self.function.word(number));
        let unsigned = Ty::of(if primitive.bits() == 64 { Primitive::U64 } else { Primitive::U32 });
        self.fill_buffer((TEXT, "number"), vec![unsigned], capacity, &[&[magnitude, sign][..], &options].concat())
    }

    /// Calls a function that writes at the end of a new buffer and gives the start of its text.
    pub(super) fn fill_buffer(
        &mut self,
        (module, name): (&str, &str),
        types: Vec<Ty>,
        capacity: u32,
        arguments: &[Value],
    ) -> Slice {
        let capacity = self.function.word(capacity.into());
        let buffer = self.emit(Op::NewArray(Shape::bytes()), Scalar::Pointer, &[capacity]);
        let start =
            self.call_library(module, name, types, &[&[buffer, capacity], arguments].concat(), &[Scalar::I32])[0];
        self.effect(Op::Assume(Condition::Below), &[start, capacity]);
        [
            self.emit(Op::Element(Shape::bytes()), Scalar::Pointer, &[buffer, start]),
            self.binary(BinaryOp::Subtract, capacity, start),
        ]
    }

    /// The spaces that bring text of `length` up to `width`.
    fn padding(&mut self, width: u16, length: Value) -> Slice {
        let [spaces, width] = self.literal_text(Name::new(&" ".repeat(width.into())));
        let lacking = self.binary(BinaryOp::Subtract, width, length);
        let is_full = self.binary_with(BinaryOp::ShiftRight, lacking, 31);
        let mask = self.binary_with(BinaryOp::Xor, is_full, -1);
        let count = self.binary(BinaryOp::And, lacking, mask);
        self.effect(Op::Assume(Condition::BelowOrEqual), &[count, width]);
        [spaces, count]
    }
}

fn push_literal(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        _ if text.is_empty() => {}
        Some(Piece::Literal(earlier)) => earlier.push_str(text),
        _ => pieces.push(Piece::Literal(text.to_owned())),
    }
}

fn plain_printer(ty: Ty, spec: Spec) -> Option<&'static str> {
    let is_plain = matches!(spec.style, Style::Plain | Style::Decimal)
        && Spec { style: Style::Plain, shows_null: false, ..spec } == Spec::default();
    let primitive = ty.primitive().filter(|primitive| is_plain && primitive.is_integer() && primitive.bits() <= 32)?;
    Some(if primitive.is_signed() { "printSigned" } else { "printUnsigned" })
}
