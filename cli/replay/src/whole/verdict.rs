//! What the replay of a whole run found. The names of the fields are keys of the JSON.

use crate::arrays::difference::ArrayPair;
use crate::debug::divergence::Divergence;
use crate::engine;
use crate::numbers::compare;
use crate::script::{Data, Launch, Origin, Script, Step};
use model::Object;
use serde::Serialize;
use serde_json::Value;
use std::sync::Arc;

/// A step of the script, as the application knows it.
#[derive(Clone, Serialize)]
pub struct Place {
    pub call: u64,
    pub function: Arc<str>,
    pub kernel: Option<Arc<str>>,
    /// That kernel's Nth.
    pub launch: Option<u64>,
    pub location: Option<String>,
    /// The command that steps into it.
    pub step_command: Option<String>,
    #[serde(skip)]
    pub words: String,
}

impl Place {
    pub fn of(script: &Script, step: &Step) -> Self {
        Self::of_call(script, &step.origin, step.launch())
    }

    pub fn of_call(script: &Script, origin: &Origin, launch: Option<&Launch>) -> Self {
        let at = origin.site.as_ref().map_or(String::new(), |site| format!(" at {site}"));
        Self {
            call: origin.call,
            function: origin.function.clone(),
            kernel: launch.map(|it| it.name.clone()),
            launch: launch.map(|it| it.ordinal),
            location: origin.location(),
            step_command: launch.map(|it| script.step_command(it)),
            words: launch.map_or_else(|| origin.describe(), |it| it.title() + &at),
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Numbers {
    pub r#type: Option<String>,
    pub is_type_known: bool,
    /// These are null where the trace has only a hash.
    pub element: Option<u64>,
    pub lane: Option<usize>,
    pub expected: Value,
    pub got: Value,
    pub ulps: Option<u64>,
    /// How many of the memory's numbers differ so, and how many it has.
    pub differing: u64,
    pub count: u64,
}

#[derive(Clone, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub place: Place,
    pub memory: String,
    /// The index of the argument that leads to it.
    pub argument: Option<usize>,
    #[serde(flatten)]
    pub numbers: Numbers,
    /// False if it has grown from earlier differences.
    pub from_equal_inputs: bool,
    /// All of the memory on both sides. None where the trace has only a hash.
    #[serde(skip)]
    pub arrays: Option<Arc<ArrayPair>>,
    #[serde(skip)]
    pub object: Object,
    /// What the reference held in the launch's arguments before it.
    #[serde(skip)]
    pub inputs: Vec<(Object, Data)>,
    /// From `bisect`: the expression at which the devices part, or why that cannot be told.
    pub line: Option<Divergence>,
    pub why_no_line: Option<String>,
}

impl Numbers {
    /// With `is_beyond`, only the numbers beyond the tolerance count.
    pub fn of(all: &compare::Comparison, is_beyond: bool) -> Option<Self> {
        let first = if is_beyond { &all.first } else { &all.first_inexact }.as_ref()?;
        Some(Self {
            r#type: Some(all.r#type.clone()),
            is_type_known: all.is_type_known,
            element: Some(first.element),
            lane: first.lane,
            expected: first.captured.to_json(),
            got: first.replayed.to_json(),
            ulps: first.ulps,
            differing: all.differing + if is_beyond { 0 } else { all.close },
            count: all.count,
        })
    }
}

/// A kernel whose launch gave other outputs when it was run again from the same inputs.
#[derive(Serialize)]
pub struct Nondeterministic {
    #[serde(flatten)]
    pub first: Place,
    pub device: String,
    /// Those that differed from themselves, so that their differences were passed over.
    pub launches: u64,
    /// Whether all those differences were within the tolerance.
    pub is_within_tolerance: bool,
    /// The call of the latest.
    #[serde(skip)]
    latest: u64,
}

/// A kernel's first launch that wrote beyond some memory.
#[derive(Serialize)]
pub struct Overrun {
    #[serde(flatten)]
    pub place: Place,
    pub device: String,
    #[serde(flatten)]
    pub overrun: engine::Overrun,
}

/// A build that the recording's driver refused.
#[derive(Serialize)]
pub struct RefusedBuild {
    #[serde(flatten)]
    pub place: Place,
    pub program: Object,
    pub device: String,
    /// Null if the device builds it.
    pub cause: Option<String>,
    /// The application launched nothing after it.
    pub is_last: bool,
}

#[derive(Default, Serialize)]
pub struct Findings {
    /// Those that were run.
    pub launches: u64,
    pub inexact_launches: u64,
    pub compared_outputs: u64,
    pub first_difference: Option<Difference>,
    /// It may be within the tolerance: the trace has only a hash, or the type is unknown.
    pub first_unmeasured: Option<Difference>,
    pub first_beyond_tolerance: Option<Difference>,
    pub first_beyond_tolerance_by_itself: Option<Difference>,
    pub nondeterministic: Vec<Nondeterministic>,
    pub overruns: Vec<Overrun>,
    pub refused_builds: Vec<RefusedBuild>,
    /// From here on the trace lacks what it takes to judge the run.
    pub not_captured: Option<Stop>,
}

impl Findings {
    /// Notes that one of a step's outputs differs from itself.
    pub fn pass_over(&mut self, first: Place, device: &str, is_within_tolerance: bool) {
        match self.nondeterministic.iter_mut().find(|it| it.first.kernel == first.kernel) {
            Some(known) => {
                known.launches += u64::from(known.latest != first.call);
                known.latest = first.call;
                known.is_within_tolerance &= is_within_tolerance;
            }
            None => self.nondeterministic.push(Nondeterministic {
                latest: first.call,
                first,
                device: device.into(),
                launches: 1,
                is_within_tolerance,
            }),
        }
    }
}

/// Where a run ended early, and why.
#[derive(Serialize)]
pub struct Stop {
    #[serde(flatten)]
    pub place: Place,
    pub device: Option<String>,
    pub cause: String,
}

#[derive(Serialize)]
pub struct KernelTime {
    pub kernel: Arc<str>,
    pub count: u64,
    pub recorded_ns: Option<u64>,
    pub replayed_ns: u64,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    pub recorded_device: Option<Arc<str>>,
    pub device: String,
    /// Null for the recording.
    pub against: Option<String>,
    /// That of the process in which something was found, or else of the last.
    pub pid: u32,
    pub was_compared: bool,
    #[serde(flatten)]
    pub findings: Findings,
    /// The driver's process ended.
    pub crash: Option<Stop>,
    /// A call failed that had not in the recording.
    pub failure: Option<Stop>,
    /// The largest total first.
    pub kernels: Vec<KernelTime>,
}
