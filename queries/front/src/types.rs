//! Types, and the definitions of named ones.

use std::fmt::Write;
use std::sync::LazyLock;

use internment::Intern;

use crate::intrinsic::Intrinsic;
use crate::names::scope::Access;
use crate::{DefId, Name};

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
    const TABLE: [(Self, &[&str], &[&str]); 15] = [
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

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I64 | Self::U64 | Self::F64 => 64,
            Self::Char | Self::String | Self::I32 | Self::U32 | Self::ISize | Self::USize | Self::F32 => 32,
        }
    }

    /// The value that the low bits of `value` have in this type.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        if self.is_signed() { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    Primitive(Primitive),
    /// `unit` is the empty tuple.
    Tuple(Vec<Ty>),
    Function(Ty, Ty),
    Array(Ty),
    Named(DefId, Vec<Ty>),
    /// A number type with a unit of measure.
    Measured(Ty, Ty),
    /// A product of powers: of base units, which are `Named`, of variables, and of other products.
    Measure(Vec<Ty>, Vec<i32>),
    Parameter(u32),
    /// An unknown of one run of inference.
    Variable(u32),
    /// The type of what has been reported as wrong. It agrees with every type.
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(Intern<TyData>);

#[derive(PartialEq, Eq, Hash)]
struct TyData {
    kind: TyKind,
    /// The number of nodes when written out in full, saturated.
    size: u32,
    is_concrete: bool,
    has_measure: bool,
}

/// The library's types that the language has syntax for.
#[derive(Clone, Copy)]
pub enum CoreType {
    List,
    Seq,
    Option,
    ValueOption,
    Ref,
    ByRef,
    InRef,
    Map,
    Set,
}

impl CoreType {
    fn def(self) -> DefId {
        static DEFS: LazyLock<[DefId; 9]> = LazyLock::new(|| {
            ["List", "Seq", "Option", "ValueOption", "Ref", "byref", "inref", "Map", "Set"].map(DefId::core_type)
        });
        DEFS[self as usize]
    }
}

/// The largest type, in nodes. Sharing lets a few lines of source describe a type of exponential size.
pub const MAX_TYPE_SIZE: u32 = 10_000;

impl Ty {
    pub fn new(kind: TyKind) -> Self {
        let mut size: u32 = 1;
        let mut is_concrete = !matches!(kind, TyKind::Parameter(_) | TyKind::Variable(_));
        let mut has_measure = matches!(kind, TyKind::Measure(..) | TyKind::Measured(..));
        for part in kind.parts() {
            has_measure |= part.0.has_measure;
            size = size.saturating_add(part.size());
            is_concrete &= part.is_concrete();
        }
        Self(Intern::new(TyData { kind, size, is_concrete, has_measure }))
    }

    pub fn of(primitive: Primitive) -> Self {
        static PRIMITIVES: LazyLock<[Ty; 15]> =
            LazyLock::new(|| Primitive::TABLE.map(|entry| Ty::new(TyKind::Primitive(entry.0))));
        PRIMITIVES[primitive as usize]
    }

    pub fn unit() -> Self {
        static UNIT: LazyLock<Ty> = LazyLock::new(|| Ty::new(TyKind::Tuple(Vec::new())));
        *UNIT
    }

    pub fn error() -> Self {
        Self::new(TyKind::Error)
    }

    pub fn array(element: Self) -> Self {
        Self::new(TyKind::Array(element))
    }

    /// One of the core library's types of one parameter.
    pub fn core(core: CoreType, element: Self) -> Self {
        Self::new(TyKind::Named(core.def(), vec![element]))
    }

    /// For a map or a set, its module and the list that it equals, compares and prints as. The shape of its tree is no part of its value.
    pub fn as_sorted_list(self) -> Option<(&'static str, Self)> {
        let pair = || Self::new(TyKind::Tuple(self.kind().parts().collect()));
        let map = self.element_of(CoreType::Map).map(|_| ("Map", pair()));
        let (module, element) = map.or_else(|| Some(("Set", self.element_of(CoreType::Set)?)))?;
        Some((module, Self::core(CoreType::List, element)))
    }

