//! Rewrites arithmetic that can make a NaN or an infinity, or is undefined for some operands.

use super::pass::Sanitizer;
use super::sites::{self, Operation};
use super::survey;
use crate::rewrite::expressions::{self, enclosed};
use crate::syntax::BinaryOperator::{Add, Divide, Multiply, Remainder, Subtract};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::builtins::Effect;
use crate::syntax::*;
use collector::sanitizer::Check;

/// They make no NaN or infinity that they were not given, or are meant to.
const HARMLESS: &str = "fabs fmin fmax min max clamp floor ceil round trunc rint copysign sign step select bitselect \
    shuffle shuffle2 nan maxmag minmag";

/// A fault has room for the values of so many operands.
const SHOWN_OPERANDS: usize = 3;

/// A value in a variable.
struct Operand {
    name: String,
    text: String,
    scalar: Scalar,
    components: u8,
}

impl Operand {
    fn component(&self, index: &str) -> String {
        if self.components == 1 { self.name.clone() } else { format!("{}[{index}]", self.name) }
    }

    fn bits(&self, index: &str) -> String {
        match self.scalar.is_floating() {
            true => format!(
                "as_{}({})",
                Scalar::integer(self.scalar.size(), true).name(),
                self.component(index)
            ),
            false => format!("(ulong){}", self.component(index)),
        }
    }

    /// The bits of the sign, and those of an infinity.
    fn masks(&self) -> (u64, u64) {
        match self.scalar {
            Scalar::Half => (1 << 15, 0x7c00),
            Scalar::Float => (1 << 31, 0x7f80_0000),
            _ => (1 << 63, 0x7ff << 52),
        }
    }

    fn class(&self, index: &str) -> String {
        format!(
            "__ct_class({}, {:#x}ul, {:#x}ul)",
            self.bits(index),
            self.masks().0,
            self.masks().1
        )
    }
}

/// The operands of an operation, and the statements that evaluate them.
#[derive(Default)]
struct Operands {
    code: String,
    all: Vec<Operand>,
}

