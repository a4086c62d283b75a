//! Numbers, `bool`, `char` and `string`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Bool,
    Char,
    String,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    ISize,
    USize,
    F32,
    F64,
}

impl Primitive {
    /// Each type with its names, the usual one first, and its literal suffixes.
    pub(super) const TABLE: [(Self, &[&str], &[&str]); 15] = [
        (Self::Bool, &["bool"], &[]),
        (Self::Char, &["char"], &[]),
        (Self::String, &["string"], &[]),
        (Self::I8, &["sbyte", "int8"], &["y"]),
        (Self::U8, &["byte", "uint8"], &["uy"]),
        (Self::I16, &["int16"], &["s"]),
        (Self::U16, &["uint16"], &["us"]),
        (Self::I32, &["int", "int32"], &["", "l"]),
        (Self::U32, &["uint32", "uint"], &["u", "ul"]),
        (Self::I64, &["int64"], &["L"]),
        (Self::U64, &["uint64"], &["UL", "uL"]),
        (Self::ISize, &["nativeint"], &["n"]),
        (Self::USize, &["unativeint"], &["un"]),
        (Self::F32, &["float32", "single"], &["f"]),
        (Self::F64, &["float", "double"], &[]),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::TABLE.iter().find(|(_, names, _)| names.contains(&name)).map(|entry| entry.0)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::TABLE.iter().flat_map(|entry| entry.1).copied()
    }

    pub fn with_suffix(suffix: &str) -> Option<Self> {
        Self::TABLE.iter().find(|(_, _, suffixes)| suffixes.contains(&suffix)).map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1[0]
    }

    pub fn suffix(self) -> &'static str {
        Self::TABLE[self as usize].2.first().copied().unwrap_or_default()
    }

    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::Char | Self::String) && !self.is_float()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The bits of `value` in this floating-point type.
    pub fn float_bits(self, value: f64) -> i64 {
        if self == Self::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::ISize)
    }

    /// `nativeint` has as many as it can have on any target, until [`Self::on_target`].
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I64 | Self::U64 | Self::ISize | Self::USize | Self::F64 => 64,
            Self::Char | Self::String | Self::I32 | Self::U32 | Self::F32 => 32,
        }
    }

    /// The type of a fixed width that it stands for.
    pub fn on_target(self, has_wide_addresses: impl FnOnce() -> bool) -> Self {
        let (wide, narrow) = match self {
            Self::ISize => (Self::I64, Self::I32),
            Self::USize => (Self::U64, Self::U32),
            other => return other,
        };
        if has_wide_addresses() { wide } else { narrow }
    }

    /// The value that the low bits of `value` have in this type.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        if self.is_signed() { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
    }
}
