//! All the places of one entity, and giving it another name.

use clef_syntax::SyntaxKind::{Abbreviation, Ident};
use clef_syntax::{Node, TextRange, TextSize};

use super::completion::is_plain_name;
use super::declarations::{declaration, item};
use super::draft::range_of;
use super::{Draft, Entity, Kind, Occurrence};
use crate::diagnostic::Span;
use crate::gateway::{Reader, View};
use crate::names::visible::is_for_users;
use crate::{Db, FileId, Name};

/// The members that syntax or the library calls, with no place that names them.
const IMPLICIT_MEMBERS: &str = "Bind BindReturn Combine CompareTo Delay Dispose Equals For GetSlice Item MergeSources \
    One Return ReturnFrom Run SetSlice ToString Using While Yield YieldFrom Zero";

/// The files of the library that programs use by name or have open, sorted.
pub fn user_library(db: &dyn Db) -> Vec<FileId> {
    let is_wanted = |&name: &Name| is_for_users(name) || name.as_str() == crate::names::CORE;
    let mut modules: Vec<Name> = db.gateway().library_modules().filter(is_wanted).collect();
    modules.sort_by_key(|name| name.as_str());
    modules.into_iter().map(FileId::Library).collect()
}

/// The occurrences of what stands at `offset` of `here`: in that file alone, or in the project too.
pub fn references(db: &dyn Db, here: FileId, offset: TextSize, is_project_wide: bool) -> Vec<(FileId, Occurrence)> {
    let Some(subject) = Subject::at(db, here, offset) else { return Vec::new() };
    let mut found = Vec::new();
    for draft in subject.drafts(db, is_project_wide && !matches!(subject.found.entity, Entity::Local(_))) {
        found.extend(
            subject
                .around(&draft)
                .into_iter()
                .filter(|other| subject.is(&draft, other))
                .map(|other| (draft.file, other)),
        );
    }
    found
}

/// The names to replace. It refuses, with the reason, where the program might then mean something else.
pub fn rename(db: &dyn Db, here: FileId, offset: TextSize, new_name: &str) -> Result<Vec<Span>, String> {
    let subject = Subject::at(db, here, offset).ok_or("there is no name here that the project declares")?;
    let (old, entity) = (subject.name.as_str(), subject.found.entity);
    let declared = declaration(db, entity, here).filter(|span| !span.file.is_library());
    let declared = declared.ok_or_else(|| format!("`{old}` belongs to the library"))?;
    let bare = new_name.strip_prefix("``").and_then(|rest| rest.strip_suffix("``"));
    let is_member = matches!(subject.found.kind, Kind::Method | Kind::Property);
    if declared.range.is_empty() {
        return Err(format!("the module `{old}` has the name of its file"));
    } else if !bare.map_or_else(|| is_plain_name(new_name), |inner| !inner.is_empty() && !inner.contains(['`', '\n'])) {
        return Err(format!("`{new_name}` is not a name"));
    } else if !old.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return Err("an operator cannot be given a name".to_owned());
    } else if let Some(name) = IMPLICIT_MEMBERS.split(' ').find(|name| is_member && [old, new_name].contains(name)) {
        return Err(format!("a member named `{name}` has a meaning in the language"));
    } else if has_lone_case(db, entity) {
        return Err(format!("`{old}` names both a type and its case; write `| {old}` for the case first"));
    } else if subject.found.kind == Kind::Case && !new_name.starts_with(char::is_uppercase) {
        return Err("the name of a case starts with a capital letter".to_owned());
    }
    let (written, new_name) = (new_name, bare.unwrap_or(new_name));
    let mut places = Vec::new();
    // Callers in any file may name the parameter of a method.
    let is_local = matches!(entity, Entity::Local(_)) && !subject.is_in_member;
    for draft in subject.drafts(db, !is_local) {
        let found = subject.around(&draft);
        let own: Vec<TextRange> =
            found.iter().filter(|other| subject.is(&draft, other)).map(|other| other.range).collect();
        let scope = if is_local { subject.declaration } else { draft.whole() };
        let at = |range: TextRange| {
            format!("{}:{}", draft.file.path(), draft.text[..range.start().into()].matches('\n').count() + 1)
        };
        let declarations: Vec<TextRange> = draft
            .items()
            .defs
            .values()
            .map(range_of)
            .filter(|range| own.iter().any(|own| range.contains_range(*own)))
            .collect();
        for token in
            draft.root().all_tokens().filter(|token| token.kind() == Ident && scope.contains_range(token.range()))
        {
            let known = || {
                found
                    .binary_search_by_key(&token.range().start(), |other| other.range.start())
                    .ok()
                    .map(|index| &found[index])
            };
            let is_near = || declarations.iter().any(|range| range.contains_range(token.range()));
            if token.name() == old && known().is_none() {
                return Err(format!(
                    "it is unclear what `{old}` means at {}; mend any errors there first",
                    at(token.range())
                ));
            } else if token.name() == new_name
                && new_name != old
                && is_near()
                && known().is_none_or(|other| may_clash(subject.found.kind, other.kind))
            {
                return Err(format!("`{new_name}` already means something else at {}", at(token.range())));
            }
        }
        let mut defs = draft.items().defs.keys();
        if let Entity::Def(def) = entity
            && new_name != old
            && defs
                .any(|other| (other.module, other.is_type, other.written_name()) == (def.module, def.is_type, new_name))
        {
            return Err(format!("`{}` already has a `{new_name}`", def.module));
        }
        let own: Vec<TextRange> = own.into_iter().filter(|&range| draft.text[range].trim_matches('`') == old).collect();
        if let Some(moved) = moved_block(&draft, &own, written) {
            return Err(format!("a name of this length would break the alignment of the lines at {}", at(moved)));
        }
        places.extend(own.into_iter().map(|range| Span { file: draft.file, range }));
    }
    Ok(places)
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
    difference(draft.root(), draft.db.gateway().parse(draft.file, &text).root())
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

