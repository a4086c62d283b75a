//! Follows a project's dependencies, and checks what its manifests say.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_front::diagnostic::{Code, listed, nearest};
use clef_front::{Package, PackageId};
use rustc_hash::{FxHashMap, FxHashSet};
use toml::Spanned;

use super::manifest::Manifest;
use super::{BoardSource, MANIFEST_EXTENSION, Project, Source, file_id, is_source, read_text};
use crate::host::normalised;
use crate::report::{Place, Problem, problem};
use crate::{Host, board};

type Outcome<T> = Result<T, Box<Problem>>;

/// `entry` is a manifest, a folder with one, or a source file. `board` overrides the manifest's. Also gives the project's
/// folder, and the manifests that were read or looked for.
pub(crate) fn load(host: &dyn Host, entry: &Path, board: Option<&str>) -> (Outcome<Project>, PathBuf, Vec<PathBuf>) {
    let is_file = is_source(entry) || is_manifest(entry);
    let folder = if is_file { entry.parent().unwrap_or(Path::new("")) } else { entry };
    let mut loader = Loader {
        host,
        folder,
        project: Project::default(),
        manifests: Vec::new(),
        loaded: FxHashMap::default(),
        chain: Vec::new(),
        listed: FxHashSet::default(),
    };
    let outcome = loader.root(if is_file { entry.file_name().map_or(entry, Path::new) } else { Path::new("") }, board);
    (outcome.map(|()| loader.project), folder.to_owned(), loader.manifests)
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == MANIFEST_EXTENSION)
}

/// Paths in here count from the project's folder.
struct Loader<'a> {
    host: &'a dyn Host,
    folder: &'a Path,
    project: Project,
    manifests: Vec<PathBuf>,
    loaded: FxHashMap<PathBuf, PackageId>,
    /// The manifests that are being loaded, each with its identity.
    chain: Vec<(PathBuf, PathBuf)>,
    listed: FxHashSet<PathBuf>,
}

struct Document {
    path: PathBuf,
    text: Arc<str>,
    manifest: Manifest,
}

impl Document {
    fn place(&self, range: Range<usize>) -> Option<Place> {
        Some(Place { file: self.path.clone(), text: self.text.clone(), range })
    }

    fn resolve(&self, path: &str) -> PathBuf {
        normalised(&self.path.with_file_name("").join(path.replace('\\', "/")))
    }
}

