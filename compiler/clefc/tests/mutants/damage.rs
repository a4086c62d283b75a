//! Small random changes to a text or a binary file.

use fastrand::Rng;

const ODD_NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "31",
    "32",
    "65",
    "256",
    "65536",
    "2147483647",
    "4294967295",
    "0xFFFFFFFF",
    "99999999999999999999",
];
const ODD_TEXTS: [&str; 12] = ["é", "\u{1F600}", "\"", "'", "(", "]", "{", "\\", "\t", "\r", "\0", "``"];

/// Most results still parse, and so reach the later stages.
pub fn text(text: &str, random: &mut Rng) -> String {
    let by_line = random.u8(..3) == 0;
    let ends_piece = |character: char| if by_line { character == '\n' } else { !character.is_alphanumeric() };
    let mut pieces: Vec<String> = text.split_inclusive(ends_piece).map(str::to_owned).collect();
    for _ in 0..random.usize(1..3) {
        let (target, source) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
        match random.u8(..16) {
            0..3 => pieces[target].clear(),
            3..5 => pieces.swap(target, source),
            5..7 => pieces[target] = pieces[source].clone(),
            7..11 => replace_word(&mut pieces, random),
            11..14 => replace_number(&mut pieces, random),
            14 => pieces[target].insert_str(0, ODD_TEXTS[random.usize(..ODD_TEXTS.len())]),
            _ => pieces.truncate(target + 1),
        }
    }
    pieces.concat()
}

fn replace_word(pieces: &mut [String], random: &mut Rng) {
    let [target, source] = [(); 2].map(|()| piece_starting_with(char::is_alphabetic, pieces, random));
    if let Some((target, source)) = target.zip(source) {
        let word = pieces[source].split(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
        pieces[target] = [word, pieces[target].trim_start_matches(char::is_alphanumeric)].concat();
    }
}

fn replace_number(pieces: &mut [String], random: &mut Rng) {
    if let Some(target) = piece_starting_with(char::is_numeric, pieces, random) {
        let rest = pieces[target].trim_start_matches(|digit: char| digit.is_ascii_hexdigit() || digit == 'x');
        pieces[target] = [ODD_NUMBERS[random.usize(..ODD_NUMBERS.len())], rest].concat();
    }
}

fn piece_starting_with(is_wanted: fn(char) -> bool, pieces: &[String], random: &mut Rng) -> Option<usize> {
    random.choice((0..pieces.len()).filter(|&index| pieces[index].starts_with(is_wanted)).collect::<Vec<_>>())
}

pub fn bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let (byte, word) = (random.usize(..bytes.len()), random.usize(..bytes.len() - 4) & !3);
        match random.u8(..4) {
            0 => bytes[byte] ^= 1 << random.u8(..8),
            1 => bytes[byte] = random.u8(..),
            2 => bytes[word] = random.u8(..32),
            _ => bytes[word..][..4].copy_from_slice(&[0, u32::MAX, 1 << 31, 1 << 24][random.usize(..4)].to_le_bytes()),
        }
    }
    bytes
}
