//! Exports a timeline in Perfetto's protobuf format, of whose schema only a few fields are needed.

use super::source::ExportSource;
use super::timeline::{self, Annotations, Flow, SliceEnd, TimelineEvent, Track};
use crate::batch::Batch;
use crate::json::{Json, Primitive};
use crate::pipeline;
use anyhow::Result;
use model::{Loss, Time, Visit};
use std::io::Write;
use terminal::append::Append;

/// The ids, within a process, of the tracks that are not a [`Track`].
const PROCESS: u32 = u32::MAX;
const MEMORY: u32 = u32::MAX - 1;
const LOSSES: u32 = u32::MAX - 2;

macro_rules! numbers {
    ($($message:ident { $($field:ident = $number:literal),* })*) => {
        $(mod $message { $(pub const $field: u64 = $number;)* })*
    };
}

numbers! {
    trace { PACKET = 1 }
    packet { TIMESTAMP = 8, SEQUENCE_ID = 10, TRACK_EVENT = 11, TRACK_DESCRIPTOR = 60 }
    track { UUID = 1, NAME = 2, PROCESS = 3, THREAD = 4, PARENT_UUID = 5, COUNTER = 8 }
    process { PID = 1, NAME = 6 }
    thread { PID = 1, TID = 2, NAME = 5 }
    counter { UNIT = 3, UNIT_SIZE_BYTES = 3 }
    event {
        ANNOTATIONS = 4, TYPE = 9, TRACK_UUID = 11, CATEGORIES = 22, NAME = 23, COUNTER_VALUE = 30,
        FLOW_IDS = 47, TERMINATING_FLOW_IDS = 48
    }
    event_type { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3, COUNTER = 4 }
    annotation { UINT_VALUE = 3, STRING_VALUE = 6, NAME = 10 }
}

pub fn export(source: &ExportSource, mut out: impl Write + Send) -> Result<Vec<Loss>> {
    let encode = |batch: &Batch<TimelineEvent>, out: &mut Vec<u8>| {
        batch.rows.iter().for_each(|event| Protobuf(out).encode(batch, event));
    };
    pipeline::to_stream(&mut out, |events| timeline::lay_out(source, events), encode)
}

fn uuid(pid: u32, id: u32) -> u64 {
    u64::from(pid) << 32 | u64::from(id)
}

/// Appends the fields of a message.
struct Protobuf<'o>(&'o mut Vec<u8>);

