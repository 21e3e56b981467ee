//! `failed-call`: a call or a command failed. The other files here find the cause, by family.

mod cause;
mod creation;
mod handles;
mod kernel;
mod probe;
mod query;
mod transfer;

use super::{build_failed, use_after_release, version_mismatch};
use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use cause::Cause;
use collector::api::constants::*;
use collector::api::{Action, Role, Status, Type};
use collector::format::signature::Signature;
use model::{Command, Site, Untimed, names};
use probe::Attempt;
use rustc_hash::FxHashMap;

/// Looks for a cause, given the error. That is `CL_SUCCESS` for a function that only returns NULL.
type CauseFinder = fn(&Step, Status) -> Option<Cause>;

const FINDERS: [CauseFinder; 5] =
    [kernel::cause, transfer::cause, creation::cause, query::cause, handles::cause];

fn explain(step: &Step) -> Diagnostic {
    let call = step.call;
    let status = call.status().map(Status::from_code);
    let error = status.unwrap_or(CL_SUCCESS);
    let failed = match &status {
        Some(status) => format!("{} failed with {status}", call.function()),
        None => format!("{} returned NULL", call.function()),
    };
    // A partial trace may lack the calls from which these causes are worked out.
    let needs_every_call = matches!(
        error,
        CL_INVALID_KERNEL_ARGS
            | CL_PROFILING_INFO_NOT_AVAILABLE
            | CL_INVALID_EVENT
            | CL_INVALID_EVENT_WAIT_LIST
    ) || call.signature.has(Role::Unmaps);
    match FINDERS
        .iter()
        .filter(|_| !(needs_every_call && call.process.is_partial()))
        .find_map(|find| find(step, error))
    {
        Some(Cause(cause, help)) => {
            Diagnostic::new(Severity::Error, format!("{failed}: {cause}")).help(help)
        }
        None => Diagnostic::new(Severity::Error, failed).help(match error {
            CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE if call.waits() => {
                "on a GPU this is often how an earlier kernel's access out of bounds comes to light"
            }
            CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                "`cltrace summary` shows how much memory was in use"
            }
            _ => "the trace does not show why; `cltrace dump --failed` has the arguments",
        }),
    }
}

/// Failures of one line that a later success would excuse.
struct DeferredFailure {
    site: Site,
    call: u64,
    count: u64,
    diagnostic: Diagnostic,
}

#[derive(Default)]
pub struct FailedCall {
    held: FxHashMap<Attempt, Vec<DeferredFailure>>,
    has_device: bool,
    /// The application has set a user event to an error, to give up the commands behind it.
    has_cancelled: bool,
}

impl Rule for FailedCall {
    fn wants(&self, function: &Signature) -> bool {
        function.creates()
            || function.has(Role::Question)
            || matches!(function.action, Action::ListDevices | Action::SetUserEventStatus)
    }

    fn wants_failures(&self) -> bool {
        true
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let call = step.call;
        if !call.failed() {
            if call.signature.action == Action::SetUserEventStatus {
                self.has_cancelled |=
                    call.word(Type::ExecutionStatus).is_some_and(|it| (it as i32) < 0);
            }
            // Asking only for an answer's size gets nothing right yet.
            let is_partial =
                || call.word(Role::Question).is_some() && call.bytes(Type::Info).is_none();
            if (!self.has_device || !self.held.is_empty()) && !is_partial() {
                let attempt = Attempt::of(call);
                self.has_device |= attempt == Attempt::Device;
                out.count_probes(
                    self.held.remove(&attempt).iter().flatten().map(|held| held.count).sum(),
                );
            }
            return;
        }
        if build_failed::explains(call)
            || use_after_release::explains(step)
            || version_mismatch::explains(step)
        {
            return;
        }
        let (site, attempt) = (call.site(), Attempt::of(call));
        match probe::judge(step) {
            probe::Verdict::Harmless => out.count_probes(1),
            probe::Verdict::UnlessRetried if call.process.is_partial() => out.count_probes(1),
            probe::Verdict::UnlessRetried if attempt == Attempt::Device && self.has_device => {
                out.count_probes(1)
            }
            probe::Verdict::UnlessRetried if self.held.len() < probe::MAX_HELD => {
                let all = self.held.entry(attempt).or_default();
                match all.iter_mut().find(|held| held.site == site) {
                    Some(held) => held.count += 1,
                    None => all.push(DeferredFailure {
                        site,
                        call: call.id,
                        count: 1,
                        diagnostic: explain(step),
                    }),
                }
            }
            _ => {
                let was_meant = self.has_cancelled
                    && call.status() == Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.code());
                let severity = if was_meant { Severity::Warning } else { Severity::Error };
                out.add(&site, call.id, (call.function(), call.status()), || explain(step))
                    .diagnostic
                    .severity = severity;
            }
        }
    }

    fn command(&mut self, command: &Command, out: &mut Sink) {
        let (Err(Untimed::Failed(status)), false) = (&command.times, self.has_cancelled) else {
            return;
        };
        let status = *status;
        out.add(&command.site, command.call, ("command", status), || {
            let message = format!("{} was enqueued, and then ended with {}", command.readable_label(), names::status(status));
            Diagnostic::new(Severity::Error, message)
                .help("it failed on the device, or an event in its wait list did: look at the first such command")
        });
    }

    fn finish(self: Box<Self>, _: &FinalState, out: &mut Sink) {
        let mut all: Vec<_> = self
            .held
            .into_iter()
            .flat_map(|(attempt, all)| all.into_iter().map(move |held| (attempt, held)))
            .collect();
        all.sort_by_key(|(_, held)| held.call);
        for (attempt, DeferredFailure { site, call, count, mut diagnostic }) in all {
            // Many programs look for OpenCL, and do without it.
            if attempt == Attempt::Device {
                diagnostic.severity = Severity::Warning;
                diagnostic.message += ", and the process never found a device";
                diagnostic.help = Some(
                    "ask for CL_DEVICE_TYPE_ALL, on every platform; see that a driver is installed"
                        .into(),
                );
            }
            let function = diagnostic.message.split(' ').next().map(String::from);
            out.add(&site, call, function, || diagnostic).times(count);
        }
    }
}
