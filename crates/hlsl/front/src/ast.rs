//! The syntax tree. Its nodes live in the compilation's arena, and names in it are unresolved.

use std::cmp::Ordering;

use warpline_diagnostics::Span;

use crate::literal::Literal;

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
    /// The number of its token. Unlike spans, these keep their order through macros and included files.
    pub position: usize,
}

impl<'a> Name<'a> {
    /// A name that no token spells.
    pub fn made_up(text: &'a str, span: Span) -> Self {
        Name { text, span, position: 0 }
    }
}

/// A name such as `x`, `::a::b` or `A<int>::B`.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    pub global: bool,
    pub qualifiers: &'a [Segment<'a>],
    pub last: Segment<'a>,
    pub span: Span,
    /// The orientation that a matrix type named here has by default.
    pub row_major: bool,
}

impl Path<'_> {
    pub fn is_qualified(&self) -> bool {
        self.global || !self.qualifiers.is_empty()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    pub name: Name<'a>,
    pub arguments: Option<&'a [TemplateArgument<'a>]>,
}

/// Also the operand of `sizeof`. A lone name may stand as either; the checker decides.
#[derive(Clone, Copy, Debug)]
pub enum TemplateArgument<'a> {
    Type(&'a TypeName<'a>),
    Value(&'a Expression<'a>),
}

bitflags::bitflags! {
    /// The keywords that may stand before a type.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modifiers: u32 {
        const CONST = 1 << 0;
        const STATIC = 1 << 1;
        const GROUPSHARED = 1 << 2;
        const UNIFORM = 1 << 3;
        const PRECISE = 1 << 4;
        const IN = 1 << 5;
        const OUT = 1 << 6;
        const ROW_MAJOR = 1 << 7;
        const COLUMN_MAJOR = 1 << 8;
        const GLOBALLY_COHERENT = 1 << 9;
        const UNORM = 1 << 10;
        const SNORM = 1 << 11;
        const UNSIGNED = 1 << 12;
        const NO_INTERPOLATION = 1 << 13;
        const NO_PERSPECTIVE = 1 << 14;
        const LINEAR = 1 << 15;
        const CENTROID = 1 << 16;
        const SAMPLE = 1 << 17;
        const EXPORT = 1 << 18;
        /// The primitives of a geometry shader.
        const POINT = 1 << 19;
        const LINE = 1 << 20;
        const TRIANGLE = 1 << 21;
        const LINE_ADJACENCY = 1 << 22;
        const TRIANGLE_ADJACENCY = 1 << 23;
        /// The parameters of a mesh shader.
        const VERTICES = 1 << 24;
        const INDICES = 1 << 25;
        const PRIMITIVES = 1 << 26;
        const PAYLOAD = 1 << 27;
        /// No keywords: `InputPatch` and `OutputPatch` are arrays with these marks.
        const INPUT_PATCH = 1 << 28;
        const OUTPUT_PATCH = 1 << 29;
    }
}

/// The sizes after a name or type, outermost first; `None` for `[]`.
pub type Dimensions<'a> = &'a [Option<Expression<'a>>];

#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub modifiers: Modifiers,
    pub base: BaseType<'a>,
    pub dimensions: Dimensions<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum BaseType<'a> {
    Named(Path<'a>),
    Struct(&'a Struct<'a>),
    Enum(&'a Enum<'a>),
    Auto,
    /// `__decltype(expression)`.
    TypeOf(&'a Expression<'a>),
}

/// `[name(arguments)]` or `[[namespace::name(arguments)]]`.
#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub namespace: Option<&'a str>,
    pub name: Name<'a>,
    pub arguments: &'a [Expression<'a>],
}

/// `register(t3, space1)`. Either part may be missing.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// The class letter in lower case, and the number.
    pub slot: Option<(char, u32)>,
    pub space: Option<u32>,
    pub span: Span,
}

/// What follows a declared name after colons.
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations<'a> {
    pub semantic: Option<Name<'a>>,
    pub registers: &'a [Register],
    /// In bytes.
    pub pack_offset: Option<u32>,
    pub bit_width: Option<&'a Expression<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Declarator<'a> {
    /// Its text is empty for a parameter or bit-field without a name.
    pub name: Path<'a>,
    pub dimensions: Dimensions<'a>,
    pub annotations: Annotations<'a>,
    pub initializer: Option<&'a Expression<'a>>,
}

/// A type and the names declared with it, which may be none, as in `struct S { ... };`.
#[derive(Clone, Copy, Debug)]
pub struct Variables<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub ty: TypeName<'a>,
    pub declarators: &'a [Declarator<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub ty: TypeName<'a>,
    pub declarator: Declarator<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub result: TypeName<'a>,
    /// `operator+` and the like for an operator, and `operator` for a conversion.
    pub name: Path<'a>,
    pub parameters: &'a [Parameter<'a>],
    pub semantic: Option<Name<'a>>,
    pub body: Option<&'a [Statement<'a>]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Struct<'a> {
    pub attributes: &'a [Attribute<'a>],
    /// With arguments for a specialisation of a template.
    pub name: Option<Segment<'a>>,
    pub bases: &'a [Path<'a>],
    /// `None` for a forward declaration.
    pub members: Option<&'a [Declaration<'a>]>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Enum<'a> {
    pub name: Option<Name<'a>>,
    pub scoped: bool,
    pub underlying: Option<TypeName<'a>>,
    pub enumerators: &'a [(Name<'a>, Option<Expression<'a>>)],
}

