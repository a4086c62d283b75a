//! Types and operations, with the meaning of each on constants.

use clef_front::diagnostic::Code;
use clef_front::types::Ty;
use clef_front::with_recent;
use internment::Intern;
use smallvec::SmallVec;

use crate::{Constant, Instance, Part, SourceVariable};

/// Everything up to 32 bits is held and computed as a 32-bit word. There the type only promises a range, and says
/// how much memory the value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    /// The length of an array or a string: a word that is not negative.
    Length,
    I32,
    I64,
    Pointer,
}

impl Scalar {
    /// The type that values of this one are computed in.
    pub fn computed(self) -> Self {
        if matches!(self, Self::I64 | Self::Pointer) { self } else { Self::I32 }
    }

    /// The least and the greatest value. Words are read as signed.
    pub fn limits(self) -> (i64, i64) {
        match self {
            Self::Bool => (0, 1),
            Self::U8 => (0, 0xFF),
            Self::I8 => (-0x80, 0x7F),
            Self::U16 => (0, 0xFFFF),
            Self::I16 => (-0x8000, 0x7FFF),
            Self::Length => (0, i32::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 | Self::Pointer => (i64::MIN, i64::MAX),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 => 16,
            Self::Length | Self::I32 => 32,
            Self::I64 | Self::Pointer => 64,
        }
    }

    /// The value that the low bits of `value` have in this type.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Self::Bool | Self::U8 | Self::U16 => self.unsigned(value) as i64,
            _ => value << (64 - self.bits()) >> (64 - self.bits()),
        }
    }

    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits()))
    }
}

/// Objects of different classes never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShapeClass {
    Element,
    Record,
    /// A module-level variable. Nothing points to it.
    Variable,
    /// Code pointers, then captures. A caller knows only the code pointers.
    Closure,
}

/// The fields of an object or of an array's element, each with whether it can change after creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Intern<ShapeData>);

type ShapeData = (ShapeClass, SmallVec<[(Scalar, bool); 8]>);

impl Shape {
    pub fn new(class: ShapeClass, fields: impl IntoIterator<Item = (Scalar, bool)>) -> Self {
        Self(with_recent!(Intern<ShapeData>, |recent| recent.intern((class, fields.into_iter().collect()))))
    }

    /// A shape whose fields are all mutable, except in a closure, where none is.
    pub fn uniform(class: ShapeClass, fields: &[Scalar]) -> Self {
        Self::new(class, fields.iter().map(|&scalar| (scalar, class != ShapeClass::Closure)))
    }

    pub fn bytes() -> Self {
        Self::uniform(ShapeClass::Element, &[Scalar::U8])
    }

    pub fn class(self) -> ShapeClass {
        self.0.0
    }

    pub fn field_count(self) -> u32 {
        self.0.1.len() as u32
    }

    pub fn field(self, index: u32) -> Scalar {
        self.0.1[index as usize].0
    }

    pub fn fields(self) -> impl Iterator<Item = Scalar> {
        self.0.as_ref().1.iter().map(|field| field.0)
    }

    pub fn has_mutable_fields(self) -> bool {
        self.0.1.iter().any(|field| field.1)
    }

    pub fn has_pointers(self) -> bool {
        self.fields().any(|field| field == Scalar::Pointer)
    }

    pub fn is_mutable(self, index: u32) -> bool {
        self.0.1[index as usize].1
    }
}

/// Arithmetic wraps. A divisor is never zero, and a shift amount is a word below the operand's width: lowering sees to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    RotateRight,
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::Divide | Self::DivideUnsigned | Self::Remainder | Self::RemainderUnsigned)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned | Self::RotateRight)
    }

    /// None for a division by zero.
    pub fn apply(self, ty: Scalar, left: i64, right: i64) -> Option<i64> {
        let ty = ty.computed();
        let (unsigned, amount) = (ty.unsigned(left), right as u32 & (ty.bits() - 1));
        Some(ty.wrap(match self {
            _ if self.is_division() && right == 0 => return None,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::DivideUnsigned => (unsigned / ty.unsigned(right)) as i64,
            Self::RemainderUnsigned => (unsigned % ty.unsigned(right)) as i64,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => left << amount,
            Self::ShiftRight => left >> amount,
            Self::ShiftRightUnsigned => (unsigned >> amount) as i64,
            Self::RotateRight => (unsigned >> amount | unsigned.wrapping_shl(ty.bits() - amount)) as i64,
        }))
    }
}

