//! The records of `dump --json`. Their keys are a promise to scripts: add, but never change.

use crate::model::{Call, Loss, Process, Range, Value, names};
use collector::format::metadata::{Bytes, Run};
use collector::read::ProcessStatus;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use std::io::Write;

/// A line: its `type`, then the keys of `body`.
#[derive(Serialize)]
struct Line<T> {
    r#type: &'static str,
    #[serde(flatten)]
    body: T,
}

/// Something that is a line of `dump --json`.
pub trait Record {
    const TYPE: &'static str;

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}

/// A record's keys as an object, without its type.
pub struct Keys<'a, T>(pub &'a T);

impl<T: Record> Serialize for Keys<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        self.0.keys(&mut map)?;
        map.end()
    }
}

pub fn write_line<T: Record>(out: &mut impl Write, record: &T) -> anyhow::Result<()> {
    serde_json::to_writer(&mut *out, &Line { r#type: T::TYPE, body: Keys(record) })?;
    Ok(out.write_all(b"\n")?)
}

/// Adds a value. JSON cannot hold text that is not UTF-8, so where there is some, a second key
/// has the same value with all its text as hexadecimal.
pub fn exact<M: SerializeMap>(map: &mut M, key: &str, value: &Value) -> Result<(), M::Error> {
    map.serialize_entry(key, value)?;
    if has_invalid_text(value) {
        map.serialize_entry(&format!("{key}_hex"), &as_bytes(value))?;
    }
    Ok(())
}

fn has_invalid_text(value: &Value) -> bool {
    match value {
        Value::Text(text) => str::from_utf8(text).is_err(),
        Value::List(items) => items.iter().any(has_invalid_text),
        Value::Fields(fields) => fields.iter().any(|(_, field)| has_invalid_text(field)),
        _ => false,
    }
}

fn as_bytes<'a>(value: &Value<'a>) -> Value<'a> {
    match value {
        Value::Text(text) => Value::Bytes(text),
        Value::List(items) => Value::List(items.iter().map(as_bytes).collect()),
        Value::Fields(fields) => Value::Fields(
            fields.iter().map(|(name, field)| (name.clone(), as_bytes(field))).collect(),
        ),
        other => other.clone(),
    }
}

fn texts(list: &[Bytes]) -> Value<'_> {
    Value::List(list.iter().map(|text| Value::Text(text)).collect())
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Unwritten => out.serialize_none(),
            Self::Unreadable(address) => out.collect_map([("unreadable", Self::Address(*address))]),
            Self::Bool(truth) => truth.serialize(out),
            Self::Int(number) => number.serialize(out),
            Self::Uint(number) => number.serialize(out),
            Self::Float(number) if number.is_finite() => number.serialize(out),
            Self::Float(number) => out.collect_str(number),
            Self::Address(address) => out.collect_str(&format_args!("{address:#x}")),
            Self::Name(name) => name.serialize(out),
            Self::Object(object) => object.serialize(out),
            Self::Text(text) => String::from_utf8_lossy(text).serialize(out),
            Self::Bytes(bytes) => hex::encode(bytes).serialize(out),
            Self::List(items) => items.serialize(out),
            Self::Fields(fields) => {
                out.collect_map(fields.iter().map(|(name, field)| (name, field)))
            }
        }
    }
}

/// A call's arguments, by the names of its parameters.
struct Args<'a>(&'a Call<'a>);

impl Serialize for Args<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        self.0.args().try_for_each(|(name, value)| exact(&mut map, name, &value))?;
        map.end()
    }
}

impl Record for Call<'_> {
    const TYPE: &'static str = "call";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("pid", &self.process.pid)?;
        map.serialize_entry("tid", &self.tid)?;
        map.serialize_entry("id", &self.id)?;
        map.serialize_entry("function", self.function())?;
        map.serialize_entry("start_ns", &self.start)?;
        map.serialize_entry("end_ns", &self.outcome.end())?;
        map.serialize_entry("status", &self.status().map(names::status))?;
        map.serialize_entry("args", &Args(self))?;
        map.serialize_entry("result", &self.result())?;
        map.serialize_entry("outcome", self.outcome.label())?;
        map.serialize_entry("return_address", &Value::Address(self.caller()))?;
        map.serialize_entry("process", &self.process.index)?;
        super::json_finding::location(map, &self.site())?;
        map.serialize_entry("rank", &self.process.recording.rank)
    }
}

impl Record for Process {
    const TYPE: &'static str = "process";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let who = &self.recording.process;
        let env = who.env.iter().map(|(name, value)| {
            (String::from_utf8_lossy(name).into_owned().into(), Value::Text(value))
        });
        let modules = self.recording.modules.iter().map(|module| {
            Value::Fields(vec![
                ("path".into(), Value::Text(&module.path)),
                ("build_id".into(), Value::Bytes(&module.build_id)),
                ("bias".into(), Value::Address(module.bias)),
                ("start".into(), Value::Address(module.start)),
                ("end".into(), Value::Address(module.end)),
            ])
        });
        let state = match self.recording.status {
            ProcessStatus::Running => "running",
            ProcessStatus::Exited => "exited",
            ProcessStatus::Vanished => "vanished",
            ProcessStatus::Unknown => "unknown",
        };
        map.serialize_entry("pid", &self.pid)?;
        exact(map, "host", &Value::Text(&who.host))?;
        exact(map, "argv", &texts(&who.argv))?;
        exact(map, "cwd", &Value::Text(&who.cwd))?;
        exact(map, "exe", &Value::Text(&who.exe))?;
        exact(map, "env", &Value::Fields(env.collect()))?;
        map.serialize_entry("process", &self.index)?;
        map.serialize_entry("parent_pid", &who.parent)?;
        map.serialize_entry("start_ns", &self.start)?;
        map.serialize_entry("start_unix_ns", &self.start_unix)?;
        map.serialize_entry("state", state)?;
        map.serialize_entry("rank", &self.recording.rank)?;
        exact(map, "modules", &Value::List(modules.collect()))
    }
}

impl Record for (&Process, &Range) {
    const TYPE: &'static str = "range";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let (process, range) = self;
        map.serialize_entry("pid", &process.pid)?;
        map.serialize_entry("tid", &range.tid)?;
        map.serialize_entry("name", &range.name)?;
        map.serialize_entry("start_ns", &range.start)?;
        map.serialize_entry("end_ns", &range.end)?;
        map.serialize_entry("depth", &range.depth)?;
        map.serialize_entry("process", &process.index)?;
        map.serialize_entry("rank", &process.recording.rank)
    }
}

impl Record for Loss {
    const TYPE: &'static str = "loss";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("pid", &self.pid)?;
        map.serialize_entry("reason", &self.reason)?;
        map.serialize_entry("calls", &self.calls)
    }
}

impl Record for Run {
    const TYPE: &'static str = "run";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("pid", &self.pid)?;
        exact(map, "argv", &texts(&self.argv))?;
        map.serialize_entry("exit_status", &self.status)?;
        map.serialize_entry("signal", &self.signal)?;
        map.serialize_entry("duration_ns", &self.duration)
    }
}
