//! Where a program's libraries are, for the linker and for the program once it runs.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::Host;
use crate::host::normalised;
use crate::report::Place;

pub(super) struct Library {
    pub name: String,
    /// What the linker is told, which is also how it names the library in an error.
    pub argument: String,
    /// The folder of a shared library that is not the system's.
    home: Option<PathBuf>,
}

pub(super) struct Finder<'a> {
    host: &'a dyn Host,
    project: PathBuf,
}

impl<'a> Finder<'a> {
    pub fn new(host: &'a dyn Host, project: &Path) -> Self {
        Self { host, project: host.identity(&Path::new(".").join(project)) }
    }

    pub fn find(&self, name: &str, named_at: Option<&Place>) -> Library {
        let is_file_name = name.ends_with(".so") || name.ends_with(".a") || name.contains(".so.");
        let files =
            if is_file_name { vec![name.to_owned()] } else { vec![format!("lib{name}.so"), format!("lib{name}.a")] };
        let beside = named_at.and_then(|place| Some(self.host.identity(&self.project.join(place.file.parent()?))));
        let find_in = |folder: &Path| files.iter().map(|file| folder.join(file)).find(|path| self.exists(path));
        let path = match name.contains('/') {
            true => Some(self.project.join(name)),
            false => find_in(&self.project).or_else(|| find_in(&beside?)),
        };
        let (argument, home) = match path {
            // A missing file must not be replaced by a namesake of the system.
            Some(path) if is_static(&path) || !self.exists(&path) => (path.display().to_string(), None),
            // Given its path, the linker would write that into the program, unless the library has a `SONAME`.
            Some(path) => {
                let file = path.file_name().unwrap_or_default().display();
                (format!("-l:{file}"), path.parent().map(|folder| self.host.identity(folder)))
            }
            None if is_file_name => (format!("-l:{name}"), None),
            None => (format!("-l{name}"), None),
        };
        Library { name: name.to_owned(), argument, home }
    }

    /// Those of the linker, for a program that will lie in `program_folder`.
    pub fn arguments<'l>(&self, libraries: impl Iterator<Item = &'l Library>, program_folder: &Path) -> Vec<String> {
        let origin = self.resolved(&self.project.join(program_folder));
        let (mut named, mut homes) = (IndexSet::new(), IndexSet::new());
        for Library { name, argument, home } in libraries {
            named.insert(argument.as_str());
            homes.extend(home.as_ref().map(|home| (home, Path::new(name).is_absolute())));
        }
        let mut arguments = Vec::new();
        for (home, is_fixed) in homes {
            let way = match pathdiff::diff_paths(home, &origin) {
                Some(way) if !is_fixed => Path::new("$ORIGIN").join(way),
                _ => home.clone(),
            };
            arguments.extend([format!("-L{}", home.display()), "-Xlinker".into(), format!("-rpath={}", way.display())]);
        }
        let group = ["-Wl,--start-group"].into_iter().chain(named).chain(["-Wl,--end-group"]);
        arguments.extend(group.map(String::from));
        arguments
    }

    fn exists(&self, file: &Path) -> bool {
        let neighbours = file.parent().and_then(|folder| self.host.list(folder).ok());
        neighbours.is_some_and(|paths| paths.iter().any(|path| path == file))
    }

    /// `$ORIGIN` is a folder without links in its path. The end of this one may not exist yet.
    fn resolved(&self, folder: &Path) -> PathBuf {
        let existing = folder.ancestors().find(|outer| self.host.list(outer).is_ok()).unwrap_or(folder);
        let rest = folder.strip_prefix(existing).unwrap_or(folder);
        normalised(&self.host.identity(existing).join(rest))
    }
}

fn is_static(library: &Path) -> bool {
    library.extension().is_some_and(|extension| extension == "a" || extension == "o")
}
