//! Completion, signature help, renaming and quick fixes.

use clef_compiler::{Completion, Description, Fix, Kind};
use serde_json::{Map, Value, json};

use super::decorations::disassembly_command;
use super::navigation::path_in;
use super::{Refusal, Reply, Server};

impl Server {
    pub(super) fn completion(&mut self, params: &Value) -> Reply {
        let path = path_in(params)?;
        // A text that is open needs no snapshot, which would read the keystroke in.
        let lines = match self.workspace.document(&path) {
            Some(document) => self.lines(document.text.trim_start_matches('\u{feff}').into()),
            None => self.asked(params)?.lines,
        };
        let entry = self.workspace.owner(&path);
        let found = self.workspace.project(&entry).compiler.completions(&path, lines.offset(&params["position"])?)?;
        let item = |(rank, item): (usize, Completion)| {
            let mut shown =
                json!({ "label": item.name, "kind": completion_kind(item.kind), "sortText": format!("{rank:03}") });
            // Editors replace the word before the cursor by themselves, and differ on whether these are part of it.
            if item.name.contains(['\'', '`']) {
                shown["textEdit"] = json!({ "range": lines.range(&found.range), "newText": item.name });
            }
            if !item.signature.is_empty() {
                shown["detail"] = item.signature.into();
            }
            if !item.documentation.is_empty() {
                shown["documentation"] = json!({ "kind": "markdown", "value": item.documentation });
            }
            shown
        };
        let items: Value = found.items.into_iter().enumerate().map(item).collect();
        let mut list = json!({ "isIncomplete": found.is_incomplete });
        list["items"] = items;
        Ok(list)
    }

    pub(super) fn signature_help(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_while_typing(params)?;
        let Some(help) = asked.snapshot.signature_help(&asked.path, offset)? else { return Ok(Value::Null) };
        let signature = |overload: &Description| {
            let label = self.lines(overload.signature.as_str().into());
            let columns = overload
                .parameters
                .iter()
                .map(|bytes| [bytes.start, bytes.end].map(|offset| label.line_and_column(offset).1));
            json!({
                "label": overload.signature,
                "documentation": { "kind": "markdown", "value": overload.documentation },
                "parameters": columns.map(|columns| json!({ "label": columns })).collect::<Value>(),
            })
        };
        let signatures: Value = help.overloads.iter().map(signature).collect();
        Ok(json!({ "signatures": signatures, "activeSignature": help.overload, "activeParameter": help.parameter }))
    }

    /// Tries the name that it has, so that the editor tells of a refusal before it asks for another.
    pub(super) fn prepare_rename(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        let mut ranges =
            asked.snapshot.references_in_file(&asked.path, offset)?.into_iter().map(|found| found.location.range);
        let Some(range) = ranges.find(|range| (range.start..=range.end).contains(&offset)) else {
            return Ok(Value::Null);
        };
        let snapshot = self.workspace.project(&asked.entry).compiler.snapshot();
        snapshot.rename(&asked.path, offset, &asked.lines.text[range.clone()])?.map_err(Refusal::Failed)?;
        Ok(asked.lines.range(&range))
    }

    pub(super) fn rename(&mut self, params: &Value) -> Reply {
        let (asked, offset) = self.asked_at(params)?;
        let name = params["newName"].as_str().ok_or_else(|| Refusal::BadParams("it has no `newName`".to_owned()))?;
        let places = self.in_every_project(&asked, offset, |snapshot, path, offset| {
            snapshot.rename(path, offset, name)?.map_err(Refusal::Failed)
        })?;
        let edits = |(uri, ranges): (String, Vec<Value>)| {
            (uri, ranges.iter().map(|range| json!({ "range": range, "newText": name })).collect())
        };
        Ok(json!({ "changes": self.by_document(places).into_iter().map(edits).collect::<Map<_, _>>() }))
    }

    pub(super) fn code_actions(&mut self, params: &Value) -> Reply {
        let asked = self.asked(params)?;
        let (within, uri) = (asked.lines.bytes(&params["range"])?, self.uri_of(&asked.path));
        let action = |fix: Fix| {
            let shown = params["context"]["diagnostics"].as_array().into_iter().flatten();
            let mended =
                shown.filter(|found| found["code"] == fix.code && found["range"] == asked.lines.range(&fix.range));
            let edit = json!({ "range": asked.lines.range(&fix.edit.range), "newText": fix.edit.text });
            json!({
                "title": fix.title,
                "kind": "quickfix",
                "diagnostics": mended.collect::<Vec<_>>(),
                "edit": { "changes": { &uri: [edit] } },
            })
        };
        let mut actions: Vec<Value> =
            asked.snapshot.fixes(&asked.path, within.clone())?.into_iter().map(action).collect();
        // For editors without lenses.
        let hints = self.hints(&asked).into_iter().filter(|hint| matches!(hint.fact, clef_compiler::Fact::Cost { .. }));
        let is_here = |name: &std::ops::Range<usize>| name.start <= within.end && within.start <= name.end;
        for name in
            hints.map(|hint| hint.location.range).filter(is_here).filter(|_| params["context"]["only"].is_null())
        {
            let title = "Show the disassembly";
            actions.push(json!({ "title": title, "command": disassembly_command(title, &uri, asked.lines.position(name.start)) }));
        }
        Ok(actions.into())
    }
}

/// The protocol's `CompletionItemKind`.
fn completion_kind(kind: Kind) -> u8 {
    match kind {
        Kind::Method => 2,
        Kind::Function => 3,
        Kind::Constructor => 4,
        Kind::Field => 5,
        Kind::Class | Kind::Type => 7,
        Kind::Module => 9,
        Kind::Property => 10,
        Kind::Union | Kind::Enum => 13,
        Kind::Keyword => 14,
        Kind::Case => 20,
        Kind::Constant => 21,
        Kind::Record => 22,
        _ => 6,
    }
}
