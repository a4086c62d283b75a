//! A chip's registers and interrupts, whichever file describes them.

mod board;
pub(crate) mod cmsis;
mod sift;
pub(crate) mod svd;
mod writer;

use indexmap::IndexMap;

use crate::Package;
use crate::source::{Names, Source, identifier, manifest, word};

#[derive(Default)]
pub(crate) struct Chip {
    pub name: String,
    pub description: String,
    /// A case of `Board.Core`.
    pub core: Option<&'static str>,
    pub interrupts: Vec<(u32, String)>,
    pub peripherals: Vec<Peripheral>,
    pub left_out: Vec<String>,
}

pub(crate) struct Peripheral {
    pub name: String,
    pub description: String,
    pub origin: u32,
    /// What its kind is called, such as `GPIO`.
    pub group: Option<String>,
    pub items: Vec<Item>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub name: String,
    pub description: String,
    pub offset: u32,
    /// The count and the stride.
    pub array: Option<(u32, u32)>,
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Register(Register),
    Cluster(Vec<Item>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    pub bits: u32,
    pub access: Access,
    pub reset: Option<u32>,
    pub fields: Vec<Field>,
    /// The bits in which a written 1 clears, sets or starts something, and those in which a 0 does.
    pub one_acts: u32,
    pub zero_acts: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub name: String,
    pub description: String,
    pub lowest: u32,
    pub width: u32,
    pub access: Access,
    pub values: Vec<NamedValue>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct NamedValue {
    pub name: String,
    pub description: String,
    pub value: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// The bits from `lowest` upwards that lie in a word.
pub(crate) fn mask(lowest: u32, width: u32) -> u32 {
    (((1u64 << width.min(32)) - 1) << lowest.min(32)) as u32
}

/// Peripherals with the same registers share a file, and so a type.
pub(crate) fn write(mut chip: Chip) -> Package {
    sift::keep_unambiguous(&mut chip);
    let name = identifier(&chip.name);
    let mut kinds: IndexMap<&[Item], Vec<&Peripheral>> = IndexMap::new();
    chip.peripherals.iter().for_each(|peripheral| kinds.entry(&peripheral.items).or_default().push(peripheral));

    let (mut modules, mut values, mut files) =
        (Names::default(), Names::without(&["Types"]), Names::without(&["peripherals", "board"]));
    let (mut sources, mut index) = (Vec::new(), Source::new());
    index.doc(&format!("The peripherals of the {}. {}", chip.name, chip.description));
    index.line(format!("module {name}.Peripherals"));
    for (items, peripherals) in &kinds {
        let first = peripherals[0];
        let is_whole_group =
            |group: &&String| kinds.values().filter(|others| others[0].group.as_ref() == Some(group)).count() == 1;
        let module = modules.claim(first.group.as_ref().filter(is_whole_group).unwrap_or(&first.name));
        sources.push((
            files.claim_file(&module),
            writer::kind(&format!("{name}.Types.{module}"), &first.description, items),
        ));
        for peripheral in peripherals {
            index.gap();
            index.doc(&peripheral.description);
            let value = values.claim(&peripheral.name);
            index.line(format!("let {value} = {name}.Types.{module}.Registers({})", word(peripheral.origin)));
        }
    }
    sources.push(("Peripherals.clef".to_owned(), index.text));
    sources.push(manifest(&name, &sources));
    Package { files: sources, board: Some(board::text(&chip)), left_out: chip.left_out }
}
