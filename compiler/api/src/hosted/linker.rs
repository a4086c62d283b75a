//! Makes the executable. Only a program that calls a library needs the system's linker.

use std::io::{self, ErrorKind};
use std::path::Path;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_host::{Pieces, Processor, Program};
use clef_ir::Symbol;
use clef_ir::foreign::{Foreign, Import};
use indexmap::IndexSet;

use super::THIS_COMPUTER;
use super::libraries::{Finder, Library};
use crate::Host;
use crate::database::Database;
use crate::project::Project;
use crate::report::{Place, Problem, located, problem};

enum NamedBy<'a> {
    Import(&'a Import),
    Manifest(&'a Place),
}

#[tracing::instrument(skip_all)]
pub(super) fn link(
    db: &Database,
    host: &dyn Host,
    project: &Project,
    program_folder: &Path,
    program: Program,
    pieces: &Pieces,
) -> Result<Vec<u8>, Vec<Problem>> {
    let imports: Vec<Import> = pieces.keys().filter_map(outside_import).collect();
    let Some(first) = imports.first() else { return Ok(program.executable()) };
    // What the Clef library imports is the business of the line that leads there.
    let at = |import: &Import, message: String, hint: &str| {
        let is_own = !import.declared_at.def.file.is_library();
        let symbol = Symbol::Foreign(Foreign::Import(*import).into());
        let used_at = if is_own { None } else { clef_host::first_use(pieces, symbol) };
        located(db, Diagnostic::new(Code::Link, used_at.unwrap_or(import.declared_at), message, hint))
    };
    let finder = Finder::new(host, &project.folder);
    let mut libraries = Vec::new();
    for import in &imports {
        let Some(name) = import.library else { continue };
        let declared = located(db, Diagnostic::new(Code::Link, import.declared_at, "", ""));
        libraries.push((finder.find(name.as_str(), declared.place.as_ref()), NamedBy::Import(import)));
    }
    libraries.extend(
        project.libraries.iter().map(|(name, place)| (finder.find(name, Some(place)), NamedBy::Manifest(place))),
    );

    let driver = match program.processor {
        processor if THIS_COMPUTER == Some(processor) => "cc",
        Processor::X86_64 => "x86_64-linux-gnu-gcc",
        Processor::AArch64 => "aarch64-linux-gnu-gcc",
    };
    let arguments = finder.arguments(libraries.iter().map(|(library, _)| library), program_folder);
    let said = match run(host, driver, &program.object(), arguments) {
        Ok(executable) => return Ok(executable),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let message =
                format!("calling `{}` needs the system's linker, and `{driver}` is not on PATH", first.symbol);
            return Err(vec![at(first, message, "install GCC; on Debian, the packages are gcc and libc6-dev")]);
        }
        Err(error) => error.to_string(),
    };
    let mut seen = IndexSet::new();
    let missing = libraries.iter().filter(|(library, _)| is_missing(library, &said) && seen.insert(&library.argument));
    let cannot_link = |(library, named_by): &(Library, NamedBy)| {
        let message = format!("cannot link the library `{}`", library.name);
        let hint =
            "install its development package, put it in the project's folder, or add its folder to `LIBRARY_PATH`";
        match *named_by {
            NamedBy::Import(import) => at(import, message, hint),
            NamedBy::Manifest(place) => *problem(Code::Link, Some(place.clone()), message, hint),
        }
    };
    let mut problems: Vec<Problem> = missing.map(cannot_link).collect();
    // A missing library ends the link before any symbol is looked for.
    let is_undefined = |import: &&Import| {
        mentions(&said, &format!("{}@import", import.symbol))
            || said.contains(&format!("undefined symbol: {}\n", import.symbol))
    };
    let undefined = imports.iter().filter(is_undefined);
    problems.extend(undefined.map(|import| {
        let message = format!("no library of the program has the symbol `{}`", import.symbol);
        at(import, message, "check its spelling and its library; `nm -D` lists a library's symbols")
    }));
    if problems.is_empty() {
        let hint = "if a library needs another, add that to `libraries` under `[link]`";
        problems.push(at(first, format!("the linker failed with {said}"), hint));
    }
    Err(problems)
}

fn outside_import(symbol: &Symbol) -> Option<Import> {
    let Symbol::Foreign(foreign) = symbol else { return None };
    let Foreign::Import(import) = **foreign else { return None };
    let is_built_in = import.declared_at.def.file.is_library() && clef_host::is_built_in(import.symbol);
    (!is_built_in).then_some(import)
}

fn run(host: &dyn Host, driver: &str, object: &[u8], libraries: Vec<String>) -> io::Result<Vec<u8>> {
    let scratch = tempfile::tempdir().map_err(io::Error::other)?;
    let [input, output] = ["program.o", "program"].map(|name| scratch.path().join(name).display().to_string());
    std::fs::write(&input, object)?;
    let mut arguments: Vec<String> = ["-o", &output, &input, "-Wl,--no-demangle,--as-needed"].map(String::from).into();
    arguments.extend(libraries);
    host.run(driver, &arguments, &[])?;
    std::fs::read(output)
}

fn is_missing(library: &Library, said: &str) -> bool {
    let is_about_symbol = |line: &str| line.contains("in function") || line.contains("undefined");
    said.lines().any(|line| !is_about_symbol(line) && mentions(line, &library.argument))
}

/// Linkers word and quote their errors in many ways, and in the user's language. All set a name apart.
fn mentions(said: &str, name: &str) -> bool {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "_@+-./".contains(letter);
    said.match_indices(name)
        .any(|(start, _)| !said[..start].ends_with(is_part) && !said[start + name.len()..].starts_with(is_part))
}
