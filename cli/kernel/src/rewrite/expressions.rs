//! Prints expressions, with only the parentheses that they need: compilers limit the depth of those.

use super::Pass;
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::{Expression, Initializer, Program, Scalar, Type, TypeKind, TypeQuery};

/// The precedence of an argument, or of the value in an assignment or a declaration.
pub const ASSIGNMENT: u8 = 1;
/// The precedence of the operand of a prefix operator or a cast.
pub const PREFIX: u8 = 13;
/// The precedence of what a subscript or a member follows.
pub const POSTFIX: u8 = 14;

fn precedence(expression: &Expression) -> u8 {
    match &expression.kind {
        Kind::Comma(..) => 0,
        Kind::Assign(..) => ASSIGNMENT,
        Kind::Conditional(..) => 2,
        Kind::Binary(operator, ..) => operator.precedence(),
        Kind::Step { is_prefix: false, .. } => POSTFIX,
        Kind::Unary(..)
        | Kind::Dereference(_)
        | Kind::AddressOf(_)
        | Kind::Step { .. }
        | Kind::Cast(_)
        | Kind::VectorLiteral(_)
        | Kind::CompoundLiteral(_)
        | Kind::Query(..) => PREFIX,
        _ => POSTFIX,
    }
}

/// The text of an expression, in parentheses if its precedence is below `least`.
pub fn enclosed(text: String, expression: &Expression, least: u8) -> String {
    if precedence(expression) < least { format!("({text})") } else { text }
}

/// The pass's text for a value where at least a precedence is needed.
pub fn operand<'p>(pass: &mut impl Pass<'p>, expression: &Expression, least: u8) -> String {
    enclosed(pass.expression(expression), expression, least)
}

fn target_operand<'p>(pass: &mut impl Pass<'p>, lvalue: &Expression, least: u8) -> String {
    let text = if lvalue.is_lvalue() { pass.target(lvalue) } else { pass.expression(lvalue) };
    enclosed(text, lvalue, least)
}

/// The pass's text for each argument of a call.
pub fn arguments<'p>(pass: &mut impl Pass<'p>, all: &[Expression]) -> Vec<String> {
    all.iter().map(|it| operand(pass, it, ASSIGNMENT)).collect()
}

/// The default of [`Pass::target`]. It also prints the elements and members of values.
pub fn target<'p>(pass: &mut impl Pass<'p>, lvalue: &Expression) -> String {
    let program = pass.program();
    match &lvalue.kind {
        Kind::Variable(id) => program[*id].name.to_string(),
        Kind::Dereference(pointer) => format!("*{}", operand(pass, pointer, PREFIX)),
        Kind::Index(base, index) => {
            let base = if base.ty.is_pointer() {
                operand(pass, base, POSTFIX)
            } else {
                target_operand(pass, base, POSTFIX)
            };
            format!("{base}[{}]", pass.expression(index))
        }
        Kind::Member(base, index) => {
            let TypeKind::Record(id) = base.ty.kind else {
                unreachable!("only records have members")
            };
            let name = program.field_name(id, *index as usize);
            match &base.kind {
                Kind::Dereference(pointer) => {
                    format!("{}->{name}", operand(pass, pointer, POSTFIX))
                }
                _ => format!("{}.{name}", target_operand(pass, base, POSTFIX)),
            }
        }
        Kind::Swizzle(base, name) => format!("{}.{name}", target_operand(pass, base, POSTFIX)),
        _ => value(pass, lvalue),
    }
}