#[derive(Clone, Copy, Debug)]
pub struct TemplateParameter<'a> {
    pub name: Name<'a>,
    /// `None` for a parameter that is a type.
    pub value_type: Option<TypeName<'a>>,
    pub default: Option<TemplateArgument<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    pub parameters: &'a [TemplateParameter<'a>],
    pub declaration: Declaration<'a>,
    pub span: Span,
}

/// A `cbuffer` or `tbuffer`.
#[derive(Clone, Copy, Debug)]
pub struct ConstantBlock<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub name: Name<'a>,
    pub is_texture_buffer: bool,
    pub registers: &'a [Register],
    pub members: &'a [Declaration<'a>],
}

#[derive(Clone, Copy, Debug)]
pub enum Declaration<'a> {
    Variables(&'a Variables<'a>),
    /// `typedef`, or `using Name = Type`.
    Aliases(&'a Variables<'a>),
    Function(&'a Function<'a>),
    Template(&'a Template<'a>),
    ConstantBlock(&'a ConstantBlock<'a>),
    Namespace(Option<Name<'a>>, &'a [Declaration<'a>]),
    UsingNamespace(&'a Path<'a>),
    Using(&'a Path<'a>),
    StaticAssert(&'a Expression<'a>, &'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Statement<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub kind: StatementKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StatementKind<'a> {
    Block(&'a [Statement<'a>]),
    Declaration(Declaration<'a>),
    Expression(&'a Expression<'a>),
    If(&'a Expression<'a>, &'a Statement<'a>, Option<&'a Statement<'a>>),
    /// `for` and `while`.
    For {
        start: Option<&'a Statement<'a>>,
        condition: Option<&'a Expression<'a>>,
        step: Option<&'a Expression<'a>>,
        body: &'a Statement<'a>,
    },
    DoWhile(&'a Statement<'a>, &'a Expression<'a>),
    Switch(&'a Expression<'a>, &'a [Statement<'a>]),
    /// A `case` label, or `default`.
    Label(Option<&'a Expression<'a>>),
    Break,
    Continue,
    Discard,
    Return(Option<&'a Expression<'a>>),
}

#[derive(Clone, Copy, Debug)]
pub struct Expression<'a> {
    pub kind: ExpressionKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExpressionKind<'a> {
    Literal(Literal),
    String(&'a str),
    Name(&'a Path<'a>),
    This,
    Unary(UnaryOperator, &'a Expression<'a>),
    /// `++` or `--`, as `Add` or `Subtract`.
    Step {
        operator: BinaryOperator,
        postfix: bool,
        target: &'a Expression<'a>,
    },
    Binary(BinaryOperator, &'a Expression<'a>, &'a Expression<'a>),
    Assign(Option<BinaryOperator>, &'a Expression<'a>, &'a Expression<'a>),
    Conditional(&'a Expression<'a>, &'a Expression<'a>, &'a Expression<'a>),
    Comma(&'a Expression<'a>, &'a Expression<'a>),
    Call(&'a Expression<'a>, &'a [Expression<'a>]),
    Index(&'a Expression<'a>, &'a Expression<'a>),
    Member(&'a Expression<'a>, &'a Path<'a>),
    Cast(&'a TypeName<'a>, &'a Expression<'a>),
    /// A constructor whose type is more than a name, as in `unsigned int(x)`.
    Construct(&'a TypeName<'a>, &'a [Expression<'a>]),
    SizeOf(TemplateArgument<'a>),
    List(&'a [Expression<'a>]),
    /// A declaration that stands as a condition, as in `if (int x = f())`.
    Declared(&'a Variables<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Plus,
    Negate,
    Not,
    Complement,
}

impl UnaryOperator {
    const SPELLINGS: [(&str, Self); 4] =
        [("+", Self::Plus), ("-", Self::Negate), ("!", Self::Not), ("~", Self::Complement)];

    pub fn parse(text: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|row| row.0 == text).map(|row| row.1)
    }

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl BinaryOperator {
    /// In the order of the variants, with the precedence.
    const SPELLINGS: [(&str, Self, u8); 18] = [
        ("||", Self::Or, 0),
        ("&&", Self::And, 1),
        ("|", Self::BitOr, 2),
        ("^", Self::BitXor, 3),
        ("&", Self::BitAnd, 4),
        ("==", Self::Equal, 5),
        ("!=", Self::NotEqual, 5),
        ("<", Self::Less, 6),
        ("<=", Self::LessEqual, 6),
        (">", Self::Greater, 6),
        (">=", Self::GreaterEqual, 6),
        ("<<", Self::ShiftLeft, 7),
        (">>", Self::ShiftRight, 7),
        ("+", Self::Add, 8),
        ("-", Self::Subtract, 8),
        ("*", Self::Multiply, 9),
        ("/", Self::Divide, 9),
        ("%", Self::Remainder, 9),
    ];

    pub fn parse(text: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|row| row.0 == text).map(|row| row.1)
    }

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS[self as usize].0
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        Self::SPELLINGS[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 5 | 6)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor)
    }

    /// The result of this comparison for operands in the given order; `None` if one is a NaN.
    pub fn holds_for(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else { return self == Self::NotEqual };
        match self {
            Self::Equal => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::LessEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterEqual => order.is_ge(),
            _ => order.is_ne(),
        }
    }
}
