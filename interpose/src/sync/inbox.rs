//! A list that any thread adds to, and that is emptied in one step.

use super::atomic::{AtomicPtr, Ordering};
use std::ptr::null_mut;

struct Node<T> {
    item: T,
    next: *mut Node<T>,
}

/// The newest item is first. Items that are never taken are leaked.
pub struct Inbox<T: Send>(AtomicPtr<Node<T>>);

impl<T: Send> Default for Inbox<T> {
    fn default() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }
}

impl<T: Send> Inbox<T> {
    #[inline]
    pub fn push(&self, item: T) {
        let node = Box::into_raw(Box::new(Node { item, next: null_mut() }));
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Relaxed, |first| {
            // SAFETY: no other thread has the node until the exchange succeeds.
            unsafe { (*node).next = first };
            Some(node)
        });
    }

    /// Takes every item, the oldest first.
    pub fn take_all(&self) -> impl Iterator<Item = T> + use<T> {
        let (mut newest, mut oldest) = (self.0.swap(null_mut(), Ordering::AcqRel), null_mut());
        while !newest.is_null() {
            // SAFETY: the swap gave the whole list to this thread.
            let next = unsafe { std::mem::replace(&mut (*newest).next, oldest) };
            (oldest, newest) = (newest, next);
        }
        std::iter::from_fn(move || {
            // SAFETY: this iterator owns the list, and `push` made each node from a box.
            let node = (!oldest.is_null()).then(|| unsafe { Box::from_raw(oldest) })?;
            oldest = node.next;
            Some(node.item)
        })
    }
}
