//! Learns what devices did, and what kernels need, with queries of the tracer's own. The
//! application sees none of it. `docs/device-timing.md` says what is asked, and when.

pub mod ask;
mod backlog;
mod binaries;
mod enqueue;
mod events;
pub mod headers;
mod hook;
mod interception;
mod poll;
mod profiling;
mod programs;
mod queries;
mod queue;
mod releases;
mod sampling;
mod schedule;
pub mod shortcut;
mod switch;
mod times;
mod vendor;

pub use hook::Hook;
pub use interception::Interception;
pub use queries::identify_devices;

use crate::sync::HandleMap;
use collector::options::{self, Settings, Window};
use collector::record::Clock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// What the tracer keeps about the process's queues and kernels.
pub struct Devices {
    /// None if every command is timed, whatever that costs.
    sampler: Option<sampling::Sampler>,
    /// NVIDIA's compiler is asked for its figures.
    nv_verbose: bool,
    queues: HandleMap<queue::Queue>,
    busy: schedule::BusyQueues,
    /// The handles of contexts that have, or had, a destructor callback.
    watched_contexts: HandleMap<()>,
    programs: HandleMap<programs::Program>,
    /// By the hash of a program's handle and a kernel's name: the number of the build for which the
    /// trace has that kernel's facts. None in a flight recorder, which may have dropped them.
    described_kernels: Option<HandleMap<AtomicUsize>>,
    /// A command has been enqueued.
    has_begun: AtomicBool,
    /// Some queue profiles although the application did not ask it to.
    hides_profiling: AtomicBool,
    /// Some context has a callback for errors, which a failed query of the tracer's could reach.
    reports_errors: AtomicBool,
    /// Some build may have ended after its call did.
    builds_in_background: AtomicBool,
}

impl Devices {
    /// None if device timing is off.
    pub fn new(settings: &Settings, clock: Clock) -> Option<Self> {
        let mode = settings.choice(&options::DEVICE_TIMING);
        (mode != "off").then(|| Self {
            sampler: (mode != "all").then(|| sampling::Sampler::new(mode == "sampled", clock)),
            nv_verbose: settings.is_on(&options::NV_VERBOSE),
            queues: HandleMap::default(),
            busy: Default::default(),
            watched_contexts: HandleMap::default(),
            programs: HandleMap::default(),
            described_kernels: Window::of(settings).keep.is_none().then(HandleMap::default),
            has_begun: AtomicBool::new(false),
            hides_profiling: AtomicBool::new(false),
            reports_errors: AtomicBool::new(false),
            builds_in_background: AtomicBool::new(false),
        })
    }

    /// The application has waited, so a step of its own may have ended.
    #[inline]
    fn count_wait(&self) {
        self.sampler.iter().for_each(sampling::Sampler::count_wait);
    }

    /// None if all of the queue's commands are timed.
    #[inline]
    fn sampler_of(&self, queue: &queue::Queue) -> Option<&sampling::Sampler> {
        self.sampler.as_ref().filter(|_| queue.is_sampled.load(Relaxed))
    }
}
