//! `clefc lsp`: the Language Server Protocol over the embedding API.
//!
//! One thread answers, in this order of urgency: messages; the diagnostics of the edited files; and after a pause, the
//! rest of the project with its back end, which any message interrupts.

mod cache;
mod client;
mod decorations;
mod diagnostics;
mod disk;
mod editing;
mod inbox;
mod navigation;
mod text;
mod workspace;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clef_compiler::Cancelled;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, ResponseError};
use serde_json::{Value, json};

use self::client::Client;
use self::diagnostics::Published;
use self::inbox::{Event, Inbox};
use self::workspace::Workspace;

/// The time without a message after which the whole project is checked.
const PAUSE: Duration = Duration::from_millis(100);

/// Why a request has no result.
enum Refusal {
    BadParams(String),
    Failed(String),
    Outdated,
    Unknown,
}

type Reply = Result<Value, Refusal>;

impl From<Cancelled> for Refusal {
    fn from(_: Cancelled) -> Self {
        Self::Outdated
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::BadParams(error.to_string())
    }
}

pub fn serve() -> ExitCode {
    let inbox = Inbox::start();
    while let Some(Event::Message(message)) = inbox.next(None) {
        match message {
            Message::Request(request) if request.method == "initialize" => return Server::start(inbox, request).run(),
            Message::Request(request) => {
                client::respond(request.id, Err(error(ErrorCode::ServerNotInitialized, "`initialize` comes first")))
            }
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    ExitCode::FAILURE
}

struct Server {
    inbox: Inbox,
    client: Client,
    workspace: Workspace,
    published: Published,
    /// The open files whose diagnostics are due.
    edited: BTreeSet<PathBuf>,
    /// Requests for lenses, which wait for their project's back end.
    waiting: Vec<Request>,
    is_shut_down: bool,
}

impl Server {
    fn start(inbox: Inbox, request: Request) -> Self {
        let client = Client::new(&request.params);
        let info = json!({ "name": "clefc", "version": env!("CARGO_PKG_VERSION") });
        client::respond(request.id, Ok(json!({ "capabilities": client.server_capabilities(), "serverInfo": info })));
        let mut workspace = Workspace::new(inbox.disk_watcher());
        workspace.configure(&request.params["initializationOptions"]);
        let folders = request.params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        folders
            .chain([&request.params["rootUri"]])
            .filter_map(Value::as_str)
            .for_each(|uri| workspace.add_folder(&text::path_of(uri)));
        Self {
            inbox,
            client,
            workspace,
            published: Published::default(),
            edited: BTreeSet::new(),
            waiting: Vec::new(),
            is_shut_down: false,
        }
    }

    fn run(mut self) -> ExitCode {
        loop {
            let pause = (self.workspace.uninspected().is_some() && !self.is_shut_down).then_some(PAUSE);
            match self.inbox.next(if self.edited.is_empty() { pause } else { Some(Duration::ZERO) }) {
                Some(Event::Message(Message::Request(request))) => self.answer(request),
                Some(Event::Message(Message::Notification(notification))) if notification.method != "exit" => {
                    self.guarded(|server| server.notice(notification));
                }
                Some(Event::Message(Message::Response(_))) => {}
                Some(Event::Disk(path)) => _ = self.guarded(|server| server.workspace.disk_changed(&path)),
                Some(Event::Message(Message::Notification(_)) | Event::End) => break,
                None => self.work(),
            }
        }
        let status = if self.is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        // The process ends here, and freeing the databases would only keep the editor waiting.
        std::mem::forget(self);
        status
    }

    fn work(&mut self) {
        if let Some(path) = self.edited.pop_first() {
            self.guarded(|server| server.publish_file(&path));
        } else if let Some(entry) = self.workspace.uninspected() {
            if self.guarded(|server| server.inspect(&entry)).is_none() {
                self.workspace.give_up_on(&entry);
            }
            std::mem::take(&mut self.waiting).into_iter().for_each(|request| self.answer(request));
        }
    }

    /// None after a fault of clefc, whose message has gone to standard error. The compilers then start afresh.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
        outcome.map_err(|_| self.workspace.restart_compilers()).ok()
    }

    fn answer(&mut self, request: Request) {
        if self.is_shut_down {
            return client::respond(request.id, Err(error(ErrorCode::InvalidRequest, "the server has shut down")));
        } else if request.method == "textDocument/codeLens"
            && self.guarded(|server| server.lacks_hints(&request.params)) == Some(true)
        {
            return self.waiting.push(request);
        }
        let outcome = match self.guarded(|server| server.reply(&request.method, &request.params)) {
            Some(Ok(result)) => Ok(result),
            Some(Err(Refusal::BadParams(message))) => Err(error(ErrorCode::InvalidParams, &message)),
            Some(Err(Refusal::Failed(message))) => Err(error(ErrorCode::RequestFailed, &message)),
            Some(Err(Refusal::Outdated)) => Err(error(ErrorCode::ContentModified, "the text has changed")),
            Some(Err(Refusal::Unknown)) => {
                Err(error(ErrorCode::MethodNotFound, &format!("there is no `{}`", request.method)))
            }
            None => Err(error(ErrorCode::InternalError, "a fault in clefc, which its standard error describes")),
        };
        client::respond(request.id, outcome);
    }

    fn reply(&mut self, method: &str, params: &Value) -> Reply {
        match method {
            "textDocument/hover" => self.hover(params),
            "textDocument/definition" => self.definition(params),
            "textDocument/references" => self.references(params),
            "textDocument/documentHighlight" => self.document_highlights(params),
            "textDocument/documentSymbol" => self.document_symbols(params),
            "workspace/symbol" => self.workspace_symbols(params),
            "textDocument/completion" => self.completion(params),
            "textDocument/signatureHelp" => self.signature_help(params),
            "textDocument/prepareRename" => self.prepare_rename(params),
            "textDocument/rename" => self.rename(params),
            "textDocument/codeAction" => self.code_actions(params),
            "textDocument/semanticTokens/full" | "textDocument/semanticTokens/range" => self.semantic_tokens(params),
            "textDocument/inlayHint" => self.inlay_hints(params),
            "textDocument/codeLens" => self.code_lenses(params),
            "workspace/executeCommand" => self.execute_command(params),
            #[cfg(debug_assertions)]
            "clef/fault" => panic!("a test has asked for a fault"),
            "shutdown" => {
                self.refuse_waiting(|_| true, ErrorCode::RequestCanceled);
                self.is_shut_down = true;
                self.edited.clear();
                Ok(Value::Null)
            }
            _ => Err(Refusal::Unknown),
        }
    }

    fn notice(&mut self, Notification { method, params }: Notification) {
        let document = &params["textDocument"];
        let uris = |list: &Value| -> Vec<PathBuf> {
            list.as_array().into_iter().flatten().filter_map(|entry| entry["uri"].as_str()).map(text::path_of).collect()
        };
        match (method.as_str(), document["uri"].as_str()) {
            ("textDocument/didOpen", Some(uri)) => {
                let text = document["text"].as_str().unwrap_or_default();
                self.edited.insert(self.workspace.open(uri, document["version"].as_i64(), text.into()));
            }
            ("textDocument/didChange", Some(uri)) => {
                self.refuse_waiting(|request| request.params["textDocument"]["uri"] == uri, ErrorCode::ContentModified);
                let change = |old| text::changed(old, &params["contentChanges"], self.client.encoding);
                self.edited.extend(self.workspace.change(uri, document["version"].as_i64(), change));
            }
            ("textDocument/didClose", Some(uri)) => {
                self.refuse_waiting(|request| request.params["textDocument"]["uri"] == uri, ErrorCode::ContentModified);
                self.close(uri);
            }
            ("workspace/didChangeWatchedFiles", _) => {
                uris(&params["changes"]).iter().for_each(|path| self.workspace.disk_changed(path))
            }
            ("workspace/didChangeWorkspaceFolders", _) => {
                uris(&params["event"]["removed"]).iter().for_each(|folder| self.workspace.remove_folder(folder));
                uris(&params["event"]["added"]).iter().for_each(|folder| self.workspace.add_folder(folder));
                self.clear_orphans();
            }
            ("workspace/didChangeConfiguration", _) if params["settings"]["clef"].is_object() => {
                self.workspace.configure(&params["settings"]["clef"]);
            }
            ("$/cancelRequest", _) if let Ok(id) = serde_json::from_value::<RequestId>(params["id"].clone()) => {
                self.refuse_waiting(|request| request.id == id, ErrorCode::RequestCanceled);
            }
            _ => {}
        }
    }

    fn refuse_waiting(&mut self, is_meant: impl Fn(&Request) -> bool, code: ErrorCode) {
        for request in self.waiting.extract_if(.., |request| is_meant(request)) {
            client::respond(request.id, Err(error(code, "the answer is no longer wanted")));
        }
    }
}

fn error(code: ErrorCode, message: &str) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_owned(), data: None }
}
