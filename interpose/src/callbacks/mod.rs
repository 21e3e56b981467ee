//! Stands between the driver and those callbacks of the application's that a call on an event can
//! set off. Intel's GPU driver runs an event's callbacks on whichever thread asks about it, and a
//! last release runs destructors on any driver. The tracer makes such calls within the
//! application's own, where the application may hold the lock that its callback takes.
//!
//! So the tracer avoids events that have a callback to come. Should a callback arrive within one of
//! its calls all the same, that callback is run on another thread, as a driver may always do.
//!
//! A capture waits for commands where the application does not. A callback on a driver's thread could
//! then hold up the very command, and one that is set on an event that has ended would run under the
//! caller's locks, or recurse. So while capturing, all of the commands' callbacks run on that thread.

mod deferred;

use crate::driver::{Driver, cl};
use crate::entry::binding::{Binding, Loader};
use crate::entry::invoke;
use crate::process::thread::{self, OpenCall};
use collector::api::constants::CL_SUCCESS;
use collector::api::{Action, FUNCTIONS, Role, Type};
use deferred::Deferred;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

const SLOT_BITS: u32 = 16;

/// How many callbacks are to come for the events with each hash.
static DUE: [AtomicU32; 1 << SLOT_BITS] = [const { AtomicU32::new(0) }; _];

fn slot(event: usize) -> &'static AtomicU32 {
    &DUE[event.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SLOT_BITS)]
}

/// The callbacks that the application has set.
#[derive(Default)]
pub struct Callbacks {
    are_in_use: AtomicBool,
    /// How many that belong to commands are to come.
    due: AtomicUsize,
    deferred: Deferred,
}

/// What a callback gets before its `user_data`.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An event and its status.
    Event,
    /// An object that is going.
    Destructor,
    /// A queue, and an array of SVM pointers with its length.
    Free,
}

/// A function that sets such a callback.
#[derive(Clone, Copy)]
pub struct Setter {
    kind: Kind,
    /// The position of the callback. `user_data` follows it.
    position: usize,
    /// The position of the event that it is set on.
    event: Option<usize>,
}

/// One callback that the driver has yet to call. It does so once.
#[derive(Clone, Copy)]
pub struct Registration {
    kind: Kind,
    /// Zero unless it is an event's callback.
    event: usize,
    function: usize,
    user_data: usize,
    is_captured: bool,
    /// The tracer has a reference to the event.
    holds_event: bool,
    callbacks: &'static Callbacks,
    loader: &'static Loader,
}

impl Callbacks {
    /// Whether the application has ever set one.
    #[inline]
    pub fn are_in_use(&self) -> bool {
        self.are_in_use.load(Relaxed)
    }

    /// Whether any command has one to come.
    #[inline]
    pub fn are_due(&self) -> bool {
        self.due.load(Relaxed) > 0
    }

    /// Gives those that wait for the tracer's thread some time to run.
    pub fn await_deferred(&self) {
        self.deferred.await_all();
    }

    /// Whether this event has one to come. Now and then it says so of an event that has none.
    #[inline]
    pub fn may_be_due_for(&self, event: usize) -> bool {
        self.are_due() && slot(event).load(Relaxed) > 0
    }
}

impl Setter {
    pub const fn of(function: usize) -> Option<Self> {
        let function = &FUNCTIONS[function];
        let Some(position) = function.find(Type::Callback, Role::None) else { return None };
        let kind = match function.action {
            Action::SetEventCallback => Kind::Event,
            _ if function.with_role(Role::Frees).is_some() => Kind::Free,
            // An object, the callback and its `user_data`.
            _ if function.params.len() == 3 => Kind::Destructor,
            _ => return None,
        };
        Some(Self { kind, position, event: function.find(Type::Event, Role::None) })
    }

