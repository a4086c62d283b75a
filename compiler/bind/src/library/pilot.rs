//! The keys of a `.pilot.toml` file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Error;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pilot {
    pub library: Library,
    #[serde(default, rename = "namespace")]
    pub namespaces: Vec<Namespace>,
    #[serde(default)]
    pub error_conventions: ErrorConventions,
    #[serde(default)]
    pub annotations: Annotations,
    /// The Clef body that takes the place of each of these functions.
    #[serde(default)]
    pub inline: BTreeMap<String, String>,
    #[serde(default, rename = "output")]
    _output: Option<IgnoredAny>,
    #[serde(default, rename = "options")]
    _options: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Library {
    pub name: String,
    pub header: Option<PathBuf>,
    pub headers: Vec<PathBuf>,
    pub include_paths: Vec<PathBuf>,
    pub system_include_paths: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub macro_prefixes: Vec<String>,
    pub pkg_config: Vec<String>,
    /// A triple, for a library of another processor.
    pub target: Option<String>,
    pub xml_protocols: Vec<PathBuf>,
    pub introspection: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Namespace {
    pub name: String,
    pub description: String,
    pub library: Option<String>,
    pub prefixes: Vec<String>,
    pub functions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ErrorConventions {
    pub default: Convention,
    pub overrides: BTreeMap<String, Convention>,
    pub error_type: Option<String>,
    pub success_value: Option<toml::Value>,
    #[serde(rename = "error_string_fn")]
    _error_string_fn: Option<IgnoredAny>,
    #[serde(rename = "error_name_fn")]
    _error_name_fn: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Convention {
    Errno,
    ReturnCode,
    EnumErrorCode,
    #[default]
    None,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Annotations {
    pub nonnull: NonNull,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NonNull {
    pub nonnull_returns: Vec<String>,
    /// The indexes of a function's parameters, from 0.
    #[serde(flatten)]
    pub parameters: BTreeMap<String, Vec<usize>>,
}

impl Pilot {
    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let hint = "`docs/bindings.md` describes a pilot's keys";
        let pilot: Self = toml::from_str(text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() as u32 + 1;
            Error::new(error.message().trim(), hint).at(path, line)
        })?;
        let Library { name, header, headers, xml_protocols, .. } = &pilot.library;
        if name.is_empty() || header.is_none() && headers.is_empty() && xml_protocols.is_empty() {
            return Err(Error::new("`[library]` needs a `name`, and `headers` or `xml_protocols`", hint).at(path, 1));
        }
        Ok(pilot)
    }
}

impl Namespace {
    /// One that lists nothing has every function.
    pub fn has(&self, function: &str) -> bool {
        self.prefixes.is_empty() && self.functions.is_empty()
            || self.functions.iter().any(|name| name == function)
            || self.prefixes.iter().any(|prefix| function.starts_with(prefix))
    }
}
