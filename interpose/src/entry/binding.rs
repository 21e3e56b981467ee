//! Bindings: each ties a thunk to one real function of one loader or platform. That is how a call
//! reaches the loader that the application chose, even when the process has several.

use super::handler::HANDLERS;
use super::thunks::{thunk, thunk_position};
use collector::api::COUNT;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};

/// The most loaders, by path, that one process can have traced.
const MAX_LOADERS: usize = 16;

/// The most addresses from `clGetExtensionFunctionAddress` that it can have traced.
const MAX_EXTENSIONS: usize = 2048;

const FIRST_EXTENSION: usize = MAX_LOADERS * COUNT;
pub const POOL_SIZE: usize = FIRST_EXTENSION + MAX_EXTENSIONS;

/// A loader's bindings, in the order of the API table.
pub type Loader = [Binding; COUNT];

/// What a thunk stands for.
#[repr(C)]
pub struct Binding {
    pub(super) handler: AtomicPtr<()>,
    real: AtomicUsize,
    loader: AtomicPtr<Loader>,
}

pub(super) static POOL: [Binding; POOL_SIZE] = [const { Binding::UNUSED }; POOL_SIZE];
static LOADER_KEYS: [AtomicU64; MAX_LOADERS] = [const { AtomicU64::new(0) }; MAX_LOADERS];
static EXTENSIONS_USED: AtomicUsize = AtomicUsize::new(0);

impl Binding {
    #[allow(clippy::declare_interior_mutable_const)]
    pub(super) const UNUSED: Self = Self::waiting(std::ptr::null_mut());

    /// A binding whose real function is yet to be found.
    pub(super) const fn waiting(handler: *mut ()) -> Self {
        Self {
            handler: AtomicPtr::new(handler),
            real: AtomicUsize::new(0),
            loader: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    /// The address of the real function; zero if there is none.
    #[inline(always)]
    pub fn real(&self) -> usize {
        self.real.load(Ordering::Acquire)
    }

    /// The loader through which the tracer makes calls of its own.
    pub fn loader(&self) -> Option<&'static Loader> {
        // SAFETY: only `set` stores it, from a `&'static Loader`.
        unsafe { self.loader.load(Ordering::Relaxed).as_ref() }
    }

    /// Points the binding at a real function. A thunk of ours stands for the function behind it,
    /// so that nothing is recorded twice.
    pub fn set(&self, function: usize, address: usize, loader: &'static Loader) {
        self.handler.store(HANDLERS[function] as *mut (), Ordering::Relaxed);
        self.loader.store(std::ptr::from_ref(loader).cast_mut(), Ordering::Relaxed);
        let real = thunk_position(address).map_or(address, |position| POOL[position].real());
        self.real.store(real, Ordering::Release);
    }

    /// The address through which the application calls this binding of the pool.
    pub fn thunk(&self) -> usize {
        thunk((std::ptr::from_ref(self).addr() - POOL.as_ptr().addr()) / size_of::<Self>())
    }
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
pub fn for_extension(
    function: usize,
    address: usize,
    loader: &'static Loader,
) -> Option<&'static Binding> {
    let is_it = |binding: &&Binding| {
        binding.real() == address
            && binding.handler.load(Ordering::Relaxed) == HANDLERS[function] as *mut ()
            && binding.loader().is_some_and(|known| std::ptr::eq(known, loader))
    };
    let extensions = &POOL[FIRST_EXTENSION..];
    let used = EXTENSIONS_USED.load(Ordering::Relaxed);
    extensions.iter().take(used).find(is_it).or_else(|| {
        let binding = extensions.get(EXTENSIONS_USED.fetch_add(1, Ordering::Relaxed))?;
        binding.set(function, address, loader);
        Some(binding)
    })
}
