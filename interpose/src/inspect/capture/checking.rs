//! The scheduler's part in `cltrace sanitize`: when a checked launch is prepared, and when its results are read.

use super::capturer::Capturer;
use super::command::Command;
use super::sanitize::{Chain, CheckedLaunch, Obstacle};
use super::scheduler::{CANCELLED, Capture, INTERRUPTED};
use super::store::Failure;
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::events;
use crate::inspect::objects::LaunchNumber;
use collector::api::handles::cl_event;

const ENDED: &str = "the checks had ended, after a command that cltrace could not follow";

/// A chain in the command's own queue. A held command's queue may be blocked by gates, so it gets one in a queue
/// of the tracer's.
fn chain<'a>(
    capturer: &'a Capturer,
    command: &Command,
    waits: Vec<cl_event>,
) -> Result<Chain<'a>, Obstacle> {
    let queue = match command.is_held {
        true => (capturer.own_queue(command.queue)?, true),
        false => (command.queue, command.follows_all),
    };
    Ok(Chain::new(capturer, queue, waits))
}

/// Only a timeout ends the checks.
fn outlive(obstacle: Obstacle) -> Result<(), Failure> {
    match obstacle.is_timeout {
        true => Err(Failure::TimedOut("a command that did not end".into())),
        false => Ok(()),
    }
}

impl Capture {
    fn try_check(
        &self,
        capturer: &Capturer,
        (args, number): (Args, &LaunchNumber),
        command: &mut Command,
    ) -> Result<(), Obstacle> {
        let (driver, sanitizer) = (capturer.driver, self.sanitizer.as_ref().ok_or(ENDED)?);
        match () {
            _ if self.has_ended() => Err(Obstacle::from(ENDED)),
            _ if command.queue.raw() == 0 => Err("its call could not be read".into()),
            _ if !self.turn.is_with(driver.call) => Err(Failure::from(INTERRUPTED).into()),
            _ if command.is_cancelled => Err(Failure::from(CANCELLED).into()),
            _ => Ok(()),
        }?;
        let facts = [command.is_held, command.plan.is_some()];
        let mut check =
            CheckedLaunch::new(sanitizer, capturer, (args, command.queue, number), facts)?;
        let mut prepare = || {
            if command.is_held {
                command.gate = command.gate.or_else(|| self.gates.create(driver, command.queue));
                command.gate.ok_or("the driver gives no user event to hold it with")?;
                return Ok(capturer.enqueue_probe(command)?);
            }
            let mut chain = chain(capturer, command, command.waits.clone())?;
            check.prepare(sanitizer, &mut chain)?;
            chain.close()
        };
        match prepare() {
            Ok(()) => command.check = Some(check),
            Err(obstacle) => {
                check.withdraw(driver);
                return Err(obstacle);
            }
        }
        Ok(())
    }

    /// Gives a launch its checks, before the real function. An error says why it has none.
    pub fn check(
        &self,
        capturer: &Capturer,
        launch: (Args, &LaunchNumber),
        command: Option<&mut Command>,
    ) -> Result<(), String> {
        self.try_check(capturer, launch, command.ok_or(ENDED)?).map_err(|obstacle| {
            let reason = obstacle.reason.clone();
            outlive(obstacle).unwrap_or_else(|failure| self.end(capturer, failure));
            reason
        })
    }

    /// Comes just before the gate of a held command is opened.
    pub(super) fn prepare_held_check(
        &self,
        capturer: &Capturer,
        command: &mut Command,
    ) -> Result<(), Failure> {
        let Some((sanitizer, mut check)) = self.sanitizer.as_ref().zip(command.check.take()) else {
            return Ok(());
        };
        let mut prepare = || {
            events::flush(capturer.driver, &command.waits);
            command.waits.iter().try_for_each(|&event| capturer.wait_for(event))?;
            let mut chain = chain(capturer, command, Vec::new())?;
            check.prepare(sanitizer, &mut chain)?;
            chain.wait()
        };
        match prepare() {
            Ok(()) => command.check = Some(check),
            Err(obstacle) => {
                check.abandon(sanitizer, capturer.driver, obstacle.reason.clone());
                outlive(obstacle)?;
            }
        }
        Ok(())
    }

    /// Waits for a checked launch that may run now, and records its verdict.
    pub(super) fn end_check(
        &self,
        capturer: &Capturer,
        command: &mut Command,
    ) -> Result<(), Failure> {
        // Any other event may be one that device timing has asked for, and has released already.
        let event = command.event.filter(|_| command.needs_event());
        let Some((sanitizer, check)) = self.sanitizer.as_ref().zip(command.check.take()) else {
            return Ok(());
        };
        events::flush(capturer.driver, &command.waits);
        let ended = match chain(capturer, command, event.into_iter().collect()) {
            Ok(mut chain) => check.end(sanitizer, &mut chain, event, command.plan.is_some()),
            Err(obstacle) => {
                check.abandon(sanitizer, capturer.driver, obstacle.reason.clone());
                Err(obstacle)
            }
        };
        ended.or_else(outlive)
    }

    /// For a command that is left to the driver before its results could be read.
    pub(super) fn abandon_check(&self, driver: &Driver, command: &mut Command) {
        if let Some((sanitizer, check)) = self.sanitizer.as_ref().zip(command.check.take()) {
            check.abandon(
                sanitizer,
                driver,
                "an error cancelled it, or the checks ended before it ran".into(),
            );
        }
    }
}
