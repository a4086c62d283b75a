//! Externs, and the wrappers that turn their error codes into results.

use clang::{Entity, Linkage, Type, TypeKind};

use super::pilot::{Convention, Namespace, Pilot};
use super::types::Types;
use crate::source::{Names, Source, identifier, string};

/// What the wrappers call.
const OWN_NAMES: [&str; 4] = ["errno", "errnoPlace", "outcome", "int"];

struct Signature {
    /// Each with its type.
    parameters: Vec<(String, String)>,
    result: String,
}

pub(super) fn module<'a>(
    path: &str,
    types_module: &str,
    namespace: &Namespace,
    pilot: &Pilot,
    functions: &[(String, Entity<'a>)],
    types: &mut Types<'a>,
) -> String {
    let mut source = Source::new();
    source.doc(&namespace.description);
    source.line(format!("module {path}\n\nopen {types_module}"));
    if functions.iter().any(|(name, _)| convention(pilot, name) == Convention::Errno) {
        source.gap();
        source.line("[<FidelityExtern(\"c\", \"__errno_location\")>]");
        source.line("let private errnoPlace () : nativeptr<int> = NativeDefault.zeroed ()");
        source.line("let private errno () : int = NativePtr.read (errnoPlace ())");
    }
    let (library, mut names) = (namespace.library.as_ref().unwrap_or(&pilot.library.name), Names::without(&OWN_NAMES));
    for (symbol, function) in functions {
        let signature = match signature(symbol, function, pilot, types) {
            Ok(signature) => signature,
            Err(fault) => {
                types.left_out.push(format!("{symbol}: {fault}"));
                continue;
            }
        };
        let (name, outcome) = (names.claim(symbol), outcome(symbol, &signature.result, pilot));
        let raw = if outcome.is_some() { names.claim(&format!("{symbol}_raw")) } else { name.clone() };
        let document = |source: &mut Source| {
            source.gap();
            source.doc(&function.get_comment_brief().unwrap_or_default());
            source.doc(&format!("`{}`", declaration(symbol, function)));
        };
        document(&mut source);
        let (list, result) = (signature.list(|(name, ty)| format!("({name}: {ty})")), &signature.result);
        match pilot.inline.get(symbol) {
            Some(body) => source.nested(format!("let inline {raw} {list} : {result} ="), |source| {
                body.lines().for_each(|line| source.line(line))
            }),
            None => {
                let linked = function.get_mangled_name().unwrap_or(symbol.clone());
                source.line(format!("[<FidelityExtern({}, {})>]", string(library), string(&linked)));
                source.line(format!("let {raw} {list} : {result} = NativeDefault.zeroed ()"));
            }
        }
        if let Some((ty, body)) = outcome {
            document(&mut source);
            source.nested(format!("let {name} {list} : {ty} ="), |source| {
                source.line(format!("let outcome = {raw} {}", signature.list(|(name, _)| name.clone())));
                source.line(body);
            });
        }
    }
    source.text
}

impl Signature {
    fn list(&self, each: impl Fn(&(String, String)) -> String) -> String {
        if self.parameters.is_empty() {
            "()".to_owned()
        } else {
            self.parameters.iter().map(each).collect::<Vec<_>>().join(" ")
        }
    }
}

fn signature<'a>(
    symbol: &str,
    function: &Entity<'a>,
    pilot: &Pilot,
    types: &mut Types<'a>,
) -> Result<Signature, String> {
    let ty =
        function.get_type().map(|ty| ty.get_canonical_type()).filter(|ty| ty.get_kind() == TypeKind::FunctionPrototype);
    if ty.ok_or("it has no prototype")?.is_variadic() {
        return Err("it is variadic, so declare an extern for each use".to_owned());
    } else if function.get_linkage() != Some(Linkage::External) && !pilot.inline.contains_key(symbol) {
        return Err("it is `static`, so no library has it".to_owned());
    }
    let (nonnull, mut names) = (&pilot.annotations.nonnull, Names::without(&OWN_NAMES));
    let mut parameters = Vec::new();
    for (index, parameter) in function.get_arguments().unwrap_or_default().into_iter().enumerate() {
        let may_be_null = nonnull.parameters.get(symbol).is_none_or(|indexes| !indexes.contains(&index));
        let ty = parameter.get_type().ok_or("a parameter has no type")?;
        let ty = if is_text(ty) { "string".to_owned() } else { types.parameter(ty, may_be_null)? };
        // One that starts with a capital could be taken for a constant.
        let name =
            identifier(&parameter.get_name().filter(|name| !name.is_empty()).unwrap_or(format!("argument{index}")));
        parameters.push((names.claim(&(name[..1].to_lowercase() + &name[1..])), ty));
    }
    let result = function.get_result_type().ok_or("its result has no type")?;
    Ok(Signature { parameters, result: types.of(result, !nonnull.nonnull_returns.iter().any(|name| name == symbol))? })
}

/// `const char *`
fn is_text(ty: Type) -> bool {
    let pointee = ty.get_canonical_type().get_pointee_type();
    pointee.is_some_and(|pointee| {
        pointee.is_const_qualified() && matches!(pointee.get_kind(), TypeKind::CharS | TypeKind::CharU)
    })
}

fn declaration(symbol: &str, function: &Entity) -> String {
    let shown = |ty: Option<Type>| ty.map(|ty| ty.get_display_name()).unwrap_or_default();
    let parameter =
        |parameter: Entity| format!("{} {}", shown(parameter.get_type()), parameter.get_name().unwrap_or_default());
    let parameters: Vec<String> = function.get_arguments().unwrap_or_default().into_iter().map(parameter).collect();
    format!("{} {symbol}({})", shown(function.get_result_type()), parameters.join(", ")).replace("* ", "*")
}

fn convention(pilot: &Pilot, symbol: &str) -> Convention {
    *pilot.error_conventions.overrides.get(symbol).unwrap_or(&pilot.error_conventions.default)
}

/// The type of a wrapper's result, and how it comes from `outcome`. None if the convention says nothing of this result.
fn outcome(symbol: &str, result: &str, pilot: &Pilot) -> Option<(String, String)> {
    let conventions = &pilot.error_conventions;
    let zero = match result {
        "int" => Some("0"),
        "int64" => Some("0L"),
        "int16" => Some("0s"),
        _ => None,
    };
    let success = match &conventions.success_value {
        Some(toml::Value::String(case)) if conventions.error_type.as_deref() == Some(result) => {
            format!("int {result}.{}", identifier(case))
        }
        Some(toml::Value::String(constant)) => format!("int {}", identifier(constant)),
        Some(toml::Value::Integer(number)) => format!("({number})"),
        _ => "0".to_owned(),
    };
    let unless_success =
        || (format!("Result<unit, {result}>"), format!("if int outcome = {success} then Ok() else Error outcome"));
    match (convention(pilot, symbol), result.strip_prefix("option<").and_then(|inner| inner.strip_suffix('>'))) {
        (Convention::Errno, Some(pointer)) => Some((
            format!("Result<{pointer}, int>"),
            "if outcome.IsSome then Ok outcome.Value else Error(errno ())".to_owned(),
        )),
        (Convention::Errno, None) => Some((
            format!("Result<{result}, int>"),
            format!("if outcome < {} then Error(errno ()) else Ok outcome", zero?),
        )),
        (Convention::ReturnCode, _) if result == "int" => Some(unless_success()),
        (Convention::EnumErrorCode, _) if conventions.error_type.as_deref() == Some(result) => Some(unless_success()),
        _ => None,
    }
}
