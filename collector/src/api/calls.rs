//! Derives a typed call from each entry of the table.

use super::handles::{Handle, cl_mem};
use super::status::Status;

/// Finds the functions of a driver, and calls them. The library and `cltrace` each implement it.
pub trait Dispatch {
    /// Why a call failed.
    type Error;

    /// Calls the function at this position in the table. It fails only if the driver lacks the function.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    unsafe fn dispatch<const N: usize>(
        &self,
        function: usize,
        args: [usize; N],
    ) -> Result<usize, Self::Error>;

    /// The error of a function that has reported `status`.
    fn failure(function: usize, status: Status) -> Self::Error;
}

/// The OpenCL API: a method for each function of the table, except those whose signature depends on
/// a revision. A method has the function's parameters except `errcode_ret`, and returns a `Result`.
///
/// # Safety
/// The methods are as unsafe as the C functions. Each pointer must lead to as much memory as the
/// specification requires, until the command has ended. A release must give up a reference that the
/// caller owns, and after the last release the handle must not be used.
///
/// # Examples
/// ```
/// # use cltrace_collector::api::{Dispatch, OpenCl, handles::*};
/// fn run(cl: &OpenCl<impl Dispatch>, queue: cl_command_queue, kernel: cl_kernel) {
///     let _ = unsafe { cl.clEnqueueTask(queue, kernel, 0, std::ptr::null(), std::ptr::null_mut()) };
/// }
/// ```
/// With the handles swapped, that does not compile:
/// ```compile_fail,E0308
/// # use cltrace_collector::api::{Dispatch, OpenCl, handles::*};
/// fn run(cl: &OpenCl<impl Dispatch>, queue: cl_command_queue, kernel: cl_kernel) {
///     let _ = unsafe { cl.clEnqueueTask(kernel, queue, 0, std::ptr::null(), std::ptr::null_mut()) };
/// }
/// ```
#[derive(Clone, Copy)]
pub struct OpenCl<D>(pub D);

impl<D: Dispatch> OpenCl<D> {
    #[inline(always)]
    pub(super) fn check(function: usize, code: i32) -> Result<(), D::Error> {
        if code == 0 { Ok(()) } else { Err(D::failure(function, Status::from_code(code))) }
    }
}

/// An argument, as a register holds it.
pub(super) trait Argument {
    fn to_word(self) -> usize;
}

/// A result, from the register that held it.
pub(super) trait Returned {
    /// # Safety
    /// A driver's function has just returned `word` as this type.
    unsafe fn from_word(word: usize) -> Self;
}

macro_rules! arguments {
    ($([$($generics:tt)*] $ty:ty: $convert:expr;)*) => {$(
        impl<$($generics)*> Argument for $ty {
            #[inline(always)]
            fn to_word(self) -> usize {
                $convert(self)
            }
        }
    )*};
}

arguments! {
    [] bool: usize::from;
    [] i32: |it| it as usize;
    [] u32: |it| it as usize;
    [] u64: |it| it as usize;
    [] usize: usize::from;
    [T] *const T: Self::expose_provenance;
    [T] *mut T: Self::expose_provenance;
    [H: Handle] H: H::word;
}

impl<H: Handle> Returned for H {
    unsafe fn from_word(word: usize) -> Self {
        // SAFETY: the driver has just made the object.
        unsafe { H::wrap(word) }
    }
}

impl<T> Returned for *mut T {
    unsafe fn from_word(word: usize) -> Self {
        std::ptr::with_exposed_provenance_mut(word)
    }
}

impl Returned for () {
    unsafe fn from_word(_: usize) {}
}

/// The shape of a new image.
#[derive(Clone, Copy, Default)]
#[repr(C)]
#[allow(missing_docs, non_camel_case_types)]
pub struct cl_image_desc {
    pub image_type: u32,
    pub image_width: usize,
    pub image_height: usize,
    pub image_depth: usize,
    pub image_array_size: usize,
    pub image_row_pitch: usize,
    pub image_slice_pitch: usize,
    pub num_mip_levels: u32,
    pub num_samples: u32,
    pub mem_object: cl_mem,
}

/// The Rust type for each word of the table that takes no arguments.
pub(super) mod rust {
    pub use crate::api::handles::by_type::*;
    use std::ffi::{c_char, c_void};

    macro_rules! aliases {
        ($($($word:ident)+ = $ty:ty;)*) => { $($(pub type $word = $ty;)+)* };
    }

