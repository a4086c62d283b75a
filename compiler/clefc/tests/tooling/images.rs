//! ELF, BIN, HEX and UF2, read back by binutils and by other crates.

use crate::folder::Folder;

/// It has code, variables of both kinds, and enough constants to cross a 64 KB boundary.
const PROGRAM: &str = "module Main

let table = Array.init 20000 (fun index -> index * index)
let mutable total = 5
let counts: int[] = Array.zeroCreate 8

let describe (value: int) =
    match value % 5 with
    | 0 -> \"none\"
    | 1 -> \"one\"
    | 2 -> \"two\"
    | 3 -> \"three\"
    | _ -> \"many\"

[<EntryPoint>]
let main _ =
    for index in 0 .. 99 do
        total <- total + table.[(total &&& 0xFFF) + index]
        counts.[total &&& 7] <- total
        Console.writeln (describe counts.[index &&& 7])
    0
";

const BOARDS: [(&str, u32, &str); 4] = [
    ("qemu-m0", 0, "v6S-M"),
    ("qemu-m4", 0x0800_0000, "v7E-M"),
    ("qemu-m33", 0x1000_0000, "v8-M.mainline"),
    ("pico", 0x1000_0000, "v6S-M"),
];

fn built(board: &str) -> Folder {
    let folder = Folder::with_program(PROGRAM);
    folder.clefc(&format!("build --board {board} --emit bin,hex,uf2 --out .")).succeeds();
    folder
}

#[test]
fn every_format_holds_the_bytes_that_objcopy_finds_in_the_elf() {
    for (board, origin, _) in BOARDS {
        let folder = built(board);
        folder.tool("arm-none-eabi-objcopy", &["-O", "binary", "app.elf", "expected.bin"]).quietly();
        let expected = folder.read("expected.bin");
        assert!(expected.len() > 0x1_0000);
        assert!(folder.read("app.bin") == expected, "{board}: BIN");
        assert!(read_hex(&folder.text("app.hex"), origin) == expected, "{board}: HEX");
        let family = (board == "pico").then_some(0xE48B_FF56);
        let pages = read_uf2(&folder.read("app.uf2"), origin, family);
        assert!(pages.starts_with(&expected) && pages.len() == expected.len().next_multiple_of(256), "{board}: UF2");
    }
}

#[test]
fn binutils_read_the_elf_and_its_dwarf_without_a_warning() {
    for (board, _, architecture) in BOARDS {
        let folder = built(board);
        let arguments = ["--all", "--wide", "--debug-dump", "--debug-dump=decodedline", "--lint", "app.elf"];
        let report = folder.tool("arm-none-eabi-readelf", &arguments).quietly();
        for expected in [&format!("Tag_CPU_arch: {architecture}\n")[..], "Main.main", "Main.total", "src/Main.clef"] {
            assert!(report.contains(expected), "{board}: no `{expected}` in {report}");
        }
        let listing = folder.tool("arm-none-eabi-objdump", &["--disassemble", "--source", "app.elf"]).quietly();
        assert!(listing.contains("counts.[total &&& 7] <- total"), "{listing}");
        assert!(!listing.contains("UNDEFINED") && !listing.contains("UNPREDICTABLE"), "{listing}");
    }
}

fn read_hex(text: &str, origin: u32) -> Vec<u8> {
    let (mut bytes, mut upper) = (Vec::new(), 0);
    let mut records: Vec<_> = ihex::Reader::new(text).collect::<Result<_, _>>().expect("valid records");
    assert_eq!(records.pop(), Some(ihex::Record::EndOfFile));
    for record in records {
        match record {
            ihex::Record::ExtendedLinearAddress(address) => upper = u32::from(address) << 16,
            ihex::Record::Data { offset, value } => {
                assert_eq!(upper + u32::from(offset), origin + bytes.len() as u32);
                bytes.extend(value);
            }
            other => panic!("{other:?}"),
        }
    }
    bytes
}

fn read_uf2(file: &[u8], origin: u32, family: Option<u32>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (index, block) in (0..).zip(file.chunks(uftwo::BLOCK_SIZE)) {
        let block = uftwo::Block::from_bytes(block).expect("a valid block");
        assert_eq!((block.block, block.total_blocks as usize), (index, file.len() / uftwo::BLOCK_SIZE));
        assert_eq!((block.target_addr, block.board_family_id()), (origin + bytes.len() as u32, family));
        bytes.extend(block.data());
    }
    bytes
}
