//! The formats that flashers read, and the RP2040's boot block.

/// Intel HEX, with extended linear addresses.
pub fn hex(origin: u32, flash: &[u8]) -> Vec<u8> {
    const DATA: u8 = 0;
    const END: u8 = 1;
    const UPPER_ADDRESS: u8 = 4;
    const ROW: usize = 16;
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    let mut text = Vec::with_capacity(3 * flash.len());
    let mut record = |kind: u8, address: u16, data: &[u8]| {
        let [high, low] = address.to_be_bytes();
        let head = [data.len() as u8, high, low, kind];
        let checksum = head.iter().chain(data).fold(0u8, |sum, &byte| sum.wrapping_sub(byte));
        text.push(b':');
        // This runs on every edit, where `write!` would take longer than the rest of the build.
        for &byte in head.iter().chain(data).chain([&checksum]) {
            text.extend([byte >> 4, byte & 0xF].map(|digit| DIGITS[usize::from(digit)]));
        }
        text.push(b'\n');
    };
    let mut upper = None;
    // Flash starts at a multiple of the row length, so no row crosses into the next 64 KB.
    for (address, row) in (origin..).step_by(ROW).zip(flash.chunks(ROW)) {
        if upper.replace(address >> 16) != Some(address >> 16) {
            record(UPPER_ADDRESS, 0, &((address >> 16) as u16).to_be_bytes());
        }
        record(DATA, address as u16, row);
    }
    record(END, 0, &[]);
    text
}

/// UF2, in the 256-byte pages that the RP2040's boot ROM requires.
pub fn uf2(origin: u32, flash: &[u8], family: Option<u32>) -> Vec<u8> {
    const MAGIC: [u32; 3] = [0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30];
    const HAS_FAMILY: u32 = 0x2000;
    const PAGE: usize = 256;
    const BLOCK: usize = 512;
    let (flags, family) = family.map_or((0, 0), |family| (HAS_FAMILY, family));
    let count = flash.len().div_ceil(PAGE);
    let mut file = Vec::with_capacity(count * BLOCK);
    for (index, page) in flash.chunks(PAGE).enumerate() {
        let header = [
            MAGIC[0],
            MAGIC[1],
            flags,
            origin + (index * PAGE) as u32,
            PAGE as u32,
            index as u32,
            count as u32,
            family,
        ];
        file.extend(header.map(u32::to_le_bytes).as_flattened());
        file.extend(page);
        file.resize((index + 1) * BLOCK - 4, 0);
        file.extend(MAGIC[2].to_le_bytes());
    }
    file
}

/// The size of the RP2040's boot block, and the most code that it holds beside its checksum.
pub const RP2040_BOOT_SIZE: usize = 256;
pub const RP2040_BOOT_CODE_SIZE: usize = RP2040_BOOT_SIZE - 4;

/// The first 256 bytes of flash, which the boot ROM copies to RAM and runs if their checksum is right.
pub fn rp2040_boot_block(code: &[u8]) -> Vec<u8> {
    let mut block = code.to_vec();
    block.resize(RP2040_BOOT_CODE_SIZE, 0);
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_MPEG_2).checksum(&block);
    block.extend(checksum.to_le_bytes());
    block
}
