//! What an editor colours, and the types that it shows beside names.

use std::ops::Range;

use clef_syntax::SyntaxKind::*;
use clef_syntax::{TextRange, Token};

use super::declarations::takes_receiver;
use super::draft::range_of;
use super::{Draft, Entity, Kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Highlight {
    pub range: Range<usize>,
    pub kind: Kind,
    pub is_declaration: bool,
    pub is_mutable: bool,
    pub is_from_library: bool,
}

/// An inferred type, to show at a place as if it were an annotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeHint {
    pub offset: usize,
    pub ty: String,
    /// Whether it is the result of a function, and stands before the `=`.
    pub is_result: bool,
}

/// In the order of the text.
pub fn highlights(draft: &Draft, within: TextRange) -> Vec<Highlight> {
    let overlaps = |range: TextRange| range.intersect(within).is_some();
    let mut names = draft.occurrences(overlaps).into_iter().peekable();
    let highlight = |token: Token| {
        while names.next_if(|name| name.range.start() < token.range().start()).is_some() {}
        let name = names.next_if(|name| name.range == token.range() && token.kind() == Ident);
        let owner = name.and_then(|name| match name.entity {
            Entity::Def(def) | Entity::Case(def, _) | Entity::Field(def, _) => Some(def),
            Entity::Module(_) | Entity::Local(_) | Entity::Other => None,
        });
        Some(Highlight {
            range: token.range().into(),
            kind: name.map(|name| name.kind).or_else(|| lexical_kind(token))?,
            is_declaration: name.is_some_and(|name| name.is_declaration),
            is_mutable: name.is_some_and(|name| name.is_mutable),
            is_from_library: owner.is_some_and(|def| def.file.is_library()),
        })
    };
    draft.root().all_tokens().filter(|token| overlaps(token.range())).filter_map(highlight).collect()
}

fn lexical_kind(token: Token) -> Option<Kind> {
    Some(match token.kind() {
        Comment => Kind::Comment,
        Integer | Float => Kind::Number,
        Char | Text | InterpolationStart | InterpolationMiddle | InterpolationEnd | InterpolationWhole => Kind::Text,
        TypeVariable => Kind::TypeParameter,
        kind if kind.is_keyword() || kind == Directive => Kind::Keyword,
        _ => return None,
    })
}

/// For the variables, parameters and results that have no annotation, in the order of the text.
pub fn type_hints(draft: &Draft, within: TextRange) -> Vec<TypeHint> {
    let overlaps = |range: TextRange| range.intersect(within).is_some();
    let mut hints = Vec::new();
    for found in draft.occurrences(overlaps).into_iter().filter(|found| found.is_declaration) {
        let after = draft.text[found.range.end().into()..].trim_start_matches(' ');
        let is_annotated = after.starts_with(':') && !after.starts_with("::") || after.starts_with('.');
        let ty = match (found.entity, found.kind) {
            (Entity::Def(def), Kind::Variable | Kind::Constant) => {
                draft.view().signature(def).map(|signature| signature.ty)
            }
            (_, Kind::Variable | Kind::Parameter | Kind::Field) => found.ty,
            _ => None,
        };
        hints.extend(ty.filter(|_| !is_annotated).map(|ty| (found.range.end(), ty, false)));
    }
    for (&def, item) in draft.items().defs.iter().filter(|(def, item)| !def.is_type && overlaps(range_of(item))) {
        let node = item.source.tree.root();
        let parameters: Vec<_> = node.nodes().filter(|child| child.kind().is_pattern()).collect();
        if let (Some(last), Some(_), None, Some(signature)) =
            (parameters.last(), node.node(Name), node.node(ReturnType), draft.view().signature(def))
        {
            let count = parameters.len() + usize::from(takes_receiver(def, item));
            hints.push((last.range().end() + item.start, signature.ty.uncurry(count).1, true));
        }
    }
    hints.retain(|&(offset, ty, _)| within.contains_inclusive(offset) && !ty.contains_error());
    hints.sort_by_key(|hint| hint.0);
    hints
        .into_iter()
        .map(|(offset, ty, is_result)| TypeHint { offset: offset.into(), ty: ty.render(false), is_result })
        .collect()
}
