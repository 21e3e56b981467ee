//! Chrome's trace event JSON.

use super::Exporter;
use crate::model::{Event, Loss, Trace, names};
use crate::output::escape;
use crate::output::json::Args;
use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::json;
use std::fs::File;
use std::io::{BufWriter, Write};

pub struct Chrome {
    out: BufWriter<File>,
    separator: &'static [u8],
    threads: FxHashSet<(u32, u32)>,
}

#[derive(Serialize)]
struct Slice<'a, T> {
    ph: &'static str,
    cat: &'static str,
    name: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    args: T,
}

#[derive(Serialize)]
struct CallDetails<'a> {
    id: u64,
    status: Option<std::borrow::Cow<'static, str>>,
    result: Option<crate::model::Value<'a>>,
    #[serde(flatten)]
    args: Args<'a>,
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

impl Chrome {
    pub fn new(mut out: BufWriter<File>, trace: &Trace) -> Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        let mut chrome = Self { out, separator: b"\n", threads: FxHashSet::default() };
        for process in &trace.processes {
            let name =
                escape::command_line(process.recording.process.argv.get(..1).unwrap_or_default());
            chrome.add(&json!({"ph": "M", "name": "process_name", "pid": process.pid, "args": {"name": name}}))?;
        }
        Ok(chrome)
    }

    fn add(&mut self, event: &impl Serialize) -> Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, b",\n"))?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}

impl Exporter for Chrome {
    fn event(&mut self, event: Event) -> Result<()> {
        let Event::Call(call) = event;
        let (pid, tid) = (call.process.pid, call.tid);
        if self.threads.insert((pid, tid)) {
            let name = String::from_utf8_lossy(call.thread_name);
            self.add(&json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}))?;
        }
        self.add(&Slice {
            ph: if call.duration().is_some() { "X" } else { "B" },
            cat: "call",
            name: call.function(),
            pid,
            tid,
            ts: microseconds(call.start.0),
            dur: call.duration().map(microseconds),
            args: CallDetails {
                id: call.id,
                status: call.status().map(names::status),
                result: call.result(),
                args: Args(call),
            },
        })
    }

    fn finish(mut self: Box<Self>, losses: &[Loss]) -> Result<()> {
        for loss in losses {
            self.add(&json!({"ph": "i", "s": "g", "cat": "loss", "name": "loss", "ts": 0, "pid": loss.pid.unwrap_or(0), "args": loss}))?;
        }
        self.out.write_all(b"\n]}\n")?;
        Ok(self.out.flush()?)
    }
}
