//! What an object was compiled for (Addenda to the ABI for the Arm Architecture, 3.3).

use object::read::elf::{ElfFile32, SectionHeader};
use object::{LittleEndian, Object};

use crate::Architecture;

const CPU_ARCH: u64 = 6;
const CPU_ARCH_PROFILE: u64 = 7;
const FP_ARCH: u64 = 10;
const VFP_ARGUMENTS: u64 = 28;
/// It has a number, and then a text.
const COMPATIBILITY: u64 = 32;

#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    architecture: Option<u64>,
    profile: u64,
    pub may_use_fpu: bool,
    passes_floats_in_fpu: bool,
}

impl Attributes {
    pub fn read(file: &ElfFile32<LittleEndian>) -> object::Result<Self> {
        let mut found = Self::default();
        let Some(section) = file.section_by_name(".ARM.attributes") else { return Ok(found) };
        let mut vendors = section.elf_section_header().attributes(LittleEndian, file.data())?.subsections()?;
        while let Some(vendor) = vendors.next()? {
            let Some(scope) = vendor.subsubsections().next()?.filter(|_| vendor.vendor() == b"aeabi") else { continue };
            let mut reader = scope.attributes();
            while let Some(tag) = reader.read_tag()? {
                let is_text = matches!(tag, 4 | 5) || tag > COMPATIBILITY && tag % 2 == 1;
                let value = if is_text { 0 } else { reader.read_integer()? };
                match tag {
                    _ if is_text || tag == COMPATIBILITY => _ = reader.read_string()?,
                    CPU_ARCH => found.architecture = Some(value),
                    CPU_ARCH_PROFILE => found.profile = value,
                    FP_ARCH => found.may_use_fpu = value != 0,
                    VFP_ARGUMENTS => found.passes_floats_in_fpu = value == 1,
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    /// Why the object cannot run on a core, if it cannot.
    pub fn mismatch(self, core: Architecture, has_fpu: bool) -> Option<&'static str> {
        // Each of these has the instructions of those before it. ARMv8-M Baseline is ranked with what runs it.
        let rank = |architecture: u64| {
            [&[11, 12][..], &[10], &[13], &[16, 17]].iter().position(|tags| tags.contains(&architecture))
        };
        match self.architecture.map(rank) {
            Some(None) => Some("is not compiled for a Cortex-M that clefc knows"),
            _ if self.profile != 0 && self.profile != u64::from(b'M') => Some("is not compiled for a Cortex-M"),
            Some(needed) if needed > rank(core as u64) => Some("is compiled for a larger core than the board's"),
            _ if self.passes_floats_in_fpu => Some("passes floats in the FPU's registers, and Clef does not"),
            _ if self.may_use_fpu && !has_fpu => Some("is compiled for an FPU, and the board has none"),
            _ => None,
        }
    }
}
