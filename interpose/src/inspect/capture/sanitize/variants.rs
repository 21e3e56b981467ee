//! Builds the checked variants of a program's kernels, and chooses the one with the most checks that fits.
//!
//! Checks need registers and local memory, so a device may refuse a local size that it takes for the original.
//! NVIDIA's driver does not tell that beforehand: it reports the same limit for nearly every kernel.

use super::channel::Channel;
use super::scratch::Buffer;
use crate::driver::Driver;
use crate::inspect::private::{self, Owned, first_error};
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::{cl_context, cl_device_id, cl_kernel, cl_program};
use collector::api::{Query, Status};
use collector::control::Link;
use collector::rewriting::{CheckedSource, Code, Request, Rewrite, Rewritten};
use collector::sanitizer::{Check, Checks, Interface};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

/// The checks that are given up, in this order, until a kernel builds and fits.
const DISPENSABLE: [&[Check]; 3] = [
    &[Check::DataRace, Check::Uninitialised],
    &[Check::Nan, Check::UndefinedArithmetic],
    &[Check::Divergence],
];

/// A checked kernel, built for one device.
pub struct Variant {
    pub program: Owned<cl_program>,
    pub kernel: Arc<Owned<cl_kernel>>,
    /// Names it to the rewriter.
    pub number: u64,
    pub interface: Interface,
    pub checks: Checks,
    pub limits: Vec<String>,
    /// The local memory that it takes without any arguments.
    local_bytes: u64,
    /// A control block without results, and the description of a launch that is in it.
    pub control: Locked<Option<(Buffer, Vec<u8>)>>,
}

/// Why there is no variant.
#[derive(Clone)]
struct Refusal {
    reason: String,
    /// One with fewer checks would be refused too.
    is_final: bool,
}

/// What decides which variant can be launched.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub device: cl_device_id,
    pub kernel: String,
    /// The work-items of a work-group. None if the driver chooses.
    pub group: Option<u64>,
    /// The bytes of its local arguments.
    pub local_bytes: u64,
}

/// How far down the list of attempts a demand has got.
#[derive(Clone, Default)]
struct Progress {
    /// Twice the number of [`DISPENSABLE`] sets that are given up, plus one if registers are limited.
    attempt: usize,
    /// Why the first attempt failed.
    reason: Option<String>,
}

/// The device, the kernel's name, the sets of checks that are given up, and the limit on registers.
type BuildKey = (cl_device_id, String, usize, Option<u64>);

#[derive(Default)]
pub struct Variants {
    built: Locked<BTreeMap<BuildKey, Result<Arc<Variant>, Refusal>>>,
    progress: Locked<BTreeMap<Demand, Progress>>,
}

/// What it takes to make a variant.
pub struct Builder<'a> {
    pub driver: &'a Driver,
    pub channel: &'a Channel,
    pub context: cl_context,
    pub checks: Checks,
    /// The application's kernel, and what its program was made from.
    pub original: cl_kernel,
    pub code: &'a dyn Fn() -> Code,
}

/// The most registers with which NVIDIA's device can run a work-group. None on other devices.
fn register_limit(driver: &Driver, demand: &Demand) -> Option<u64> {
    let all: u32 =
        driver.info(Query::Device(demand.device), CL_DEVICE_REGISTERS_PER_BLOCK_NV).ok()?;
    // Four warps get their registers together, in steps of eight for each work-item.
    let each = u64::from(all).checked_div(demand.group?.checked_next_multiple_of(128)?)? / 8 * 8;
    (16..255).contains(&each).then_some(each)
}

impl Builder<'_> {
    /// Whether the device has enough local memory. NVIDIA's driver reports a few bytes too many, even for a kernel
    /// that just fits.
    fn has_room(&self, demand: &Demand, variant: &Variant) -> bool {
        let needed = variant.local_bytes.saturating_add(demand.local_bytes);
        let is_within =
            |query, name| self.driver.info(query, name).ok().is_none_or(|it: u64| needed <= it);
        is_within(Query::Device(demand.device), CL_DEVICE_LOCAL_MEM_SIZE)
            || is_within(Query::WorkGroup(self.original, demand.device), CL_KERNEL_LOCAL_MEM_SIZE)
    }

    /// Builds the rewriter's probes until it gives the source.
    fn converse(
        &self,
        link: &mut Link,
        device: cl_device_id,
    ) -> io::Result<Result<CheckedSource, String>> {
        loop {
            let (source, options) = match link.receive()? {
                Rewritten::Checked(source) => return Ok(Ok(source)),
                Rewritten::Refused(reason) => return Ok(Err(reason)),
                Rewritten::Probe(source, options) => (source, options),
            };
            let probe =
                private::build(self.driver, (self.context, device), source.as_bytes(), &options);
            let names = |it: Owned<cl_program>| {
                self.driver.info_text(Query::Program(it.handle()), CL_PROGRAM_KERNEL_NAMES)
            };
            link.send(&probe.map(names).map_err(|log| first_error(&log)))?;
        }
    }

    fn request(&self, demand: &Demand, checks: Checks) -> Request {
        let device = Query::Device(demand.device);
        let identity = [CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION];
        Request::Rewrite(Box::new(Rewrite {
            code: (self.code)(),
            kernel: demand.kernel.clone(),
            checks,
            device: identity.map(|it| self.driver.info_text(device, it)).join("\n"),
            address_bits: self.driver.info(device, CL_DEVICE_ADDRESS_BITS).unwrap_or(64),
        }))
    }

    /// An error is the build log.
    fn compile(
        &self,
        demand: &Demand,
        checked: CheckedSource,
        registers: Option<u64>,
    ) -> Result<Variant, String> {
        let CheckedSource { number, source, options, interface, checks, limits } = checked;
        let limit = registers.map_or(String::new(), |it| format!(" -cl-nv-maxrregcount={it}"));
        let options = [&options, &b" -cl-kernel-arg-info"[..], limit.as_bytes()].concat();
        let (driver, target) = (self.driver, (self.context, demand.device));
        let program = private::build(driver, target, source.as_bytes(), &options)?;
        let kernel = private::create_kernel(driver, program.handle(), &demand.kernel);
        let kernel = Arc::new(kernel.map_err(|status| status.to_string())?);
        let limits_of = Query::WorkGroup(kernel.handle(), demand.device);
        let local_bytes = driver.info(limits_of, CL_KERNEL_LOCAL_MEM_SIZE).unwrap_or(0);
        let control = Locked::default();
        Ok(Variant { program, kernel, number, interface, checks, limits, local_bytes, control })
    }

    /// The connection stays open during the build, so that cltrace can tell the user if that takes long, or if the
    /// compiler crashes.
    fn build(
        &self,
        demand: &Demand,
        checks: Checks,
        registers: Option<u64>,
    ) -> Result<Variant, Refusal> {
        let built = self.channel.exchange(&self.request(demand, checks), |link| {
            Ok(self.converse(link, demand.device)?.map(|checked| {
                let built = self.compile(demand, checked, registers);
                _ = link.send(&());
                built
            }))
        });
        built.flatten().map_err(|reason| Refusal { reason, is_final: true })?.map_err(|log| {
            Refusal {
                reason: format!("the kernel with checks does not build: {}", first_error(&log)),
                is_final: false,
            }
        })
    }
}

