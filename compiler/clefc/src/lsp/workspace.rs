//! The projects that the editor has in view, and its open documents.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_compiler::{Compiler, DiskHost, Goal, Hint, LIBRARY_FOLDER, Options, is_manifest, is_source};
use notify::RecommendedWatcher;
use serde_json::Value;

use super::disk::{self, Watched};
use super::{cache, text};

/// The loose file that answers for the library while no project is open.
const NO_PROJECT: &str = "/<unsaved>/Empty.clef";

pub struct Workspace {
    /// By their manifest, or their one loose file.
    projects: BTreeMap<PathBuf, Project>,
    documents: HashMap<PathBuf, Document>,
    /// The project that answers for a file, once that has been asked.
    owners: HashMap<PathBuf, PathBuf>,
    options: Options,
    watched: Watched,
}

pub struct Project {
    pub compiler: Compiler,
    /// Whether it has had an open file. The others are only searched.
    pub is_active: bool,
    /// None from a change until its back end has run.
    pub hints: Option<Vec<Hint>>,
}

pub struct Document {
    /// As the editor spells it.
    pub uri: String,
    pub version: Option<i64>,
    pub text: Arc<str>,
}

impl Workspace {
    pub fn new(watcher: Option<RecommendedWatcher>) -> Self {
        let (projects, documents, owners) = Default::default();
        Self { projects, documents, owners, options: Options::default(), watched: Watched::new(watcher) }
    }

    pub fn configure(&mut self, settings: &Value) {
        self.options.board = settings["board"].as_str().filter(|board| !board.is_empty()).map(str::to_owned);
        self.options.goal = if settings["opt"] == "speed" { Goal::Speed } else { Goal::Size };
        for project in self.projects.values_mut() {
            project.compiler.set_options(self.options.clone());
            project.hints = None;
        }
        self.reassign();
    }

    pub fn add_folder(&mut self, folder: &Path) {
        self.watched.add([folder]);
        disk::manifests_below(folder).into_iter().for_each(|manifest| self.add_project(manifest));
        self.reassign();
    }

    pub fn remove_folder(&mut self, folder: &Path) {
        self.projects.retain(|entry, _| !entry.starts_with(folder));
        self.reassign();
    }

    /// The compiler's path for a document.
    pub fn path_of(uri: &str) -> PathBuf {
        let mut path = text::path_of(uri);
        if !is_source(&path) && !is_manifest(&path) {
            path.add_extension("clef");
        }
        cache::library_path(&path).unwrap_or(path)
    }

    pub fn document(&self, path: &Path) -> Option<&Document> {
        self.documents.get(path)
    }

    pub fn open_paths(&self) -> Vec<PathBuf> {
        self.documents.keys().filter(|path| !path.starts_with(LIBRARY_FOLDER)).cloned().collect()
    }

    pub fn open(&mut self, uri: &str, version: Option<i64>, text: Arc<str>) -> PathBuf {
        let path = Self::path_of(uri);
        self.set_text(&path, Document { uri: uri.to_owned(), version, text });
        self.activate(&path);
        path
    }

    /// None for a document that is not open.
    pub fn change(
        &mut self,
        uri: &str,
        version: Option<i64>,
        change: impl FnOnce(Arc<str>) -> Arc<str>,
    ) -> Option<PathBuf> {
        let path = Self::path_of(uri);
        let old = self.documents.remove(&path)?;
        self.set_text(&path, Document { uri: old.uri, version, text: change(old.text) });
        Some(path)
    }

    fn set_text(&mut self, path: &Path, document: Document) {
        let text = document.text.clone();
        self.documents.insert(path.to_owned(), document);
        self.input_changed(path, |compiler| compiler.set_overlay(path, text.clone()));
    }

    pub fn close(&mut self, path: &Path) {
        self.documents.remove(path);
        if !is_manifest(path) {
            self.projects.remove(path);
            self.owners.retain(|_, owner| owner != path);
        }
        self.input_changed(path, |compiler| compiler.remove_overlay(path));
    }

    fn input_changed(&mut self, path: &Path, tell: impl Fn(&mut Compiler)) {
        for project in self.projects.values_mut() {
            tell(&mut project.compiler);
            project.hints.take_if(|_| project.compiler.has_input(path));
        }
        if is_manifest(path) {
            self.reassign();
        }
    }

