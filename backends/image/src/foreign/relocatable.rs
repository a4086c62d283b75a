//! Clef code as an object for a C project's linker.

use std::collections::BTreeMap;

use clef_ir::foreign::Foreign;
use clef_ir::{Boundary, Symbol};
use clef_lowering::undefined_symbol;
use object::write::{self, Object, SectionId, SymbolId, SymbolSection};
use object::{BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolKind, SymbolScope, elf};
use rustc_hash::FxHashMap;

use crate::{Architecture, Fragment};

/// Each symbol has a section, so that the linker can leave out what C does not call. Only `globals` are visible.
pub fn relocatable<'a>(
    fragments: impl Iterator<Item = (Symbol, &'a Fragment)>,
    globals: &[(String, Symbol)],
    region_size: u32,
    architecture: Architecture,
) -> Vec<u8> {
    let mut file = Object::new(BinaryFormat::Elf, object::Architecture::Arm, Endianness::Little);
    file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: elf::EF_ARM_EABI_VER5 };
    let mut writer = Writer { file, placed: FxHashMap::default(), region: None };
    let ordered: BTreeMap<_, _> = fragments.map(|(symbol, fragment)| (sort_key(symbol), (symbol, fragment))).collect();
    for (index, &(symbol, fragment)) in ordered.values().enumerate() {
        writer.place(index, symbol, fragment, region_size);
    }
    for (name, symbol) in globals {
        let local = writer.file.symbol(writer.placed[symbol].1);
        let global =
            write::Symbol { value: local.value, size: local.size, section: local.section, ..undefined_symbol(name) };
        writer.file.add_symbol(write::Symbol { kind: SymbolKind::Text, ..global });
    }
    ordered.values().for_each(|&(symbol, fragment)| writer.relocate(symbol, fragment));
    let attributes = writer.file.add_section(Vec::new(), ".ARM.attributes".into(), SectionKind::Other);
    writer.file.section_mut(attributes).flags =
        object::SectionFlags::Elf { sh_type: elf::SHT_ARM_ATTRIBUTES, sh_flags: Default::default() };
    writer.file.set_section_data(attributes, crate::elf::attributes(architecture), 1);
    writer.file.write().expect("the object is well formed")
}

fn sort_key(symbol: Symbol) -> (String, Option<String>, u32) {
    (symbol.to_string(), symbol.owner().map(|def| def.file.path()), crate::linker::rank_among_namesakes(symbol))
}

struct Writer<'a> {
    file: Object<'a>,
    placed: FxHashMap<Symbol, (SectionId, SymbolId)>,
    region: Option<SectionId>,
}

impl Writer<'_> {
    fn place(&mut self, index: usize, symbol: Symbol, fragment: &Fragment, region_size: u32) {
        let (section, value) = match symbol {
            Symbol::Foreign(foreign) if matches!(*foreign, Foreign::Import(_)) => return,
            Symbol::Boundary(edge) => {
                (self.region(region_size), if edge == Boundary::RegionStart { 0 } else { region_size })
            }
            _ => (self.section(index, fragment), fragment.is_code.into()),
        };
        let name = if symbol.owner().is_some() { symbol.to_string() } else { format!("clef.{index}") };
        let kind = if fragment.is_code { SymbolKind::Text } else { SymbolKind::Data };
        let own = write::Symbol { kind, size: fragment.size.into(), ..local(&name, section, value) };
        self.placed.insert(symbol, (section, self.file.add_symbol(own)));
        let edges = fragment.embedded_data.iter().flat_map(|data| [("$d", data.start), ("$t", data.end)]);
        for (marker, offset) in
            [("$t", 0)].into_iter().chain(edges).filter(|edge| fragment.is_code && edge.1 < fragment.size)
        {
            self.file.add_symbol(local(marker, section, offset));
        }
    }

    fn region(&mut self, size: u32) -> SectionId {
        *self.region.get_or_insert_with(|| {
            let section = self.file.add_section(Vec::new(), ".bss.clef.region".into(), SectionKind::UninitializedData);
            self.file.append_section_bss(section, size.into(), 8);
            section
        })
    }

    fn section(&mut self, index: usize, fragment: &Fragment) -> SectionId {
        let (name, kind) = match fragment {
            Fragment { is_code: true, .. } => ("text", SectionKind::Text),
            _ if fragment.bytes.is_empty() => ("bss", SectionKind::UninitializedData),
            Fragment { is_mutable: true, .. } => ("data", SectionKind::Data),
            _ => ("rodata", SectionKind::ReadOnlyData),
        };
        let section = self.file.add_section(Vec::new(), format!(".{name}.clef.{index}").into(), kind);
        let mut bytes = fragment.bytes.clone();
        // The field holds the addend, which for a branch is its distance to itself.
        for relocation in &fragment.relocations {
            bytes[relocation.offset as usize..][..4]
                .copy_from_slice(&relocation.kind.field().filled(0, 0, 0).to_le_bytes());
        }
        match kind {
            SectionKind::UninitializedData => {
                self.file.append_section_bss(section, fragment.size.into(), fragment.alignment.into())
            }
            _ => self.file.append_section_data(section, &bytes, fragment.alignment.into()),
        };
        section
    }

    fn relocate(&mut self, symbol: Symbol, fragment: &Fragment) {
        for relocation in &fragment.relocations {
            let target = match relocation.target {
                Symbol::Foreign(foreign) if let Foreign::Import(import) = *foreign => {
                    let name = import.symbol.as_str();
                    self.file.symbol_id(name.as_bytes()).unwrap_or_else(|| self.file.add_symbol(undefined_symbol(name)))
                }
                target => self.placed[&target].1,
            };
            let flags = RelocationFlags::Elf { r_type: relocation.kind.field().relocation_type() };
            let entry = write::Relocation { offset: relocation.offset.into(), symbol: target, addend: 0, flags };
            self.file.add_relocation(self.placed[&symbol].0, entry).expect("Arm has each of these");
        }
    }
}

fn local(name: &str, section: SectionId, value: u32) -> write::Symbol {
    let (scope, section) = (SymbolScope::Compilation, SymbolSection::Section(section));
    write::Symbol { value: value.into(), kind: SymbolKind::Label, scope, section, ..undefined_symbol(name) }
}
