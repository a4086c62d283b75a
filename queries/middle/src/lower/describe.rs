//! The text of tuples, records, unions and collections.
//!
//! The compiler turns one level of a value into a `ClefLayout.Shown`, and the library lays the whole tree out.

use clef_front::format::{Spec, Style};
use clef_front::types::{CoreType, Primitive, Ty, TyKind, TypeDefKind};
use clef_front::{DefId, Name};
use clef_ir::{Args, Scalar, Value};

use super::text::{Piece, STRING, Slice};
use super::{Lowerer, STRUCTURAL};

const LAYOUT: &str = "ClefLayout";
const SHOWN: [Scalar; 1] = [Scalar::Pointer];

impl Lowerer<'_> {
    pub(super) fn overridden_text(&mut self, ty: Ty, values: &[Value]) -> Option<Slice> {
        let text =
            self.call_member(ty, "ToString", Ty::function(&[ty, Ty::unit()], Ty::of(Primitive::String)), values)?;
        Some([text[0], text[1]])
    }

    pub(super) fn laid_out(&mut self, ty: Ty, values: &[Value], spec: Spec) -> Slice {
        let shown = self.describe(mode_of(spec.style), ty, values);
        let layout = match spec.style {
            Style::Source => "source",
            _ if spec.shows_null => "plainOrNull",
            _ => "plain",
        };
        let text = self.call_library(LAYOUT, layout, Vec::new(), &shown, &STRING);
        [text[0], text[1]]
    }

    fn describe(&mut self, mode: Ty, ty: Ty, values: &[Value]) -> Args {
        self.call_library(STRUCTURAL, "describe", vec![mode, ty], values, &SHOWN)
    }

    pub(super) fn describe_parts(&mut self, mode: Ty, ty: Ty, values: &[Value], shown: Ty) -> Args {
        if mode == mode_of(Style::Plain)
            && let Some(text) = self.overridden_text(ty, values)
        {
            return self.call_library(LAYOUT, "leaf", Vec::new(), &[text, text].concat(), &SHOWN);
        }
        // Inside a record or a union other than an option, `string` shows what `%A` does.
        let is_option = ty.optional().is_some();
        let inner_mode = if is_option { mode } else { mode_of(Style::Source) };
        let parts = Ty::core(CoreType::List, shown);
        match (ty.kind(), self.types.type_def(ty).map(|found| &found.kind)) {
            (TyKind::Array(element), _) => {
                self.call_library(STRUCTURAL, "describeArray", vec![mode_of(Style::Source), *element], values, &SHOWN)
            }
            _ if let Some(element) = ty.element_of(CoreType::List) => {
                self.call_library(STRUCTURAL, "describeList", vec![mode, element], values, &SHOWN)
            }
            _ if let Some((list, items)) = self.sorted_list(ty, values) => {
                let name = if ty.element_of(CoreType::Map).is_some() { "map" } else { "set" };
                let items = self.describe(mode, list, &items);
                self.node("case", Name::new(name), parts, vec![items])
            }
            _ if let Some(item) = ty.shown_as_sequence() => {
                let conversion = Ty::function(&[ty], Ty::core(CoreType::Seq, item));
                let items = self.call_member(ty, "ToSeq", conversion, values).unwrap_or_else(|| values.into());
                self.call_library(STRUCTURAL, "describeSequence", vec![inner_mode, item], &items, &SHOWN)
            }
            (_, Some(TypeDefKind::Union(cases))) => self.joined(&SHOWN, |lowerer, join| {
                let tag = lowerer.tag(ty, values);
                for ((index, case), block) in
                    (0..).zip(cases).zip(lowerer.switch(tag, (0..cases.len() as i64).collect(), None))
                {
                    lowerer.block = block;
                    let contents = lowerer.case_contents(ty, index, values);
                    let fields = lowerer.describe_each(inner_mode, lowerer.types.case_types(ty, index), &contents);
                    let described = lowerer.node("case", case.name, parts, fields);
                    lowerer.jump(join, &described);
                }
            }),
            (_, Some(TypeDefKind::Record(fields))) => {
                let contents = self.contents(ty, values);
                let described = self.describe_each(inner_mode, self.types.part_types(ty), &contents);
                let labelled = fields
                    .iter()
                    .zip(described)
                    .map(|(field, value)| self.node("field", field.name, parts, vec![value]));
                let labelled = labelled.collect();
                let is_anonymous = matches!(ty.kind(), TyKind::Named(def, _) if def.anonymous_labels().is_some());
                self.node("record", Name::new(if is_anonymous { "|" } else { "" }), parts, labelled)
            }
            (TyKind::Tuple(types), _) if !types.is_empty() => {
                let described = self.describe_each(mode, types.clone(), values);
                self.node("tuple", Name::new(""), parts, described)
            }
            _ => {
                let text = |style| self.join(&[Piece::Value(ty, values.into(), Spec { style, ..Spec::default() })]);
                let texts = [Style::Source, Style::Plain].into_iter().flat_map(text).collect::<Args>();
                self.call_library(LAYOUT, "leaf", Vec::new(), &texts, &SHOWN)
            }
        }
    }

    fn describe_each(&mut self, mode: Ty, types: Vec<Ty>, values: &[Value]) -> Vec<Args> {
        self.types
            .components(types)
            .into_iter()
            .map(|part| self.describe(mode, part.ty, &values[part.scalars]))
            .collect()
    }

    fn node(&mut self, kind: &str, name: Name, list: Ty, parts: Vec<Args>) -> Args {
        let (name, parts) = (self.literal_text(name), self.list_of(list, parts));
        self.call_library(LAYOUT, kind, Vec::new(), &[&name[..], &parts].concat(), &SHOWN)
    }
}

/// A type argument, so that the instances for `%A` never mention a `ToString`, which may itself use `%A`.
fn mode_of(style: Style) -> Ty {
    let name = if style == Style::Source { "AsSource" } else { "AsPlain" };
    Ty::new(TyKind::Named(DefId::library_type(STRUCTURAL, name), Vec::new()))
}
