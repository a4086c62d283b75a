//! A package for a C library: its types and constants in one module, and its functions in one for each namespace.

mod constants;
mod functions;
mod pilot;
mod protocols;
mod structs;
mod types;

use std::path::{Path, PathBuf};
use std::process::Command;

use clang::{Entity, EntityKind};
use indexmap::IndexMap;

use self::pilot::{Library, Namespace, Pilot};
use self::types::Types;
use crate::c::{self, Constant};
use crate::source::{Names, capitalised, identifier, manifest};
use crate::{Error, HeaderOptions, Package};

const DATA_FOLDERS: [&str; 2] = ["/usr/local/share", "/usr/share"];

pub(crate) fn bind(path: &Path, text: &str, options: &HeaderOptions) -> Result<Package, Error> {
    let (pilot, folder) = (Pilot::parse(path, text)?, path.parent().unwrap_or(Path::new("")));
    let library = &pilot.library;
    let headers: Vec<Header> =
        library.header.iter().chain(&library.headers).map(|header| Header::find(folder, header)).collect();
    let includes = headers.iter().map(Header::included).collect::<Result<Vec<_>, _>>()?;
    let is_listed =
        |entity: &Entity| c::file_of(entity).is_some_and(|file| headers.iter().any(|header| header.is(&file)));
    let is_wanted = |entity: &Entity| match (&library.macro_prefixes[..], entity.get_name()) {
        (prefixes @ [_, ..], Some(name)) => prefixes.iter().any(|prefix| name.starts_with(prefix)),
        _ => is_listed(entity),
    };
    let in_pilot = |error: Error| Error { place: error.place.or(Some((path.to_owned(), 1))), ..error };
    let mut package = match headers.is_empty() {
        true => Package::default(),
        false => c::read(&includes, arguments(library, folder)?, options, is_wanted, |entities, constants| {
            Ok(modules(&pilot, &entities, &constants, &is_listed, &is_wanted))
        })
        .map_err(in_pilot)?,
    };
    let name = capitalised(&library.name);
    let protocols: Vec<PathBuf> = library.xml_protocols.iter().map(|file| protocol_path(folder, file)).collect();
    package.files.extend(protocols::sources(&name, &protocols).map_err(in_pilot)?);
    package.files.push(manifest(&name, &package.files));
    package.left_out.extend(library.introspection.map(|_| "introspection: it is not read".to_owned()));
    Ok(package)
}

/// One that a pilot lists.
enum Header<'a> {
    BesidePilot(PathBuf),
    /// It is looked for as `#include <...>` does.
    Installed(&'a Path),
}

impl<'a> Header<'a> {
    fn find(folder: &Path, name: &'a Path) -> Self {
        let path = folder.join(name);
        if path.exists() { Self::BesidePilot(path) } else { Self::Installed(name) }
    }

    fn included(&self) -> Result<String, Error> {
        match self {
            Self::BesidePilot(path) => c::included(path),
            Self::Installed(name) => c::included(name).map(|_| format!("<{}>", name.display())),
        }
    }

    /// An installed header often leaves its declarations to one of the same name, as `fcntl.h` does to `bits/fcntl.h`.
    fn is(&self, file: &Path) -> bool {
        match self {
            Self::BesidePilot(path) => {
                file.file_name() == path.file_name() && file.canonicalize().ok() == path.canonicalize().ok()
            }
            Self::Installed(name) => file.file_name() == name.file_name(),
        }
    }
}

/// One that is not beside the pilot is looked for among the system's data, where packages install protocols.
fn protocol_path(folder: &Path, file: &Path) -> PathBuf {
    let system = std::env::var_os("XDG_DATA_DIRS").filter(|folders| !folders.is_empty());
    let system = system.iter().flat_map(std::env::split_paths).chain(DATA_FOLDERS.map(PathBuf::from));
    let mut candidates = std::iter::once(folder.to_owned()).chain(system).map(|folder| folder.join(file));
    candidates.find(|path| path.exists()).unwrap_or_else(|| folder.join(file))
}

fn arguments(library: &Library, folder: &Path) -> Result<Vec<String>, Error> {
    let folders = |option: &str, paths: &[PathBuf]| -> Vec<String> {
        paths.iter().flat_map(|path| [option.to_owned(), folder.join(path).display().to_string()]).collect()
    };
    let mut arguments =
        [folders("-I", &library.include_paths), folders("-isystem", &library.system_include_paths)].concat();
    arguments.extend(library.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]));
    // As GCC has it for bare metal, an enum is as small as its cases allow.
    let bare_metal = |target| [format!("--target={target}"), "-ffreestanding".to_owned(), "-fshort-enums".to_owned()];
    arguments.extend(library.target.iter().flat_map(bare_metal));
    for package in &library.pkg_config {
        arguments.extend(flags_of(package)?);
    }
    Ok(arguments)
}

fn flags_of(package: &str) -> Result<Vec<String>, Error> {
    match Command::new("pkg-config").args(["--cflags", "--", package]).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).split_whitespace().map(String::from).collect())
        }
        _ => {
            let hint = "install pkg-config, and the library's development package";
            Err(Error::new(format!("pkg-config cannot tell of `{package}`"), hint))
        }
    }
}

fn modules<'a>(
    pilot: &Pilot,
    entities: &[Entity<'a>],
    constants: &[Constant<'a>],
    is_listed: &dyn Fn(&Entity) -> bool,
    is_wanted: &dyn Fn(&Entity) -> bool,
) -> Package {
    let name = capitalised(&pilot.library.name);
    let types_module = format!("{name}.Types");
    let mut types = Types::new(&types_module, entities);
    entities.iter().filter(|entity| is_listed(entity)).for_each(|entity| types.declare(entity));

    let whole = [Namespace { name: format!("{name}.Functions"), ..Namespace::default() }];
    let namespaces = if pilot.namespaces.is_empty() { &whole[..] } else { &pilot.namespaces };
    let declared = entities.iter().filter(|entity| entity.get_kind() == EntityKind::FunctionDecl);
    let mut functions: IndexMap<String, Entity> =
        declared.filter_map(|entity| Some((entity.get_name()?, *entity))).collect();
    let named = namespaces.iter().flat_map(|namespace| &namespace.functions).chain(pilot.inline.keys());
    types.left_out.extend(
        named.filter(|name| !functions.contains_key(*name)).map(|name| format!("{name}: no header declares it")),
    );

    let (mut sources, mut files) = (Vec::new(), Names::without(&["types", "wire", "protocols"]));
    for namespace in namespaces {
        let is_named = !namespace.prefixes.is_empty() || !namespace.functions.is_empty();
        let own = functions.extract_if(.., |name, entity| namespace.has(name) && (is_named || is_listed(entity)));
        let own: Vec<(String, Entity)> = own.collect();
        let path: Vec<String> = namespace.name.split('.').map(identifier).collect();
        let text = functions::module(&path.join("."), &types_module, namespace, pilot, &own, &mut types);
        sources.push((files.claim_file(&path.join("_")), text));
    }
    let macros = entities.iter().filter(|entity| entity.get_kind() == EntityKind::MacroDefinition && is_wanted(entity));
    constants::write(constants, macros, &mut types);
    let variables = entities.iter().filter(|entity| entity.get_kind() == EntityKind::VarDecl && is_listed(entity));
    types.left_out.extend(variables.filter_map(Entity::get_name).map(|name| format!("{name}: it is a variable")));

    sources.insert(0, ("Types.clef".to_owned(), types.source.text));
    Package { files: sources, board: None, left_out: types.left_out }
}
