//! The sections of LLVM's object, as fragments.

use std::ops::Range;

use clef_image::{Fragment, Relocation, RelocationKind};
use clef_ir::Symbol;
use object::read::elf::{ElfFile32, ElfSection32};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex, elf};
use rustc_hash::FxHashMap;

use super::{Outcome, debug, named_helpers, stack};
use crate::program::Contents;
use crate::{Module, Program};

pub(super) type File<'a> = ElfFile32<'a, LittleEndian>;
pub(super) type Section<'a, 'file> = ElfSection32<'a, 'file, LittleEndian>;

pub(super) fn read(program: &Program, module: &Module, object: &[u8]) -> Outcome<FxHashMap<Symbol, Fragment>> {
    let file = File::parse(object)?;
    let names = program.symbols.iter().map(|(&symbol, item)| (item.name.as_str(), symbol));
    let mut symbols: FxHashMap<&str, Symbol> = named_helpers().collect();
    symbols.extend(names);
    let (mut debug, frame_sizes) = (debug::read(&file, &module.places)?, stack::frame_sizes(&file)?);
    let mut literals = literal_pools(&file)?;
    let mut fragments = FxHashMap::default();
    for defined in file.symbols().filter(ObjectSymbol::is_global) {
        let (Some(&symbol), Some(index)) = (symbols.get(defined.name()?), defined.section_index()) else { continue };
        let section = file.section_by_index(index)?;
        let mut fragment = Fragment::data(section.data()?.to_vec(), section.align() as u32);
        fragment.relocations = relocations(&file, &section, &symbols)?;
        match &program.symbols[&symbol].contents {
            Contents::Code(code) => {
                fragment.is_code = true;
                fragment.debug = debug.remove(&index).unwrap_or_default();
                fragment.embedded_data = literals.remove(&index).unwrap_or_default();
                let own_frame = frame_sizes.get(&index).ok_or_else(|| format!("`{symbol}` has no stack size"))?;
                fragment.stack = stack::stack_use(program, symbol, &code.function, *own_frame, &fragment.relocations);
            }
            Contents::Data(data) => {
                fragment.bytes.truncate(data.bytes.len());
                (fragment.size, fragment.is_mutable) = (data.size, data.is_mutable);
            }
            Contents::Boundary | Contents::Import(_) | Contents::Callback(..) => {}
        }
        let is_helper = named_helpers().any(|helper| helper.1 == symbol);
        if is_helper && fragment.relocations.iter().any(|relocation| relocation.target == symbol) {
            return Err(format!("`{symbol}` has become a call to itself").into());
        }
        fragments.insert(symbol, fragment);
    }
    Ok(fragments)
}

fn relocations(file: &File, section: &Section, symbols: &FxHashMap<&str, Symbol>) -> Outcome<Vec<Relocation>> {
    let convert = |(offset, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return Err("a relocation has no symbol".into());
        };
        let name = file.symbol_by_index(index)?.name()?;
        let target = *symbols.get(name).ok_or_else(|| format!("it needs `{name}`, which Clef's library lacks"))?;
        let kind = match relocation.flags() {
            RelocationFlags::Elf { r_type: elf::R_ARM_ABS32 } => RelocationKind::Absolute,
            RelocationFlags::Elf { r_type: elf::R_ARM_THM_PC22 } => RelocationKind::Call,
            RelocationFlags::Elf { r_type: elf::R_ARM_THM_JUMP24 } => RelocationKind::Jump,
            other => return Err(format!("`{name}` has the relocation {other:?}").into()),
        };
        Ok(Relocation { offset: offset as u32, kind, target })
    };
    section.relocations().map(convert).collect()
}

/// The symbols `$d` and `$t` mark where data and code begin.
fn literal_pools(file: &File) -> Outcome<FxHashMap<SectionIndex, Vec<Range<u32>>>> {
    let mut pools: FxHashMap<SectionIndex, Vec<Range<u32>>> = FxHashMap::default();
    for marker in file.symbols() {
        let (Some(section), offset) = (marker.section_index(), marker.address() as u32) else { continue };
        let (name, pools) = (marker.name()?, pools.entry(section).or_default());
        if name.starts_with("$d") {
            pools.push(offset..file.section_by_index(section)?.size() as u32);
        } else if name.starts_with("$t")
            && let Some(pool) = pools.last_mut()
        {
            pool.end = pool.end.min(offset);
        }
    }
    Ok(pools)
}

/// The section of the symbol that a relocation names.
pub(super) fn target_section(file: &File, relocation: &object::Relocation) -> Option<SectionIndex> {
    let RelocationTarget::Symbol(index) = relocation.target() else { return None };
    file.symbol_by_index(index).ok()?.section_index()
}
