//! Bindings: each ties a thunk to one real function of one loader or platform. That is how a call
//! reaches the loader that the application chose, even when the process has several.

pub mod dispatch;
mod frame;

pub use frame::{Frame, call_untyped};

use collector::api::COUNT;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// A loader's bindings, in the order of the API table.
pub type Loader = [Binding; COUNT];

/// What the trampoline calls for a binding.
pub type Handler = unsafe extern "C-unwind" fn(*mut Frame, &'static Binding) -> usize;

/// What a thunk stands for.
#[repr(C)]
pub struct Binding {
    handler: AtomicPtr<()>,
    real: AtomicUsize,
    loader: AtomicPtr<Loader>,
}

impl Binding {
    /// Where the trampoline finds the handler.
    pub const HANDLER_OFFSET: usize = std::mem::offset_of!(Self, handler);

    /// A binding without a real function.
    pub const fn new(handler: Option<Handler>) -> Self {
        Self {
            handler: AtomicPtr::new(if let Some(it) = handler {
                it as *mut ()
            } else {
                null_mut()
            }),
            real: AtomicUsize::new(0),
            loader: AtomicPtr::new(null_mut()),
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

    /// Whether [`Self::set`] was called with these arguments.
    pub fn is(&self, handler: Handler, real: usize, loader: &Loader) -> bool {
        self.handler.load(Ordering::Acquire) == handler as *mut ()
            && self.real() == real
            && self.loader().is_some_and(|known| std::ptr::eq(known, loader))
    }

    /// The handler is stored last, so a thread that reaches it finds the rest.
    ///
    /// # Safety
    /// `real` is zero, or the address of the function that `handler` is for. If the binding is a
    /// loader's, its position there is that function's too.
    pub unsafe fn set(&self, handler: Handler, real: usize, loader: &'static Loader) {
        self.loader.store(std::ptr::from_ref(loader).cast_mut(), Ordering::Relaxed);
        self.real.store(real, Ordering::Release);
        self.handler.store(handler as *mut (), Ordering::Release);
    }
}
