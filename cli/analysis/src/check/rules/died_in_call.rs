//! `died-in-call`: the process ended during a call, or with kernels in flight.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use collector::api::Role;
use collector::read::ProcessStatus;
use model::{Outcome, Site, Value, Work, names};

pub const ID: &str = "died-in-call";

const CHECK_KERNELS: &str = "a kernel that goes out of bounds can take the process with it, as it does on a CPU device: \
    check the sizes and indices of those in flight";

struct InterruptedCall {
    site: Site,
    call: u64,
    tid: u32,
    function: String,
    waits: bool,
    is_no_handle: bool,
}

/// Whether the call sets a kernel's pointer argument to a value that is neither null nor a memory object.
fn sets_no_handle(step: &Step) -> Option<bool> {
    let (call, index) = (step.call, step.call.word(Role::Index)?);
    let kernel = &step.state.programs.kernel_of(call)?.kernel;
    let is_pointer = kernel.parameters().get(index as usize)?.ty.contains('*');
    Some(is_pointer && matches!(call.value(Role::Value), Value::Bytes(bytes) if bytes != [0; 8]))
}

#[derive(Default)]
pub struct DiedInCall(Vec<InterruptedCall>);

impl Rule for DiedInCall {
    fn wants_failures(&self) -> bool {
        true
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let call = step.call;
        if call.is_open() && call.outcome == Outcome::NeverReturned {
            let function = call.function().into();
            self.0.push(InterruptedCall {
                site: call.site(),
                call: call.id,
                tid: call.tid,
                function,
                waits: call.waits(),
                is_no_handle: sets_no_handle(step) == Some(true),
            });
        }
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        let signal = ending.run.and_then(|run| run.signal);
        let has_faulted = signal.is_some_and(names::is_fault);
        let status = ending.process.recording.status;
        let (severity, ended) = match (status, signal) {
            (ProcessStatus::Exited, _) if !has_faulted => (Severity::Warning, "exited".into()),
            _ if ending.called_exec => (Severity::Warning, "called exec".into()),
            // The user, or a time limit, stopped the process.
            (_, Some(signal)) if !has_faulted && names::signal(signal) != "SIGKILL" => {
                (Severity::Warning, format!("was stopped by {}", names::signal(signal)))
            }
            (_, Some(signal)) => {
                (Severity::Error, format!("was killed by {}", names::signal(signal)))
            }
            _ => (Severity::Error, "ended".into()),
        };
        let (pid, in_flight, graph) = (ending.process.pid, ending.in_flight, &ending.state.graph);
        let running = || {
            let all = in_flight.commands(graph).filter(|it| it.work == Work::Compute);
            all.filter(|it| graph.unset_user_events(&it.dependencies).next().is_none())
        };
        let kernels = in_flight.list(graph, running());
        let is_from_outside = signal.is_some() && !has_faulted;
        for InterruptedCall { site, call, tid, function, waits, is_no_handle } in &self.0 {
            out.add(site, *call, function, || {
                let mut message = format!("process {pid} {ended} while thread {tid} was in {function}");
                message.extend(kernels.iter().map(|kernels| format!("; in flight: {kernels}")));
                let help = match severity {
                    _ if is_from_outside => "the signal came from outside; if the call hung, look at what it was waiting for",
                    Severity::Warning => "let every thread leave OpenCL before the process ends: drivers tear themselves down at exit",
                    _ if *is_no_handle => "the parameter is a pointer, and its value is no memory object: pass the address of the cl_mem",
                    _ if kernels.is_some() => CHECK_KERNELS,
                    _ => "check this call's handles, pointers and sizes, which `cltrace dump --failed` shows",
                };
                Diagnostic::new(severity, message).help(help).note_if(
                    help == CHECK_KERNELS && !waits,
                    "the fault may be in any thread, so the call itself may be innocent",
                )
            });
        }
        let has_died = has_faulted || (status == ProcessStatus::Vanished && !ending.called_exec);
        if let Some((first, kernels)) = running().next().zip(kernels)
            && self.0.is_empty()
            && has_died
        {
            // A process with an exit status ended of its own accord.
            let is_own_doing = ending.run.is_some_and(|run| run.status.is_some());
            let (severity, help) = match () {
                _ if is_own_doing => {
                    (Severity::Warning, "wait for the commands before the process ends")
                }
                _ if is_from_outside => (
                    severity,
                    "the signal came from outside; if the process hung, look at those kernels",
                ),
                _ => (severity, CHECK_KERNELS),
            };
            let message =
                format!("process {pid} {ended} outside any OpenCL call; in flight: {kernels}");
            out.add(&first.site, first.id, "kernel", || {
                Diagnostic::new(severity, message).help(help)
            });
        }
    }
}
