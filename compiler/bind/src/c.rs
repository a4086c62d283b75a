//! C headers through libclang, which is loaded only here.

use std::path::{Path, PathBuf};

use clang::diagnostic::Severity;
use clang::{Clang, Entity, EntityKind, EvaluationResult, Index, TranslationUnit, Type, Unsaved};

use crate::{Error, HeaderOptions};

/// A folder that exists only for libclang, and is searched last.
const STAND_INS: &str = "/clefc-stand-ins";
const PROBE: &str = "clefc_probe_";

/// What a device header needs of CMSIS-Core and of the C library, for whoever has neither at hand.
const CORE: &str = "#include <stdint.h>
#define __I volatile const
#define __O volatile
#define __IO volatile
#define __IM volatile const
#define __OM volatile
#define __IOM volatile
";
const CORES: [&str; 9] = ["cm0", "cm0plus", "cm3", "cm4", "cm7", "cm23", "cm33", "cm55", "cm85"];

/// A macro without parameters that stands for a constant.
pub(crate) struct Constant<'a> {
    pub name: String,
    pub ty: Type<'a>,
    pub value: EvaluationResult,
    pub definition: Entity<'a>,
}

/// Parses `headers`, which are in `#include`'s notation, and evaluates the macros that are `wanted`. `arguments` go to clang.
pub(crate) fn read<T>(
    headers: &[String],
    arguments: Vec<String>,
    options: &HeaderOptions,
    wanted: impl Fn(&Entity) -> bool,
    use_them: impl for<'a> FnOnce(Vec<Entity<'a>>, Vec<Constant<'a>>) -> Result<T, Error>,
) -> Result<T, Error> {
    let hint =
        "install libclang, on Debian with `apt install libclang1-19 libclang-common-19-dev`, or set LIBCLANG_PATH";
    let clang = Clang::new().map_err(|_| Error::new("reading C headers needs libclang, and there is none", hint))?;
    let index = Index::new(&clang, false, false);
    let mut arguments = arguments;
    arguments.extend(options.include_paths.iter().flat_map(|path| ["-I".to_owned(), path.display().to_string()]));
    arguments.extend(options.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]));
    arguments.extend(["-idirafter", STAND_INS, "-ferror-limit=0", "-w"].map(String::from));

    let mut text: String = headers.iter().map(|header| format!("#include {header}\n")).collect();
    let plain = parse(&index, &text, &arguments)?;
    check(&plain)?;
    let is_constant = |entity: &Entity| {
        entity.get_kind() == EntityKind::MacroDefinition
            && !entity.is_function_like_macro()
            && is_balanced(entity)
            && wanted(entity)
    };
    let macros: Vec<Entity> = plain.get_entity().get_children().into_iter().filter(is_constant).collect();
    // A macro that is no expression makes its lines errors, and no others.
    for (index, name) in macros.iter().filter_map(Entity::get_name).enumerate() {
        text += &format!("static const __typeof__({name}) {PROBE}{index} = {name};\n");
        text += &format!("static const unsigned long {PROBE}{index}_address = (unsigned long)({name});\n");
    }
    let probed = parse(&index, &text, &arguments)?;
    let is_probe = |entity: &Entity| entity.get_name().is_some_and(|name| name.starts_with(PROBE));
    let probes: Vec<Entity> = probed.get_entity().get_children().into_iter().filter(is_probe).collect();
    let constants = probes.windows(2).filter_map(|pair| constant(&macros, pair[0], pair[1])).collect();
    use_them(plain.get_entity().get_children(), constants)
}

/// With a bracket left open, or a statement in it, a macro would take the following probes along.
fn is_balanced(definition: &Entity) -> bool {
    let tokens: Vec<String> =
        definition.get_range().iter().flat_map(|range| range.tokenize()).map(|token| token.get_spelling()).collect();
    let count = |wanted: &str| tokens.iter().filter(|token| *token == wanted).count();
    tokens.len() > 1
        && count("(") == count(")")
        && count("[") == count("]")
        && count("{") + count("}") + count(";") == 0
}

