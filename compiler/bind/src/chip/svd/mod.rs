//! Reads CMSIS-SVD. It works on the XML itself, because a reader of the whole format stops at a vendor's first mistake,
//! and this has to leave out just the element that has it.

mod element;

use std::path::Path;

use roxmltree::{Document, Node};

use self::element::{Element, Repeats, name_of, number, text_of};
use super::board::core_named;
use super::{Access, Chip, Field, Item, Kind, NamedValue, Peripheral, Register, mask};
use crate::Error;

/// Over ten times what the largest chips have. Repeats within repeats can ask for any number.
const MOST_PARTS: usize = 5_000_000;
const DEEPEST_CLUSTER: usize = 16;

/// What a register has from the elements around it, unless it says otherwise.
#[derive(Clone, Copy, Default)]
struct Defaults {
    bits: Option<u64>,
    access: Option<Access>,
    reset: Option<u64>,
    depth: usize,
}

#[derive(Default)]
struct Reader {
    left_out: Vec<String>,
    /// The names of the elements that are being read.
    path: Vec<String>,
    parts: usize,
}

pub(crate) fn read(path: &Path, text: &str) -> Result<Chip, Error> {
    let document = Document::parse(text.trim_start_matches('\u{feff}').trim_start()).map_err(|error| {
        let skipped = text[..text.len() - text.trim_start().len()].matches('\n').count() as u32;
        Error::new(format!("this is no well-formed XML: {error}"), "mend the file there")
            .at(path, skipped + error.pos().row)
    })?;
    let device = document.root_element();
    let fail = |message: &str, hint| Error::new(message, hint).at(path, document.text_pos_at(device.range().start).row);
    let name = text_of(device, "name").filter(|_| device.has_tag_name("device"));
    let name = name.ok_or_else(|| fail("this is no `device` with a `name`", "check that the file is CMSIS-SVD"))?;
    let whole = Element::new(device).and_then(|element| Ok((Defaults::default().within(&element)?, element)));
    let (defaults, element) =
        whole.map_err(|fault| fail(&format!("the device is wrong: {fault}"), "mend the file there"))?;

    let (mut reader, nodes) = (Reader::default(), element.children("peripherals", &["peripheral"]));
    let peripherals = reader.each(&nodes, |reader, element| reader.peripherals(element, defaults));
    if reader.parts > MOST_PARTS {
        return Err(fail(
            &format!("this device has more than {MOST_PARTS} registers, fields and values"),
            "check its `dim` elements",
        ));
    }
    let interrupts = nodes.iter().flat_map(Node::children).filter(|child| child.has_tag_name("interrupt"));
    let interrupt = |node| Some((number(text_of(node, "value")?)?.try_into().ok()?, name_of(node).to_owned()));
    let cpu = device.children().find(|child| child.has_tag_name("cpu"));
    Ok(Chip {
        name: name.to_owned(),
        description: element.indexed("description", ""),
        core: cpu.and_then(|cpu| core_named(name_of(cpu), matches!(text_of(cpu, "fpuPresent"), Some("1" | "true")))),
        interrupts: interrupts.filter_map(interrupt).collect(),
        peripherals,
        left_out: reader.left_out,
    })
}

impl Defaults {
    fn within(self, element: &Element) -> Result<Self, String> {
        Ok(Self {
            bits: element.number("size")?.or(self.bits),
            access: access(element)?.or(self.access),
            reset: element.number("resetValue").unwrap_or(None).or(self.reset),
            depth: self.depth + 1,
        })
    }
}

impl Reader {
    /// What `read` makes of each node. One that it cannot read is left out.
    fn each<'a, T>(
        &mut self,
        nodes: &[Node<'a, 'a>],
        read: impl Fn(&mut Self, &Element<'a>) -> Result<Vec<T>, String>,
    ) -> Vec<T> {
        let mut all = Vec::new();
        for &node in nodes {
            if self.parts > MOST_PARTS {
                break;
            }
            self.path.push(name_of(node).to_owned());
            let before = self.parts;
            match Element::new(node).and_then(|element| read(self, &element)) {
                Ok(found) => {
                    self.parts = before.saturating_add((self.parts - before + 1).saturating_mul(found.len()));
                    all.extend(found);
                }
                Err(fault) => {
                    let names: Vec<&str> =
                        self.path.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
                    self.left_out.push(format!("{}: {fault}", names.join(".")));
                }
            }
            self.path.pop();
        }
        all
    }

    /// One for each repeat of an element that holds `inner` parts.
    fn listed<T>(&mut self, element: &Element, inner: usize, make: impl Fn(&str, u32) -> T) -> Result<Vec<T>, String> {
        let Repeats::List(repeats) = element.repeats(false)? else { return Ok(Vec::new()) };
        if inner.saturating_mul(repeats.len()) > MOST_PARTS {
            self.parts = self.parts.max(MOST_PARTS + 1);
            return Err("it is too large".to_owned());
        }
        Ok(repeats.iter().map(|(index, distance)| make(index, *distance)).collect())
    }

    fn peripherals(&mut self, element: &Element, defaults: Defaults) -> Result<Vec<Peripheral>, String> {
        let (origin, before) = (element.word("baseAddress")?, self.parts);
        let items = self.items(element, defaults.within(element)?);
        self.listed(element, self.parts - before, |index, distance| Peripheral {
            name: element.indexed("name", index),
            description: element.indexed("description", index),
            origin: origin.wrapping_add(distance),
            group: element.text("groupName").map(String::from),
            items: items.clone(),
        })
    }

