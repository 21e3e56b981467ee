//! A slice of the timeline: the data that the page gets for one call, command, range or idle gap.

use super::waits::Awaited;
use crate::listing::{self, Limits};
use analysis::devices::IdleGap;
use model::graph::Edge;
use model::{
    Call, Command, Outcome, Range, Site, StoredCall, Time, Untimed, Work, names, readable,
};
use serde::Serialize;
use std::sync::Arc;
use terminal::escape;

/// The most characters of a slice's arguments.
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
    #[serde(skip)]
    is_open: bool,
    text: String,
    location: Option<String>,
    bytes: Option<u64>,
    /// Whether it is sure to move those bytes, and so has a rate.
    copies: bool,
    /// When a command was queued and submitted.
    stages: Option<[Time; 2]>,
    #[serde(flatten)]
    pub awaited: Awaited,
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_TEXT) {
        text.replace_range(end.., "…");
    }
    text.shrink_to_fit();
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

/// A command's start and end. One without times starts at its enqueue call, and has no end.
pub fn span(command: &Command) -> (Time, Option<Time>) {
    command.times.as_ref().map_or((command.enqueue[0], None), |it| (it.start, Some(it.end)))
}

impl Slice {
    /// The slice of a call. If it never returned, it has no end until [`Self::close`] gives it one.
    pub fn call(track: usize, call: &Call, edges: Vec<Edge>) -> Self {
        let status = call.status().filter(|_| call.failed()).map(|it| names::status(it).into());
        Self {
            name: call.function().into(),
            start: call.start,
            end: (!call.is_open()).then(|| call.outcome.end().unwrap_or(call.start)),
            problem: status.or(call.duration().is_none().then(|| call.outcome.label().into())),
            failed: call.failed() || call.outcome == Outcome::NeverReturned,
            is_open: call.is_open(),
            text: shortened(listing::invocation(call, Limits::SHORT)),
            ..Self::of_call(track, call.id, &call.site(), call.waits(), edges)
        }
    }

    /// The slice of a stored copy of a successful call.
    pub fn copied(track: usize, call: &StoredCall, waits: bool, edges: Vec<Edge>) -> Self {
        Self {
            name: call.site.function.clone(),
            start: call.head.start,
            end: call.head.outcome.end(),
            text: shortened(listing::stored_invocation(call, Limits::SHORT)),
            ..Self::of_call(track, call.head.id, &call.site.site, waits, edges)
        }
    }

    fn of_call(track: usize, id: u64, site: &Site, waits: bool, edges: Vec<Edge>) -> Self {
        Self {
            track,
            kind: if waits { "wait" } else { "call" },
            call: Some(id),
            location: Some(location(site)),
            awaited: Awaited { waits: edges, ..Awaited::default() },
            ..Self::default()
        }
    }

    /// Lets a call that never returned last to the end of the axis.
    pub fn close(&mut self, end: Time) {
        self.end = self.end.or(self.is_open.then_some(end));
    }

    pub fn command(track: usize, command: &Command) -> Self {
        let (times, (start, end)) = (command.times.as_ref(), span(command));
        Self {
            track,
            kind: kind(command.work),
            name: name(&command.label),
            location: Some(location(&command.site)),
            bytes: command.bytes,
            copies: command.work.copies(),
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

    pub fn gap(track: usize, gap: &IdleGap) -> Self {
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
