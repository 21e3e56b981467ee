//! `use-after-release`: an object is used after its last reference was released.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::check::unexamined::SkipReason;
use collector::api::constants::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU};
use collector::api::{Action, Arg, Placement, Role, Type};
use collector::format::signature::{Layout, Parameter, Signature};
use model::ledger::LedgerEntry;
use model::memory::SharedAllocation;
use model::{Argument, Object};

/// Something released or freed that a call still uses.
enum Stale<'a> {
    Object(&'a LedgerEntry),
    Allocation(&'a SharedAllocation),
    /// The object was released so long ago that the ledger may have forgotten it.
    Forgotten,
}

/// With the argument's index, if the use is through a kernel argument that was set earlier.
type StaleUse<'a> = (Stale<'a>, Option<usize>);

#[inline]
fn stale_object<'a>(step: &Step<'a>, object: Object, releases: bool) -> Option<Stale<'a>> {
    let Some(entry) = step.state.ledger.get(object) else {
        return step.state.ledger.may_have_forgotten(object).then_some(Stale::Forgotten);
    };
    (entry.references == 0).then_some(())?;
    // A handle that the driver lent may be used, but not to wait: a callback must not block.
    let is_excused =
        entry.is_lent && !releases && step.call.signature.action != Action::WaitForEvents;
    (!is_excused && !step.call.is_being_replaced(object)).then_some(Stale::Object(entry))
}

fn stale_pointer<'a>(step: &Step<'a>, address: u64) -> Option<Stale<'a>> {
    step.state
        .memory
        .allocation_ever(address)
        .filter(|it| it.freed.is_some())
        .map(Stale::Allocation)
}

/// Finds freed memory behind a pointer that could also be a host pointer, which `malloc` may have reused.
/// Only device USM counts. On a GPU its addresses never come from `malloc`; on a CPU, only a pointer to
/// the allocation's first byte counts.
fn stale_operand<'a>(step: &Step<'a>, address: u64) -> Option<Stale<'a>> {
    let found = step.state.memory.allocation_ever(address).filter(|it| it.freed.is_some())?;
    let (_, device) = step.state.place(step.call).device?;
    let is_cpu =
        step.state.hardware.answers(device)?.number(CL_DEVICE_TYPE)? & CL_DEVICE_TYPE_CPU != 0;
    (found.placement == Placement::Device && (!is_cpu || address == found.start))
        .then_some(Stale::Allocation(found))
}

#[inline(always)]
fn in_parameter<'a>(step: &Step<'a>, (at, param): (Arg, &Parameter)) -> Option<Stale<'a>> {
    let (call, releases) = (step.call, param.role == Role::Releases);
    match param.ty {
        Type::KernelArg => stale_object(step, call.argument_object()?, false),
        Type::SharedPointer => call.words(at).find_map(|address| stale_pointer(step, address)),
        Type::Pointer if param.role.is_operand() && !call.signature.has(Type::Mem) => {
            stale_operand(step, call.word(at)?)
        }
        _ if param.layout == Layout::Value && param.ty.is_object() => {
            stale_object(step, call.object(at)?, releases)
        }
        _ if param.names_objects() => {
            call.objects(at).flatten().find_map(|it| stale_object(step, it, releases))
        }
        _ => None,
    }
}

#[inline]
fn find<'a>(step: &Step<'a>) -> Option<StaleUse<'a>> {
    for param in step.call.params() {
        if let Some(stale) = in_parameter(step, param) {
            return Some((stale, None));
        }
    }
    // A kernel holds no reference to its arguments.
    let state = step.call.is_enqueue().then(|| step.state.programs.kernel_of(step.call))??;
    state.arguments.iter().enumerate().find_map(|(index, argument)| match *argument {
        Argument::Object(object) => Some((stale_object(step, object, false)?, Some(index))),
        Argument::Pointer(address) => Some((stale_pointer(step, address)?, Some(index))),
        _ => None,
    })
}

/// Whether this rule reports a failed call, so that `failed-call` need not.
pub fn explains(step: &Step) -> bool {
    !step.call.process.is_partial()
        && find(step).is_some_and(|(stale, _)| match stale {
            Stale::Object(entry) => entry.dependents == 0,
            Stale::Allocation(_) => true,
            Stale::Forgotten => false,
        })
}

#[derive(Default)]
pub struct UseAfterRelease;

impl Rule for UseAfterRelease {
    fn wants(&self, function: &Signature) -> bool {
        function.params.iter().any(Parameter::names_objects)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some((stale, argument)) = find(step) else { return };
        let call = step.call;
        let (name, created, ended, verb) = match stale {
            Stale::Forgotten => return out.skip(call.id, SkipReason::ForgottenObject),
            Stale::Object(it) => (it.object.to_string(), &it.created, &it.released, "released"),
            Stale::Allocation(it) => {
                (format!("the shared memory at {:#x}", it.start), &it.created, &it.freed, "freed")
            }
        };
        let Some(ended) = ended else { return };
        let releases = call.signature.has(Role::Releases);
        // The use works only because another object keeps this one alive in the driver.
        let lingers = matches!(stale, Stale::Object(entry) if entry.dependents > 0) && !releases;
        // On a device that shares all memory, the address may now belong to a valid `malloc` block.
        let may_be_reused = matches!(stale, Stale::Allocation(it) if it.placement != Placement::Device)
            && !releases
            && !call.signature.has(Role::Frees);
        out.add(&call.site(), call.id, (call.function(), argument, lingers), || {
            let function = call.function();
            let (message, help) = match argument {
                _ if releases => (
                    format!("{function} releases {name} again: it was {verb} at {ended}"),
                    "release each reference once; retain it for each further owner",
                ),
                Some(index) => (
                    format!("{function} launches a kernel whose argument {index} is {name}, which was {verb} at {ended}"),
                    "a kernel holds no reference to its arguments: release after the last launch, or set the argument anew",
                ),
                None => (
                    format!("{function} uses {name}, which was {verb} at {ended}"),
                    "release it after its last use, or retain it for this one",
                ),
            };
            Diagnostic::new(if lingers { Severity::Warning } else { Severity::Error }, message)
                .help(help)
                .possible_if(may_be_reused)
                .note(format!("{verb} here"), Some(ended))
                .note("created here", Some(created))
                .note_if(lingers, "other objects still keep it alive, but no driver has to honour its handle")
        });
    }
}
