//! Says which functions device timing takes part in.

use super::enqueue::Enqueue;
use collector::api::{self, FUNCTIONS};

/// What a function means to device timing.
#[derive(Clone, Copy)]
pub enum Hook {
    Enqueue(Enqueue),
    Finish,
    WaitForEvents,
    ListDevices,
    /// With the position of `pfn_notify`.
    CreateContext {
        notify: usize,
    },
    RetainQueue,
    ReleaseQueue,
    ReleaseContext,
    SetContextCallback,
    /// The driver is torn down, with its events.
    UnloadPlatform,
    CreateQueue {
        takes_list: bool,
    },
    /// It fails unless the application asks for profiling itself.
    CreateProfilingQueue,
    SetQueueProperty,
    QueueInfo,
    ContextInfo,
    EventInfo,
    ProfilingInfo,
    /// With the positions of `options` and `pfn_notify`.
    Build {
        options: usize,
        notify: usize,
        links: bool,
    },
    BuildInfo,
    CreateKernel,
    CreateKernels,
}

const BY_NAME: &[(&str, Hook)] = &[
    ("clFinish", Hook::Finish),
    ("clWaitForEvents", Hook::WaitForEvents),
    ("clGetDeviceIDs", Hook::ListDevices),
    ("clCreateContext", Hook::CreateContext { notify: 3 }),
    ("clCreateContextFromType", Hook::CreateContext { notify: 2 }),
    ("clRetainCommandQueue", Hook::RetainQueue),
    ("clReleaseCommandQueue", Hook::ReleaseQueue),
    ("clReleaseContext", Hook::ReleaseContext),
    ("clUnloadPlatformAMD", Hook::UnloadPlatform),
    ("clSetContextDestructorCallback", Hook::SetContextCallback),
    ("clCreateCommandQueue", Hook::CreateQueue { takes_list: false }),
    ("clCreateCommandQueueWithProperties", Hook::CreateQueue { takes_list: true }),
    ("clCreateCommandQueueWithPropertiesKHR", Hook::CreateQueue { takes_list: true }),
    ("clCreatePerfCountersCommandQueueINTEL", Hook::CreateProfilingQueue),
    ("clSetCommandQueueProperty", Hook::SetQueueProperty),
    ("clGetCommandQueueInfo", Hook::QueueInfo),
    ("clGetContextInfo", Hook::ContextInfo),
    ("clGetEventInfo", Hook::EventInfo),
    ("clGetEventProfilingInfo", Hook::ProfilingInfo),
    ("clBuildProgram", Hook::Build { options: 3, notify: 4, links: false }),
    ("clCompileProgram", Hook::Build { options: 3, notify: 7, links: false }),
    ("clLinkProgram", Hook::Build { options: 3, notify: 6, links: true }),
    ("clGetProgramBuildInfo", Hook::BuildInfo),
    ("clCreateKernel", Hook::CreateKernel),
    ("clCloneKernel", Hook::CreateKernel),
    ("clCreateKernelsInProgram", Hook::CreateKernels),
];

impl Hook {
    /// The hook of the function at this position in the table.
    pub const fn of(function: usize) -> Option<Self> {
        let name = FUNCTIONS[function].name.as_bytes();
        if matches!(name.split_at_checked(9), Some((start, _)) if api::same(start, b"clEnqueue")) {
            return Some(Self::Enqueue(Enqueue::of(&FUNCTIONS[function])));
        }
        let mut index = 0;
        while index < BY_NAME.len() {
            if api::same(BY_NAME[index].0.as_bytes(), name) {
                return Some(BY_NAME[index].1);
            }
            index += 1;
        }
        None
    }
}
