//! `clefc doc`: a static reference of a package's public declarations, or of the library's.

mod pages;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clef_compiler::{Cancelled, Compiler, Diagnostic, DiskHost, Kind, MemoryHost, Options, Severity, Snapshot, Symbol};

use crate::arguments::{DocArguments, MessageFormat};
use crate::messages::{self, Reporter};
use crate::output::Output;
use crate::{Failure, session};

/// A module or a namespace, which several files may add to.
#[derive(Default)]
struct Module {
    documentation: String,
    items: Vec<Symbol>,
}

/// By their full names.
type Modules = BTreeMap<String, Module>;

pub fn document(arguments: DocArguments) -> Result<(), Failure> {
    let mut compiler = if arguments.library {
        let host = MemoryHost::default();
        host.set("Library.clef", "");
        Compiler::new(host, "Library.clef", Options::default())
    } else {
        Compiler::new(DiskHost, arguments.path.unwrap_or_else(session::nearest_project), Options::default())
    };
    let snapshot = compiler.snapshot();
    let read = || -> Result<_, Cancelled> {
        let files = if arguments.library { snapshot.library()? } else { snapshot.sources().to_vec() };
        Ok((errors(&snapshot, &compiler)?, modules(&snapshot, &files)?))
    };
    let (errors, modules) = read().expect("nothing edits the project");
    if !errors.is_empty() {
        Reporter { format: MessageFormat::Human, folder: compiler.folder() }.diagnostics(&errors);
        return Err(if errors.iter().all(|found| found.location.is_some()) {
            Failure::Program
        } else {
            Failure::Usage
        });
    }
    let title = if arguments.library { "The Clef library" } else { compiler.name().unwrap_or_default() };
    let folder = arguments.out.unwrap_or_else(|| compiler.folder().join(session::TARGETS).join("doc"));
    Output::default().write(&folder, &pages::site(title, &modules), false).map_err(|error| {
        let hint = "check the folder and the free space, or choose another with `--out`";
        messages::refuse(&format!("cannot write to {}: {error}", folder.display()), hint)
    })?;
    messages::tell(&format!("Wrote {}", folder.join("index.html").display()));
    Ok(())
}

fn errors(snapshot: &Snapshot, compiler: &Compiler) -> Result<Vec<Diagnostic>, Cancelled> {
    let mut found = snapshot.project_diagnostics().to_vec();
    for path in compiler.inputs() {
        found.extend(snapshot.diagnostics(path)?);
    }
    found.retain(|found| found.severity == Severity::Error);
    Ok(found)
}

fn modules(snapshot: &Snapshot, files: &[PathBuf]) -> Result<Modules, Cancelled> {
    let mut modules = Modules::new();
    for file in files {
        snapshot.symbols(file, true)?.into_iter().for_each(|module| add_module(&mut modules, "", module));
    }
    Ok(modules)
}

fn add_module(modules: &mut Modules, parent: &str, symbol: Symbol) {
    if !symbol.is_public {
        return;
    }
    let name = format!("{parent}{}", symbol.name);
    let module = modules.entry(name.clone()).or_default();
    if module.documentation.is_empty() {
        module.documentation = symbol.description.unwrap_or_default().documentation;
    }
    let (inner, items): (Vec<_>, Vec<_>) = symbol.children.into_iter().partition(|child| child.kind == Kind::Module);
    module.items.extend(items.into_iter().filter(|item| item.is_public));
    inner.into_iter().for_each(|child| add_module(modules, &format!("{name}."), child));
}
