//! Wayland protocols. libwayland has only the transport: a protocol's requests, events and tables come from its XML.

mod reader;
mod writer;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::source::Source;
use crate::{Error, read_text};

const WIRE: &str = include_str!("../../../templates/Wire.clef");

/// By their names in the XML, in the order of their tables.
type Interfaces = IndexMap<String, Interface>;

struct Interface {
    summary: String,
    version: u32,
    requests: Vec<Message>,
    events: Vec<Message>,
    enums: Vec<Enum>,
    place: (PathBuf, u32),
}

struct Message {
    name: String,
    summary: String,
    since: u32,
    is_destructor: bool,
    arguments: Vec<Argument>,
}

struct Argument {
    name: String,
    kind: Kind,
    /// None where an object can be of any.
    interface: Option<String>,
    may_be_null: bool,
    line: u32,
}

/// Each is its letter in a message's signature.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Kind {
    Int = b'i',
    Unsigned = b'u',
    Fixed = b'f',
    Text = b's',
    Object = b'o',
    NewObject = b'n',
    Bytes = b'a',
    File = b'h',
}

struct Enum {
    name: String,
    summary: String,
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    summary: String,
    value: u32,
}

/// The files of the modules `Wire` and `Protocols` in `package`. Without protocols there are none.
pub(super) fn sources(package: &str, files: &[PathBuf]) -> Result<Vec<(String, String)>, Error> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut interfaces = Interfaces::new();
    for file in files {
        for (name, interface) in reader::read(file, &read_text(file)?)? {
            if let Some(first) = interfaces.get(&name) {
                let message = format!("{} has the interface `{name}` already", first.place.0.display());
                return Err(Error::new(message, "list one version of each protocol").at(file, interface.place.1));
            }
            interfaces.insert(name, interface);
        }
    }
    interfaces.values().try_for_each(|interface| check_new_objects(interface, &interface.place.0, &interfaces))?;
    let wire = Source::new().text + &WIRE.replace("PACKAGE", package);
    Ok(vec![("Wire.clef".to_owned(), wire), ("Protocols.clef".to_owned(), writer::write(package, &interfaces))])
}

/// libwayland needs the table of each object that it makes. One that is only passed along needs none.
fn check_new_objects(interface: &Interface, file: &Path, interfaces: &Interfaces) -> Result<(), Error> {
    let arguments = interface.requests.iter().chain(&interface.events).flat_map(|message| &message.arguments);
    for argument in arguments.filter(|argument| argument.kind == Kind::NewObject) {
        if let Some(name) = argument.interface.as_ref().filter(|name| !interfaces.contains_key(*name)) {
            let hint =
                "add the file that defines it to `xml_protocols`; those that start with `wl_` are in wayland.xml";
            return Err(Error::new(format!("no protocol has the interface `{name}`"), hint).at(file, argument.line));
        }
    }
    Ok(())
}
