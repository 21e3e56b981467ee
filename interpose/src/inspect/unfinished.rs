//! Captures whose launch had not run when its call returned. Until their outputs are read, any
//! command that may follow the launch is made to follow those reads too. It cannot then overwrite
//! them, and waits for nothing that it would not have waited for.

use super::holds::{self, Holds, Order};
use super::launch::{self, Capture};
use super::{Inspector, reading};
use crate::arguments::Args;
use crate::binding::Loader;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::{Action, CommandKind, Type};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

/// A chain, and a place in it. The chain is an in-order queue, or else the one launch's event.
type Position = (usize, u64);

/// The tracer has a reference to each event here.
struct Entry {
    loader: &'static Loader,
    context: Option<usize>,
    position: Position,
    launch: usize,
    reads: Vec<usize>,
    /// Whoever gets the lock sees to it.
    capture: Mutex<Capture>,
}

#[derive(Default)]
struct Entries {
    count: u64,
    /// By their launches' events.
    all: BTreeMap<usize, Arc<Entry>>,
    /// The launches that no user event holds back. Only those are worth asking about.
    released: BTreeMap<Position, usize>,
    /// With the event of each command that is a captured launch.
    holds: Holds<Option<usize>>,
}

impl Entries {
    fn release(&mut self, launch: Option<usize>) {
        let entry = launch.and_then(|launch| self.all.get(&launch));
        self.released.extend(entry.map(|entry| (entry.position, entry.launch)));
    }
}

#[derive(Default)]
pub struct Unfinished(Mutex<Entries>);

/// Shows an entry with a way to its driver. The last to hold one lets go of its events.
fn show<T>(driver: &Driver, entry: Arc<Entry>, look: impl FnOnce(&Entry, &Driver) -> T) -> T {
    let driver = Driver::new(driver.call, entry.loader);
    let seen = look(&entry, &driver);
    if let Some(last) = Arc::into_inner(entry) {
        last.reads.iter().chain([&last.launch]).for_each(|&event| driver.release_event(event));
    }
    seen
}

impl Unfinished {
    fn with<T>(&self, look: impl FnOnce(&mut Entries) -> T) -> T {
        let _signals = collector::record::SignalGuard::begin();
        look(&mut collector::record::lock(&self.0))
    }

    /// Whether `holds` is sure to be false, found without a system call.
    fn lacks(&self, holds: impl FnOnce(&Entries) -> bool) -> bool {
        self.0.try_lock().is_some_and(|entries| !holds(&entries))
    }

    /// Shows each chain's released entries with their launches' status, up to the first that has not run.
    fn visit(&self, driver: &Driver, mut look: impl FnMut(&Entry, &Driver, i32)) {
        let mut after = (0, 0);
        while !self.lacks(|entries| !entries.released.is_empty())
            && let Some(entry) = self.with(|entries| {
                let (_, launch) = entries.released.range((Excluded(after), Unbounded)).next()?;
                entries.all.get(launch).cloned()
            })
        {
            after = show(driver, entry, |entry, driver| {
                let status = reading::status_of(driver, entry.launch);
                look(entry, driver, status);
                if status <= CL_COMPLETE { entry.position } else { (entry.position.0, u64::MAX) }
            });
        }
    }

    /// The place of the call's command, if a user event holds it back.
    pub fn held(&self, inspector: &Inspector, driver: &Driver, args: Args) -> Option<Order> {
        if self.lacks(|entries| entries.holds.has_user_events()) {
            return None;
        }
        let order = Order::of(inspector, driver, args, args.by_value(Type::Queue)?)?;
        self.with(|entries| entries.holds.would_hold(&order)).then_some(order)
    }

    pub fn add(&self, driver: &Driver, capture: Capture, queue: usize, launch: usize) {
        driver.retain_event(launch);
        let (context, reads) =
            (reading::context_of(driver, queue), capture.events_to_follow(driver));
        let chain = if holds::is_in_order(driver, queue) { queue } else { launch };
        let (is_held, capture) = (capture.is_held, Mutex::new(capture));
        self.with(|entries| {
            entries.count += 1;
            let position = (chain, entries.count);
            let entry = Entry { loader: driver.loader, context, position, launch, reads, capture };
            entries.all.insert(launch, Arc::new(entry));
            entries.release((!is_held).then_some(launch));
        });
    }

    /// Comes before a user event is set, so that no thread sees a launch end that still counts as held.
    pub fn set_user_event(&self, event: usize) {
        self.with(|entries| {
            entries.holds.set(event);
            while let Some(launch) = entries.holds.release() {
                entries.release(launch);
            }
        });
    }

    /// Follows a call that has succeeded, with its result, its event and what [`Self::held`] gave.
    pub fn follow(&self, args: Args, result: usize, event: Option<usize>, held: Option<&Order>) {
        match (args.function().action, held, event) {
            (Action::CreateUserEvent, ..) => self.with(|it| it.holds.add_user_event(result)),
            // Another thread may have set the user event meanwhile.
            (_, Some(order), _) => self.with(|entries| {
                let launch = entries.holds.add(order, event, event).flatten();
                entries.release(launch);
            }),
            (_, None, Some(event)) if !self.lacks(|it| it.holds.has_user_events()) => {
                self.with(|entries| entries.holds.forget(event))
            }
            _ => {}
        }
    }

    /// Writes what has been read. Once a launch has ended, its reads are worth waiting for.
    pub fn settle(&self, inspector: &Inspector, driver: &Driver) {
        self.visit(driver, |entry, driver, status| {
            let timeout = if status <= CL_COMPLETE && !driver.call.may_be_in_callback() {
                launch::timeout(inspector, driver)
            } else {
                Duration::ZERO
            };
            if entry.capture.try_lock().is_some_and(|mut capture| capture.settle(driver, timeout)) {
                self.with(|entries| {
                    entries.released.remove(&entry.position);
                    entries.all.remove(&entry.launch);
                });
            }
        });
    }

    /// The events that an enqueue must wait for as well, each with a reference for the caller.
    pub fn events_to_follow(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        args: Args,
    ) -> Option<Vec<usize>> {
        if self.lacks(|entries| !entries.all.is_empty()) {
            return None;
        }
        let (own, queue) = args.wait_list().zip(args.by_value(Type::Queue))?;
        // For a marker or a barrier, an empty list means all that came before.
        let means_all = own.is_empty()
            && matches!(args.function().command()?, CommandKind::Marker | CommandKind::Barrier);
        if means_all || !inspector.tracked(|tracked| tracked.is(queue, Type::Queue)) {
            return None;
        }
        let (context, mut events) = (reading::context_of(driver, queue), Vec::new());
        let mut follow = |entry: &Entry, driver: &Driver| {
            if entry.context == context {
                entry.reads.iter().for_each(|&event| driver.retain_event(event));
                events.extend(&entry.reads);
            }
        };
        let listed: Vec<_> =
            self.with(|it| own.iter().filter_map(|event| it.all.get(event).cloned()).collect());
        listed.into_iter().for_each(|entry| show(driver, entry, &mut follow));
        self.visit(driver, |entry, driver, status| {
            if status == CL_COMPLETE && !own.contains(&entry.launch) {
                follow(entry, driver);
            }
        });
        Some(events)
    }
}