/// The default of [`Pass::expression`].
pub fn value<'p>(pass: &mut impl Pass<'p>, expression: &Expression) -> String {
    let program = pass.program();
    let own_type = || program.declare(&expression.ty, "");
    match &expression.kind {
        Kind::Variable(_)
        | Kind::Dereference(_)
        | Kind::Index(..)
        | Kind::Member(..)
        | Kind::Swizzle(..) => target(pass, expression),
        Kind::Literal(text) | Kind::Predefined(text) => text.to_string(),
        Kind::Enumerator(_, value @ 0..) if expression.ty == Scalar::Int.into() => {
            value.to_string()
        }
        Kind::Enumerator(_, value) => format!("(({}){:#x}ul)", own_type(), *value as u64),
        Kind::Unary(operator, inner) => {
            let inner = operand(pass, inner, PREFIX);
            format!(
                "{}{}{inner}",
                operator.symbol(),
                if inner.starts_with(['+', '-']) { " " } else { "" }
            )
        }
        Kind::AddressOf(inner) => format!("&{}", target_operand(pass, inner, PREFIX)),
        Kind::Step { target, is_increment, is_prefix } => {
            let (symbol, target) =
                (if *is_increment { "++" } else { "--" }, target_operand(pass, target, POSTFIX));
            if *is_prefix { format!("{symbol}{target}") } else { target + symbol }
        }
        Kind::Binary(operator, left, right) => {
            let left = operand(pass, left, operator.precedence());
            left + " " + operator.symbol() + " " + &operand(pass, right, operator.precedence() + 1)
        }
        Kind::Assign(operator, target, value) => {
            let (target, symbol) =
                (target_operand(pass, target, PREFIX), operator.map_or("", |it| it.symbol()));
            format!("{target} {symbol}= {}", operand(pass, value, ASSIGNMENT))
        }
        Kind::Conditional(test, yes, no) => {
            format!(
                "{} ? {} : {}",
                operand(pass, test, 3),
                operand(pass, yes, ASSIGNMENT),
                operand(pass, no, 2)
            )
        }
        Kind::Comma(left, right) => {
            pass.expression(left) + ", " + &operand(pass, right, ASSIGNMENT)
        }
        Kind::Cast(inner) if expression.ty.is_vector() => {
            format!("({})({})", own_type(), operand(pass, inner, ASSIGNMENT))
        }
        Kind::Cast(inner) => format!("({}){}", own_type(), operand(pass, inner, PREFIX)),
        Kind::VectorLiteral(all) => {
            format!("({})({})", own_type(), arguments(pass, all).join(", "))
        }
        Kind::CompoundLiteral(inner) => {
            let text = pass.initializer(inner, &expression.ty);
            let is_bare = matches!(**inner, Initializer::Value(_));
            format!("({}){}", own_type(), if is_bare { format!("{{{text}}}") } else { text })
        }
        Kind::Call(id, all) => {
            let mut all = arguments(pass, all);
            if !program[*id].is_external() {
                all.extend(pass.extra_arguments(expression));
            }
            format!("{}({})", program[*id].name, all.join(", "))
        }
        Kind::BuiltinCall(name, all) => format!("{name}({})", arguments(pass, all).join(", ")),
        Kind::Query(query, ty) => {
            let name = match query {
                TypeQuery::Size => "sizeof",
                TypeQuery::Alignment => "__alignof__",
                TypeQuery::VectorStep => "vec_step",
            };
            format!("{name}({})", program.declare(ty, ""))
        }
        Kind::Statements(all) => {
            format!("({{\n{}}})", all.iter().map(|it| pass.statement(it)).collect::<String>())
        }
    }
}

/// The default of [`Pass::initializer`].
pub fn initializer<'p>(pass: &mut impl Pass<'p>, initializer: &Initializer, ty: &Type) -> String {
    let program = pass.program();
    let entries = match initializer {
        Initializer::Value(value) => return operand(pass, value, ASSIGNMENT),
        Initializer::Components(all) => return format!("{{{}}}", arguments(pass, all).join(", ")),
        Initializer::List(entries) => entries,
    };
    let entry = |(position, (index, inner)): (u64, &(u64, Initializer))| {
        let (designator, member) = match &ty.kind {
            TypeKind::Record(id) => (
                format!(".{} = ", program.field_name(*id, *index as usize)),
                &program[*id].fields[*index as usize].ty,
            ),
            _ => (
                if position == *index { String::new() } else { format!("[{index}] = ") },
                ty.pointee().unwrap_or(ty),
            ),
        };
        designator + &pass.initializer(inner, member)
    };
    format!("{{{}}}", (0..).zip(entries).map(entry).collect::<Vec<_>>().join(", "))
}

/// Prints names of types and enumerators as the source has them.
struct ForPeople<'p>(&'p Program);

impl<'p> Pass<'p> for ForPeople<'p> {
    fn program(&self) -> &'p Program {
        self.0
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match &expression.kind {
            Kind::Enumerator(name, _) => name.to_string(),
            Kind::Cast(inner) if !expression.ty.is_vector() => {
                format!("({}){}", self.0.describe(&expression.ty), operand(self, inner, PREFIX))
            }
            Kind::Query(TypeQuery::Size, ty) => format!("sizeof({})", self.0.describe(ty)),
            _ => value(self, expression),
        }
    }
}

impl Program {
    /// An expression for a message, with its macros expanded.
    pub fn quote(&self, expression: &Expression) -> String {
        ForPeople(self).expression(expression).replace('\n', " ")
    }

    /// Declares a variable that can hold the value of an expression, even if only the driver knows its type.
    pub fn declare_for(&self, expression: &Expression, name: &str) -> String {
        if !expression.ty.is_unknown() {
            return self.declare(&expression.ty.value(), name);
        }
        // The comma makes it a value, without qualifiers. The operand of `typeof` is not evaluated.
        format!(
            "__typeof__(((void)0, {})) {name}",
            operand(&mut WithoutCalls(self), expression, ASSIGNMENT)
        )
    }
}

/// Prints an expression of the same type in which no function of the program is called, since those may have
/// extra parameters.
struct WithoutCalls<'p>(&'p Program);

impl<'p> Pass<'p> for WithoutCalls<'p> {
    fn program(&self) -> &'p Program {
        self.0
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match expression.kind {
            Kind::Call(..) if expression.ty.kind == TypeKind::Void => "((void)0)".into(),
            Kind::Call(..) => format!("(*({})0)", self.0.declare(&expression.ty.pointer(), "")),
            _ => value(self, expression),
        }
    }
}