impl Loader<'_> {
    fn root(&mut self, entry: &Path, board: Option<&str>) -> Outcome<()> {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(name) = board {
            // A path on the command line counts from the current folder.
            let shown = Path::new(name).file_name().map_or_else(PathBuf::new, PathBuf::from);
            self.choose_board(
                name,
                Source { id: file_id(&Path::new("<board>").join(shown)), path: name.into(), listed_at: None },
            )?;
        }
        if is_source(entry) {
            self.project.name = stem(entry);
            let source = self.source(entry, None)?;
            self.add_package(vec![source], Vec::new());
            return Ok(());
        }
        let document = self.read(entry, None)?;
        let Manifest { package, build, platform, compilation, budget, .. } = &document.manifest;
        self.project.name = match build.output.as_ref().or(package.name.as_ref()) {
            Some(name) => output_name(name, &document)?,
            None => stem(&document.path),
        };
        let limit = |limit: &Option<Spanned<u32>>| {
            limit.as_ref().and_then(|limit| Some((*limit.get_ref(), document.place(limit.span())?)))
        };
        (self.project.flash_budget, self.project.ram_budget) = (limit(&budget.flash), limit(&budget.ram));
        (self.project.stack_size, self.project.region_size) = (compilation.stack_size, compilation.region_size);
        self.project.may_allocate = compilation.memory_model.map(|model| model.may_allocate());
        match (board, &platform.board) {
            (Some(_), _) => {}
            (None, Some(name)) => {
                let path = document.resolve(name.get_ref());
                self.choose_board(
                    name.get_ref(),
                    Source { id: file_id(&path), path: self.folder.join(path), listed_at: document.place(name.span()) },
                )?;
            }
            (None, None) => self.project.board = Some(Err(no_board(&document))),
        }
        self.package(&document).map(drop)
    }

    /// `file` is where the board is if `name` is a path.
    fn choose_board(&mut self, name: &str, file: Source) -> Outcome<()> {
        let source = if is_source(Path::new(name)) {
            let id = file.id;
            self.listed.insert(self.host.identity(&file.path));
            self.add_package(vec![file], Vec::new());
            BoardSource::File(id)
        } else {
            BoardSource::BuiltIn(board::built_in(name).ok_or_else(|| {
                let known = format!("the boards are {}, or the path of a .clef file", listed(board::names()));
                let hint = nearest(name, board::names()).map_or(known, |near| format!("did you mean `{near}`?"));
                problem(Code::UnknownBoard, file.listed_at, format!("there is no board `{name}`"), hint)
            })?)
        };
        self.project.board = Some(Ok(source));
        Ok(())
    }

    /// `path` is a manifest, or a folder that has exactly one.
    fn read(&mut self, path: &Path, asked_at: Option<Place>) -> Outcome<Document> {
        self.manifests.push(self.folder.join(path));
        let path = if is_manifest(path) { path.to_owned() } else { self.only_manifest(path, asked_at.clone())? };
        self.manifests.push(self.folder.join(&path));
        let text: Arc<str> = read_text(self.host, &self.folder.join(&path), &path, asked_at.as_ref())?.into();
        let manifest = toml::from_str(&text).map_err(|error| {
            let place = Place { file: path.clone(), text: text.clone(), range: error.span().unwrap_or(0..0) };
            manifest_error(error.message(), place)
        })?;
        let document = Document { path, text, manifest };
        check_supported(&document)?;
        Ok(document)
    }

    fn only_manifest(&self, folder: &Path, asked_at: Option<Place>) -> Outcome<PathBuf> {
        let shown = if asked_at.is_some() { folder.to_owned() } else { self.folder.to_owned() };
        let fail = |message: String, hint| problem(Code::MissingFile, asked_at.clone(), message, hint);
        let hint = "name a .fidproj file, a folder that has one, or a .clef file";
        let mut found = self
            .host
            .list(&self.folder.join(folder))
            .map_err(|error| fail(format!("cannot read {}: {error}", shown.display()), hint))?;
        found.retain(|path| is_manifest(path));
        found.sort();
        let names: Vec<_> = found.iter().filter_map(|path| path.file_name()).collect();
        match names[..] {
            [only] => Ok(folder.join(only)),
            [] => Err(fail(format!("there is no .fidproj file in {}", shown.display()), hint)),
            _ => Err(fail(
                format!(
                    "{} has several manifests: {}",
                    shown.display(),
                    listed(names.iter().map(|name| name.display()))
                ),
                "name one of them",
            )),
        }
    }

    fn package(&mut self, document: &Document) -> Outcome<PackageId> {
        let identity = self.host.identity(&self.folder.join(&document.path));
        self.chain.push((document.path.clone(), identity.clone()));
        let mut declared: Vec<_> =
            document.manifest.dependencies.iter().filter(|(name, _)| *name != "platform").collect();
        declared.sort_by_key(|(_, value)| value.span().start);
        let mut dependencies = Vec::new();
        for (name, value) in declared {
            let direct = self.dependency(name, value, document)?;
            dependencies.extend(self.project.packages[direct.0 as usize].dependencies.iter().copied().chain([direct]));
        }
        let listed = document.manifest.build.sources.as_ref().ok_or_else(|| {
            problem(
                Code::Manifest,
                document.place(0..0),
                "this manifest lists no sources",
                "add `sources = [\"src/Main.clef\"]` under `[build]`",
            )
        })?;
        let sources =
            listed.iter().map(|path| self.source(&document.resolve(path.get_ref()), document.place(path.span())));
        let sources = sources.collect::<Outcome<_>>()?;
        self.chain.pop();
        let id = self.add_package(sources, dependencies);
        self.loaded.insert(identity, id);
        Ok(id)
    }

    fn dependency(&mut self, name: &str, value: &Spanned<toml::Value>, owner: &Document) -> Outcome<PackageId> {
        const KEYS: [&str; 4] = ["path", "version", "features", "optional"];
        let place = owner.place(value.span());
        let keys = value.get_ref().as_table().into_iter().flat_map(|table| table.keys());
        if let Some(unknown) = keys.into_iter().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(problem(
                Code::Manifest,
                place,
                format!("a dependency has no key `{unknown}`"),
                format!("its keys are {}", listed(KEYS)),
            ));
        }
        let Some(path) = value.get_ref().get("path").and_then(toml::Value::as_str) else {
            let hint = format!("there is no registry: write `{name} = {{ path = \"../{name}\" }}`");
            return Err(problem(Code::Manifest, place, format!("the dependency `{name}` has no path"), hint));
        };
        let document = self.read(&owner.resolve(path), place.clone())?;
        let identity = self.host.identity(&self.folder.join(&document.path));
        if let Some(start) = self.chain.iter().position(|link| link.1 == identity) {
            let cycle: Vec<String> = self.chain[start..]
                .iter()
                .chain(&self.chain[start..=start])
                .map(|link| link.0.display().to_string())
                .collect();
            let message = format!("packages depend on each other in a cycle: {}", cycle.join(" -> "));
            return Err(problem(
                Code::DependencyCycle,
                place,
                message,
                "move what they share into a package of its own",
            ));
        }
        match self.loaded.get(&identity) {
            Some(&id) => Ok(id),
            None => self.package(&document),
        }
    }

    fn source(&mut self, relative: &Path, listed_at: Option<Place>) -> Outcome<Source> {
        let path = self.folder.join(relative);
        if !self.listed.insert(self.host.identity(&path)) {
            let hint = "list each file once; the board's file is compiled first without being listed";
            return Err(problem(
                Code::Manifest,
                listed_at,
                format!("{} is part of the build already", relative.display()),
                hint,
            ));
        }
        Ok(Source { id: file_id(relative), path, listed_at })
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
}

