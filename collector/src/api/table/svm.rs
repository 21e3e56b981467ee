//! Shared virtual memory.

functions! {
    #[since(2, 0)]
    fn clSVMAlloc(context: Context, flags: MemFlags, size: Size, alignment: Uint) -> Allocation;

    #[since(2, 0)]
    fn clSVMFree(context: Context, svm_pointer: Releases(Pointer)) -> Nothing;

    #[since(2, 0)]
    fn clSetKernelArgSVMPointer(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Status;

    #[since(2, 0)]
    fn clEnqueueSVMFree(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Array(Pointer, num_svm_pointers), pfn_free_func: Callback, user_data: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(2, 0)]
    fn clEnqueueSVMMemcpy(
        command_queue: Queue, blocking_copy: Blocking, dst_ptr: Writes(Pointer),
        src_ptr: Reads(Pointer), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(2, 0)]
    fn clEnqueueSVMMemFill(
        command_queue: Queue, svm_ptr: Writes(Pointer), pattern: Bytes(pattern_size),
        pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(2, 0)]
    fn clEnqueueSVMMap(
        command_queue: Queue, blocking_map: Blocking, flags: MapFlags, svm_ptr: Pointer, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(2, 0)]
    fn clEnqueueSVMUnmap(
        command_queue: Queue, svm_ptr: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(2, 1)]
    fn clEnqueueSVMMigrateMem(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Array(Pointer, num_svm_pointers), sizes: Array(Size, num_svm_pointers),
        flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSVMAllocARM(context: Context, flags: MemFlags, size: Size, alignment: Uint) -> Allocation;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSVMFreeARM(context: Context, svm_pointer: Releases(Pointer)) -> Nothing;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMFreeARM(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Array(Pointer, num_svm_pointers), pfn_free_func: Callback, user_data: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMemcpyARM(
        command_queue: Queue, blocking_copy: Blocking, dst_ptr: Writes(Pointer),
        src_ptr: Reads(Pointer), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMemFillARM(
        command_queue: Queue, svm_ptr: Writes(Pointer), pattern: Bytes(pattern_size),
        pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMapARM(
        command_queue: Queue, blocking_map: Blocking, flags: MapFlags, svm_ptr: Pointer, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMUnmapARM(
        command_queue: Queue, svm_ptr: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSetKernelArgSVMPointerARM(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Status;

    #[extension("cl_khr_unified_svm")]
    fn clSVMAllocWithPropertiesKHR(
        context: Context, properties: Properties, svm_type_index: Uint, size: Size,
        errcode_ret: ErrorCode,
    ) -> Allocation;

    #[extension("cl_khr_unified_svm")]
    fn clSVMFreeWithPropertiesKHR(
        context: Context, properties: Properties, flags: Bits, ptr: Releases(Pointer),
    ) -> Status;

    #[extension("cl_khr_unified_svm")]
    fn clGetSVMPointerInfoKHR(
        context: Context, device: Device, ptr: Pointer, param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_unified_svm")]
    fn clGetSVMSuggestedTypeIndexKHR(
        context: Context, required_capabilities: Bits, desired_capabilities: Bits,
        properties: Properties, size: Size, suggested_svm_type_index: Out(Uint),
    ) -> Status;
}
