//! Follows the pointers among a function's parameters through its expressions: their casts, their copies,
//! and the functions that they are passed to.

use super::Access;
use super::footprint::Subscript;
use super::polynomial::Polynomial;
use super::walk::Walk;
use crate::syntax::builtins::{self, Count, Effect, Mode};
use crate::syntax::{
    BinaryOperator, Expression, ExpressionKind as E, Node, Type, TypeKind, UnaryOperator,
};

/// The bit of [`Pointer::parameters`] for any other memory. No parameter from this index on is followed.
pub const OTHER: usize = 127;

/// The value of a pointer or an image.
#[derive(Clone)]
pub struct Pointer {
    /// A bit for each parameter into whose memory it may point.
    pub parameters: u128,
    /// In bytes, from that parameter's value.
    pub offset: Option<Polynomial>,
}

impl Pointer {
    pub const ELSEWHERE: Self = Self { parameters: 1 << OTHER, offset: None };

    fn indices(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = |bits: &u128| Some(bits & bits.wrapping_sub(1));
        let all = std::iter::successors(Some(self.parameters), rest);
        all.map(|bits| bits.trailing_zeros() as usize).take_while(|&index| index < OTHER)
    }

    fn plus(self, bytes: impl FnOnce() -> Option<Polynomial>) -> Self {
        Self { offset: self.offset.and_then(|own| own.plus(bytes()?, 1)), ..self }
    }
}

