//! The names of code and data, and the contents of constant objects.

use std::fmt;
use std::ops::Deref;

use clef_front::typed::LambdaId;
use clef_front::types::Ty;
use clef_front::with_recent;
use clef_front::{DefId, Name};
use internment::Intern;

use crate::foreign::Foreign;
use crate::{Scalar, Shape};

/// One piece of monomorphic code. It belongs to no file: its definition and type arguments are its identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance(Intern<InstanceData>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct InstanceData {
    pub def: DefId,
    pub type_arguments: Vec<Ty>,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The definition itself, or a lambda in it.
    Lambda(LambdaId),
    /// The code of a closure: takes the closure and every argument that its type has.
    Entry(Thunk),
    /// Takes a closure and one argument, where the function acts before it has all that its type has.
    Step(Thunk),
}

/// A partial application.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thunk {
    /// None if the first capture is the function value to call.
    pub target: Option<Instance>,
    /// Without a target, the type of that function value.
    pub applied: Option<Ty>,
    pub captures: Vec<Scalar>,
    /// How many more arguments the target takes.
    pub missing: u32,
    /// The type of the function value.
    pub ty: Ty,
}

/// A closure in the region of one function type that leads to a closure of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    pub holder: Ty,
    pub held: Ty,
    /// Whether the way between the two passes a slot that can be set later.
    pub is_behind_slot: bool,
    /// Whether the holder's code is the library's.
    pub is_library: bool,
    pub loc: clef_front::Loc,
}

impl Instance {
    pub fn new(def: DefId, mut type_arguments: Vec<Ty>, part: Part) -> Self {
        // Missing arguments mean `unit`, so this makes equal instances identical.
        while type_arguments.pop_if(|last| *last == Ty::unit()).is_some() {}
        Self(with_recent!(Intern<InstanceData>, |recent| recent.intern(InstanceData { def, type_arguments, part })))
    }

    pub fn root(def: DefId, type_arguments: Vec<Ty>) -> Self {
        Self::new(def, type_arguments, Part::Lambda(LambdaId::ROOT))
    }

    pub fn part(self) -> &'static Part {
        &self.0.as_ref().part
    }

    pub fn is_root(self) -> bool {
        self.part == Part::Lambda(LambdaId::ROOT)
    }
}

impl Deref for Instance {
    type Target = InstanceData;

    fn deref(&self) -> &InstanceData {
        &self.0
    }
}

/// Unique, and the same in every build of the same source.
impl fmt::Display for Instance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.part {
            Part::Entry(Thunk { target: Some(target), .. }) | Part::Step(Thunk { target: Some(target), .. }) => {
                target.fmt(formatter)?
            }
            _ => self.def.fmt(formatter)?,
        }
        if !self.type_arguments.is_empty() {
            let arguments: Vec<String> = self.type_arguments.iter().map(|ty| ty.render(true)).collect();
            write!(formatter, "<{}>", arguments.join(", "))?;
        }
        match &self.part {
            Part::Lambda(LambdaId::ROOT) => Ok(()),
            Part::Lambda(id) => write!(formatter, "@{}", id.0),
            Part::Entry(thunk) | Part::Step(thunk) => {
                let kind = if matches!(self.part, Part::Entry(_)) { "entry" } else { "step" };
                let ty = thunk.applied.unwrap_or(thunk.ty).render(true);
                write!(formatter, "@{kind}{}{:?}({ty})", thunk.missing, thunk.captures)
            }
        }
    }
}

/// A parameter or a local of the source.
pub type SourceVariable = Intern<SourceVariableData>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SourceVariableData {
    pub name: Name,
    pub ty: Ty,
    pub is_parameter: bool,
}

/// An address that the linker decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(Instance),
    Text(Name),
    /// An object that a module-level definition owns. The first is the variable itself.
    Static(DefId, u32),
    /// Zeroed storage for what an initialiser creates at start-up: its owner, number, shape and element count.
    Reserved(Intern<(DefId, u32, Shape, u32)>),
    /// The bytes of a file, by the definition that embeds it and the path that it gives.
    Asset(Intern<(DefId, Name)>),
    /// An immutable object, named by its contents.
    Constant(Intern<Object>),
    Boundary(Boundary),
    Foreign(Intern<Foreign>),
}

/// The edges of sections, for start-up code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Boundary {
    DataLoad,
    DataStart,
    DataEnd,
    ZeroedEnd,
    RegionStart,
    RegionEnd,
    StackTop,
    /// The lowest address of the stack.
    StackLimit,
}

impl Symbol {
    pub fn constant(object: Object) -> Self {
        Self::Constant(Intern::new(object))
    }

    pub fn reserved(owner: DefId, index: u32, shape: Shape, count: u32) -> Self {
        Self::Reserved(Intern::new((owner, index, shape, count)))
    }

    /// Whether it is an object that a definition owns, which the program may write.
    pub fn is_static(self) -> bool {
        matches!(self, Self::Static(..) | Self::Reserved(_) | Self::Asset(_))
    }

    pub fn as_function(self) -> Option<Instance> {
        if let Self::Function(instance) = self { Some(instance) } else { None }
    }

    /// The definition whose edits can change what the symbol holds.
    pub fn owner(self) -> Option<DefId> {
        match self {
            Self::Function(instance) => Some(instance.def),
            Self::Static(def, _) => Some(def),
            Self::Reserved(reserved) => Some(reserved.0),
            Self::Asset(asset) => Some(asset.0),
            Self::Text(_) | Self::Constant(_) | Self::Boundary(_) | Self::Foreign(_) => None,
        }
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(instance) => instance.fmt(formatter),
            Self::Text(text) => write!(formatter, "{text:?}"),
            Self::Static(def, 0 | 1) => def.fmt(formatter),
            Self::Static(def, index) => write!(formatter, "{def}@data{index}"),
            Self::Reserved(reserved) => write!(formatter, "{}@storage{}", reserved.0, reserved.1),
            Self::Asset(asset) => write!(formatter, "{}@{}", asset.0, asset.1),
            Self::Constant(object) => {
                let cells: Vec<String> = object.cells.iter().map(ToString::to_string).collect();
                write!(formatter, "{{{}}}{:?}", cells.join(", "), object.shape.fields().collect::<Vec<_>>())
            }
            Self::Boundary(boundary) => write!(formatter, "{boundary:?}"),
            Self::Foreign(foreign) => foreign.fmt(formatter),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A word is held sign-extended.
    Integer(i64),
    Address(Symbol),
}

impl fmt::Display for Constant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(formatter),
            Self::Address(symbol) => write!(formatter, "&{symbol}"),
        }
    }
}

/// `count` elements of one shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub shape: Shape,
    pub count: u32,
    /// The fields of each element in turn. Those past the end are zero.
    pub cells: Vec<Constant>,
}

impl Object {
    pub fn cell(&self, element: u32, field: u32) -> Constant {
        let index = element as usize * self.shape.field_count() as usize + field as usize;
        self.cells.get(index).copied().unwrap_or(Constant::Integer(0))
    }
}
