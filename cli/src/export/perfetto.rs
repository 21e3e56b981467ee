//! Perfetto's protobuf format. The messages here are the few fields of its schema that are needed.

use super::timeline::{Arrow, Canvas, Extent, Slice, Track};
use crate::model::{Loss, Time};
use anyhow::Result;
use prost::Message;
use rustc_hash::FxHashSet;
use serde_json::Value;
use std::fs::File;
use std::io::{BufWriter, Write};

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;
const COUNTER: i32 = 4;
const UNIT_SIZE_BYTES: i32 = 3;

/// The numbers, within a process, of the tracks that are no [`Track`].
const PROCESS: u32 = u32::MAX;
const MEMORY: u32 = u32::MAX - 1;
const LOSSES: u32 = u32::MAX - 2;

/// Files of these, end to end, are one `Trace` message.
#[derive(Message)]
struct Trace {
    #[prost(message, required, tag = "1")]
    packet: TracePacket,
}

#[derive(Message)]
struct TracePacket {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "60")]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, optional, tag = "3")]
    process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    thread: Option<ThreadDescriptor>,
    #[prost(uint64, tag = "5")]
    parent_uuid: u64,
    #[prost(message, optional, tag = "8")]
    counter: Option<CounterDescriptor>,
}

#[derive(Message)]
struct ProcessDescriptor {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(string, tag = "6")]
    process_name: String,
}

#[derive(Message)]
struct ThreadDescriptor {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(uint32, tag = "2")]
    tid: u32,
    #[prost(string, tag = "5")]
    thread_name: String,
}

#[derive(Message)]
struct CounterDescriptor {
    #[prost(int32, tag = "3")]
    unit: i32,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    debug_annotations: Vec<DebugAnnotation>,
    #[prost(int32, tag = "9")]
    r#type: i32,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
    #[prost(string, tag = "22")]
    categories: String,
    #[prost(string, tag = "23")]
    name: String,
    #[prost(uint64, optional, tag = "30")]
    counter_value: Option<u64>,
    #[prost(fixed64, optional, tag = "47")]
    flow_ids: Option<u64>,
    #[prost(fixed64, optional, tag = "48")]
    terminating_flow_ids: Option<u64>,
}

#[derive(Message)]
struct DebugAnnotation {
    #[prost(uint64, optional, tag = "3")]
    uint_value: Option<u64>,
    #[prost(string, optional, tag = "6")]
    string_value: Option<String>,
    #[prost(string, tag = "10")]
    name: String,
}

fn uuid(pid: u32, id: u32) -> u64 {
    u64::from(pid) << 32 | u64::from(id)
}

fn annotation((name, value): (String, Value)) -> DebugAnnotation {
    let uint_value = value.as_u64();
    let text = || if let Value::String(text) = value { text } else { value.to_string() };
    DebugAnnotation { name, uint_value, string_value: uint_value.is_none().then(text) }
}

pub struct Perfetto {
    out: BufWriter<File>,
    /// The processes that have a counter.
    counted: FxHashSet<u32>,
}

impl Perfetto {
    pub fn new(out: BufWriter<File>) -> Self {
        Self { out, counted: FxHashSet::default() }
    }

    fn write(&mut self, packet: TracePacket) -> Result<()> {
        let packet = TracePacket { trusted_packet_sequence_id: 1, ..packet };
        Ok(self.out.write_all(&Trace { packet }.encode_to_vec())?)
    }

    fn describe(&mut self, track: TrackDescriptor) -> Result<()> {
        self.write(TracePacket { track_descriptor: Some(track), ..Default::default() })
    }

    fn event(&mut self, time: Time, event: TrackEvent) -> Result<()> {
        self.write(TracePacket {
            timestamp: Some(time.0),
            track_event: Some(event),
            ..Default::default()
        })
    }
}

fn child_track(pid: u32, id: u32, name: &str) -> TrackDescriptor {
    TrackDescriptor {
        uuid: uuid(pid, id),
        parent_uuid: uuid(pid, PROCESS),
        name: name.into(),
        ..Default::default()
    }
}

impl Canvas for Perfetto {
    fn process(&mut self, pid: u32, name: &str) -> Result<()> {
        let process = Some(ProcessDescriptor { pid, process_name: name.into() });
        self.describe(TrackDescriptor { uuid: uuid(pid, PROCESS), process, ..Default::default() })
    }

    fn track(&mut self, track: Track, name: &str) -> Result<()> {
        let Track { pid, id } = track;
        if !track.is_thread() {
            return self.describe(child_track(pid, id, name));
        }
        let thread = Some(ThreadDescriptor { pid, tid: id, thread_name: name.into() });
        self.describe(TrackDescriptor { uuid: uuid(pid, id), thread, ..Default::default() })
    }

    fn slice(&mut self, slice: Slice) -> Result<()> {
        let track_uuid = uuid(slice.track.pid, slice.track.id);
        let begin = TrackEvent {
            r#type: if let Extent::Instant = slice.extent { INSTANT } else { SLICE_BEGIN },
            track_uuid,
            categories: slice.category.into(),
            name: slice.name.into(),
            debug_annotations: slice.details.into_iter().map(annotation).collect(),
            flow_ids: if let Some(Arrow::Leaves(id)) = slice.arrow { Some(id) } else { None },
            terminating_flow_ids: if let Some(Arrow::Arrives { id, .. }) = slice.arrow {
                Some(id)
            } else {
                None
            },
            counter_value: None,
        };
        self.event(slice.start, begin)?;
        let Extent::Until(end) = slice.extent else { return Ok(()) };
        self.event(end, TrackEvent { r#type: SLICE_END, track_uuid, ..Default::default() })
    }

    fn allocated(&mut self, pid: u32, time: Time, bytes: u64) -> Result<()> {
        if self.counted.insert(pid) {
            let counter = Some(CounterDescriptor { unit: UNIT_SIZE_BYTES });
            self.describe(TrackDescriptor {
                counter,
                ..child_track(pid, MEMORY, "device memory")
            })?;
        }
        let (track_uuid, counter_value) = (uuid(pid, MEMORY), Some(bytes));
        self.event(
            time,
            TrackEvent { r#type: COUNTER, track_uuid, counter_value, ..Default::default() },
        )
    }

    fn finish(mut self, losses: &[Loss]) -> Result<()> {
        let track_uuid = uuid(0, LOSSES);
        // A file without packets would not be recognised, so this track is always there.
        self.describe(TrackDescriptor {
            uuid: track_uuid,
            name: "losses".into(),
            ..Default::default()
        })?;
        for loss in losses {
            let (name, categories) = (crate::output::listing::loss(loss), "loss".into());
            self.event(
                Time(0),
                TrackEvent { r#type: INSTANT, track_uuid, name, categories, ..Default::default() },
            )?;
        }
        Ok(self.out.flush()?)
    }
}
