//! Intel's unified shared memory.

functions! {
    #[extension("cl_intel_unified_shared_memory")]
    fn clHostMemAllocINTEL(
        context: Context, properties: Properties, size: NewSize, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation => Allocate(Placement::Host);

    #[extension("cl_intel_unified_shared_memory")]
    fn clDeviceMemAllocINTEL(
        context: Context, device: Device, properties: Properties, size: NewSize, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation => Allocate(Placement::Device);

    #[extension("cl_intel_unified_shared_memory")]
    fn clSharedMemAllocINTEL(
        context: Context, device: Device, properties: Properties, size: NewSize, alignment: Uint,
        errcode_ret: ErrorCode,
    ) -> Allocation => Allocate(Placement::Shared);

    #[extension("cl_intel_unified_shared_memory")]
    fn clMemFreeINTEL(context: Context, ptr: Releases(SharedPointer)) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clMemBlockingFreeINTEL(context: Context, ptr: ReleasesAfterUse(SharedPointer)) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clGetMemAllocInfoINTEL(
        context: Context, ptr: Pointer, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_intel_unified_shared_memory")]
    fn clSetKernelArgMemPointerINTEL(
        kernel: Kernel, arg_index: Index, arg_value: Value(SharedPointer),
    ) -> Status => SetArgument;

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemsetINTEL(
        command_queue: Queue, dst_ptr: Writes(SharedPointer, First(size)), value: Int, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_MEMFILL_INTEL");

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemFillINTEL(
        command_queue: Queue, dst_ptr: Writes(SharedPointer, First(size)),
        pattern: Pattern(Bytes(pattern_size)), pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_MEMFILL_INTEL");

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemcpyINTEL(
        command_queue: Queue, blocking: Blocking, dst_ptr: Writes(Pointer, First(size)),
        src_ptr: Reads(Pointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_MEMCPY_INTEL");

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMigrateMemINTEL(
        command_queue: Queue, ptr: Migrates(SharedPointer, First(size)), size: Size,
        flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Migrate, "CL_COMMAND_MIGRATEMEM_INTEL");

    #[extension("cl_intel_unified_shared_memory")]
    fn clEnqueueMemAdviseINTEL(
        command_queue: Queue, ptr: SharedPointer, size: Size, advice: Uint,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;
}
