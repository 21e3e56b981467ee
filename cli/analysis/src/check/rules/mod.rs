//! Lists the rules, each of which has a file here. `docs/rules.md` has an example of each, with its fix.

mod aliased_image;
mod allocation_churn;
mod argument_type;
mod blocking_write;
mod build_failed;
mod deprecated;
mod device_idle;
pub mod died_in_call;
pub mod driver_not_loaded;
mod failed_call;
mod host_memory_changed;
mod host_memory_on_discrete_device;
mod leak;
mod mapped_in_use;
mod overlapping_host_memory;
mod queue_race;
mod read_not_awaited;
mod read_only;
mod rebuild;
mod redundant_sync;
mod redundant_transfer;
mod small_launch;
mod small_transfer;
mod struct_size;
mod stuck_wait;
mod use_after_release;
mod version_mismatch;
mod work_group_size;

use super::finding::{RuleInfo, Severity};
use super::rule::Rule;
use collector::sanitizer::Check;

/// A rule's entry in the list of all rules.
pub struct RuleEntry {
    pub info: RuleInfo,
    pub(super) new: fn() -> Box<dyn Rule>,
}

const fn entry<R: Rule + Default + 'static>(
    id: &'static str,
    worst: Severity,
    needs_every_call: bool,
    summary: &'static str,
) -> RuleEntry {
    RuleEntry {
        info: RuleInfo { id, worst, needs_every_call, summary },
        new: || Box::new(R::default()),
    }
}

/// A rule that looks at no call. Its findings are the faults that [`sanitized`](super::sanitized) reads.
#[derive(Default)]
struct InKernel;

impl Rule for InKernel {}

const fn in_kernel(check: Check, summary: &'static str) -> RuleEntry {
    entry::<InKernel>(check.name(), Severity::Error, false, summary)
}

#[rustfmt::skip]
pub static ALL: &[RuleEntry] = {
    use Severity::{Advice, Error, Warning};
    &[
        entry::<failed_call::FailedCall>("failed-call", Error, false,
            "a call or a command failed"),
        entry::<build_failed::BuildFailed>("build-failed", Error, false,
            "a program did not compile or link"),
        entry::<use_after_release::UseAfterRelease>("use-after-release", Error, true,
            "an object was used after its last release"),
        entry::<died_in_call::DiedInCall>(died_in_call::ID, Error, false,
            "the process ended within a call, or with a kernel in flight"),
        entry::<version_mismatch::VersionMismatch>("version-mismatch", Error, false,
            "a function is newer than its platform"),
        entry::<stuck_wait::StuckWait>("stuck-wait", Error, true,
            "a wait never returned"),
        entry::<queue_race::QueueRace>("queue-race", Error, true,
            "commands share memory with no order between them"),
        entry::<mapped_in_use::MappedInUse>("mapped-in-use", Error, true,
            "a command uses memory that is mapped"),
        in_kernel(Check::OutOfBounds, "a kernel accessed memory outside its object (sanitize)"),
        in_kernel(Check::Misaligned, "a kernel's access was not aligned for its type (sanitize)"),
        in_kernel(Check::Divergence, "only some work-items reached a barrier (sanitize)"),
        in_kernel(Check::Uninitialised, "a kernel read bytes that nothing had written (sanitize)"),
        in_kernel(Check::DataRace, "work-items shared memory with no order between them (sanitize)"),
        in_kernel(Check::Nan, "an operation made a NaN or an infinity (sanitize)"),
        in_kernel(Check::UndefinedArithmetic, "a kernel divided by zero, or exceeded mul24's range (sanitize)"),
        entry::<aliased_image::AliasedImage>("aliased-image", Error, false,
            "a launch reads and writes one image through two arguments"),
        entry::<read_only::ReadOnly>("read-only", Error, false,
            "a kernel writes read-only memory"),
        entry::<overlapping_host_memory::OverlappingHostMemory>("overlapping-host-memory", Error, true,
            "buffers over the same host memory are used together"),
        entry::<host_memory_changed::HostMemoryChanged>("host-memory-changed", Error, true,
            "the host changed memory that a write had yet to send"),
        entry::<argument_type::ArgumentType>("argument-type", Error, false,
            "an argument's bytes do not suit the parameter's type"),
        entry::<struct_size::StructSize>("struct-size", Warning, true,
            "the host's data does not fit the kernel's struct"),
        entry::<read_not_awaited::ReadNotAwaited>("read-not-awaited", Warning, true,
            "nothing waited for a non-blocking read"),
        entry::<driver_not_loaded::DriverNotLoaded>(driver_not_loaded::ID, Warning, false,
            "the dynamic linker refused a driver"),
        entry::<leak::Leak>("leak", Warning, true,
            "an object was never released"),
        entry::<deprecated::Deprecated>("deprecated", Warning, false,
            "a function has been replaced"),
        entry::<redundant_sync::RedundantSync>("redundant-sync", Advice, true,
            "a wait gains nothing"),
        entry::<blocking_write::BlockingWrite>("blocking-write", Advice, true,
            "a write blocks although the queue keeps the order"),
        entry::<redundant_transfer::RedundantTransfer>("redundant-transfer", Advice, true,
            "bytes are sent that the device has already"),
        entry::<rebuild::Rebuild>("rebuild", Advice, false,
            "the same program is built again"),
        entry::<allocation_churn::AllocationChurn>("allocation-churn", Advice, false,
            "memory is released and allocated again"),
        entry::<work_group_size::WorkGroupSize>("work-group-size", Advice, false,
            "a local size leaves much of the device unused"),
        entry::<small_launch::SmallLaunch>("small-launch", Advice, false,
            "launches cost more than their work"),
        entry::<small_transfer::SmallTransfer>("small-transfer", Advice, true,
            "the host waits for many transfers of a few bytes"),
        entry::<host_memory_on_discrete_device::HostMemory>("host-memory-on-discrete-device", Advice, true,
            "kernels work on the host's memory, across the bus"),
        entry::<device_idle::DeviceIdle>("device-idle", Advice, true,
            "a device waits for the host"),
    ]
};
