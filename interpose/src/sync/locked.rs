//! A mutex that is safe to use in calls from signal handlers.

use collector::record::{SignalGuard, lock};
use parking_lot::Mutex;

/// Signals are blocked while it is locked, so a handler that calls OpenCL never finds it taken by its
/// own thread. That costs two system calls.
#[derive(Default)]
pub struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    /// `work` must make no call to a driver.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _signals = SignalGuard::begin();
        work(&mut lock(&self.0))
    }
}
