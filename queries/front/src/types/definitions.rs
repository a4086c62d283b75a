//! What other code knows of a definition: a signature, or the make-up of a type.

use super::{Class, Primitive, Ty};
use crate::intrinsic::Intrinsic;
use crate::names::scope::Access;
use crate::{DefId, Name};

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
    pub is_entry_point: bool,
    pub intrinsic: Option<Intrinsic>,
    /// The names of a method's parameters.
    pub(crate) labels: Vec<Name>,
    /// How many of them, the last, are optional.
    pub(crate) optional: usize,
    /// The value of a `[<Literal>]` string.
    pub(crate) text: Option<Name>,
    /// For a constructor, the inferred fields of its class.
    pub(crate) fields: Vec<(Name, Ty)>,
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
            is_entry_point: false,
            intrinsic: None,
            labels: Vec::new(),
            optional: 0,
            text: None,
            fields: Vec::new(),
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
    pub is_vouched_for: bool,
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
    /// It belongs to a class and has no annotation. Then `ty` is `unit`, and `View::field_type` gives the real one.
    pub(crate) is_inferred: bool,
    pub pins: Option<Pins>,
}

/// A `[<Pin>]` or `[<Pins>]`, and where it stands in its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pins {
    pub names: Vec<Name>,
    pub site: crate::Site,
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

    pub(crate) fn anonymous_record(labels: impl Iterator<Item = Name>) -> Self {
        let field = |(index, name)| Field {
            name,
            ty: Ty::new(super::TyKind::Parameter(index)),
            is_mutable: false,
            is_inferred: false,
            pins: None,
        };
        let fields: Vec<Field> = (0..).zip(labels).map(field).collect();
        Self { parameters: fields.len() as u32, kind: TypeDefKind::Record(fields), ..Self::broken() }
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
