//! One manifest: its text, its keys, and the mistakes that show without looking at another file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_front::MAX_LATENCY;
use clef_front::diagnostic::{Code, listed, nearest};
use toml::Spanned;

use super::Outcome;
use super::manifest::Manifest;
use crate::board;
use crate::host::normalised;
use crate::report::{Place, Problem, problem};

const TARGETS: [&str; 8] = ["mcu", "cpu", "native", "library", "lib", "fpga", "npu", "gpu"];
const HOST_TARGETS: [&str; 4] = ["cpu", "native", "library", "lib"];
const DEPENDENCY_KEYS: [&str; 4] = ["path", "version", "features", "optional"];

/// The dependency that names a board, and no package.
const PLATFORM: &str = "platform";

/// The boards that existing projects mean, by how the last folder of their platform's path starts.
const PLATFORMS: [(&str, &str); 7] = [
    ("x86_64", "host"),
    ("Linux_x86_64", "host"),
    ("EK_RA6M5", "ek-ra6m5"),
    ("R7FA6M5", "ek-ra6m5"),
    ("ArtyA7_", "arty-a7-100t"),
    ("StrixHalo_NPU", "strix-halo-npu"),
    ("StrixHalo_iGPU", "gpu-amd"),
];
/// The boards that these targets mean in existing projects, whatever their platform.
const TARGET_BOARDS: [(&str, &str); 3] = [("fpga", "arty-a7-100t"), ("npu", "strix-halo-npu"), ("gpu", "gpu-amd")];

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

    pub fn latency(&self) -> Outcome<Option<u32>> {
        match &self.manifest.compilation.pipeline {
            Some(cycles) if *cycles.get_ref() > MAX_LATENCY => Err(self.mistake(
                cycles.span(),
                "this pipeline is too long",
                &format!("give 0 to {MAX_LATENCY} cycles"),
            )),
            cycles => Ok(cycles.as_ref().map(|cycles| *cycles.get_ref())),
        }
    }

    pub fn checked_hertz(&self) -> Outcome<Option<u64>> {
        match &self.manifest.compilation.clock_mhz {
            Some(rate) if !(1e-6..=1e6).contains(rate.get_ref()) => Err(self.mistake(
                rate.span(),
                "this is not the rate of a clock",
                "give it in MHz, as in `clock_mhz = 25`",
            )),
            rate => Ok(rate.as_ref().map(|rate| (rate.get_ref() * 1e6).round() as u64)),
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Mention> {
        self.manifest.link.objects.iter().map(|path| (self.resolve(path.get_ref()), self.place(path.span())))
    }

    /// A name with a slash is a path.
    pub fn libraries(&self) -> impl Iterator<Item = (String, Place)> {
        self.manifest.link.libraries.iter().map(|library| {
            let name = library.get_ref();
            let from_project =
                name.contains('/').then(|| Path::new(".").join(self.resolve(name)).display().to_string());
            (from_project.unwrap_or_else(|| name.clone()), self.place(library.span()))
        })
    }

    /// The board that it names, itself or by its `platform` dependency. Without one, the program is for the host.
    pub fn board(&self) -> Outcome<Option<Spanned<String>>> {
        let Manifest { platform, dependencies, compilation, .. } = &self.manifest;
        let is_for_host = |target: &Spanned<String>| HOST_TARGETS.contains(&target.get_ref().as_str());
        let is_accelerator = |name| crate::kernels::BOARDS.iter().any(|board| board.0 == name);
        let (range, message) = match (dependencies.get(PLATFORM), &compilation.target) {
            _ if platform.board.is_some() => return Ok(platform.board.clone()),
            (_, Some(target)) if let Some((_, name)) = TARGET_BOARDS.iter().find(|row| row.0 == target.get_ref()) => {
                return Ok(Some(Spanned::new(target.span(), (*name).to_owned())));
            }
            (Some(dependency), target) => {
                match dependency.get_ref().get("path").and_then(|path| board_of(path.as_str()?)) {
                    // The program that launches a kernel may name the kernel's platform.
                    Some(name) if is_accelerator(name) && target.as_ref().is_some_and(is_for_host) => return Ok(None),
                    Some(name) => return Ok(Some(Spanned::new(dependency.span(), name.to_owned()))),
                    None => (dependency.span(), "clefc has no board for this platform"),
                }
            }
            (None, Some(target)) if !is_for_host(target) => (target.span(), "this project names no board"),
            (None, _) => return Ok(None),
        };
        let boards = listed(board::names());
        let hint = format!("add `board = \"...\"` under `[platform]`, or pass `--board`; the boards are {boards}");
        Err(problem(Code::UnknownBoard, Some(self.place(range)), message, hint))
    }

    fn check_supported(&self) -> Outcome<()> {
        let Manifest { embedded, compilation, .. } = &self.manifest;
        if let Some(table) = embedded {
            let hint = "clefc generates the start-up code and the vector table: \
                        remove this, and name a board under `[platform]`";
            return Err(self.mistake(table.span(), "`[embedded]` is not used", hint));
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

/// The path is often one of another computer, so it is never read.
fn board_of(platform: &str) -> Option<&'static str> {
    let folder = platform.rsplit(['/', '\\']).find(|part| !part.is_empty() && !super::is_manifest(part.as_ref()))?;
    PLATFORMS.into_iter().find(|(start, _)| folder.starts_with(start)).map(|(_, board)| board)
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
