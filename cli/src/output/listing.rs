//! The lines of `dump`.

use super::escape;
use crate::model::{Call, Command, Loss, Process, Range, Time, Value, names};
use crate::units;
use collector::format::metadata::Run;
use collector::read::ProcessStatus;
use std::fmt::Write;

/// How much of a long value is shown.
#[derive(Clone, Copy)]
pub struct Limits {
    text: usize,
    items: usize,
}

impl Limits {
    pub const SHORT: Self = Self { text: 200, items: 32 };
    pub const FULL: Self = Self { text: usize::MAX, items: usize::MAX };
}

pub fn process(process: &Process) -> String {
    let who = &process.recording.process;
    let mut text = format!(
        "process {} on {}, in {}: {}",
        process.pid,
        escape::line(&who.host),
        escape::command_line(&[&who.cwd]),
        escape::command_line(&who.argv)
    );
    text.extend(process.recording.rank.map(|rank| format!("\n    is rank {rank}")));
    text += match process.recording.status {
        ProcessStatus::Running => "\n    is still running",
        ProcessStatus::Vanished => "\n    ended without calling exit",
        ProcessStatus::Exited | ProcessStatus::Unknown => "",
    };
    for (name, value) in &who.env {
        let _ = write!(text, "\n    {}={}", escape::line(name), escape::command_line(&[value]));
    }
    text
}

/// How the application of `cltrace run` ended.
pub fn run(run: &Run) -> String {
    let ending = match (run.signal, run.status) {
        (Some(signal), _) => format!("was killed by {}", names::signal(signal)),
        (None, status) => format!("exited with status {}", status.unwrap_or_default()),
    };
    let program = escape::command_line(run.argv.get(..1).unwrap_or_default());
    format!("{program} {ending} after {}", units::duration(run.duration))
}

pub fn loss(loss: &Loss) -> String {
    let reason = escape::line(loss.reason.as_bytes());
    loss.pid.map_or(reason.clone(), |pid| format!("process {pid}: {reason}"))
}

/// Seconds, to the nanosecond.
pub fn time(time: Time) -> String {
    format!("{}.{:09}", time.0 / 1_000_000_000, time.0 % 1_000_000_000)
}

pub fn call(call: &Call, limits: Limits) -> String {
    let line = format!(
        "{:>13} {}/{} {}",
        time(call.start),
        call.process.pid,
        call.tid,
        invocation(call, limits)
    );
    match call.duration() {
        Some(duration) => format!("{line} <{}>", units::duration(duration)),
        None => format!("{line} = ? <{}>", call.outcome.label()),
    }
}

/// A call with its arguments, and its result if it has one.
pub fn invocation(call: &Call, limits: Limits) -> String {
    let mut line = escape::line(call.function().as_bytes());
    enclose(&mut line, "()", call.args(), |line, (name, argument)| {
        *line += &escape::line(name.as_bytes());
        line.push('=');
        value(line, &argument, limits);
    });
    match (call.result(), call.status()) {
        (Some(result), status) => {
            line += " = ";
            value(&mut line, &result, limits);
            if let Some(error) = status.filter(|&status| status != 0) {
                let _ = write!(line, " {}", names::status(error));
            }
        }
        (None, Some(status)) => _ = write!(line, " = {}", names::status(status)),
        (None, None) => {}
    }
    line
}

pub fn shown(what: &Value, limits: Limits) -> String {
    let mut text = String::new();
    value(&mut text, what, limits);
    text
}

pub fn range(process: &Process, range: &Range) -> String {
    let length =
        range.end.map_or("never ended".into(), |end| units::duration(end.since(range.start)));
    format!(
        "{:>13} {}/{} range {} <{length}>",
        time(range.start),
        process.pid,
        range.tid,
        escape::quoted(range.name.as_bytes())
    )
}

/// Work sizes, as `1024x768`.
pub fn sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// A command with its arguments and sizes.
pub fn work(command: &Command, limits: Limits) -> String {
    let mut line = escape::line(command.label().as_bytes());
    if let Some(launch) = &command.launch {
        enclose(&mut line, "()", launch.arguments(), |line, (declared, argument)| {
            line.extend(declared.map(|declared| escape::line(declared.name.as_bytes()) + "="));
            value(line, &argument, limits);
        });
        let _ = write!(line, " over {}", sizes(&launch.global));
        line.extend(launch.local.as_ref().map(|local| format!(" in groups of {}", sizes(local))));
    }
    line.extend(command.bytes.map(|bytes| format!(" of {}", units::bytes(bytes))));
    line
}

pub fn command(command: &Command, limits: Limits) -> String {
    let start = command.times.as_ref().map_or(command.enqueue[0], |times| times.start);
    let queue = command.queue.map_or("?".into(), |queue| queue.to_string());
    let line = format!(
        "{:>13} {}/{queue} ran {}",
        time(start),
        command.process.pid,
        work(command, limits)
    );
    match &command.times {
        Ok(times) => {
            let (delay, duration) = (times.start.since(times.queued), times.end.since(times.start));
            format!(
                "{line}, {} after it was queued <{}>",
                units::duration(delay),
                units::duration(duration)
            )
        }
        Err(untimed) => {
            format!("{} <no times: {}>", line.replacen(" ran ", " got ", 1), untimed.reason())
        }
    }
}

fn value(out: &mut String, shown: &Value, limits: Limits) {
    let mut cut = |bytes: &[u8], limit: usize, show: fn(&[u8]) -> String| {
        *out += &show(&bytes[..bytes.len().min(limit)]);
        if bytes.len() > limit {
            let _ = write!(out, "... ({} bytes)", bytes.len());
        }
    };
    match shown {
        Value::Text(text) => cut(text, limits.text, escape::quoted),
        Value::Bytes(bytes) => {
            cut(bytes, limits.items, |bytes| format!("<{}>", hex::encode(bytes)))
        }
        Value::Null => *out += "NULL",
        Value::Unwritten => *out += "?",
        Value::Unreadable(address) => _ = write!(out, "<unreadable at {address:#x}>"),
        Value::Bool(truth) => *out += if *truth { "CL_TRUE" } else { "CL_FALSE" },
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Uint(number) => _ = write!(out, "{number}"),
        Value::Float(number) => _ = write!(out, "{number:?}"),
        Value::Address(address) => _ = write!(out, "{address:#x}"),
        Value::Name(name) => *out += name,
        Value::Object(object) => _ = write!(out, "{object}"),
        Value::List(items) => {
            enclose(out, "[]", items.iter().take(limits.items), |out, item| {
                value(out, item, limits)
            });
            if items.len() > limits.items {
                let _ = write!(out, "... ({} items)", items.len());
            }
        }
        Value::Fields(fields) => enclose(out, "{}", fields.iter(), |out, (name, field)| {
            let _ = write!(out, "{name}=");
            value(out, field, limits);
        }),
    }
}

/// Writes items with commas between them, inside a pair of brackets.
fn enclose<T>(
    out: &mut String,
    brackets: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    *out += &brackets[..1];
    for (index, item) in items.enumerate() {
        *out += if index == 0 { "" } else { ", " };
        write(out, item);
    }
    *out += &brackets[1..];
}