impl Protobuf<'_> {
    #[inline(always)]
    fn number(&mut self, field: u64, number: impl Into<u64>) -> &mut Self {
        self.0.varint(field << 3).varint(number.into());
        self
    }

    #[inline(always)]
    fn string(&mut self, field: u64, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.0.varint(field << 3 | 2).varint(text.len() as u64).text(text);
        }
        self
    }

    /// A field whose length is known only once `write` has written it.
    #[inline(always)]
    fn nested<T>(&mut self, field: u64, write: impl FnOnce(&mut Self) -> T) -> T {
        self.0.varint(field << 3 | 2).push(0);
        let (start, written) = (self.0.len(), write(self));
        match self.0.len() - start {
            length @ ..128 => self.0[start - 1] = length as u8,
            length => self.insert_length(start, length),
        }
        written
    }

    fn insert_length(&mut self, start: usize, mut length: usize) {
        self.0[start - 1] = length as u8 | 128;
        for position in start.. {
            length >>= 7;
            self.0.insert(position, if length < 128 { length as u8 } else { length as u8 | 128 });
            if length < 128 {
                break;
            }
        }
    }

    fn describe(&mut self, uuid: u64, name: &str, more: impl FnOnce(&mut Self)) {
        self.nested(trace::PACKET, |out| {
            out.number(packet::SEQUENCE_ID, 1_u64).nested(packet::TRACK_DESCRIPTOR, |out| {
                more(out.number(track::UUID, uuid).string(track::NAME, name));
            })
        });
    }

    #[inline(always)]
    fn event(&mut self, time: Time, fields: impl FnOnce(&mut Self)) {
        self.nested(trace::PACKET, |out| {
            out.number(packet::TIMESTAMP, time.0).number(packet::SEQUENCE_ID, 1_u64);
            out.nested(packet::TRACK_EVENT, fields);
        });
    }

    #[inline(always)]
    fn on_track(&mut self, ty: u64, pid: u32, id: u32) -> &mut Self {
        self.number(event::TYPE, ty).number(event::TRACK_UUID, uuid(pid, id))
    }

    fn encode(&mut self, batch: &Batch<TimelineEvent>, event: &TimelineEvent) {
        match *event {
            TimelineEvent::Process(pid, ref name) => self.describe(uuid(pid, PROCESS), "", |out| {
                out.nested(track::PROCESS, |out| {
                    out.number(process::PID, pid).string(process::NAME, name);
                })
            }),
            TimelineEvent::Track(track @ Track { pid, id }, ref name) if track.is_thread() => self
                .describe(uuid(pid, id), "", |out| {
                    out.nested(track::THREAD, |out| {
                        out.number(thread::PID, pid)
                            .number(thread::TID, id)
                            .string(thread::NAME, name);
                    })
                }),
            TimelineEvent::Track(Track { pid, id }, ref name) => {
                self.describe(uuid(pid, id), name, |out| {
                    out.number(track::PARENT_UUID, uuid(pid, PROCESS));
                })
            }
            TimelineEvent::MemoryTrack(pid) => {
                self.describe(uuid(pid, MEMORY), "device memory", |out| {
                    out.number(track::PARENT_UUID, uuid(pid, PROCESS)).nested(
                        track::COUNTER,
                        |out| {
                            out.number(counter::UNIT, counter::UNIT_SIZE_BYTES);
                        },
                    )
                })
            }
            // Perfetto does not recognise a file without packets, so this track is always written.
            TimelineEvent::LossTrack => self.describe(uuid(0, LOSSES), "losses", |_| {}),
            TimelineEvent::Slice(ref slice) => {
                let Track { pid, id } = slice.track;
                self.event(slice.start, |out| {
                    slice.annotate(batch, out);
                    let is_instant = matches!(slice.extent, SliceEnd::Instant);
                    let ty = if is_instant { event_type::INSTANT } else { event_type::SLICE_BEGIN };
                    out.on_track(ty, pid, id).string(event::CATEGORIES, slice.category());
                    out.string(event::NAME, slice.name(batch));
                    let (field, flow) = match slice.flow {
                        Some(Flow::Begins(id)) => (event::FLOW_IDS, id),
                        Some(Flow::Ends { id, .. }) => (event::TERMINATING_FLOW_IDS, id),
                        None => return,
                    };
                    out.0.varint(field << 3 | 1).extend(flow.to_le_bytes());
                });
                if let SliceEnd::Until(end) = slice.extent {
                    self.event(end, |out| _ = out.on_track(event_type::SLICE_END, pid, id));
                }
            }
            TimelineEvent::Allocated { pid, time, bytes } => self.event(time, |out| {
                out.on_track(event_type::COUNTER, pid, MEMORY).number(event::COUNTER_VALUE, bytes);
            }),
            TimelineEvent::Loss(ref loss) => self.event(Time(0), |out| {
                out.on_track(event_type::INSTANT, 0, LOSSES).string(event::CATEGORIES, "loss");
                out.string(event::NAME, &loss.to_string());
            }),
        }
    }

    /// Returns whether the value has text that is not UTF-8.
    #[inline(always)]
    fn annotation<'a>(&mut self, name: &str, value: &impl Visit<'a>, is_hex: bool) -> bool {
        self.nested(event::ANNOTATIONS, |out| {
            let has_invalid_text = match Primitive::of(value) {
                Primitive::Natural(number) => {
                    out.number(annotation::UINT_VALUE, number);
                    false
                }
                _ => out.nested(annotation::STRING_VALUE, |out| Json::bare(out.0, value, is_hex)),
            };
            out.string(annotation::NAME, name);
            has_invalid_text
        })
    }
}

impl Annotations for Protobuf<'_> {
    #[inline]
    fn add<'a>(&mut self, name: &str, value: &impl Visit<'a>) {
        if self.annotation(name, value, false) {
            self.annotation(&format!("{name}_hex"), value, true);
        }
    }
}
