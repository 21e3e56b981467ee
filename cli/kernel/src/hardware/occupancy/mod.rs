//! Theoretical occupancy: the share of a core's hardware threads that a launch can keep resident.
//! Each vendor's file says how many work-groups each of a core's resources has room for.

mod amd;
mod intel;
mod nvidia;

use crate::hardware::{Architecture, Resources};

const UNTOLD: &str = "the driver does not tell enough";
const UNKNOWN_GPU: &str = "cltrace does not know this GPU";

/// A launch's occupancy, from 0 to 1, and the resource that limits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub share: f64,
    pub limit: &'static str,
}

impl Occupancy {
    /// The occupancy of a core with `slots` hardware threads, of which a work-group takes `threads`. Each
    /// limit is a number of work-groups. The first of equal limits is named, so list the one for `slots`
    /// first.
    fn within(slots: u64, threads: u64, limits: &[(u64, &'static str)]) -> Self {
        let (groups, limit) = *limits.iter().min_by_key(|it| it.0).expect("a core has limits");
        Self { share: (groups * threads) as f64 / slots as f64, limit }
    }
}

/// How many times `need` fits into `room`, if it is allocated in multiples of `unit`.
fn fitting(room: u64, need: u64, unit: u64) -> u64 {
    (room / unit).checked_div(need.div_ceil(unit)).unwrap_or(u64::MAX)
}

/// A launch's occupancy on a device, or why it is unknown. `local` is None if the driver chose.
pub fn of(
    device: Option<&Architecture>,
    kernel: &Resources,
    local: Option<&[u64]>,
) -> Result<Occupancy, &'static str> {
    let sizes = local.or(kernel.required_group.as_ref().map(|it| &it[..]));
    let items = sizes
        .map(|sizes| sizes.iter().fold(1, |items: u64, &size| items.saturating_mul(size)).max(1))
        .ok_or("the driver chose the local size");
    match device.ok_or(UNTOLD)? {
        Architecture::Amd(gpu) => amd::of(gpu, kernel, items),
        Architecture::Intel(gpu) => intel::of(gpu, kernel, items),
        Architecture::Nvidia(capability) => nvidia::of(*capability, kernel, items),
        Architecture::Other => Err(UNTOLD),
    }
}

/// The work-items of a work-group, or why they are unknown.
type Items = Result<u64, &'static str>;
