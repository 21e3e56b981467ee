//! The state of device timing in one session.

use super::busy::BusyQueues;
use super::{queue, sampling};
use crate::session::per_session;
use crate::sync::HandleMap;
use collector::options::{self, Settings, Window};
use collector::record::Clock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// What the tracer keeps about the process's queues and kernels.
pub struct Devices {
    /// None if every command is timed, whatever that costs.
    pub(super) sampler: Option<sampling::Sampler>,
    /// NVIDIA's compiler is asked to report registers and spills.
    pub(super) nv_verbose: bool,
    pub(super) queues: HandleMap<queue::Queue>,
    pub(super) busy: BusyQueues,
    /// The handles of contexts that have, or had, a destructor callback.
    pub(super) watched_contexts: HandleMap<()>,
    pub(super) programs: HandleMap<Program>,
    /// By the hash of a program's handle and a kernel's name: the number of the build for which the
    /// trace has that kernel's facts. None in a flight recorder, which may have dropped them.
    pub(super) described_kernels: Option<HandleMap<AtomicUsize>>,
    /// A command has been enqueued.
    pub(super) has_begun: AtomicBool,
    /// Some queue profiles although the application did not ask it to.
    pub(super) hides_profiling: AtomicBool,
    /// Some context has a callback for errors, which a failed query of the tracer's could reach.
    pub(super) reports_errors: AtomicBool,
    /// Some build may have ended after its call did.
    pub(super) builds_in_background: AtomicBool,
}

per_session!(Devices);

/// What the tracer keeps about a program's handle, from its first kernel on.
#[derive(Default)]
pub struct Program {
    /// The metadata of its latest build has been recorded.
    pub is_described: AtomicBool,
    pub rebuilds: AtomicUsize,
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
    pub(super) fn count_wait(&self) {
        self.sampler.iter().for_each(sampling::Sampler::count_wait);
    }

    /// None if all of the queue's commands are timed.
    #[inline]
    pub(super) fn sampler_of(&self, queue: &queue::Queue) -> Option<&sampling::Sampler> {
        self.sampler.as_ref().filter(|_| queue.is_sampled.load(Relaxed))
    }
}
