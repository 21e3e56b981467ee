//! Counts what calls do with memory, with images and with other work-items.

use super::accesses::{is_pure, space_of};
use super::{Counting, Direction, ImageAccess, SiteKind, Space};
use crate::rewrite::expressions::{self, ASSIGNMENT, operand};
use crate::rewrite::{Pass, Unchanged};
use crate::syntax::builtins::{Count, Effect, MemoryUse, Mode, effect};
use crate::syntax::{
    AddressSpace, Assembly, Expression, ExpressionKind, FunctionId, Node, Place, Storage,
};

/// How instructions that use memory begin, in PTX and in AMD's assembly.
const MEMORY_INSTRUCTIONS: [&str; 7] = ["ld.", "st.", "atom.", "red.", "ds_", "global_", "flat_"];

fn direction(mode: Mode) -> Direction {
    match mode {
        Mode::Read | Mode::AtomicRead => Direction::Load,
        Mode::Write | Mode::AtomicWrite => Direction::Store,
        Mode::Update => Direction::Update,
        Mode::AtomicUpdate => Direction::Atomic,
    }
}

impl Counting<'_> {
    /// A call of one of the program's functions.
    pub(super) fn call(&mut self, call: &Expression, id: FunctionId) -> String {
        if self.program[id].is_external() {
            self.gap(
                call.place,
                &format!("`{}`, which is defined elsewhere", self.program[id].name),
            );
        }
        self.counted.calls.extend(self.entries.get(&id).map(|&entry| (entry, self.block)));
        let text = expressions::value(self, call);
        self.loaded.clear();
        text
    }

    pub(super) fn assembly(&mut self, place: Place, assembly: &Assembly) {
        let mut words =
            assembly.template.split(|it: char| !it.is_alphanumeric() && !"._".contains(it));
        if words.any(|word| MEMORY_INSTRUCTIONS.iter().any(|it| word.starts_with(it))) {
            self.gap(place, "the accesses of inline assembly");
            self.counted.needs_all_groups |= assembly.template.contains("atom");
        }
        self.loaded.clear();
    }

    /// Whether an expression depends only on the work-group, and on parameters that are never assigned.
    fn is_uniform(&self, expression: &Expression) -> bool {
        use ExpressionKind::*;
        let is_assigned = |id| {
            self.program[self.function].expressions().any(|it| {
                matches!(&it.kind, Assign(_, target, _) | Step { target, .. } if matches!(target.kind, Variable(own) if own == id))
            })
        };
        Node::Expression(expression).expressions().all(|it| match &it.kind {
            &Variable(id) => {
                let variable = &self.program[id];
                let is_shared = variable.ty.space() != Some(AddressSpace::Private);
                let is_given = matches!(variable.storage, Storage::Parameter(_))
                    && self.function == self.kernel;
                is_shared || variable.constant.is_some() || (is_given && !is_assigned(id))
            }
            BuiltinCall(name, _) => matches!(&name[..], "get_group_id" | "get_num_groups"),
            Call(..) => false,
            _ => true,
        })
    }

    /// Makes one pointer among the printed `texts` of a call's arguments report itself. For an asynchronous
    /// copy it returns a call that does so.
    fn memory_use(
        &mut self,
        call: &Expression,
        used: &MemoryUse,
        texts: &mut [String],
    ) -> Option<String> {
        let ExpressionKind::BuiltinCall(name, arguments) = &call.kind else { return None };
        let pointer = &arguments[used.pointer];
        let pointee = pointer.ty.pointee()?;
        let (space, size) = (space_of(pointee)?, self.program.size_of(pointee)?);
        let mut access = self.access(pointer, space, direction(used.mode), size);
        access.text = self.quote(call);
        access.alignment *= used.alignment as u32;
        access.function = used.mode.is_atomic().then(|| name.to_string());
        access.is_uniform = self.is_uniform(pointer);
        match used.count {
            Count::Fixed(count) => {
                access.size *= count as u32;
                let mut text = texts[used.pointer].clone();
                if let Some((offset, step)) = used.offset {
                    let offset = std::mem::replace(&mut texts[offset], "0".into());
                    text = format!("({text}) + (size_t)({offset}) * {step}");
                }
                texts[used.pointer] = self.reporting(call.place, access, pointee, &text);
                None
            }
            Count::Copied { .. } if !arguments.iter().all(is_pure) => {
                self.gap(call.place, "an asynchronous copy whose arguments have side effects");
                None
            }
            Count::Copied { count, stride } => {
                let site = self.site(call.place, SiteKind::Access(access));
                let again = |at: usize| Unchanged(self.program).expression(&arguments[at]);
                let (address, count, stride) =
                    (again(used.pointer), again(count), stride.map_or("1".into(), again));
                let key = self.key();
                Some(format!(
                    "__ct_copy(__ct, {site}, {key}, (size_t)({address}), ({count}), ({stride}) * {size}), "
                ))
            }
        }
    }

    /// None if the call is to be printed as it is.
    pub(super) fn builtin(
        &mut self,
        call: &Expression,
        name: &str,
        arguments: &[Expression],
        discards_result: bool,
    ) -> Option<String> {
        self.count_function(call, name, arguments);
        let uses = match effect(name, arguments) {
            Effect::None => return None,
            Effect::Image(used) => {
                let access = ImageAccess { name: self.quote(&arguments[0]), writes: used.is_write };
                self.work(call.place).images.push(access);
                return None;
            }
            Effect::Memory(uses) => uses,
            Effect::Barrier => {
                self.work(call.place).barriers += 1;
                Vec::new()
            }
            Effect::Unknown => {
                self.gap(call.place, &format!("the accesses of `{name}`"));
                self.counted.needs_all_groups |= name.contains("atom");
                Vec::new()
            }
            Effect::WorkGroup | Effect::SubGroup | Effect::Fence => Vec::new(),
        };
        let print = |(at, argument)| {
            let is_offset = uses.iter().any(|it| it.offset.is_some_and(|it| it.0 == at));
            self.addressing(is_offset, |it| operand(it, argument, ASSIGNMENT))
        };
        let mut texts: Vec<_> = arguments.iter().enumerate().map(print).collect();
        let before: String =
            uses.iter().filter_map(|used| self.memory_use(call, used, &mut texts)).collect();
        let is_global = |it: &MemoryUse| {
            arguments[it.pointer].ty.pointee().and_then(space_of) == Some(Space::Global)
        };
        self.counted.needs_all_groups |=
            !discards_result && uses.iter().any(|it| it.mode.is_atomic() && is_global(it));
        if uses.is_empty() || uses.iter().any(|it| it.mode != Mode::Read) {
            self.loaded.clear();
        }
        Some(format!("({before}{name}({}))", texts.join(", ")))
    }
}
