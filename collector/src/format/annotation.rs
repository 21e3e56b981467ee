//! Annotations: what a thread records between its calls. Readers skip the kinds that they do not know.

use super::capture::{CallKey, Headers, Part};
use super::contents::Note;
use super::metadata::Bytes;
use super::verdict::Verdict;
use super::{Ticks, wire};
use serde::{Deserialize, Serialize};

const THREAD_NAME: u64 = 1;
const COMMAND: u64 = 2;
const FACT: u64 = 3;
const STACK: u64 = 4;
const DIGEST: u64 = 5;
const HEADERS: u64 = 6;
const CAPTURE: u64 = 7;
const MARK: u64 = 8;
const VERDICT: u64 = 12;
const NOTE: u64 = 16;
/// A hash and its bytes. Readers fetch these one by one, and never decode them as annotations.
pub(crate) const PIECE: u64 = 17;

/// An annotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Annotation {
    /// The name of the stream's thread.
    ThreadName(Vec<u8>),
    /// What became of an enqueued command.
    Command(CommandEnd),
    /// The answer to a query that the tracer made.
    QueryResult(QueryResult),
    /// The stack of the stream's next call, innermost first, without the call's own return address.
    Stack(Vec<u64>),
    /// A hash of the bytes that the stream's last call moved.
    Digest(u64),
    /// The files that a build includes.
    Headers(Headers),
    /// A part of a captured launch, in an old trace.
    Capture(Part),
    /// What was captured of a call.
    Note(Note),
    /// One end of a range that the application marked.
    Mark(Mark),
    /// How `sanitize` checked a launch, and what it found.
    Verdict(Box<Verdict>),
}

/// One end of a range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// How many of its thread's ranges enclose it.
    pub depth: u32,
    /// The range's name at its beginning, and none at its end.
    pub name: Option<Bytes>,
}

/// What became of an enqueued command. Any thread may record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandEnd {
    /// The stream that holds the call which enqueued it.
    pub stream: u32,
    /// The ticks from that call's entry to this annotation.
    pub age: u64,
    /// Its times, or why it has none.
    pub timing: Timing,
}

impl CommandEnd {
    /// The call that enqueued the command. `recorded` is this annotation's time.
    #[inline]
    pub fn call(&self, recorded: Ticks) -> CallKey {
        CallKey { entry: Ticks(recorded.0.wrapping_sub(self.age)), stream: self.stream }
    }

    /// The most bytes that the body can take: it has at most seven numbers.
    pub(crate) const ROOM: usize = 7 * wire::MAX_UINT;

    /// The same bytes as from [`Annotation::encode`], in a fraction of the time: there is one of these
    /// for each launch.
    #[inline(always)]
    pub(crate) fn encode<'a>(&self, room: &'a mut [u8; Self::ROOM]) -> (u64, &'a [u8]) {
        let mut length = 0;
        let mut put = |number: u64| {
            length += room[length..].first_chunk_mut().map_or(0, |it| wire::put_uint(it, number));
        };
        put(self.stream.into());
        put(self.age);
        match self.timing {
            Timing::Read { queued, steps } => {
                put(0);
                put(queued);
                steps.into_iter().for_each(|step| put(wire::zigzag_wide(step)));
            }
            Timing::NotSampled => put(1),
            Timing::NoProfiling => put(2),
            Timing::NoEvent => put(3),
            Timing::Failed(status) => [4, wire::zigzag(status)].into_iter().for_each(put),
            Timing::Refused(status) => [5, wire::zigzag(status)].into_iter().for_each(put),
            Timing::Abandoned => put(6),
        }
        (COMMAND, &room[..length])
    }

    /// The same as [`wire::decode`], and faster for a command with times.
    #[inline]
    fn decode(body: &[u8]) -> Option<Self> {
        let mut input = body;
        let mut take = || wire::take_uint(&mut input);
        let (stream, age) = (take()?.try_into().ok()?, take()?);
        if take()? != 0 {
            return wire::decode(body);
        }
        let (queued, steps) = (take()?, [take()?, take()?, take()?]);
        let steps = steps.map(|step| (step >> 1) as i64 ^ -((step & 1) as i64));
        Some(Self { stream, age, timing: Timing::Read { queued, steps } })
    }
}

/// A command's times, or why it has none. The order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    /// As the driver gave them, on the device's clock.
    Read {
        /// `CL_PROFILING_COMMAND_QUEUED`.
        queued: u64,
        /// From there to `SUBMIT`, to `START` and to `END`, each from the one before.
        steps: [i64; 3],
    },
    /// It was not in the sample.
    NotSampled,
    /// Its queue does not profile.
    NoProfiling,
    /// Its function gives no event.
    NoEvent,
    /// It ended with this error.
    Failed(i32),
    /// Asking for its times gave this error.
    Refused(i32),
    /// The tracer released its event before it ended, so that its context's destructor callback
    /// could run.
    Abandoned,
}

