//! The operations of instructions, and what a call can reach.

use clef_front::diagnostic::Code;
use clef_front::types::Ty;

use crate::{BinaryOp, Condition, Constant, Instance, Part, Scalar, Shape, ShapeClass, SourceVariable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Instance),
    /// The first argument is the code, and the second its closure.
    Indirect(Dispatch),
    /// Code that the board supplies. It keeps no pointer that it is given.
    Hook(Hook),
    /// A C function, whose address is the first argument. It may write through a pointer that it is given, and keeps
    /// none.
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
    /// The nearest number to a signed word that has this many bits. Only for a target that asks for it.
    Saturate {
        signed: bool,
        bits: u8,
    },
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
    /// A [`Op::New`] in the storage that is its first operand, whose earlier object is dead. Only until the optimiser
    /// ends.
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
            Self::AddressToInteger | Self::Freeze | Self::Float(_) | Self::Saturate { .. } => true,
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
