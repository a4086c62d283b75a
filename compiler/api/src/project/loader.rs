//! Finds a project's manifest, and follows its dependencies.

use std::path::{Path, PathBuf};

use clef_front::diagnostic::{Code, listed, nearest};
use clef_front::{Package, PackageId};
use rustc_hash::{FxHashMap, FxHashSet};
use toml::Spanned;

use super::document::Document;
use super::manifest::MemoryModel;
use super::{BoardSource, Outcome, Project, Source, file_id, is_manifest, is_source, read_text, stem};
use crate::host::normalised;
use crate::report::{Place, problem};
use crate::{Host, board, hosted, kernels};

/// `entry` is a manifest, a folder with one, or a source file. `board` overrides the manifest's. Also gives the project's
/// folder, and the manifests that were read or looked for.
pub(crate) fn load(host: &dyn Host, entry: &Path, board: Option<&str>) -> (Outcome<Project>, PathBuf, Vec<PathBuf>) {
    let (folder, file) = match (entry.parent(), entry.file_name()) {
        (Some(folder), Some(file)) if is_source(entry) || is_manifest(entry) => (folder, Path::new(file)),
        _ => (entry, Path::new("")),
    };
    let mut loader = Loader {
        host,
        folder,
        project: Project { folder: folder.to_owned(), ..Project::default() },
        manifests: Vec::new(),
        loaded: FxHashMap::default(),
        chain: Vec::new(),
        listed: FxHashSet::default(),
    };
    let outcome = loader.root(file, board);
    (outcome.map(|()| loader.project), folder.to_owned(), loader.manifests)
}

/// Paths in here count from the project's folder.
struct Loader<'a> {
    host: &'a dyn Host,
    folder: &'a Path,
    project: Project,
    manifests: Vec<PathBuf>,
    /// By the identity of the manifest.
    loaded: FxHashMap<PathBuf, PackageId>,
    /// The manifests that are being loaded, outermost first.
    chain: Vec<Link>,
    /// The identities of the sources.
    listed: FxHashSet<PathBuf>,
}

struct Link {
    path: PathBuf,
    identity: PathBuf,
}