    /// Puts the tracer's callback into the arguments, if the tracer makes calls on events at all.
    #[cold]
    #[inline(never)]
    pub fn wrap(
        self,
        call: OpenCall,
        binding: &Binding,
        args: &mut [usize],
    ) -> Option<*mut Registration> {
        let session = call.session();
        let (function, user_data) = (args[self.position], args[self.position + 1]);
        if function == 0 || (session.devices.is_none() && session.inspector.is_none()) {
            return None;
        }
        let (kind, callbacks, loader) = (self.kind, &session.callbacks, binding.loader()?);
        let event = self.event.map_or(0, |event| args[event]);
        let is_captured = session.inspector.as_ref().is_some_and(|it| it.captures());
        // Later would be too late: PoCL holds the event's lock during a callback for `CL_RUNNING`.
        // SAFETY: the function takes only the event, which the driver is about to get anyway.
        let retain = || unsafe { Driver::new(call, loader).invoke(cl!(clRetainEvent), [event]) };
        let holds_event = is_captured && event != 0 && retain() == CL_SUCCESS;
        let registration = Registration {
            kind,
            event,
            function,
            user_data,
            is_captured,
            holds_event,
            callbacks,
            loader,
        };
        callbacks.are_in_use.store(true, Relaxed);
        registration.count(1);
        let registration = Box::into_raw(Box::new(registration));
        args[self.position] = match kind {
            Kind::Event => on_event as *const () as usize,
            Kind::Destructor => on_destruction as *const () as usize,
            Kind::Free => on_free as *const () as usize,
        };
        args[self.position + 1] = registration.expose_provenance();
        Some(registration)
    }
}

impl Registration {
    fn count(&self, change: isize) {
        if self.kind != Kind::Destructor {
            self.callbacks.due.fetch_add(change as usize, Relaxed);
        }
        if self.kind == Kind::Event {
            slot(self.event).fetch_add(change as u32, Relaxed);
        }
    }

    /// Ends a registration.
    ///
    /// # Safety
    /// [`Setter::wrap`] made it, and the driver is calling it now, or has refused it.
    #[inline(never)]
    unsafe fn take(registration: *mut Self) -> Self {
        // SAFETY: as the caller promises.
        let registration = *unsafe { Box::from_raw(registration) };
        registration.count(-1);
        registration
    }

    /// Ends a registration that the driver has refused within `call`.
    ///
    /// # Safety
    /// [`Setter::wrap`] made it for that call.
    #[inline(never)]
    pub unsafe fn withdraw(registration: *mut Self, call: OpenCall) {
        // SAFETY: as the caller promises.
        let Self { event, holds_event, loader, .. } = unsafe { Self::take(registration) };
        holds_event.then(|| Driver::new(call, loader).release_event(event));
    }

    fn must_be_deferred(&self) -> bool {
        // A destructor within the application's own release runs there untraced too.
        let is_in_release = || self.kind == Kind::Destructor && thread::is_in_call();
        thread::is_in_own_call() || (self.is_captured && !is_in_release())
    }

    /// Runs the application's callback. An exception may pass through.
    ///
    /// # Safety
    /// `args` begin with what the driver passed before `user_data`.
    unsafe fn run(&self, [first, second, third]: [usize; 3]) {
        // SAFETY: the application gave this function for a callback of this kind.
        unsafe {
            match self.kind {
                Kind::Destructor => invoke(self.function, [first, self.user_data]),
                Kind::Event => invoke(self.function, [first, second, self.user_data]),
                Kind::Free => invoke(self.function, [first, second, third, self.user_data]),
            };
        }
    }
}

/// # Safety
/// The driver is calling the registration, with these arguments.
unsafe fn deliver(registration: *mut Registration, args: [usize; 3]) {
    // SAFETY: as the caller promises.
    unsafe {
        let registration = Registration::take(registration);
        if !(registration.must_be_deferred() && deferred::defer(registration, args)) {
            // A destructor may free what an earlier event's callback has yet to read.
            if registration.is_captured {
                registration.callbacks.await_deferred();
            }
            registration.run(args);
        }
    }
}

unsafe extern "C-unwind" fn on_event(event: usize, status: i32, data: *mut Registration) {
    // SAFETY: only the driver has this function, and with it its `user_data`.
    unsafe { deliver(data, [event, status as usize, 0]) }
}

unsafe extern "C-unwind" fn on_destruction(object: usize, data: *mut Registration) {
    // SAFETY: as above.
    unsafe { deliver(data, [object, 0, 0]) }
}

unsafe extern "C-unwind" fn on_free(
    queue: usize,
    count: u32,
    list: usize,
    data: *mut Registration,
) {
    // SAFETY: as above.
    unsafe { deliver(data, [queue, count as usize, list]) }
}