fn output_name(name: &Spanned<String>, document: &Document) -> Outcome<String> {
    let stem = name.get_ref().strip_suffix(".elf").unwrap_or(name.get_ref());
    if stem.is_empty() || stem.contains(['/', '\\', '\0']) {
        return Err(problem(
            Code::Manifest,
            document.place(name.span()),
            "this cannot be the name of a file",
            "choose the folder with `--out`",
        ));
    }
    Ok(stem.to_owned())
}

/// Puts a message of the TOML reader in a manifest's terms.
fn manifest_error(message: &str, place: Place) -> Box<Problem> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().filter(|_| message.starts_with("unknown")) else {
        return problem(Code::Manifest, Some(place), message.trim(), "`docs/projects.md` describes the manifest");
    };
    let hint = nearest(unknown, quoted.clone())
        .map_or_else(|| format!("expected one of {}", listed(quoted)), |near| format!("did you mean `{near}`?"));
    let noun = if message.starts_with("unknown field") { "key" } else { "value" };
    problem(Code::Manifest, Some(place), format!("unknown {noun} `{unknown}`"), hint)
}

fn check_supported(document: &Document) -> Outcome<()> {
    const TARGETS: [&str; 8] = ["mcu", "cpu", "native", "library", "lib", "fpga", "npu", "gpu"];
    let Manifest { embedded, link, budget, compilation, .. } = &document.manifest;
    let refuse = |code, range, message: &str, hint: &str| Err(problem(code, document.place(range), message, hint));
    if let Some(table) = embedded {
        let hint =
            "clefc generates the start-up code and the vector table: remove this, and name a board under `[platform]`";
        return refuse(Code::Manifest, table.span(), "`[embedded]` is not used", hint);
    } else if let Some(object) = link.objects.first() {
        return refuse(
            Code::NotImplemented,
            object.span(),
            "linking C objects is not available yet",
            "remove `objects`",
        );
    } else if let Some(stack) = &budget.stack {
        return refuse(
            Code::NotImplemented,
            stack.span(),
            "a stack budget is not available yet",
            "reserve stack with `[compilation] stack_size`",
        );
    }
    match compilation
        .target
        .as_ref()
        .filter(|target| !TARGETS.contains(&target.get_ref().as_str()) && !target.get_ref().starts_with("thumb"))
    {
        Some(target) => {
            refuse(Code::Manifest, target.span(), "unknown target", &format!("expected one of {}", listed(TARGETS)))
        }
        None => Ok(()),
    }
}

fn no_board(document: &Document) -> Box<Problem> {
    let hint = format!(
        "add `board = \"...\"` under `[platform]`, or pass `--board`; the boards are {}",
        listed(board::names())
    );
    match document.manifest.dependencies.get("platform") {
        Some(platform) => problem(
            Code::UnknownBoard,
            document.place(platform.span()),
            "clefc has no board for this platform yet",
            hint,
        ),
        None => problem(
            Code::UnknownBoard,
            document.place(0..0),
            "this project names no board, and host programs are not available yet",
            hint,
        ),
    }
}
