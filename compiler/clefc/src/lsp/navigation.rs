//! Hover, definitions, references and symbols.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_compiler::{Compiler, Kind, LIBRARY_FOLDER, Location, Snapshot, Symbol, is_source};
use serde_json::{Value, json};

use super::text::{self, Lines};
use super::workspace::Workspace;
use super::{Refusal, Reply, Server, cache, disk};

const MOST_WORKSPACE_SYMBOLS: usize = 256;

/// The document that a request names.
pub struct Asked {
    pub path: PathBuf,
    /// Its project.
    pub entry: PathBuf,
    pub folder: PathBuf,
    pub snapshot: Snapshot,
    pub lines: Lines,
}

/// Places by their file and their start, so that each counts once however many projects have it.
pub type Places = BTreeMap<(PathBuf, usize), Location>;

pub(super) fn path_in(params: &Value) -> Result<PathBuf, Refusal> {
    let uri = params["textDocument"]["uri"].as_str();
    uri.map(Workspace::path_of).ok_or_else(|| Refusal::BadParams("it names no document".to_owned()))
}

impl Server {
    pub(super) fn asked(&mut self, params: &Value) -> Result<Asked, Refusal> {
        self.asked_with(params, Compiler::snapshot_through)
    }

    /// Like [`Self::asked_at`], without waiting for the file's check.
    pub(super) fn asked_while_typing(&mut self, params: &Value) -> Result<(Asked, usize), Refusal> {
        let asked = self.asked_with(params, Compiler::snapshot_before)?;
        let offset = asked.lines.offset(&params["position"])?;
        Ok((asked, offset))
    }

    fn asked_with(&mut self, params: &Value, take: fn(&mut Compiler, &Path) -> Snapshot) -> Result<Asked, Refusal> {
        let path = path_in(params)?;
        let entry = self.workspace.owner(&path);
        let compiler = &mut self.workspace.project(&entry).compiler;
        let (snapshot, folder) = (take(compiler, &path), compiler.folder().to_owned());
        let lines = self.lines(snapshot.text(&path)?.unwrap_or_default());
        Ok(Asked { path, entry, folder, snapshot, lines })
    }

    /// With the offset of the request's position.
    pub(super) fn asked_at(&mut self, params: &Value) -> Result<(Asked, usize), Refusal> {
        let asked = self.asked(params)?;
        let offset = asked.lines.offset(&params["position"])?;
        Ok((asked, offset))
    }

    pub(super) fn lines(&self, text: Arc<str>) -> Lines {
        Lines::new(text, self.client.encoding)
    }

    pub(super) fn uri_of(&self, path: &Path) -> String {
        self.workspace.document(path).map_or_else(|| text::uri_of(path), |document| document.uri.clone())
    }

    /// `folder` is that of the location's project.
    pub(super) fn location(&self, folder: &Path, location: &Location) -> Result<Value, Refusal> {
        let path = match location.file.strip_prefix(LIBRARY_FOLDER) {
            Ok(name) => cache::store(&name.to_string_lossy(), &location.text)
                .map_err(|error| Refusal::Failed(format!("cannot write the library's file to the cache: {error}")))?,
            Err(_) => disk::absolute(&folder.join(&location.file)),
        };
        Ok(json!({ "uri": self.uri_of(&path), "range": self.lines(location.text.clone()).range(&location.range) }))
    }

