//! Functions, statements and expressions. Implicit conversions have no nodes.

use super::{Place, Type, TypeKind, Unreadable};
use std::num::NonZeroU32;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// With its position.
    Parameter(u32),
    /// It is declared in a function, in the address space of its type.
    Block,
    /// It is declared in a function, and `static`.
    Static,
    /// It is declared outside functions.
    Program,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for a parameter without a name.
    pub name: Arc<str>,
    /// It has an address space. A parameter that is declared as an array is a pointer.
    pub ty: Type,
    pub storage: Storage,
    /// From an `aligned` attribute.
    pub alignment: Option<u32>,
    /// Of a variable outside functions. Others have theirs in their [`StatementKind::Declaration`].
    pub initializer: Option<Initializer>,
    /// The value of a constant integer.
    pub constant: Option<i128>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Body {
    /// It is only declared: the driver or another unit has it.
    External,
    Statements(Vec<Statement>),
    Unreadable(Unreadable),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub result: Type,
    pub parameters: Vec<VariableId>,
    pub is_kernel: bool,
    pub is_inline: bool,
    /// Each as it is to be spelt within `__attribute__(( ))`.
    pub attributes: Vec<Arc<str>>,
    pub required_work_group_size: Option<[u64; 3]>,
    /// The literal of an `asm` label.
    pub symbol: Option<Arc<str>>,
    /// The pragma for contraction that is in effect where it is defined.
    pub contraction: Option<Arc<str>>,
    pub body: Body,
    pub place: Place,
    /// Of its closing brace.
    pub end: Place,
}

impl Function {
    /// Empty unless its body was read.
    pub fn statements(&self) -> &[Statement] {
        if let Body::Statements(all) = &self.body { all } else { &[] }
    }

    pub fn is_external(&self) -> bool {
        matches!(self.body, Body::External)
    }
}

#[derive(Clone, Debug)]
pub enum Initializer {
    /// It may be a string literal for an array.
    Value(Expression),
    /// The elements or fields that are given, by their ascending indices. Omitted braces are restored.
    List(Vec<(u64, Initializer)>),
    /// A vector in braces.
    Components(Vec<Expression>),
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Of its first token.
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Expression(Expression),
    /// Of one variable. `int a, b;` is two statements.
    Declaration(VariableId, Option<Initializer>),
    /// An empty statement is an empty block.
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    Switch(Expression, Box<Statement>),
    /// A label of a `switch`, which is `default` without a value. Labels stand before their statements.
    Case(Option<Expression>),
    Label(Arc<str>),
    Goto(Arc<str>),
    Break,
    Continue,
    Return(Option<Expression>),
    Assembly(Box<Assembly>),
    /// A whole line.
    Pragma(Arc<str>),
}

/// A `for`, a `while` or a `do`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub start: Vec<Statement>,
    pub condition: Option<Expression>,
    pub step: Option<Expression>,
    pub body: Statement,
    /// It is a `do`.
    pub tests_last: bool,
    /// Pragmas and attributes, such as `#pragma unroll`.
    pub hints: Vec<Arc<str>>,
}

