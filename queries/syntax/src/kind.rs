//! The kinds of tokens and nodes.

macro_rules! syntax_kinds {
    (keywords { $($keyword:ident = $word:literal,)* } punctuation { $($mark:ident = $text:literal,)* } $($(#[$doc:meta])* $other:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind {
            $($keyword,)*
            $($mark,)*
            $($(#[$doc])* $other,)*
        }

        impl SyntaxKind {
            const ALL: &[SyntaxKind] = &[$(Self::$keyword,)* $(Self::$mark,)* $(Self::$other,)*];

            pub(crate) fn keyword(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$keyword),)*
                    _ => None,
                }
            }

            /// The text of a keyword or punctuation mark.
            pub fn fixed_text(self) -> Option<&'static str> {
                match self {
                    $(Self::$keyword => Some($word),)*
                    $(Self::$mark => Some($text),)*
                    _ => None,
                }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, $(Self::$keyword)|*)
            }
        }
    };
}

syntax_kinds! {
    keywords {
        AbstractKw = "abstract", AndKw = "and", AsKw = "as", AssertKw = "assert", BeginKw = "begin", ClassKw = "class",
        DefaultKw = "default", DelegateKw = "delegate", DoKw = "do", DoneKw = "done", DowncastKw = "downcast",
        DowntoKw = "downto", ElifKw = "elif", ElseKw = "else", EndKw = "end", ExceptionKw = "exception",
        ExternKw = "extern", FalseKw = "false", FinallyKw = "finally", ForKw = "for", FunKw = "fun",
        FunctionKw = "function", IfKw = "if", InKw = "in", InheritKw = "inherit", InlineKw = "inline",
        InterfaceKw = "interface", InternalKw = "internal", LazyKw = "lazy", LetKw = "let", MatchKw = "match",
        MemberKw = "member", ModuleKw = "module", MutableKw = "mutable", NamespaceKw = "namespace", NewKw = "new",
        NullKw = "null", OfKw = "of", OpenKw = "open", OrKw = "or", OverrideKw = "override", PrivateKw = "private",
        PublicKw = "public", RecKw = "rec", ReturnKw = "return", StaticKw = "static", StructKw = "struct",
        ThenKw = "then", ToKw = "to", TrueKw = "true", TryKw = "try", TypeKw = "type", UpcastKw = "upcast",
        UseKw = "use", ValKw = "val", WhenKw = "when", WhileKw = "while", WithKw = "with", YieldKw = "yield",
        AndBang = "and!", DoBang = "do!", LetBang = "let!", MatchBang = "match!", ReturnBang = "return!",
        UseBang = "use!", WhileBang = "while!", YieldBang = "yield!",
    }
    punctuation {
        LParen = "(", RParen = ")", LBracket = "[", RBracket = "]", LBrace = "{", RBrace = "}", LArray = "[|",
        RArray = "|]", LAttribute = "[<", RAttribute = ">]", LAnonymous = "{|", RAnonymous = "|}", LQuote = "<@",
        RQuote = "@>", LAngle = "<", RAngle = ">", Comma = ",", Semicolon = ";", Dot = ".", DotDot = "..", Colon = ":",
        ColonColon = "::", Arrow = "->", LeftArrow = "<-", Bar = "|", Equals = "=", Underscore = "_", Hash = "#",
        Question = "?",
    }

    // Trivia.
    Whitespace, Comment, Directive,

    // Tokens with text of their own.
    Ident, TypeVariable, Operator, Integer, Float, Char, Text, Unknown,

    // The pieces of `$"a{x:d}b{y}c"`: start, format, middle and end. A string without holes is whole.
    InterpolationStart, InterpolationFormat, InterpolationMiddle, InterpolationEnd, InterpolationWhole,

    // What the parser sees at the end of the file, and in place of a token that is left of the current block.
    Eof, Offside,

    // Declarations.
    File, Error, ModuleHeader, NamespaceHeader, ModuleDecl, ModuleAlias, OpenDecl, LetGroup, Binding, DoDecl,
    ExceptionDecl, ExternDecl, Attributes, Attribute, Path, Name, TypeParameters, Constraints, Constraint, ReturnType,

    // Type definitions.
    TypeGroup, TypeDecl, RecordRepr, FieldDecl, UnionRepr, CaseDecl, CaseField, Abbreviation, Constructor, Members,
    Member, Accessor, InterfaceImpl, Inherit,

    // Types.
    NamedType, PostfixType, ArrayType, TupleType, StructType, FunctionType, VariableType, WildcardType, ParenType,
    FlexibleType, AnonymousRecordType, LabelledType, MeasureType, TypeArguments,

    // Patterns.
    WildcardPat, LiteralPat, NamePat, TuplePat, StructPat, ParenPat, TypedPat, OrPat, AndPat, AsPat, ConsPat, ListPat,
    ArrayPat, RecordPat, FieldPat, TypeTestPat, OptionalPat,

    // Expressions.
    Block, LiteralExpr, InterpolatedExpr, Hole, NameExpr, ParenExpr, TupleExpr, StructExpr, ListExpr, ArrayExpr,
    RecordExpr, AnonymousRecordExpr, CopySource, FieldInit, BracedExpr, ObjectExpr, QuoteExpr, ApplyExpr, TypeApplyExpr,
    FieldExpr, IndexExpr, ShorthandLambda, PrefixExpr, BinaryExpr, AssignExpr, RangeExpr, TypedExpr, CastExpr, IfExpr,
    MatchExpr, FunctionExpr, Arm, Guard, LambdaExpr, WhileExpr, ForInExpr, ForToExpr, TryExpr, KeywordExpr, NewExpr,
    TraitCallExpr,
}

impl SyntaxKind {
    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Whitespace | Self::Comment | Self::Directive)
    }

    pub(crate) fn may_span_lines(self) -> bool {
        self as u16 >= Self::Whitespace as u16 && self != Self::Ident
    }

    pub fn is_type(self) -> bool {
        (Self::NamedType as u16..=Self::MeasureType as u16).contains(&(self as u16))
    }

    pub fn is_pattern(self) -> bool {
        (Self::WildcardPat as u16..=Self::OptionalPat as u16).contains(&(self as u16))
    }

    pub(crate) fn from_raw(raw: rowan::SyntaxKind) -> Self {
        Self::ALL[usize::from(raw.0)]
    }

    pub(crate) fn to_raw(self) -> rowan::SyntaxKind {
        rowan::SyntaxKind(self as u16)
    }
}