/// `Below` and `Above` compare as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    Below,
    AboveOrEqual,
    Above,
    BelowOrEqual,
}

impl Condition {
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Below => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::Below,
            Self::Above => Self::BelowOrEqual,
            Self::BelowOrEqual => Self::Above,
        }
    }

    /// The condition that holds with the operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::BelowOrEqual,
        }
    }

    pub fn with_sign(self, is_signed: bool) -> Self {
        const PAIRS: [(Condition, Condition); 4] = [
            (Condition::Less, Condition::Below),
            (Condition::LessOrEqual, Condition::BelowOrEqual),
            (Condition::Greater, Condition::Above),
            (Condition::GreaterOrEqual, Condition::AboveOrEqual),
        ];
        let pair = PAIRS.into_iter().find(|pair| pair.0 == self || pair.1 == self);
        pair.map_or(self, |(signed, unsigned)| if is_signed { signed } else { unsigned })
    }

    pub fn is_unsigned(self) -> bool {
        self.with_sign(true) != self
    }

    /// Words are held sign-extended, which keeps their unsigned order too.
    pub fn holds(self, left: i64, right: i64) -> bool {
        let order = if self.is_unsigned() { (left as u64).cmp(&(right as u64)) } else { left.cmp(&right) };
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less | Self::Below => order.is_lt(),
            Self::LessOrEqual | Self::BelowOrEqual => order.is_le(),
            Self::Greater | Self::Above => order.is_gt(),
            Self::GreaterOrEqual | Self::AboveOrEqual => order.is_ge(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Instance),
    /// The first argument is the code, and the second its closure.
    Indirect(Dispatch),
    /// Code that the board supplies. It keeps no pointer that it is given.
    Hook(Hook),
    /// A C function, whose address is the first argument. It may write through a pointer that it is given, and keeps none.
    Foreign(crate::foreign::CSignature),
}

/// Which code a call through a function value can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// The entry of a closure of this type.
    Entry(Ty),
    Step(Ty),
    /// The entry of a closure that has this type after one or more arguments.
    EntryBefore(Ty),
}

