//! Reads an image's own DWARF: the source of an address, and a frame's caller.

use std::error::Error;
use std::fmt;

use gimli::{Arm, CfaRule, DebugFrame, EndianSlice, LittleEndian, RegisterRule, UnwindContext, UnwindSection};
use object::{Object, ObjectSection};

type Reader<'elf> = EndianSlice<'elf, LittleEndian>;

pub struct Symbols<'elf> {
    file: object::File<'elf>,
    lines: addr2line::Context<Reader<'elf>>,
    frames: DebugFrame<Reader<'elf>>,
}

pub struct Place {
    pub function: String,
    /// From the project's folder.
    pub file: String,
    pub line: u32,
}

/// How to leave the frame of an instruction.
pub struct Unwinding {
    /// What to add to the stack pointer.
    pub size: u32,
    pub return_address: ReturnAddress,
}

pub enum ReturnAddress {
    InRegister,
    /// At this offset from the caller's stack pointer.
    Saved(i32),
}

impl<'elf> Symbols<'elf> {
    pub fn new(elf: &'elf [u8]) -> Result<Self, Box<dyn Error>> {
        let file = object::File::parse(elf)?;
        let section = |id: gimli::SectionId| {
            let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            bytes.map(|bytes| Reader::new(bytes, LittleEndian))
        };
        let mut frames = DebugFrame::from(section(gimli::SectionId::DebugFrame)?);
        frames.set_address_size(4);
        Ok(Self { lines: addr2line::Context::from_dwarf(gimli::Dwarf::load(section)?)?, frames, file })
    }

    /// The line of an instruction, then those of the inlined calls around it.
    pub fn places(&self, address: u32) -> Vec<Place> {
        let mut places = Vec::new();
        let Ok(mut frames) = self.lines.find_frames(u64::from(address & !1)).skip_all_loads() else { return places };
        while let Ok(Some(addr2line::Frame { function: Some(function), location: Some(location), .. })) = frames.next()
        {
            places.push(Place {
                function: function.raw_name().unwrap_or_default().into_owned(),
                file: location.file.unwrap_or_default().trim_start_matches("./").to_owned(),
                line: location.line.unwrap_or(0),
            });
        }
        places
    }

    /// None where the function has not kept its return address.
    pub fn unwinding(&self, address: u32) -> Option<Unwinding> {
        let mut context = UnwindContext::new();
        let row = self
            .frames
            .unwind_info_for_address(&Default::default(), &mut context, address.into(), DebugFrame::cie_from_offset)
            .ok()?;
        let &CfaRule::RegisterAndOffset { offset, .. } = row.cfa() else { return None };
        let return_address = match row.register(Arm::LR) {
            Some(RegisterRule::Offset(offset)) => ReturnAddress::Saved(offset as i32),
            Some(RegisterRule::Undefined) => return None,
            _ => ReturnAddress::InRegister,
        };
        Some(Unwinding { size: offset as u32, return_address })
    }

    /// The vector table's address, and its words.
    pub fn vectors(&self) -> Option<(u32, Vec<u32>)> {
        let section = self.file.section_by_name(".vectors")?;
        let words = section.data().ok()?.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        Some((section.address() as u32, words.collect()))
    }

    pub fn end_of_code(&self) -> Option<u32> {
        self.file.section_by_name(".text").map(|section| (section.address() + section.size()) as u32)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{} in {}", self.file, self.line, self.function)
    }
}
