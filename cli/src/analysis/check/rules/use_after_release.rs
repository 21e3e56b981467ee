//! `use-after-release`: the specification makes an object inaccessible once its releases match its
//! retains and its creation.

use super::Rule;
use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::process::Step;
use crate::analysis::ledger::{Allocated, Entry};
use crate::model::{Argument, Kind, Object, Value};
use collector::format::signature::{Layout, Parameter, Signature};

/// Pointers that can only be to shared memory. Any other may be to what `malloc` has reused.
const SHARED_POINTERS: [&str; 3] = ["svm_pointer", "svm_pointers", "svm_ptr"];

/// What a call uses although it is gone.
enum Stale<'a> {
    Object(&'a Entry),
    Allocation(u64, &'a Allocated),
}

/// With the index, if it is a kernel's argument that was set before.
type Use<'a> = (Stale<'a>, Option<usize>);

fn names_objects(param: &Parameter) -> bool {
    matches!(param.layout, Layout::Value | Layout::Array) && Kind::of(&param.ty).is_some()
}

fn stale_object<'a>(step: &Step<'a>, object: Object, releases: bool) -> Option<Stale<'a>> {
    let entry = step.shared.ledger.get(object).filter(|entry| entry.references == 0)?;
    // No callback may block.
    let is_excused = entry.is_lent && !releases && step.call.function() != "clWaitForEvents";
    (!is_excused && !step.call.is_being_replaced(object)).then_some(Stale::Object(entry))
}

fn stale_pointer<'a>(step: &Step<'a>, address: u64) -> Option<Stale<'a>> {
    let (start, found) = step.shared.ledger.allocation(address)?;
    found.freed.is_some().then_some(Stale::Allocation(start, found))
}

fn in_parameter<'a>(step: &Step<'a>, position: usize, param: &Parameter) -> Option<Stale<'a>> {
    let (call, releases) = (step.call, param.role == "releases");
    match &param.ty[..] {
        "kernel_arg" => match call.arg(position) {
            Value::Object(object) => stale_object(step, object, false),
            _ => None,
        },
        "pointer"
            if releases
                || param.name == "arg_value"
                || SHARED_POINTERS.contains(&&param.name[..]) =>
        {
            call.words(&param.name).find_map(|address| stale_pointer(step, address))
        }
        "size" | "uint" | "pointer" => None,
        _ if matches!(param.layout, Layout::Value | Layout::Array) => {
            let stale =
                call.objects_at(position).flatten().find_map(|it| stale_object(step, it, releases));
            stale.filter(|_| names_objects(param))
        }
        _ => None,
    }
}

fn find<'a>(step: &Step<'a>) -> Option<Use<'a>> {
    let mut params = step.call.signature.params.iter().enumerate();
    let direct = params.find_map(|(position, param)| in_parameter(step, position, param));
    direct.map(|stale| (stale, None)).or_else(|| {
        // A kernel holds no reference to its arguments.
        if !super::enqueues(step.call.signature) {
            return None;
        }
        let state = step.state.programs.kernel(step.call.object("kernel")?)?;
        state.arguments.iter().enumerate().find_map(|(index, argument)| match *argument {
            Argument::Object(object) => Some((stale_object(step, object, false)?, Some(index))),
            Argument::Pointer(address) => Some((stale_pointer(step, address)?, Some(index))),
            _ => None,
        })
    })
}

/// Whether this rule speaks for a failed call.
pub fn explains(step: &Step) -> bool {
    !step.call.process.is_partial()
        && find(step).is_some_and(
            |(stale, _)| !matches!(stale, Stale::Object(entry) if entry.dependents > 0),
        )
}

#[derive(Default)]
pub struct UseAfterRelease;

impl Rule for UseAfterRelease {
    fn wants(&self, function: &Signature) -> bool {
        function.params.iter().any(names_objects)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some((stale, argument)) = find(step) else { return };
        let call = step.call;
        let (name, created, ended, verb) = match stale {
            Stale::Object(it) => (it.object.to_string(), &it.created, &it.released, "released"),
            Stale::Allocation(start, it) => {
                (format!("the shared memory at {start:#x}"), &it.created, &it.freed, "freed")
            }
        };
        let Some(ended) = ended else { return };
        let releases = call.signature.params.iter().any(|param| param.role == "releases");
        // It works only because the driver still needs the object for another.
        let lingers = matches!(stale, Stale::Object(entry) if entry.dependents > 0) && !releases;
        // A device that shares all memory takes pointers from `malloc` too.
        let may_be_reused = matches!(stale, Stale::Allocation(..))
            && !releases
            && !call.function().contains("SVMFree");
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
            let draft = Draft::new(if lingers { Severity::Warning } else { Severity::Error }, message)
                .help(help)
                .possible_if(may_be_reused)
                .note(format!("{verb} here"), Some(ended))
                .note("created here", Some(created));
            match lingers {
                true => draft.note("other objects still keep it alive, but no driver has to honour its handle", None),
                false => draft,
            }
        });
    }
}