    aliases! {
        Buffer Image Pipe = Mem;
        Int ExecutionStatus = i32;
        Uint Enum GlEnum LoaderQuery Index PacketSize PacketCount = u32;
        Ulong Bits DeviceType MemFlags MapFlags MigrationFlags QueueFlags = u64;
        Size NewSize Width Height Depth RowPitch SlicePitch = usize;
        Bool Blocking BlockingWrite = bool;
        Byte Info KernelArg = u8;
        Pointer SharedPointer MappedAddress HostMemory Allocation Mapping EntryPoint = *mut c_void;
        Callback = *const c_void;
        Text Name Options = *const c_char;
        Properties = *const u64;
        Triple = *const [usize; 3];
        NewEvent = *mut Event;
        Color = [u32; 4];
        BufferRegion = [usize; 2];
        ImageFormat = [u32; 2];
        ImageDesc = super::cl_image_desc;
        VaImageFormat = c_void;
        Nothing = ();
    }
}

/// The Rust type of a parameter or a result, from its kind in the table.
macro_rules! rust_type {
    ($word:ident) => { crate::api::calls::rust::$word };
    (One($element:ident)) => { *const rust_type!($element) };
    (Fixed($element:ident, $count:literal)) => { *const [rust_type!($element); $count] };
    (Array($element:ident, $count:ident)) => { *const rust_type!($element) };
    (Bytes($count:ident)) => { *const u8 };
    (WaitList($count:ident)) => { *const rust_type!(Event) };
    (Texts($count:ident)) => { *const rust_type!(Text) };
    (Sources($count:ident, $lengths:ident)) => { *const *const u8 };
    (Binaries($count:ident, $lengths:ident)) => { *const *const u8 };
    (Structs($element:ident, $count:ident)) => { *const *const std::ffi::c_void };
    (Out(Bool)) => { *mut u32 };
    (Out($element:ident)) => { *mut rust_type!($element) };
    (OutArray($element:ident, $count:ident)) => { *mut rust_type!($element) };
    (Filled($element:ident, $capacity:ident, $filled:ident)) => { *mut rust_type!($element) };
    (Statuses($count:ident)) => { *mut i32 };
    (Reads(Pointer, $($region:tt)*)) => { *const std::ffi::c_void };
    // A role does not change the type.
    ($role:ident($kind:ident $(($($of:tt)*))? $(, $($region:tt)*)?)) => {
        rust_type!($kind $(($($of)*))?)
    };
}

/// One method of [`OpenCl`]. It moves parameters from the second list to the first, to see whether
/// the last is `errcode_ret`.
macro_rules! typed_call {
    (revised $($rest:tt)*) => {};
    ($origin:ident $name:ident [$($param:ident: [$($kind:tt)*])*] [] [Status]) => {
        #[inline(always)]
        pub unsafe fn $name(&self, $($param: rust_type!($($kind)*)),*) -> Result<(), D::Error> {
            let (function, code) = typed_call!(@call self $name $($param)*);
            Self::check(function, code as i32)
        }
    };
    (
        $origin:ident $name:ident [$($param:ident: [$($kind:tt)*])*]
        [$(errcode_ret: [$code:ident])?] [$($result:tt)*]
    ) => {
        #[inline(always)]
        pub unsafe fn $name(
            &self, $($param: rust_type!($($kind)*)),*
        ) -> Result<rust_type!($($result)*), D::Error> {
            // A driver that does not write the code has not succeeded.
            $(let mut $code = crate::api::Status::CL_INVALID_OPERATION.code();)?
            let (_function, word) = typed_call!(@call self $name $($param)* $((&raw mut $code))?);
            $(Self::check(_function, $code)?;)?
            // SAFETY: the table says that the function returns this type.
            Ok(unsafe { crate::api::calls::Returned::from_word(word) })
        }
    };
    ($origin:ident $name:ident [$($seen:tt)*] [$param:ident: $kind:tt $($rest:tt)*] $result:tt) => {
        typed_call!($origin $name [$($seen)* $param: $kind] [$($rest)*] $result);
    };
    (@call $self:ident $name:ident $($argument:tt)*) => {{
        // Unlike `cl!`, this searches the table only for the methods that are used.
        let function = const { crate::api::id(stringify!($name)) };
        #[allow(unused_parens)]
        let args = [$(crate::api::calls::Argument::to_word($argument)),*];
        // SAFETY: the caller of the method vouches for the arguments.
        (function, unsafe { $self.0.dispatch(function, args) }?)
    }};
}
