//! All the places of one entity.

use clef_syntax::{TextRange, TextSize};

use super::{Draft, Entity, Kind, Occurrence};
use crate::gateway::{Reader, View};
use crate::names::visible::is_for_users;
use crate::{Db, FileId, Name};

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

pub(super) struct Subject {
    pub file: FileId,
    pub found: Occurrence,
    pub name: String,
    /// The top-level declaration around it.
    pub declaration: TextRange,
    pub is_in_member: bool,
}

impl Subject {
    pub fn at(db: &dyn Db, file: FileId, offset: TextSize) -> Option<Self> {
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
    pub fn drafts<'db>(&self, db: &'db dyn Db, is_project_wide: bool) -> impl Iterator<Item = Draft<'db>> {
        let mut files =
            if is_project_wide { View::new(db, Reader::Driver).module_index().ordered_files() } else { Vec::new() };
        files.extend((!files.contains(&self.file)).then_some(self.file));
        files.retain(|&file| db.gateway().source(db, file).is_some_and(|source| source.text(db).contains(&self.name)));
        files.into_iter().filter_map(move |file| Draft::of(db, file))
    }

    /// The occurrences in the declarations that have its name in their text.
    pub fn around(&self, draft: &Draft) -> Vec<Occurrence> {
        draft.occurrences(|range| draft.text[range].contains(&self.name))
    }

    pub fn is(&self, draft: &Draft, other: &Occurrence) -> bool {
        self.found.entity.is(other.entity) && (draft.file == self.file || !matches!(other.entity, Entity::Local(_)))
    }
}
