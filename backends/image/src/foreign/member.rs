//! One object file, alone or from an archive.

use std::error::Error;

use clef_front::Name;
use clef_ir::Symbol;
use clef_ir::foreign::Foreign;
use object::read::elf::{ElfFile32, ElfSection32, ElfSymbol32};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind,
    SymbolKind, elf,
};
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use crate::{Field, Fragment};

type File<'a> = ElfFile32<'a, LittleEndian>;
type Outcome<T> = Result<T, Box<dyn Error>>;

/// A common symbol has no section, and gets a number from here on.
const FIRST_COMMON: u32 = 1 << 24;
/// No board has more memory, or needs more alignment.
const LARGEST_SECTION: u64 = 1 << 30;
const LARGEST_ALIGNMENT: u64 = 1 << 16;

pub(super) struct Member {
    pub name: Name,
    /// The index of its file among the linked ones.
    pub file: usize,
    pub is_archived: bool,
    pub attributes: Attributes,
    pub sections: FxHashMap<u32, Section>,
    /// Each with its priority.
    pub constructors: Vec<(u32, Reference)>,
    /// Its global symbols, each with whether it is weak.
    pub globals: Vec<(String, Location, bool)>,
}

pub(super) struct Section {
    pub symbol: Symbol,
    /// Without relocations.
    pub fragment: Fragment,
    pub references: Vec<Reference>,
    /// What it has that cannot be linked.
    pub fault: Option<String>,
}

/// A section of a member, and a distance into it.
pub(super) type Location = (u32, i32);

#[derive(Clone)]
pub(super) struct Reference {
    pub offset: u32,
    pub field: Field,
    pub target: Target,
    pub addend: i32,
}

#[derive(Clone)]
pub(super) enum Target {
    Local(Location),
    Global { name: String, is_weak: bool },
}

impl Member {
    pub fn read(name: Name, file: usize, is_archived: bool, bytes: &[u8]) -> Outcome<Self> {
        let object = File::parse(bytes).ok().filter(|object| {
            object.architecture() == object::Architecture::Arm && object.kind() == ObjectKind::Relocatable
        });
        let object = object.ok_or("it is no object file for 32-bit Arm; one made with `-flto` holds no code")?;
        let attributes = Attributes::read(&object)?;
        let mut member = Self {
            name,
            file,
            is_archived,
            attributes,
            sections: FxHashMap::default(),
            constructors: Vec::new(),
            globals: Vec::new(),
        };
        let mut names: FxHashMap<u32, &str> = FxHashMap::default();
        for symbol in object
            .symbols()
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data) || symbol.is_global())
        {
            let Some(location) = location(&symbol) else { continue };
            if symbol.is_common() {
                let alignment = symbol.elf_symbol().st_value.get(LittleEndian).into();
                member.add(location.0, symbol.name()?, sized(Vec::new(), symbol.size(), alignment)?);
            }
            names.extend((location.1 <= 1).then_some((location.0, symbol.name()?)));
            member.globals.extend(symbol.is_global().then_some((
                symbol.name()?.to_owned(),
                location,
                symbol.is_weak() || symbol.is_common(),
            )));
        }
        for section in object.sections() {
            let (index, own_name) = (section.index().0 as u32, section.name()?);
            if let Some(priority) = own_name.strip_prefix(".init_array") {
                let priority = priority.trim_start_matches('.').parse().unwrap_or(u32::MAX);
                member
                    .constructors
                    .extend(references(&object, &section)?.into_iter().map(|reference| (priority, reference)));
            } else if let Some(fragment) = fragment(&section, attributes)? {
                let added = member.add(index, names.get(&index).unwrap_or(&own_name), fragment);
                match references(&object, &section) {
                    Ok(references) => added.references = references,
                    Err(fault) => added.fault = Some(fault.to_string()),
                }
            }
        }
        Ok(member)
    }

    fn add(&mut self, index: u32, name: &str, fragment: Fragment) -> &mut Section {
        let symbol = Symbol::Foreign(Foreign::Section { name: Name::new(name), object: self.name, index }.into());
        self.sections
            .entry(index)
            .insert_entry(Section { symbol, fragment, references: Vec::new(), fault: None })
            .into_mut()
    }
}

/// None for a section that is not loaded.
fn fragment(section: &ElfSection32<LittleEndian>, attributes: Attributes) -> Outcome<Option<Fragment>> {
    let (is_code, is_mutable) = match section.kind() {
        SectionKind::Text => (true, false),
        SectionKind::ReadOnlyData | SectionKind::ReadOnlyString => (false, false),
        SectionKind::Data | SectionKind::UninitializedData => (false, true),
        _ => return Ok(None),
    };
    let plain = sized(section.data()?.to_vec(), section.size(), section.align())?;
    Ok(Some(Fragment { is_code, is_mutable, uses_fpu: is_code && attributes.may_use_fpu, ..plain }))
}

/// The layout counts on sizes that are multiples of the alignment.
fn sized(bytes: Vec<u8>, size: u64, alignment: u64) -> Outcome<Fragment> {
    let alignment = alignment.max(1);
    if size > LARGEST_SECTION || alignment > LARGEST_ALIGNMENT || !alignment.is_power_of_two() {
        return Err("a section has an impossible size or alignment".into());
    }
    Ok(Fragment {
        size: size.next_multiple_of(alignment) as u32,
        is_mutable: true,
        ..Fragment::data(bytes, alignment as u32)
    })
}

fn location(symbol: &ElfSymbol32<LittleEndian>) -> Option<Location> {
    if symbol.is_common() {
        return Some((FIRST_COMMON + symbol.index().0 as u32, 0));
    }
    Some((symbol.section_index()?.0 as u32, symbol.elf_symbol().st_value.get(LittleEndian) as i32))
}

fn references(object: &File, section: &ElfSection32<LittleEndian>) -> Outcome<Vec<Reference>> {
    let mut all = Vec::new();
    for (offset, relocation) in section.relocations() {
        let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
            (relocation.flags(), relocation.target())
        else {
            continue;
        };
        if matches!(r_type, elf::R_ARM_NONE | elf::R_ARM_V4BX) {
            continue;
        }
        let field = Field::of(r_type).ok_or_else(|| format!("it has a relocation of the kind {r_type:?}"))?;
        let word = section
            .data()?
            .get(offset as usize..)
            .and_then(<[u8]>::first_chunk)
            .ok_or("a relocation lies outside its section")?;
        let symbol = object.symbol_by_index(index)?;
        let target = match symbol.is_local() {
            true => Target::Local(location(&symbol).ok_or("a local symbol has no section")?),
            false => Target::Global { name: symbol.name()?.to_owned(), is_weak: symbol.is_weak() },
        };
        all.push(Reference { offset: offset as u32, field, target, addend: field.addend(u32::from_le_bytes(*word)) });
    }
    Ok(all)
}