/// An `asm` statement. Each operand has its constraint, as it is spelt.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub is_volatile: bool,
    pub template: Arc<str>,
    /// It has no colon, so `%` means nothing in the template.
    pub is_basic: bool,
    pub outputs: Vec<(Arc<str>, Expression)>,
    pub inputs: Vec<(Arc<str>, Expression)>,
    pub clobbers: Vec<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    /// That of an lvalue has its address space and qualifiers, and may be an array.
    pub ty: Type,
    /// Of its operator, or of its name.
    pub place: Place,
    /// The macro in which that token is spelt. See [`super::Program::macro_of`].
    pub from_macro: Option<NonZeroU32>,
    /// The levels of the tree from here down.
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    /// A number, a character or a string, as it is spelt.
    Literal(Arc<str>),
    Enumerator(Arc<str>, i64),
    Variable(VariableId),
    /// A name that the program does not declare, such as `FLT_MAX`.
    Predefined(Arc<str>),
    Unary(UnaryOperator, Box<Expression>),
    Dereference(Box<Expression>),
    AddressOf(Box<Expression>),
    /// `++` or `--`.
    Step {
        target: Box<Expression>,
        is_increment: bool,
        is_prefix: bool,
    },
    Binary(BinaryOperator, Box<Expression>, Box<Expression>),
    /// With the operator of a compound assignment.
    Assign(Option<BinaryOperator>, Box<Expression>, Box<Expression>),
    Conditional(Box<Expression>, Box<Expression>, Box<Expression>),
    Comma(Box<Expression>, Box<Expression>),
    /// To the expression's type.
    Cast(Box<Expression>),
    /// With more than one operand.
    VectorLiteral(Vec<Expression>),
    CompoundLiteral(Box<Initializer>),
    Call(FunctionId, Vec<Expression>),
    /// Of a function that the program does not declare.
    BuiltinCall(Arc<str>, Vec<Expression>),
    /// The first operand is a pointer, an array or a vector.
    Index(Box<Expression>, Box<Expression>),
    /// With the field's index. `p->x` is a member of `*p`.
    Member(Box<Expression>, u32),
    /// With what follows the dot.
    Swizzle(Box<Expression>, Arc<str>),
    Query(TypeQuery, Box<Type>),
    /// GNU C's `({ ... })`.
    Statements(Vec<Statement>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeQuery {
    Size,
    Alignment,
    VectorStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Plus,
    Negate,
    Not,
    Complement,
}

impl UnaryOperator {
    pub const ALL: [Self; 4] = [Self::Plus, Self::Negate, Self::Not, Self::Complement];

    pub fn symbol(self) -> &'static str {
        ["+", "-", "!", "~"][self as usize]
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
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Each binary operator with its symbol and its precedence.
const BINARY: [(BinaryOperator, &str, u8); 18] = {
    use BinaryOperator::*;
    [
        (Or, "||", 3),
        (And, "&&", 4),
        (BitOr, "|", 5),
        (BitXor, "^", 6),
        (BitAnd, "&", 7),
        (Equal, "==", 8),
        (NotEqual, "!=", 8),
        (Less, "<", 9),
        (Greater, ">", 9),
        (LessOrEqual, "<=", 9),
        (GreaterOrEqual, ">=", 9),
        (ShiftLeft, "<<", 10),
        (ShiftRight, ">>", 10),
        (Add, "+", 11),
        (Subtract, "-", 11),
        (Multiply, "*", 12),
        (Divide, "/", 12),
        (Remainder, "%", 12),
    ]
};

impl BinaryOperator {
    pub fn of(symbol: &str) -> Option<Self> {
        let is_operator = symbol.len() <= 2 && symbol.starts_with(|c| "|&^=!<>+-*/%".contains(c));
        is_operator.then(|| BINARY.iter().find(|it| it.1 == symbol))?.map(|it| it.0)
    }

    pub fn symbol(self) -> &'static str {
        BINARY[self as usize].1
    }

    /// From 3. The comma has 0, assignment 1 and the conditional operator 2.
    pub fn precedence(self) -> u8 {
        BINARY[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 8 | 9)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::Or | Self::And)
    }
}

impl Expression {
    /// A node at the place of this one, for a pass to print.
    pub fn derived(&self, kind: ExpressionKind, ty: Type) -> Self {
        Self { kind, ty, ..*self }
    }

    /// Whether it names an object, or components of one.
    pub fn is_lvalue(&self) -> bool {
        match &self.kind {
            ExpressionKind::Variable(_) | ExpressionKind::Dereference(_) => true,
            ExpressionKind::Index(base, _) => {
                matches!(base.ty.kind, TypeKind::Pointer(_)) || base.is_lvalue()
            }
            ExpressionKind::Member(base, _) | ExpressionKind::Swizzle(base, _) => base.is_lvalue(),
            _ => false,
        }
    }
}