impl Loader<'_> {
    fn root(&mut self, entry: &Path, board: Option<&str>) -> Outcome<()> {
        if let Some(name) = board {
            let id = file_id(&self.relative_to_project(name.as_ref()));
            self.choose_board(name, Source { id, path: name.into(), listed_at: None })?;
        }
        if is_source(entry) {
            self.project.name = stem(entry);
            let source = self.source(entry, None)?;
            self.add_package(vec![source], Vec::new());
            return Ok(());
        }
        let document = self.read(entry, None)?;
        self.take_settings(&document)?;
        if board.is_none() {
            self.take_board(&document)?;
        }
        self.package(&document).map(drop)
    }

    /// `path` counts from the current folder, as one on the command line does.
    fn relative_to_project(&self, path: &Path) -> PathBuf {
        let [own, project] = [path.with_file_name("."), self.folder.join(".")].map(|path| self.host.identity(&path));
        match (pathdiff::diff_paths(own, project), path.file_name()) {
            (Some(folder), Some(name)) => normalised(&folder.join(name)),
            _ => path.to_owned(),
        }
    }

    /// Those of dependencies do not count.
    fn take_settings(&mut self, document: &Document) -> Outcome<()> {
        let located = |limit: &Spanned<u32>| (*limit.get_ref(), document.place(limit.span()));
        self.project.name = document.output_name()?;
        self.project.flash_budget = document.manifest.budget.flash.as_ref().map(located);
        self.project.ram_budget = document.manifest.budget.ram.as_ref().map(located);
        self.project.stack_budget = document.manifest.budget.stack.as_ref().map(located);
        let compilation = &document.manifest.compilation;
        (self.project.latency, self.project.checked_hertz) = (document.latency()?, document.checked_hertz()?);
        self.project.chip = compilation.chip.as_ref().map(|chip| (chip.get_ref().clone(), document.place(chip.span())));
        self.project.stack_size = compilation.stack_size;
        self.project.region_size = compilation.region_size;
        self.project.may_allocate = compilation.memory_model.map(|model| model.may_allocate());
        self.project.is_static_on_host = matches!(compilation.memory_model, Some(MemoryModel::Static));
        Ok(())
    }

    fn take_board(&mut self, document: &Document) -> Outcome<()> {
        let name = match document.board() {
            Ok(Some(name)) => name,
            unnamed => {
                self.project.board = unnamed.err().map(Err);
                return Ok(());
            }
        };
        let path = document.resolve(name.get_ref());
        let listed_at = Some(document.place(name.span()));
        self.choose_board(name.get_ref(), Source { id: file_id(&path), path: self.folder.join(path), listed_at })
    }

    /// `file` is where the board is if `name` is a path.
    fn choose_board(&mut self, name: &str, file: Source) -> Outcome<()> {
        let source = if is_source(Path::new(name)) {
            let id = file.id;
            self.listed.insert(self.host.identity(&file.path));
            self.add_package(vec![file], Vec::new());
            BoardSource::File(id)
        } else if let Some((_, processor, _)) = hosted::BOARDS.into_iter().find(|host| host.0 == name) {
            BoardSource::Host(processor)
        } else if let Some((_, accelerator, _)) = kernels::BOARDS.into_iter().find(|board| board.0 == name) {
            BoardSource::Accelerator(accelerator)
        } else if let Some(descriptor) = board::built_in(name) {
            BoardSource::BuiltIn(descriptor)
        } else {
            let hint = match nearest(name, board::names()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the boards are {}, or the path of a .clef file", listed(board::names())),
            };
            return Err(problem(Code::UnknownBoard, file.listed_at, format!("there is no board `{name}`"), hint));
        };
        self.project.board = Some(Ok(source));
        Ok(())
    }

    /// `path` is a manifest, or a folder that has exactly one.
    fn read(&mut self, path: &Path, asked_at: Option<&Place>) -> Outcome<Document> {
        let mut path = path.to_owned();
        if !is_manifest(&path) {
            self.manifests.push(self.folder.join(&path));
            path = self.only_manifest(&path, asked_at)?;
        }
        self.manifests.push(self.folder.join(&path));
        let text = read_text(self.host, &self.folder.join(&path), &path, asked_at)?;
        Document::parse(path, text.into())
    }

    fn only_manifest(&self, folder: &Path, asked_at: Option<&Place>) -> Outcome<PathBuf> {
        let named = if asked_at.is_some() { folder } else { self.folder };
        let is_current = normalised(named).as_os_str().is_empty();
        let shown = if is_current { "the current folder".into() } else { named.to_string_lossy() };
        let fail = |message: String, hint| problem(Code::MissingFile, asked_at.cloned(), message, hint);
        let hint = "name a .fidproj file, a folder that has one, or a .clef file";

        let listing = self.host.list(&self.folder.join(folder));
        let mut found = listing.map_err(|error| fail(format!("cannot read {shown}: {error}"), hint))?;
        found.retain(|path| is_manifest(path));
        found.sort();
        let names: Vec<_> = found.iter().filter_map(|path| path.file_name()).collect();
        match names[..] {
            [only] => Ok(folder.join(only)),
            [] => Err(fail(format!("there is no .fidproj file in {shown}"), hint)),
            _ => {
                let names = listed(names.iter().map(|name| name.display()));
                Err(fail(format!("{shown} has several manifests: {names}"), "name one of them"))
            }
        }
    }

    fn package(&mut self, document: &Document) -> Outcome<PackageId> {
        let identity = self.identity(&document.path);
        self.chain.push(Link { path: document.path.clone(), identity: identity.clone() });
        let mut dependencies = Vec::new();
        for (path, place) in document.dependencies()? {
            let direct = self.dependency(&path, place)?;
            dependencies.extend(&self.project.packages[direct.0 as usize].dependencies);
            dependencies.push(direct);
        }
        self.chain.pop();
        self.project.objects.extend(document.objects());
        self.project.libraries.extend(document.libraries());
        let sources = document.sources()?.into_iter().map(|(path, place)| self.source(&path, Some(place)));
        let sources = sources.collect::<Outcome<_>>()?;
        let id = self.add_package(sources, dependencies);
        self.loaded.insert(identity, id);
        Ok(id)
    }

    fn dependency(&mut self, path: &Path, asked_at: Place) -> Outcome<PackageId> {
        let document = self.read(path, Some(&asked_at))?;
        let identity = self.identity(&document.path);
        if let Some(start) = self.chain.iter().position(|link| link.identity == identity) {
            let links = self.chain[start..].iter().chain([&self.chain[start]]);
            let cycle: Vec<_> = links.map(|link| link.path.to_string_lossy()).collect();
            let message = format!("packages depend on each other in a cycle: {}", cycle.join(" -> "));
            let hint = "move what they share into a package of its own";
            return Err(problem(Code::DependencyCycle, Some(asked_at), message, hint));
        }
        match self.loaded.get(&identity) {
            Some(&id) => Ok(id),
            None => self.package(&document),
        }
    }

    fn source(&mut self, relative: &Path, listed_at: Option<Place>) -> Outcome<Source> {
        if !self.listed.insert(self.identity(relative)) {
            let message = format!("{} is part of the build already", relative.display());
            let hint = "list each file once; the board's file is compiled first without being listed";
            return Err(problem(Code::Manifest, listed_at, message, hint));
        }
        Ok(Source { id: file_id(relative), path: self.folder.join(relative), listed_at })
    }

    fn add_package(&mut self, sources: Vec<Source>, mut dependencies: Vec<PackageId>) -> PackageId {
        // A board's file is the first package, and every other may use it.
        if let Some(Ok(BoardSource::File(_))) = self.project.board {
            dependencies.push(PackageId(0));
        }
        dependencies.sort_by_key(|id| id.0);
        dependencies.dedup();
        self.project.packages.push(Package { files: sources.iter().map(|source| source.id).collect(), dependencies });
        self.project.sources.extend(sources);
        PackageId(self.project.packages.len() as u32 - 1)
    }

    fn identity(&self, relative: &Path) -> PathBuf {
        self.host.identity(&self.folder.join(relative))
    }
}