impl Variants {
    pub fn clear(&self) {
        self.built.with(BTreeMap::clear);
        self.progress.with(BTreeMap::clear);
    }

    /// Moves a demand on to its next attempt. Fewer registers are tried only if they may help.
    pub fn reject(&self, demand: &Demand, reason: String, lacks_registers: bool) {
        self.progress.with(|all| {
            let progress = all.entry(demand.clone()).or_default();
            progress.reason.get_or_insert(reason);
            progress.attempt =
                if lacks_registers { progress.attempt } else { progress.attempt | 1 } + 1;
        });
    }

    /// The best variant that has not been rejected, and what it lacks. An error says why there is none.
    pub fn choose(
        &self,
        builder: &Builder,
        demand: &Demand,
    ) -> Result<(Arc<Variant>, Option<String>), String> {
        let checks_after = |sets: usize| {
            let given_up = DISPENSABLE.iter().take(sets).copied().flatten();
            given_up.fold(builder.checks, |left, &check| left.without(check))
        };
        loop {
            let Progress { attempt, reason } =
                self.progress.with(|all| all.get(demand).cloned()).unwrap_or_default();
            let (sets, reason) = (attempt / 2, reason.unwrap_or_default());
            let checks = checks_after(sets);
            if sets > DISPENSABLE.len() || checks == Checks::NONE {
                return Err(reason);
            }
            let registers = (attempt % 2 == 1).then(|| register_limit(builder.driver, demand));
            if registers == Some(None) || (sets > 0 && checks == checks_after(sets - 1)) {
                self.reject(demand, reason, false);
                continue;
            }
            let key = (demand.device, demand.kernel.clone(), sets, registers.flatten());
            let built = self.built.with(|all| all.get(&key).cloned()).unwrap_or_else(|| {
                let built = builder.build(demand, checks, registers.flatten()).map(Arc::new);
                self.built.with(|all| all.insert(key, built.clone()));
                built
            });
            match built {
                Err(Refusal { reason, is_final: true }) => return Err(reason),
                Err(Refusal { reason, .. }) => self.reject(demand, reason, false),
                // PoCL would abort, and not refuse the launch.
                Ok(variant) if !builder.has_room(demand, &variant) => {
                    let reason =
                        "the kernel with checks needs more local memory than the device has";
                    self.reject(demand, reason.into(), false)
                }
                Ok(variant) => {
                    let lost = builder.checks.iter().filter(|&it| !checks.has(it));
                    let lost = lost.fold(Checks::NONE, Checks::with);
                    let gap =
                        (lost != Checks::NONE).then(|| format!("no check for {lost}: {reason}"));
                    return Ok((variant, gap));
                }
            }
        }
    }
}

/// Whether the driver may take a launch with a smaller variant, after it has refused it with `status`.
/// `kernels` are the application's and the variant's.
pub fn is_too_large(
    driver: &Driver,
    demand: &Demand,
    kernels: [cl_kernel; 2],
    status: Status,
) -> bool {
    let [original, variant] = kernels.map(|it| {
        driver.info::<u64>(Query::WorkGroup(it, demand.device), CL_KERNEL_WORK_GROUP_SIZE).ok()
    });
    let most = || driver.info(Query::Device(demand.device), CL_DEVICE_MAX_WORK_GROUP_SIZE).ok();
    match status {
        CL_OUT_OF_RESOURCES | CL_MEM_OBJECT_ALLOCATION_FAILURE => true,
        CL_INVALID_WORK_GROUP_SIZE => {
            let limit = if register_limit(driver, demand).is_some() { most() } else { original };
            variant < demand.group && demand.group <= limit
        }
        _ => false,
    }
}
