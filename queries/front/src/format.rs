//! Format specifiers. They are read at compile time, so no image holds a format parser.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    /// What `string` gives: `%O`, and a bare interpolation hole.
    #[default]
    Plain,
    /// `%A`: as the value is written in source.
    Source,
    Decimal,
    /// The bits as an unsigned number.
    Radix {
        base: u8,
        upper: bool,
    },
    /// By its letter, which is one of `f`, `e`, `E`, `g` and `G`.
    Float {
        letter: u8,
        precision: u16,
    },
    Bool,
    Char,
    String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spec {
    pub style: Style,
    pub width: u16,
    pub align_left: bool,
    pub zero_fill: bool,
    /// What stands before a number that is not negative: `+` or a space.
    pub positive_sign: Option<u8>,
    pub least_digits: u16,
    /// `%O`, which shows `None` and `()` as .NET shows a null.
    pub shows_null: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fragment {
    Text(String),
    Spec(Spec),
}

const MAX_WIDTH: u16 = 1024;

/// Splits a `printf` format, or says what is wrong with it.
pub(crate) fn parse(format: &str) -> Result<Vec<Fragment>, String> {
    let mut fragments = Vec::new();
    let mut text = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        if !text.is_empty() {
            fragments.push(Fragment::Text(std::mem::take(&mut text)));
        }
        let spec;
        (spec, rest) = specifier(after)?;
        fragments.push(Fragment::Spec(spec));
    }
    text.push_str(rest);
    if !text.is_empty() {
        fragments.push(Fragment::Text(text));
    }
    Ok(fragments)
}

fn specifier(text: &str) -> Result<(Spec, &str), String> {
    let after_flags = text.trim_start_matches(['0', '-', '+', ' ']);
    let flags = &text[..text.len() - after_flags.len()];
    let after_width = after_flags.trim_start_matches(|character: char| character.is_ascii_digit());
    let after_precision = after_width
        .strip_prefix('.')
        .map_or(after_width, |digits| digits.trim_start_matches(|character: char| character.is_ascii_digit()));
    let precision =
        after_width[..after_width.len() - after_precision.len()].strip_prefix('.').map(width).transpose()?;
    let mut rest = after_precision.chars();
    let style = match rest.next() {
        Some('d' | 'i') => Style::Decimal,
        Some('u') => Style::Radix { base: 10, upper: false },
        Some(letter @ ('x' | 'X')) => Style::Radix { base: 16, upper: letter == 'X' },
        Some('o') => Style::Radix { base: 8, upper: false },
        Some('B') => Style::Radix { base: 2, upper: false },
        Some('b') => Style::Bool,
        Some('c') => Style::Char,
        Some('s') => Style::String,
        Some('A') => Style::Source,
        Some('O') => Style::Plain,
        Some('f' | 'F') => Style::Float { letter: b'f', precision: precision.unwrap_or(6) },
        Some(letter @ ('e' | 'E' | 'g' | 'G')) => {
            Style::Float { letter: letter as u8, precision: precision.unwrap_or(6) }
        }
        Some(other) => return Err(format!("`%{other}` is not a format specifier")),
        None => return Err("this format ends in the middle of a specifier".into()),
    };
    let is_float = matches!(style, Style::Float { .. });
    if precision.is_some() && !is_float {
        return Err("only floating-point numbers take a precision".into());
    }
    let is_number = is_float || matches!(style, Style::Decimal | Style::Radix { .. });
    if !is_number && flags.contains(['0', '+', ' ']) {
        return Err("only numbers take the flags `0`, `+` and space".into());
    }
    let spec = Spec {
        style,
        // In `%A` a width is a line length, and pads nothing.
        width: if style == Style::Source { 0 } else { width(&after_flags[..after_flags.len() - after_width.len()])? },
        align_left: flags.contains('-'),
        zero_fill: flags.contains('0') && !flags.contains('-'),
        positive_sign: flags.bytes().find(|flag| matches!(flag, b'+' | b' ')),
        least_digits: 0,
        shows_null: after_precision.starts_with('O'),
    };
    Ok((spec, rest.as_str()))
}

/// The specifier of a hole such as `{value,-8:X4}`.
pub(crate) fn of_hole(alignment: &str, format: &str) -> Result<Spec, String> {
    let mut letters = format.chars();
    let style = match letters.next() {
        None => Style::Plain,
        Some('d' | 'D') => Style::Decimal,
        Some(letter @ ('x' | 'X')) => Style::Radix { base: 16, upper: letter == 'X' },
        Some('b' | 'B') => Style::Radix { base: 2, upper: false },
        Some('f' | 'F') if letters.as_str().is_empty() => Style::Float { letter: b'f', precision: 2 },
        Some('f' | 'F') => Style::Float { letter: b'f', precision: width(letters.as_str())? },
        Some(_) => return Err(format!("`{format}` is not one of the formats `D`, `X`, `x`, `B` and `F`")),
    };
    Ok(Spec {
        style,
        width: width(alignment.trim_start_matches('-'))?,
        align_left: alignment.starts_with('-'),
        least_digits: width(letters.as_str())?,
        ..Spec::default()
    })
}

fn width(digits: &str) -> Result<u16, String> {
    if digits.is_empty() {
        return Ok(0);
    }
    let width = digits.parse().ok().filter(|&width| width <= MAX_WIDTH);
    width.ok_or_else(|| format!("`{digits}` is not a width from 0 to {MAX_WIDTH}"))
}
