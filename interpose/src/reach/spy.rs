//! Serves the library's own exports: when it stands in for the loader, it must find the real one.

use super::symbols::Symbols;
use super::{adopt, load_hook, module, search};
use crate::entry::exports::EXPORTS;
use crate::process::stderr;
use collector::api::constants::{CL_INVALID_OPERATION, CL_PLATFORM_NOT_FOUND_KHR};
use collector::api::{Action, COUNT, Encoding, FUNCTIONS, Returns};
use collector::record::SignalGuard;
use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_LOADER: AtomicBool = AtomicBool::new(false);

/// The real function behind an export, or zero. Threads that race here find the same loader, and
/// none waits for another, because the loader's constructors may call back.
#[cold]
#[inline(never)]
pub fn resolve(function: usize, caller: usize) -> usize {
    static EXPLAINED: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; COUNT];
    static NONE_EXPLAINED: AtomicBool = AtomicBool::new(false);
    let search = || {
        if !HAS_LOADER.load(Ordering::Acquire) {
            let Some(loader) = candidates(caller).iter().find_map(|path| open(path)) else {
                if !NONE_EXPLAINED.swap(true, Ordering::Relaxed) {
                    stderr::complain(
                        "found no libOpenCL.so.1 to forward to; install an OpenCL ICD loader",
                    );
                }
                return None;
            };
            load_hook::take_charge_of(lookup(loader, adopt::LOADER_SYMBOL));
            for (id, function) in FUNCTIONS.iter().enumerate() {
                EXPORTS[id].set(id, lookup(loader, function.name.as_bytes()), &EXPORTS);
            }
            HAS_LOADER.store(true, Ordering::Release);
        }
        let real = EXPORTS[function].real();
        if real == 0 && !EXPLAINED[function].swap(true, Ordering::Relaxed) {
            let name = FUNCTIONS[function].name;
            stderr::complain(&format!("the OpenCL loader has no {name}, so each call of it fails"));
        }
        Some(real)
    };
    crate::contain(|| SignalGuard::begin().with_large_stack(search)).unwrap_or(0)
}

/// Fails a call that has no real function, in the way that the function reports errors.
///
/// # Safety
/// `args` are the arguments of a call of `function`.
#[cold]
#[inline(never)]
pub unsafe fn refuse(function: usize, args: &[usize]) -> usize {
    let lists_platforms = FUNCTIONS[function].action == Action::ListPlatforms;
    let status = if lists_platforms { CL_PLATFORM_NOT_FOUND_KHR } else { CL_INVALID_OPERATION };
    for (param, &address) in FUNCTIONS[function].params.iter().zip(args).filter(|(_, a)| **a != 0) {
        let value = match param.kind.encoding {
            Encoding::ErrorCode => status,
            Encoding::Output(_) if lists_platforms => 0,
            _ => continue,
        };
        // SAFETY: the application passed this pointer to get a 32-bit result.
        unsafe { *(address as *mut i32) = value };
    }
    if FUNCTIONS[function].returns == Returns::Status { status as usize } else { 0 }
}

/// Where the loader may be, the likeliest first.
fn candidates(caller: usize) -> Vec<PathBuf> {
    let (mut loaded, mut own_name) = (Vec::new(), PathBuf::new());
    module::visit(|module| {
        if module.is_self() {
            own_name = module.path().file_name().unwrap_or_default().into();
        } else if !load_hook::is_spy() && adopt::offers_opencl(&Symbols::of(module)) {
            loaded.push(module.path().to_owned());
        }
    });
    let asked_for =
        Some(own_name).filter(|name| name.as_os_str().as_bytes().starts_with(b"libOpenCL"));
    for name in asked_for.into_iter().chain(search::LOADER_NAMES.map(PathBuf::from)) {
        loaded.extend(search::places(&name, caller));
    }
    loaded
}

/// Opens a loader for good, unless it is a copy of this library.
fn open(path: &Path) -> Option<*mut c_void> {
    let name = CString::new(path.as_os_str().as_bytes()).ok().filter(|_| path.exists())?;
    // SAFETY: this is the library that the application would have loaded.
    let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
    let is_loader = !handle.is_null()
        && lookup(handle, crate::MARKER.to_bytes()) == 0
        && lookup(handle, adopt::LOADER_SYMBOL) != 0;
    // SAFETY: the call has no arguments. It clears a failure that is not the application's.
    unsafe { libc::dlerror() };
    is_loader.then_some(handle)
}

fn lookup(handle: *mut c_void, name: &[u8]) -> usize {
    let Ok(name) = CString::new(name) else { return 0 };
    // SAFETY: the handle is open. `dlerror` clears a failure that is not the application's.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        libc::dlerror();
        address.addr()
    }
}
