//! `clefc sim`.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use clef_compiler::{Report, Simulation};

use crate::messages::{refuse, tell};
use crate::output::UNFINISHED;
use crate::session::{Session, verdict};
use crate::{Failure, progress};

pub fn simulate(mut session: Session, stimulus: Option<&Path>, cycles: Option<u64>) -> Result<(), Failure> {
    session.compiler.load();
    let path = session.out_folder().join(format!("{}.vcd", session.compiler.name().unwrap_or_default()));
    let waves = progress::during("Simulating", || write_waves(&mut session, stimulus, cycles, &path));
    let (report, written) = waves.map_err(|error| {
        refuse(&format!("cannot write {}: {error}", path.display()), "choose a folder with `--out`")
    })?;
    session.reporter().diagnostics(&report.diagnostics);
    if written > 0 {
        tell(&format!("Wrote {written} cycles to {}", path.display()));
    }
    verdict(&report)?;
    report.design.map(drop).ok_or_else(super::refuse_program)
}

/// The waves up to a trap are kept, as they show what led to it.
fn write_waves(
    session: &mut Session,
    stimulus: Option<&Path>,
    cycles: Option<u64>,
    path: &Path,
) -> io::Result<(Report, u64)> {
    let check = session.compiler.check();
    if check.design.is_none() {
        return Ok((check, 0));
    }
    let folder = path.parent().map(PathBuf::from).unwrap_or_default();
    std::fs::create_dir_all(&folder)?;
    let file = tempfile::Builder::new().prefix(UNFINISHED).make_in(folder, |path| std::fs::File::create_new(path))?;
    let (report, written) =
        session.compiler.simulate(Simulation { stimulus, cycles, vcd: &mut BufWriter::new(file.as_file()) })?;
    if written > 0 {
        file.persist(path)?;
    }
    Ok((report, written))
}
