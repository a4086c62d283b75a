//! An editor's end of the protocol.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::folder::{CLEFC, Folder};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Editor<'a> {
    folder: &'a Folder,
    server: Child,
    pub input: ChildStdin,
    messages: Receiver<Message>,
    count: i32,
    /// The last ones of each URI, with their version.
    diagnostics: HashMap<String, (Value, Vec<Value>)>,
    /// What the server has asked of the editor.
    pub requests: Vec<Request>,
}

impl<'a> Editor<'a> {
    pub fn start(folder: &'a Folder, capabilities: Value) -> Self {
        let mut command = Command::new(CLEFC);
        command.arg("lsp").env("XDG_CACHE_HOME", folder.path(".cache")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().expect("clefc starts");
        let (input, output) = server.stdin.take().zip(server.stdout.take()).expect("both are pipes");
        let ((sender, messages), mut output) = (mpsc::channel(), BufReader::new(output));
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).ok()?).try_for_each(|message| sender.send(message).ok())
        });
        let mut editor =
            Self { folder, server, input, messages, count: 0, diagnostics: HashMap::new(), requests: Vec::new() };
        editor.ask("initialize", json!({ "rootUri": editor.uri(""), "capabilities": capabilities }));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}", self.folder.path(file).display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    pub fn at(&self, file: &str, line: usize, character: usize) -> Value {
        json!({ "textDocument": { "uri": self.uri(file) }, "position": { "line": line, "character": character } })
    }

    pub fn open(&mut self, file: &str) {
        let document =
            json!({ "uri": self.uri(file), "languageId": "clef", "version": 0, "text": self.folder.text(file) });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Replaces the columns `start` to `end` of a line, and gives the new version.
    pub fn edit(&mut self, file: &str, line: usize, [start, end]: [usize; 2], text: &str) -> i32 {
        self.count += 1;
        let range = json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } });
        let document = json!({ "uri": self.uri(file), "version": self.count });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": text }] }),
        );
        self.count
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification { method: method.to_owned(), params }.into());
    }

    fn send(&mut self, message: Message) {
        let mut frame = Vec::new();
        message.write(&mut frame).and_then(|()| self.input.write_all(&frame)).expect("the server is running");
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.try_to_ask(method, params.clone()).unwrap_or_else(|error| panic!("{method} {params}: {}", error.message))
    }

    pub fn try_to_ask(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.count += 1;
        self.send(Request { id: self.count.into(), method: method.to_owned(), params }.into());
        loop {
            if let Some(response) = self.receive() {
                return response;
            }
        }
    }

    /// Gives a response, and notes anything else.
    fn receive(&mut self) -> Option<Result<Value, ResponseError>> {
        match self.messages.recv_timeout(PATIENCE).unwrap_or_else(|error| panic!("{error}: {:?}", self.diagnostics)) {
            Message::Response(response) => return Some(response.response_result),
            Message::Request(request) => self.requests.push(request),
            Message::Notification(Notification { params, .. }) => {
                let found = (params["version"].clone(), params["diagnostics"].as_array()?.clone());
                self.diagnostics.insert(params["uri"].as_str()?.to_owned(), found);
            }
        }
        None
    }

    /// Waits until the codes of the file's diagnostics are these.
    pub fn expect_codes(&mut self, file: &str, codes: &[&str]) -> Vec<Value> {
        self.wait_for(file, |(_, found)| found.iter().map(|found| &found["code"]).eq(codes))
    }

    pub fn diagnostics_of(&mut self, file: &str, version: i32) -> Vec<Value> {
        self.wait_for(file, |found| found.0 == version)
    }

    fn wait_for(&mut self, file: &str, is_awaited: impl Fn(&(Value, Vec<Value>)) -> bool) -> Vec<Value> {
        loop {
            match self.diagnostics.get(&self.uri(file)) {
                Some(found) if is_awaited(found) => return found.1.clone(),
                _ => _ = self.receive(),
            }
        }
    }

    /// Lenses wait for the whole project's check, and so for all its diagnostics.
    pub fn lenses(&mut self, file: &str) -> Value {
        self.ask("textDocument/codeLens", self.at(file, 0, 0))
    }

    pub fn shut_down(mut self) -> Option<i32> {
        self.ask("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.server.wait().expect("the server was started").code()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