impl Sanitizer<'_> {
    fn result_type(&self, operator: BinaryOperator, left: &Type, right: &Type) -> Type {
        typing::binary(operator, left, right, &self.program.dialect)
    }

    pub fn checks_operation(
        &self,
        operator: BinaryOperator,
        left: &Type,
        right: &Expression,
    ) -> bool {
        match self.result_type(operator, left, &right.ty).as_numbers() {
            Some((scalar, _)) if scalar.is_floating() => {
                self.checks.has(Check::Nan)
                    && matches!(operator, Add | Subtract | Multiply | Divide)
            }
            Some((scalar, _)) if scalar.size() <= 8 && matches!(operator, Divide | Remainder) => {
                self.checks.has(Check::UndefinedArithmetic)
                    && self.program.integer_value(right).is_none_or(|it| it == 0 || it == -1)
            }
            _ => false,
        }
    }

    /// Evaluates an operand as a type, and returns its name. A literal stays as it is.
    fn operand(&mut self, operand: &Expression, ty: &Type, operands: &mut Operands) -> String {
        match (&operand.kind, ty.as_numbers()) {
            (Kind::Literal(text), _) if ty.is_floating() || operand.ty == *ty => text.to_string(),
            (_, None) => self.hoist(operand, &mut operands.code),
            (_, Some((scalar, components))) => {
                let name = self.hoist_as(ty, operand, &mut operands.code);
                operands.all.push(Operand {
                    name: name.clone(),
                    text: sites::quote(self.program, operand),
                    scalar,
                    components,
                });
                name
            }
        }
    }

    /// Sums and products stay one expression, in which the compiler may fuse them as it would have.
    fn term(&mut self, term: &Expression, least: u8, operands: &mut Operands) -> String {
        let text = match &term.kind {
            Kind::Binary(operator @ (Add | Subtract | Multiply), left, right)
                if term.ty.is_floating() =>
            {
                self.terms(*operator, left, right, operands)
            }
            Kind::Unary(UnaryOperator::Negate, inner) if term.ty.is_floating() => {
                format!("- {}", self.term(inner, expressions::PREFIX, operands))
            }
            _ => return self.operand(term, &term.ty.value(), operands),
        };
        enclosed(text, term, least)
    }

    fn terms(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
        operands: &mut Operands,
    ) -> String {
        let left = self.term(left, operator.precedence(), operands);
        left + " "
            + operator.symbol()
            + " "
            + &self.term(right, operator.precedence() + 1, operands)
    }

    /// Numbers an operation's site, and gives the values of the operands that its fault shows.
    fn arithmetic_site(
        &mut self,
        whole: &Expression,
        scalar: Scalar,
        operands: &[Operand],
    ) -> (usize, String) {
        // The old value in a compound assignment is in a variable of ours.
        let text = |it: &Operand| match &whole.kind {
            Kind::Assign(_, target, _) if std::ptr::eq(it, &operands[0]) => {
                sites::quote(self.program, target)
            }
            _ => it.text.clone(),
        };
        let shown: Vec<_> = operands
            .iter()
            .filter(|it| !text(it).starts_with("__ct_"))
            .take(SHOWN_OPERANDS)
            .collect();
        let described = shown.iter().map(|it| (text(it), it.scalar)).collect();
        let value = |at: usize| {
            shown.get(at).map_or("0".into(), |it| it.bits(&format!("__ct_i % {}", it.components)))
        };
        (
            self.site(whole, Operation::Arithmetic(scalar, described)),
            (0..SHOWN_OPERANDS).map(value).collect::<Vec<_>>().join(", "),
        )
    }

    /// Reports a result that is further from finite than all its operands.
    fn finite(
        &mut self,
        whole: &Expression,
        ty: &Type,
        value: String,
        operands: Operands,
        mixes_components: bool,
    ) -> Option<String> {
        let ((scalar, components), name) = (ty.as_numbers()?, self.name());
        let mut code = format!("{}{} = {value}; ", operands.code, self.program.declare(ty, &name));
        let mut result = Operand { name: name.clone(), text: String::new(), scalar, components };
        if self.program.dialect.assumes_finite {
            result.name = self.name();
            code += &format!("volatile {} = {name}; ", self.program.declare(ty, &result.name));
        }
        let classes = operands.all.iter().filter(|it| it.scalar.is_floating()).flat_map(|it| {
            match mixes_components || it.components != components {
                true => (0..it.components).map(|at| it.class(&at.to_string())).collect(),
                false => vec![it.class("__ct_i")],
            }
        });
        let worst: String =
            classes.map(|it| format!("__ct_worst = __ct_worse(__ct_worst, {it}); ")).collect();
        let (site, values) = self.arithmetic_site(whole, scalar, &operands.all);
        let infinity = format!("{:#x}u", result.masks().1);
        let is_finite =
            |at: u8| format!("(({} & {infinity}) != {infinity})", result.bits(&at.to_string()));
        let test = format!("!({})", (0..components).map(is_finite).collect::<Vec<_>>().join(" & "));
        Some(format!(
            "({{ {code}if (__builtin_expect({test}, 0)) __CT_EACH_COMPONENT({components}) {{ uint __ct_worst = 0; {worst}\
             if ({} > __ct_worst) {{ __CT_REPORT({site}, __CT_NOT_FINITE + __ct_worst, {}, {values}); break; }} }} {name}; }})",
            result.class("__ct_i"),
            result.bits("__ct_i")
        ))
    }

    /// Reports the components for which `is_bad` holds, and then runs `repair`.
    fn undefined(
        &mut self,
        whole: &Expression,
        kind: &str,
        operands: &[Operand],
        is_bad: &str,
        repair: &str,
    ) -> String {
        let (site, values) = self.arithmetic_site(whole, operands[0].scalar, operands);
        let components = operands[0].components;
        format!(
            "for (int __ct_i = 0; __ct_i < {components}; __ct_i++) if (__builtin_expect({is_bad}, 0)) {{ __CT_REPORT({site}, {kind}, 0, {values}); {repair}}} "
        )
    }

    /// Evaluates operands as one type of integers, each in a variable.
    fn integers(&mut self, all: &[&Expression], ty: &Type) -> Option<Operands> {
        let ((scalar, components), mut operands) = (ty.as_numbers()?, Operands::default());
        for operand in all {
            let name = self.hoist_as(ty, operand, &mut operands.code);
            operands.all.push(Operand {
                name,
                text: sites::quote(self.program, operand),
                scalar,
                components,
            });
        }
        Some(operands)
    }

    /// A binary operation, which may be that of a compound assignment.
    pub fn operation(
        &mut self,
        whole: &Expression,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
    ) -> Option<String> {
        self.checks_operation(operator, &left.ty, right).then_some(())?;
        let (ty, mut operands) =
            (self.result_type(operator, &left.ty, &right.ty), Operands::default());
        if ty.is_floating() {
            let value = match operator {
                Divide => [left, right]
                    .map(|it| self.operand(it, &it.ty.value(), &mut operands))
                    .join(" / "),
                _ => self.terms(operator, left, right, &mut operands),
            };
            return self.finite(whole, &ty, value, operands, false);
        }
        let Operands { code, all } = self.integers(&[left, right], &ty)?;
        let (dividend, divisor, scalar) =
            (all[0].component("__ct_i"), all[1].component("__ct_i"), all[0].scalar);
        let least = format!("({})(1ul << {})", scalar.name(), 8 * scalar.size() - 1);
        let overflows = if scalar.is_unsigned() {
            String::new()
        } else {
            format!(" || ({divisor} == -1 && {dividend} == {least})")
        };
        let check = self.undefined(
            whole,
            "__CT_DIVISION",
            &all,
            &format!("!{divisor}{overflows}"),
            &format!("{dividend} = 0; {divisor} = 1; "),
        );
        Some(format!("({{ {code}{check}{} {} {}; }})", all[0].name, operator.symbol(), all[1].name))
    }

    fn product_of_24_bits(
        &mut self,
        whole: &Expression,
        name: &str,
        arguments: &[Expression],
    ) -> Option<String> {
        let Operands { code, all } =
            self.integers(&arguments.iter().collect::<Vec<_>>(), &whole.ty)?;
        let is_beyond = |it: &Operand| {
            format!(
                "((uint){} + {:#x}u) >> 24",
                it.component("__ct_i"),
                u32::from(!it.scalar.is_unsigned()) << 23
            )
        };
        let check = self.undefined(
            whole,
            "__CT_BEYOND_24_BITS",
            &all[..2],
            &format!("{} || {}", is_beyond(&all[0]), is_beyond(&all[1])),
            "",
        );
        Some(format!(
            "({{ {code}{check}{name}({}); }})",
            all.iter().map(|it| &it.name[..]).collect::<Vec<_>>().join(", ")
        ))
    }

    pub fn arithmetic(&mut self, whole: &Expression) -> Option<String> {
        let (mut operands, makes_reals) =
            (Operands::default(), self.checks.has(Check::Nan) && whole.ty.is_floating());
        let narrows = |from: &Expression| {
            from.ty.is_floating()
                && from.ty.as_numbers().map(|it| it.0) > whole.ty.as_numbers().map(|it| it.0)
        };
        match &whole.kind {
            Kind::Binary(operator, left, right) => self.operation(whole, *operator, left, right),
            Kind::BuiltinCall(name, arguments)
                if matches!(&**name, "mul24" | "mad24") && arguments.len() >= 2 =>
            {
                self.checks
                    .has(Check::UndefinedArithmetic)
                    .then(|| self.product_of_24_bits(whole, name, arguments))?
            }
            Kind::Cast(inner) if makes_reals && narrows(inner) => {
                let value = format!(
                    "({})({})",
                    self.program.declare(&whole.ty, ""),
                    self.operand(inner, &inner.ty.value(), &mut operands)
                );
                self.finite(whole, &whole.ty, value, operands, false)
            }
            Kind::BuiltinCall(name, arguments)
                if makes_reals && survey::effect(self.program, whole) == Some(Effect::None) =>
            {
                let is_harmless =
                    name.starts_with("as_") || HARMLESS.split_whitespace().any(|it| it == &**name);
                (!is_harmless && (!name.starts_with("convert_") || arguments.iter().any(narrows)))
                    .then_some(())?;
                let all: Vec<_> = arguments
                    .iter()
                    .map(|it| self.operand(it, &it.ty.value(), &mut operands))
                    .collect();
                let mixes_components = name.ends_with("normalize") || &**name == "cross";
                self.finite(
                    whole,
                    &whole.ty,
                    format!("{name}({})", all.join(", ")),
                    operands,
                    mixes_components,
                )
            }
            _ => None,
        }
    }
}
