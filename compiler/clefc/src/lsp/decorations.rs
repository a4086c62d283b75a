//! Semantic tokens, inlay hints, lenses, and the disassembly that a lens opens.

use clef_compiler::{Fact, Highlight, Hint, Kind, TypeHint};
use serde_json::{Value, json};

use super::navigation::Asked;
use super::workspace::Workspace;
use super::{Refusal, Reply, Server, cache, text};

/// Its arguments are a document's URI and a position in a function.
pub const DISASSEMBLE: &str = "clef.disassemble";

pub const TOKEN_TYPES: [&str; 17] = [
    "namespace",
    "struct",
    "enum",
    "class",
    "type",
    "typeParameter",
    "enumMember",
    "property",
    "function",
    "method",
    "variable",
    "parameter",
    "decorator",
    "keyword",
    "comment",
    "string",
    "number",
];
pub const TOKEN_MODIFIERS: [&str; 4] = ["declaration", "mutable", "defaultLibrary", "readonly"];

/// A longer type is cut short in a hint.
const LONGEST_HINT: usize = 40;
const TYPE_HINT: u8 = 1;

impl Server {
    pub(super) fn semantic_tokens(&mut self, params: &Value) -> Reply {
        let Asked { snapshot, path, lines, .. } = self.asked(params)?;
        let (mut data, mut last) = (Vec::new(), (0, 0));
        for token in snapshot.stopping_when(self.inbox.has_edit()).highlights(&path, lines.bytes(&params["range"])?)? {
            let mut start = token.range.start;
            // Not every editor takes a token of several lines.
            for piece in lines.text[token.range.clone()].split_inclusive('\n') {
                let (line, column) = lines.line_and_column(start);
                let length = lines.line_and_column(start + piece.trim_end_matches(['\r', '\n']).len()).1 - column;
                if length > 0 {
                    let distance = if line == last.0 { column - last.1 } else { column };
                    data.extend([line - last.0, distance, length, token_type(token.kind), modifiers(&token)]);
                    last = (line, column);
                }
                start += piece.len();
            }
        }
        Ok(json!({ "data": data }))
    }

    /// Those of the document. There are none from a change until its project's back end has run.
    pub(super) fn hints(&mut self, asked: &Asked) -> Vec<Hint> {
        let all = self.workspace.project(&asked.entry).hints.iter().flatten();
        all.filter(|hint| asked.snapshot.path_of(&hint.location) == asked.path).cloned().collect()
    }

    pub(super) fn lacks_hints(&mut self, params: &Value) -> bool {
        params["textDocument"]["uri"].as_str().is_some_and(|uri| {
            let entry = self.workspace.owner(&Workspace::path_of(uri));
            let project = self.workspace.project(&entry);
            project.is_active && project.hints.is_none()
        })
    }

    pub(super) fn inlay_hints(&mut self, params: &Value) -> Reply {
        let asked = self.asked(params)?;
        let within = asked.lines.bytes(&params["range"])?;
        let typed = |TypeHint { offset, ty, is_result }| {
            let shown = ty.char_indices().nth(LONGEST_HINT).map_or(ty.clone(), |(end, _)| format!("{}...", &ty[..end]));
            json!({ "position": asked.lines.position(offset), "label": format!(": {shown}"), "kind": TYPE_HINT, "paddingLeft": is_result })
        };
        let snapshot = asked.snapshot.clone().stopping_when(self.inbox.has_edit());
        let mut hints: Vec<Value> = snapshot.type_hints(&asked.path, within.clone())?.into_iter().map(typed).collect();
        for Hint { location, fact } in self.hints(&asked).into_iter().filter(|hint| !is_lens(&hint.fact)) {
            let first_line = location.text[location.range.clone()].lines().next().map_or(0, str::len);
            let end = location.range.start + first_line;
            let hint = json!({ "position": asked.lines.position(end), "label": fact.to_string(), "paddingLeft": true });
            hints.extend((within.start..=within.end).contains(&end).then_some(hint));
        }
        Ok(hints.into())
    }

    pub(super) fn code_lenses(&mut self, params: &Value) -> Reply {
        let asked = self.asked(params)?;
        let uri = self.uri_of(&asked.path);
        let lens = |Hint { location, fact }| {
            let command = match fact {
                Fact::Cost { .. } => {
                    disassembly_command(&fact.to_string(), &uri, asked.lines.position(location.range.start))
                }
                _ => json!({ "title": fact.to_string(), "command": "" }),
            };
            json!({ "range": asked.lines.range(&location.range), "command": command })
        };
        Ok(self.hints(&asked).into_iter().filter(|hint| is_lens(&hint.fact)).map(lens).collect())
    }

    pub(super) fn execute_command(&mut self, params: &Value) -> Reply {
        if params["command"] != DISASSEMBLE {
            return Err(Refusal::BadParams(format!("the only command is `{DISASSEMBLE}`")));
        }
        let place = json!({ "textDocument": { "uri": params["arguments"][0] }, "position": params["arguments"][1] });
        let (asked, offset) = self.asked_at(&place)?;
        let listing = self.workspace.project(&asked.entry).compiler.disassemble(&asked.path, offset);
        let none = "there is no function with code of its own here; it takes a board, and a project without errors";
        let listing = listing.ok_or_else(|| Refusal::Failed(none.to_owned()))?;
        let name = listing.split(|letter: char| !letter.is_alphanumeric() && letter != '.').next().unwrap_or_default();
        let stored = cache::store(&format!("{name}.s"), &listing);
        let uri =
            text::uri_of(&stored.map_err(|error| Refusal::Failed(format!("cannot write to the cache: {error}")))?);
        self.client.ask(
            "/window/showDocument/support",
            "window/showDocument",
            json!({ "uri": uri, "takeFocus": true }),
        );
        Ok(json!({ "uri": uri, "text": listing }))
    }
}

pub fn disassembly_command(title: &str, uri: &str, position: Value) -> Value {
    json!({ "title": title, "command": DISASSEMBLE, "arguments": [uri, position] })
}

/// The others stand in their line.
fn is_lens(fact: &Fact) -> bool {
    matches!(fact, Fact::Cost { .. } | Fact::NoCode | Fact::Depth { .. })
}

fn token_type(kind: Kind) -> u32 {
    let name = match kind {
        Kind::Module => "namespace",
        Kind::Record => "struct",
        Kind::Union | Kind::Enum => "enum",
        Kind::Class | Kind::Constructor => "class",
        Kind::Type => "type",
        Kind::TypeParameter => "typeParameter",
        Kind::Case => "enumMember",
        Kind::Field | Kind::Property => "property",
        Kind::Function => "function",
        Kind::Method => "method",
        Kind::Constant | Kind::Variable => "variable",
        Kind::Parameter => "parameter",
        Kind::Attribute => "decorator",
        Kind::Keyword => "keyword",
        Kind::Comment => "comment",
        Kind::Text => "string",
        Kind::Number => "number",
    };
    TOKEN_TYPES.iter().take_while(|&&known| known != name).count() as u32
}

/// A bit for each of [`TOKEN_MODIFIERS`].
fn modifiers(token: &Highlight) -> u32 {
    let flags = [token.is_declaration, token.is_mutable, token.is_from_library, token.kind == Kind::Constant];
    flags.into_iter().zip(0..).map(|(is_set, bit)| u32::from(is_set) << bit).sum()
}
