//! `--capture-all`. Commands run one at a time: each has ended when its call returns, unless a user
//! event holds it back. So the bytes that the tracer reads around a command are that command's.
//!
//! Whatever goes wrong ends the capture with a note, and the application goes on.

mod command;
mod facts;
mod held;
mod host_writes;
mod memory;
mod objects;
mod plan;
mod reach;
mod store;
mod turn;

pub use command::Command;

use super::Inspector;
use super::holds::Holds;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use crate::process::stderr;
use crate::session;
use crate::session::OpenCall;
use collector::api::{Action, FUNCTIONS, Returns, Role, Type};
use collector::format::capture::CallKey;
use collector::format::contents::{Fact, Hash};
use collector::options::{self, Settings};
use collector::record::{SignalGuard, lock};
use held::Held;
use memory::Capturer;
use parking_lot::Mutex;
use plan::{Mapping, Plan};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use store::{End, Store};
use turn::Turn;

pub struct WholeRun {
    limit: u64,
    turn: Turn,
    has_ended: AtomicBool,
    /// From the first call on.
    store: Mutex<Option<Store>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Holds<Held>,
    /// The user events that were set to an error.
    failed: BTreeSet<usize>,
    /// The gates that are still shut.
    gates: BTreeSet<usize>,
    /// The tracer's own, by context and device.
    queues: BTreeMap<(usize, usize), usize>,
    /// By handle or address: those of the pieces of memory, as it was last seen.
    hashes: BTreeMap<u64, Vec<Hash>>,
    /// The mappings for writing, by their memory and their address.
    mappings: BTreeMap<(usize, usize), Vec<Mapping>>,
    /// The objects whose memory has ever been mapped.
    once_mapped: BTreeSet<u64>,
    /// The allocations whose addresses have been seen in data.
    pointed_to: BTreeSet<usize>,
    /// The memory into which the host has put what look like pointers to its ordinary memory.
    pointing_to_host: BTreeSet<u64>,
    /// Each command buffer's queue, and what its commands use.
    batches: BTreeMap<usize, (usize, Plan)>,
}

/// Drivers reuse handles and addresses.
impl State {
    fn forget_event(&mut self, event: usize) {
        self.held.forget(event);
        self.failed.remove(&event);
    }

    fn forget_memory(&mut self, handle: u64) {
        self.hashes.remove(&handle);
        self.once_mapped.remove(&handle);
        self.pointed_to.remove(&(handle as usize));
        self.pointing_to_host.remove(&handle);
        let mappings = (handle as usize, 0)..=(handle as usize, usize::MAX);
        self.mappings.extract_if(mappings, |_, _| true).for_each(drop);
    }
}

impl WholeRun {
    pub fn new(settings: &Settings) -> Option<Self> {
        let limit = settings.get(&options::CAPTURE_LIMIT).and_then(|it| it.to_str());
        let limit = limit.and_then(|it| collector::scope::megabytes(it).ok());
        let (turn, has_ended, store, state) = Default::default();
        let limit = limit.unwrap_or(options::DEFAULT_CAPTURE_LIMIT);
        settings.is_on(&options::CAPTURE_ALL).then_some(Self {
            limit,
            turn,
            has_ended,
            store,
            state,
        })
    }

    #[inline]
    pub fn of(call: OpenCall) -> Option<&'static Self> {
        call.session().get::<crate::inspect::Inspector>()?.whole.as_ref()
    }

    /// Whether a function's calls can change memory, or let a command run that does.
    pub const fn takes_turns(function: usize) -> bool {
        let function = &FUNCTIONS[function];
        matches!(
            function.action,
            Action::Enqueue(..) | Action::Allocate(_) | Action::SetUserEventStatus
        ) || matches!(function.returns, Returns::Value(ty) if ty.is_memory())
            || function.find(Type::SharedPointer, Role::Releases).is_some()
    }

    /// Comes before the call's entry is recorded.
    #[cold]
    pub fn take_turn(&self, call: OpenCall) {
        let is_wanted = || call.is_current() && !self.has_ended();
        is_wanted().then(|| self.turn.take(call, is_wanted));
    }

    pub fn end_turn(&self, call: OpenCall) {
        self.turn.end(call);
    }

    /// Comes before the application learns that a command has ended.
    pub fn await_outputs(&self) {
        self.turn.await_outputs();
    }

    fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    /// `work` makes no call to a driver.
    fn state<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        let _signals = SignalGuard::begin();
        work(&mut lock(&self.state))
    }

    /// A full chunk may have to be compressed, which takes more stack than the application may have.
    fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> T) -> Option<T> {
        SignalGuard::begin().with_large_stack(|| {
            let mut store = lock(&self.store);
            if store.is_none() {
                *store = Store::open(session::own()?, self.limit);
            }
            store.as_mut().map(work)
        })
    }

    /// The tracer's queues must not keep a context alive, or be counted among its references.
    fn release_queues(&self, driver: &Driver, context: Option<usize>) {
        let is_its = |&(its, _): &(usize, usize), _: &mut usize| context.is_none_or(|it| it == its);
        for (_, queue) in
            self.state(|state| state.queues.extract_if(.., is_its).collect::<Vec<_>>())
        {
            // SAFETY: the function takes only the queue.
            unsafe { driver.invoke(cl!(clReleaseCommandQueue), [queue]) };
        }
    }

    fn end(&self, capturer: &Capturer, why: End) {
        if !self.has_ended.swap(true, SeqCst) {
            let (fact, cause) = match why {
                End::Limit => (
                    Fact::LimitReached,
                    format!("at its limit of {} MiB; raise --capture-limit", self.limit >> 20),
                ),
                End::Omitted(what) => {
                    (Fact::Omitted(what.clone()), format!("because it cannot capture {what}"))
                }
            };
            capturer.note(fact);
            stderr::complain(&format!(
                "--capture-all has ended {cause}; the calls are still recorded"
            ));
        }
        self.state(|state| state.held.take_all())
            .into_iter()
            .for_each(|it| self.let_go(capturer.driver, it));
    }

    /// `outcome` has the call's result and its event, if it succeeded.
    pub(super) fn after(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        (call, args): (CallKey, Args),
        command: Option<Command>,
        outcome: Option<(usize, Option<usize>)>,
    ) {
        let capturer = Capturer { whole: self, driver, call };
        let followed = match (command, outcome) {
            (Some(command), Some(outcome)) if !self.has_ended() => {
                self.conclude(inspector, &capturer, args, command, outcome)
            }
            (Some(command), _) => {
                self.open(driver, command.gate);
                // A replay leaves out the call, and so the host's writes that were noted with it.
                let uses = command.plan.iter().flat_map(|plan| plan.uses.values());
                uses.for_each(|it| _ = self.state(|state| state.hashes.remove(&it.region.root)));
                Ok(())
            }
            (None, Some((result, _))) if !self.has_ended() => {
                self.follow(inspector, &capturer, args, result)
            }
            (None, _) => Ok(()),
        };
        let is_left_out =
            driver.call.is_omitted().then(|| "the calls that are not recorded".into());
        if let Some(why) = is_left_out.or(followed.err()) {
            self.end(&capturer, why);
        }
        if self.has_ended() {
            // Another thread may have ended it while this one was adding a command.
            self.end(&capturer, End::Limit);
        }
    }
}
