//! Metadata records: all that a process records besides its calls.

use super::contents::ContentStreams;
use super::signature::Signature;
use super::{ProcessId, Ticks, wire};
use crate::sanitizer::Checks;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// Bytes from the operating system, which need not be UTF-8.
pub type Bytes = ByteBuf;

/// Copies an argument, a path or a variable.
pub fn bytes(text: impl AsRef<OsStr>) -> Bytes {
    ByteBuf::from(text.as_ref().as_bytes())
}

/// The description of the recording process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// The pid of its parent.
    pub parent: u32,
    /// The name of its host.
    pub host: Bytes,
    /// The kernel's boot id. Processes that share one share the monotonic clock.
    pub boot: String,
    /// Its executable.
    pub exe: Bytes,
    /// Its command line.
    pub argv: Vec<Bytes>,
    /// The working directory that it started in.
    pub cwd: Bytes,
    /// The environment variables that were chosen for recording.
    pub env: Vec<(Bytes, Bytes)>,
    /// The release of cltrace that recorded it.
    pub tracer: String,
}

/// One moment, on three clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// The clock of the records.
    pub ticks: Ticks,
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    pub monotonic: u64,
    /// `CLOCK_REALTIME`, in nanoseconds.
    pub wall: u64,
}

/// An executable or a library in the process's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// When it was first seen there.
    pub seen: Ticks,
    /// Its file.
    pub path: Bytes,
    /// Its GNU build id; empty if it has none.
    pub build_id: Bytes,
    /// What the dynamic linker added to the addresses in the file.
    pub bias: u64,
    /// Its lowest address.
    pub start: u64,
    /// The address after its highest.
    pub end: u64,
}

/// Something that could not be recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The number of calls, where it is known.
    pub calls: Option<u64>,
    /// What happened, as a message for the user.
    pub reason: String,
}

/// Says that the process will record nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    /// False if the process called `exit`. True if it ended some other way, and its last records
    /// were moved here from its spool.
    pub recovered: bool,
}

/// What `cltrace run` started, and how that ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The pid of the application.
    pub pid: u32,
    /// Its command line.
    pub argv: Vec<Bytes>,
    /// Its exit status, if it exited.
    pub status: Option<i32>,
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
    /// How long it ran, in nanoseconds.
    pub duration: u64,
    /// When it ended, by `CLOCK_REALTIME`. Release 0.2.0 did not record that.
    #[serde(deserialize_with = "wire::if_present")]
    pub ended: Option<u64>,
}

/// Says that each of the process's commands gets an annotation. It may come twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceTiming {
    /// Whether some commands are left out of the sample, if any of these records says so.
    pub sampled: bool,
}

/// What timing one command has cost, by comparing timed stretches of the run with untimed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimingCost {
    /// What it added to the command's enqueue call.
    pub enqueue_ns: u64,
    /// What it added to the run, with the reading of its times.
    pub total_ns: u64,
}

/// Says that calls are left out on purpose. The order is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Omission {
    /// Only these functions are recorded.
    Functions(String),
    /// Recording is paused from this moment on.
    Paused(Ticks),
    /// Recording resumes at this moment.
    Resumed(Ticks),
    /// A flight recorder of this size, in bytes, has begun to drop its oldest records.
    Overwritten(u64),
}

/// The functions that a call returns into at one place in a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// The module's file.
    pub path: Bytes,
    /// Its build id.
    pub build_id: Bytes,
    /// The return address, less the module's bias.
    pub offset: u64,
    /// Each one's name, file and line, the innermost first.
    pub frames: Vec<(Option<String>, Option<String>, Option<u32>)>,
}

/// A registered driver that the dynamic linker cannot load into one process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriverFailure {
    /// The process.
    pub process: ProcessId,
    /// The driver's library.
    pub driver: String,
    /// What the dynamic linker says.
    pub reason: String,
    /// Each library that the process has in the place of one of the driver's, and the driver's
    /// own. Empty if the driver fails in any process.
    pub conflicts: Vec<(String, String)>,
}

/// The name of a function that the recorder did not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionName {
    /// The position that its calls have in the table, which is one of the spare ones.
    pub position: u32,
    /// What the application looked up.
    pub name: String,
}

