//! The source lines and the frames of LLVM's functions, from its DWARF.

use clef_image::{CodeDebug, SavedRegisters};
use gimli::{
    Arm, BaseAddresses, CfaRule, CieOrFde, DebugFrame, DebugLine, DebugLineOffset, EndianSlice, IncompleteLineProgram,
    LittleEndian, RegisterRule, UnwindContext, UnwindSection,
};
use object::{Object, ObjectSection, SectionIndex, SectionKind};
use rustc_hash::FxHashMap;

use super::Outcome;
use super::fragments::{File, target_section};
use crate::syntax::Places;

const ADDRESS_SIZE: u8 = 4;

/// By the section of each function.
pub(super) fn read(file: &File, places: &Places) -> Outcome<FxHashMap<SectionIndex, CodeDebug>> {
    let mut functions = Functions::new(file);
    functions.read_lines(&functions.relocated(file, ".debug_line")?, places)?;
    functions.read_frames(&functions.relocated(file, ".debug_frame")?)?;
    Ok(functions.all.into_iter().map(|function| (function.section, function.debug)).collect())
}

/// In an object every function starts at zero. Here each gets an address of its own, which tells them apart in DWARF.
struct Functions {
    /// In the order of both their sections and their addresses.
    all: Vec<Placed>,
}

struct Placed {
    section: SectionIndex,
    address: u64,
    debug: CodeDebug,
}

impl Functions {
    fn new(file: &File) -> Self {
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        let placed = code.scan(0, |end, section| {
            let address = std::mem::replace(end, *end + section.size() + 1);
            Some(Placed { section: section.index(), address, debug: CodeDebug::default() })
        });
        Self { all: placed.collect() }
    }

    fn relocated(&self, file: &File, name: &str) -> Outcome<Vec<u8>> {
        let section = file.section_by_name(name).ok_or_else(|| format!("it has no {name}"))?;
        let mut bytes = section.data()?.to_vec();
        for (offset, relocation) in section.relocations() {
            let target = target_section(file, &relocation).map(|target| target.0);
            if let Ok(index) = self.all.binary_search_by_key(&target, |function| Some(function.section.0))
                && let Some(word) = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut())
            {
                *word = (u32::from_le_bytes(*word) + self.all[index].address as u32).to_le_bytes();
            }
        }
        Ok(bytes)
    }

    /// The function at an address, and the offset in it.
    fn at(&mut self, address: u64) -> (&mut CodeDebug, u32) {
        let index = self.all.partition_point(|function| function.address <= address) - 1;
        let function = &mut self.all[index];
        (&mut function.debug, (address - function.address) as u32)
    }

    fn read_lines(&mut self, section: &[u8], places: &Places) -> Outcome<()> {
        let mut offset = 0;
        while offset < section.len() {
            let program =
                DebugLine::new(section, LittleEndian).program(DebugLineOffset(offset), ADDRESS_SIZE, None, None)?;
            offset += size_of::<u32>() + program.header().unit_length();
            self.read_table(program, places)?;
        }
        Ok(())
    }

    fn read_table(
        &mut self,
        program: IncompleteLineProgram<EndianSlice<LittleEndian>>,
        places: &Places,
    ) -> Outcome<()> {
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            let place = row.line().and_then(|line| places.get_index(line.get() as usize - 1));
            if let Some(&loc) = place.filter(|_| !row.end_sequence()) {
                let (debug, offset) = self.at(row.address());
                debug.lines.pop_if(|last| last.0 == offset);
                debug.lines.push((offset, loc));
            }
        }
        Ok(())
    }

    fn read_frames(&mut self, section: &[u8]) -> Outcome<()> {
        let (mut frames, bases) = (DebugFrame::new(section, LittleEndian), BaseAddresses::default());
        frames.set_address_size(ADDRESS_SIZE);
        let (mut entries, mut context) = (frames.entries(&bases), UnwindContext::new());
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(partial) = entry else { continue };
            let function = partial.parse(DebugFrame::cie_from_offset)?;
            let mut rows = function.rows(&frames, &bases, &mut context)?;
            while let Some(row) = rows.next_row()? {
                let (debug, offset) = self.at(row.start_address());
                if let CfaRule::RegisterAndOffset { register: Arm::SP, offset: depth @ 1.. } = *row.cfa() {
                    debug.depths.push((offset, depth as u32));
                }
                debug.saved = saved_registers(row.registers()).unwrap_or(debug.saved);
            }
        }
        Ok(())
    }
}

/// Those that are pushed together with the return address.
fn saved_registers<'a>(
    rules: impl Iterator<Item = &'a (gimli::Register, RegisterRule<usize>)>,
) -> Option<SavedRegisters> {
    let slot = |(register, rule): &(gimli::Register, RegisterRule<usize>)| match *rule {
        RegisterRule::Offset(offset) if register.0 <= Arm::LR.0 => Some((-offset as u32, register.0)),
        _ => None,
    };
    let mut slots: Vec<(u32, u16)> = rules.filter_map(slot).collect();
    slots.sort_unstable();
    let first = slots.chunk_by(|upper, lower| upper.0 + 4 == lower.0 && upper.1 > lower.1).next()?;
    let mask = first.iter().fold(0, |mask, (_, register)| mask | 1 << register);
    Some(SavedRegisters { mask, above: first[0].0 - 4, loses_return_address: false })
}
