//! The tracer's own calls to a driver. They are not recorded, and the application cannot notice them.

use crate::arguments::{Args, memory};
use crate::entry::binding::Loader;
use crate::entry::invoke;
use crate::process::thread::OpenCall;
use crate::reach::dispatch;
use collector::api::constants::*;
use collector::api::{Encoding, FUNCTIONS, Type};
use collector::format::annotation::Annotation;
use collector::record::CancelGuard;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The most that the tracer believes of an answer's size.
const MAX_ANSWER: usize = 256 << 20;

pub use collector::cl;

/// A way to a driver from within one of the application's calls.
pub struct Driver {
    pub call: OpenCall,
    pub loader: &'static Loader,
    /// The driver is known to have the functions that will be called.
    has_functions: bool,
    _cancellation: CancelGuard,
}

/// A query function, with its arguments before `param_name`.
#[derive(Clone, Copy)]
pub enum Subject {
    Object(usize, usize),
    /// With a device or an index.
    Pair(usize, usize, usize),
}

impl Driver {
    pub fn new(call: OpenCall, loader: &'static Loader) -> Self {
        Self { call, loader, has_functions: false, _cancellation: CancelGuard::begin() }
    }

    /// Whether the driver of `object` has every function that the tracer calls on events.
    pub fn handles_events(object: usize) -> bool {
        [cl!(clGetEventInfo), cl!(clGetEventProfilingInfo), cl!(clRetainEvent), cl!(clReleaseEvent)]
            .into_iter()
            .all(|function| !dispatch::lacks(object, function))
    }

    /// One for calls on events alone, with the answer of [`Self::handles_events`]. That saves a
    /// look into each event, which takes a system call if the event lies on a new page.
    pub fn for_events(call: OpenCall, loader: &'static Loader, handles_events: bool) -> Self {
        Self { has_functions: handles_events, ..Self::new(call, loader) }
    }

    /// Calls a function whose first argument is an object that the driver has just accepted or
    /// returned, or that the tracer holds. It fails if the driver lacks the function.
    ///
    /// # Safety
    /// The other arguments are valid for the function.
    #[inline(always)]
    pub unsafe fn invoke<const N: usize>(&self, function: usize, args: [usize; N]) -> i32 {
        // SAFETY: as the caller promises.
        unsafe { self.call_real(function, args) }
            .map_or(CL_INVALID_OPERATION, |status| status as i32)
    }

