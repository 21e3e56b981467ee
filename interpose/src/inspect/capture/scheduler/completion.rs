//! After the real function: runs a command to its end, at once or when a user event releases it.

use super::{CANCELLED, Capture, ENDED, INTERRUPTED};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::capture::held::HeldCommands;
use crate::inspect::capture::{Capturer, Command, Failure};
use collector::api::constants::CL_COMPLETE;
use collector::api::handles::cl_event;
use collector::api::{Action, Type};
use collector::format::contents::Fact;
use std::sync::atomic::Ordering::SeqCst;

impl Capture {
    /// Waits for a command that may run now, and notes its outputs.
    fn note_outputs(&self, capturer: &Capturer, command: &mut Command) -> Result<(), Failure> {
        self.end_check(capturer, command)?;
        command.frees.iter().for_each(|&address| self.held.with(|held| held.note_freed(address)));
        let Some(plan) = &command.plan else { return Ok(()) };
        command.event.map(|event| capturer.wait_for_command(event, plan)).transpose()?;
        match self.whole(capturer) {
            Some(whole) => whole.note_outputs(command.queue, plan)?,
            None => capturer.note_memory(command, Fact::Output)?,
        }
        capturer.note(Fact::Complete);
        Ok(())
    }

    /// Notes why a selected launch is not captured. Returns the failure if it ends the capture: any
    /// failure does in a whole run, and otherwise only a timeout, since each later launch might stall too.
    fn report(&self, command: &Command, failure: Failure) -> Result<(), Failure> {
        command.is_selected.then(|| self.store.note(command.call, Fact::Unread(failure.reason())));
        if self.is_whole() || matches!(failure, Failure::TimedOut(_)) {
            Err(failure)
        } else {
            Ok(())
        }
    }

    /// The last step for every command, which leaves it to the driver.
    fn finish(
        &self,
        driver: &Driver,
        mut command: Command,
        outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.abandon_check(driver, &mut command);
        let outcome = outcome.or_else(|failure| self.report(&command, failure));
        self.gates.open(driver, command.gate);
        command.references.release(driver);
        outcome
    }

    /// Follows a command that the driver has accepted.
    fn accept(&self, capturer: &Capturer, mut command: Box<Command>) -> Result<(), Failure> {
        let (driver, mut outcome) = (capturer.driver, Ok(()));
        // The probe is a new event too, and may have the address of a user event that was never set.
        let probes = command.references.events.iter().map(|it| it.handle());
        for event in probes.chain(command.event) {
            self.held.with(|held| held.add_event(event.raw(), false));
        }
        if let Some(failure) = command.failure.take().or(self.has_ended().then(|| ENDED.into())) {
            // It goes on as an uncaptured command, since later ones may be held through it.
            outcome = self.report(&command, failure);
            (command.plan, command.is_selected) = (None, false);
        }
        if !command.is_held {
            let noted = self.note_outputs(capturer, &mut command);
            return outcome.and(self.finish(driver, *command, noted));
        }
        // The application may release these events before the command runs.
        let own = command.event.filter(|_| command.needs_event());
        let awaits_inputs = command.is_selected || command.check.is_some();
        for &event in command.waits.iter().filter(|_| awaits_inputs).chain(&own) {
            command.references.add_event(driver, event);
        }
        // Only the end of the capture, or a call without the turn, can have released it meanwhile.
        let released = self.held.with(|held| held.add(command));
        outcome.and(released.map_or(Ok(()), |it| self.finish(driver, *it, Err(ENDED.into()))))
    }

    /// Follows a command that the driver has refused.
    fn withdraw(&self, capturer: &Capturer, command: Command) -> Result<(), Failure> {
        match (self.whole(capturer), &command.plan) {
            (_, None) => {}
            (Some(whole), Some(plan)) => whole.forget_host_writes(plan),
            (None, Some(_)) => capturer.note(Fact::Refused),
        }
        self.finish(capturer.driver, command, Ok(()))
    }

    /// Runs a command that a user event has released.
    fn run(&self, capturer: &Capturer, command: &mut Command) -> Result<(), Failure> {
        let capturer = Capturer { call: command.call, ..*capturer };
        self.note_inputs(&capturer, command)?;
        self.prepare_held_check(&capturer, command)?;
        self.turn.while_running(|| {
            self.gates.open(capturer.driver, command.gate.take());
            self.note_outputs(&capturer, command)
        })
    }

    fn set_user_event(&self, capturer: &Capturer, args: Args) -> Result<(), Failure> {
        let event = args.get(Type::Event).unwrap_or(0);
        let has_failed = args.get(Type::ExecutionStatus).unwrap_or(0) as i32 != CL_COMPLETE;
        let is_awaited = self.held.with(|held| held.set_user_event(event, has_failed));
        if is_awaited && has_failed && self.is_whole() {
            return Err(CANCELLED.into());
        }
        if !self.turn.is_with(capturer.driver.call) {
            return if is_awaited { Err(INTERRUPTED.into()) } else { Ok(()) };
        }
        while let Some(mut command) = self.held.with(HeldCommands::take_next) {
            let outcome =
                if has_failed { Err(CANCELLED.into()) } else { self.run(capturer, &mut command) };
            self.finish(capturer.driver, *command, outcome)?;
        }
        // The driver may have cancelled a command that also waits for another user event, which the
        // application then has no reason to set. Its queue would stay held for ever.
        if has_failed && is_awaited && self.held.with(|held| held.has_commands()) {
            return Err(CANCELLED.into());
        }
        self.held.with(|held| self.has_user_events.store(!held.is_idle(), SeqCst));
        Ok(())
    }

    /// Follows a successful call that enqueues nothing.
    fn follow(&self, capturer: &Capturer, args: Args, result: usize) -> Result<(), Failure> {
        match args.function().action {
            Action::CreateUserEvent => self.held.with(|held| {
                held.add_event(result, true);
                self.has_user_events.store(true, SeqCst);
            }),
            Action::SetUserEventStatus => self.set_user_event(capturer, args)?,
            _ => self.whole(capturer).map_or(Ok(()), |whole| whole.follow(args, result))?,
        }
        Ok(())
    }

    /// Comes after the real function. `outcome` has the result of a successful call, and its new event.
    pub fn after(
        &self,
        capturer: &Capturer,
        args: Args,
        command: Option<Box<Command>>,
        outcome: Option<(usize, Option<cl_event>)>,
    ) {
        let driver = capturer.driver;
        let followed = match (command, outcome) {
            (Some(mut command), Some((result, event))) => {
                self.whole(capturer).inspect(|whole| whole.follow_mapping(args, result));
                command.event = event;
                self.accept(capturer, command)
            }
            (Some(command), None) => self.withdraw(capturer, *command),
            (None, Some((result, _))) if !self.has_ended() => self.follow(capturer, args, result),
            (None, _) => Ok(()),
        };
        if self.is_whole() && driver.call.is_omitted() {
            self.end(capturer, "the calls that are not recorded".into());
        } else if let Err(failure) = followed {
            self.end(capturer, failure);
        }
        // This thread may have added a command while another ended the capture.
        if self.has_ended() {
            for command in self.held.with(HeldCommands::take_all) {
                _ = self.finish(driver, command, Err(ENDED.into()));
            }
        }
        self.turn.is_with(driver.call).then(|| self.selected_queue.store(0, SeqCst));
        // The application may have released their context already, and they would keep it alive.
        (!self.is_whole()).then(|| self.release_queues(driver, None));
    }
}
