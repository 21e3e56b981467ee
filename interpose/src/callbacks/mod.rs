//! Wraps those callbacks of the application's that a call on an event can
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

use crate::binding::{Binding, Loader, call_untyped};
use crate::driver::Driver;
use crate::session::{OpenCall, Session, per_session, thread};
use collector::api::handles::cl_event;
use collector::api::{Action, FUNCTIONS, Role, Type};
use deferred::Deferred;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

const SLOT_BITS: u32 = 16;

/// The number of pending callbacks, by the hash of their event.
static DUE: [AtomicU32; 1 << SLOT_BITS] = [const { AtomicU32::new(0) }; _];

fn slot(event: usize) -> &'static AtomicU32 {
    &DUE[event.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SLOT_BITS)]
}

/// The callbacks that the application has set. A session has them if the tracer makes calls on events.
pub struct Callbacks {
    /// Launches are being captured.
    is_capturing: bool,
    /// Runs before each deferred callback, and waits until a capture has read what that could change.
    await_outputs: fn(&Session),
    are_in_use: AtomicBool,
    /// The number of pending callbacks that belong to commands.
    due: AtomicUsize,
    deferred: Deferred,
}

/// What a callback gets before its `user_data`.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An event and its status.
    Event,
    /// An object that is being destroyed.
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
    /// Null unless it is an event's callback.
    event: cl_event,
    function: usize,
    user_data: usize,
    /// The tracer has a reference to the event.
    holds_event: bool,
    callbacks: &'static Callbacks,
    loader: &'static Loader,
}

per_session!(Callbacks);

impl Callbacks {
    pub fn new(is_capturing: bool, await_outputs: fn(&Session)) -> Self {
        Self {
            is_capturing,
            await_outputs,
            are_in_use: AtomicBool::new(false),
            due: AtomicUsize::new(0),
            deferred: Deferred::default(),
        }
    }

    /// Whether the application has ever set a callback.
    #[inline]
    pub fn are_in_use(&self) -> bool {
        self.are_in_use.load(Relaxed)
    }

    /// Whether a callback is pending for any command.
    #[inline]
    pub fn are_due(&self) -> bool {
        self.due.load(Relaxed) > 0
    }

    /// Waits, for a limited time, until the deferred callbacks have run.
    pub fn await_deferred(&self) {
        self.deferred.await_all();
    }

    /// Whether a callback is pending for this event. A hash collision can give a false positive.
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
    ///
    /// # Safety
    /// `args` are those of a call in progress of the function that this setter was made for.
    #[cold]
    #[inline(never)]
    pub unsafe fn wrap(
        self,
        call: OpenCall,
        binding: &Binding,
        args: &mut [usize],
    ) -> Option<*mut Registration> {
        let (function, user_data) = (args[self.position], args[self.position + 1]);
        let callbacks = call.session().get::<Callbacks>().filter(|_| function != 0)?;
        let (kind, loader) = (self.kind, binding.loader()?);
        // SAFETY: the application is passing this event to the driver.
        let event = unsafe { cl_event::from_raw(self.event.map_or(0, |event| args[event])) };
        // Later would be too late: PoCL holds the event's lock during a callback for `CL_RUNNING`.
        // SAFETY: the function takes only the event.
        let retain = || unsafe { Driver::new(call, loader).clRetainEvent(event) };
        let holds_event = callbacks.is_capturing && event.raw() != 0 && retain().is_ok();
        let registration =
            Registration { kind, event, function, user_data, holds_event, callbacks, loader };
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
            slot(self.event.raw()).fetch_add(change as u32, Relaxed);
        }
    }

    /// Ends a registration.
    ///
    /// # Safety
    /// [`Setter::wrap`] made it, and the driver is calling it now, or has refused it.
    #[inline(never)]
    unsafe fn take(registration: *mut Self) -> Self {
        // SAFETY: `wrap` made it from a box, and it is ended only once.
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
        // SAFETY: the driver has refused it, so nothing else will end it.
        let Self { event, holds_event, loader, .. } = unsafe { Self::take(registration) };
        // SAFETY: `wrap` took this reference.
        holds_event.then(|| unsafe { Driver::new(call, loader).clReleaseEvent(event) });
    }

    fn must_be_deferred(&self) -> bool {
        // A destructor within the application's own release runs there untraced too.
        let is_in_release = || self.kind == Kind::Destructor && thread::is_in_call();
        thread::is_in_own_call() || (self.callbacks.is_capturing && !is_in_release())
    }

    /// Runs the application's callback. An exception may pass through.
    ///
    /// # Safety
    /// `args` begin with what the driver passed before `user_data`.
    unsafe fn run(&self, [first, second, third]: [usize; 3]) {
        // SAFETY: the application gave this function for a callback of this kind.
        unsafe {
            match self.kind {
                Kind::Destructor => call_untyped(self.function, [first, self.user_data]),
                Kind::Event => call_untyped(self.function, [first, second, self.user_data]),
                Kind::Free => call_untyped(self.function, [first, second, third, self.user_data]),
            };
        }
    }
}

/// # Safety
/// The driver is calling the registration, with these arguments.
unsafe fn deliver(registration: *mut Registration, args: [usize; 3]) {
    // SAFETY: the driver calls a registration once, and these are its arguments.
    unsafe {
        let registration = Registration::take(registration);
        if !(registration.must_be_deferred() && deferred::defer(registration, args)) {
            // A destructor may free what an earlier event's callback has yet to read.
            if registration.callbacks.is_capturing {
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
    // SAFETY: only the driver has this function, and with it its `user_data`.
    unsafe { deliver(data, [object, 0, 0]) }
}

unsafe extern "C-unwind" fn on_free(
    queue: usize,
    count: u32,
    list: usize,
    data: *mut Registration,
) {
    // SAFETY: only the driver has this function, and with it its `user_data`.
    unsafe { deliver(data, [queue, count as usize, list]) }
}
