//! Intel's fixed-function accelerators.

functions! {
    #[extension("cl_intel_accelerator")]
    fn clCreateAcceleratorINTEL(
        context: Context, accelerator_type: Uint, descriptor_size: Size,
        descriptor: Bytes(descriptor_size), errcode_ret: ErrorCode,
    ) -> Created(Accelerator);

    #[extension("cl_intel_accelerator")]
    fn clGetAcceleratorInfoINTEL(
        accelerator: Accelerator, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_intel_accelerator")]
    fn clRetainAcceleratorINTEL(accelerator: Retains(Accelerator)) -> Status;

    #[extension("cl_intel_accelerator")]
    fn clReleaseAcceleratorINTEL(accelerator: Releases(Accelerator)) -> Status;
}