    /// The first type argument, if this is such a type.
    pub fn element_of(self, core: CoreType) -> Option<Self> {
        match self.kind() {
            TyKind::Named(def, arguments) if *def == core.def() => arguments.first().copied(),
            _ => None,
        }
    }

    pub fn function(parameters: &[Self], result: Self) -> Self {
        parameters.iter().rfold(result, |result, &parameter| Self::new(TyKind::Function(parameter, result)))
    }

    pub fn kind(self) -> &'static TyKind {
        &self.0.as_ref().kind
    }

    pub fn size(self) -> u32 {
        self.0.size
    }

    /// Whether the type holds no parameter and no variable.
    pub fn is_concrete(self) -> bool {
        self.0.is_concrete
    }

    pub(crate) fn contains_error(self) -> bool {
        *self.kind() == TyKind::Error || self.kind().parts().any(Self::contains_error)
    }

    pub fn primitive(self) -> Option<Primitive> {
        if let TyKind::Primitive(primitive) = self.kind() { Some(*primitive) } else { None }
    }

    /// The first `limit` parameters of a curried function, or as many as it has, and what remains.
    pub fn uncurry(self, limit: usize) -> (Vec<Self>, Self) {
        let (mut parameters, mut rest) = (Vec::new(), self);
        while let (&TyKind::Function(parameter, result), true) = (rest.kind(), parameters.len() < limit) {
            parameters.push(parameter);
            rest = result;
        }
        (parameters, rest)
    }

    /// Replaces every parameter and variable by what `replace` gives for it.
    pub fn map_leaves(self, replace: &mut impl FnMut(Self) -> Self) -> Self {
        if self.is_concrete() {
            return self;
        }
        match self.kind() {
            TyKind::Parameter(_) | TyKind::Variable(_) => replace(self),
            _ => self.map_parts(&mut |part| part.map_leaves(replace)),
        }
    }

    /// The type without its units of measure, as code generation sees it.
    pub fn erased(self) -> Self {
        match *self.kind() {
            _ if !self.0.has_measure => self,
            TyKind::Measured(number, _) => number,
            TyKind::Measure(..) => Self::unit(),
            _ => self.map_parts(&mut |part| part.erased()),
        }
    }

    fn map_parts(self, mut map: &mut dyn FnMut(&Self) -> Self) -> Self {
        Self::new(match self.kind() {
            TyKind::Measured(number, measure) => TyKind::Measured(map(number), map(measure)),
            TyKind::Measure(factors, powers) => TyKind::Measure(factors.iter().map(&mut map).collect(), powers.clone()),
            TyKind::Tuple(parts) => TyKind::Tuple(parts.iter().map(map).collect()),
            TyKind::Function(parameter, result) => TyKind::Function(map(parameter), map(result)),
            TyKind::Array(element) => TyKind::Array(map(element)),
            TyKind::Named(def, arguments) => TyKind::Named(*def, arguments.iter().map(map).collect()),
            TyKind::Parameter(_) | TyKind::Variable(_) | TyKind::Primitive(_) | TyKind::Error => return self,
        })
    }

    /// A parameter beyond `arguments` is one that no value depends on, and becomes `unit`.
    pub fn substitute(self, arguments: &[Self]) -> Self {
        self.map_leaves(&mut |leaf| match *leaf.kind() {
            TyKind::Parameter(index) => arguments.get(index as usize).copied().unwrap_or_else(Self::unit),
            _ => leaf,
        })
    }

    /// The type as a user writes it. `qualified` adds module names, which makes the text unique.
    pub fn render(self, qualified: bool) -> String {
        let mut text = String::new();
        self.write(&mut text, qualified, 0);
        text
    }

    /// `tightness` is 1 left of an arrow, and 2 inside a tuple or before a postfix.
    fn write(self, text: &mut String, qualified: bool, tightness: u8) {
        let list = |text: &mut String, parts: &[Self], separator: &str, tightness| {
            for (index, part) in parts.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { separator });
                part.write(text, qualified, tightness);
            }
        };
        let needs_parentheses = match self.kind() {
            TyKind::Function(..) => tightness >= 1,
            TyKind::Tuple(parts) => tightness >= 2 && !parts.is_empty(),
            _ => false,
        };
        text.push_str(if needs_parentheses { "(" } else { "" });
        match self.kind() {
            TyKind::Primitive(primitive) => text.push_str(primitive.name()),
            TyKind::Tuple(parts) if parts.is_empty() => text.push_str("unit"),
            TyKind::Tuple(parts) => list(text, parts, " * ", 2),
            TyKind::Function(parameter, result) => {
                parameter.write(text, qualified, 1);
                text.push_str(" -> ");
                result.write(text, qualified, 0);
            }
            TyKind::Array(element) => {
                element.write(text, qualified, 2);
                text.push_str("[]");
            }
            TyKind::Named(..) if let Some(element) = self.element_of(CoreType::List) => {
                element.write(text, qualified, 2);
                text.push_str(" list");
            }
            TyKind::Named(def, arguments) => {
                let _ = if qualified { write!(text, "{def}") } else { write!(text, "{}", def.name) };
                if !arguments.is_empty() {
                    text.push('<');
                    list(text, arguments, ", ", 0);
                    text.push('>');
                }
            }
            TyKind::Measured(number, measure) => {
                number.write(text, qualified, 0);
                let product = crate::measure::Product::of(*measure);
                let _ = if product.is_one() { Ok(()) } else { write!(text, "<{product}>") };
            }
            TyKind::Measure(..) => drop(write!(text, "{}", crate::measure::Product::of(self))),
            TyKind::Parameter(index) => text.extend(['\'', char::from(b'a' + (index % 26) as u8)]),
            TyKind::Variable(_) | TyKind::Error => text.push('_'),
        }
        text.push_str(if needs_parentheses { ")" } else { "" });
    }
}

