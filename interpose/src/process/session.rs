//! The recording of this process: begun by its first call, closed when it exits.

use super::allocations::Allocations;
use super::fork::{self, STATE};
use super::module_map::ModuleMap;
use super::{description, log, output, startup, stderr};
use crate::callbacks::Callbacks;
use crate::device::Devices;
use crate::entry::unknown;
use crate::inspect::Inspector;
use crate::python::Python;
use collector::api::COUNT;
use collector::format::metadata::{Loss, Metadata};
use collector::format::signature::Signature;
use collector::options::{self, Settings, Window};
use collector::record::{Clock, Recorder, SignalGuard, lock};
use collector::scope;
use collector::{cluster, control};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;

/// The recording of this process. It is never freed.
pub struct Session {
    pub recorder: Recorder,
    pub modules: ModuleMap,
    /// None if device timing is off.
    pub devices: Option<Devices>,
    /// None unless launches are captured or a debugger is there.
    pub inspector: Option<Inspector>,
    /// None unless there is an inspector or transfers are hashed.
    pub allocations: Option<Allocations>,
    pub callbacks: Callbacks,
    pub unknown_functions: unknown::Positions,
    /// The value of `--functions`.
    functions: String,
    /// Each call's whole stack is recorded.
    pub records_stacks: bool,
    /// None unless calls get their lines of Python.
    pub python: Option<Python>,
    pub hashes_transfers: bool,
    /// By function: 0 is always recorded, 1 unless the recorder is paused, and 2 never.
    filter_levels: [u8; COUNT],
    /// No setting asks for more than the record of every call.
    is_plain: bool,
    /// The reasons of the losses that the trace has been told of.
    reported_losses: Mutex<BTreeSet<String>>,
}

/// The session that calls go to, for comparison; null if there is none.
#[inline(always)]
pub fn active() -> *const Session {
    STATE.active.load(Ordering::Acquire)
}

/// This process's session, stopped or not.
pub fn own() -> Option<&'static Session> {
    // SAFETY: sessions are never freed.
    unsafe { STATE.own.load(Ordering::Acquire).as_ref() }
}

/// Whether recording has ended for good.
pub fn is_stopped() -> bool {
    STATE.stopped.load(Ordering::Relaxed)
}

/// From here on, calls are only forwarded.
pub fn stop() {
    STATE.stopped.store(true, Ordering::Relaxed);
    STATE.active.store(std::ptr::null_mut(), Ordering::Release);
}

/// The session, begun now if this is the first call. The caller has blocked signals.
pub fn get_or_begin() -> Option<&'static Session> {
    fork::prepare();
    while own().is_none() && !is_stopped() {
        if STATE.beginning.swap(true, Ordering::Acquire) {
            std::thread::yield_now();
        } else if let Some(session) = Session::begin() {
            let session = Box::into_raw(Box::new(session));
            STATE.active.store(session, Ordering::Release);
            STATE.own.store(session, Ordering::Release);
        } else {
            stop();
        }
    }
    own().filter(|_| !is_stopped())
}

impl Session {
    fn begin() -> Option<Self> {
        if crate::reach::load_hook::another_copy_records() {
            return None;
        }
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
        let functions = settings.get(&options::FUNCTIONS).and_then(|it| it.to_str());
        let functions = functions.unwrap_or_default().to_owned();
        let filter_levels = filter_levels(&functions)?;
        let inspector =
            Inspector::new(&settings, startup.variable(control::VARIABLE).map(Into::into));
        let records_stacks = settings.is_on(&options::STACKS);
        let hashes_transfers = settings.is_on(&options::HASH_TRANSFERS);
        let allocations = (inspector.is_some() || hashes_transfers).then(Allocations::default);
        let process = description::describe(startup, &settings);
        let mut metadata = description::metadata(&settings);
        let python = Python::new().filter(|_| !settings.is_on(&options::NO_PYTHON_LINES));
        let python = python.and_then(|it| it.map_err(|unknown| metadata.push(unknown)).ok());
        let clock = Clock::best();
        Some(Self {
            python,
            recorder: Recorder::new(
                startup.cwd.join(output),
                clock,
                (process, metadata),
                Window::of(&settings),
                stderr::complain,
            ),
            modules: ModuleMap::default(),
            is_plain: allocations.is_none() && !records_stacks && !filter_levels.contains(&2),
            filter_levels,
            devices: Devices::new(&settings, clock),
            inspector,
            allocations,
            callbacks: Callbacks::default(),
            unknown_functions: unknown::Positions::default(),
            functions,
            records_stacks,
            hashes_transfers,
            reported_losses: Mutex::default(),
        })
    }

    /// Whether every call is recorded now, with no stack, no hash and no inspector.
    #[inline(always)]
    pub fn only_records(&self) -> bool {
        self.is_plain && !self.recorder.is_paused()
    }

    /// Whether a call of this function is left out, now.
    #[inline(always)]
    pub fn omits(&self, function: usize) -> bool {
        self.filter_levels[function] + u8::from(self.recorder.is_paused()) >= 2
    }

    /// Whether the settings choose a function that the table lacks.
    pub fn records(&self, name: &str) -> bool {
        scope::chooses(&self.functions, name)
    }

    /// Sees that the trace has the module from which a call came.
    #[inline(always)]
    pub fn ensure_module(&self, address: usize) {
        if !self.modules.knows(address) {
            self.record_modules(address);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_modules(&self, address: usize) {
        SignalGuard::begin().with_large_stack(|| {
            let fresh = self.modules.refresh(address as u64, self.recorder.clock.now());
            self.write_metadata(fresh.into_iter().map(Metadata::Module).collect());
        });
    }

    /// Says in the trace, once, that something is not recorded.
    pub fn record_loss(&self, reason: String) {
        let _signals = SignalGuard::begin();
        let is_news = lock(&self.reported_losses).insert(reason.clone());
        if is_news {
            log::write(format_args!("{reason}"));
            self.write_metadata(vec![Metadata::Loss(Loss { calls: None, reason })]);
        }
    }

    pub fn write_metadata(&self, metadata: Vec<Metadata>) {
        // A failure shows again, and ends the recording, when a stream next needs a chunk.
        if !metadata.is_empty() {
            let _ = self.recorder.write_metadata(metadata);
        }
    }
}

/// See [`Session::filter_levels`].
fn filter_levels(list: &str) -> Option<[u8; COUNT]> {
    let chosen = scope::functions(list).ok()?;
    Some(std::array::from_fn(|function| match scope::is_essential(&Signature::of(function)) {
        true => 0,
        false => 2 - u8::from(chosen[function]),
    }))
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
    if own().is_some() {
        // SAFETY: the library is never unmapped.
        unsafe { __cxa_atexit(close, std::ptr::null_mut(), std::ptr::null_mut()) };
    }
}

extern "C" fn close(_: *mut c_void) {
    crate::contain(|| {
        let session = own().filter(|session| session.recorder.began_here())?;
        log::write(format_args!("the process exits; recording had stopped: {}", is_stopped()));
        let reason = "recording stopped early, after a fault of the tracer's own".into();
        let loss = is_stopped().then_some(Loss { calls: None, reason });
        session.recorder.close(super::thread::has_joined(session), loss).ok()
    });
}
