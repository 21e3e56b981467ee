//! Intel's unified shared memory.

functions! {
    #[extension("cl_intel_unified_shared_memory")]
    fn clHostMemAllocINTEL(
        context: Context, properties: Properties, size: Size, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation;

    #[extension("cl_intel_unified_shared_memory")]
    fn clDeviceMemAllocINTEL(
        context: Context, device: Device, properties: Properties, size: Size, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation;

    #[extension("cl_intel_unified_shared_memory")]
    fn clSharedMemAllocINTEL(
        context: Context, device: Device, properties: Properties, size: Size, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation;

    #[extension("cl_intel_unified_shared_memory")]
    fn clMemFreeINTEL(context: Context, ptr: Releases(Pointer)) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clMemBlockingFreeINTEL(context: Context, ptr: Releases(Pointer)) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clGetMemAllocInfoINTEL(
        context: Context, ptr: Pointer, param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clSetKernelArgMemPointerINTEL(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemsetINTEL(
        command_queue: Queue, dst_ptr: Writes(Pointer), value: Int, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemFillINTEL(
        command_queue: Queue, dst_ptr: Writes(Pointer), pattern: Bytes(pattern_size),
        pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemcpyINTEL(
        command_queue: Queue, blocking: Blocking, dst_ptr: Writes(Pointer), src_ptr: Reads(Pointer),
        size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMigrateMemINTEL(
        command_queue: Queue, ptr: Pointer, size: Size, flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemAdviseINTEL(
        command_queue: Queue, ptr: Pointer, size: Size, advice: Uint,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;
}
