//! What reaches the server. Threads of their own take it in, so that long work can tell that something waits.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use lsp_server::Message;
use notify::RecommendedWatcher;

use crate::messages::tell;
use crate::watch::completes_change;

pub enum Event {
    Message(Message),
    /// Something has happened to a file or a folder.
    Disk(PathBuf),
    /// The editor has closed the connection.
    End,
}

impl Event {
    fn is_edit(&self) -> bool {
        matches!(self, Self::Message(Message::Notification(notification)) if notification.method == "textDocument/didChange")
    }
}

pub struct Inbox {
    events: Receiver<Event>,
    slot: Slot,
}

#[derive(Clone)]
struct Slot {
    sender: Sender<Event>,
    /// How many events wait, and how many of those are edits.
    events: Arc<AtomicUsize>,
    edits: Arc<AtomicUsize>,
}

impl Slot {
    fn post(&self, event: Event) {
        self.events.fetch_add(1, Ordering::Relaxed);
        self.edits.fetch_add(event.is_edit().into(), Ordering::Relaxed);
        _ = self.sender.send(event);
    }
}

impl Inbox {
    pub fn start() -> Self {
        let (sender, events) = mpsc::channel();
        let slot = Slot { sender, events: Arc::default(), edits: Arc::default() };
        let reader = slot.clone();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            loop {
                match Message::read(&mut input) {
                    Ok(Some(message)) => reader.post(Event::Message(message)),
                    Err(error) if error.kind() == ErrorKind::InvalidData => {
                        tell(&format!("a message is skipped: {error}"))
                    }
                    Ok(None) | Err(_) => return reader.post(Event::End),
                }
            }
        });
        Self { events, slot }
    }

    /// Without one, the server knows of the changes that the editor reports.
    pub fn disk_watcher(&self) -> Option<RecommendedWatcher> {
        let slot = self.slot.clone();
        let forward = move |event: notify::Result<notify::Event>| {
            event
                .into_iter()
                .filter(completes_change)
                .flat_map(|event| event.paths)
                .for_each(|path| slot.post(Event::Disk(path)));
        };
        notify::recommended_watcher(forward).map_err(|error| tell(&format!("cannot watch files: {error}"))).ok()
    }

    /// None once `timeout` has passed.
    pub fn next(&self, timeout: Option<Duration>) -> Option<Event> {
        let event =
            timeout.map_or_else(|| self.events.recv().ok(), |timeout| self.events.recv_timeout(timeout).ok())?;
        self.slot.events.fetch_sub(1, Ordering::Relaxed);
        self.slot.edits.fetch_sub(event.is_edit().into(), Ordering::Relaxed);
        Some(event)
    }

    pub fn has_event(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        is_positive(self.slot.events.clone())
    }

    pub fn has_edit(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        is_positive(self.slot.edits.clone())
    }
}

fn is_positive(count: Arc<AtomicUsize>) -> impl Fn() -> bool + Send + Sync {
    move || count.load(Ordering::Relaxed) > 0
}
