//! What a kernel takes and gives.

use std::fmt;

use clef_front::diagnostic::Code;
use clef_front::types::{Primitive, Ty, TyKind};
use clef_front::{Db, DefId, DefKey, Loc};
use clef_ir::evaluate::Stop;
use clef_ir::{Constant, Scalar, Symbol};
use clef_middle::{Context, Structures};

use super::{Error, Outcome};

pub(super) const ELEMENT_HINT: &str =
    "write `{ Compute = ...; Shape = { Elements = ...; Grain = ... } }`, where `Compute` takes two numbers";
const INDEXED_HINT: &str =
    "write `let kernel (i: int) (x: int) (n: int) : int`, with any numbers and arrays between `i` and `n`";

#[derive(PartialEq, Eq)]
pub(super) struct Interface {
    /// Whether the function takes the element's index before its inputs, and the count of elements after them.
    pub is_indexed: bool,
    pub inputs: Vec<Input>,
    pub output: Number,
    /// The function, unless it is the kernel's own definition.
    pub closure: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Input {
    pub element: Number,
    /// Whether the function gets the whole array, and not just its own element.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Number {
    pub scalar: Scalar,
    pub is_float: bool,
}

impl Interface {
    /// Those of the function in the IR.
    pub fn parameters(&self) -> Vec<Scalar> {
        let of_input = |input: &Input| match input.is_whole {
            true => vec![Scalar::Pointer, Scalar::Length],
            false => vec![input.element.scalar],
        };
        let index = self.is_indexed.then_some(Scalar::I32);
        index.into_iter().chain(self.inputs.iter().flat_map(of_input)).chain(index).collect()
    }

    /// Those of the inputs, then that of the output.
    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        self.inputs.iter().map(|input| input.element).chain([self.output])
    }
}

impl Number {
    pub const INT: Self = Self { scalar: Scalar::I32, is_float: false };

    pub fn bytes(self) -> u32 {
        self.scalar.bits() / 8
    }
}

/// As a type of MLIR.
impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_float { "f" } else { "i" }, self.scalar.bits())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.element, if self.is_whole { "[]" } else { "" })
    }
}

#[salsa::tracked]
pub(super) fn kernel_interface<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Outcome<Interface> {
    let _span = tracing::info_span!("kernel_interface").entered();
    interface(Context::new(db, key.def(db)), key.def(db)).map_err(|error| vec![*error])
}

fn interface(context: Context, def: DefId) -> Result<Interface, Box<Error>> {
    let wrong = |message: String, hint| Box::new(Error::new(Code::BadKernel, Loc::head(def), message, hint));
    let signature = context.view.signature(def).filter(|found| !found.is_mutable);
    let signature = signature.ok_or_else(|| wrong("a kernel cannot be mutable".to_owned(), "remove `mutable`"))?;
    let (types, whole) = (Structures::new(context.view), signature.ty.erased());
    if !whole.is_concrete() {
        return Err(wrong(
            format!("a kernel cannot be generic, as `{}` is", whole.render(false)),
            "annotate its types",
        ));
    }
    let is_indexed = matches!(whole.kind(), TyKind::Function(..));
    let hint = if is_indexed { INDEXED_HINT } else { ELEMENT_HINT };
    let (function, cell) = match types.field(whole, "Compute") {
        _ if is_indexed => (whole, Some(0)),
        Some(compute) => (compute.ty, compute.scalars.first().copied()),
        None => return Err(wrong("a kernel is a function, or an immutable record with `Compute`".to_owned(), hint)),
    };
    let (parameters, result) = function.uncurry(usize::MAX);
    let int = Ty::of(Primitive::I32);
    let inputs = match &parameters[..] {
        [first, inputs @ .., last] if is_indexed && *first == int && *last == int => inputs,
        [_, _] if !is_indexed => &parameters[..],
        _ => return Err(wrong(format!("a kernel's function cannot be a `{}`", function.render(false)), hint)),
    };
    if !signature.is_stored() && signature.arity as usize != parameters.len() {
        return Err(wrong("a kernel takes all its parameters at once".to_owned(), hint));
    }
    let number = |ty: Ty| {
        let is_fixed = |found: &Primitive| !matches!(found, Primitive::ISize | Primitive::USize);
        let primitive = ty.primitive().filter(|found| found.is_integer() || found.is_float()).filter(is_fixed);
        let message = || format!("the elements of a kernel cannot be of the type `{}`", ty.render(false));
        let primitive =
            primitive.ok_or_else(|| wrong(message(), "use an integer of 8 to 64 bits, `float32` or `float`"))?;
        Ok::<_, Box<Error>>(Number { scalar: types.scalars(ty)[0], is_float: primitive.is_float() })
    };
    let input = |&ty: &Ty| match ty.kind() {
        TyKind::Array(element) if is_indexed => number(*element).map(|element| Input { element, is_whole: true }),
        _ => number(ty).map(|element| Input { element, is_whole: false }),
    };
    let (inputs, output) = (inputs.iter().map(input).collect::<Result<_, _>>()?, number(result)?);
    let closure = match cell.filter(|_| signature.is_stored()) {
        Some(cell) => match context.constants(def).map_err(|stop| not_constant(def, stop))?[cell] {
            Constant::Address(closure) => Some(closure),
            Constant::Integer(_) => return Err(wrong("this kernel has no function".to_owned(), hint)),
        },
        None => None,
    };
    Ok(Interface { is_indexed, inputs, output, closure })
}

pub(super) fn not_constant(def: DefId, stop: Stop) -> Error {
    clef_lowering::not_constant(def, stop, "a kernel runs nothing at start-up: build it from constants")
}
