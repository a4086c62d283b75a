//! The files that a program embeds or links. Which it embeds is known only once its sources are checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_front::Loc;
use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Publisher, Reader, View};

use crate::Host;
use crate::database::Database;
use crate::host::normalised;
use crate::project::Project;
use crate::report::{Place, Problem, problem};

/// No board has more flash.
const LARGEST_ASSET: usize = 16 << 20;

/// Or why there are none.
type Contents = Result<Arc<[u8]>, String>;

/// None for one that has to be read again.
#[derive(Default)]
pub(crate) struct Assets(BTreeMap<PathBuf, Option<Contents>>);

impl Assets {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Tells whether `path` is an asset. If so, the next build reads it again.
    pub fn forget(&mut self, path: &Path) -> bool {
        self.0.get_mut(path).map(Option::take).is_some()
    }

    pub fn forget_all(&mut self) {
        self.0.values_mut().for_each(|contents| *contents = None);
    }

    /// Reads them all again, and tells whether any differs.
    pub fn refresh(&mut self, host: &dyn Host) -> bool {
        let refresh =
            |(path, contents): (&PathBuf, &mut Option<Contents>)| contents.replace(read(host, path)) != *contents;
        self.0.iter_mut().map(refresh).filter(|&differs| differs).count() > 0
    }

    /// Reads those that are new, and gives an error for each that cannot be read.
    pub fn publish(
        &mut self,
        db: &mut Database,
        publisher: &mut Publisher,
        host: &dyn Host,
        project: &Project,
    ) -> Vec<Diagnostic<Loc>> {
        let known = std::mem::take(&mut self.0);
        for path in project.objects.iter().map(|(path, _)| normalised(&project.folder.join(path))) {
            let contents = known.get(&path).cloned().flatten().unwrap_or_else(|| read(host, &path));
            self.0.insert(path, Some(contents));
        }
        let mut errors = Vec::new();
        for (name, loc) in View::new(db, Reader::Driver).program().assets.clone() {
            let source = project.sources.iter().find(|source| source.id == loc.def.file);
            let folder = source.and_then(|source| source.path.parent()).unwrap_or(Path::new(""));
            let path = normalised(&folder.join(name.as_str()));
            let contents = self.0.entry(path.clone()).or_insert_with(|| known.get(&path).cloned().flatten());
            let fits = |bytes: Arc<[u8]>| {
                (bytes.len() <= LARGEST_ASSET)
                    .then_some(bytes)
                    .ok_or(format!("it is larger than {} MB", LARGEST_ASSET >> 20))
            };
            match contents.get_or_insert_with(|| read(host, &path)).clone().and_then(fits) {
                Ok(bytes) => publisher.set_asset(db, loc.def.file, name, bytes),
                Err(reason) => {
                    let hint = "check the path; it counts from the folder of this source file";
                    errors.push(Diagnostic::new(
                        Code::MissingFile,
                        loc,
                        format!("cannot embed {name}: {reason}"),
                        hint,
                    ));
                }
            }
        }
        errors
    }

    /// The contents of `[link] objects`, once they are published.
    pub fn objects(&self, project: &Project) -> Result<Vec<Arc<[u8]>>, Vec<Problem>> {
        let contents = |(path, place): &(PathBuf, Place)| {
            let read =
                self.0.get(&normalised(&project.folder.join(path))).cloned().flatten().unwrap_or(Err(String::new()));
            let hint = "build it first; the path counts from the manifest's folder";
            read.map_err(|reason| {
                vec![*problem(
                    Code::MissingFile,
                    Some(place.clone()),
                    format!("cannot read {}: {reason}", path.display()),
                    hint,
                )]
            })
        };
        project.objects.iter().map(contents).collect()
    }
}

fn read(host: &dyn Host, path: &Path) -> Contents {
    host.read(path).map(Arc::from).map_err(|error| error.to_string())
}
