//! Switches a queue's profiling off for commands that are not timed.
//!
//! On NVIDIA's driver an event costs four times as much on a queue that profiles, so an application
//! that asks for events of its own would pay for timing that it does not get. That driver still has
//! `clSetCommandQueueProperty`, which only sets a flag there, and keeps the times of earlier events.
//! The function is not thread-safe, so it is called only while no other thread is using the queue.

use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::handles::*;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

/// Set in the count of users while the only one is switching.
const SWITCHING: u32 = 1 << 31;

/// The most times that a thread yields to one that is switching. A signal may have stopped that thread.
const MAX_YIELDS: usize = 100_000;

#[derive(Default)]
pub struct ProfilingSwitch {
    /// The driver can switch, and the application did not ask for profiling itself.
    is_usable: AtomicBool,
    is_off: AtomicBool,
    /// Two threads have used the queue at once, so it is not switched off again.
    is_shared: AtomicBool,
    /// The calls in progress that enqueue on it or finish it.
    users: AtomicU32,
}

impl ProfilingSwitch {
    /// The queue profiles now.
    pub fn reset(&self, is_usable: bool) {
        self.is_usable.store(is_usable, Relaxed);
        self.is_off.store(false, Relaxed);
        self.is_shared.store(false, Relaxed);
    }

    /// Before a call that uses the queue. If it gives the switch, the call must [`Self::leave`] it.
    #[inline]
    pub fn enter(&self) -> Option<&Self> {
        self.is_usable.load(Relaxed).then(|| {
            if self.users.fetch_add(1, Acquire) != 0 {
                self.is_shared.store(true, Relaxed);
                let is_switching = |_: &usize| self.users.load(Acquire) & SWITCHING != 0;
                (0..MAX_YIELDS).take_while(is_switching).for_each(|_| std::thread::yield_now());
            }
            self
        })
    }

    #[inline]
    pub fn leave(&self) {
        self.users.fetch_sub(1, Release);
    }

    /// Tries to switch profiling on or off, for a call that has entered. Returns whether it is on.
    #[inline]
    pub fn set(
        &self,
        queue: cl_command_queue,
        on: bool,
        driver: impl FnOnce() -> Option<Driver>,
    ) -> bool {
        let off = !on && !self.is_shared.load(Relaxed);
        if off != self.is_off.load(Relaxed) {
            driver().and_then(|driver| self.switch(&driver, queue, off));
        }
        !self.is_off.load(Relaxed)
    }

    #[cold]
    fn switch(&self, driver: &Driver, queue: cl_command_queue, off: bool) -> Option<()> {
        // A callback or a signal handler may have interrupted the driver.
        (!driver.call.is_nested()).then_some(())?;
        self.users.compare_exchange(1, 1 | SWITCHING, Acquire, Relaxed).ok()?;
        let no_output = std::ptr::null_mut();
        // SAFETY: `old_properties` may be null, and no other thread is using the queue.
        match unsafe {
            driver.clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, !off, no_output)
        } {
            Ok(()) => self.is_off.store(off, Relaxed),
            Err(_) => self.is_shared.store(true, Relaxed),
        }
        self.users.fetch_and(!SWITCHING, Release);
        Some(())
    }
}
