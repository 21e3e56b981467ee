//! State that a higher layer keeps for each session. A forked child begins a session of its own, and
//! so does not see its parent's state, whose locks may be held.

use super::Session;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The value of the latest session that has set one.
pub struct Slot<T>(AtomicPtr<(&'static Session, T)>);

impl<T> Slot<T> {
    pub const fn empty() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }
}

/// A type of which a session has at most one value. [`per_session`] implements it.
pub trait PerSession: Sync + Sized + 'static {
    fn slot() -> &'static Slot<Self>;
}

macro_rules! per_session {
    ($ty:ty) => {
        impl $crate::session::PerSession for $ty {
            #[inline(always)]
            fn slot() -> &'static $crate::session::Slot<Self> {
                static SLOT: $crate::session::Slot<$ty> = $crate::session::Slot::empty();
                &SLOT
            }
        }
    };
}
pub(crate) use per_session;

impl Session {
    /// The session's value of this type, made now if it has none. It is never freed.
    pub fn get_or_insert_with<T: PerSession>(
        &'static self,
        make: impl FnOnce() -> T,
    ) -> &'static T {
        self.get().unwrap_or_else(|| {
            let fresh: &'static _ = Box::leak(Box::new((self, make())));
            let claim =
                |_| self.get::<T>().is_none().then_some(std::ptr::from_ref(fresh).cast_mut());
            let _ = T::slot().0.fetch_update(Ordering::AcqRel, Ordering::Acquire, claim);
            // Another thread may have been first.
            self.get().unwrap_or(&fresh.1)
        })
    }

    /// Gives a new session its value of this type, if there is one.
    pub fn set<T: PerSession>(&'static self, value: Option<T>) {
        value.map(|value| self.get_or_insert_with(|| value));
    }

    /// None if the settings have switched that part of the tracer off.
    #[inline(always)]
    pub fn get<T: PerSession>(&self) -> Option<&'static T> {
        // SAFETY: only `get_or_insert_with` stores the pointer, from a box that is never freed.
        let (owner, value) = unsafe { T::slot().0.load(Ordering::Acquire).as_ref() }?;
        std::ptr::eq(*owner, self).then_some(value)
    }
}