impl Dispatch {
    /// Those that can reach `code`.
    pub fn reaching(code: Instance) -> Vec<Self> {
        match &code.part {
            Part::Lambda(_) => Vec::new(),
            Part::Step(thunk) => vec![Self::Step(thunk.ty)],
            Part::Entry(thunk) => {
                let rests = (1..thunk.ty.uncurry(usize::MAX).0.len()).map(|taken| thunk.ty.uncurry(taken).1);
                rests.map(Self::EntryBefore).chain([Self::Entry(thunk.ty)]).collect()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    Write,
    WriteError,
    Exit,
}

/// Effects that only a processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineOp {
    /// A debugger's service: operation and parameter to result.
    Semihost,
    WaitForInterrupt,
    Nop,
    /// Sets the stack pointer and jumps.
    Enter,
    StackPointer,
    SetStackPointer,
    /// Gives the state to restore.
    MaskInterrupts,
    RestoreInterrupts,
    DataBarrier,
    MemoryBarrier,
    InstructionBarrier,
    /// No instruction. It only keeps the optimiser from assuming that memory is unchanged.
    Fence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Stands in no block, and is available everywhere.
    Constant(Constant),
    /// What a union's other cases leave unused. Like a constant, it stands in no block.
    Undefined,
    Parameter,
    Binary(BinaryOp),
    Compare(Condition),
    Float(crate::FloatOp),
    /// The operand's low bits, read as the result's type. Widening to 64 bits extends the sign.
    Convert,
    /// A word as a 64-bit number that is not negative.
    ZeroExtend,
    AddressToInteger,
    /// Declares that the bytes at a pointer, of a length, are now a string. It gives the pointer.
    Freeze,
    /// The address of an array's element, from the array and an index.
    Element(Shape),
    Load(Shape, u32),
    /// Address, value.
    Store(Shape, u32),
    /// A new object, from its fields. Those that remain after placement live in the frame.
    New(Shape),
    /// A [`Op::New`] that lives in the region.
    Boxed(Shape),
    /// A [`Op::New`] in the storage that is its first operand, whose earlier object is dead. Only until the optimiser ends.
    Renew(Shape),
    /// A new array of as many unset elements as the operand says. Those that remain after placement live in the region.
    /// In an initialiser that only the evaluator gets, further operands are the fields of its elements.
    NewArray(Shape),
    /// A [`Op::NewArray`] that escape analysis has given this many elements in the frame.
    FrameArray(Shape, u32),
    /// Returns its operands, and goes on at the next call. Only until [`crate::coroutine`] has run.
    Yield,
    Retain,
    Release,
    /// Zeroes this many elements in the frame.
    Zero(Shape, u32),
    /// Releases the pointers in this many elements in the frame, and makes them null.
    ReleaseContents(Shape, u32),
    /// Its results follow it directly, as [`Op::Result`].
    Call(Callee),
    Result(u32),
    /// Traps unless the condition holds of the two operands.
    Check(Condition),
    /// Tells range analysis that the condition holds.
    Assume(Condition),
    /// Reaches the bus exactly once, in order, at the width of its type. The address is a `nativeint`.
    VolatileLoad,
    VolatileStore(Scalar),
    Machine(MachineOp),
    /// A flag and a text. If specialisation finds the flag set, the text is a compile error. Else it goes away.
    RejectIf(Code),
    /// For debuggers: from here on, these are the scalars of a variable of the source. They do not count as used, and
    /// may be values that no longer exist here.
    Describe(SourceVariable),
    /// A variable's value. Only between passes that break SSA form and [`crate::optimise::construct_ssa`].
    Get(crate::Variable),
    Set(crate::Variable),
}

impl Op {
    /// Whether its value depends on its operands alone, so that equal ones can be shared.
    pub fn is_pure(self) -> bool {
        match self {
            Self::Load(shape, field) => !shape.is_mutable(field),
            Self::Binary(_) | Self::Compare(_) | Self::Convert | Self::ZeroExtend | Self::Element(_) => true,
            Self::AddressToInteger | Self::Freeze | Self::Float(_) => true,
            _ => false,
        }
    }

    /// Whether it has to stay even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        self.is_barrier()
            || matches!(
                self,
                Self::Store(..)
                    | Self::Check(_)
                    | Self::Assume(_)
                    | Self::Set(_)
                    | Self::RejectIf(_)
                    | Self::Describe(_)
            )
    }

    /// Whether it may read and write any memory. A register access may start or await a DMA transfer.
    pub fn is_barrier(self) -> bool {
        let counts = matches!(self, Self::Retain | Self::Release | Self::Zero(..) | Self::ReleaseContents(..));
        counts
            || matches!(self, Self::Yield | Self::Renew(_))
            || matches!(self, Self::Call(_) | Self::VolatileLoad | Self::VolatileStore(_) | Self::Machine(_))
    }

    pub fn gives_value(self) -> bool {
        use MachineOp::{MaskInterrupts, Semihost, StackPointer};
        !self.has_effect()
            || matches!(
                self,
                Self::Renew(_) | Self::VolatileLoad | Self::Machine(Semihost | MaskInterrupts | StackPointer)
            )
    }

    /// Whether it loads an array's element that a signed 16-bit lane of a vector can hold.
    pub fn loads_lane(self) -> bool {
        let Self::Load(shape, _) = self else { return false };
        shape.class() == ShapeClass::Element
            && shape.field_count() == 1
            && matches!(shape.field(0), Scalar::U8 | Scalar::I8 | Scalar::I16)
    }

    pub fn is_allocation(self) -> bool {
        matches!(self, Self::New(_) | Self::Boxed(_) | Self::NewArray(_) | Self::FrameArray(..))
    }
}