fn constant<'a>(macros: &[Entity<'a>], typed: Entity<'a>, address: Entity<'a>) -> Option<Constant<'a>> {
    let name = typed.get_name().filter(|name| address.get_name() == Some(format!("{name}_address")))?;
    let definition = *macros.get(name.strip_prefix(PROBE)?.parse::<usize>().ok()?)?;
    let ty = typed.get_type().filter(|_| !typed.is_invalid_declaration())?.get_canonical_type();
    let value = match ty.get_pointee_type() {
        Some(_) => address.evaluate()?,
        None => typed.evaluate().or_else(|| string_in(typed))?,
    };
    Some(Constant { name: definition.get_name()?, ty, value, definition })
}

/// libclang evaluates a string only as a pointer, and this one is an array. One with an escape is left alone.
fn string_in(probe: Entity) -> Option<EvaluationResult> {
    let literal =
        probe.get_children().into_iter().rfind(|child| child.get_kind() == EntityKind::StringLiteral)?.get_name()?;
    let text = literal.strip_prefix('"')?.strip_suffix('"').filter(|text| !text.contains('\\'))?;
    std::ffi::CString::new(text).ok().map(EvaluationResult::String)
}

fn parse<'a>(index: &'a Index, text: &str, arguments: &[String]) -> Result<TranslationUnit<'a>, Error> {
    let integer = |bits| format!("typedef __INT{bits}_TYPE__ int{bits}_t; typedef __UINT{bits}_TYPE__ uint{bits}_t;\n");
    let stand_in = |name: String, text: &str| Unsaved::new(Path::new(STAND_INS).join(name), text);
    let mut files: Vec<Unsaved> = CORES.iter().map(|core| stand_in(format!("core_{core}.h"), CORE)).collect();
    files.push(stand_in("stdint.h".to_owned(), &[8, 16, 32, 64].map(integer).concat()));
    files.push(stand_in("all.c".to_owned(), text));
    let mut parser = index.parser(Path::new(STAND_INS).join("all.c"));
    parser.arguments(arguments).unsaved(&files).detailed_preprocessing_record(true).skip_function_bodies(true);
    parser.parse().map_err(|error| Error::new(format!("libclang failed: {error}"), "check the target and the defines"))
}

fn check(unit: &TranslationUnit) -> Result<(), Error> {
    let Some(first) = unit.get_diagnostics().into_iter().find(|found| found.get_severity() >= Severity::Error) else {
        return Ok(());
    };
    let hint = match first.get_text().contains("not found") {
        true => "add its folder with `--include`, or to `include_paths` in a pilot",
        false if first.get_text().contains("UTF-16") => "save it as UTF-8",
        false => "mend the header, or give it the macros that it needs with `--define`",
    };
    let place = first.get_location().get_expansion_location();
    let file = place.file.map(|file| file.get_path()).filter(|path| !path.starts_with(STAND_INS));
    if let Some(file) = &file {
        crate::refuse_utf16(file, &std::fs::read(file).unwrap_or_default())?;
    }
    Err(Error { place: file.map(|file| (file, place.line)), ..Error::new(first.get_text(), hint) })
}

/// The header as `#include` names it.
pub(crate) fn included(path: &Path) -> Result<String, Error> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string();
    if path.contains(['"', '\n', '\0']) {
        return Err(Error::new(format!("C cannot include {path}"), "rename it, without quotes or line breaks"));
    }
    Ok(format!("\"{path}\""))
}

pub(crate) fn file_of(entity: &Entity) -> Option<PathBuf> {
    Some(entity.get_location()?.get_expansion_location().file?.get_path())
}

pub(crate) fn integer(value: &EvaluationResult) -> Option<i128> {
    match *value {
        EvaluationResult::SignedInteger(value) => Some(value.into()),
        EvaluationResult::UnsignedInteger(value) => Some(value.into()),
        _ => None,
    }
}
