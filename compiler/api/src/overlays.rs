//! Unsaved text, in front of a host's files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Host;
use crate::host::normalised;

pub(crate) struct Overlays {
    host: Box<dyn Host>,
    /// By normalised path.
    pub texts: FxHashMap<PathBuf, Arc<str>>,
}

impl Overlays {
    pub fn over(host: impl Host + 'static) -> Self {
        Self { host: Box::new(host), texts: FxHashMap::default() }
    }
}

impl Host for Overlays {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.texts.get(&normalised(path)).map_or_else(|| self.host.read(path), |text| Ok(text.as_bytes().to_vec()))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.host.list(folder)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.host.identity(path)
    }

    fn run(&self, program: &str, arguments: &[String], input: &[u8]) -> io::Result<Vec<u8>> {
        self.host.run(program, arguments, input)
    }
}
