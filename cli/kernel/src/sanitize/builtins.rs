//! Rewrites the calls of built-in functions that use memory or images.

use super::accesses::{Access, zero};
use super::pass::{STATE, Sanitizer};
use super::sites::{self, Operation};
use super::survey;
use crate::syntax::builtins::{Count, Effect, ImageUse, MemoryUse, Mode};
use crate::syntax::*;
use collector::sanitizer::Check;

/// A call, taken apart.
#[derive(Clone, Copy)]
pub struct Call<'e> {
    pub whole: &'e Expression,
    pub name: &'e str,
    pub arguments: &'e [Expression],
}

impl Sanitizer<'_> {
    pub fn builtin(&mut self, whole: &Expression) -> Option<String> {
        let (name, arguments) = match &whole.kind {
            ExpressionKind::BuiltinCall(name, arguments) => (name, arguments),
            ExpressionKind::Call(id, arguments) => (&self.program[*id].name, arguments),
            _ => return None,
        };
        let call = Call { whole, name, arguments };
        match survey::effect(self.program, whole)? {
            Effect::Barrier => self.barrier(call, true),
            Effect::WorkGroup => self.barrier(call, false),
            _ if !self.checks_memory() => None,
            Effect::Memory(uses) if matches!(uses[0].count, Count::Copied { .. }) => {
                self.copy(call, &uses)
            }
            Effect::Memory(uses) => self.memory_call(call, &uses),
            Effect::Image(used) if !used.has_sampler && !used.has_level => {
                self.image_call(call, used)
            }
            _ => None,
        }
    }

    /// Evaluates the arguments in `code`. What a compiler needs to see in the call itself stays there.
    fn hoist_arguments(&mut self, call: Call, code: &mut String) -> Vec<String> {
        let text = |argument: &Expression| match (&argument.kind, &argument.ty.kind) {
            (ExpressionKind::Literal(_) | ExpressionKind::Predefined(_), _)
            | (_, TypeKind::Image(..) | TypeKind::Opaque(_)) => {
                crate::rewrite::expressions::operand(self, argument, 1)
            }
            _ => self.hoist(argument, code),
        };
        call.arguments.iter().map(text).collect()
    }

    /// The call if `test` holds, and else zero.
    fn call_if(
        &mut self,
        call: Call,
        code: &str,
        test: &str,
        tracking: &str,
        arguments: &[String],
    ) -> String {
        let text = format!("{}({})", call.name, arguments.join(", "));
        if call.whole.ty.kind == TypeKind::Void {
            return format!("({{ {code}if ({test}) {{ {tracking}{text}; }} }})");
        }
        let name = self.name();
        let (declaration, zero) = match call.whole.ty.is_unknown() {
            true => (format!("__typeof__({text}) {name}"), "0".into()),
            false => {
                (self.program.declare(&call.whole.ty, &name), zero(self.program, &call.whole.ty))
            }
        };
        format!(
            "({{ {code}{declaration} = {zero}; if ({test}) {{ {tracking}{name} = {text}; }} {name}; }})"
        )
    }

    fn memory_call(&mut self, call: Call, uses: &[MemoryUse]) -> Option<String> {
        let pointee = |used: &MemoryUse| call.arguments[used.pointer].ty.pointee();
        // An `atomic_flag` has 32 bits.
        let sizes = uses.iter().map(|it| Some(self.program.size_of(pointee(it)?).unwrap_or(4)));
        let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
        let bounds: Vec<_> =
            uses.iter().map(|it| self.bounds(&call.arguments[it.pointer])).collect();
        let (mut code, mut tests, mut tracking) = (String::new(), Vec::new(), String::new());
        let arguments = self.hoist_arguments(call, &mut code);
        for ((used, size), bounds) in uses.iter().zip(sizes).zip(bounds) {
            let (element, Count::Fixed(count)) = (pointee(used)?, used.count) else { return None };
            let mut address = self.address(&arguments[used.pointer], element);
            address.extend(used.offset.map(|(at, step)| {
                format!(" + (ulong)(size_t)({}) * {}", arguments[at], step * size)
            }));
            let alignment =
                if self.checks.has(Check::Misaligned) { size * used.alignment } else { 1 };
            let used_components =
                element.as_numbers().filter(|it| it.1 == 3).map(|it| 3 * it.0.size());
            let access = Access {
                site: self.site(
                    call.whole,
                    Operation::Access { mode: used.mode, alignment, components: 1 },
                ),
                bounds,
                address,
                runs: vec![("0".into(), used_components.unwrap_or(count * size).to_string())],
                alignment,
                mode: used.mode,
                may_be_partial: false,
                trackers: self.trackers(element.space()),
            };
            let is_stored = call.name.starts_with("vstore") && arguments[0].starts_with("__ct_");
            tracking += &access.tracking(&if is_stored {
                self.hash(&arguments[0], &call.arguments[0].ty)
            } else {
                "0".into()
            });
            tests.push(access.test());
        }
        Some(self.call_if(call, &code, &tests.join(" && "), &tracking, &arguments))
    }

    /// A faulty copy is made with no elements, so that it still has an event.
    fn copy(&mut self, call: Call, uses: &[MemoryUse]) -> Option<String> {
        let size = self.program.size_of(call.arguments[0].ty.pointee()?)?;
        let bounds: Vec<_> =
            uses.iter().map(|it| self.bounds(&call.arguments[it.pointer])).collect();
        let (mut code, elements, mut tests, mut tracking) =
            (self.arrival(call.whole), self.name(), Vec::new(), String::new());
        let mut arguments = self.hoist_arguments(call, &mut code);
        for (used, bounds) in uses.iter().zip(bounds) {
            let Count::Copied { stride, .. } = used.count else { return None };
            let site = self.site(
                call.whole,
                Operation::Access { mode: used.mode, alignment: 1, components: 1 },
            );
            let address =
                self.address(&arguments[used.pointer], call.arguments[used.pointer].ty.pointee()?);
            let range = format!(
                "{bounds}, {address}, {size}, {elements}, {}",
                stride.map_or("1", |at| &arguments[at])
            );
            tests.push(format!("__ct_copy({STATE}, {site}, {range}, {})", used.mode.writes()));
            if used.mode.writes() && self.checks.has(Check::Uninitialised) {
                tracking = format!("__ct_track_copy(__ct, {range}); ");
            }
        }
        let count = std::mem::replace(&mut arguments[2], elements.clone());
        let (tests, arguments) = (tests.join(" & "), arguments.join(", "));
        Some(format!(
            "({{ {code}size_t {elements} = {count}; if (!({tests})) {elements} = 0; {tracking}{}({arguments}); }})",
            call.name
        ))
    }

    fn image_call(&mut self, call: Call, used: ImageUse) -> Option<String> {
        let (image, coordinates) = (&call.arguments[0], &call.arguments[used.coordinates]);
        let TypeKind::Image(kind, _) = &image.ty.kind else { return None };
        let mut extents = vec!["width"];
        extents.extend((!kind.starts_with("image1d")).then_some("height"));
        extents.extend(kind.starts_with("image3d").then_some("depth"));
        extents.extend(kind.contains("array").then_some("array_size"));
        let components = coordinates.ty.as_numbers().map(|it| usize::from(it.1));
        (matches!(image.kind, ExpressionKind::Variable(_)) && components >= Some(extents.len()))
            .then_some(())?;
        let mode = if used.is_write { Mode::Write } else { Mode::Read };
        let site = self.site(
            call.whole,
            Operation::Element {
                mode,
                name: sites::quote(self.program, image),
                dimensions: extents.len(),
            },
        );
        let mut code = String::new();
        let arguments = self.hoist_arguments(call, &mut code);
        let at = |axis: usize| match (axis < extents.len(), components) {
            (false, _) => "0".into(),
            (_, Some(1)) => format!("(int){}", arguments[used.coordinates]),
            _ => format!("{}.s{axis}", arguments[used.coordinates]),
        };
        let extent = |axis: usize| {
            extents.get(axis).map_or("1".into(), |it| format!("get_image_{it}({})", arguments[0]))
        };
        let test = format!(
            "__ct_pixel({STATE}, {site}, {}, {})",
            [0, 1, 2].map(at).join(", "),
            [0, 1, 2].map(extent).join(", ")
        );
        Some(self.call_if(call, &code, &test, "", &arguments))
    }
}
