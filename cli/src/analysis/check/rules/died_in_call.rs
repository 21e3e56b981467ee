//! `died-in-call`: the calls that were in progress when the process ended, and what the devices had
//! in hand.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::{Ending, Rule, Step};
use crate::model::{Outcome, Site, Value, Work, names};
use collector::api::Role;
use collector::read::ProcessStatus;

struct Open {
    site: Site,
    call: u64,
    tid: u32,
    function: String,
    waits: bool,
    is_no_handle: bool,
}

/// Whether it sets a kernel's pointer to what is neither null nor a handle.
fn sets_no_handle(step: &Step) -> Option<bool> {
    let (call, index) = (step.call, step.call.word(Role::Index)?);
    let kernel = &step.state.programs.kernel_of(call)?.kernel;
    let is_pointer = kernel.parameters().get(index as usize)?.ty.contains('*');
    Some(is_pointer && matches!(call.value(Role::Value), Value::Bytes(bytes) if bytes != [0; 8]))
}

#[derive(Default)]
pub struct DiedInCall(Vec<Open>);

impl Rule for DiedInCall {
    fn wants_trouble(&self) -> bool {
        true
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let call = step.call;
        if call.is_open() && call.outcome == Outcome::NeverReturned {
            let function = call.function().into();
            self.0.push(Open {
                site: call.site(),
                call: call.id,
                tid: call.tid,
                function,
                waits: call.waits(),
                is_no_handle: sets_no_handle(step) == Some(true),
            });
        }
    }

    fn finish(self: Box<Self>, ending: &Ending, out: &mut Sink) {
        let signal = ending.run.and_then(|run| run.signal);
        let (severity, ended) = match (ending.process.recording.status, signal) {
            (ProcessStatus::Exited, _) => (Severity::Warning, "exited".into()),
            _ if ending.called_exec => (Severity::Warning, "called exec".into()),
            // The user, or a time limit, has asked it to stop.
            (_, Some(signal)) if !names::is_fault(signal) && names::signal(signal) != "SIGKILL" => {
                (Severity::Warning, format!("was stopped by {}", names::signal(signal)))
            }
            (_, Some(signal)) => {
                (Severity::Error, format!("was killed by {}", names::signal(signal)))
            }
            _ => (Severity::Error, "ended".into()),
        };
        let (in_flight, graph) = (ending.in_flight, &ending.state.graph);
        let kernels =
            in_flight.list(graph, in_flight.commands(graph).filter(|it| it.work == Work::Compute));
        for Open { site, call, tid, function, waits, is_no_handle } in self.0 {
            out.add(&site, call, &function, || {
                let mut message = format!("process {} {ended} while thread {tid} was in {function}", ending.process.pid);
                message.extend(kernels.iter().map(|kernels| format!("; in flight: {kernels}")));
                let help = match (severity, signal.map(names::is_fault)) {
                    (_, Some(false)) => "the signal came from outside; if the call hung, look at what it was waiting for",
                    (Severity::Warning, _) => "let every thread leave OpenCL before the process ends: drivers tear themselves down at exit",
                    _ if is_no_handle => "the parameter is a pointer, and its value is no memory object: pass the address of the cl_mem",
                    _ if waits && kernels.is_some() => {
                        "on a CPU device a kernel that goes out of bounds takes the process with it: check the sizes and indices of those in flight"
                    }
                    _ => "check this call's handles, pointers and sizes, which `cltrace dump --failed` shows",
                };
                Draft::new(severity, message).help(help)
            });
        }
    }
}