impl TyKind {
    /// Whether the two are built alike from parts, which may differ.
    pub fn has_head_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(first), Self::Tuple(second)) => first.len() == second.len(),
            (Self::Named(first, _), Self::Named(second, _)) => first == second,
            (Self::Function(..), Self::Function(..)) | (Self::Array(_), Self::Array(_)) => true,
            _ => false,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Ty> + '_ {
        let (list, pair): (&[Ty], _) = match self {
            Self::Tuple(parts) | Self::Named(_, parts) | Self::Measure(parts, _) => (parts, [None, None]),
            Self::Function(first, second) | Self::Measured(first, second) => (&[], [Some(*first), Some(*second)]),
            Self::Array(element) => (&[], [Some(*element), None]),
            Self::Primitive(_) | Self::Parameter(_) | Self::Variable(_) | Self::Error => (&[], [None, None]),
        };
        list.iter().copied().chain(pair.into_iter().flatten())
    }
}

impl std::fmt::Debug for Ty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.render(false))
    }
}

/// A set of types that an operation accepts. The library names these in `when` clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Equality,
    Comparison,
    Integer,
    Floating,
    /// Integers and floating-point numbers.
    Number,
    Signed,
    /// Numbers, characters and strings.
    Addable,
    /// Integers and enums.
    Bits,
    /// Numbers, enums, characters and strings.
    Convertible,
    /// Integers and characters.
    Countable,
    Enum,
    /// What `string` takes.
    Printable,
    /// What `%A` takes.
    Describable,
    /// Types for which zeroed memory is a value.
    Zeroable,
    /// Its subject is a function from a type to the type that this member of it has. An instance member takes the value first.
    Member(Name),
    /// The numbers that have this operator or constant, and the types that define it for their own values.
    Operator(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    Zero,
    One,
}

impl Operator {
    const ALL: [Self; 8] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder, Self::Negate, Self::Zero, Self::One];

    pub(crate) fn named(member: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.member() == member)
    }

    pub fn member(self) -> &'static str {
        ["+", "-", "*", "/", "%", "~-", "Zero", "One"][self as usize]
    }

    /// The type of the member of `owner`.
    pub fn ty(self, owner: Ty) -> Ty {
        let operands = match self {
            Self::Zero | Self::One => Ty::unit(),
            Self::Negate => owner,
            _ => Ty::new(TyKind::Tuple(vec![owner; 2])),
        };
        Ty::function(&[operands], owner)
    }
}

