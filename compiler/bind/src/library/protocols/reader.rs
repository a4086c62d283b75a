//! A protocol's XML, as `wayland.dtd` describes it.

use std::path::Path;

use roxmltree::{Document, Node, ParsingOptions};

use super::{Argument, Entry, Enum, Interface, Kind, Message};
use crate::Error;

const HINT: &str = "`wayland-scanner` accepts a sound protocol, and `wayland.dtd` describes one";
/// `WL_CLOSURE_MAX_ARGS` in libwayland.
const MOST_ARGUMENTS: usize = 20;

struct Reader<'a> {
    path: &'a Path,
    /// Where each line ends.
    line_ends: Vec<usize>,
}

pub(super) fn read(path: &Path, text: &str) -> Result<Vec<(String, Interface)>, Error> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options)
        .map_err(|error| Error::new(format!("this is not XML: {error}"), HINT).at(path, error.pos().row))?;
    let reader = Reader { path, line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect() };
    let root = document.root_element();
    if !root.has_tag_name("protocol") {
        return Err(reader.error(root, "this is no Wayland protocol, which starts with `<protocol>`"));
    }
    children(root, "interface").map(|node| Ok((reader.text(node, "name")?, reader.interface(node)?))).collect()
}

impl Reader<'_> {
    fn interface(&self, node: Node) -> Result<Interface, Error> {
        let messages = |tag| children(node, tag).map(|child| self.message(child)).collect::<Result<_, _>>();
        Ok(Interface {
            summary: summary(node),
            version: self.number(node, "version")?,
            requests: messages("request")?,
            events: messages("event")?,
            enums: children(node, "enum").map(|child| self.enumeration(child)).collect::<Result<_, _>>()?,
            place: (self.path.to_owned(), self.line(node)),
        })
    }

    fn message(&self, node: Node) -> Result<Message, Error> {
        let arguments = children(node, "arg").map(|child| self.argument(child)).collect::<Result<Vec<_>, _>>()?;
        let created: Vec<&Argument> = arguments.iter().filter(|argument| argument.kind == Kind::NewObject).collect();
        if arguments.len() > MOST_ARGUMENTS {
            return Err(self.error(node, &format!("libwayland takes at most {MOST_ARGUMENTS} arguments")));
        } else if node.has_tag_name("request") && created.len() > 1 {
            return Err(self.error(node, "a request can make only one object"));
        } else if node.has_tag_name("event") && created.iter().any(|argument| argument.interface.is_none()) {
            return Err(self.error(node, "an object that an event makes needs an `interface`"));
        }
        Ok(Message {
            name: self.text(node, "name")?,
            summary: summary(node),
            since: if node.has_attribute("since") { self.number(node, "since")? } else { 1 },
            is_destructor: node.attribute("type") == Some("destructor"),
            arguments,
        })
    }

    fn argument(&self, node: Node) -> Result<Argument, Error> {
        let kind = match self.text(node, "type")?.as_str() {
            "int" => Kind::Int,
            "uint" => Kind::Unsigned,
            "fixed" => Kind::Fixed,
            "string" => Kind::Text,
            "object" => Kind::Object,
            "new_id" => Kind::NewObject,
            "array" => Kind::Bytes,
            "fd" => Kind::File,
            other => return Err(self.error(node, &format!("Wayland has no type `{other}`"))),
        };
        let is_object = matches!(kind, Kind::Object | Kind::NewObject);
        Ok(Argument {
            name: self.text(node, "name")?,
            kind,
            interface: node.attribute("interface").filter(|_| is_object).map(str::to_owned),
            may_be_null: node.attribute("allow-null") == Some("true") && matches!(kind, Kind::Object | Kind::Text),
            line: self.line(node),
        })
    }

    fn enumeration(&self, node: Node) -> Result<Enum, Error> {
        let entry = |node| {
            Ok(Entry { name: self.text(node, "name")?, summary: summary(node), value: self.number(node, "value")? })
        };
        let entries = children(node, "entry").map(entry).collect::<Result<_, Error>>()?;
        Ok(Enum { name: self.text(node, "name")?, summary: summary(node), entries })
    }

    fn text(&self, node: Node, attribute: &str) -> Result<String, Error> {
        let missing = || self.error(node, &format!("`<{}>` needs a `{attribute}`", node.tag_name().name()));
        node.attribute(attribute).map(str::to_owned).ok_or_else(missing)
    }

    fn number(&self, node: Node, attribute: &str) -> Result<u32, Error> {
        let text = self.text(node, attribute)?;
        let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        parsed.map_err(|_| self.error(node, &format!("`{text}` is no number of 32 bits")))
    }

    fn line(&self, node: Node) -> u32 {
        self.line_ends.partition_point(|&end| end < node.range().start) as u32 + 1
    }

    fn error(&self, node: Node, message: &str) -> Error {
        Error::new(message, HINT).at(self.path, self.line(node))
    }
}

fn children<'a, 'input>(node: Node<'a, 'input>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn summary(node: Node) -> String {
    let described = children(node, "description").find_map(|description| description.attribute("summary"));
    node.attribute("summary").or(described).unwrap_or_default().to_owned()
}
