//! Runs each captured command alone: during its call, or once the application's user events release it.
//!
//! In a whole run every command is captured. Under `--capture` the other commands pass through untouched,
//! except while a user event is unset. Then they take turns too, so that it is known which ones are
//! held. Those that are held after a selected launch get a gate, and so cannot overwrite its outputs.

mod admission;
mod completion;

use super::capturer::{Capturer, LONG_TIMEOUT, TIMEOUT};
use super::command::Command;
use super::gates::Gates;
use super::held::HeldCommands;
use super::sanitize::Sanitizer;
use super::store::{Failure, Store};
use super::turn::Turn;
use super::whole::{History, WholeRun};
use crate::driver::Driver;
use crate::inspect::objects::Objects;
use crate::inspect::queues::OwnQueues;
use crate::process::stderr;
use crate::sync::Locked;
use collector::format::capture::CallKey;
use collector::format::contents::Fact;
use collector::options::{self, Settings};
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

    fn release_queues(&self, driver: &Driver, context: Option<usize>) {
        // SAFETY: only the call with the turn uses the queues, and it keeps none between two steps.
        self.turn.is_with(driver.call).then(|| unsafe { self.queues.release(driver, context) });
    }

    fn note_inputs(&self, capturer: &Capturer, command: &mut Command) -> Result<(), Failure> {
        match (self.whole(capturer), &mut command.plan) {
            (_, None) => Ok(()),
            (Some(whole), Some(plan)) => whole.note_inputs(command.queue, plan),
            (None, Some(_)) => capturer.note_launch_inputs(command),
        }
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
