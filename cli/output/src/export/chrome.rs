//! Exports a timeline in Chrome's trace event JSON.

use super::source::ExportSource;
use super::timeline::{self, Annotations, Flow, SliceEnd, TimelineEvent, Track};
use crate::batch::Batch;
use crate::json::Json;
use crate::pipeline;
use anyhow::Result;
use model::{FieldsOf, Loss, Time, Visit};
use std::io::Write;
use terminal::append::Append;

pub fn export(source: &ExportSource, mut out: impl Write + Send) -> Result<Vec<Loss>> {
    out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let encode = |batch: &Batch<TimelineEvent>, out: &mut Vec<u8>| {
        out.clear();
        batch.rows.iter().for_each(|event| encode(batch, event, out));
        Ok(())
    };
    // Every event begins with a comma, which the first must not have.
    let mut skipped = 1;
    let write = |bytes: &Vec<u8>| match bytes.is_empty() {
        true => Ok(()),
        false => Ok(out.write_all(&bytes[std::mem::take(&mut skipped)..])?),
    };
    let losses = pipeline::run(|events| timeline::lay_out(source, events), encode, write)?;
    out.write_all(b"\n]}\n")?;
    out.flush()?;
    Ok(losses)
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

#[inline(always)]
fn entry<'a>(json: &mut Json, key: &'static str, value: impl Visit<'a>) {
    json.entry_with(key, |json| value.visit(json));
}

/// Writes one event. `head` has its phase, category and name.
fn push(
    out: &mut Vec<u8>,
    head: [&str; 3],
    track: Track,
    time: Time,
    more: impl FnOnce(&mut Json),
) {
    Json::new(out.text(",\n")).object(|json| {
        entry(json, "ph", head[0]);
        entry(json, "cat", head[1]);
        entry(json, "name", head[2]);
        entry(json, "pid", track.pid);
        entry(json, "tid", track.id);
        entry(json, "ts", microseconds(time.0));
        more(json);
    });
}

fn encode(batch: &Batch<TimelineEvent>, event: &TimelineEvent, out: &mut Vec<u8>) {
    let whole = |pid| Track { pid, id: pid };
    let mut name = |what, track, name: &str| {
        let args = FieldsOf(|| [("name", name)].into_iter());
        push(out, ["M", "__metadata", what], track, Time(0), |json| entry(json, "args", args));
    };
    match *event {
        TimelineEvent::Process(pid, ref text) => name("process_name", whole(pid), text),
        TimelineEvent::Track(track, ref text) => name("thread_name", track, text),
        TimelineEvent::Slice(ref slice) => {
            let (phase, duration) = match slice.extent {
                SliceEnd::Until(end) => ("X", Some(microseconds(end.since(slice.start)))),
                SliceEnd::Unfinished => ("B", None),
                SliceEnd::Instant => ("i", None),
            };
            let head = [phase, slice.category(), slice.name(batch)];
            push(out, head, slice.track, slice.start, |json| {
                duration.inspect(|duration| entry(json, "dur", duration));
                json.entry_with("args", |json| json.object(|json| slice.annotate(batch, json)));
            });
            let Some(Flow::Ends { id, from, at }) = slice.flow else { return };
            push(out, ["s", "arrow", "enqueue"], from, at, |json| entry(json, "id", id));
            push(out, ["f", "arrow", "enqueue"], slice.track, slice.start, |json| {
                entry(json, "id", id);
                entry(json, "bp", "e");
            });
        }
        TimelineEvent::Allocated { pid, time, bytes } => {
            let args = FieldsOf(|| [("bytes", bytes)].into_iter());
            let head = ["C", "memory", "device memory"];
            push(out, head, whole(pid), time, |json| entry(json, "args", args));
        }
        TimelineEvent::Loss(ref loss) => {
            push(out, ["i", "loss", "loss"], whole(loss.pid.unwrap_or(0)), Time(0), |json| {
                entry(json, "s", "g");
                json.entry_with("args", |json| _ = serde_json::to_writer(&mut *json.out, loss));
            });
        }
        TimelineEvent::MemoryTrack(_) | TimelineEvent::LossTrack => {}
    }
}

impl Annotations for Json<'_> {
    #[inline]
    fn add<'a>(&mut self, name: &str, value: &impl Visit<'a>) {
        self.entry(name, value);
    }
}
