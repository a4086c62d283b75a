//! Diagnostics: those of an edited file at once, and those of its whole project after a pause.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use clef_compiler::{Diagnostic, Severity, is_manifest};
use serde_json::{Value, json};

use super::workspace::Workspace;
use super::{Server, client, disk};

const UNUSED: [&str; 2] = ["W0002", "W0005"];
const UNNECESSARY_TAG: u8 = 1;

/// What the editor shows for each file, unless that is nothing, with the project that it came from.
pub type Published = HashMap<PathBuf, (PathBuf, Vec<Value>)>;

impl Server {
    pub(super) fn publish_file(&mut self, path: &Path) {
        let entry = self.workspace.owner(path);
        let compiler = &mut self.workspace.project(&entry).compiler;
        let snapshot = compiler.snapshot_through(path);
        let folder = compiler.folder().to_owned();
        let own =
            snapshot.project_diagnostics().iter().filter(|found| file_of(found, &entry, &folder) == path).cloned();
        let found: Vec<Diagnostic> = own.chain(snapshot.diagnostics(path).into_iter().flatten()).collect();
        let shown = self.shown(&found, &folder);
        self.publish(path, &entry, shown);
    }

    pub(super) fn inspect(&mut self, entry: &Path) {
        let open = self.workspace.open_paths();
        let project = self.workspace.project(entry);
        let Ok(inspection) = project.compiler.inspect(&open, self.inbox.has_event()) else { return };
        project.hints = Some(inspection.hints);
        let folder = project.compiler.folder().to_owned();
        let snapshot = project.compiler.snapshot();
        self.workspace.watch_assets(entry);

        let earlier = self.published.iter().filter(|(_, (source, _))| source == entry);
        let mut by_file: BTreeMap<PathBuf, Vec<Diagnostic>> =
            earlier.map(|(path, _)| (path.clone(), Vec::new())).collect();
        let mut all = inspection.report.diagnostics;
        // A build stops at a file that it cannot read, and an editor still wants to know of the others.
        if !snapshot.project_diagnostics().is_empty() {
            all.extend(open.iter().flat_map(|path| snapshot.diagnostics(path)).flatten());
        }
        all.into_iter().for_each(|found| by_file.entry(file_of(&found, entry, &folder)).or_default().push(found));
        for (path, found) in by_file {
            let (shown, before) = (self.shown(&found, &folder), self.published.get(&path));
            let is_ours = before.is_some_and(|before| before.0 == entry) || self.workspace.owner(&path) == entry;
            if is_ours && before.map_or(&[][..], |before| &before.1) != shown {
                self.publish(&path, entry, shown);
            }
        }
        self.clear_orphans();
        self.client.ask("/workspace/codeLens/refreshSupport", "workspace/codeLens/refresh", Value::Null);
        self.client.ask("/workspace/inlayHint/refreshSupport", "workspace/inlayHint/refresh", Value::Null);
    }

    pub(super) fn close(&mut self, uri: &str) {
        let path = Workspace::path_of(uri);
        self.edited.remove(&path);
        if !is_manifest(&path) && self.workspace.has_project(&path) {
            self.publish(&path, &path, Vec::new());
        }
        self.workspace.close(&path);
    }

    /// Takes back what came from projects that are gone.
    pub(super) fn clear_orphans(&mut self) {
        let orphans: Vec<_> = self.published.extract_if(|_, (source, _)| !self.workspace.has_project(source)).collect();
        orphans.into_iter().for_each(|(path, (source, _))| self.publish(&path, &source, Vec::new()));
    }

    fn publish(&mut self, path: &Path, source: &Path, diagnostics: Vec<Value>) {
        let mut params = json!({ "uri": self.uri_of(path), "diagnostics": diagnostics });
        if let Some(version) = self.workspace.document(path).and_then(|document| document.version) {
            params["version"] = version.into();
        }
        client::notify("textDocument/publishDiagnostics", params);
        match diagnostics.is_empty() {
            true => self.published.remove(path),
            false => self.published.insert(path.to_owned(), (source.to_owned(), diagnostics)),
        };
    }

    /// All of them are in one file.
    fn shown(&self, diagnostics: &[Diagnostic], folder: &Path) -> Vec<Value> {
        let is_own = |location: &&clef_compiler::Location| !location.file.starts_with(clef_compiler::LIBRARY_FOLDER);
        let text = diagnostics
            .iter()
            .find_map(|found| found.location.as_ref().filter(is_own))
            .map(|location| location.text.clone());
        let lines = self.lines(text.unwrap_or_default());
        let show = |found: &Diagnostic| {
            let (own, in_library) =
                (found.location.as_ref().filter(is_own), found.location.as_ref().filter(|place| !is_own(place)));
            let related = found.related.iter().chain(in_library).filter_map(|place| {
                Some(json!({ "location": self.location(folder, place).ok()?, "message": place.label }))
            });
            json!({
                "range": lines.range(&own.map_or(0..0, |location| location.range.clone())),
                "severity": match found.severity {
                    Severity::Error => 1,
                    Severity::Warning => 2,
                    Severity::Note => 3,
                },
                "code": found.code,
                "source": "clefc",
                "message": format!("{}\nhelp: {}", found.message, found.hint),
                "tags": Vec::from_iter(UNUSED.contains(&found.code).then_some(UNNECESSARY_TAG)),
                "relatedInformation": related.collect::<Vec<_>>(),
            })
        };
        diagnostics.iter().map(show).collect()
    }
}

/// One that is in no file of the project shows at the top of its manifest, or of its loose file.
fn file_of(found: &Diagnostic, entry: &Path, folder: &Path) -> PathBuf {
    let own = found.location.as_ref().filter(|location| !location.file.starts_with(clef_compiler::LIBRARY_FOLDER));
    own.map_or_else(|| entry.to_owned(), |location| disk::absolute(&folder.join(&location.file)))
}