/// A line of Python, which stacks name by its id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PythonFrame {
    /// It has [`Self::ID_BIT`].
    pub id: u64,
    /// The file, as its code object names it.
    pub file: String,
    /// The function.
    pub function: String,
    /// None for an instruction that has no line.
    pub line: Option<u32>,
    /// Whether it is the standard library's or an installed package's.
    pub is_library: bool,
}

impl PythonFrame {
    /// The bit that tells a frame's id from a return address.
    pub const ID_BIT: u64 = 1 << 63;
}

/// An entry of the file that `--overrides` names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    /// The name or the glob of its kernels.
    pub kernel: String,
    /// What it changes, in words.
    pub change: String,
    /// The source that it gives them, if any.
    pub source: Option<Bytes>,
}

/// What has become of an [`Override`] so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverrideUse {
    /// Its position among the process's overrides.
    pub entry: u32,
    /// The launches that it has changed.
    pub applied: u64,
    /// The launches of its kernels that no override has changed.
    pub passed_over: u64,
    /// Why it was not applied to one of those. A failure takes the place of a condition that did not hold.
    pub reason: Option<String>,
}

macro_rules! records {
    ($($(#[$doc:meta])* $kind:literal => $name:ident($body:ty),)*) => {
        /// A metadata record. Readers skip the kinds that they do not know.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Metadata {
            $($(#[$doc])* $name($body),)*
            /// A kind from a later release.
            Unknown,
        }

        impl Metadata {
            /// The metadata record's kind, its length and its body.
            pub fn encode(&self) -> Vec<u8> {
                let (kind, body): (u64, _) = match self {
                    $(Self::$name(body) => ($kind, wire::encode(body)),)*
                    Self::Unknown => return Vec::new(),
                };
                wire::encode(&(kind, ByteBuf::from(body)))
            }

            /// Takes a metadata record from the front of `input`. None if it is malformed.
            pub fn take(input: &mut &[u8]) -> Option<Self> {
                let kind = wire::take_uint(input)?;
                let length = wire::take_uint(input)?;
                let body = wire::take_bytes(input, length)?;
                match kind {
                    $($kind => wire::decode(body).map(Self::$name),)*
                    _ => Some(Self::Unknown),
                }
            }
        }
    };
}

records! {
    /// The description of the recording process.
    1 => Process(Process),
    /// The table that the process's records refer to.
    2 => Signatures(Vec<Signature>),
    /// Ties ticks to nanoseconds.
    3 => Anchor(Anchor),
    /// An entry of the module map.
    4 => Module(Module),
    /// Something that could not be recorded.
    5 => Loss(Loss),
    /// The process has ended.
    6 => End(End),
    /// How the application of `cltrace run` ended.
    7 => Run(Run),
    /// Some of the process's chunks are not in its spool, so only `exit` saves them.
    8 => Unprotected(()),
    /// The process times its commands.
    9 => DeviceTiming(DeviceTiming),
    /// Source lines, from the machine that has the binaries.
    10 => Symbols(Vec<Symbol>),
    /// The process's rank in its job.
    11 => Rank(u32),
    /// How many nanoseconds the wall clock is off at most, if a time service keeps it.
    12 => WallClockError(Option<u64>),
    /// Calls are left out on purpose.
    13 => Omission(Omission),
    /// The number of frames in each of the process's streams of calls, from stream 1 on.
    14 => StreamLengths(Vec<u32>),
    /// Why a process that made calls could not begin to record.
    15 => Unrecorded(String),
    /// Drivers that processes could not load.
    16 => DriverFailures(Vec<DriverFailure>),
    /// A function that the table lacks is called.
    17 => FunctionName(FunctionName),
    /// A line of Python from which calls come.
    18 => PythonFrame(PythonFrame),
    /// The process has a Python whose frames cannot be read, with the N of 3.N if that is known.
    19 => UnknownPython(Option<u8>),
    /// What timing costs the process. The last one counts.
    20 => TimingCost(TimingCost),
    /// The process is captured whole.
    24 => Contents(ContentStreams),
    /// Single launches of the process are captured.
    25 => LaunchContents(ContentStreams),
    /// The process runs under `sanitize`, which was asked for these checks.
    26 => Sanitized(Checks),
    /// The overrides that the process was given.
    40 => Overrides(Vec<Override>),
    /// What has become of one of them. The counts only grow.
    41 => OverrideUse(OverrideUse),
}
