//! What the page says of one call, command, range or idle gap.

use super::waits::Awaited;
use crate::analysis::devices::Gap;
use crate::model::{Call, Command, Outcome, Range, Site, Time, Untimed, Work, names, readable};
use crate::output::escape;
use crate::output::listing::{self, Limits};
use serde::Serialize;
use std::sync::Arc;

/// In characters, of a slice's arguments.
const MAX_TEXT: usize = 600;

#[derive(Default, Serialize)]
pub struct Slice {
    track: usize,
    kind: &'static str,
    name: String,
    start: Time,
    /// None for a command without times. What never ended lasts to the end of the axis.
    end: Option<Time>,
    call: Option<u64>,
    /// Why it failed, or has no end.
    problem: Option<String>,
    failed: bool,
    text: String,
    location: Option<String>,
    bytes: Option<u64>,
    /// When a command was queued and submitted.
    stages: Option<[Time; 2]>,
    #[serde(flatten)]
    pub awaited: Awaited,
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_TEXT) {
        text.replace_range(end.., "…");
    }
    text
}

pub fn name(label: &Arc<str>) -> String {
    shortened(escape::line(readable(label).as_bytes()))
}

pub fn kind(work: Work) -> &'static str {
    match work {
        Work::Compute => "kernel",
        work => work.direction().map_or("other", |_| "transfer"),
    }
}

pub fn location(site: &Site) -> String {
    let frame = site.location().frame();
    let place = frame.file_and_line().unwrap_or_else(|| frame.module_and_offset());
    shortened(frame.function.iter().fold(place, |place, name| format!("{place} in {name}")))
}

/// A command without times stands at its enqueue, and has no end.
pub fn span(command: &Command) -> (Time, Option<Time>) {
    command.times.as_ref().map_or((command.enqueue[0], None), |it| (it.start, Some(it.end)))
}

impl Slice {
    pub fn call(track: usize, call: &Call, end: Time, awaited: Awaited) -> Self {
        let status = call.status().filter(|_| call.failed()).map(|it| names::status(it).into());
        Self {
            track,
            kind: if call.waits() { "wait" } else { "call" },
            name: call.function().into(),
            start: call.start,
            end: Some(end),
            call: Some(call.id),
            problem: status.or(call.duration().is_none().then(|| call.outcome.label().into())),
            failed: call.failed() || call.outcome == Outcome::NeverReturned,
            text: shortened(listing::invocation(call, Limits::SHORT)),
            location: Some(location(&call.site())),
            bytes: None,
            stages: None,
            awaited,
        }
    }

    pub fn command(track: usize, command: &Command) -> Self {
        let (times, (start, end)) = (command.times.as_ref(), span(command));
        Self {
            track,
            kind: kind(command.work),
            name: name(&command.label),
            location: Some(location(&command.site)),
            bytes: command.bytes,
            start,
            end,
            call: Some(command.call),
            problem: times.err().map(|untimed| format!("no times: {}", untimed.reason())),
            failed: matches!(times, Err(Untimed::Failed(_))),
            text: shortened(listing::work(command, Limits::SHORT)),
            stages: times.ok().map(|times| [times.queued, times.submit]),
            ..Self::default()
        }
    }

    pub fn range(track: usize, range: &Range, end: Time) -> Self {
        Self {
            track,
            kind: "range",
            name: shortened(range.name.to_string()),
            start: range.start,
            end: Some(end),
            problem: range.end.is_none().then(|| "never ended".into()),
            ..Self::default()
        }
    }

    pub fn gap(track: usize, gap: &Gap) -> Self {
        Self {
            track,
            kind: "idle",
            name: "idle".into(),
            start: gap.start_ns,
            end: Some(Time(gap.start_ns.0.saturating_add(gap.duration_ns))),
            text: shortened(format!(
                "after {}, before {}",
                readable(&gap.after),
                readable(&gap.before)
            )),
            ..Self::default()
        }
    }
}
