//! Contexts.

functions! {
    #[since(1, 0)]
    fn clCreateContext(
        properties: Properties, num_devices: Uint, devices: Array(Device, num_devices),
        pfn_notify: Callback, user_data: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Context);

    #[since(1, 0)]
    fn clCreateContextFromType(
        properties: Properties, device_type: DeviceType, pfn_notify: Callback, user_data: Pointer,
        errcode_ret: ErrorCode,
    ) -> Created(Context);

    #[since(1, 0)]
    fn clRetainContext(context: Retains(Context)) -> Status;

    #[since(1, 0)]
    fn clReleaseContext(context: Releases(Context)) -> Status;

    #[since(1, 0)]
    fn clGetContextInfo(
        context: Context, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Context);

    #[since(3, 0)]
    fn clSetContextDestructorCallback(
        context: Context, pfn_notify: Callback, user_data: Pointer,
    ) -> Status;

    #[extension("cl_khr_terminate_context")]
    fn clTerminateContextKHR(context: Context) -> Status;

    #[extension("cl_qcom_perf_hint")]
    fn clSetPerfHintQCOM(context: Context, perf_hint: Enum) -> Status;
}
