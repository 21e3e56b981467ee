//! The table of functions that each object of an ICD points to, and that layers exchange.

use crate::memory;
use collector::api::constants::CL_ICD2_TAG_KHR;
use collector::api::{self, COUNT};
use once_cell::race::OnceBox;

/// The order of the functions in an ICD's dispatch table. A dash is one that only Windows has.
const ORDER: &str = "\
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

pub const LENGTH: usize = 150;

/// Each entry's position in the API table.
pub fn functions() -> impl Iterator<Item = Option<usize>> {
    ORDER.split_whitespace().map(|name| api::position(name.as_bytes()))
}

/// Whether the loader would jump to address zero on a call of `function` with this object.
pub fn lacks(object: usize, function: usize) -> bool {
    static ENTRIES: OnceBox<[usize; COUNT]> = OnceBox::new();
    let entries = ENTRIES.get_or_init(|| {
        let mut entries = Box::new([0; COUNT]);
        let known =
            functions().enumerate().filter_map(|(entry, function)| Some((entry, function?)));
        known.for_each(|(entry, function)| entries[function] = entry);
        entries
    });
    let entry = |index: usize| {
        memory::written((memory::written(object, 8)? as usize).checked_add(8 * index)?, 8)
    };
    // Every ICD has `clGetPlatformInfo`. An object without it is not an ICD's, and tells nothing.
    entry(entries[function]) == Some(0)
        && entry(0) != Some(CL_ICD2_TAG_KHR)
        && entry(1).is_some_and(|info| info != 0)
}
