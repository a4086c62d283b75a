//! Makes the executable. Only a program that calls a library needs the system's linker.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clef_front::diagnostic::{Code, Diagnostic};
use clef_host::{Pieces, Processor, Program};
use clef_ir::Symbol;
use clef_ir::foreign::{Foreign, Import};
use indexmap::IndexSet;

use super::THIS_COMPUTER;
use crate::Host;
use crate::database::Database;
use crate::project::Project;
use crate::report::{Place, Problem, located, problem};

/// A library, and where the program asks for it.
struct Library {
    name: String,
    named_at: Option<Place>,
    /// What the linker is told, which is also how it names the library in an error.
    argument: String,
}

#[tracing::instrument(skip_all)]
pub(super) fn link(
    db: &Database,
    host: &dyn Host,
    project: &Project,
    program: Program,
    pieces: &Pieces,
    processor: Processor,
) -> Result<Vec<u8>, Vec<Problem>> {
    let imports: Vec<Import> = pieces.keys().filter_map(outside_import).collect();
    let Some(first) = imports.first() else { return Ok(program.executable()) };
    let at = |import: &Import, message: String, hint: &str| {
        located(db, Diagnostic::new(Code::Link, import.declared_at, message, hint))
    };
    let folder = host.identity(&Path::new(".").join(&project.folder));
    let declared =
        imports.iter().filter_map(|import| Some((import.library?.to_string(), at(import, String::new(), "").place)));
    let listed = project.libraries.iter().map(|(name, place)| (name.clone(), Some(place.clone())));
    let library = |(name, named_at): (String, Option<Place>)| {
        let beside = named_at.as_ref().and_then(|place| Some(host.identity(&folder.join(place.file.parent()?))));
        Library { argument: argument(host, &folder, beside.as_deref(), &name), name, named_at }
    };
    let libraries: Vec<Library> = declared.chain(listed).map(library).collect();

    let driver = match processor {
        _ if THIS_COMPUTER == Some(processor) => "cc",
        Processor::X86_64 => "x86_64-linux-gnu-gcc",
        Processor::AArch64 => "aarch64-linux-gnu-gcc",
    };
    let said = match run(host, driver, &program.object(), &libraries) {
        Ok(executable) => return Ok(executable),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let message =
                format!("calling `{}` needs the system's linker, and `{driver}` is not on PATH", first.symbol);
            return Err(vec![at(first, message, "install GCC; on Debian, the packages are gcc and libc6-dev")]);
        }
        Err(error) => error.to_string(),
    };
    let mut problems = missing_libraries(&said, &libraries);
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

/// A library that is a path, or lies in the project's folder or `beside` the file that names it, is given by its whole path.
fn argument(host: &dyn Host, folder: &Path, beside: Option<&Path>, name: &str) -> String {
    let is_file_name = name.ends_with(".so") || name.ends_with(".a") || name.contains(".so.");
    let candidates =
        if is_file_name { vec![name.to_owned()] } else { vec![format!("lib{name}.so"), format!("lib{name}.a")] };
    let find_in = |folder: &Path| {
        let present = host.list(folder).unwrap_or_default();
        candidates.iter().map(|file| folder.join(file)).find(|path| present.contains(path))
    };
    match find_in(folder).or_else(|| find_in(beside?)) {
        _ if name.contains('/') => folder.join(name).display().to_string(),
        Some(path) => path.display().to_string(),
        None if is_file_name => format!("-l:{name}"),
        None => format!("-l{name}"),
    }
}

fn run(host: &dyn Host, driver: &str, object: &[u8], libraries: &[Library]) -> io::Result<Vec<u8>> {
    let scratch = tempfile::tempdir().map_err(io::Error::other)?;
    let [input, output] = ["program.o", "program"].map(|name| scratch.path().join(name).display().to_string());
    std::fs::write(&input, object)?;
    let named: IndexSet<&str> = libraries.iter().map(|library| library.argument.as_str()).collect();
    // The program has to find a shared library again where the linker did.
    let shared =
        named.iter().map(Path::new).filter(|path| path.is_absolute() && path.extension() != Some("a".as_ref()));
    let homes: IndexSet<PathBuf> = shared.filter_map(|path| Some(path.parent()?.to_owned())).collect();
    let mut arguments: Vec<String> =
        ["-o", &output, &input, "-Wl,--no-demangle,--as-needed,--start-group"].map(String::from).into();
    arguments.extend(named.into_iter().chain(["-Wl,--end-group"]).map(String::from));
    arguments.extend(homes.iter().flat_map(|home| ["-Xlinker".to_owned(), format!("-rpath={}", home.display())]));
    host.run(driver, &arguments, &[])?;
    std::fs::read(output)
}

fn missing_libraries(said: &str, libraries: &[Library]) -> Vec<Problem> {
    let mut seen = IndexSet::new();
    let is_missing = |library: &&Library| {
        let complains = |line: &str| {
            !line.contains("in function") && !line.contains("undefined") && mentions(line, &library.argument)
        };
        said.lines().any(complains)
    };
    let missing = libraries.iter().filter(is_missing).filter(|library| seen.insert(&library.argument));
    let hint = "install its development package, put it in the project's folder, or add its folder to `LIBRARY_PATH`";
    missing
        .map(|library| {
            *problem(Code::Link, library.named_at.clone(), format!("cannot link the library `{}`", library.name), hint)
        })
        .collect()
}

/// Linkers word and quote their errors in many ways, and in the user's language. All set a name apart.
fn mentions(said: &str, name: &str) -> bool {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "_@+-./".contains(letter);
    said.match_indices(name)
        .any(|(start, _)| !said[..start].ends_with(is_part) && !said[start + name.len()..].starts_with(is_part))
}
