//! Selects the calls and commands that a reader shows.

use anyhow::{Result, bail, ensure};
use glob::Pattern;
use model::{Outcome, Time, Trace, TraceItem, Untimed};
use std::time::Duration;

/// A stretch of the trace's time axis.
#[derive(clap::Args, Default)]
pub struct TimeRange {
    /// Only what had not ended by this time into the trace, such as 1.5s or 20ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Time>,
    /// Only what had begun by this time into the trace
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub until: Option<Time>,
}

fn time(text: &str) -> Result<Time> {
    // `dump` prints plain seconds, so they can be pasted here.
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    Ok(Time(duration.as_nanos().try_into()?))
}

impl TimeRange {
    pub fn check(&self) -> Result<()> {
        ensure!(self.until.is_none() || self.since <= self.until, "--since is later than --until");
        Ok(())
    }

    /// None if it is the whole axis.
    pub fn bounds(&self) -> Option<[Time; 2]> {
        self.since.or(self.until)?;
        Some([self.since.unwrap_or(Time(0)), self.until.unwrap_or(Time(u64::MAX))])
    }

    /// Whether an item lies in the range. Earlier allocations count too, since their memory may still exist.
    #[inline]
    pub fn holds(&self, event: TraceItem) -> bool {
        match event {
            TraceItem::Call(call, _) => self.meets(call.start, call.outcome.end()),
            TraceItem::Command(command) => match command.times {
                Ok(times) => self.meets(times.start, Some(times.end)),
                Err(_) => self.meets(command.enqueue[0], Some(command.enqueue[1])),
            },
            TraceItem::Range(_, range) => self.meets(range.start, range.end),
            TraceItem::Allocation(allocation) => self.meets(allocation.time, None),
            TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::Verdict(..)
            | TraceItem::ProcessEnd(_) => true,
        }
    }

    /// The time, or the start of the range if that is later.
    pub fn clamp(&self, time: Time) -> Time {
        time.max(self.since.unwrap_or(time))
    }

    /// Whether any part of a span lies in the range. One without an end goes on for ever.
    pub fn meets(&self, start: Time, end: Option<Time>) -> bool {
        self.until.is_none_or(|until| start <= until)
            && end.is_none_or(|end| Some(end) >= self.since)
    }
}

/// Conditions on calls, which must all hold.
#[derive(clap::Args)]
pub struct Filter {
    /// Only these functions; * and ? are wildcards
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    function: Vec<Pattern>,
    /// Only these threads
    #[arg(short, long, visible_alias = "tid", value_name = "TID", value_delimiter = ',')]
    thread: Vec<u32>,
    /// Only these processes
    #[arg(short, long, value_delimiter = ',')]
    pid: Vec<u32>,
    /// Only calls that returned an error, or never returned
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    pub range: TimeRange,
}

impl Filter {
    /// Rejects filters that can match nothing, which would otherwise look like an empty result.
    pub fn check(&self, trace: &Trace) -> Result<()> {
        let recorded = trace.processes.iter().flat_map(|process| process.recording.table.iter());
        let mut names: Vec<&str> = recorded.map(|signature| signature.name.as_str()).collect();
        names.extend(collector::api::FUNCTIONS.iter().map(|function| function.name));
        for pattern in &self.function {
            if !names.iter().any(|name| pattern.matches(name)) {
                bail!("--function {:?} matches no OpenCL function", pattern.as_str());
            }
        }
        self.range.check()
    }

    pub fn accepts_process(&self, pid: u32) -> bool {
        self.pid.is_empty() || self.pid.contains(&pid)
    }

    /// A command is filtered by the function and thread of its enqueue call, and by its own times.
    #[inline]
    pub fn accepts(&self, event: TraceItem) -> bool {
        let (pid, tid, function, failed) = match event {
            TraceItem::Call(call, _) => {
                let failed = call.failed() || call.outcome == Outcome::NeverReturned;
                (call.process.pid, call.tid, call.function(), failed)
            }
            TraceItem::Command(command) => (
                command.process.pid,
                command.tid,
                command.function(),
                matches!(command.times, Err(Untimed::Failed(_))),
            ),
            TraceItem::Range(process, range) => (process.pid, range.tid, "", false),
            TraceItem::Allocation(_)
            | TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::Verdict(..)
            | TraceItem::ProcessEnd(_) => {
                return false;
            }
        };
        self.accepts_process(pid)
            && (self.thread.is_empty() || self.thread.contains(&tid))
            && (!self.failed || failed)
            && self.range.holds(event)
            && (self.function.is_empty()
                || self.function.iter().any(|pattern| pattern.matches(function)))
    }
}
