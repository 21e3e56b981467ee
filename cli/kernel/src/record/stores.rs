//! Logs what a work-item writes, and marks the work-items that write a chosen byte.
//!
//! An assignment stays one expression, with its operands in their places. So a compiler evaluates them in
//! the same order, and still fuses `x += a * b`.

use super::log::{COORDINATE_BITS, IMAGE_SPACE, Word};
use super::pass::{ITEM, LOG, Recorder, TARGET, if_logging, word};
use super::values::is_plain;
use super::{Role, Site};
use crate::rewrite::expressions::{self, ASSIGNMENT, operand};
use crate::rewrite::{Lvalue, Pass};
use crate::syntax::builtins::{self, Count, Effect, ImageUse, MemoryUse};
use crate::syntax::*;
use std::ops::Range;

/// The component of the object that each lane of an lvalue is. It is empty for a whole object.
pub(super) fn lanes(program: &Program, lvalue: &Lvalue) -> Vec<u8> {
    let (mut part, mut lanes) = (lvalue.whole, None::<Vec<u8>>);
    while let ExpressionKind::Swizzle(base, _) | ExpressionKind::Index(base, _) = &part.kind
        && !std::ptr::eq(part, lvalue.object)
    {
        let own = match &part.kind {
            ExpressionKind::Index(_, index) => {
                vec![program.integer_value(index).unwrap_or(0) as u8]
            }
            _ => part.selected_components().unwrap_or_default(),
        };
        let outer = lanes
            .map(|all| all.iter().filter_map(|&at| own.get(usize::from(at)).copied()).collect());
        (part, lanes) = (base, outer.or(Some(own)));
    }
    lanes.unwrap_or_default()
}

pub(super) fn is_shared(memory: &Type) -> bool {
    matches!(
        memory.space(),
        Some(AddressSpace::Global | AddressSpace::Local | AddressSpace::Generic)
    )
}

