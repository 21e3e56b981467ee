//! The tracer's own calls to a driver. They are not recorded, and the application cannot notice them.

use crate::binding::{Loader, call_untyped, dispatch};
use crate::session::OpenCall;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_event, cl_platform_id};
use collector::api::{Dispatch, FUNCTIONS, OpenCl, Status};
use collector::format::annotation::Annotation;
use collector::record::CancelGuard;
use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use collector::cl;

/// The OpenCL API, for use within one of the application's calls. A function that the driver lacks
/// fails with `CL_INVALID_OPERATION`.
pub struct Driver {
    pub call: OpenCall,
    pub loader: &'static Loader,
    api: OpenCl<Core>,
    _cancellation: CancelGuard,
}

/// Reaches the functions that the loader exports.
#[derive(Clone, Copy)]
pub struct Core {
    call: OpenCall,
    loader: &'static Loader,
    /// The driver is known to have the functions that will be called. Otherwise the dispatch table
    /// of each call's first argument is checked.
    has_functions: bool,
}

/// Reaches the functions that a platform hands out by name.
pub struct Extension<'a>(&'a Driver, Option<cl_platform_id>);

/// # Safety
/// `real` is zero, or the address of the function, and the arguments are valid for it.
#[inline(always)]
unsafe fn call_real<const N: usize>(
    call: OpenCall,
    function: usize,
    real: usize,
    args: [usize; N],
) -> Result<usize, Status> {
    match real {
        0 => Err(CL_INVALID_OPERATION),
        // SAFETY: the caller vouches for the address and the arguments.
        _ => Ok(call.as_own_call(function, real, || unsafe { call_untyped(real, args) })),
    }
}

impl Dispatch for Core {
    type Error = Status;

    #[inline(always)]
    unsafe fn dispatch<const N: usize>(
        &self,
        function: usize,
        args: [usize; N],
    ) -> Result<usize, Status> {
        if !self.has_functions && args.first().is_some_and(|&it| dispatch::lacks(it, function)) {
            return Err(CL_INVALID_OPERATION);
        }
        // SAFETY: a loader has each function at its position, and the caller vouches for the arguments.
        unsafe { call_real(self.call, function, self.loader[function].real(), args) }
    }

    fn failure(_: usize, status: Status) -> Status {
        status
    }
}

impl Dispatch for Extension<'_> {
    type Error = Status;

    unsafe fn dispatch<const N: usize>(
        &self,
        function: usize,
        args: [usize; N],
    ) -> Result<usize, Status> {
        let (Self(driver, Some(platform)), Ok(name)) =
            (self, CString::new(FUNCTIONS[function].name))
        else {
            return Err(CL_INVALID_OPERATION);
        };
        // SAFETY: the name ends with NUL, the platform gives the function of that name or null, and
        // the caller vouches for the arguments.
        unsafe {
            let real = driver.clGetExtensionFunctionAddressForPlatform(*platform, name.as_ptr())?;
            call_real(driver.call, function, real.expose_provenance(), args)
        }
    }

    fn failure(_: usize, status: Status) -> Status {
        status
    }
}

impl std::ops::Deref for Driver {
    type Target = OpenCl<Core>;

    fn deref(&self) -> &Self::Target {
        &self.api
    }
}

impl Driver {
    pub fn new(call: OpenCall, loader: &'static Loader) -> Self {
        Self::for_events(call, loader, false)
    }

    /// Whether the driver of a queue has every function that the tracer calls on events.
    pub fn handles_events(queue: cl_command_queue) -> bool {
        [cl!(clGetEventInfo), cl!(clGetEventProfilingInfo), cl!(clRetainEvent), cl!(clReleaseEvent)]
            .into_iter()
            .all(|function| !dispatch::lacks(queue.raw(), function))
    }

    /// A driver for calls on events alone, with the answer of [`Self::handles_events`]. That saves
    /// checking each event's dispatch table, which takes a system call if the event lies on a new page.
    pub fn for_events(call: OpenCall, loader: &'static Loader, has_functions: bool) -> Self {
        let api = OpenCl(Core { call, loader, has_functions });
        Self { call, loader, api, _cancellation: CancelGuard::begin() }
    }

    /// The extension functions of a platform. Without a platform, each of them fails.
    pub fn extension(&self, platform: Option<cl_platform_id>) -> OpenCl<Extension<'_>> {
        OpenCl(Extension(self, platform))
    }

    pub fn queue_platform(&self, queue: cl_command_queue) -> Option<cl_platform_id> {
        self.device_platform(self.queue_device(queue)?)
    }

    /// `clWaitForEvents` for one event. Its first argument is no object, so the check is made here.
    pub fn wait_for(&self, event: cl_event) -> Result<(), Status> {
        if dispatch::lacks(event.raw(), cl!(clWaitForEvents)) {
            return Err(CL_INVALID_OPERATION);
        }
        // SAFETY: the list has one event.
        unsafe { OpenCl(Core { has_functions: true, ..self.api.0 }).clWaitForEvents(1, &event) }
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
