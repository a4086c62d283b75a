//! Names and attributes, read from syntax.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use crate::Name;

pub(crate) fn pattern_variables(pattern: Node, names: &mut Vec<Name>) {
    if pattern.kind() == NamePat
        && pattern.nodes().count() == 1
        && let Some(&[name]) = pattern.first().map(segments).as_deref()
        && !names.contains(&name)
    {
        names.push(name);
    }
    pattern.nodes().for_each(|part| pattern_variables(part, names));
}

pub(crate) fn segments(path: Node) -> Vec<Name> {
    path.tokens().filter(|token| token.kind() == Ident).map(|token| Name::new(token.name())).collect()
}

/// The name of `let name ...`; none for `let pattern = ...`.
pub(crate) fn binding_name(binding: Node) -> Option<Name> {
    binding.node(Name).filter(|_| binding.kind() == Binding).and_then(name_text)
}

/// An identifier, or an operator without its parentheses.
pub(crate) fn name_text(name: Node) -> Option<Name> {
    if let Some(only) = name.tokens().next().filter(|first| first.kind() == Ident && first.range() == name.range()) {
        return Some(only.name()).filter(|text| !text.is_empty()).map(Name::new);
    }
    let inner = name.tokens().filter(|token| !matches!(token.kind(), LParen | RParen));
    let text: String = inner.map(|token| token.name()).collect();
    (!text.is_empty()).then(|| Name::new(&text))
}

/// `Even` and `Odd` for `|Even|Odd|`; nothing for a name that is no active pattern.
pub(crate) fn active_cases(name: Name) -> impl Iterator<Item = &'static str> {
    let cases = name.as_str().strip_prefix('|').unwrap_or_default().split('|');
    cases.filter(|case| case.starts_with(char::is_alphabetic))
}

/// The attributes on `node`, each with its name.
pub(crate) fn attributes<'a>(node: Node<'a>) -> impl Iterator<Item = (&'a str, Node<'a>)> {
    node.nodes_of(Attributes).flat_map(|list| list.nodes_of(Attribute)).filter_map(|attribute| {
        let name = attribute.node(Path)?.tokens().last()?.name();
        Some((name.strip_suffix("Attribute").unwrap_or(name), attribute))
    })
}

pub(crate) fn has_attribute(node: Node, wanted: &str) -> bool {
    attributes(node).any(|(name, _)| name == wanted)
}

/// The string in `[<Name("...")>]`.
pub(crate) fn text_argument(attribute: Node) -> Option<Name> {
    attribute.text().split('"').nth(1).map(Name::new)
}
