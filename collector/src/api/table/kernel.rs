//! Kernels.

functions! {
    #[since(1, 0)]
    fn clCreateKernel(
        program: Program, kernel_name: Name, errcode_ret: ErrorCode,
    ) -> Created(Kernel);

    #[since(1, 0)]
    fn clCreateKernelsInProgram(
        program: Program, num_kernels: Uint,
        kernels: New(Filled(Kernel, num_kernels, num_kernels_ret)), num_kernels_ret: Out(Uint),
    ) -> Status;

    #[since(2, 1)]
    fn clCloneKernel(source_kernel: Parent(Kernel), errcode_ret: ErrorCode) -> Created(Kernel);

    #[since(1, 0)]
    fn clRetainKernel(kernel: Retains(Kernel)) -> Status;

    #[since(1, 0)]
    fn clReleaseKernel(kernel: Releases(Kernel)) -> Status;

    #[since(1, 0)]
    fn clSetKernelArg(
        kernel: Kernel, arg_index: Index, arg_size: Size,
        arg_value: Value(Array(KernelArg, arg_size)),
    ) -> Status => SetArgument;

    #[since(2, 0)]
    fn clSetKernelExecInfo(
        kernel: Kernel, param_name: Question(Enum),
        param_value_size: Size, param_value: Array(Info, param_value_size),
    ) -> Status => SetExecutionInfo;

    #[since(1, 0)]
    fn clGetKernelInfo(
        kernel: Kernel, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[since(1, 2)]
    fn clGetKernelArgInfo(
        kernel: Kernel, arg_index: Uint, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[since(1, 0)]
    fn clGetKernelWorkGroupInfo(
        kernel: Kernel, device: Device, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[since(2, 1)]
    fn clGetKernelSubGroupInfo(
        kernel: Kernel, device: Device, param_name: Question(Enum), input_value_size: Size,
        input_value: Bytes(input_value_size),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[since(3, 1)]
    fn clGetKernelSuggestedLocalWorkSize(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: Array(Size, work_dim), global_work_size: Array(Size, work_dim),
        suggested_local_work_size: OutArray(Size, work_dim),
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueNDRangeKernel(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: GlobalOffset(Array(Size, work_dim)),
        global_work_size: GlobalSize(Array(Size, work_dim)),
        local_work_size: LocalSize(Array(Size, work_dim)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Launch, "CL_COMMAND_NDRANGE_KERNEL");

    #[since(1, 0)]
    fn clEnqueueNativeKernel(
        command_queue: Queue, user_func: Callback, args: Bytes(cb_args), cb_args: Size,
        num_mem_objects: Uint, mem_list: Array(Mem, num_mem_objects),
        args_mem_loc: Array(Pointer, num_mem_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Execute, "CL_COMMAND_NATIVE_KERNEL");

    #[since(1, 0)]
    fn clEnqueueTask(
        command_queue: Queue, kernel: Kernel,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Launch, "CL_COMMAND_TASK");

    #[exported("cl_khr_subgroups", 2, 0)]
    fn clGetKernelSubGroupInfoKHR(
        in_kernel: Kernel, in_device: Device, param_name: Question(Enum), input_value_size: Size,
        input_value: Bytes(input_value_size),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[extension("cl_khr_suggested_local_work_size")]
    fn clGetKernelSuggestedLocalWorkSizeKHR(
        command_queue: Queue, kernel: Kernel, work_dim: Uint,
        global_work_offset: Array(Size, work_dim), global_work_size: Array(Size, work_dim),
        suggested_local_work_size: OutArray(Size, work_dim),
    ) -> Status;

    #[extension("cl_arm_shared_virtual_memory")]
    fn clSetKernelExecInfoARM(
        kernel: Kernel, param_name: Question(Enum),
        param_value_size: Size, param_value: Array(Info, param_value_size),
    ) -> Status => SetExecutionInfo;

    #[extension("cl_ext_buffer_device_address")]
    fn clSetKernelArgDevicePointerEXT(
        kernel: Kernel, arg_index: Index, arg_value: Value(Pointer),
    ) -> Status => SetArgument;
}
