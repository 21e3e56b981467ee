//! Runs each captured command alone: during its call, or once the application's user events release it.
//!
//! In a whole run every command is captured. Under `--capture` the other commands pass through untouched,
//! except while a user event is unset. Then they take turns too, so that it is known which ones are
//! held. Those that are held after a selected launch get a gate, and so cannot overwrite its outputs.

use super::capturer::{Capturer, LONG_TIMEOUT, TIMEOUT};
use super::command::Command;
use super::gates::Gates;
use super::held::HeldCommands;
use super::plan;
use super::sanitize::Sanitizer;
use super::store::{Failure, Store};
use super::turn::Turn;
use super::whole::{History, WholeRun};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::objects::{LaunchNumber, Objects};
use crate::inspect::queues::OwnQueues;
use crate::inspect::references::References;
use crate::process::stderr;
use crate::session::OpenCall;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::cl_event;
use collector::api::{Action, CommandKind, FUNCTIONS, Placement, Returns, Role, Type};
use collector::format::capture::CallKey;
use collector::format::contents::Fact;
use collector::options::{self, Settings};
use collector::record::SignalGuard;
use collector::scope::megabytes;
use collector::selector::Selector;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

pub(super) const CANCELLED: &str = "commands that an error cancels";
pub(super) const INTERRUPTED: &str = "a call that interrupted another";
const ENDED: &str = "launches once capturing has ended";

#[derive(Default)]
pub struct Capture {
    /// What `--capture` selects. It is empty in a whole run, from which any launch can be taken.
    selectors: Vec<Selector>,
    /// None unless the whole run is captured.
    history: Option<Locked<History>>,
    /// None unless launches are checked. Those take turns as selected ones do.
    pub sanitizer: Option<Sanitizer>,
    pub turn: Turn,
    pub gates: Gates,
    held: Locked<HeldCommands>,
    pub store: Store,
    /// Only the call that has the turn uses them.
    queues: OwnQueues,
    /// A user event may hold back or cancel commands, or those that one has released are being run.
    has_user_events: AtomicBool,
    /// The process has used something else by which a command can wait for the host, such as a semaphore.
    may_wait_for_host: AtomicBool,
    /// The queue of the selected launch that has the turn, or zero. Other threads' enqueues into it wait.
    selected_queue: AtomicUsize,
    has_ended: AtomicBool,
}

impl Capture {
    pub fn new(settings: &Settings, sanitizer: Option<Sanitizer>) -> Self {
        let text = |setting| settings.get(setting).and_then(|it| it.to_str());
        if settings.is_on(&options::CAPTURE_ALL) {
            let limit = text(&options::CAPTURE_LIMIT).and_then(|it| megabytes(it).ok());
            let store = Store::of_whole_run(limit.unwrap_or(options::DEFAULT_CAPTURE_LIMIT));
            return Self { history: Some(Locked::default()), store, sanitizer, ..Self::default() };
        }
        let selectors = text(&options::CAPTURE).and_then(|it| Selector::list(it).ok());
        Self { selectors: selectors.unwrap_or_default(), sanitizer, ..Self::default() }
    }

    /// False if only the debugger captures launches.
    pub fn is_on(&self) -> bool {
        self.is_whole() || !self.selectors.is_empty() || self.sanitizer.is_some()
    }

