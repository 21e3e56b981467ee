//! The pool of bindings, each with its thunk. The processor's module lays the thunks out in the same
//! order. They are part of the file, so no memory has to be made executable at run time.

use crate::binding::{Binding, Handler, Loader};
use collector::api::COUNT;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// The most loaders, by path, that one process can have traced.
const MAX_LOADERS: usize = 16;

/// The most addresses from `clGetExtensionFunctionAddress` that it can have traced.
const MAX_EXTENSIONS: usize = 2048;

const FIRST_EXTENSION: usize = MAX_LOADERS * COUNT;
pub const POOL_SIZE: usize = FIRST_EXTENSION + MAX_EXTENSIONS;
pub const THUNK_SIZE: usize = 16;

pub(super) static POOL: [Binding; POOL_SIZE] = [const { Binding::new(None) }; POOL_SIZE];
static LOADER_KEYS: [AtomicU64; MAX_LOADERS] = [const { AtomicU64::new(0) }; MAX_LOADERS];
static EXTENSIONS_USED: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn cltrace_thunks();
}

/// The address of the thunk at this position. Those of unknown functions follow the pool's.
pub(super) fn thunk_at(position: usize) -> usize {
    cltrace_thunks as *const () as usize + position * THUNK_SIZE
}

/// The address through which the application calls this binding of the pool.
pub fn thunk(binding: &Binding) -> usize {
    thunk_at((std::ptr::from_ref(binding).addr() - POOL.as_ptr().addr()) / size_of::<Binding>())
}

/// The real function behind `address` if that is a thunk, so that nothing is recorded twice.
pub(super) fn skip_thunk(address: usize) -> usize {
    let binding = address.checked_sub(thunk_at(0)).and_then(|offset| POOL.get(offset / THUNK_SIZE));
    binding.map_or(address, Binding::real)
}

/// The bindings for the loader that `key` names. One that is loaded again gets its old ones.
pub fn for_loader(key: u64) -> Option<&'static Loader> {
    let key = key.max(1);
    let claim = |slot: &AtomicU64| {
        let swapped = slot.compare_exchange(0, key, Ordering::Relaxed, Ordering::Relaxed);
        swapped.is_ok() || swapped == Err(key)
    };
    POOL[LOADER_KEYS.iter().position(claim)? * COUNT..].first_chunk()
}

/// The binding for an extension function. The same address always gets the same one.
///
/// # Safety
/// `real` is the address of the function that `handler` is for.
pub(super) unsafe fn for_extension(
    handler: Handler,
    real: usize,
    loader: &'static Loader,
) -> Option<&'static Binding> {
    let (extensions, used) = (&POOL[FIRST_EXTENSION..], EXTENSIONS_USED.load(Ordering::Relaxed));
    extensions.iter().take(used).find(|it| it.is(handler, real, loader)).or_else(|| {
        let binding = extensions.get(EXTENSIONS_USED.fetch_add(1, Ordering::Relaxed))?;
        // SAFETY: the caller vouches for the address, and the binding is not one of a loader's.
        unsafe { binding.set(handler, real, loader) };
        Some(binding)
    })
}
