//! Picks the records that must outlast a flight recorder's window: those without which a reader would
//! not know an object that is still alive.

use super::live_objects::{Lifetime, LiveObjects};
use crate::api::{Role, Type};
use crate::format::annotation::Annotation;
use crate::format::frame::{self, FrameInfo};
use crate::format::record::Tag;
use crate::format::signature::{self, Layout, Signature};
use crate::format::{Ticks, wire};
use crate::read::{Call, Field};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// When a record is needed.
enum Need {
    Always,
    While(Vec<Arc<Lifetime>>),
    /// The last release of an object, if its creation was needed.
    IfWritten(Arc<Lifetime>),
}

/// What an entry and its exit share, which may lie in different chunks.
#[derive(Default)]
struct ProcessStatus {
    /// Set at the exit. Until then the call is in progress, and so its entry is needed.
    need: OnceLock<Need>,
    /// What is decided for the entry holds for the exit.
    verdict: OnceLock<bool>,
}

/// A record, without its time's bytes.
pub struct RetainedRecord {
    time: Ticks,
    bytes: Vec<u8>,
    status: Arc<ProcessStatus>,
}

impl RetainedRecord {
    fn is_needed(&self) -> bool {
        let need = self.status.need.get();
        let verdict = *self.status.verdict.get_or_init(|| match need {
            None | Some(Need::Always) => true,
            Some(Need::While(live_objects)) => live_objects.iter().any(|life| life.is_needed()),
            Some(Need::IfWritten(life)) => {
                !life.is_referenced() && life.is_written.swap(false, Relaxed)
            }
        });
        if let (Some(Need::While(live_objects)), true) = (need, verdict) {
            live_objects.iter().for_each(|life| life.is_written.store(true, Relaxed));
        }
        verdict
    }

    /// Encodes the records that are needed, as records whose times count from `base`.
    pub fn encode(all: &[Self], mut base: Ticks) -> Vec<u8> {
        let mut records = Vec::new();
        for kept in all.iter().filter(|kept| kept.is_needed()) {
            records.extend(&kept.bytes);
            records.extend(wire::encode(
                &kept.time.0.wrapping_sub(std::mem::replace(&mut base, kept.time).0),
            ));
        }
        records
    }
}

/// A stream that is in the middle of a call or a record.
#[derive(Default)]
struct Unfinished {
    call: Call,
    status: Option<Arc<ProcessStatus>>,
    entered: Ticks,
    /// The start of a record, the time before it, and the frame that will go on with it.
    carried: Vec<u8>,
    last: Ticks,
    next: u32,
}

pub struct Retention {
    /// Each function's signature, and whether its calls are always recorded.
    table: Vec<(Signature, bool)>,
    streams: BTreeMap<u32, Unfinished>,
    live_objects: LiveObjects,
    /// The platforms and devices that have been listed, and the answers to queries about them.
    known: BTreeSet<(u64, u32)>,
    keeps_captures: bool,
}

fn words(field: Field) -> Vec<u64> {
    match field {
        Field::Value(word) => vec![word],
        Field::Block(bytes) => {
            bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
        }
        _ => Vec::new(),
    }
}

impl Retention {
    pub fn new(keeps_captures: bool) -> Self {
        let table =
            signature::current().into_iter().map(|it| (crate::scope::is_essential(&it), it));
        Self {
            table: table.map(|(is_essential, it)| (it, is_essential)).collect(),
            streams: Default::default(),
            live_objects: LiveObjects::default(),
            known: BTreeSet::new(),
            keeps_captures,
        }
    }

    /// Whether a record of the stream goes on in the frame with this number.
    pub fn awaits(&self, stream: u32, sequence: u32) -> bool {
        self.streams.get(&stream).is_some_and(|it| !it.carried.is_empty() && it.next == sequence)
    }

    /// The records of a chunk that may be needed.
    pub fn read(&mut self, frame_info: &FrameInfo, records: &[u8]) -> Vec<RetainedRecord> {
        let mut stream = self.streams.remove(&frame_info.stream).unwrap_or_default();
        let mut bytes = std::mem::take(&mut stream.carried);
        if frame_info.flags & frame::CONTINUES == 0 {
            (stream.last, bytes) = (frame_info.base, Vec::new());
        }
        bytes.extend(records);
        let (mut rest, mut kept) = (&bytes[..], Vec::new());
        while let Some(after) = self.take(&mut stream, rest, &mut kept) {
            rest = after;
        }
        let used = bytes.len() - rest.len();
        bytes.drain(..used);
        if !bytes.is_empty() || stream.status.is_some() {
            self.streams.insert(
                frame_info.stream,
                Unfinished { carried: bytes, next: frame_info.sequence + 1, ..stream },
            );
        }
        kept
    }

