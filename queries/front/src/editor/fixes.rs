//! Edits that mend what a diagnostic reports.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange, TextSize, Token};

use super::draft::range_of;
use super::{Draft, Edit};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::names::scope::Namespace;
use crate::typed::{Expr, ExprKind};
use crate::types::TyKind;
use crate::{Db, FileId, Loc, Name as Identifier, exhaustive, infer, span_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// That of the diagnostic, with its bytes.
    pub code: &'static str,
    pub range: std::ops::Range<usize>,
    pub edit: Edit,
}

/// For the diagnostics that touch `within`.
pub fn fixes(db: &dyn Db, file: FileId, within: TextRange) -> Vec<Fix> {
    let Some(draft) = Draft::of(db, file) else { return Vec::new() };
    let mut fixes = Vec::new();
    for found in crate::file_diagnostics(db, file).iter().filter(|found| found.place.range.intersect(within).is_some())
    {
        let range = found.place.range;
        let mut edits = Vec::from_iter(respelling(&draft, found));
        match found.code {
            Code::UnknownName => edits.extend(openings(&draft, range)),
            Code::IncompleteMatch => edits.extend(missing_arms(&draft, range)),
            _ => {}
        }
        fixes.extend(edits.into_iter().map(|(title, edit)| Fix {
            title,
            code: found.code.as_str(),
            range: range.into(),
            edit,
        }));
    }
    fixes
}

fn words_in<'a>(draft: &'a Draft, range: TextRange) -> impl Iterator<Item = Token<'a>> {
    let around = draft.root().path_to(range.start()).into_iter().rfind(|node| node.range().contains_range(range));
    around
        .into_iter()
        .flat_map(Node::all_tokens)
        .filter(move |token| token.kind() == Ident && range.contains_range(token.range()))
}

fn respelling(draft: &Draft, found: &Diagnostic<Span>) -> Option<(String, Edit)> {
    let meant = found.hint.strip_prefix("did you mean `")?.strip_suffix("`?")?;
    let words = words_in(draft, found.place.range).filter(|word| word.name() != meant);
    let word = words.min_by_key(|word| strsim::osa_distance(&word.name().to_lowercase(), &meant.to_lowercase()))?;
    Some((
        format!("Change `{}` to `{meant}`", word.name()),
        Edit { range: word.range().into(), text: meant.to_owned() },
    ))
}

/// An `open` goes after the last one above, or else before the first declaration of its module.
fn openings(draft: &Draft, range: TextRange) -> Vec<(String, Edit)> {
    let path = draft.root().path_to(range.start());
    let (Some(word), Some(parent)) =
        (words_in(draft, range).next(), path.iter().rfind(|node| matches!(node.kind(), File | ModuleDecl)))
    else {
        return Vec::new();
    };
    let above = parent.nodes().take_while(|node| node.range().end() <= range.start());
    let last = above.filter(|node| matches!(node.kind(), OpenDecl | ModuleHeader | NamespaceHeader | Path)).last();
    let first = parent
        .nodes()
        .find(|node| node.kind() != Attributes && last.is_none_or(|last| node.range().start() >= last.range().end()));
    let indent = first.map_or(String::new(), |node| " ".repeat(column(draft, node.range().start())));
    let (end, at) = (line_ending(draft), last.map_or(0, |node| line_end(draft, node.range().end())));
    let edit = |module: &str| match last.map(Node::kind) {
        Some(ModuleHeader | NamespaceHeader) => format!("{end}{end}{indent}open {module}"),
        Some(_) => format!("{end}{indent}open {module}"),
        None => format!("{indent}open {module}{end}{end}"),
    };
    let modules = draft.resolver_at(range.start()).modules_with(Identifier::new(word.name()));
    modules
        .into_iter()
        .map(|module| (format!("Add `open {module}`"), Edit { range: at..at, text: edit(&module) }))
        .collect()
}

/// `subject` is where the warning stands.
fn missing_arms(draft: &Draft, subject: TextRange) -> Option<(String, Edit)> {
    let is_match = |node: &Node| {
        matches!(node.kind(), MatchExpr | FunctionExpr)
            && node.node(Arm).is_some_and(|arm| subject.end() <= arm.range().start())
    };
    let node = draft.root().path_to(subject.start()).into_iter().rfind(is_match)?;
    let mut defs =
        draft.items().defs.iter().filter(|(def, item)| !def.is_type && range_of(item).contains_range(subject));
    let patterns = defs.find_map(|(&def, _)| missing_patterns(draft, def, subject))?;

    let last = node.nodes_of(Arm).last()?;
    let starts_line = draft.text[..last.range().start().into()].trim_end_matches(' ').ends_with('\n');
    let (at, separator) = match starts_line {
        true => (
            last.range().end().into(),
            format!("{}{}", line_ending(draft), " ".repeat(column(draft, last.range().start()))),
        ),
        false => (last.range().end().into(), " ".to_owned()),
    };
    let rest = &draft.text[at..line_end(draft, last.range().end())];
    let at = if starts_line && rest.trim_start().starts_with("//") { at + rest.len() } else { at };
    let text =
        patterns.iter().map(|pattern| format!("{separator}| {pattern} -> failwith \"not written yet\"")).collect();
    Some(("Add the missing cases".to_owned(), Edit { range: at..at, text }))
}

fn missing_patterns(draft: &Draft, def: crate::DefId, range: TextRange) -> Option<Vec<String>> {
    let body = &infer::inferred(draft.db, def)?.body;
    let mut pending: Vec<&Expr> = body.lambdas.iter().map(|lambda| &lambda.body).collect();
    while let Some(expr) = pending.pop() {
        expr.for_each_child(|child| pending.push(child));
        let ExprKind::Match(subject, arms) = &expr.kind else { continue };
        if span_of(draft.db, Loc::new(def, subject.site)).range != range {
            continue;
        }
        let patterns = exhaustive::missing_cases(draft.view(), def, body, subject, arms);
        let TyKind::Named(owner, _) = body.resolve(subject.ty, &[]).kind() else { return Some(patterns) };
        return Some(patterns.into_iter().map(|pattern| qualified(draft, range.start(), *owner, pattern)).collect());
    }
    None
}

/// With as much of its type's path as it takes to find the case from `offset`.
fn qualified(draft: &Draft, offset: TextSize, owner: crate::DefId, pattern: String) -> String {
    let Some(case) = pattern.split(' ').next().filter(|case| case.starts_with(char::is_alphabetic)) else {
        return pattern;
    };
    let mut path: Vec<Identifier> =
        owner.module.child(owner.name).ancestors().filter_map(|module| module.name()).collect();
    path.reverse();
    let resolver = draft.resolver_at(offset);
    let finds = |qualifier: &&[Identifier]| {
        resolver
            .target_after(qualifier, Namespace::Pattern, Identifier::new(case))
            .is_some_and(|target| target.def == owner)
    };
    let qualifier = (0..=path.len()).rev().map(|start| &path[start..]).find(finds).unwrap_or(&path);
    qualifier.iter().map(|name| format!("{name}.")).chain([pattern]).collect()
}

fn column(draft: &Draft, offset: TextSize) -> usize {
    draft.text[..offset.into()].chars().rev().take_while(|&letter| letter != '\n').count()
}

fn line_end(draft: &Draft, offset: TextSize) -> usize {
    let offset = usize::from(offset);
    draft.text[offset..].find(['\r', '\n']).map_or(draft.text.len(), |distance| offset + distance)
}

fn line_ending(draft: &Draft) -> &'static str {
    if draft.text.contains("\r\n") { "\r\n" } else { "\n" }
}