impl Class {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "equality" => Self::Equality,
            "comparison" => Self::Comparison,
            "integer" => Self::Integer,
            "floating" => Self::Floating,
            "number" => Self::Number,
            "signed" => Self::Signed,
            "addable" => Self::Operator(Operator::Add),
            "subtractable" => Self::Operator(Operator::Subtract),
            "multipliable" => Self::Operator(Operator::Multiply),
            "divisible" => Self::Operator(Operator::Divide),
            "reducible" => Self::Operator(Operator::Remainder),
            "negatable" => Self::Operator(Operator::Negate),
            "withZero" => Self::Operator(Operator::Zero),
            "withOne" => Self::Operator(Operator::One),
            "bits" => Self::Bits,
            "countable" => Self::Countable,
            "convertible" => Self::Convertible,
            "enum" => Self::Enum,
            "printable" => Self::Printable,
            "zeroable" => Self::Zeroable,
            _ => return None,
        })
    }
}

/// What a user of a module-level value or function needs to know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub ty: Ty,
    pub type_parameters: u32,
    pub constraints: Vec<(Class, Ty)>,
    /// How many arguments the code takes at once. A value takes none.
    pub arity: u32,
    pub is_mutable: bool,
    pub is_literal: bool,
    pub intrinsic: Option<Intrinsic>,
    /// The names of a method's parameters.
    pub(crate) labels: Vec<Name>,
}

impl Signature {
    pub(crate) fn of_value(ty: Ty) -> Self {
        Self {
            ty,
            type_parameters: 0,
            constraints: Vec::new(),
            arity: 0,
            is_mutable: false,
            is_literal: false,
            intrinsic: None,
            labels: Vec::new(),
        }
    }

    /// Whether the definition is initialised once and has a place, as opposed to being code.
    pub fn is_stored(&self) -> bool {
        self.arity == 0 && self.type_parameters == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeDef {
    pub parameters: u32,
    pub kind: TypeDefKind,
    /// Who may see the fields or cases.
    pub(crate) access: Access,
    /// An enum marked `[<Flags>]`, which F# prints as a list of names.
    pub(crate) is_flags: bool,
    /// A record whose fields only its members see.
    pub is_class: bool,
    /// Its values are copied even if a field is mutable.
    pub is_struct: bool,
    /// Its author promises that its values form no cycle.
    pub(crate) is_vouched_for: bool,
    /// It would contain itself if its values were stored inline.
    pub is_recursive: bool,
    /// Those of its own declaration, with who may use each.
    pub(crate) members: Vec<(DefId, Access)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeDefKind {
    Record(Vec<Field>),
    Union(Vec<Case>),
    Enum(Primitive, Vec<(Name, i64)>),
    Abbreviation(Ty),
    /// An error has been reported for it.
    Broken,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Name,
    pub ty: Ty,
    pub is_mutable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: Name,
    pub fields: Vec<Field>,
}

impl TypeDef {
    pub(crate) fn broken() -> Self {
        Self {
            parameters: 0,
            kind: TypeDefKind::Broken,
            access: Access::Public,
            is_flags: false,
            is_class: false,
            is_struct: false,
            is_vouched_for: false,
            is_recursive: false,
            members: Vec::new(),
        }
    }

    /// A record's fields; no other type has any.
    pub fn fields(&self) -> &[Field] {
        if let TypeDefKind::Record(fields) = &self.kind { fields } else { &[] }
    }

    /// A union's cases; no other type has any.
    pub fn cases(&self) -> &[Case] {
        if let TypeDefKind::Union(cases) = &self.kind { cases } else { &[] }
    }

    /// The fields of a record, or of all of a union's cases.
    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields().iter().chain(self.cases().iter().flat_map(|case| &case.fields))
    }

    pub fn has_members(&self) -> bool {
        !self.members.is_empty()
    }

    pub fn members_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = DefId> + 'a {
        let is_named = move |def: &DefId| {
            def.name.as_str().strip_prefix(DefId::STATIC_GETTER).unwrap_or(def.name.as_str()) == name
        };
        self.members.iter().map(|member| member.0).filter(is_named)
    }

    /// Its override of `ToString`.
    pub fn to_string_member(&self) -> Option<DefId> {
        self.members_named("ToString").next()
    }

    /// A record with a mutable field has an identity, so its values are references.
    pub fn is_reference(&self) -> bool {
        !self.is_struct && self.fields().iter().any(|field| field.is_mutable)
    }
}
