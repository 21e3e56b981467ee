//! The profile of one launch, as data. The names of the fields are keys of `profile --json`.

use crate::limits::Resource;
use crate::target::Target;
use serde::Serialize;

/// A multiplication with an addition is two, and a division or a call of a function is one.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Operations {
    pub half: u64,
    pub float: u64,
    pub double: u64,
    pub integer: u64,
}

/// What a launch uses of one resource.
#[derive(Clone, Debug, Serialize)]
pub struct Limit {
    pub resource: Resource,
    pub amount: u64,
    pub unit: &'static str,
    /// The units that the device manages in a second.
    pub peak_per_second: f64,
    /// How long a launch would take that did nothing else, at that peak.
    pub time_ns: u64,
    /// That, as a share of the launch's time.
    pub share: f64,
}

/// The counts of one line, for the whole launch. Those that the target has no model for are none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LineCounts {
    pub kernel_location: String,
    pub source: String,
    /// By work-items, of the statement on it that runs most often.
    pub executions: u64,
    pub active_lane_share: Option<f64>,
    pub operations: Operations,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub global_sectors: u64,
    pub ideal_global_sectors: u64,
    pub local_passes: Option<u64>,
    pub ideal_local_passes: Option<u64>,
    pub atomics: u64,
    /// Those on its most used address.
    pub atomics_on_one_address: u64,
    /// By work-items.
    pub barriers: u64,
    /// Its part of all that the kernel asks of a typical GPU. It ranks the lines, and is not a time.
    pub weight: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub message: String,
    pub location: Option<String>,
}

/// It has the keys of `check`'s findings that apply to a kernel.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: &'static str,
    pub message: String,
    pub count: u64,
    /// Of the application's call.
    pub location: Option<String>,
    pub kernel: String,
    pub launch: u64,
    pub kernel_location: String,
    pub source: String,
    /// The array's name in the source.
    pub memory: Option<String>,
    pub possible: bool,
    pub help: String,
    pub notes: Vec<Note>,
    /// Findings that one change mends have the same number, from 1 for the one that gains most.
    pub change: usize,
    /// What that change saves of one launch.
    pub saving_ns: Option<u64>,
    pub saving_is_measured: bool,
}

/// The work-groups that the counts are from.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sampling {
    pub work_groups: u64,
    pub counted_work_groups: u64,
    /// Nothing was scaled up.
    pub is_exact: bool,
}

/// A part of the profile that the `isa` crate has laid out.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Section {
    #[serde(skip)]
    pub text: String,
    pub data: serde_json::Value,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LaunchProfile {
    pub kernel: String,
    pub launch: u64,
    pub device: String,
    pub target: Option<Target>,
    pub global_size: Vec<u64>,
    pub local_size: Option<Vec<u64>>,
    /// The median of the unchanged kernel's times. None for a GPU that is only modelled.
    pub time_ns: Option<u64>,
    pub times_ns: Vec<u64>,
    /// What a launch that does nothing takes. The time of each limit includes it.
    pub empty_launch_ns: Option<u64>,
    /// The kernel's part of the time in all the application's kernels, and its launches.
    pub kernel_time_share: Option<f64>,
    pub kernel_launches: Option<u64>,
    pub verdict: String,
    pub bound_by: Option<&'static str>,
    pub share_of_limit: Option<f64>,
    pub at_limit: bool,
    pub operations: Option<Operations>,
    /// What the work-items ask of global memory and images, however often they ask for the same.
    pub bytes_read: Option<u64>,
    pub bytes_written: Option<u64>,
    /// The different bytes among those.
    pub footprint_bytes: Option<u64>,
    /// The nearest first.
    pub limits: Vec<Limit>,
    pub findings: Vec<Finding>,
    pub lines: Vec<LineCounts>,
    pub sampling: Option<Sampling>,
    pub machine_code: Option<Section>,
    pub counters: Option<Section>,
    pub notes: Vec<String>,
    /// What could not be counted or timed, and why.
    pub unexamined: Vec<String>,
}