    /// The same for a function whose first argument is no object. `object` is one of its driver's.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn invoke_on<const N: usize>(
        &self,
        object: usize,
        function: usize,
        args: [usize; N],
    ) -> i32 {
        let real = self.loader[function].real();
        if real == 0 || dispatch::lacks(object, function) {
            return CL_INVALID_OPERATION;
        }
        // SAFETY: as the caller promises.
        self.call.as_own_call(function, real, || unsafe { invoke(real, args) }) as i32
    }

    /// The same for a function that returns a new object. The last argument is replaced.
    ///
    /// # Safety
    /// As for [`Self::invoke`], and the last parameter is `errcode_ret`.
    pub unsafe fn create<const N: usize>(
        &self,
        function: usize,
        mut args: [usize; N],
    ) -> Result<usize, i32> {
        let mut status = CL_INVALID_OPERATION;
        args[N - 1] = (&raw mut status).expose_provenance();
        // SAFETY: as the caller promises.
        let handle = unsafe { self.call_real(function, args) };
        handle.filter(|_| status == CL_SUCCESS).ok_or(status)
    }

    /// The same as [`Self::invoke`] for a function that only the platform of `queue` hands out.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn invoke_extension<const N: usize>(
        &self,
        queue: usize,
        function: usize,
        args: [usize; N],
    ) -> i32 {
        let call = || {
            let device = self.word(cl!(clGetCommandQueueInfo), queue, CL_QUEUE_DEVICE)?;
            let platform = self.word(cl!(clGetDeviceInfo), device, CL_DEVICE_PLATFORM)?;
            let name = std::ffi::CString::new(FUNCTIONS[function].name).ok()?;
            let lookup = [platform, name.as_ptr().expose_provenance()];
            // SAFETY: the function takes the platform and a string.
            let real =
                unsafe { self.call_real(cl!(clGetExtensionFunctionAddressForPlatform), lookup) };
            let real = real.filter(|&real| real != 0)?;
            // SAFETY: as the caller promises.
            Some(self.call.as_own_call(function, real, || unsafe { invoke(real, args) }))
        };
        call().map_or(CL_INVALID_OPERATION, |status| status as i32)
    }

    /// An answer that is a handle, a size or a set of flags.
    pub fn word(&self, function: usize, object: usize, question: u32) -> Option<usize> {
        self.fixed(Subject::Object(function, object), question).ok().map(usize::from_ne_bytes)
    }

    #[inline(always)]
    unsafe fn call_real<const N: usize>(&self, function: usize, args: [usize; N]) -> Option<usize> {
        let real = Some(self.loader[function].real()).filter(|&real| {
            real != 0 && (self.has_functions || !dispatch::lacks(args[0], function))
        })?;
        // SAFETY: as the callers' callers promise.
        Some(self.call.as_own_call(function, real, || unsafe { invoke(real, args) }))
    }

    pub fn retain_event(&self, event: usize) {
        // SAFETY: the function takes only the event.
        unsafe { self.invoke(cl!(clRetainEvent), [event]) };
    }

    pub fn release_event(&self, event: usize) {
        // SAFETY: the function takes only the event.
        unsafe { self.invoke(cl!(clReleaseEvent), [event]) };
    }

    #[inline(always)]
    fn query(
        &self,
        subject: Subject,
        question: u32,
        answer: &mut [u8],
        length: Option<&mut usize>,
    ) -> i32 {
        let (question, room) = (question as usize, answer.len());
        let answer = if room == 0 { 0 } else { answer.as_mut_ptr().expose_provenance() };
        let length = length.map_or(0, |length| std::ptr::from_mut(length).expose_provenance());
        // SAFETY: every query function has one of these shapes, and the buffer has that room.
        unsafe {
            match subject {
                Subject::Object(function, object) => {
                    self.invoke(function, [object, question, room, answer, length])
                }
                Subject::Pair(function, object, detail) => {
                    self.invoke(function, [object, detail, question, room, answer, length])
                }
            }
        }
    }

    /// An answer of `N` bytes, or the driver's error.
    #[inline(always)]
    pub fn fixed<const N: usize>(&self, subject: Subject, question: u32) -> Result<[u8; N], i32> {
        let mut answer = [0; N];
        let status = self.query(subject, question, &mut answer, None);
        if status == CL_SUCCESS { Ok(answer) } else { Err(status) }
    }

    /// An answer of any length.
    pub fn bytes(&self, subject: Subject, question: u32) -> Option<Vec<u8>> {
        let mut length = 0;
        let known = self.query(subject, question, &mut [], Some(&mut length)) == CL_SUCCESS;
        let mut answer = vec![0; Some(length).filter(|&length| known && length <= MAX_ANSWER)?];
        (length == 0 || self.query(subject, question, &mut answer, None) == CL_SUCCESS)
            .then_some(answer)
    }

    /// A string answer; empty if there is none.
    pub fn text(&self, subject: Subject, question: u32) -> String {
        let answer = self.bytes(subject, question).unwrap_or_default();
        String::from_utf8_lossy(&answer).trim_end_matches('\0').into()
    }

    /// The queue that an event belongs to.
    pub fn queue_of(&self, event: usize) -> Option<usize> {
        self.word(cl!(clGetEventInfo), event, CL_EVENT_COMMAND_QUEUE)
    }

    /// The tracer may still hold events when the application closes the loader, and needs it then.
    pub fn keep_loader_loaded(&self) {
        static KEPT: AtomicUsize = AtomicUsize::new(0);
        let code = self.loader[cl!(clGetEventInfo)].real();
        if code == 0 || KEPT.swap(code, Ordering::Relaxed) == code {
            return;
        }
        // SAFETY: `dladdr` fills `found` when it succeeds, and nothing new is loaded.
        unsafe {
            let mut found = std::mem::zeroed();
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            if libc::dladdr(code as *const _, &mut found) != 0
                && libc::dlopen(found.dli_fname, flags).is_null()
            {
                libc::dlerror();
            }
        }
    }

    /// Adds an annotation to the trace.
    pub fn annotate(&self, annotation: &Annotation) {
        self.call.with_stream(|stream| stream.annotate(annotation, stream.now()));
    }
}

/// The handles in an answer.
pub fn handles(answer: &[u8]) -> impl Iterator<Item = usize> {
    answer.as_chunks().0.iter().map(|handle| usize::from_ne_bytes(*handle))
}

/// Answers one of the application's queries in the driver's place.
pub fn answer(args: Args, value: &[u8]) -> Option<usize> {
    let Encoding::Filled { capacity, filled } = args.kind(Type::Info)?.encoding else {
        return None;
    };
    let (room, out, length) = (args.get(capacity)?, args.get(Type::Info)?, args.get(filled)?);
    if out != 0 && room < value.len() {
        return Some(CL_INVALID_VALUE as usize);
    }
    // Where a pointer is wild, the driver gets to fault on it.
    for (address, bytes) in [(out, value), (length, &value.len().to_ne_bytes())] {
        if address != 0 {
            if !memory::is_readable(address, bytes.len()) {
                return None;
            }
            // SAFETY: the application passed this memory to be written.
            unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
        }
    }
    Some(CL_SUCCESS as usize)
}
