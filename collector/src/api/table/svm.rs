//! Shared virtual memory.

functions! {
    #[since(2, 0)]
    fn clSVMAlloc(
        context: Context, flags: MemFlags, size: NewSize, alignment: Uint,
    ) -> Allocation => Allocate(Placement::Svm);

    #[since(2, 0)]
    fn clSVMFree(context: Context, svm_pointer: Releases(SharedPointer)) -> Nothing;

    #[since(2, 0)]
    fn clSetKernelArgSVMPointer(
        kernel: Kernel, arg_index: Index, arg_value: Value(SharedPointer),
    ) -> Status => SetArgument;

    #[since(2, 0)]
    fn clEnqueueSVMFree(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Frees(Array(SharedPointer, num_svm_pointers)), pfn_free_func: Callback,
        user_data: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_SVM_FREE");

    #[since(2, 0)]
    fn clEnqueueSVMMemcpy(
        command_queue: Queue, blocking_copy: Blocking, dst_ptr: Writes(Pointer, First(size)),
        src_ptr: Reads(Pointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_SVM_MEMCPY");

    #[since(2, 0)]
    fn clEnqueueSVMMemFill(
        command_queue: Queue, svm_ptr: Writes(SharedPointer, First(size)),
        pattern: Pattern(Bytes(pattern_size)), pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_SVM_MEMFILL");

    #[since(2, 0)]
    fn clEnqueueSVMMap(
        command_queue: Queue, blocking_map: Blocking, flags: MapFlags,
        svm_ptr: Maps(SharedPointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Map, "CL_COMMAND_SVM_MAP");

    #[since(2, 0)]
    fn clEnqueueSVMUnmap(
        command_queue: Queue, svm_ptr: Unmaps(SharedPointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Unmap, "CL_COMMAND_SVM_UNMAP");

    #[since(2, 1)]
    fn clEnqueueSVMMigrateMem(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Migrates(Array(SharedPointer, num_svm_pointers), Sizes(sizes)),
        sizes: Array(Size, num_svm_pointers), flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Migrate, "CL_COMMAND_SVM_MIGRATE_MEM");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSVMAllocARM(
        context: Context, flags: MemFlags, size: NewSize, alignment: Uint,
    ) -> Allocation => Allocate(Placement::Svm);

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSVMFreeARM(context: Context, svm_pointer: Releases(SharedPointer)) -> Nothing;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMFreeARM(
        command_queue: Queue, num_svm_pointers: Uint,
        svm_pointers: Frees(Array(SharedPointer, num_svm_pointers)), pfn_free_func: Callback,
        user_data: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_SVM_FREE");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMemcpyARM(
        command_queue: Queue, blocking_copy: Blocking, dst_ptr: Writes(Pointer, First(size)),
        src_ptr: Reads(Pointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_SVM_MEMCPY");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMemFillARM(
        command_queue: Queue, svm_ptr: Writes(SharedPointer, First(size)),
        pattern: Pattern(Bytes(pattern_size)), pattern_size: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_SVM_MEMFILL");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMMapARM(
        command_queue: Queue, blocking_map: Blocking, flags: MapFlags,
        svm_ptr: Maps(SharedPointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Map, "CL_COMMAND_SVM_MAP");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clEnqueueSVMUnmapARM(
        command_queue: Queue, svm_ptr: Unmaps(SharedPointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Unmap, "CL_COMMAND_SVM_UNMAP");

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSetKernelArgSVMPointerARM(
        kernel: Kernel, arg_index: Index, arg_value: Value(SharedPointer),
    ) -> Status => SetArgument;

    #[extension("cl_khr_unified_svm")]
    fn clSVMAllocWithPropertiesKHR(
        context: Context, properties: Properties, svm_type_index: Uint, size: NewSize,
        errcode_ret: ErrorCode,
    ) -> Allocation => Allocate(Placement::Svm);

    #[extension("cl_khr_unified_svm")]
    fn clSVMFreeWithPropertiesKHR(
        context: Context, properties: Properties, flags: Bits, ptr: Releases(SharedPointer),
    ) -> Status;

    #[extension("cl_khr_unified_svm")]
    fn clGetSVMPointerInfoKHR(
        context: Context, device: Device, ptr: Pointer, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_unified_svm")]
    fn clGetSVMSuggestedTypeIndexKHR(
        context: Context, required_capabilities: Bits, desired_capabilities: Bits,
        properties: Properties, size: Size, suggested_svm_type_index: Out(Uint),
    ) -> Status;
}