    /// Takes one record, and returns what follows it.
    fn take<'a>(
        &mut self,
        stream: &mut Unfinished,
        record: &'a [u8],
        kept: &mut Vec<RetainedRecord>,
    ) -> Option<&'a [u8]> {
        let (mut rest, mut annotation) = (record, None);
        let tag = Tag::of(wire::take_uint(&mut rest)?);
        match tag {
            Tag::Entry(function) => {
                stream.call.take_entry(&self.table.get(function)?.0, &mut rest)?
            }
            Tag::Exit(function) => {
                stream.call.take_exit(&self.table.get(function)?.0, &mut rest)?
            }
            Tag::Annotation => {
                let (kind, length) = (wire::take_uint(&mut rest)?, wire::take_uint(&mut rest)?);
                annotation = Some((kind, wire::take_bytes(&mut rest, length)?));
            }
        }
        let bytes = &record[..record.len() - rest.len()];
        stream.last = Ticks(stream.last.0.wrapping_add(wire::take_uint(&mut rest)?));
        let status = match tag {
            Tag::Entry(function) => {
                // The call before it was left by an exception.
                if let Some(status) = stream.status.take() {
                    let _ = status.need.set(Need::While(Vec::new()));
                }
                stream.status = (self.table[function].1 || rest.is_empty()).then(Arc::default);
                stream.entered = stream.last;
                stream.status.clone()
            }
            Tag::Exit(function) => stream.status.take().inspect(|status| {
                _ = status.need.set(self.judge(
                    function,
                    &stream.call,
                    [stream.entered, stream.last],
                ))
            }),
            Tag::Annotation => annotation
                .and_then(|(kind, body)| match Annotation::is_captured(kind) {
                    true => self.keeps_captures.then_some(Need::Always),
                    false => self.judge_annotation(Annotation::decode_lasting(kind, body)?),
                })
                .map(|need| {
                    Arc::new(ProcessStatus { need: need.into(), ..ProcessStatus::default() })
                }),
        };
        kept.extend(status.map(|status| RetainedRecord {
            time: stream.last,
            bytes: bytes.into(),
            status,
        }));
        Some(rest)
    }

    fn judge_annotation(&mut self, annotation: Annotation) -> Option<Need> {
        let (handle, question) = match annotation {
            Annotation::QueryResult(result) => (result.object, result.question),
            Annotation::Headers(headers) => (headers.program, 0),
            _ => return None,
        };
        let is_hardware = self.known.contains(&(handle, 0))
            || question < crate::api::constants::CL_CONTEXT_REFERENCE_COUNT;
        match self.live_objects.get(handle) {
            Some(life) => Some(Need::While(vec![life.clone()])),
            None => (is_hardware && self.known.insert((handle, question))).then_some(Need::Always),
        }
    }

    /// A handle is taken when its call returns, and may be free again as soon as its release begins.
    fn judge(&mut self, function: usize, call: &Call, [began, returned]: [Ticks; 2]) -> Need {
        let ((signature, is_essential), never) = (&self.table[function], Need::While(Vec::new()));
        let fields = |wanted: &dyn Fn(&signature::Parameter) -> bool| -> Vec<u64> {
            let params = signature.params.iter().enumerate().filter(|(_, param)| wanted(param));
            params.flat_map(|(position, _)| words(call.field(position))).collect()
        };
        if !is_essential || call.status.is_some_and(|status| status != 0) {
            return never;
        }
        let made: Vec<_> = call
            .result
            .into_iter()
            .chain(fields(&|it| it.role == Role::Creates))
            .filter(|&it| it != 0)
            .collect();
        let is_owner = |it: &signature::Parameter| {
            matches!(it.ty, Type::Context | Type::Program | Type::Kernel | Type::Mem | Type::Queue)
                && it.layout != Layout::OutArray
        };
        let parents: Vec<_> = fields(&is_owner)
            .into_iter()
            .filter_map(|it| self.live_objects.get(it).cloned())
            .collect();
        if !made.is_empty() {
            let life = |handle| self.live_objects.create(handle, returned, parents.clone());
            return Need::While(made.into_iter().map(life).collect());
        }
        for (role, change) in [(Role::Retains, 1), (Role::Releases, -1)] {
            if let Some(&handle) = fields(&|it| it.role == role).first() {
                let ended = self.live_objects.count(handle, began, change).filter(|_| change < 0);
                return ended.map_or(never, Need::IfWritten);
            }
        }
        match fields(&|it| it.layout == Layout::OutArray) {
            // A build.
            listed if listed.is_empty() => Need::While(parents.into_iter().take(1).collect()),
            listed if listed.iter().filter(|&&it| self.known.insert((it, 0))).count() > 0 => {
                Need::Always
            }
            _ => never,
        }
    }
}
