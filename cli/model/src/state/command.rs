//! A command: the work that an enqueue call gave a device, and when the device did it.

use crate::clocks::device::{DeviceClock, DeviceTime};
use crate::clocks::offset::RawTimes;
use crate::graph::Node;
use crate::items::work;
use crate::{Device, Launch, Object, Process, Site, Time, Work, names};
use collector::format::annotation::Timing;
use collector::format::capture::CallKey;
use kernel::hardware::occupancy::{self, Occupancy};
use std::borrow::Cow;
use std::sync::Arc;

/// When a command was queued, submitted, started and ended.
#[derive(Clone, Copy)]
pub struct Times {
    pub queued: Time,
    pub submit: Time,
    pub start: Time,
    pub end: Time,
}

/// Why a command has no times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Untimed {
    NotSampled,
    /// It ended with an error.
    Failed(i32),
    Because(Cow<'static, str>),
}

impl Untimed {
    pub fn reason(&self) -> Cow<'_, str> {
        match self {
            Self::NotSampled => "not in the sample".into(),
            Self::Failed(status) => format!("it failed with {}", names::status(*status)).into(),
            Self::Because(reason) => Cow::Borrowed(reason),
        }
    }
}

impl From<&'static str> for Untimed {
    fn from(reason: &'static str) -> Self {
        Self::Because(reason.into())
    }
}

#[derive(Clone)]
pub struct Command {
    /// The id of the call that enqueued it.
    pub call: u64,
    pub key: CallKey,
    pub process: Arc<Process>,
    pub tid: u32,
    /// The function's position in the process's table.
    pub(crate) function: usize,
    pub site: Site,
    /// The innermost range that was open on the thread at the enqueue.
    pub range: Option<Arc<str>>,
    /// When the enqueue call began and returned.
    pub enqueue: [Time; 2],
    /// Its kernel's name, or else its type in plain words.
    pub label: Arc<str>,
    /// None if its queue is unknown.
    pub node: Option<Arc<Node>>,
    pub work: Work,
    pub queue: Option<Object>,
    pub context: Option<Object>,
    pub device: Option<Arc<Device>>,
    pub bytes: Option<u64>,
    pub launch: Option<Launch>,
    pub times: Result<Times, Untimed>,
    /// For a command outside the sample: its estimated duration, from the latest similar timed commands.
    pub estimate: Option<u64>,
    /// Every command of this process that the walk delivers later was enqueued at or after this time.
    pub horizon: Time,
    /// It has no times only because its process ended, or its queue was released, before they were read.
    pub is_leftover: bool,
    /// The application asked for its event.
    pub has_event: bool,
    /// The application itself enabled profiling on its queue.
    pub is_profiled: bool,
    /// How long the tracer took to read its times.
    pub polling_ns: u64,
    /// The driver's times, if they are valid.
    pub(crate) reading: Option<RawTimes>,
}

/// A process, by its index, and one of its devices.
pub type DeviceKey = (usize, Option<Object>);

impl Command {
    /// A launch's occupancy, or why it is unknown.
    pub fn occupancy(&self) -> Result<Occupancy, &'static str> {
        let launch = self.launch.as_ref().ok_or("it is no kernel")?;
        let device = self.device.as_ref().map(|device| &device.architecture);
        occupancy::of(device, &launch.resources, launch.local.as_deref())
    }

    pub fn device_key(&self) -> DeviceKey {
        (self.process.index, self.device.as_ref().map(|device| device.object))
    }

    pub fn function(&self) -> &str {
        &self.process.recording.table[self.function].name
    }

    /// Its `cl_command_type`, or else the name of its function.
    pub fn name(&self) -> &str {
        work::command_name(&self.process.recording.table[self.function])
    }

    pub fn kernel(&self) -> Option<&Arc<str>> {
        self.launch.as_ref()?.kernel.name.as_ref()
    }

    /// The label, demangled and shortened.
    pub fn readable_label(&self) -> Arc<str> {
        crate::readable(&self.label)
    }

    /// How long it ran, exactly as the driver said.
    pub fn duration(&self) -> Option<u64> {
        self.times.as_ref().ok().map(|times| times.end.since(times.start))
    }

    /// A launch's work-items, or a transfer's bytes.
    pub fn size(&self) -> u64 {
        let sides = self.launch.iter().flat_map(|launch| &launch.global);
        sides.fold(self.bytes.unwrap_or(1), |all, &side| all.saturating_mul(side))
    }

    /// Its duration, or else its estimate. Every total of device time adds these up.
    pub fn device_time(&self) -> Option<u64> {
        self.duration().or(self.estimate)
    }

    /// Stores the timing that the library recorded at time `read`.
    pub(crate) fn conclude(&mut self, timing: Timing, read: Time) {
        self.is_leftover = timing == Timing::Abandoned;
        let untimed = match timing {
            Timing::Read { queued, steps } => {
                match RawTimes::new(queued, steps, read.since(self.enqueue[0])) {
                    Ok(times) => return self.reading = Some(times),
                    Err(fault) => invalid(fault),
                }
            }
            Timing::NotSampled => Untimed::NotSampled,
            Timing::NoProfiling => "its queue refused profiling".into(),
            Timing::NoEvent => "its function gives no event".into(),
            Timing::Failed(status) => Untimed::Failed(status),
            Timing::Refused(status) => Untimed::Because(
                format!("the driver gave no times: {}", names::status(status)).into(),
            ),
            Timing::Abandoned => "it had not ended when its queue was released".into(),
        };
        self.times = Err(untimed);
    }

    /// Converts its times to the trace's axis, and keeps the driver's duration. Without a clock, the
    /// command counts as queued when its call began.
    pub(crate) fn place(&mut self, clock: Option<&DeviceClock>) {
        let Some(raw) = self.reading else { return };
        let offset = match clock.map_or(Ok(raw.own_offset()), |clock| clock.offsets.of(&raw)) {
            Ok(offset) => offset,
            Err(fault) => return self.times = Err(invalid(fault)),
        };
        let start = (i128::from(raw.start) - offset).clamp(raw.queued.into(), u64::MAX.into());
        let entry = self.enqueue[0];
        let roughly = |moment: u64| Time(entry.0.saturating_add(moment - raw.queued));
        let time = |at| clock.map_or_else(|| roughly(at), |clock| clock.time(DeviceTime(at)));
        let queued = if raw.has_queued { time(raw.queued).max(entry) } else { entry };
        let start = time(start as u64).max(queued);
        // If a driver puts START before SUBMIT, move SUBMIT, since the duration depends on START.
        let submit = time(raw.submit).clamp(queued, start);
        // NVIDIA's driver gives a barrier the times of an earlier command.
        let is_stale = self.work == Work::Ordering && time(raw.start) < entry && raw.has_queued;
        let took = if is_stale { 0 } else { raw.end - raw.start };
        let end = Time(start.0.saturating_add(took).min(i64::MAX as u64));
        self.times = Ok(Times { queued, submit, start, end });
    }
}

fn invalid(fault: &str) -> Untimed {
    Untimed::Because(format!("the driver's times are invalid: {fault}").into())
}