    pub fn disk_changed(&mut self, path: &Path) {
        if self.documents.contains_key(path) {
            return;
        } else if is_source(path) {
            return self.input_changed(path, |compiler| {
                if compiler.has_input(path) {
                    compiler.file_changed(path);
                }
            });
        }
        let mut has_changed = is_manifest(path);
        if has_changed && !path.exists() {
            self.projects.remove(path);
        } else if has_changed {
            self.add_project(path.to_owned());
        }
        for project in self.projects.values_mut() {
            // A folder is an input where the compiler looks for its one manifest.
            let is_searched =
                is_manifest(path) && path.parent().is_some_and(|folder| project.compiler.has_input(folder));
            if is_searched || project.compiler.inputs().any(|input| disk::absolute(input).starts_with(path)) {
                project.compiler.everything_changed();
                (project.hints, has_changed) = (None, true);
            }
        }
        if has_changed {
            self.watched.forget(path);
            self.reassign();
        }
    }

    /// After a change to which files the projects have.
    fn reassign(&mut self) {
        self.owners.clear();
        self.open_paths().iter().for_each(|path| self.activate(path));
        self.projects.retain(|entry, _| is_manifest(entry) || self.owners.get(entry) == Some(entry));
    }

    fn activate(&mut self, path: &Path) {
        let entry = self.owner(path);
        let Some(project) = self.projects.get_mut(&entry) else { return };
        (project.is_active, project.hints) = (true, None);
        project.compiler.load();
        self.watched.add_inputs(project.compiler.inputs().chain([path]));
    }

    /// Of the projects that have the file, the largest, as an application knows more than its libraries. A file that no
    /// manifest lists is a project of its own.
    pub fn owner(&mut self, path: &Path) -> PathBuf {
        if path.starts_with(LIBRARY_FOLDER) {
            let active =
                self.projects.iter().find(|(_, project)| project.is_active && project.compiler.name().is_some());
            return active.map(|(entry, _)| entry.clone()).unwrap_or_else(|| self.owner(NO_PROJECT.as_ref()));
        } else if let Some(owner) = self.owners.get(path) {
            return owner.clone();
        }
        let above = disk::manifests_above(path);
        above.iter().for_each(|manifest| self.add_project(manifest.clone()));
        let sizes = self
            .projects_with(path)
            .into_iter()
            .filter(|entry| is_manifest(entry))
            .map(|entry| (self.projects[&entry].compiler.inputs().count(), entry));
        let is_unreadable = |manifest: &PathBuf| self.projects[manifest].compiler.name().is_none();
        let listed = sizes.max().map(|(_, entry)| entry).or_else(|| above.into_iter().next().filter(is_unreadable));
        let owner = listed.unwrap_or_else(|| path.to_owned());
        self.add_project(owner.clone());
        self.owners.insert(path.to_owned(), owner.clone());
        owner
    }

    pub fn projects_with(&mut self, path: &Path) -> Vec<PathBuf> {
        self.projects.values_mut().for_each(|project| project.compiler.load());
        self.projects
            .iter()
            .filter(|(_, project)| project.compiler.has_input(path))
            .map(|(entry, _)| entry.clone())
            .collect()
    }

    pub fn entries(&self) -> Vec<PathBuf> {
        self.projects.keys().cloned().collect()
    }

    pub fn has_project(&self, entry: &Path) -> bool {
        self.projects.contains_key(entry)
    }

    pub fn project(&mut self, entry: &Path) -> &mut Project {
        self.projects.entry(entry.to_owned()).or_insert_with(|| Project {
            compiler: compiler_for(entry, &self.options, &self.documents),
            is_active: false,
            hints: None,
        })
    }

    fn add_project(&mut self, entry: PathBuf) {
        self.project(&entry);
    }

    pub fn uninspected(&self) -> Option<PathBuf> {
        self.projects
            .iter()
            .find(|(_, project)| project.is_active && project.hints.is_none())
            .map(|(entry, _)| entry.clone())
    }

    /// Until its next change.
    pub fn give_up_on(&mut self, entry: &Path) {
        self.project(entry).hints = Some(Vec::new());
    }

    /// A check has found them.
    pub fn watch_assets(&mut self, entry: &Path) {
        self.projects.get(entry).into_iter().for_each(|project| self.watched.add_inputs(project.compiler.assets()));
    }

    /// A fault may have left one half way through an update.
    pub fn restart_compilers(&mut self) {
        for (entry, project) in &mut self.projects {
            project.compiler = compiler_for(entry, &self.options, &self.documents);
            project.compiler.load();
        }
    }
}

fn compiler_for(entry: &Path, options: &Options, documents: &HashMap<PathBuf, Document>) -> Compiler {
    let mut compiler = Compiler::new(DiskHost, entry, options.clone());
    documents.iter().for_each(|(path, document)| compiler.set_overlay(path, document.text.clone()));
    compiler
}
