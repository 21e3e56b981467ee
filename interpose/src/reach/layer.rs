//! Lets a loader use the library as a layer, through `OPENCL_LAYERS`.

use super::symbols::Symbols;
use super::{arrival, module};
use crate::entry::binding;
use collector::api;
use std::sync::atomic::{AtomicUsize, Ordering};

const CL_SUCCESS: i32 = 0;
const CL_OUT_OF_HOST_MEMORY: i32 = -6;
const CL_INVALID_VALUE: i32 = -30;
const CL_LAYER_API_VERSION: u32 = 0x4240;
const CL_LAYER_NAME: u32 = 0x4241;
const CL_LAYER_API_VERSION_100: u32 = 100;

/// The order of the functions in an ICD's dispatch table. A dash is one that only Windows has.
const DISPATCH_ORDER: &str = "\
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext \
    clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo \
    clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo \
    clSetCommandQueueProperty clCreateBuffer clCreateImage2D clCreateImage3D clRetainMemObject \
    clReleaseMemObject clGetSupportedImageFormats clGetMemObjectInfo clGetImageInfo \
    clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateProgramWithSource \
    clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram clUnloadCompiler \
    clGetProgramInfo clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram \
    clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo clGetKernelWorkGroupInfo \
    clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clFlush \
    clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadImage \
    clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage \
    clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel \
    clEnqueueTask clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier \
    clGetExtensionFunctionAddress clCreateFromGLBuffer clCreateFromGLTexture2D \
    clCreateFromGLTexture3D clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo \
    clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR - - - - - - \
    clSetEventCallback clCreateSubBuffer clSetMemObjectDestructorCallback clCreateUserEvent \
    clSetUserEventStatus clEnqueueReadBufferRect clEnqueueWriteBufferRect \
    clEnqueueCopyBufferRect clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT \
    clCreateEventFromGLsyncKHR clCreateSubDevices clRetainDevice clReleaseDevice clCreateImage \
    clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram clUnloadPlatformCompiler \
    clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects \
    clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList \
    clGetExtensionFunctionAddressForPlatform clCreateFromGLTexture - - - - - - - - - - \
    clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR \
    clCreateEventFromEGLSyncKHR clCreateCommandQueueWithProperties clCreatePipe clGetPipeInfo \
    clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap \
    clEnqueueSVMUnmap clCreateSamplerWithProperties clSetKernelArgSVMPointer clSetKernelExecInfo \
    clGetKernelSubGroupInfoKHR clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem \
    clGetDeviceAndHostTimer clGetHostTimer clGetKernelSubGroupInfo \
    clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback \
    clSetProgramSpecializationConstant clCreateBufferWithProperties clCreateImageWithProperties \
    clSetContextDestructorCallback clGetKernelSuggestedLocalWorkSize";

const DISPATCH_LENGTH: usize = 150;

/// The tables that loaders were given. Loaders copy them, and a process has few.
static TABLES: [[AtomicUsize; DISPATCH_LENGTH]; 8] =
    [const { [const { AtomicUsize::new(0) }; DISPATCH_LENGTH] }; 8];
static NEXT_TABLE: AtomicUsize = AtomicUsize::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    param_name: u32,
    param_value_size: usize,
    param_value: *mut u8,
    param_value_size_ret: Option<&mut usize>,
) -> i32 {
    let answer: &[u8] = match param_name {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => b"cltrace\0",
        _ => return CL_INVALID_VALUE,
    };
    if !param_value.is_null() {
        if param_value_size < answer.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: the loader gave room for that many bytes.
        unsafe { param_value.copy_from_nonoverlapping(answer.as_ptr(), answer.len()) };
    }
    if let Some(size) = param_value_size_ret {
        *size = answer.len();
    }
    CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    num_entries: u32,
    target_dispatch: *const usize,
    num_entries_ret: Option<&mut u32>,
    layer_dispatch_ret: Option<&mut *const AtomicUsize>,
) -> i32 {
    let (Some(count), Some(table), false) =
        (num_entries_ret, layer_dispatch_ret, target_dispatch.is_null())
    else {
        return CL_INVALID_VALUE;
    };
    // SAFETY: the loader's table has that many entries.
    let target = unsafe { std::slice::from_raw_parts(target_dispatch, num_entries as usize) };
    let Some(ours) = crate::contain(|| dispatch_to(target)) else { return CL_OUT_OF_HOST_MEMORY };
    (*count, *table) = (ours.len() as u32, ours.as_ptr());
    CL_SUCCESS
}

/// Newer loaders reject a layer without this function and the next.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    num_entries: u32,
    target_dispatch: *const usize,
    num_entries_ret: Option<&mut u32>,
    layer_dispatch_ret: Option<&mut *const AtomicUsize>,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the arguments mean the same.
    unsafe { clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret) }
}

#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    CL_SUCCESS
}

/// A table of thunks that lead to the functions of `target`.
fn dispatch_to(target: &[usize]) -> Option<&'static [AtomicUsize]> {
    // Another copy that came first is in front of the loader, and records these calls there.
    let mut is_second = false;
    module::visit_until(|module| {
        is_second = !module.is_self() && arrival::is_a_copy(&Symbols::of(module));
        is_second || module.is_self()
    });
    let bindings = binding::for_loader(target.as_ptr().addr() as u64)?;
    let table = &TABLES[NEXT_TABLE.fetch_add(1, Ordering::Relaxed) % TABLES.len()];
    for ((name, &real), entry) in DISPATCH_ORDER.split_whitespace().zip(target).zip(table) {
        let function = api::position(name.as_bytes()).filter(|_| real != 0 && !is_second);
        let thunk = function.map(|function| {
            bindings[function].set(function, real, bindings);
            bindings[function].thunk()
        });
        entry.store(thunk.unwrap_or(real), Ordering::Relaxed);
    }
    Some(&table[..target.len().min(DISPATCH_LENGTH)])
}
