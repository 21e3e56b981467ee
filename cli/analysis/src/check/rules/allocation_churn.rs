//! `allocation-churn`: memory is allocated again with the same size and flags as memory that was released.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{MIN_REPEATS, Rule, Step};
use crate::schedule::remedy::Remedy;
use crate::variants;
use collector::api::constants::*;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use model::Object;
use model::memory::MemObject;
use rustc_hash::FxHashMap;
use terminal::units;

/// The most distinct kinds of released allocation that are remembered.
const MAX_SHAPES: usize = 1 << 18;

/// What makes two allocations interchangeable: the context, the bytes, an image's dimensions and the flags.
type AllocationKey = (Option<Object>, u64, Option<[u64; 3]>, u64);

#[derive(Default)]
pub struct AllocationChurn {
    /// How many of each kind were released and not allocated again, and the duration of the last release.
    spare: FxHashMap<AllocationKey, (u64, u64)>,
}

/// None for an object that only wraps other memory.
fn shape(context: Option<Object>, it: &MemObject) -> Option<AllocationKey> {
    (it.parent.is_none() && it.flags & CL_MEM_USE_HOST_PTR == 0).then_some((
        context,
        it.size?,
        it.sides,
        it.flags & !CL_MEM_COPY_HOST_PTR,
    ))
}

fn released(step: &Step) -> Option<AllocationKey> {
    let (call, state) = (step.call, step.state);
    if let Some(object) = call.object(Role::Releases) {
        let entry = state.ledger.get(object).filter(|entry| entry.references == 1)?;
        return shape(entry.context.map(|(context, _)| context), state.memory.get(object)?);
    }
    let freed = state.memory.allocation_ever(call.word(Role::Releases)?)?;
    Some((call.object(Type::Context), freed.bytes, None, u64::MAX))
}

fn created(step: &Step) -> Option<AllocationKey> {
    let (call, context) = (step.call, step.call.object(Type::Context));
    match call.signature.result? {
        Type::Allocation => Some((context, call.word(Role::Size)?, None, u64::MAX)),
        _ => shape(context, &MemObject::of(call)?),
    }
}

impl Rule for AllocationChurn {
    fn wants(&self, function: &Signature) -> bool {
        let releases = function.param(Role::Releases).map(|param| param.ty);
        matches!(function.result, Some(Type::Buffer | Type::Image | Type::Allocation))
            || matches!(releases, Some(Type::Mem | Type::SharedPointer))
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, Some(took)) = (step.call, step.call.duration().filter(|_| !step.call.failed()))
        else {
            return;
        };
        if let Some(shape) = created(step) {
            let Some((spare, releasing)) =
                self.spare.get_mut(&shape).filter(|(spare, _)| *spare > 0)
            else {
                return;
            };
            *spare -= 1;
            let say = || {
                let message = format!(
                    "{} allocates {} again, after as much was released",
                    call.function(),
                    units::bytes(shape.1)
                );
                Diagnostic::new(Severity::Advice, message)
                    .help("allocate once and reuse it, or keep a pool; many drivers also pay for new memory at its first use")
                    .if_seen(MIN_REPEATS).remedy(Remedy::Reuse(shape.1))
            };
            // A call that also copies data saves nothing, because a reused buffer would need that copy too.
            let copies =
                call.word(Type::MemFlags).is_some_and(|flags| flags & CL_MEM_COPY_HOST_PTR != 0);
            out.add(&call.site(), call.id, variants::class_of(shape.1), say)
                .saves(Some(releasing.saturating_add(if copies { 0 } else { took })));
        } else if let Some(shape) =
            call.signature.result.is_none().then(|| released(step)).flatten()
        {
            if self.spare.len() >= MAX_SHAPES {
                self.spare.clear();
            }
            let (spare, releasing) = self.spare.entry(shape).or_default();
            (*spare, *releasing) = (*spare + 1, took);
        }
    }
}