    fn items(&mut self, parent: &Element, defaults: Defaults) -> Vec<Item> {
        let nodes = parent.children("registers", &["register", "cluster"]);
        self.each(&nodes, |reader, element| reader.item(element, defaults.within(element)?))
    }

    fn item(&mut self, element: &Element, defaults: Defaults) -> Result<Vec<Item>, String> {
        let (offset, before) = (element.word("addressOffset")?, self.parts);
        let kind = match element.is("cluster") {
            true if defaults.depth > DEEPEST_CLUSTER => return Err("it lies in too many clusters".to_owned()),
            true => Kind::Cluster(self.items(element, defaults)),
            false => Kind::Register(self.register(element, defaults)?),
        };
        // Registers at one address may differ in nothing but their group.
        let group = element.text("alternateGroup").map(|group| format!("_{group}")).unwrap_or_default();
        let item = |index: &str, distance: u32| Item {
            name: element.indexed("name", index) + &group,
            description: element.indexed("description", index),
            offset: offset.wrapping_add(distance),
            array: None,
            kind: kind.clone(),
        };
        match element.repeats(true)? {
            Repeats::Array(count, stride) => Ok(vec![Item { array: Some((count, stride)), ..item("", 0) }]),
            Repeats::List(_) => self.listed(element, self.parts - before, item),
        }
    }

    fn register(&mut self, element: &Element, defaults: Defaults) -> Result<Register, String> {
        let inherited = (defaults.access.unwrap_or(Access::ReadWrite), element.text("modifiedWriteValues"));
        let fields =
            self.each(&element.children("fields", &["field"]), |reader, field| reader.fields(field, inherited));
        let ends = fields.iter().map(|(field, _)| field.lowest.saturating_add(field.width));
        // Only a word can hold a field that reaches past 16 bits.
        let bits =
            defaults.bits.or(ends.max().filter(|&end| end > 16).map(u64::from)).ok_or("nothing gives its size")?;
        let acting = |start: &str| {
            let acts = |effect: Option<&str>| effect.is_some_and(|effect| effect.starts_with(start));
            let masks = fields.iter().filter(|field| acts(field.1)).map(|(field, _)| mask(field.lowest, field.width));
            masks.fold(if fields.is_empty() && acts(inherited.1) { u32::MAX } else { 0 }, |all, bits| all | bits)
        };
        // A register without an access of its own allows what its fields do.
        let agreed = fields
            .first()
            .map(|first| first.0.access)
            .filter(|&first| fields.iter().all(|field| field.0.access == first));
        let access = match agreed {
            _ if fields.is_empty() => inherited.0,
            Some(agreed) if agreed == inherited.0 || element.text("access").is_none() => agreed,
            _ => Access::ReadWrite,
        };
        Ok(Register {
            bits: bits.try_into().unwrap_or(u32::MAX),
            access,
            reset: defaults.reset.map(|reset| reset as u32 & mask(0, bits.min(32) as u32)),
            one_acts: acting("oneTo") | acting("clear") | acting("set"),
            zero_acts: acting("zeroTo"),
            fields: fields.into_iter().map(|field| field.0).collect(),
        })
    }

    /// Each with its `modifiedWriteValues`.
    fn fields<'a>(
        &mut self,
        element: &Element<'a>,
        inherited: (Access, Option<&'a str>),
    ) -> Result<Vec<(Field, Option<&'a str>)>, String> {
        let (lowest, width) = bit_range(element).ok_or("its bits are missing or wrong")?;
        let (access, before) = (access(element)?.unwrap_or(inherited.0), self.parts);
        let values = self.each(&element.children("", &["enumeratedValues"]), |reader, list| {
            Ok(reader.each(&list.children("", &["enumeratedValue"]), |_, value| named_value(value)))
        });
        self.listed(element, self.parts - before, |index, distance| {
            let (name, description) = (element.indexed("name", index), element.indexed("description", index));
            let field = Field {
                name,
                description,
                lowest: lowest.saturating_add(distance),
                width,
                access,
                values: values.clone(),
            };
            (field, element.text("modifiedWriteValues").or(inherited.1))
        })
    }
}

/// A default stands for all other values, and so has no number.
fn named_value(element: &Element) -> Result<Vec<NamedValue>, String> {
    if element.text("value").is_none() && element.text("isDefault").is_some() {
        return Ok(Vec::new());
    }
    let (name, description) =
        (element.text("name").ok_or("a value has no name")?.to_owned(), element.indexed("description", ""));
    Ok(vec![NamedValue { name, description, value: element.word("value")? }])
}

/// The lowest bit and the width, in any of the three notations.
fn bit_range(element: &Element) -> Option<(u32, u32)> {
    let bit = |text: &str| u32::try_from(number(text)?).ok();
    if let Some(offset) = element.text("bitOffset") {
        return Some((bit(offset)?, element.text("bitWidth").map_or(Some(1), bit)?));
    }
    let (highest, lowest) = match element.text("bitRange") {
        Some(range) => range.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?,
        None => (element.text("msb")?, element.text("lsb")?),
    };
    Some((bit(lowest)?, bit(highest)?.checked_sub(bit(lowest)?)?.checked_add(1)?))
}

fn access(element: &Element) -> Result<Option<Access>, String> {
    let named = |text: &str| match text.to_lowercase().as_str() {
        "read-only" | "read" => Ok(Access::ReadOnly),
        "write-only" | "writeonce" | "write" => Ok(Access::WriteOnly),
        "read-write" | "read-writeonce" => Ok(Access::ReadWrite),
        _ => Err(format!("its access `{text}` is unknown")),
    };
    element.text("access").map(named).transpose()
}
