//! One manifest: its text, its keys, and the mistakes that show without looking at another file.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use clef_front::diagnostic::{Code, listed, nearest};
use toml::Spanned;

use super::Outcome;
use super::manifest::Manifest;
use crate::board;
use crate::host::normalised;
use crate::report::{Place, Problem, problem};

const TARGETS: [&str; 8] = ["mcu", "cpu", "native", "library", "lib", "fpga", "npu", "gpu"];
const DEPENDENCY_KEYS: [&str; 4] = ["path", "version", "features", "optional"];

/// The dependency that names a board, and no package.
const PLATFORM: &str = "platform";

pub(super) struct Document {
    /// From the project's folder, as are the paths that the methods give.
    pub path: PathBuf,
    pub manifest: Manifest,
    text: Arc<str>,
}

/// A path, and where the manifest names it.
pub(super) type Mention = (PathBuf, Place);

impl Document {
    pub fn parse(path: PathBuf, text: Arc<str>) -> Outcome<Self> {
        let manifest = toml::from_str(&text).map_err(|error| {
            let place = Place { file: path.clone(), text: text.clone(), range: error.span().unwrap_or_default() };
            reworded(error.message(), place)
        })?;
        let document = Self { path, manifest, text };
        document.check_supported()?;
        Ok(document)
    }

    pub fn place(&self, range: Range<usize>) -> Place {
        Place { file: self.path.clone(), text: self.text.clone(), range }
    }

    pub fn resolve(&self, path: &str) -> PathBuf {
        normalised(&self.path.with_file_name("").join(path.replace('\\', "/")))
    }

    /// The stem of the artifacts' names.
    pub fn output_name(&self) -> Outcome<String> {
        let Some(name) = self.manifest.build.output.as_ref().or(self.manifest.package.name.as_ref()) else {
            return Ok(super::stem(&self.path));
        };
        let stem = name.get_ref().strip_suffix(".elf").unwrap_or(name.get_ref());
        if stem.is_empty() || stem.contains(['/', '\\', '\0']) {
            let hint = "choose the folder with `--out`";
            return Err(self.mistake(name.span(), "this cannot be the name of a file", hint));
        }
        Ok(stem.to_owned())
    }

    pub fn sources(&self) -> Outcome<Vec<Mention>> {
        let Some(sources) = &self.manifest.build.sources else {
            let hint = "add `sources = [\"src/Main.clef\"]` under `[build]`";
            return Err(self.mistake(0..0, "this manifest lists no sources", hint));
        };
        Ok(sources.iter().map(|path| (self.resolve(path.get_ref()), self.place(path.span()))).collect())
    }

    /// In the order that they are written in.
    pub fn dependencies(&self) -> Outcome<Vec<Mention>> {
        let mut declared: Vec<_> = self.manifest.dependencies.iter().filter(|(name, _)| *name != PLATFORM).collect();
        declared.sort_by_key(|(_, value)| value.span().start);
        declared.into_iter().map(|(name, value)| self.dependency(name, value)).collect()
    }

    fn dependency(&self, name: &str, value: &Spanned<toml::Value>) -> Outcome<Mention> {
        let mut keys = value.get_ref().as_table().into_iter().flat_map(|table| table.keys());
        if let Some(unknown) = keys.find(|key| !DEPENDENCY_KEYS.contains(&key.as_str())) {
            let hint = format!("its keys are {}", listed(DEPENDENCY_KEYS));
            return Err(self.mistake(value.span(), &format!("a dependency has no key `{unknown}`"), &hint));
        }
        let Some(path) = value.get_ref().get("path").and_then(toml::Value::as_str) else {
            let hint = format!("there is no registry: write `{name} = {{ path = \"../{name}\" }}`");
            return Err(self.mistake(value.span(), &format!("the dependency `{name}` has no path"), &hint));
        };
        Ok((self.resolve(path), self.place(value.span())))
    }

    /// What a build says if neither the manifest nor the options name a board.
    pub fn no_board(&self) -> Box<Problem> {
        let (range, message) = match self.manifest.dependencies.get(PLATFORM) {
            Some(platform) => (platform.span(), "clefc has no board for this platform yet"),
            None => (0..0, "this project names no board, and host programs are not available yet"),
        };
        let boards = listed(board::names());
        let hint = format!("add `board = \"...\"` under `[platform]`, or pass `--board`; the boards are {boards}");
        problem(Code::UnknownBoard, Some(self.place(range)), message, hint)
    }

    fn check_supported(&self) -> Outcome<()> {
        let Manifest { embedded, link, compilation, .. } = &self.manifest;
        let not_yet = |range, what: &str, hint: &str| {
            problem(Code::NotImplemented, Some(self.place(range)), format!("{what} is not available yet"), hint)
        };
        if let Some(table) = embedded {
            let hint = "clefc generates the start-up code and the vector table: \
                        remove this, and name a board under `[platform]`";
            return Err(self.mistake(table.span(), "`[embedded]` is not used", hint));
        }
        if let Some(object) = link.objects.first() {
            return Err(not_yet(object.span(), "linking C objects", "remove `objects`"));
        }
        let is_known = |target: &str| TARGETS.contains(&target) || target.starts_with("thumb");
        if let Some(target) = compilation.target.as_ref().filter(|target| !is_known(target.get_ref())) {
            let hint = format!("expected one of {}", listed(TARGETS));
            return Err(self.mistake(target.span(), "unknown target", &hint));
        }
        Ok(())
    }

    fn mistake(&self, range: Range<usize>, message: &str, hint: &str) -> Box<Problem> {
        problem(Code::Manifest, Some(self.place(range)), message, hint)
    }
}

/// Puts a message of the TOML reader in a manifest's terms.
fn reworded(message: &str, place: Place) -> Box<Problem> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().filter(|_| message.starts_with("unknown")) else {
        return problem(Code::Manifest, Some(place), message.trim(), "`docs/projects.md` describes the manifest");
    };
    let hint = match nearest(unknown, quoted.clone()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("expected one of {}", listed(quoted)),
    };
    let noun = if message.starts_with("unknown field") { "key" } else { "value" };
    problem(Code::Manifest, Some(place), format!("unknown {noun} `{unknown}`"), hint)
}
