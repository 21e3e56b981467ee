//! Reads a command's times from its event, with no effect on its queue.
//!
//! Asked for the status of an unfinished event, Intel's GPU driver flushes the queue and AMD's
//! submits a marker. Neither does so when asked for the event's `END`, which it refuses until the
//! command has ended. So `END` is asked first, unless the status is known to be harmless.

use super::ask;
use super::backlog::Pending;
use crate::driver::Driver;
use crate::session::OpenCall;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Query, Status};
use collector::format::Ticks;
use collector::format::annotation::{CommandEnd, Timing};

const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;
const NVIDIA: u32 = 0x10DE;

/// Whether asking about this device's events neither flushes its queues nor runs callbacks.
pub fn queries_are_harmless(driver: &Driver, device: cl_device_id) -> bool {
    ask::is_cpu(driver, device) || vendor(driver, device) == Some(NVIDIA)
}

/// Whether asking about an event waits until its command has ended. Mesa's rusticl holds an event's
/// lock while its work runs.
pub fn queries_block(driver: &Driver, device: cl_device_id) -> bool {
    let name = |platform| driver.info_text(Query::Platform(platform), CL_PLATFORM_NAME);
    driver.device_platform(device).is_some_and(|platform| name(platform) == "rusticl")
}

/// Whether its driver is known not to report a failed query to the context's callback.
pub fn refuses_silently(driver: &Driver, device: cl_device_id) -> bool {
    matches!(vendor(driver, device), Some(AMD | INTEL))
}

fn vendor(driver: &Driver, device: cl_device_id) -> Option<u32> {
    driver.info(Query::Device(device), CL_DEVICE_VENDOR_ID).ok()
}

#[inline(always)]
fn time(driver: &Driver, event: cl_event, question: u32) -> Result<u64, Status> {
    driver.info(Query::Profiling(event), question)
}

/// Whether the event has an `END`.
pub fn has_end(driver: &Driver, event: cl_event) -> bool {
    time(driver, event, CL_PROFILING_COMMAND_END).is_ok_and(|end| end != 0)
}

/// Of a command that is complete. `end` is its `END`, if that has been read.
#[inline(always)]
fn all_times(driver: &Driver, event: cl_event, end: Option<u64>) -> Result<Timing, Status> {
    let queued = time(driver, event, CL_PROFILING_COMMAND_QUEUED)?;
    let submit = time(driver, event, CL_PROFILING_COMMAND_SUBMIT)?;
    let start = time(driver, event, CL_PROFILING_COMMAND_START)?;
    let end = match end {
        Some(end) => end,
        None => time(driver, event, CL_PROFILING_COMMAND_END)?,
    };
    let step = |from: u64, to: u64| to.wrapping_sub(from) as i64;
    Ok(Timing::Read {
        queued,
        steps: [step(queued, submit), step(submit, start), step(start, end)],
    })
}

/// None while the command has not ended. Unless `asks_status_first`, that is also the answer for
/// one that has ended without an `END`.
#[inline(always)]
pub fn read(driver: &Driver, event: cl_event, asks_status_first: bool) -> Option<Timing> {
    let refused = |status: Status| Timing::Refused(status.code());
    let end = match (!asks_status_first).then(|| time(driver, event, CL_PROFILING_COMMAND_END)) {
        Some(Ok(0) | Err(CL_PROFILING_INFO_NOT_AVAILABLE)) => return None,
        Some(Err(error)) => return Some(refused(error)),
        Some(Ok(end)) => Some(end),
        None => None,
    };
    // AMD's driver gives a command that failed an `END` too.
    match driver.info(Query::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS) {
        Ok(CL_COMPLETE) => Some(all_times(driver, event, end).unwrap_or_else(refused)),
        Ok(error @ ..0) => Some(Timing::Failed(error)),
        Ok(_) => None,
        Err(error) => Some(refused(error)),
    }
}

/// Puts what became of a command into the trace. Returns the time now.
#[inline]
pub fn record(call: OpenCall, command: &Pending, timing: Timing) -> Ticks {
    let mut now = command.entry;
    call.with_stream(|stream| now = stream.now());
    record_at(call, command, timing, now);
    now
}

/// The same, at a time that is no earlier than the stream's last record.
#[inline(always)]
pub fn record_at(call: OpenCall, command: &Pending, timing: Timing, now: Ticks) {
    let end =
        CommandEnd { stream: command.stream, age: now.0.wrapping_sub(command.entry.0), timing };
    call.with_stream(|stream| stream.annotate_end(&end, now));
    if let Some(kind) = command.kind {
        kind.add(if let Timing::Read { steps, .. } = timing { steps[2].max(0) as u64 } else { 0 });
    }
}
