//! `clefc new`.

use std::fs;
use std::path::Path;

use clef_compiler::MANIFEST_EXTENSION;

use crate::Failure;
use crate::messages::{fail, tell};

pub fn create(folder: &Path, board: &str) -> Result<(), Failure> {
    let refuse = |message: String, hint: &str| {
        fail(&message, hint);
        Failure::Usage
    };
    let boards = clef_compiler::boards();
    let chosen = boards.iter().find(|known| known.name == board).ok_or_else(|| {
        let names: Vec<&str> = boards.iter().map(|known| known.name).collect();
        refuse(format!("there is no board `{board}`"), &format!("the boards are {}", names.join(", ")))
    })?;
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .ok_or_else(|| refuse(format!("{} names no project", folder.display()), "give the name of a new folder"))?;
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(refuse(format!("{} exists and is not empty", folder.display()), "choose another name"));
    }
    let manifest = format!(
        "[package]\nname = {}\n\n[platform]\nboard = \"{board}\"\n\n[build]\nsources = [\"src/Main.clef\"]\n",
        toml::Value::from(name)
    );
    let main =
        if board == "pico" { include_str!("../templates/pico.clef") } else { include_str!("../templates/hello.clef") };
    let files = [
        (format!("{name}.{MANIFEST_EXTENSION}"), &manifest[..]),
        ("src/Main.clef".to_owned(), main),
        (".gitignore".to_owned(), "targets/\n"),
    ];
    fs::create_dir_all(folder.join("src"))
        .and_then(|()| files.iter().try_for_each(|(path, text)| fs::write(folder.join(path), text)))
        .map_err(|error| {
            refuse(format!("cannot create {}: {error}", folder.display()), "check that you may write there")
        })?;
    tell(&format!(
        "Created {}. In that folder, try `clefc {}`.",
        folder.display(),
        if chosen.emulator.is_some() { "run" } else { "watch" }
    ));
    Ok(())
}
