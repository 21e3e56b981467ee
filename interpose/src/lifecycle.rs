//! Begins the session on the process's first call, and closes it when the process exits.

use crate::callbacks::Callbacks;
use crate::device::Devices;
use crate::inspect::Inspector;
use crate::process::{description, log, output, startup, stderr};
use crate::python::Python;
use crate::session::{self, Session, contain, fork, thread};
use crate::transfers::Allocations;
use collector::format::metadata::Loss;
use collector::options::{self, Settings, Window};
use collector::record::{Clock, Recorder};
use collector::{cluster, control};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

/// Another copy of this library sees every call that this one does, so this one only forwards.
pub static ANOTHER_COPY_RECORDS: AtomicBool = AtomicBool::new(false);

/// The session, begun now if this is the first call. The caller has blocked signals.
pub fn session() -> Option<&'static Session> {
    fork::prepare();
    session::get_or_begin(begin)
}

fn begin() -> Option<&'static Session> {
    if ANOTHER_COPY_RECORDS.load(Ordering::Relaxed) {
        return None;
    }
    stderr::report_panics();
    let startup = startup::get();
    let config = startup.variable(options::CONFIG_VARIABLE).filter(|path| !path.is_empty());
    let settings = Settings::resolve(
        |setting| startup.variable(&setting.variable()),
        config.map(|path| startup.cwd.join(path)).as_deref(),
    )
    .inspect_err(|error| output::decline(startup, &error.to_string()))
    .ok()?;
    let strays = std::env::vars_os().filter_map(|(name, _)| options::stray(&name));
    for misspelt in strays.filter(|stray| stray.meant.is_some()) {
        stderr::complain(&misspelt.to_string());
    }
    log::configure(settings.get(&options::LOG));
    if !cluster::is_chosen(settings.get(&options::RANKS)) {
        log::write(format_args!("this rank is not among those that record"));
        return None;
    }
    let output = output::choose(startup, &settings)?;
    log::write(format_args!("the first call; recording into {output:?}, with {settings:?}"));
    let inspector = Inspector::new(&settings, startup.variable(control::VARIABLE).map(Into::into));
    let process = description::describe(startup, &settings);
    let mut metadata = description::metadata(&settings);
    metadata.extend(inspector.as_ref().and_then(Inspector::metadata));
    let python = Python::new().filter(|_| !settings.is_on(&options::NO_PYTHON_LINES));
    let python = python.and_then(|it| it.map_err(|unknown| metadata.push(unknown)).ok());
    let (path, clock, window) = (startup.cwd.join(output), Clock::best(), Window::of(&settings));
    let recorder = Recorder::new(path, clock, (process, metadata), window, stderr::complain);
    let session: &Session =
        Box::leak(Box::new(Session::new(recorder, &settings, inspector.is_some())?));

    let devices = Devices::new(&settings, clock);
    let captures = inspector.as_ref().is_some_and(|it| it.capture.is_on());
    // Only device timing and the inspector make calls on events, which can set off callbacks.
    let wraps_callbacks = devices.is_some() || inspector.is_some();
    session.set(wraps_callbacks.then(|| Callbacks::new(captures, await_captured_outputs)));
    session.set((inspector.is_some() || session.hashes_transfers).then(Allocations::default));
    session.set(devices);
    inspector.into_iter().for_each(|it| it.join(session));
    session.set(python);
    Some(session)
}

fn await_captured_outputs(session: &Session) {
    session.get::<Inspector>().inspect(|it| it.capture.turn.await_outputs());
}

unsafe extern "C" {
    fn __cxa_atexit(
        run: extern "C" fn(*mut c_void),
        argument: *mut c_void,
        dso: *mut c_void,
    ) -> c_int;
}

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = on_unload;

/// A handler that is added now runs after every other library's destructor, and so after the
/// calls that those make. Nothing is lost without it: it only spares the user a second file.
extern "C" fn on_unload() {
    if session::own().is_some() {
        // SAFETY: the library is never unmapped.
        unsafe { __cxa_atexit(close, std::ptr::null_mut(), std::ptr::null_mut()) };
    }
}

extern "C" fn close(_: *mut c_void) {
    contain(|| {
        let session = session::own().filter(|session| session.recorder.began_here())?;
        log::write(format_args!(
            "the process exits; recording had stopped: {}",
            session::is_stopped()
        ));
        session
            .get::<Inspector>()
            .filter(|_| !session::is_stopped())
            .inspect(|it| it.close(session));
        let reason = "recording stopped early, after a fault of the tracer's own".into();
        let loss = session::is_stopped().then_some(Loss { calls: None, reason });
        session.recorder.close(thread::has_joined(session), loss).ok()
    });
}
