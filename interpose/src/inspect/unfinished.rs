//! Captures whose launch had not run when its call returned. Until their outputs are read, any
//! command that may follow the launch is made to follow those reads too. It cannot then overwrite
//! them, and waits for nothing that it would not have waited for.

use super::launch::{self, Capture};
use super::{Inspector, reading};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::entry::binding::Loader;
use collector::api::constants::*;
use collector::api::{CommandKind, Type};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// The tracer has a reference to each event here.
struct Entry {
    loader: &'static Loader,
    context: Option<usize>,
    launch: usize,
    reads: Vec<usize>,
    /// Whoever gets the lock sees to it.
    capture: Mutex<Capture>,
}

#[derive(Default)]
pub struct Unfinished(Mutex<Vec<Arc<Entry>>>);

impl Unfinished {
    fn with<T>(&self, look: impl FnOnce(&mut Vec<Arc<Entry>>) -> T) -> T {
        let _signals = collector::record::SignalGuard::begin();
        look(&mut collector::record::lock(&self.0))
    }

    /// Shows each entry with a way to its driver. The last to hold one lets go of its events.
    fn visit(&self, driver: &Driver, mut look: impl FnMut(&Arc<Entry>, &Driver)) {
        if self.0.try_lock().is_some_and(|all| all.is_empty()) {
            return;
        }
        for entry in self.with(|all| all.clone()) {
            let driver = Driver::new(driver.call, entry.loader);
            look(&entry, &driver);
            if let Some(last) = Arc::into_inner(entry) {
                last.reads
                    .iter()
                    .chain([&last.launch])
                    .for_each(|&event| driver.release_event(event));
            }
        }
    }

    pub fn add(&self, driver: &Driver, capture: Capture, queue: usize, launch: usize) {
        driver.retain_event(launch);
        let (context, reads) =
            (reading::context_of(driver, queue), capture.events_to_follow(driver));
        let entry =
            Entry { loader: driver.loader, context, launch, reads, capture: Mutex::new(capture) };
        self.with(|all| all.push(Arc::new(entry)));
    }

    /// Writes what has been read. Once a launch has ended, its reads are worth waiting for.
    pub fn settle(&self, inspector: &Inspector, driver: &Driver) {
        self.visit(driver, |entry, driver| {
            let has_run = reading::status_of(driver, entry.launch) <= CL_COMPLETE;
            let timeout = if has_run && !driver.call.may_be_in_callback() {
                launch::timeout(inspector, driver)
            } else {
                Duration::ZERO
            };
            if entry.capture.try_lock().is_some_and(|mut capture| capture.settle(driver, timeout)) {
                self.with(|all| all.retain(|other| !Arc::ptr_eq(other, entry)));
            }
        });
    }

    /// The events that an enqueue must wait for as well, each with a reference for the caller.
    pub fn events_to_follow(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        args: Args,
    ) -> Vec<usize> {
        let mut events = Vec::new();
        self.visit(driver, |entry, its_driver| {
            let Some((own, queue)) = args.wait_list().zip(args.by_value(Type::Queue)) else {
                return;
            };
            // For a marker or a barrier, an empty list means all that came before.
            let means_all = own.is_empty()
                && matches!(
                    args.function().command(),
                    Some(CommandKind::Marker | CommandKind::Barrier)
                );
            if !means_all
                && (own.contains(&entry.launch)
                    || reading::status_of(its_driver, entry.launch) == CL_COMPLETE)
                && inspector.tracked(|tracked| tracked.is(queue, Type::Queue))
                && reading::context_of(driver, queue) == entry.context
            {
                entry.reads.iter().for_each(|&event| driver.retain_event(event));
                events.extend(&entry.reads);
            }
        });
        events
    }
}