    pub(super) fn hover(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        let Some(hover) = asked.snapshot.hover(&asked.path, offset)? else { return Ok(Value::Null) };
        let description = hover.description;
        let value = hover.value.map(|value| format!(" = {value}")).unwrap_or_default();
        let owner = if description.owner.is_empty() { String::new() } else { format!("// {}\n", description.owner) };
        let code = format!("{owner}{}{value}", description.signature);
        // A string in the code may have backticks of its own.
        let fence = "`".repeat(code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let markdown = format!("{fence}clef\n{code}\n{fence}\n\n{}", description.documentation);
        Ok(
            json!({ "contents": { "kind": "markdown", "value": markdown.trim_end() }, "range": asked.lines.range(&hover.range) }),
        )
    }

    pub(super) fn definition(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        asked
            .snapshot
            .definition(&asked.path, offset)?
            .map_or(Ok(Value::Null), |found| self.location(&asked.folder, &found))
    }

    pub(super) fn document_highlights(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        let found = asked.snapshot.stopping_when(self.inbox.has_edit()).references_in_file(&asked.path, offset)?;
        Ok(found.iter().map(|found| json!({ "range": asked.lines.range(&found.location.range) })).collect())
    }

    pub(super) fn references(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        let mut declarations = Vec::new();
        let mut places = self.in_every_project(&asked, offset, |snapshot, path, offset| {
            let found = snapshot.references(path, offset)?;
            let declared = found.iter().filter(|found| found.is_declaration).map(|found| &found.location);
            declarations.extend(declared.map(|place| (snapshot.path_of(place), place.range.start)));
            Ok(found.into_iter().map(|found| found.location).collect())
        })?;
        places.retain(|key, _| params["context"]["includeDeclaration"] != false || !declarations.contains(key));
        let mut locations = Vec::new();
        for (uri, ranges) in self.by_document(places) {
            locations.extend(ranges.into_iter().map(|range| json!({ "uri": uri, "range": range })));
        }
        Ok(locations.into())
    }

    /// Searches the document's project, then each other one that shares a file with what was found there.
    pub(super) fn in_every_project(
        &mut self,
        asked: &Asked,
        offset: usize,
        mut search: impl FnMut(&Snapshot, &Path, usize) -> Result<Vec<Location>, Refusal>,
    ) -> Result<Places, Refusal> {
        let mut places = Places::new();
        let others = self.workspace.entries().into_iter().filter(|entry| *entry != asked.entry);
        for entry in [asked.entry.clone()].into_iter().chain(others) {
            let compiler = &mut self.workspace.project(&entry).compiler;
            compiler.load();
            let shared = places.keys().find(|(path, _)| compiler.has_input(path)).cloned();
            let Some((path, offset)) = (entry == asked.entry).then(|| (asked.path.clone(), offset)).or(shared) else {
                continue;
            };
            let snapshot = compiler.snapshot().stopping_when(self.inbox.has_edit());
            places.extend(
                search(&snapshot, &path, offset)?
                    .into_iter()
                    .map(|place| ((snapshot.path_of(&place), place.range.start), place)),
            );
        }
        Ok(places)
    }

    /// The URI of each file, with its ranges.
    pub(super) fn by_document(&self, places: Places) -> Vec<(String, Vec<Value>)> {
        let places = Vec::from_iter(places);
        let document = |places: &[((PathBuf, usize), Location)]| {
            let lines = self.lines(places[0].1.text.clone());
            (self.uri_of(&places[0].0.0), places.iter().map(|(_, place)| lines.range(&place.range)).collect())
        };
        places.chunk_by(|one, other| one.0.0 == other.0.0).map(document).collect()
    }

    pub(super) fn document_symbols(&mut self, params: &Value) -> Reply {
        let asked = self.asked(params)?;
        let symbols = asked.snapshot.symbols(&asked.path, false)?;
        if self.client.supports("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport") {
            return Ok(nested(&symbols, &asked.lines));
        }
        let uri = self.uri_of(&asked.path);
        Ok(flattened(&symbols, "")
            .into_iter()
            .map(|(symbol, owner)| information(symbol, owner, &uri, &asked.lines))
            .collect())
    }

    pub(super) fn workspace_symbols(&mut self, params: &Value) -> Reply {
        let query = params["query"].as_str().unwrap_or_default().to_lowercase();
        let mut found = BTreeMap::new();
        for entry in self.workspace.entries() {
            let compiler = &mut self.workspace.project(&entry).compiler;
            let snapshot = compiler.snapshot_through(&entry).stopping_when(self.inbox.has_edit());
            let sources: Vec<PathBuf> = compiler.inputs().filter(|path| is_source(path)).map(disk::absolute).collect();
            for path in sources {
                let Some(text) = snapshot.text(&path)?.filter(|text| text.to_lowercase().contains(&query)) else {
                    continue;
                };
                let (symbols, uri, lines) = (snapshot.symbols(&path, false)?, self.uri_of(&path), self.lines(text));
                for (symbol, owner) in flattened(&symbols, "")
                    .into_iter()
                    .filter(|(symbol, _)| symbol.name.to_lowercase().contains(&query))
                {
                    let key = (symbol.name.len(), uri.clone(), symbol.name_range.start);
                    if found.len() < MOST_WORKSPACE_SYMBOLS
                        || found.last_key_value().is_some_and(|(last, _)| key < *last)
                    {
                        found.insert(key, information(symbol, owner, &uri, &lines));
                    }
                }
            }
        }
        Ok(found.into_values().take(MOST_WORKSPACE_SYMBOLS).collect())
    }
}

fn nested(symbols: &[Symbol], lines: &Lines) -> Value {
    let convert = |symbol: &Symbol| {
        json!({
            "name": symbol.name,
            "kind": symbol_kind(symbol.kind),
            "range": lines.range(&symbol.range),
            "selectionRange": lines.range(&symbol.name_range),
            "children": nested(&symbol.children, lines),
        })
    };
    symbols.iter().map(convert).collect()
}

/// Each with the name of the one that it is in.
fn flattened<'a>(symbols: &'a [Symbol], owner: &'a str) -> Vec<(&'a Symbol, &'a str)> {
    symbols
        .iter()
        .flat_map(|symbol| [(symbol, owner)].into_iter().chain(flattened(&symbol.children, &symbol.name)))
        .collect()
}

fn information(symbol: &Symbol, owner: &str, uri: &str, lines: &Lines) -> Value {
    let location = json!({ "uri": uri, "range": lines.range(&symbol.name_range) });
    json!({ "name": symbol.name, "kind": symbol_kind(symbol.kind), "location": location, "containerName": owner })
}

/// The protocol's `SymbolKind`.
fn symbol_kind(kind: Kind) -> u8 {
    match kind {
        Kind::Module => 2,
        Kind::Class | Kind::Type => 5,
        Kind::Method => 6,
        Kind::Property => 7,
        Kind::Field => 8,
        Kind::Constructor => 9,
        Kind::Union | Kind::Enum => 10,
        Kind::Function => 12,
        Kind::Constant => 14,
        Kind::Case => 22,
        Kind::Record => 23,
        _ => 13,
    }
}
