//! A lock that nobody has to wait for: a thread that finds it taken leaves a request, and the
//! holder does the work once more before it lets go.

use super::atomic::{AtomicUsize, Ordering};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

const FREE: usize = 0;
const REQUESTED: usize = 1;
const HELD: usize = 2;

fn held_by(holder: usize) -> usize {
    holder << 2 | HELD
}

/// Each `holder` below names the calling thread, by a number of at most 62 bits.
#[derive(Default)]
pub struct RequestLock<T> {
    /// [`FREE`], or the holder above the bits [`HELD`] and [`REQUESTED`].
    state: AtomicUsize,
    data: UnsafeCell<T>,
}

// SAFETY: only the one guard reaches the data.
unsafe impl<T: Send> Sync for RequestLock<T> {}

/// Dropping it does not unlock, because that could lose a request. Sharing it shares the data, so it
/// is `Sync` only if `T` is.
#[must_use]
pub struct Guard<'a, T>(&'a RequestLock<T>, PhantomData<&'a mut T>);

impl<T> RequestLock<T> {
    /// Fails with the thread that holds the lock.
    pub fn try_lock(&self, holder: usize) -> Result<Guard<'_, T>, usize> {
        let taken = self.state.compare_exchange(
            FREE,
            held_by(holder),
            Ordering::Acquire,
            Ordering::Relaxed,
        );
        taken.map(|_| Guard(self, PhantomData)).map_err(|state| state >> 2)
    }

    /// If the lock is taken, its holder is sure to see the request, and all that this thread did
    /// before.
    pub fn lock_or_request(&self, holder: usize) -> Option<Guard<'_, T>> {
        let next = |state| Some(if state == FREE { held_by(holder) } else { state | REQUESTED });
        let before = self.state.fetch_update(Ordering::AcqRel, Ordering::Relaxed, next);
        (before == Ok(FREE)).then_some(Guard(self, PhantomData))
    }
}

impl<T> Guard<'_, T> {
    /// Unlocks, unless there is a request. Then it clears the request and gives the guard back.
    #[must_use]
    pub fn unlock(self) -> Option<Self> {
        let next = |state| Some(if state & REQUESTED == 0 { FREE } else { state & !REQUESTED });
        let before = self.0.state.fetch_update(Ordering::AcqRel, Ordering::Relaxed, next);
        before.is_ok_and(|state| state & REQUESTED != 0).then_some(self)
    }

    /// Unlocks, and drops any request.
    pub fn force_unlock(self) {
        self.0.state.swap(FREE, Ordering::Release);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.0.data.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.0.data.get() }
    }
}
