//! The handles of OpenCL's objects, a type for each kind of object.
#![allow(non_camel_case_types)]

use super::types::Type;

/// What all handles have in common, for generic code.
pub trait Handle: Copy {
    /// The type that the API table gives to parameters of this kind.
    const TYPE: Type;

    /// The handle with this value.
    ///
    /// # Safety
    /// As for [`cl_event::from_raw`].
    unsafe fn wrap(raw: usize) -> Self;

    /// Its value.
    fn word(self) -> usize;
}

macro_rules! handles {
    ($($ty:ident: $name:ident,)*) => {$(
        /// A handle that may be passed to the driver that made it. The default is null.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $name(usize);

        impl $name {
            /// The handle with this value.
            ///
            /// # Safety
            /// Safe queries pass a handle to the driver. So whenever this one is used, it is null,
            /// or its object is alive, or the application is passing it to the driver as well.
            #[inline(always)]
            pub const unsafe fn from_raw(raw: usize) -> Self {
                Self(raw)
            }

            /// Its value.
            #[inline(always)]
            pub const fn raw(self) -> usize {
                self.0
            }
        }

        impl Handle for $name {
            const TYPE: Type = Type::$ty;

            #[inline(always)]
            unsafe fn wrap(raw: usize) -> Self {
                Self(raw)
            }

            #[inline(always)]
            fn word(self) -> usize {
                self.0
            }
        }
    )*

        /// The handles under the names that the table uses.
        pub(super) mod by_type {
            $(pub type $ty = super::$name;)*
        }
    };
}

handles! {
    Platform: cl_platform_id,
    Device: cl_device_id,
    Context: cl_context,
    Queue: cl_command_queue,
    Mem: cl_mem,
    Sampler: cl_sampler,
    Program: cl_program,
    Kernel: cl_kernel,
    Event: cl_event,
    Semaphore: cl_semaphore_khr,
    CommandBuffer: cl_command_buffer_khr,
    MutableCommand: cl_mutable_command_khr,
    Accelerator: cl_accelerator_intel,
    PerfCounter: cl_perfcounter_amd,
    ThreadTrace: cl_threadtrace_amd,
}
