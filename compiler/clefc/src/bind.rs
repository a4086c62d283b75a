//! `clefc bind`.

use std::path::Path;
use std::{fs, io};

use clef_bind::{GENERATED, HeaderOptions, Package};
use clef_compiler::{Artifact, is_manifest};

use crate::messages::{refuse, tell, tell_of_fault};
use crate::output::Output;
use crate::{Failure, progress};

const BOARD_FILE: &str = "Board.clef";
const LEFT_OUT_FILE: &str = "left-out.txt";
/// The file has them all.
const MOST_SHOWN: usize = 20;

pub fn bind(input: &Path, folder: &Path, options: &HeaderOptions) -> Result<(), Failure> {
    let package =
        progress::during("Binding", || clef_bind::bind(input, options)).map_err(|error| match error.place {
            None => refuse(&error.message, error.hint),
            place => {
                tell_of_fault(&error.message, place, error.hint);
                Failure::Program
            }
        })?;
    let left_out: Vec<String> = package.left_out.iter().map(|line| line.replace(char::is_control, " ")).collect();
    let files = files(package, &left_out, folder);
    write(folder, &files).map_err(|error| {
        refuse(&format!("cannot write to {}: {error}", folder.display()), "give `--out` a folder of its own")
    })?;
    left_out.iter().take(MOST_SHOWN).for_each(|line| tell(&format!("Left out {line}")));
    match left_out.len() {
        0 => tell(&format!("Wrote {}", folder.display())),
        count => tell(&format!("Wrote {}; left out: {count}, listed in {LEFT_OUT_FILE}", folder.display())),
    }
    Ok(())
}

/// A board file that is there already has been completed.
fn files(package: Package, left_out: &[String], folder: &Path) -> Vec<Artifact> {
    let board = package.board.filter(|_| !folder.join(BOARD_FILE).exists()).map(|text| (BOARD_FILE.to_owned(), text));
    let list = (!left_out.is_empty())
        .then(|| (LEFT_OUT_FILE.to_owned(), format!("{GENERATED}.\n\n{}\n", left_out.join("\n"))));
    package
        .files
        .into_iter()
        .chain(board)
        .chain(list)
        .map(|(name, text)| Artifact { name, bytes: text.into() })
        .collect()
}

/// It replaces and removes only files that it has written itself.
fn write(folder: &Path, files: &[Artifact]) -> io::Result<()> {
    let mut stale = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let is_wanted = files.iter().any(|file| path.ends_with(&file.name));
        let is_ours = fs::read_to_string(&path)
            .is_ok_and(|text| text.lines().next().is_some_and(|line| line.contains(GENERATED)));
        if !is_ours && (is_wanted || is_manifest(&path)) {
            return Err(io::Error::other(format!("{} is in the way, and is not generated", path.display())));
        }
        stale.extend((is_ours && !is_wanted).then_some(path));
    }
    Output::default().write(folder, files, false)?;
    stale.iter().try_for_each(fs::remove_file)
}