/// The answer to a query that the tracer made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueryResult {
    /// The handle of the platform, device, context, program or kernel that it is about.
    pub object: u64,
    /// The query's `device`, or its `arg_index`; zero if it has neither.
    pub detail: u64,
    /// The query's `param_name`.
    pub question: u32,
    /// The query's `param_value`.
    pub answer: Bytes,
}

impl QueryResult {
    /// In the place of a `param_name`: the answer is the metadata note of a program's AMD code object.
    pub const AMD_METADATA: u32 = 0x8000_0001;
    /// In the place of a `param_name`: the answer is the `.ze_info` section of a program's binary.
    pub const ZE_INFO: u32 = 0x8000_0002;
    /// In the place of a `param_name`: the answer is a kernel's name. All else about the kernel is as
    /// for the last one of that name and program that was asked about.
    pub const SAME_KERNEL: u32 = 0x8000_0003;
    /// In the place of a `param_name`: the application has taken a program's binary for a device, and the
    /// answer is from [`Self::binary_digest`].
    pub const BINARY_DIGEST: u32 = 0x8000_0010;

    /// Identifies a binary by its length and its 64-bit XXH3.
    pub fn binary_digest(length: usize, hash: u64) -> [u8; 16] {
        (u128::from(hash) << 64 | length as u128).to_le_bytes()
    }
}

impl Annotation {
    /// Its kind and its body.
    pub fn encode(&self) -> (u64, Vec<u8>) {
        match self {
            Self::ThreadName(name) => (THREAD_NAME, name.clone()),
            Self::Command(end) => (COMMAND, wire::encode(end)),
            Self::QueryResult(fact) => (FACT, wire::encode(fact)),
            Self::Stack(frames) => (STACK, wire::encode(frames)),
            Self::Digest(hash) => (DIGEST, wire::encode(hash)),
            Self::Headers(headers) => (HEADERS, wire::encode(headers)),
            Self::Capture(part) => (CAPTURE, wire::encode(part)),
            Self::Note(note) => (NOTE, wire::encode(note)),
            Self::Mark(mark) => (MARK, wire::encode(mark)),
            Self::Verdict(verdict) => (VERDICT, wire::encode(verdict)),
        }
    }

    /// The same as [`Self::encode`] gives for a stack of one frame, without allocating.
    #[inline(always)]
    pub(crate) fn encode_frame(frame: u64, room: &mut [u8; 1 + wire::MAX_UINT]) -> (u64, &[u8]) {
        let [count, rest @ ..] = room;
        *count = 1;
        let length = 1 + wire::put_uint(rest, frame);
        (STACK, &room[..length])
    }

    /// Whether `records` are sure to start with something other than a digest.
    #[inline(always)]
    pub(crate) fn rules_out_digest(records: &[u8]) -> bool {
        match *records {
            [0, kind, ..] => u64::from(kind) < DIGEST,
            [tag, _, ..] => tag < 251,
            _ => false,
        }
    }

    /// Whether one of this kind belongs to the entry after it.
    pub(crate) fn is_stack(kind: u64) -> bool {
        kind == STACK
    }

    /// Whether one of this kind is a note or a piece.
    pub(crate) fn is_captured(kind: u64) -> bool {
        kind == NOTE || kind == PIECE
    }

    /// Decodes only the kinds that a flight recorder may have to keep after their chunk is reused.
    pub(crate) fn decode_lasting(kind: u64, body: &[u8]) -> Option<Self> {
        [FACT, HEADERS].contains(&kind).then(|| Self::decode(kind, body))?
    }

    /// None for one that this release cannot read.
    pub fn decode(kind: u64, body: &[u8]) -> Option<Self> {
        match kind {
            THREAD_NAME => Some(Self::ThreadName(body.into())),
            COMMAND => CommandEnd::decode(body).map(Self::Command),
            FACT => wire::decode(body).map(Self::QueryResult),
            STACK => wire::decode(body).map(Self::Stack),
            DIGEST => wire::decode(body).map(Self::Digest),
            HEADERS => wire::decode(body).map(Self::Headers),
            CAPTURE => wire::decode(body).map(Self::Capture),
            NOTE => wire::decode(body).map(Self::Note),
            MARK => wire::decode(body).map(Self::Mark),
            VERDICT => wire::decode(body).map(Self::Verdict),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_coding_of_a_commands_end_is_the_usual_one() {
        for timing in [
            Timing::Read { queued: 0, steps: [0, -1, 300] },
            Timing::Read { queued: u64::MAX, steps: [i64::MIN, i64::MAX, -1 << 40] },
            Timing::NotSampled,
            Timing::NoProfiling,
            Timing::NoEvent,
            Timing::Failed(-5),
            Timing::Refused(i32::MIN),
            Timing::Abandoned,
        ] {
            let end = CommandEnd { stream: u32::MAX, age: u64::MAX, timing };
            let (kind, body) = Annotation::Command(end).encode();
            assert_eq!(end.encode(&mut [0; CommandEnd::ROOM]), (kind, &body[..]));
            assert_eq!(CommandEnd::decode(&body), Some(end));
        }
    }
}
