//! The basic steps of capturing one call: waiting for a command, reading memory, and writing notes.

use super::plan::{HostBytes, Plan};
use super::store::{self, Failure, Need, Store};
use crate::driver::Driver;
use crate::inspect::device_memory::{DeviceMemory, Storage};
use crate::inspect::objects::Objects;
use crate::inspect::queues::OwnQueues;
use crate::inspect::{events, transfer};
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_event};
use collector::format::capture::CallKey;
use collector::format::contents::{Content, Fact};
use std::ops::Range;
use std::time::Duration;

/// How long the tracer waits for a command, which may in turn be waiting for the application.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// The same for `--capture`, in a process that has used nothing by which a command can wait for the
/// host. A selected launch may have a long queue of commands before it.
pub const LONG_TIMEOUT: Duration = Duration::from_secs(600);

/// The same for a running kernel that shares atomics with the host, and so is likely to wait for it.
const ATOMICS_TIMEOUT: Duration = Duration::from_secs(2);

pub const NO_QUEUE: &str = "memory for which the driver gives the tracer no queue";

/// Captures one call.
#[derive(Clone, Copy)]
pub struct Capturer<'a> {
    pub driver: &'a Driver,
    pub objects: &'a Objects,
    pub store: &'a Store,
    pub queues: &'a OwnQueues,
    /// The call that the notes are about.
    pub call: CallKey,
    pub timeout: Duration,
}

/// Copies rows of the host's memory, without their padding.
pub fn gather((address, rows): HostBytes) -> Result<Vec<u8>, Failure> {
    let (mut bytes, mut fits) = (Vec::new(), true);
    let found = rows.visit(address, |row| {
        fits = fits && bytes.try_reserve(row.len()).is_ok();
        bytes.extend_from_slice(if fits { row } else { &[] });
    });
    found.filter(|()| fits).map(|()| bytes).ok_or("memory of the host's that cannot be read".into())
}

impl Capturer<'_> {
    pub fn note(&self, fact: Fact) {
        self.store.note(self.call, fact);
    }

    pub fn content(&self, bytes: &[u8], need: Need) -> Result<Content, Failure> {
        self.store.content(bytes, &store::hashes(bytes), need)
    }

    pub fn timed_out(&self) -> Failure {
        let time = if self.timeout == LONG_TIMEOUT { "ten minutes" } else { "a minute" };
        Failure::TimedOut(format!("a command that had not ended after {time}"))
    }

    /// The tracer's queue on the device of `queue`.
    pub fn own_queue(&self, queue: cl_command_queue) -> Result<cl_command_queue, Failure> {
        let (driver, context) = (self.driver, self.driver.queue_context(queue));
        Ok(context
            .and_then(|it| self.queues.get(driver, it, driver.queue_device(queue)))
            .ok_or(NO_QUEUE)?)
    }

    /// Reads memory from the device of `queue`, whatever commands that queue still has.
    pub fn read(
        &self,
        queue: cl_command_queue,
        memory: &DeviceMemory,
        range: Range<u64>,
    ) -> Result<Vec<u8>, Failure> {
        if let Storage::Allocation(it) = memory.storage()
            && it.is_host_readable()
        {
            let length = (range.end - range.start) as usize;
            return gather((it.start, Rows::line(range.start as usize, length)));
        }
        transfer::read(self.driver, (self.own_queue(queue)?, &[]), memory, range, self.timeout)
            .map_err(|why| format!("memory that could not be read: {why}"))?
            .ok_or_else(|| self.timed_out())
    }

    pub fn wait_for(&self, event: cl_event) -> Result<(), Failure> {
        match events::wait(self.driver, event, CL_COMPLETE, self.timeout) {
            Some(CL_COMPLETE) => Ok(()),
            Some(error) => {
                Err(format!("what follows a command that failed, with error {error}").into())
            }
            None => Err(self.timed_out()),
        }
    }

    /// Whether a kernel that shares atomics with the host ends without the host's help.
    pub fn ends_by_itself(&self, event: cl_event) -> bool {
        // The driver may have to compile the kernel first.
        events::wait(self.driver, event, CL_RUNNING, self.timeout);
        events::wait(self.driver, event, CL_COMPLETE, ATOMICS_TIMEOUT).is_some()
    }

    /// Waits for a captured command.
    pub fn wait_for_command(&self, event: cl_event, plan: &Plan) -> Result<(), Failure> {
        if plan.may_wait_for_host() && !self.ends_by_itself(event) {
            let what = "a kernel that may be waiting for the host, through SVM atomics";
            return Err(Failure::TimedOut(what.into()));
        }
        self.wait_for(event)
    }
}