impl Walk<'_> {
    /// Notes a use of memory of the type `ty`, or of any type.
    fn touch(&mut self, pointer: Pointer, ty: Option<&Type>, mut subscript: Subscript) {
        let is_only = pointer.parameters.is_power_of_two();
        if !is_only || subscript.access == Access::Unknown {
            subscript = Subscript::anywhere(subscript.access.min(Access::Unknown));
        }
        for index in pointer.indices() {
            let scalar = ty.map(|ty| ty.innermost().as_numbers().map(|it| it.0));
            self.uses[index].types.extend(scalar);
            self.subscripts[index].push(subscript.clone());
        }
    }

    /// Notes that the function may do anything with a pointer that has this type.
    pub(super) fn escape(&mut self, pointer: Pointer, ty: &Type) {
        let pointee = ty.pointee().filter(|it| it.kind != TypeKind::Void);
        self.touch(pointer, pointee, Subscript::anywhere(Access::Unknown));
    }

    /// Notes an access that happens whenever the walk's path is taken.
    fn touch_here(
        &mut self,
        pointer: Pointer,
        ty: &Type,
        elements: u64,
        access: Access,
        is_partial: bool,
    ) {
        if pointer.parameters != 1 << OTHER {
            let bytes = self.program.size_of(ty).map(|size| size * elements).filter(|&it| it > 0);
            let (range, path) = (pointer.offset.clone().zip(bytes), self.path.clone());
            self.touch(pointer, Some(ty), Subscript { access, range, is_partial, path });
        }
    }

    /// A pointer after `sign` times `count` elements of the type `element` are added.
    fn advanced(&self, pointer: Pointer, element: &Type, count: &Expression, sign: i64) -> Pointer {
        pointer.plus(|| {
            let size = i64::try_from(self.program.size_of(element)?).ok()?;
            self.integer(count)?.times(&Polynomial::number(sign * size))
        })
    }

    /// The address of an lvalue.
    fn address(&mut self, lvalue: &Expression) -> Pointer {
        match &lvalue.kind {
            E::Variable(id) => {
                self.read(*id);
                Pointer::ELSEWHERE
            }
            E::Dereference(pointer) => self.value(pointer),
            E::Index(base, index) => {
                let start = if base.ty.is_vector() { self.address(base) } else { self.value(base) };
                self.value(index);
                self.advanced(start, &lvalue.ty, index, 1)
            }
            E::Member(base, field) => {
                let offset = match base.ty.kind {
                    TypeKind::Record(id) => {
                        self.program[id].fields.get(*field as usize).map(|it| it.offset)
                    }
                    _ => None,
                };
                self.address(base).plus(|| Some(Polynomial::number(offset?.try_into().ok()?)))
            }
            E::Swizzle(base, _) => self.address(base).plus(|| None),
            _ => self.value(lvalue),
        }
    }

    /// Reads or writes an lvalue. Returns what it holds, if that is a pointer: memory may point into itself.
    pub(super) fn access(&mut self, lvalue: &Expression, access: Access) -> Pointer {
        let mut whole = lvalue;
        while let E::Swizzle(vector, _) = &whole.kind {
            whole = vector;
        }
        let address = self.address(whole);
        let held = if lvalue.ty.is_pointer() { address.parameters } else { 0 };
        self.touch_here(address, &whole.ty, 1, access, !std::ptr::eq(whole, lvalue));
        Pointer { parameters: held | 1 << OTHER, offset: None }
    }

    /// Evaluates an expression whose value goes where the walk does not follow it.
    pub(super) fn lose(&mut self, expression: &Expression) {
        let pointer = self.value(expression);
        self.escape(pointer, &expression.ty);
    }

    fn built_in(&mut self, name: &str, arguments: &[Expression]) {
        let mut values: Vec<_> = arguments.iter().map(|it| Some(self.value(it))).collect();
        match builtins::effect(name, arguments) {
            Effect::Memory(all) => {
                for used in all {
                    let (Some(mut pointer), Some(ty)) =
                        (values[used.pointer].take(), arguments[used.pointer].ty.pointee())
                    else {
                        continue;
                    };
                    if let Some((offset, step)) = used.offset {
                        pointer = self.advanced(pointer, ty, &arguments[offset], step as i64);
                    }
                    let access = match used.mode {
                        mode if mode.is_atomic() => Access::Atomic,
                        mode if mode.writes() => Access::Writes,
                        _ => Access::Reads,
                    };
                    // These do not always write.
                    let is_sure = used.mode != Mode::AtomicRead
                        && !name.contains("cmpxchg")
                        && !name.contains("compare");
                    match used.count {
                        Count::Fixed(count) if is_sure => {
                            self.touch_here(pointer, ty, count, access, false)
                        }
                        _ => self.touch(pointer, Some(ty), Subscript::anywhere(access)),
                    }
                }
            }
            Effect::Image(used) => {
                let access = if used.is_write { Access::Writes } else { Access::Reads };
                values[0]
                    .take()
                    .into_iter()
                    .for_each(|image| self.touch_here(image, &arguments[0].ty, 1, access, true));
            }
            _ if matches!(name, "printf" | "prefetch") || name.starts_with("get_image_") => return,
            _ => {}
        }
        for (value, argument) in values.into_iter().zip(arguments) {
            value.into_iter().for_each(|pointer| self.escape(pointer, &argument.ty));
        }
    }

    /// Evaluates an expression, with its effects. Returns where it points, if it is a pointer.
    pub(super) fn value(&mut self, expression: &Expression) -> Pointer {
        match &expression.kind {
            E::Variable(id) => return self.read(*id),
            E::Dereference(_) | E::Index(..) | E::Member(..) | E::Swizzle(..) => {
                return match expression.ty.is_array() {
                    true => self.address(expression),
                    false => self.access(expression, Access::Reads),
                };
            }
            E::AddressOf(lvalue) => {
                // Through that address, a variable may be read and set anywhere.
                if let E::Variable(id) = lvalue.kind {
                    self.lose(lvalue);
                    self.assign(id, Pointer::ELSEWHERE, None);
                }
                return self.address(lvalue);
            }
            E::Assign(_, target, _) | E::Step { target, .. } => {
                match (&expression.kind, &target.kind) {
                    (E::Assign(None, _, value), E::Variable(id)) => return self.define(*id, value),
                    (E::Assign(_, _, value), _) => self.lose(value),
                    _ => {}
                }
                let E::Variable(id) = target.kind else {
                    return self.access(target, Access::Writes);
                };
                let moved = self.read(id).plus(|| None);
                self.assign(id, moved.clone(), None);
                return moved;
            }
            E::Cast(operand)
                if expression.ty.is_pointer() || expression.ty.kind == TypeKind::Void =>
            {
                let pointer = self.value(operand);
                let [from, to] =
                    [&operand.ty, &expression.ty].map(|it| it.pointee().map(|it| &it.kind));
                if to.is_some_and(|to| Some(to) != from)
                    && !matches!(from, Some(TypeKind::Scalar(_)))
                {
                    pointer.indices().for_each(|index| self.uses[index].is_cast = true);
                }
                return pointer;
            }
            E::Binary(operator, left, right) if operator.is_logical() => {
                self.value(left);
                self.optionally(|walk| walk.value(right));
            }
            E::Binary(operator, left, right) => {
                let [one, other] = [left, right].map(|it| self.value(it));
                let sign = if *operator == BinaryOperator::Add { 1 } else { -1 };
                match expression.ty.pointee() {
                    Some(element) if left.ty.pointee().is_some() => {
                        return self.advanced(one, element, right, sign);
                    }
                    Some(element) => return self.advanced(other, element, left, sign),
                    None if expression.ty.is_unknown() => {
                        self.escape(one, &left.ty);
                        self.escape(other, &right.ty);
                    }
                    None => {}
                }
            }
            E::Conditional(test, yes, no) => {
                self.value(test);
                let [yes, no] =
                    [yes, no].map(|it| self.optionally(|walk| walk.value(it)).parameters);
                return Pointer { parameters: yes | no, offset: None };
            }
            E::Comma(first, second) => {
                self.value(first);
                return self.value(second);
            }
            E::Unary(UnaryOperator::Not, operand) => _ = self.value(operand),
            E::BuiltinCall(name, arguments) => self.built_in(name, arguments),
            E::Call(function, arguments) => {
                for (position, argument) in arguments.iter().enumerate() {
                    let pointer = self.value(argument);
                    if pointer.parameters == 1 << OTHER {
                        continue;
                    }
                    let Some(inner) = self.uses_in(*function, position) else {
                        self.escape(pointer, &argument.ty);
                        continue;
                    };
                    for index in pointer.indices() {
                        self.uses[index].types.extend(&inner.types);
                        self.uses[index].is_cast |= inner.is_cast;
                    }
                    if inner.access != Access::Unused {
                        self.touch(pointer, None, Subscript::anywhere(inner.access));
                    }
                }
            }
            _ => Node::Expression(expression).for_each_child(&mut |child| match child {
                Node::Expression(operand) => self.lose(operand),
                Node::Statement(statement) => _ = self.statement(statement, true),
            }),
        }
        Pointer::ELSEWHERE
    }
}