    fn is_whole(&self) -> bool {
        self.history.is_some()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    fn timeout(&self) -> std::time::Duration {
        let may_hang = self.has_user_events.load(SeqCst) || self.may_wait_for_host.load(SeqCst);
        if may_hang || self.is_whole() { TIMEOUT } else { LONG_TIMEOUT }
    }

    pub fn capturer<'a>(
        &'a self,
        driver: &'a Driver,
        objects: &'a Objects,
        call: CallKey,
    ) -> Capturer<'a> {
        let Self { store, queues, .. } = self;
        Capturer { driver, objects, store, queues, call, timeout: self.timeout() }
    }

    fn whole<'a>(&'a self, capturer: &Capturer<'a>) -> Option<WholeRun<'a>> {
        Some(WholeRun { capturer: *capturer, history: self.history.as_ref()? })
    }

    /// Demangling a name takes more stack than the application may have.
    fn selects(&self, (name, ordinal): &LaunchNumber) -> bool {
        let picks = || self.selectors.iter().any(|it| it.picks(name, *ordinal));
        !self.is_whole() && SignalGuard::begin().with_large_stack(picks)
    }

    /// Whether a function's calls can change memory, or release a command that does.
    pub const fn takes_turns(function: usize) -> bool {
        let function = &FUNCTIONS[function];
        matches!(
            function.action,
            Action::Enqueue(..) | Action::Allocate(_) | Action::SetUserEventStatus
        ) || matches!(function.returns, Returns::Value(ty) if ty.is_memory())
            || function.find(Type::SharedPointer, Role::Releases).is_some()
    }

    fn take_turn(&self, call: OpenCall) {
        let is_wanted = || call.is_current() && !self.has_ended();
        let timeout = if self.is_whole() { TIMEOUT } else { LONG_TIMEOUT };
        is_wanted().then(|| self.turn.take(call, timeout, is_wanted));
    }

    /// Comes before the entry of a call that [takes turns](Self::takes_turns) is recorded. A whole run
    /// is replayed in the order of its entries, so that must be the order of its commands.
    #[cold]
    pub fn before_entry(&self, call: OpenCall) {
        self.is_whole().then(|| self.take_turn(call));
    }

    fn release_queues(&self, driver: &Driver, context: Option<usize>) {
        // SAFETY: only the call with the turn uses the queues, and it keeps none between two steps.
        self.turn.is_with(driver.call).then(|| unsafe { self.queues.release(driver, context) });
    }

    /// Whether a call of a whole run is captured.
    fn admit_to_whole_run(&self, driver: &Driver, args: Args) -> bool {
        let counts_references = args.question() == Some(CL_CONTEXT_REFERENCE_COUNT);
        if counts_references || args.function().find(Type::Context, Role::Releases).is_some() {
            self.turn.take(driver.call, TIMEOUT, || true);
            self.release_queues(driver, args.get(Type::Context));
            self.turn.end(driver.call);
        }
        self.store.open() && !self.has_ended()
    }

    /// Whether a call concerns `--capture`. If so, this takes the turn.
    fn admit_beside_launches(&self, call: OpenCall, args: Args, is_selected: bool) -> bool {
        let has_atomics = args.get(Type::MemFlags).unwrap_or(0) as u64 & CL_MEM_SVM_ATOMICS != 0;
        let function = args.function();
        let shares_with_host =
            matches!(function.action, Action::Allocate(Placement::Host | Placement::Shared));
        let creates_pipe = function.returns == Returns::Value(Type::Pipe);
        if has_atomics || shares_with_host || creates_pipe || !plan::is_replayable(args) {
            self.may_wait_for_host.store(true, SeqCst);
        }
        let orders = matches!(function.action, Action::Enqueue(..) | Action::SetUserEventStatus);
        let queue = args.get(Type::Queue).unwrap_or(0);
        let shares_queue = queue != 0 && queue == self.selected_queue.load(SeqCst);
        let is_admitted =
            is_selected || (orders && (shares_queue || self.has_user_events.load(SeqCst)));
        is_admitted.then(|| self.take_turn(call));
        if is_selected && self.turn.is_with(call) {
            self.selected_queue.store(queue, SeqCst);
        }
        is_admitted
    }

    /// Comes before the real function. None unless the call enqueues a command that concerns the capture.
    /// `is_checked` says that [`Self::check`] follows.
    pub fn before(
        &self,
        capturer: &Capturer,
        args: Args,
        launch: Option<&LaunchNumber>,
        is_checked: bool,
    ) -> Option<Box<Command>> {
        let (driver, selected) = (capturer.driver, launch.filter(|launch| self.selects(launch)));
        let is_admitted = match self.is_whole() {
            true => self.admit_to_whole_run(driver, args),
            false => {
                self.admit_beside_launches(driver.call, args, selected.is_some() || is_checked)
            }
        };
        let kind = args.function().command().filter(|_| is_admitted)?;
        let Some(mut command) = Command::of(capturer.objects, driver, capturer.call, args) else {
            let failure = Some("a call that could not be read".into());
            return Some(Box::new(Command { failure, ..Command::default() }));
        };
        let (is_held, is_cancelled, captured_is_held) = (self.held).with(|held| {
            (held.would_hold(&command), held.would_cancel(&command), held.captured > 0)
        });
        // Whether such a command still holds its queue depends on the driver.
        (is_held && is_cancelled).then(|| self.end(capturer, CANCELLED.into()));
        (command.is_held, command.is_cancelled) = (is_held, is_cancelled);
        command.plan = selected.and_then(|it| capturer.note_launch(args, command.queue, it));
        command.is_selected = command.plan.is_some();
        command.failure = match () {
            _ if !self.is_whole() && !command.is_selected => None,
            _ if self.has_ended() => Some(ENDED.into()),
            _ if !self.turn.is_with(driver.call) => Some(INTERRUPTED.into()),
            _ if is_cancelled => Some(CANCELLED.into()),
            _ => self.prepare(capturer, args, &mut command).err(),
        };
        let is_captured = command.plan.is_some() && command.failure.is_none();
        let uses_memory = !matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        if is_held && uses_memory && (is_captured || captured_is_held) {
            command.gate = self.gates.create(driver, command.queue);
            if is_captured && command.gate.is_none() {
                command.failure = Some("a held command, for lack of a user event".into());
            }
        }
        if args.non_null(Role::Blocking).is_some() {
            command.tracer_blocks = is_held || (self.is_whole() && captured_is_held);
            // An uncaptured command that is not held may block in the driver, but not with the turn.
            (!self.is_whole() && !is_held).then(|| self.turn.end(driver.call));
        }
        Some(command)
    }

    /// Plans a captured command, and notes its inputs unless it is held.
    fn prepare(
        &self,
        capturer: &Capturer,
        args: Args,
        command: &mut Command,
    ) -> Result<(), Failure> {
        if let Some(whole) = self.whole(capturer) {
            command.plan = Some(whole.plan(args, command.queue)?);
        }
        // In a whole run, the turn keeps other threads from freeing memory until the call returns.
        if command.is_held || command.is_selected {
            let uses = command.plan.iter().flat_map(|plan| plan.uses.values());
            command.references =
                References::to(capturer.driver, command.queue, uses.map(|it| &it.memory));
        }
        if command.is_selected {
            capturer.enqueue_probe(command)?;
        }
        if command.is_held { Ok(()) } else { self.note_inputs(capturer, command) }
    }

    fn note_inputs(&self, capturer: &Capturer, command: &mut Command) -> Result<(), Failure> {
        match (self.whole(capturer), &mut command.plan) {
            (_, None) => Ok(()),
            (Some(whole), Some(plan)) => whole.note_inputs(command.queue, plan),
            (None, Some(_)) => capturer.note_launch_inputs(command),
        }
    }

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

    pub(super) fn end(&self, capturer: &Capturer, failure: Failure) {
        if self.has_ended.swap(true, SeqCst) {
            return;
        }
        let (cause, fact) = match failure {
            Failure::Limit(bytes) => (
                format!("at its limit of {} MiB; raise --capture-limit", bytes >> 20),
                Fact::LimitReached,
            ),
            Failure::Uncapturable(what) | Failure::TimedOut(what) => {
                (format!("because it cannot capture {what}"), Fact::Omitted(what))
            }
        };
        self.is_whole().then(|| capturer.note(fact));
        let flag = match (self.is_whole(), &self.sanitizer) {
            (true, None) => "--capture-all",
            (true, Some(_)) => "--capture-all, and with it the checking,",
            (false, None) => "--capture",
            (false, Some(_)) => "the checking",
        };
        stderr::complain(&format!("{flag} has ended {cause}; the calls are still recorded"));
    }
}
