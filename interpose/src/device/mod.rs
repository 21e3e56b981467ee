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
mod sampler;
mod schedule;
mod times;
mod vendor;

pub use hook::Hook;
pub use interception::Interception;
pub use queries::identify_devices;

use crate::sync::HandleMap;
use collector::options::{self, Settings};
use std::sync::atomic::AtomicBool;

/// What the tracer keeps about the process's queues and kernels.
pub struct Devices {
    /// Only some launches are timed.
    samples: bool,
    /// NVIDIA's compiler is asked for its figures.
    nv_verbose: bool,
    queues: HandleMap<queue::Queue>,
    busy: schedule::BusyQueues,
    /// The handles of contexts that have, or had, a destructor callback.
    watched_contexts: HandleMap<()>,
    /// By a program's handle: the metadata of its latest build has been recorded.
    described_programs: HandleMap<AtomicBool>,
    samplers: sampler::Samplers,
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
    pub fn new(settings: &Settings) -> Option<Self> {
        let mode = settings.choice(&options::DEVICE_TIMING);
        (mode != "off").then(|| Self {
            samples: mode == "sampled",
            nv_verbose: settings.is_on(&options::NV_VERBOSE),
            queues: HandleMap::default(),
            busy: Default::default(),
            watched_contexts: HandleMap::default(),
            described_programs: HandleMap::default(),
            samplers: sampler::Samplers::default(),
            has_begun: AtomicBool::new(false),
            hides_profiling: AtomicBool::new(false),
            reports_errors: AtomicBool::new(false),
            builds_in_background: AtomicBool::new(false),
        })
    }
}
