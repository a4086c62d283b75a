//! What the editor can do, and the messages that go to it.

use std::io::{self, Write};

use lsp_server::{Message, Notification, Request, RequestId, Response, ResponseError};
use serde_json::{Value, json};

use super::decorations::{DISASSEMBLE, TOKEN_MODIFIERS, TOKEN_TYPES};
use super::text::Encoding;

pub struct Client {
    pub encoding: Encoding,
    capabilities: Value,
    request_count: i32,
}

impl Client {
    /// From the parameters of `initialize`.
    pub fn new(params: &Value) -> Self {
        let capabilities = params["capabilities"].clone();
        let has_utf8 =
            capabilities["general"]["positionEncodings"].as_array().is_some_and(|all| all.contains(&json!("utf-8")));
        Self { encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 }, capabilities, request_count: 0 }
    }

    pub fn server_capabilities(&self) -> Value {
        let legend = json!({ "tokenTypes": TOKEN_TYPES, "tokenModifiers": TOKEN_MODIFIERS });
        json!({
            "positionEncoding": if self.encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
            "textDocumentSync": { "openClose": true, "change": INCREMENTAL_SYNC },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ",", " "] },
            "renameProvider": { "prepareProvider": true },
            "codeActionProvider": true,
            "semanticTokensProvider": { "legend": legend, "full": true, "range": true },
            "inlayHintProvider": true,
            "codeLensProvider": {},
            "executeCommandProvider": { "commands": [DISASSEMBLE] },
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        })
    }

    /// `capability` is a JSON pointer.
    pub fn supports(&self, capability: &str) -> bool {
        self.capabilities.pointer(capability) == Some(&Value::Bool(true))
    }

    /// Sends the request if the editor has the capability. Its response is of no interest.
    pub fn ask(&mut self, capability: &str, method: &str, params: Value) {
        if self.supports(capability) {
            self.request_count += 1;
            send(Request { id: self.request_count.into(), method: method.to_owned(), params }.into());
        }
    }
}

const INCREMENTAL_SYNC: u8 = 2;

pub fn respond(id: RequestId, response_result: Result<Value, ResponseError>) {
    send(Response { id, response_result }.into());
}

pub fn notify(method: &str, params: Value) {
    send(Notification { method: method.to_owned(), params }.into());
}

/// An editor that has gone away closes the input too, which ends the server.
fn send(message: Message) {
    let mut frame = Vec::new();
    let mut output = io::stdout().lock();
    _ = message.write(&mut frame).and_then(|()| output.write_all(&frame)).and_then(|()| output.flush());
}
