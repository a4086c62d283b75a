//! Gives an entity another name, unless the program might then mean something else.

use clef_syntax::SyntaxKind::{Abbreviation, Ident};
use clef_syntax::{Node, TextRange, TextSize};

use super::completion::is_plain_name;
use super::declarations::{declaration, item};
use super::draft::range_of;
use super::search::Subject;
use super::{Draft, Entity, Kind, Occurrence};
use crate::diagnostic::Span;
use crate::{Db, FileId};

/// The members that syntax or the library calls, with no place that names them.
const IMPLICIT_MEMBERS: &str = "Bind BindReturn Combine CompareTo Delay Dispose Equals For GetSlice Item MergeSources \
    One Return ReturnFrom Run SetSlice ToString Using While Yield YieldFrom Zero";

/// The names to replace, or the reason for refusing.
pub fn rename(db: &dyn Db, here: FileId, offset: TextSize, written: &str) -> Result<Vec<Span>, String> {
    let subject = Subject::at(db, here, offset).ok_or("there is no name here that the project declares")?;
    let new_name = checked_name(db, &subject, written)?;
    // Callers in any file may name the parameter of a method.
    let is_local = matches!(subject.found.entity, Entity::Local(_)) && !subject.is_in_member;
    let mut places = Vec::new();
    for draft in subject.drafts(db, !is_local) {
        let found = subject.around(&draft);
        let own = found.iter().filter(|other| subject.is(&draft, other));
        let mut own: Vec<TextRange> = own.map(|other| other.range).collect();
        let scope = if is_local { subject.declaration } else { draft.whole() };
        check_words(&draft, scope, &subject, &found, &own, new_name)?;
        check_namesakes(&draft, &subject, new_name)?;
        own.retain(|&range| draft.text[range].trim_matches('`') == subject.name);
        if let Some(moved) = moved_block(&draft, &own, written) {
            let place = line_of(&draft, moved);
            return Err(format!("a name of this length would break the alignment of the lines at {place}"));
        }
        places.extend(own.into_iter().map(|range| Span { file: draft.file, range }));
    }
    Ok(places)
}

/// The new name without its backticks, if the subject can have it.
fn checked_name<'a>(db: &dyn Db, subject: &Subject, written: &'a str) -> Result<&'a str, String> {
    let (old, Occurrence { entity, kind, .. }) = (subject.name.as_str(), subject.found);
    let declared = declaration(db, entity, subject.file).filter(|span| !span.file.is_library());
    let declared = declared.ok_or_else(|| format!("`{old}` belongs to the library"))?;
    let bare = written.strip_prefix("``").and_then(|rest| rest.strip_suffix("``"));
    let is_member = matches!(kind, Kind::Method | Kind::Property);
    if declared.range.is_empty() {
        Err(format!("the module `{old}` has the name of its file"))
    } else if !bare.map_or_else(|| is_plain_name(written), |inner| !inner.is_empty() && !inner.contains(['`', '\n'])) {
        Err(format!("`{written}` is not a name"))
    } else if !old.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        Err("an operator cannot be given a name".to_owned())
    } else if let Some(name) = IMPLICIT_MEMBERS.split(' ').find(|name| is_member && [old, written].contains(name)) {
        Err(format!("a member named `{name}` has a meaning in the language"))
    } else if has_lone_case(db, entity) {
        Err(format!("`{old}` names both a type and its case; write `| {old}` for the case first"))
    } else if kind == Kind::Case && !written.starts_with(char::is_uppercase) {
        Err("the name of a case starts with a capital letter".to_owned())
    } else {
        Ok(bare.unwrap_or(written))
    }
}

/// Each use of the old name has to be among those `found`, and the new one has to be free near the subject's `own` places.
fn check_words(
    draft: &Draft,
    scope: TextRange,
    subject: &Subject,
    found: &[Occurrence],
    own: &[TextRange],
    new_name: &str,
) -> Result<(), String> {
    let old = subject.name.as_str();
    let has_own = |range: &TextRange| own.iter().any(|own| range.contains_range(*own));
    let declarations: Vec<TextRange> = draft.items().defs.values().map(range_of).filter(has_own).collect();
    for token in draft.root().all_tokens().filter(|token| token.kind() == Ident && scope.contains_range(token.range()))
    {
        let known = || found.binary_search_by_key(&token.range().start(), |other| other.range.start()).ok();
        let is_near = || declarations.iter().any(|range| range.contains_range(token.range()));
        let clashes = || known().is_none_or(|index| may_clash(subject.found.kind, found[index].kind));
        let place = || line_of(draft, token.range());
        if token.name() == old && known().is_none() {
            return Err(format!("it is unclear what `{old}` means at {}; mend any errors there first", place()));
        } else if token.name() == new_name && new_name != old && is_near() && clashes() {
            return Err(format!("`{new_name}` already means something else at {}", place()));
        }
    }
    Ok(())
}

fn check_namesakes(draft: &Draft, subject: &Subject, new_name: &str) -> Result<(), String> {
    let Entity::Def(def) = subject.found.entity else { return Ok(()) };
    let mut neighbours =
        draft.items().defs.keys().filter(|other| (other.module, other.is_type) == (def.module, def.is_type));
    if new_name != subject.name && neighbours.any(|other| other.written_name() == new_name) {
        return Err(format!("`{}` already has a `{new_name}`", def.module));
    }
    Ok(())
}

fn line_of(draft: &Draft, range: TextRange) -> String {
    format!("{}:{}", draft.file.path(), draft.text[..range.start().into()].matches('\n').count() + 1)
}

/// `type Token = Token` declares a case only while the two names are equal.
fn has_lone_case(db: &dyn Db, entity: Entity) -> bool {
    let (Entity::Def(def) | Entity::Case(def, _)) = entity else { return false };
    let case = item(db, def).and_then(|item| item.source.tree.root().node(Abbreviation));
    case.is_some_and(|case| case.text() == def.name.as_str())
}

/// The first part that would parse otherwise with `name` at `places`, as a later line is aligned with it.
fn moved_block(draft: &Draft, places: &[TextRange], name: &str) -> Option<TextRange> {
    fn difference(old: Node, new: Node) -> Option<TextRange> {
        let outline = |node: Node| (node.kind(), node.nodes().count());
        let inner = old.nodes().zip(new.nodes()).find_map(|(old, new)| difference(old, new));
        inner.or_else(|| (outline(old) != outline(new)).then(|| old.range()))
    }
    let mut text = draft.text.to_string();
    places.iter().rev().for_each(|&place| text.replace_range(std::ops::Range::<usize>::from(place), name));
    difference(draft.root(), draft.db.gateway().parse(draft.file, &text.into()).root())
}

/// Fields, types and values have names of their own.
fn may_clash(one: Kind, other: Kind) -> bool {
    let space = |kind| match kind {
        Kind::Method | Kind::Property | Kind::Attribute => 0,
        Kind::Module | Kind::Record | Kind::Union | Kind::Enum | Kind::Class | Kind::Type => 1,
        _ => 2,
    };
    // The field of a class is used as a variable is.
    space(one) == space(other) || one == Kind::Field && space(other) == 0
}
