//! Runs callbacks on a thread of the tracer's, in the order in which they came. The thread lives only
//! while there are any, and most processes never have it unless they are captured.

use super::{Callbacks, Kind, Registration};
use crate::driver::Driver;
use crate::memory;
use crate::session::{self, contain, thread};
use crate::sync::{self, Guard, Inbox, RequestLock, pause};
use collector::api::handles::cl_command_queue;
use collector::record::SignalGuard;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long a thread waits for a callback to return. The callback may need a lock that this thread
/// holds, so the time is halved whenever it runs out.
const CALLBACK_TIMEOUT: Duration = Duration::from_millis(512);
const MAX_HALVINGS: u32 = 9;

/// How long the thread stays for more of a capture's callbacks. Each would otherwise be a thread of its
/// own in the trace.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Deferred {
    calls: Inbox<Call>,
    /// Held while the thread runs.
    running: RequestLock<()>,
    /// The thread's id, while it runs callbacks.
    thread: AtomicUsize,
    /// How many callbacks have been queued, and how many have returned.
    queued: AtomicU64,
    returned: AtomicU64,
    halvings: AtomicU32,
}

impl Deferred {
    /// Waits for the callbacks that have come so far, as long as they keep returning.
    pub fn await_all(&self) {
        let (queued, mut seen) = (self.queued.load(Acquire), self.returned.load(Acquire));
        if seen >= queued || self.thread.load(Relaxed) == sync::thread_id() {
            return;
        }
        let timeout = CALLBACK_TIMEOUT / (1 << self.halvings.load(Relaxed).min(MAX_HALVINGS));
        let mut since = Instant::now();
        while seen < queued {
            match self.returned.load(Acquire) {
                now if now != seen => (seen, since) = (now, Instant::now()),
                _ if since.elapsed() > timeout => {
                    self.halvings.fetch_add(1, Relaxed);
                    return;
                }
                _ => pause(since.elapsed()),
            }
        }
    }

    /// True as soon as another callback has come.
    fn linger(&self) -> bool {
        let (began, is_idle) =
            (Instant::now(), || self.queued.load(Acquire) == self.returned.load(Relaxed));
        while is_idle() && began.elapsed() < LINGER {
            pause(began.elapsed());
        }
        !is_idle()
    }
}

extern "C" fn at_exit() {
    // The last callbacks get the whole time, however often earlier ones ran out of it.
    if let Some(callbacks) = session::own().and_then(|session| session.get::<Callbacks>()) {
        callbacks.deferred.halvings.store(0, Relaxed);
        callbacks.await_deferred();
    }
}

struct Call {
    registration: Registration,
    args: [usize; 3],
    /// A copy of the SVM pointers that `args` point to.
    pointers: Vec<usize>,
}

/// What the thread starts with.
struct Start(&'static Deferred, Guard<'static, ()>);

fn with_driver<T>(registration: &Registration, work: impl FnOnce(&Driver) -> T) -> Option<T> {
    session::with_own_call(|call| work(&Driver::new(call, registration.loader)))
}

/// False if the callback has to be run by the caller after all.
///
/// # Safety
/// The driver is calling the registration, with these arguments.
#[cold]
#[inline(never)]
pub unsafe fn defer(mut registration: Registration, args: [usize; 3]) -> bool {
    let deferred = contain(|| {
        let _signals = SignalGuard::begin();
        let mut pointers = Vec::new();
        match registration.kind {
            Kind::Event if registration.holds_event => {}
            Kind::Event => {
                // SAFETY: the driver keeps the event alive during its callback.
                let retain = |it: &Driver| _ = unsafe { it.clRetainEvent(registration.event) };
                with_driver(&registration, retain)?;
                registration.holds_event = true;
            }
            Kind::Free => {
                pointers = memory::words(args[2], args[1])?;
                // Untraced, the command keeps its queue alive while the callback runs.
                with_driver(&registration, |driver| {
                    // SAFETY: the driver has just passed this queue.
                    let _ =
                        unsafe { driver.clRetainCommandQueue(cl_command_queue::from_raw(args[0])) };
                })?;
            }
            Kind::Destructor => {}
        }
        let deferred = &registration.callbacks.deferred;
        if deferred.queued.fetch_add(1, AcqRel) == 0 && registration.callbacks.is_capturing {
            // SAFETY: the library is never unmapped.
            unsafe { libc::atexit(at_exit) };
        }
        deferred.calls.push(Call { registration, args, pointers });
        if let Some(guard) = deferred.running.lock_or_request(sync::thread_id()) {
            start(Start(deferred, guard));
        }
        Some(())
    });
    deferred.is_some()
}

/// `std::thread` would deadlock within a library's constructor.
fn start(start: Start) {
    let (start, mut thread) = (Box::into_raw(Box::new(start)), 0);
    // SAFETY: `main` takes the box over. Without a thread it is still this function's, and then a
    // callback under the application's locks is a lesser risk than one that never comes.
    unsafe {
        match libc::pthread_create(&mut thread, std::ptr::null(), main, start.cast()) {
            0 => _ = libc::pthread_detach(thread),
            _ => run_all(*Box::from_raw(start)),
        }
    }
}

extern "C" fn main(start: *mut c_void) -> *mut c_void {
    // SAFETY: the name has fewer than 16 bytes, the set is filled before it is read, and `start`
    // passes a box.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"cltrace-notify".as_ptr());
        // The thread inherits a full mask, but the application's code may rely on its own handlers
        // for faults.
        let mut faults = std::mem::zeroed();
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP] {
            libc::sigaddset(&mut faults, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &faults, std::ptr::null_mut());
        run_all(*Box::from_raw(start.cast::<Start>()));
    }
    std::ptr::null_mut()
}

fn run_all(Start(deferred, guard): Start) {
    let (mut guard, mut lingers) = (Some(guard), false);
    while let Some(held) = guard {
        deferred.thread.store(sync::thread_id(), Relaxed);
        for Call { registration, mut args, pointers } in deferred.calls.take_all() {
            if registration.kind == Kind::Free {
                args[2] = pointers.as_ptr().expose_provenance();
            }
            // Without a thread of its own, this may be within the call that is to read the outputs.
            if let Some(session) = session::own().filter(|_| !thread::is_in_call()) {
                (registration.callbacks.await_outputs)(session);
            }
            // SAFETY: these are the driver's arguments, and what they point to is still there.
            unsafe { registration.run(args) };
            if registration.holds_event {
                // SAFETY: `wrap` or `defer` took this reference.
                let release = |it: &Driver| unsafe { it.clReleaseEvent(registration.event) };
                contain(|| with_driver(&registration, release));
            }
            if registration.kind == Kind::Free {
                // SAFETY: `defer` took this reference.
                let release = |it: &Driver| unsafe {
                    it.clReleaseCommandQueue(cl_command_queue::from_raw(args[0]))
                };
                contain(|| with_driver(&registration, release));
            }
            deferred.returned.fetch_add(1, Release);
            lingers = registration.callbacks.is_capturing && !thread::is_in_call();
        }
        deferred.thread.store(0, Relaxed);
        guard = if lingers && deferred.linger() { Some(held) } else { held.unlock() };
    }
}