struct Subject {
    file: FileId,
    found: Occurrence,
    name: String,
    /// The top-level declaration around it.
    declaration: TextRange,
    is_in_member: bool,
}

impl Subject {
    fn at(db: &dyn Db, file: FileId, offset: TextSize) -> Option<Self> {
        use clef_syntax::SyntaxKind::{File, ModuleDecl, TypeGroup};
        let draft = Draft::of(db, file)?;
        let found = draft.occurrence_at(offset).filter(|found| found.entity != Entity::Other)?;
        let around = draft
            .root()
            .path_to(found.range.start())
            .into_iter()
            .find(|node| !matches!(node.kind(), File | ModuleDecl));
        Some(Self {
            file,
            found,
            name: draft.text[found.range].trim_matches('`').to_owned(),
            declaration: around.map_or(draft.whole(), |node| node.range()),
            is_in_member: found.kind == Kind::Parameter && around.is_some_and(|node| node.kind() == TypeGroup),
        })
    }

    /// The files that have its name in their text.
    fn drafts<'db>(&self, db: &'db dyn Db, is_project_wide: bool) -> impl Iterator<Item = Draft<'db>> {
        let mut files =
            if is_project_wide { View::new(db, Reader::Driver).module_index().ordered_files() } else { Vec::new() };
        files.extend((!files.contains(&self.file)).then_some(self.file));
        files.retain(|&file| db.gateway().source(db, file).is_some_and(|source| source.text(db).contains(&self.name)));
        files.into_iter().filter_map(move |file| Draft::of(db, file))
    }

    /// The occurrences in the declarations that have its name in their text.
    fn around(&self, draft: &Draft) -> Vec<Occurrence> {
        draft.occurrences(|range| draft.text[range].contains(&self.name))
    }

    fn is(&self, draft: &Draft, other: &Occurrence) -> bool {
        self.found.entity.is(other.entity) && (draft.file == self.file || !matches!(other.entity, Entity::Local(_)))
    }
}
