//! An element of an SVD file, with what it has from the one that it is `derivedFrom`.

use roxmltree::Node;

/// A longer chain of `derivedFrom` is a cycle.
const LONGEST_DERIVATION: usize = 16;
const LONGEST_LIST: u64 = 4096;

/// The element itself, then each that it derives from.
#[derive(Clone)]
pub(super) struct Element<'a>(Vec<Node<'a, 'a>>);

/// How `dim` repeats an element.
pub(super) enum Repeats {
    /// The count and the stride.
    Array(u32, u32),
    /// The index that each has in its name, and its distance from the first.
    List(Vec<(String, u32)>),
}

impl<'a> Element<'a> {
    pub fn new(node: Node<'a, 'a>) -> Result<Self, String> {
        let mut chain = vec![node];
        while let Some((last, path)) = chain.last().and_then(|&last| Some((last, last.attribute("derivedFrom")?))) {
            let base = find(last, path.trim()).filter(|_| chain.len() < LONGEST_DERIVATION);
            chain.push(base.ok_or_else(|| format!("it is derived from `{path}`, which leads to nothing"))?);
        }
        Ok(Self(chain))
    }

    pub fn is(&self, tag: &str) -> bool {
        self.0[0].has_tag_name(tag)
    }

    pub fn text(&self, tag: &str) -> Option<&'a str> {
        self.0.iter().find_map(|&node| text_of(node, tag))
    }

    pub fn number(&self, tag: &str) -> Result<Option<u64>, String> {
        self.text(tag).map(|text| number(text).ok_or_else(|| format!("its `{tag}` is no number"))).transpose()
    }

    pub fn word(&self, tag: &str) -> Result<u32, String> {
        let number = self.number(tag)?.ok_or_else(|| format!("it has no `{tag}`"))?;
        number.try_into().map_err(|_| format!("its `{tag}` has more than 32 bits"))
    }

    /// Those with one of `tags`, directly in it or in a `list`. Its own replace inherited ones of the same name.
    pub fn children(&self, list: &str, tags: &[&str]) -> Vec<Node<'a, 'a>> {
        let mut found: Vec<Node> = Vec::new();
        for &node in self.0.iter().rev() {
            let lists = node.children().filter(|child| child.has_tag_name(list)).chain([node]);
            let own: Vec<Node> = lists
                .flat_map(|list| list.children())
                .filter(|child| tags.contains(&child.tag_name().name()))
                .collect();
            found.retain(|&inherited| own.iter().all(|&child| name_of(child) != name_of(inherited)));
            found.extend(own);
        }
        found
    }

    /// An element without `dim` is a list of one.
    pub fn repeats(&self, may_be_array: bool) -> Result<Repeats, String> {
        let name = self.text("name").ok_or("it has no name")?;
        let Some(count) = self.number("dim")?.filter(|_| name.contains("%s")) else {
            return Ok(Repeats::List(vec![(String::new(), 0)]));
        };
        let stride = self.word("dimIncrement")?;
        if count == 0 || count.saturating_mul(stride.into()) > u32::MAX.into() || count > i32::MAX as u64 {
            return Err("its `dim` is out of range".to_owned());
        } else if may_be_array && name.ends_with("[%s]") {
            return Ok(Repeats::Array(count as u32, stride));
        } else if count > LONGEST_LIST {
            return Err(format!("its `dim` is above {LONGEST_LIST}"));
        }
        let indexes =
            self.text("dimIndex").map_or_else(|| (0..count).map(|index| index.to_string()).collect(), indexes);
        if indexes.len() as u64 != count {
            return Err("its `dimIndex` does not have `dim` entries".to_owned());
        }
        Ok(Repeats::List(indexes.into_iter().zip((0..).map(|index| index * stride)).collect()))
    }

    /// A text with the index of one of its repeats.
    pub fn indexed(&self, tag: &str, index: &str) -> String {
        self.text(tag).unwrap_or_default().replace("[%s]", index).replace("%s", index)
    }
}

pub(super) fn text_of<'a>(node: Node<'a, 'a>, tag: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(tag))?.text().map(str::trim).filter(|text| !text.is_empty())
}

pub(super) fn name_of<'a>(node: Node<'a, 'a>) -> &'a str {
    text_of(node, "name").unwrap_or_default()
}

/// A path counts from the nearest scope around `from` in which it leads to an element of the same kind.
fn find<'a>(from: Node<'a, 'a>, path: &str) -> Option<Node<'a, 'a>> {
    let named = |scope: Node<'a, 'a>, name: &str| {
        let lists =
            scope.children().filter(|child| matches!(child.tag_name().name(), "peripherals" | "registers" | "fields"));
        lists
            .chain([scope])
            .flat_map(|list| list.children())
            .find(|&child| child != from && child.is_element() && name_of(child) == name)
    };
    let is_alike = |found: &Node| *found != from && found.tag_name() == from.tag_name();
    let by_path = from.ancestors().skip(1).find_map(|scope| path.split('.').try_fold(scope, named).filter(is_alike));
    // Vendors name a list of values without its path, if no other near it has the name.
    by_path.or_else(|| {
        let scopes = from.ancestors().skip(1).filter(|_| from.has_tag_name("enumeratedValues"));
        scopes.flat_map(|scope| scope.descendants()).filter(is_alike).find(|&found| name_of(found) == path)
    })
}

/// `3-6`, `A-D` or `x,y,z`.
fn indexes(text: &str) -> Vec<String> {
    if let Some((first, last)) = text.split_once('-').map(|(first, last)| (first.trim(), last.trim())) {
        if let (Ok(first), Ok(last)) = (first.parse::<u16>(), last.parse()) {
            return (first..=last).map(|index| index.to_string()).collect();
        } else if let (Ok(first), Ok(last)) = (first.parse::<char>(), last.parse()) {
            return (first..=last).map(String::from).collect();
        }
    }
    text.split(',').map(|index| index.trim().to_owned()).collect()
}

/// Decimal, hexadecimal, or binary after `#` or `0b`.
pub(super) fn number(text: &str) -> Option<u64> {
    let text = text.trim().trim_start_matches('+').to_lowercase();
    match (text.strip_prefix("0x"), text.strip_prefix('#').or(text.strip_prefix("0b"))) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        // An `x` is a bit that does not matter.
        (_, Some(digits)) => u64::from_str_radix(&digits.replace('x', "0"), 2).ok(),
        _ => text.parse().ok(),
    }
}
