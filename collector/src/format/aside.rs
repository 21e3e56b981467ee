//! Asides: what a thread records between its calls. Readers skip the kinds that they do not know.

use super::capture::{Headers, Part};
use super::note::Bytes;
use super::wire;
use serde::{Deserialize, Serialize};

const THREAD_NAME: u64 = 1;
const COMMAND: u64 = 2;
const FACT: u64 = 3;
const STACK: u64 = 4;
const DIGEST: u64 = 5;
const HEADERS: u64 = 6;
const CAPTURE: u64 = 7;
const MARK: u64 = 8;

/// An aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aside {
    /// The name of the stream's thread.
    ThreadName(Vec<u8>),
    /// What became of an enqueued command.
    Command(CommandEnd),
    /// The answer to a query that the tracer made.
    Fact(Fact),
    /// The return addresses beyond that of the stream's next call, from the inside out.
    Stack(Vec<u64>),
    /// A hash of the bytes that the stream's last call moved.
    Digest(u64),
    /// The files that a build includes.
    Headers(Headers),
    /// A piece of a captured launch.
    Capture(Part),
    /// One end of a range that the application marked.
    Mark(Mark),
}

/// One end of a range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The ranges of its thread that are around it.
    pub depth: u32,
    /// A beginning has one.
    pub name: Option<Bytes>,
}

/// What became of an enqueued command. Any thread may record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandEnd {
    /// The stream that holds the call which enqueued it.
    pub stream: u32,
    /// The ticks from that call's entry to this aside.
    pub age: u64,
    /// Its times, or why it has none.
    pub timing: Timing,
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
    /// It had not ended when its event had to go, for its context's destructor callback to run.
    Abandoned,
}

/// The answer to a query that the tracer made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    /// The handle of the platform, device, context, program or kernel that it is about.
    pub object: u64,
    /// The query's `device`, or its `arg_index`; zero if it has neither.
    pub detail: u64,
    /// The query's `param_name`.
    pub question: u32,
    /// The query's `param_value`.
    pub answer: Bytes,
}

impl Aside {
    /// Its kind and its body.
    pub fn encode(&self) -> (u64, Vec<u8>) {
        match self {
            Self::ThreadName(name) => (THREAD_NAME, name.clone()),
            Self::Command(end) => (COMMAND, wire::encode(end)),
            Self::Fact(fact) => (FACT, wire::encode(fact)),
            Self::Stack(frames) => (STACK, wire::encode(frames)),
            Self::Digest(hash) => (DIGEST, wire::encode(hash)),
            Self::Headers(headers) => (HEADERS, wire::encode(headers)),
            Self::Capture(part) => (CAPTURE, wire::encode(part)),
            Self::Mark(mark) => (MARK, wire::encode(mark)),
        }
    }

    /// None for one that tells only of its own moment.
    pub(crate) fn decode_lasting(kind: u64, body: &[u8]) -> Option<Self> {
        [FACT, HEADERS, CAPTURE].contains(&kind).then(|| Self::decode(kind, body))?
    }

    /// None for one that this release cannot read.
    pub fn decode(kind: u64, body: &[u8]) -> Option<Self> {
        match kind {
            THREAD_NAME => Some(Self::ThreadName(body.into())),
            COMMAND => wire::decode(body).map(Self::Command),
            FACT => wire::decode(body).map(Self::Fact),
            STACK => wire::decode(body).map(Self::Stack),
            DIGEST => wire::decode(body).map(Self::Digest),
            HEADERS => wire::decode(body).map(Self::Headers),
            CAPTURE => wire::decode(body).map(Self::Capture),
            MARK => wire::decode(body).map(Self::Mark),
            _ => None,
        }
    }
}
