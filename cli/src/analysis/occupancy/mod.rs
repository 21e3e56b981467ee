//! Theoretical occupancy: the share of a core's hardware threads that a launch can keep resident.
//! Each vendor's file says how many work-groups each of a core's resources has room for.

mod amd;
mod intel;
mod nvidia;

use crate::model::{Architecture, Command};

const UNTOLD: &str = "the driver does not tell enough";
const UNKNOWN_GPU: &str = "cltrace does not know this GPU";

/// A launch's occupancy, from 0 to 1, and the resource that limits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub share: f64,
    pub limit: &'static str,
}

impl Occupancy {
    /// Of a core with `slots` hardware threads, of which a work-group takes `threads`. Each limit
    /// is a number of work-groups. Among equals the first is named, so `slots` come first.
    fn within(slots: u64, threads: u64, limits: &[(u64, &'static str)]) -> Self {
        let (groups, limit) = *limits.iter().min_by_key(|it| it.0).expect("a core has limits");
        Self { share: (groups * threads) as f64 / slots as f64, limit }
    }
}

/// How often `need` fits into `room`, when it is given out in multiples of `unit`.
fn fitting(room: u64, need: u64, unit: u64) -> u64 {
    (room / unit).checked_div(need.div_ceil(unit)).unwrap_or(u64::MAX)
}

/// Or else why it is unknown.
pub fn of(command: &Command) -> Result<Occupancy, &'static str> {
    let launch = command.launch.as_ref().ok_or("it is no kernel")?;
    let kernel = &launch.resources;
    let sizes = launch.local.as_deref().or(kernel.required_group.as_ref().map(|it| &it[..]));
    let items = sizes
        .map(|sizes| sizes.iter().fold(1, |items: u64, &size| items.saturating_mul(size)).max(1))
        .ok_or("the driver chose the local size");
    match &command.device.as_ref().ok_or(UNTOLD)?.architecture {
        Architecture::Amd(gpu) => amd::of(gpu, kernel, items),
        Architecture::Intel(gpu) => intel::of(gpu, kernel, items),
        Architecture::Nvidia(capability) => nvidia::of(*capability, kernel, items),
        Architecture::Other => Err(UNTOLD),
    }
}

/// The work-items of a work-group, or why they are unknown.
type Items = Result<u64, &'static str>;
