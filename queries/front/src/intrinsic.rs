//! Operations that the library declares and the compiler supplies.

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The library binds one to a name and a type with `[<Intrinsic("Add")>]`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($(#[$doc])* $name,)*
        }

        impl Intrinsic {
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

intrinsics! {
    Add,
    /// Traps where integers overflow, and is `Add` for every other type.
    AddChecked, Subtract, Multiply, Divide, Remainder, Negate,
    And, Or, Xor, Complement, ShiftLeft, ShiftRight, Not,
    Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Compare,
    /// Equality and comparison of one level of a tuple, record or union.
    EqualParts, CompareParts,
    /// `Compare`, with a type that tells what a NaN does.
    CompareIn,
    /// One level of a value, as the tree that `%A` lays out.
    DescribeParts,
    HashParts, IsFloat,
    SquareRoot,
    /// Yields from the state machine of a task.
    Suspend,
    /// The same bits as another type, cut or extended with zeros.
    BitCast,
    /// Between numbers, enums and characters, or from a string; the result's type decides.
    Convert,
    Zero, One,
    /// A valid value of any type, for where .NET gives a null.
    Placeholder,
    /// The value whose bits are all zero.
    Default, Ignore, PipeRight, PipeLeft, Trap,
    /// An array whose elements have no value yet.
    Allocate,
    /// Part of a byte array as a string, without a copy or a check.
    View,
    /// An array that is full of finished text, as a string.
    Freeze,
    /// Elements without a bounds check.
    UncheckedGet, UncheckedSet,
    ToText, Write, WriteLine, WriteError, WriteErrorLine,
    /// These take a format, which inference checks and expands.
    Printf, PrintfLine, PrintfError, PrintfErrorLine, Sprintf, TrapFormat,
    VolatileRead, VolatileWrite, AddressOf, Semihost, WaitForInterrupt, Nop, Enter,
    MaskInterrupts, RestoreInterrupts, DataBarrier, MemoryBarrier, InstructionBarrier, StackPointer, SetStackPointer,
    DataLoad, DataStart, DataEnd, ZeroedEnd, RegionStart, RegionEnd, StackLimit, StackTop,
    /// The bytes of the file that a literal names.
    Asset,
    /// The body of a function that is marked `[<FromBoard("Gpio.Set")>]`.
    FromBoard,
    /// Compile errors with a text's message and hint, where a condition is known to hold.
    RejectAccessIf, RejectOnBoardIf,
    /// The body of a function that is marked `[<FidelityExtern>]`.
    Extern,
    /// `FnPtr.fromSymbol`, `ofFunction` and `invoke`.
    Import, Callback, Invoke,
    /// What a `nativeptr` points to, in the layout of C.
    NativeRead, NativeWrite, NativeSize,
    /// An array of a length, whose pointer lies at an address.
    NativeArray,
    IsHost, IsForSpeed, HasObjects, IsTesting, RunTest,
    Exit, RunInitialisers, RunMain, HasFaultHandler, RunFaultHandler,
}

impl Intrinsic {
    /// For a member of the `printf` family, what it does with the finished text.
    pub(crate) fn consumer_of_format(self) -> Option<Self> {
        Some(match self {
            Self::Printf => Self::Write,
            Self::PrintfLine => Self::WriteLine,
            Self::PrintfError => Self::WriteError,
            Self::PrintfErrorLine => Self::WriteErrorLine,
            Self::Sprintf => Self::ToText,
            Self::TrapFormat => Self::Trap,
            _ => return None,
        })
    }
}
