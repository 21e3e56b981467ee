//! `stuck-wait`: a wait never returned. The finding says what it was waiting for.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, MIN_REPEATS, Rule, Step};
use collector::format::signature::Signature;
use collector::read::ProcessStatus;
use model::graph::CommandSet;
use model::{Site, Time, names};
use rustc_hash::FxHashMap;
use terminal::units;

/// In a running process, a wait is not considered stuck before it has lasted this many nanoseconds.
const STUCK_AFTER: u64 = 1_000_000_000;

struct OpenWait {
    site: Site,
    call: u64,
    function: String,
    start: Time,
    awaited: CommandSet,
    /// Waits from the same line have already returned several times.
    is_routine: bool,
}

#[derive(Default)]
pub struct StuckWait {
    open: Vec<OpenWait>,
    /// How often the waits at each return address have returned.
    returns: FxHashMap<u64, u64>,
}

fn explain(wait: &OpenWait, ending: &FinalState) -> Option<Diagnostic> {
    let recording = &ending.process.recording;
    let age =
        (recording.status == ProcessStatus::Running).then(|| ending.process.age_of(wait.start));
    let subject = match age {
        Some(age) => format!(
            "{} has not returned for {}: it is waiting for",
            wait.function,
            units::duration(age)
        ),
        None => format!("{} never returned: it was waiting for", wait.function),
    };
    let (in_flight, graph) = (ending.in_flight, &ending.state.graph);
    let commands = || in_flight.commands(graph).filter(|it| wait.awaited.contains(it.position));

    if let Some(user) = graph.unset_user_events(&wait.awaited).next() {
        let held = in_flight
            .list(graph, commands().filter(|command| graph.is_held_back(&command.dependencies)));
        let behind = held.map_or(String::new(), |held| format!("{held}, held back by "));
        let message = format!(
            "{subject} {behind}the user event {}, created at {}, which no one set",
            user.event, user.created
        );
        // While the process runs, another thread may still set the event.
        let mut threads = recording.streams.iter().map(|stream| stream.head().tid);
        let is_alone = threads.next().is_none_or(|first| threads.all(|tid| tid == first));
        let diagnostic = Diagnostic::new(Severity::Error, message)
            .possible_if(
                age.is_some_and(|age| age < STUCK_AFTER || !is_alone)
                    || recording.status == ProcessStatus::Exited,
            )
            .help(
                "call clSetUserEventStatus on every path, before this wait or from another thread",
            );
        return Some(graph.unset_user_events(&wait.awaited).fold(
            diagnostic,
            |diagnostic, user| {
                diagnostic.note(format!("{} was created here", user.event), Some(&user.created))
            },
        ));
    }
    // A wait that a crash, an `exec` or an exit interrupted was not necessarily stuck.
    let signal = ending.run.and_then(|run| run.signal);
    let until_death =
        ending.run.map(|run| run.duration.saturating_sub(wait.start.since(ending.process.start)));
    let longest = age.or(until_death.filter(|_| wait.is_routine));
    if signal.is_some_and(names::is_fault)
        || ending.called_exec
        || recording.status == ProcessStatus::Exited
        || longest.is_some_and(|age| age < STUCK_AFTER)
    {
        return None;
    }
    let list = in_flight
        .list(graph, commands())
        .unwrap_or("the driver: no command was left that the trace knows of".into());
    let help = match commands().find(|command| !graph.was_flushed(command)) {
        Some(command) => format!("{} was never flushed, and a driver need not start its commands until it is: call clFlush on it", command.queue),
        None => "unless that work is only slow, look for a loop that does not end, or a barrier that some work-items miss".into(),
    };
    Some(Diagnostic::new(Severity::Warning, format!("{subject} {list}")).help(help))
}

impl Rule for StuckWait {
    fn wants(&self, function: &Signature) -> bool {
        function.can_wait()
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let call = step.call;
        let Some(awaited) = step.awaited else { return };
        let returns = self.returns.entry(call.caller()).or_default();
        if call.is_open() {
            let (function, awaited, is_routine) =
                (call.function().into(), awaited.clone(), *returns >= MIN_REPEATS);
            self.open.push(OpenWait {
                site: call.site(),
                call: call.id,
                function,
                start: call.start,
                awaited,
                is_routine,
            });
        }
        *returns += 1;
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        for wait in &self.open {
            if let Some(diagnostic) = explain(wait, ending) {
                out.add(&wait.site, wait.call, diagnostic.severity as u8, || diagnostic);
            }
        }
    }
}
