//! The library's own OpenCL exports. When it is installed as the loader, they must find the real one.

use super::{adopt, load_hook, search};
use crate::binding::{Binding, Frame, Loader};
use crate::entry::cpu::export;
use crate::entry::{self, HANDLERS};
use crate::modules::{self, Symbols};
use crate::process::stderr;
use crate::session::contain;
use collector::api::{COUNT, FUNCTIONS};
use collector::record::SignalGuard;
use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// The bindings of the functions that the library exports under the loader's names and symbol versions.
static EXPORTS: Loader = [const { Binding::new(Some(handle_unbound)) }; COUNT];

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// The handler of an export that has no real function yet. An exception may pass through it.
unsafe extern "C-unwind" fn handle_unbound(frame: *mut Frame, binding: &'static Binding) -> usize {
    let function =
        (std::ptr::from_ref(binding).addr() - EXPORTS.as_ptr().addr()) / size_of::<Binding>();
    // SAFETY: the trampoline made the frame, for the function at this position.
    unsafe {
        resolve(function, (*frame).caller);
        HANDLERS[function](frame, binding)
    }
}

/// Binds the exports, or says why this one has no real function. Threads that race here find the same
/// loader, and none waits for another, because the loader's constructors may call back.
#[inline(never)]
fn resolve(function: usize, caller: usize) {
    static HAS_LOADER: AtomicBool = AtomicBool::new(false);
    static EXPLAINED: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; COUNT];
    static NONE_EXPLAINED: AtomicBool = AtomicBool::new(false);
    let search = || {
        if !HAS_LOADER.load(Ordering::Acquire) {
            let Some(loader) = candidates(caller).iter().find_map(|path| Library::open(path))
            else {
                if !NONE_EXPLAINED.swap(true, Ordering::Relaxed) {
                    stderr::complain(
                        "found no libOpenCL.so.1 to forward to; install an OpenCL ICD loader",
                    );
                }
                return None;
            };
            // SAFETY: a `Library` is never closed.
            unsafe { load_hook::adopt_opened_loader(loader.lookup(adopt::LOADER_SYMBOL)) };
            for (id, function) in FUNCTIONS.iter().enumerate() {
                if let address @ 1.. = loader.lookup(function.name.as_bytes()) {
                    // SAFETY: the loader exports the address under this function's name.
                    unsafe { entry::bind(&EXPORTS, id, address) };
                }
            }
            HAS_LOADER.store(true, Ordering::Release);
        }
        if EXPORTS[function].real() == 0 && !EXPLAINED[function].swap(true, Ordering::Relaxed) {
            let name = FUNCTIONS[function].name;
            stderr::complain(&format!("the OpenCL loader has no {name}, so each call of it fails"));
        }
        Some(())
    };
    contain(|| SignalGuard::begin().with_large_stack(search));
}

/// Where the loader may be, the likeliest first.
fn candidates(caller: usize) -> Vec<PathBuf> {
    let (mut loaded, mut own_name) = (Vec::new(), PathBuf::new());
    modules::visit(|module| {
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

/// A handle from `dlopen` that is never closed.
struct Library(*mut c_void);

impl Library {
    /// Opens a loader, unless it is a copy of this library.
    fn open(path: &Path) -> Option<Self> {
        let name = CString::new(path.as_os_str().as_bytes()).ok().filter(|_| path.exists())?;
        // SAFETY: this is the library that the application would have loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
        // SAFETY: the call has no arguments. It clears a failure that is not the application's.
        unsafe { libc::dlerror() };
        let library = (!handle.is_null()).then_some(Self(handle));
        library
            .filter(|it| it.lookup(load_hook::MARKER) == 0 && it.lookup(adopt::LOADER_SYMBOL) != 0)
    }

    fn lookup(&self, name: &[u8]) -> usize {
        let Ok(name) = CString::new(name) else { return 0 };
        // SAFETY: the handle is open. `dlerror` clears a failure that is not the application's.
        unsafe {
            let address = libc::dlsym(self.0, name.as_ptr());
            libc::dlerror();
            address.addr()
        }
    }
}
