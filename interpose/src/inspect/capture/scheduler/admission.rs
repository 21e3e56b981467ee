//! Before the real function: decides whether a call takes a turn, and whether its command is captured or held.

use super::{CANCELLED, Capture, ENDED, INTERRUPTED};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::capture::capturer::{Capturer, LONG_TIMEOUT, TIMEOUT};
use crate::inspect::capture::{Command, Failure, plan};
use crate::inspect::objects::LaunchNumber;
use crate::inspect::references::References;
use crate::session::OpenCall;
use collector::api::constants::*;
use collector::api::{Action, CommandKind, FUNCTIONS, Placement, Returns, Role, Type};
use collector::record::SignalGuard;
use std::sync::atomic::Ordering::SeqCst;

impl Capture {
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
}
