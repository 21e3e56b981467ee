//! The recording of this process: begun by its first call, closed when it exits.

use crate::process::log;
use crate::process::module_map::ModuleMap;
use collector::api::COUNT;
use collector::cpu::PageAligned;
use collector::format::metadata::{Loss, Metadata};
use collector::format::signature::Signature;
use collector::options::{self, Settings};
use collector::record::{Recorder, SignalGuard, lock};
use collector::scope;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// What a forked child must not inherit. It fills pages of its own, which the kernel clears in a child
/// even when `fork` is bypassed by `_Fork` or a raw `clone`.
#[repr(C)]
pub(super) struct Uninherited {
    alignment: PageAligned,
    /// The session that calls go to; null before the first call and once recording has stopped.
    pub active: AtomicPtr<Session>,
    /// This process's session, stopped or not.
    pub own: AtomicPtr<Session>,
    /// Recording has stopped for good.
    pub stopped: AtomicBool,
    /// The main thread is alive, and `on_exit` will run when it ends.
    pub main_thread_lives: AtomicBool,
    /// A thread is beginning the session.
    pub beginning: AtomicBool,
}

pub(super) static STATE: Uninherited = Uninherited {
    alignment: PageAligned,
    active: AtomicPtr::new(std::ptr::null_mut()),
    own: AtomicPtr::new(std::ptr::null_mut()),
    stopped: AtomicBool::new(false),
    main_thread_lives: AtomicBool::new(false),
    beginning: AtomicBool::new(false),
};

/// The recording of this process. It is never freed.
pub struct Session {
    pub recorder: Recorder,
    pub modules: ModuleMap,
    /// The value of `--functions`.
    functions: String,
    /// Each call's whole stack is recorded.
    pub records_stacks: bool,
    pub hashes_transfers: bool,
    /// By function: 0 is always recorded, 1 unless the recorder is paused, and 2 never.
    filter_levels: [u8; COUNT],
    /// No setting asks for more than the record of every call.
    is_plain: bool,
    /// The reasons of the losses that have been recorded.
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

/// Runs the tracer's own code. If that panics, recording ends and the application carries on.
#[inline(always)]
pub fn contain<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        stop();
        None
    })
}

/// The session. If there is none yet, one thread runs `begin`. The caller has blocked signals.
pub fn get_or_begin(begin: fn() -> Option<&'static Session>) -> Option<&'static Session> {
    while own().is_none() && !is_stopped() {
        if STATE.beginning.swap(true, Ordering::Acquire) {
            std::thread::yield_now();
        } else if let Some(session) = begin() {
            let session = std::ptr::from_ref(session).cast_mut();
            STATE.active.store(session, Ordering::Release);
            STATE.own.store(session, Ordering::Release);
        } else {
            stop();
        }
    }
    own().filter(|_| !is_stopped())
}

impl Session {
    /// `is_inspected` says that calls are captured or debugged. None if `--functions` is invalid.
    pub fn new(recorder: Recorder, settings: &Settings, is_inspected: bool) -> Option<Self> {
        let functions = settings.get(&options::FUNCTIONS).and_then(|it| it.to_str());
        let functions = functions.unwrap_or_default().to_owned();
        let filter_levels = filter_levels(&functions)?;
        let records_stacks = settings.is_on(&options::STACKS);
        let hashes_transfers = settings.is_on(&options::HASH_TRANSFERS);
        Some(Self {
            recorder,
            modules: ModuleMap::default(),
            is_plain: !(is_inspected
                || hashes_transfers
                || records_stacks
                || filter_levels.contains(&2)),
            filter_levels,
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

    /// Records the module from which a call came, unless the trace has it already.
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

    /// Records a loss, once for each reason.
    pub fn record_loss(&self, reason: String) {
        let _signals = SignalGuard::begin();
        let is_new = lock(&self.reported_losses).insert(reason.clone());
        if is_new {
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
