//! Safe forms of the `clGet…Info` functions.

use super::calls::{Dispatch, OpenCl};
use super::constants::*;
use super::handles::*;
use std::ptr::null_mut;

/// A driver that reports a longer answer than this is taken to be broken.
const MAX_ANSWER: usize = 256 << 20;

macro_rules! queries {
    ($($variant:ident($object:ty $(, $detail:ident: $ty:ty)?) => $function:ident;)*) => {
        /// A query function, with its arguments before `param_name`.
        #[derive(Clone, Copy)]
        #[allow(missing_docs)]
        pub enum Query {
            $($variant($object $(, $ty)?),)*
        }

        impl Query {
            /// The function's position in the table.
            #[inline]
            pub fn function(self) -> usize {
                match self { $(Self::$variant(..) => crate::cl!($function),)* }
            }

            /// The object's handle, and the device or the index that goes with it, or zero.
            #[inline]
            pub fn words(self) -> (usize, usize) {
                use super::calls::Argument;
                match self {
                    $(Self::$variant(object $(, $detail)?) => {
                        (object.raw(), [$($detail.to_word(),)? 0][0])
                    })*
                }
            }
        }

        impl<D: Dispatch> OpenCl<D> {
            /// # Safety
            /// `value` is null, or leads to `size` zeroed bytes. `size_ret` is null or writable.
            #[inline(always)]
            unsafe fn get_info(
                &self, query: Query, name: u32, size: usize, value: *mut u8, size_ret: *mut usize,
            ) -> Result<(), D::Error> {
                match query {
                    // SAFETY: the caller vouches for the pointers. Where the driver expects
                    // addresses in the answer, as for `CL_PROGRAM_BINARIES`, it finds null ones.
                    $(Query::$variant(object $(, $detail)?) => unsafe {
                        self.$function(object, $($detail,)? name, size, value, size_ret)
                    },)*
                }
            }
        }
    };
}

queries! {
    Platform(cl_platform_id) => clGetPlatformInfo;
    Device(cl_device_id) => clGetDeviceInfo;
    Context(cl_context) => clGetContextInfo;
    Queue(cl_command_queue) => clGetCommandQueueInfo;
    Mem(cl_mem) => clGetMemObjectInfo;
    Image(cl_mem) => clGetImageInfo;
    Sampler(cl_sampler) => clGetSamplerInfo;
    Program(cl_program) => clGetProgramInfo;
    Build(cl_program, device: cl_device_id) => clGetProgramBuildInfo;
    Kernel(cl_kernel) => clGetKernelInfo;
    KernelArg(cl_kernel, index: u32) => clGetKernelArgInfo;
    WorkGroup(cl_kernel, device: cl_device_id) => clGetKernelWorkGroupInfo;
    Event(cl_event) => clGetEventInfo;
    Profiling(cl_event) => clGetEventProfilingInfo;
}

/// The type of an answer of fixed size.
///
/// # Safety
/// Any bytes are a value of it, and its default is all zeros.
pub unsafe trait Plain: Default {}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        // SAFETY: it consists of integers, without padding.
        unsafe impl Plain for $ty {}
    )*};
}

plain!(i32, u32, u64, usize, [u32; 2]);

/// Methods for the answers that are handles. Each gives none for an error or a null handle.
macro_rules! relations {
    ($($method:ident($variant:ident($object:ty), $name:ident) -> $answer:ty;)*) => {$(
        #[doc = concat!("The answer to `", stringify!($name), "`.")]
        #[inline]
        pub fn $method(&self, object: $object) -> Option<$answer> {
            let raw = self.info(Query::$variant(object), $name).ok().filter(|&raw| raw != 0)?;
            // SAFETY: the answer has this type, and the object keeps it alive.
            Some(unsafe { <$answer>::from_raw(raw) })
        }
    )*};
}

impl<D: Dispatch> OpenCl<D> {
    /// An answer of fixed size.
    #[inline(always)]
    pub fn info<T: Plain>(&self, query: Query, name: u32) -> Result<T, D::Error> {
        let mut answer = T::default();
        // SAFETY: the answer has this size, is zeroed, and may hold any bytes.
        unsafe {
            self.get_info(query, name, size_of::<T>(), (&raw mut answer).cast(), null_mut())
        }?;
        Ok(answer)
    }

    /// An answer of any length.
    pub fn info_bytes(&self, query: Query, name: u32) -> Result<Vec<u8>, D::Error> {
        let mut length = 0;
        // SAFETY: the driver writes only the length.
        unsafe { self.get_info(query, name, 0, null_mut(), &mut length) }?;
        if length > MAX_ANSWER {
            return Err(D::failure(query.function(), CL_OUT_OF_HOST_MEMORY));
        }
        let mut answer = vec![0; length];
        if length > 0 {
            // SAFETY: the answer has that many zeroed bytes.
            unsafe { self.get_info(query, name, length, answer.as_mut_ptr(), null_mut()) }?;
        }
        Ok(answer)
    }

    /// An answer that is a string. It is empty if the query fails.
    pub fn info_text(&self, query: Query, name: u32) -> String {
        let answer = self.info_bytes(query, name).unwrap_or_default();
        String::from_utf8_lossy(&answer).trim_end_matches('\0').into()
    }

    relations! {
        device_platform(Device(cl_device_id), CL_DEVICE_PLATFORM) -> cl_platform_id;
        queue_context(Queue(cl_command_queue), CL_QUEUE_CONTEXT) -> cl_context;
        queue_device(Queue(cl_command_queue), CL_QUEUE_DEVICE) -> cl_device_id;
        mem_context(Mem(cl_mem), CL_MEM_CONTEXT) -> cl_context;
        mem_parent(Mem(cl_mem), CL_MEM_ASSOCIATED_MEMOBJECT) -> cl_mem;
        kernel_program(Kernel(cl_kernel), CL_KERNEL_PROGRAM) -> cl_program;
        event_queue(Event(cl_event), CL_EVENT_COMMAND_QUEUE) -> cl_command_queue;
    }

    /// The devices of a context. It is empty if the query fails.
    pub fn context_devices(&self, context: cl_context) -> Vec<cl_device_id> {
        self.device_list(Query::Context(context), CL_CONTEXT_DEVICES)
    }

    /// The devices of a program. It is empty if the query fails.
    pub fn program_devices(&self, program: cl_program) -> Vec<cl_device_id> {
        self.device_list(Query::Program(program), CL_PROGRAM_DEVICES)
    }

    fn device_list(&self, query: Query, name: u32) -> Vec<cl_device_id> {
        let answer = self.info_bytes(query, name).unwrap_or_default();
        // SAFETY: both callers ask for an array of devices, which their object keeps alive.
        let device = |raw: &[u8; _]| unsafe { cl_device_id::from_raw(usize::from_ne_bytes(*raw)) };
        answer.as_chunks().0.iter().map(device).collect()
    }
}
