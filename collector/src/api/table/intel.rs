//! The functions that Intel's GPU driver offers outside the Khronos registry.

functions! {
    #[extension("intel")]
    fn clEnqueueNDCountKernelINTEL(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: GlobalOffset(Array(Size, work_dim)),
        work_group_count: GroupCount(Array(Size, work_dim)),
        local_work_size: LocalSize(Array(Size, work_dim)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Launch, "CL_COMMAND_NDRANGE_KERNEL");

    #[extension("intel")]
    fn clGetKernelMaxConcurrentWorkGroupCountINTEL(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: Array(Size, work_dim), local_work_size: Array(Size, work_dim),
        suggested_work_group_count: Out(Size),
    ) -> Status;

    #[extension("intel")]
    fn clGetKernelSuggestedLocalWorkSizeINTEL(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: Array(Size, work_dim), global_work_size: Array(Size, work_dim),
        suggested_local_work_size: OutArray(Size, work_dim),
    ) -> Status;

    #[extension("intel")]
    fn clGetDeviceFunctionPointerINTEL(
        device: Device, program: Program, function_name: Text, function_pointer_ret: Out(Pointer),
    ) -> Status;

    #[extension("intel")]
    fn clGetDeviceGlobalVariablePointerINTEL(
        device: Device, program: Program, global_variable_name: Text,
        global_variable_size_ret: Out(Size), global_variable_pointer_ret: Out(Pointer),
    ) -> Status;

    #[extension("intel")]
    fn clCreateImageWithPropertiesINTEL(
        context: Context, properties: Properties, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("intel")]
    fn clCreatePerfCountersCommandQueueINTEL(
        context: Context, device: Device, properties: QueueFlags, configuration: Uint,
        errcode_ret: ErrorCode,
    ) -> Created(Queue) => CreateProfilingQueue;

    #[extension("intel")]
    fn clSetPerformanceConfigurationINTEL(
        device: Device, count: Uint, offsets: Pointer, values: Pointer,
    ) -> Status;

    #[extension("intel")]
    fn clAddCommentINTEL(device: Device, comment: Text) -> Status;

    #[extension("intel")]
    fn clEnqueueVerifyMemoryINTEL(
        command_queue: Queue, allocation_ptr: Pointer, expected_data: Pointer,
        size_of_comparison: Size, comparison_mode: Uint,
    ) -> Status => EnqueueOther;

    #[extension("intel")]
    fn clCreateTracingHandleINTEL(
        device: Device, callback: Callback, user_data: Pointer, handle: Out(Pointer),
    ) -> Status;

    #[extension("intel")]
    fn clSetTracingPointINTEL(handle: Pointer, function_id: Uint, enable: Bool) -> Status;

    #[extension("intel")]
    fn clDestroyTracingHandleINTEL(handle: Pointer) -> Status;

    #[extension("intel")]
    fn clEnableTracingINTEL(handle: Pointer) -> Status;

    #[extension("intel")]
    fn clDisableTracingINTEL(handle: Pointer) -> Status;

    #[extension("intel")]
    fn clGetTracingStateINTEL(handle: Pointer, enable: Out(Bool)) -> Status;
}
