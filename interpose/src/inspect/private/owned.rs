//! A reference to an OpenCL object that is released after it has been dropped.
//!
//! A value may be dropped under a lock, where no driver may be called. So dropping only queues the release.

use crate::binding::Loader;
use crate::driver::Driver;
use crate::session::{OpenCall, per_session};
use crate::sync::Inbox;
use collector::api::Type;
use collector::api::handles::Handle;

#[derive(Default)]
struct Dropped(Inbox<(Type, usize, &'static Loader)>);

per_session!(Dropped);

/// A program, a kernel, a memory object or an event.
pub struct Owned<H: Handle> {
    handle: H,
    loader: &'static Loader,
    dropped: &'static Dropped,
}

impl<H: Handle> Owned<H> {
    /// # Safety
    /// The driver has created the object for the tracer, and nothing else releases that reference.
    pub unsafe fn new(driver: &Driver, handle: H) -> Self {
        let dropped = driver.call.session().get_or_insert_with(Dropped::default);
        Self { handle, loader: driver.loader, dropped }
    }

    pub fn handle(&self) -> H {
        self.handle
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        self.dropped.0.push((H::TYPE, self.handle.word(), self.loader));
    }
}

/// Releases the objects that have been dropped. A driver keeps those that a command still uses.
pub fn release_dropped(call: OpenCall) {
    let Some(Dropped(dropped)) = call.session().get() else { return };
    for (ty, word, loader) in dropped.take_all() {
        let driver = Driver::new(call, loader);
        // SAFETY: the word is a handle of this type, and its `Owned` has given up the reference.
        _ = unsafe {
            match ty {
                Type::Program => driver.clReleaseProgram(Handle::wrap(word)),
                Type::Kernel => driver.clReleaseKernel(Handle::wrap(word)),
                Type::Event => driver.clReleaseEvent(Handle::wrap(word)),
                Type::Mem => driver.clReleaseMemObject(Handle::wrap(word)),
                _ => Ok(()),
            }
        };
    }
}
