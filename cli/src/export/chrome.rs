//! Chrome's trace event JSON.

use super::timeline::{Arrow, Canvas, Extent, Slice, Track};
use crate::model::{Loss, Time};
use anyhow::Result;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufWriter, Write};

pub struct Chrome {
    out: BufWriter<File>,
    separator: &'static [u8],
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

fn event(phase: &str, category: &str, name: &str, track: Track, time: Time) -> Value {
    json!({"ph": phase, "cat": category, "name": name, "pid": track.pid, "tid": track.id, "ts": microseconds(time.0)})
}

impl Chrome {
    pub fn new(mut out: BufWriter<File>) -> Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self { out, separator: b"\n" })
    }

    fn add<const N: usize>(&mut self, mut event: Value, more: [(&str, Value); N]) -> Result<()> {
        more.into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| event[key] = value);
        self.out.write_all(std::mem::replace(&mut self.separator, b",\n"))?;
        Ok(serde_json::to_writer(&mut self.out, &event)?)
    }

    fn name(&mut self, what: &str, track: Track, name: &str) -> Result<()> {
        self.add(event("M", "__metadata", what, track, Time(0)), [("args", json!({"name": name}))])
    }
}

impl Canvas for Chrome {
    fn process(&mut self, pid: u32, name: &str) -> Result<()> {
        self.name("process_name", Track { pid, id: pid }, name)
    }

    fn track(&mut self, track: Track, name: &str) -> Result<()> {
        self.name("thread_name", track, name)
    }

    fn slice(&mut self, slice: Slice) -> Result<()> {
        let Slice { track, start, .. } = slice;
        let (phase, duration) = match slice.extent {
            Extent::Until(end) => ("X", Some(microseconds(end.since(start)))),
            Extent::Unfinished => ("B", None),
            Extent::Instant => ("i", None),
        };
        let more = [("dur", duration.into()), ("args", slice.details.into())];
        self.add(event(phase, slice.category, slice.name, track, start), more)?;
        let Some(Arrow::Arrives { id, from, at }) = slice.arrow else { return Ok(()) };
        self.add(event("s", "arrow", "enqueue", from, at), [("id", id.into())])?;
        self.add(
            event("f", "arrow", "enqueue", track, start),
            [("id", id.into()), ("bp", "e".into())],
        )
    }

    fn allocated(&mut self, pid: u32, time: Time, bytes: u64) -> Result<()> {
        self.add(
            event("C", "memory", "device memory", Track { pid, id: pid }, time),
            [("args", json!({"bytes": bytes}))],
        )
    }

    fn finish(mut self, losses: &[Loss]) -> Result<()> {
        for loss in losses {
            let pid = loss.pid.unwrap_or(0);
            self.add(
                event("i", "loss", "loss", Track { pid, id: pid }, Time(0)),
                [("s", "g".into()), ("args", json!(loss))],
            )?;
        }
        self.out.write_all(b"\n]}\n")?;
        Ok(self.out.flush()?)
    }
}
