//! Notices each library that the process loads, before any of its code runs.
//!
//! The `_init` that compilers put into every library calls `__gmon_start__` if anything defines
//! it. By then `dlopen` has relocated all the new libraries and run no constructor of this one.
//! Unlike a hook on `dlopen` or `dlsym`, this leaves the caller's search path and scope alone.

use super::adopt;
use crate::lifecycle::ANOTHER_COPY_RECORDS;
use crate::modules::{self, Module, Symbols};
use crate::process::{log, startup, stderr};
use crate::session::{self, contain, thread};
use collector::record::SignalGuard;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// How many objects had been loaded at the last scan; zero before the first.
static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);

/// This library was loaded at startup, so the hook runs for every library that is loaded later.
static WATCHING: AtomicBool = AtomicBool::new(false);

/// The symbol by which copies of this library recognise each other.
pub const MARKER: &[u8] = b"cltrace_build";

/// The application asked for a loader and got this library.
static IS_SPY: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
unsafe extern "C" fn __gmon_start__() {
    contain(|| {
        // SAFETY: a library's `_init` calls this function.
        unsafe { scan_new_modules() };
        Some(())
    });
}

pub fn is_spy() -> bool {
    IS_SPY.load(Ordering::Relaxed)
}

pub fn is_a_copy(symbols: &Symbols) -> bool {
    symbols.find(MARKER).is_some()
}

/// Adopts the loaders among the libraries that have been loaded since the last scan.
///
/// # Safety
/// The dynamic linker is running constructors on this thread, so no library can be unloaded.
pub unsafe fn scan_new_modules() {
    let mut loads = 0;
    modules::visit_until(|first| {
        loads = first.loads;
        true
    });
    let seen = LOADS_SEEN.swap(loads, Ordering::Relaxed);
    if seen == loads || (seen != 0 && !WATCHING.load(Ordering::Relaxed)) {
        return;
    }
    SignalGuard::begin().with_large_stack(|| {
        // SAFETY: the caller says that no module can be unloaded meanwhile.
        let modules: Vec<_> =
            unsafe { modules::matching(|_| true) }.into_iter().map(Symbols::of).collect();
        if seen == 0 {
            return first_scan(&modules);
        }
        session::own().inspect(|session| session.modules.forget_callers());
        // New objects are at the end. Some of those counted may have gone again, which does no harm.
        adopt_among(&modules[modules.len().saturating_sub((loads - seen) as usize)..], &[]);
    });
}

fn first_scan(modules: &[Symbols]) {
    stderr::report_panics();
    let Some(own) = modules.iter().position(|symbols| symbols.module.is_self()) else { return };
    // Preloaded libraries come before the dynamic linker itself, and opened ones after it.
    // Its file may have any name, and it may have been started as the program.
    let is_linker = |symbols: &Symbols| symbols.find(b"_rtld_global").is_some();
    let early = &modules[..modules.iter().position(is_linker).unwrap_or(0)];
    let before = &modules[..own];
    IS_SPY.store(is_named_like_a_loader(&modules[own].module), Ordering::Relaxed);
    ANOTHER_COPY_RECORDS.store(early.iter().take(own).any(is_a_copy), Ordering::Relaxed);
    let (path, is_early, argv) =
        (modules[own].module.path(), own < early.len(), &startup::get().argv);
    let (release, is_second) =
        (env!("CARGO_PKG_VERSION"), ANOTHER_COPY_RECORDS.load(Ordering::Relaxed));
    log::write(format_args!(
        "{path:?} {release} is in {argv:?}; loaded at the start: {is_early}; behind another copy: {is_second}"
    ));
    // Only what the process began with is sure to stay loaded.
    crate::python::find_among(if is_early { modules } else { early });
    if own >= early.len() || ANOTHER_COPY_RECORDS.load(Ordering::Relaxed) {
        return;
    }
    // SAFETY: the call only reads what the kernel passed to the process.
    let program = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    // In a namespace of `dlmopen`, libraries that were opened also come before the dynamic linker.
    if modules[0].module.span().contains(&program) {
        // SAFETY: the library is among the first of the main namespace.
        unsafe { crate::entry::cpu::use_static_tls() };
    }
    WATCHING.store(true, Ordering::Relaxed);
    let found_a_loader = adopt_among(modules, &modules[own..]);

    let own_name = modules[own].module.file_name();
    let mut needed = modules.iter().flat_map(Symbols::needed);
    let is_the_loader = !found_a_loader
        && needed.any(|name| name.starts_with(b"libOpenCL") || name.ends_with(own_name));
    if is_the_loader || super::search::library_path_leads_to(modules[own].module.path()) {
        IS_SPY.store(true, Ordering::Relaxed);
    }
    // A program built with `-pg` has its own `__gmon_start__`, and then only the exports are left.
    let hears_no_loads = before.iter().any(|symbols| symbols.find(b"__gmon_start__").is_some());
    if !is_spy() && !hears_no_loads {
        // If this fails the exports stay, and work.
        let _ = adopt::hide_exports(&modules[own]);
    }
}

/// Adopts the loader that a spy has opened, whose `clGetPlatformIDs` is at `address`. Whoever asks
/// for it by name from now on gets that loader and not the spy.
///
/// # Safety
/// The loader is never closed.
pub unsafe fn adopt_opened_loader(address: usize) {
    static DONE: AtomicBool = AtomicBool::new(false);
    let is_holder = |module: &Module| module.span().contains(&address) && !module.is_self();
    // SAFETY: the caller keeps the loader open.
    match unsafe { modules::matching(is_holder) }.pop().map(Symbols::of) {
        // Another spy has adopted it already.
        Some(other) if is_a_copy(&other) => ANOTHER_COPY_RECORDS.store(true, Ordering::Relaxed),
        Some(loader) if !DONE.swap(true, Ordering::Relaxed) => _ = adopt::adopt(&loader),
        _ => {}
    }
}

/// Adopts the loaders among `modules`. Returns whether there were any.
fn adopt_among(modules: &[Symbols], scope: &[Symbols]) -> bool {
    let report = |module: &Module, error: std::io::Error| {
        let path = module.path();
        stderr::complain(&format!("some calls through {path:?} cannot be traced: {error}"));
    };
    // What a loader opens during a call is a driver, and must see no thunks.
    let is_driver = |module| thread::is_in_call() && !is_named_like_a_loader(module);
    let others = || modules.iter().filter(|symbols| !symbols.module.is_self());
    let loaders: Vec<_> = others()
        .filter(|symbols| adopt::offers_opencl(symbols) && !is_driver(&symbols.module))
        .filter_map(|symbols| adopt::adopt(symbols).map_err(|e| report(&symbols.module, e)).ok()?)
        .collect();
    if !loaders.is_empty() || !scope.is_empty() {
        for symbols in others() {
            let _ = adopt::rebind(symbols, &loaders, scope).map_err(|e| report(&symbols.module, e));
        }
    }
    !loaders.is_empty()
}

fn is_named_like_a_loader(module: &Module) -> bool {
    module.file_name().starts_with(b"libOpenCL")
}