impl Recorder<'_> {
    /// The private variable that an object is, or is a field of, with the field's offset.
    fn fixed_place(&self, object: &Expression) -> Option<(VariableId, u64)> {
        match &object.kind {
            ExpressionKind::Variable(id) => self.outline.is_recorded(*id).then_some((*id, 0)),
            ExpressionKind::Member(base, index) => {
                let (TypeKind::Record(record), (id, offset)) =
                    (&base.ty.kind, self.fixed_place(base)?)
                else {
                    return None;
                };
                Some((id, offset + self.program()[*record].fields[*index as usize].offset))
            }
            _ => None,
        }
    }

    /// Marks the work-item if the chosen byte is among these bytes after a pointer.
    fn marks(&self, pointer: &str, memory: &Type, runs: &[Range<u64>]) -> Option<String> {
        let (space, address) = Some(self.address(pointer, memory)).filter(|_| is_shared(memory))?;
        let tests = runs
            .iter()
            .map(|it| format!("{TARGET} - {address} - {} < {}", it.start, it.end - it.start));
        let (tests, wanted) = (tests.collect::<Vec<_>>().join(" || "), word(Word::WrittenSpace));
        Some(format!("(({tests}) && {wanted} == {space} ? __ct_d_mark({LOG}, {ITEM}) : 0)"))
    }

    /// An lvalue that logs its address before it is read. None for a private variable.
    pub fn read(&mut self, expression: &Expression) -> Option<String> {
        let lvalue = Lvalue::of(self.program(), expression)
            .filter(|it| self.fixed_place(it.object).is_none())?;
        let (pointer, address) =
            (self.temporary(&lvalue.object.ty.pointer()), lvalue.address(self));
        let note = if_logging(&self.access(&pointer, &lvalue.object.ty, &lvalue.bytes, false));
        Some(format!("((*({pointer} = {address}, {note}, {pointer})){})", lvalue.selection(self)))
    }

    fn assignment(&mut self, expression: &Expression, lvalue: &Lvalue) -> String {
        let (object, place) = (lvalue.object, expression.place);
        let fixed = self.fixed_place(object);
        // `first` is evaluated by the assignment, and `again` names the same object without side effects.
        let (first, again, pointer) = if fixed.is_some() {
            (self.target(object), self.target(object), None)
        } else {
            let pointer = self.temporary(&object.ty.pointer());
            (
                format!("(*({pointer} = {}))", lvalue.address(self)),
                format!("(*{pointer})"),
                Some(pointer),
            )
        };
        let selection = lvalue.selection(self);
        let (own, mut product) = (&lvalue.whole.ty, None);
        let may_split = fixed.is_some() && !lvalue.is_subscripted && own.is_floating();
        let (text, is_postfix) = match &expression.kind {
            ExpressionKind::Assign(Some(BinaryOperator::Multiply), _, value)
                if may_split
                    && value.ty.as_numbers().map(|it| it.0) == own.as_numbers().map(|it| it.0) =>
            {
                let ([one, other], call) = self.factors(own);
                let value = operand(self, value, ASSIGNMENT);
                product = Some(call);
                (
                    format!(
                        "{other} = {value}, {one} = {first}{selection}, {first}{selection} *= {other}"
                    ),
                    false,
                )
            }
            ExpressionKind::Assign(operator, _, value) => {
                product = (may_split && operator.is_none())
                    .then(|| self.split_product(value, own))
                    .flatten();
                let symbol = operator.map_or("", BinaryOperator::symbol);
                (
                    format!("{first}{selection} {symbol}= {}", operand(self, value, ASSIGNMENT)),
                    false,
                )
            }
            ExpressionKind::Step { is_increment, is_prefix, .. } => {
                let (symbol, target) =
                    (if *is_increment { "++" } else { "--" }, first + &selection);
                (if *is_prefix { format!("{symbol}{target}") } else { target + symbol }, !is_prefix)
            }
            _ => unreachable!("only these assign"),
        };
        let copy = is_plain(&lvalue.whole.ty).then(|| self.temporary(&lvalue.whole.ty));
        let (stored, ty, lanes) = match &copy {
            _ if lvalue.is_subscripted => (again.clone(), &object.ty, Vec::new()),
            Some(copy) if !is_postfix => (
                product.as_ref().unwrap_or(copy).clone(),
                &lvalue.whole.ty,
                lanes(self.program(), lvalue),
            ),
            _ => (again.clone() + &selection, &lvalue.whole.ty, lanes(self.program(), lvalue)),
        };
        self.products.variables.extend(fixed.filter(|_| product.is_some()).map(|it| it.0));
        let role = match fixed {
            Some((id, offset)) => Role::Variable { id, offset, lanes },
            None => Role::Stored { lanes },
        };
        let mut notes = Vec::from_iter(
            pointer.as_ref().map(|it| self.access(it, &object.ty, &lvalue.bytes, true)),
        );
        notes.extend(self.value(role, &stored, ty, place));
        let mut all = vec![copy.as_ref().map_or(text.clone(), |copy| format!("{copy} = ({text})"))];
        all.extend((!notes.is_empty()).then(|| if_logging(&notes.join(", "))));
        all.extend(pointer.and_then(|it| self.marks(&it, &object.ty, &lvalue.bytes)));
        format!("({}, {})", all.join(", "), copy.unwrap_or(again))
    }

    /// Makes a call keep one of its arguments, and returns the copy's name.
    fn keep(&mut self, text: &mut String, argument: &Expression) -> String {
        let copy = self.temporary(&argument.ty);
        *text = format!("({copy} = {text})");
        copy
    }

    fn written(
        &mut self,
        used: &MemoryUse,
        arguments: &[Expression],
        texts: &mut [String],
    ) -> Option<Vec<String>> {
        let (Count::Fixed(count), argument) = (used.count, &arguments[used.pointer]) else {
            return None;
        };
        let element = argument.ty.pointee()?;
        let memory = if count == 1 { element.clone() } else { element.array(Some(count)) };
        let size = self.program().size_of(&memory)?;
        let mut pointer = self.keep(&mut texts[used.pointer], argument);
        if let Some((index, step)) = used.offset.filter(|it| !arguments[it.0].ty.is_unknown()) {
            pointer = format!(
                "({pointer} + (size_t){} * {step})",
                self.keep(&mut texts[index], &arguments[index])
            );
        }
        let bytes = [Range { start: 0, end: size }];
        let (address, role) =
            (self.access(&pointer, element, &bytes, true), Role::Stored { lanes: Vec::new() });
        // An atomic's memory may have changed again, and a half cannot be read without an extension.
        let value = match count == 1 && used.offset.is_none() && !used.mode.is_atomic() {
            true => self.value(role, &format!("*{pointer}"), &memory, argument.place),
            false => self.bytes(role, &pointer, &memory, argument.place),
        };
        let note = if_logging(&format!("{address}, {}", value?));
        Some([note].into_iter().chain(self.marks(&pointer, element, &bytes)).collect())
    }

    fn pixel(
        &mut self,
        used: &ImageUse,
        arguments: &[Expression],
        texts: &mut [String],
    ) -> Option<Vec<String>> {
        let (position, colour) =
            (&arguments[used.coordinates], arguments.last().filter(|it| is_plain(&it.ty))?);
        let lanes = position.ty.as_numbers()?.1;
        let copy = self.keep(&mut texts[used.coordinates], position);
        let coordinates = (0..lanes.min(3)).map(|lane| {
            let own = if lanes == 1 { copy.clone() } else { format!("{copy}.s{lane}") };
            format!("((long){own} * {}l)", 1u64 << (COORDINATE_BITS * u32::from(lane)))
        });
        let offset = format!("(ulong)({})", coordinates.collect::<Vec<_>>().join(" + "));
        let image = self.outline.objects.image(&arguments[0]).map(|it| it.0);
        let address = self.put(Site::Pixel, &image.unwrap_or(0).to_string(), &offset);
        let copy = self.keep(texts.last_mut()?, colour);
        let value =
            self.value(Role::Stored { lanes: Vec::new() }, &copy, &colour.ty, colour.place)?;
        let is_image = match image {
            Some(id) => format!("{} == {id}", word(Word::WrittenObject)),
            None => format!("{} == {IMAGE_SPACE}", word(Word::WrittenSpace)),
        };
        let mark = format!(
            "({is_image} && {} == {offset} ? __ct_d_mark({LOG}, {ITEM}) : 0)",
            word(Word::WrittenOffset)
        );
        Some(vec![if_logging(&format!("{address}, {value}")), mark])
    }

    /// A call of a function whose body the pass does not see.
    fn foreign_call(
        &mut self,
        call: &Expression,
        name: &str,
        arguments: &[Expression],
        effect: Effect,
    ) -> String {
        let (mut texts, mut notes) = (expressions::arguments(self, arguments), Vec::new());
        match effect {
            Effect::Memory(uses) => {
                for used in uses.iter().filter(|it| it.mode.writes()) {
                    notes.extend(self.written(used, arguments, &mut texts).into_iter().flatten());
                }
            }
            Effect::Image(used) if used.is_write => {
                notes.extend(self.pixel(&used, arguments, &mut texts).into_iter().flatten())
            }
            Effect::Unknown => {
                for (text, argument) in texts.iter_mut().zip(arguments) {
                    let may_change = |it: &&Type| {
                        let is_own = matches!(
                            it.space(),
                            Some(AddressSpace::Private | AddressSpace::Generic)
                        );
                        // A null pointer constant has no variable, and is one only as it is spelt.
                        let mut parts = Node::Expression(argument).expressions();
                        is_own
                            && !it.qualifiers.is_const
                            && parts.any(|it| matches!(it.kind, ExpressionKind::Variable(_)))
                    };
                    let Some(memory) = argument.ty.pointee().filter(may_change) else { continue };
                    // The call's type may be unknown, so that its value cannot be kept while this is logged.
                    let copy = self.temporary(&argument.ty);
                    *text = format!(
                        "({copy} = {text}, {}, {copy})",
                        if_logging(&self.locate(Site::Clobber, &copy, memory))
                    );
                }
            }
            _ => {}
        }
        let text = format!("{name}({})", texts.join(", "));
        if notes.is_empty() {
            text
        } else if is_plain(&call.ty) {
            let copy = self.temporary(&call.ty);
            format!("({copy} = {text}, {}, {copy})", notes.join(", "))
        } else {
            format!("({text}, (void)({}))", notes.join(", "))
        }
    }

    pub fn with_stores(&mut self, expression: &Expression) -> String {
        let program = self.program();
        match &expression.kind {
            ExpressionKind::Assign(_, target, _) | ExpressionKind::Step { target, .. } => {
                match Lvalue::of(program, target) {
                    Some(lvalue) => self.assignment(expression, &lvalue),
                    None => expressions::value(self, expression),
                }
            }
            ExpressionKind::BuiltinCall(name, all) => {
                self.foreign_call(expression, name, all, builtins::effect(name, all))
            }
            ExpressionKind::Call(id, all) if program[*id].is_external() => {
                self.foreign_call(expression, &program[*id].name, all, Effect::Unknown)
            }
            _ => self.product(expression).unwrap_or_else(|| expressions::value(self, expression)),
        }
    }
}
