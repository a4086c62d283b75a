//! The values that literal tokens stand for.

/// How a string treats backslashes and quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Plain,
    Verbatim,
    Triple,
}

impl Quoting {
    /// The quoting of the string that `text` begins with, and the length of its opening.
    pub fn of(text: &str) -> (Self, usize) {
        let prefix = text.find('"').unwrap_or(0);
        if text[..prefix].contains('@') {
            (Self::Verbatim, prefix + 1)
        } else if text[prefix..].starts_with("\"\"\"") {
            (Self::Triple, prefix + 3)
        } else {
            (Self::Plain, prefix + 1)
        }
    }

    pub fn closing(self) -> &'static str {
        if self == Self::Triple { "\"\"\"" } else { "\"" }
    }

    /// The text that `body`, the part between the quotes, stands for. A line break is LF however the file was saved.
    pub fn unescape(self, body: &str) -> String {
        let body = body.replace("\r\n", "\n");
        match self {
            Self::Plain => unescape(&body),
            Self::Verbatim => body.replace("\"\"", "\""),
            Self::Triple => body,
        }
    }
}

/// The text of a string token, and whether it has the `B` suffix of a byte string.
pub fn string(token: &str) -> (String, bool) {
    let (quoting, opening) = Quoting::of(token);
    let (quoted, bytes) = without_byte_suffix(&token[opening..]);
    (quoting.unescape(quoted.strip_suffix(quoting.closing()).unwrap_or(quoted)), bytes)
}

/// The value of a character token, and whether it has the `B` suffix of a byte.
pub fn character(token: &str) -> Option<(char, bool)> {
    let (quoted, byte) = without_byte_suffix(token);
    let text = unescape(quoted.strip_prefix('\'')?.strip_suffix('\'')?);
    text.parse().ok().map(|character| (character, byte))
}

fn without_byte_suffix(token: &str) -> (&str, bool) {
    token.strip_suffix('B').map_or((token, false), |rest| (rest, true))
}

pub struct Integer<'a> {
    /// Saturated, so that too many digits are simply out of range.
    pub magnitude: u128,
    /// Other bases write a bit pattern, so they may set the sign bit.
    pub is_decimal: bool,
    pub suffix: &'a str,
}

pub fn integer(token: &str) -> Option<Integer<'_>> {
    let (radix, rest) = match token.get(..2) {
        Some("0x" | "0X") => (16, &token[2..]),
        Some("0o" | "0O") => (8, &token[2..]),
        Some("0b" | "0B") => (2, &token[2..]),
        _ => (10, token),
    };
    let length = rest.find(|character: char| !character.is_digit(radix) && character != '_').unwrap_or(rest.len());
    let (digits, suffix) = rest.split_at(length);
    let append = |value: u128, digit: u32| value.saturating_mul(radix.into()).saturating_add(digit.into());
    let magnitude = digits.chars().filter_map(|digit| digit.to_digit(radix)).fold(0, append);
    (!digits.is_empty()).then_some(Integer { magnitude, is_decimal: radix == 10, suffix })
}

/// As in F#, a backslash that starts no escape stands for itself.
fn unescape(body: &str) -> String {
    let mut text = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        if let Some(next_line) = after.strip_prefix('\n') {
            rest = next_line.trim_start_matches([' ', '\t']);
            continue;
        }
        let (character, length) = escape(after).unwrap_or(('\\', 0));
        text.push(character);
        rest = &after[length..];
    }
    text + rest
}

/// The character that the text after a backslash names, and how many bytes name it.
fn escape(text: &str) -> Option<(char, usize)> {
    let number = |digits: std::ops::Range<usize>, radix| {
        let digits = text.get(digits).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
        u32::from_str_radix(digits, radix).ok()
    };
    let coded = |code: u32, length| Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), length));
    if let Some(code) = number(0..3, 10) {
        return coded(code % 256, 3);
    }
    let simple = match text.chars().next()? {
        'x' => return coded(number(1..3, 16)?, 3),
        'U' => return coded(number(1..9, 16)?, 9),
        'u' => {
            let high = number(1..5, 16)?;
            return match number(7..11, 16).filter(|_| text.get(5..7) == Some("\\u")) {
                Some(low @ 0xDC00..=0xDFFF) if (0xD800..0xDC00).contains(&high) => {
                    coded(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 11)
                }
                _ => coded(high, 5),
            };
        }
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        'a' => '\x07',
        'b' => '\x08',
        'v' => '\x0b',
        'f' => '\x0c',
        '0' => '\0',
        quoted @ ('\\' | '"' | '\'') => quoted,
        _ => return None,
    };
    Some((simple, 1))
}
