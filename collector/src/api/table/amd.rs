//! The functions that AMD's driver offers outside the Khronos registry.

functions! {
    #[extension("amd")]
    fn clGetKernelInfoAMD(
        kernel: Kernel, device: Device, param_name: Question(Uint),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Kernel);

    #[extension("cl_amd_copy_buffer_p2p")]
    fn clEnqueueCopyBufferP2PAMD(
        command_queue: Queue, src_buffer: Reads(Mem, Range(src_offset, size)),
        dst_buffer: Writes(Mem, Range(dst_offset, size)), src_offset: Size, dst_offset: Size,
        size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_BUFFER");

    #[extension("cl_amd_assembly_program")]
    fn clCreateProgramWithAssemblyAMD(
        context: Context, count: Uint, strings: Sources(count, lengths),
        lengths: Array(Size, count), errcode_ret: ErrorCode,
    ) -> Created(Program);

    #[extension("amd")]
    fn clConvertImageAMD(
        context: Context, image: Parent(Mem), image_format: One(ImageFormat),
        errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("amd")]
    fn clCreateBufferFromImageAMD(
        context: Context, image: Parent(Mem), errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[extension("cl_amd_bus_addressable_memory")]
    fn clEnqueueWaitSignalAMD(
        command_queue: Queue, mem_object: Mem, value: Uint,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Semaphore, "CL_COMMAND_WAIT_SIGNAL_AMD");

    #[extension("cl_amd_bus_addressable_memory")]
    fn clEnqueueWriteSignalAMD(
        command_queue: Queue, mem_object: Mem, value: Uint, offset: Ulong,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_WRITE_SIGNAL_AMD");

    // The addresses are written when the command runs, which may be after the call.
    #[extension("cl_amd_bus_addressable_memory")]
    fn clEnqueueMakeBuffersResidentAMD(
        command_queue: Queue, num_mem_objects: Uint, mem_objects: Array(Mem, num_mem_objects),
        blocking_make_resident: Blocking, bus_addresses: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_MAKE_BUFFERS_RESIDENT_AMD");

    #[extension("amd")]
    fn clCreatePerfCounterAMD(
        device: Device, properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(PerfCounter);

    #[extension("amd")]
    fn clRetainPerfCounterAMD(perf_counter: Retains(PerfCounter)) -> Status;

    #[extension("amd")]
    fn clReleasePerfCounterAMD(perf_counter: Releases(PerfCounter)) -> Status;

    #[extension("amd")]
    fn clGetPerfCounterInfoAMD(
        perf_counter: PerfCounter, param_name: Question(Uint),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("amd")]
    fn clEnqueueBeginPerfCounterAMD(
        command_queue: Queue, num_perf_counters: Uint,
        perf_counters: Array(PerfCounter, num_perf_counters),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("amd")]
    fn clEnqueueEndPerfCounterAMD(
        command_queue: Queue, num_perf_counters: Uint,
        perf_counters: Array(PerfCounter, num_perf_counters),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    // The input is a structure of one enumerator, which is passed as that number is.
    #[extension("amd")]
    fn clSetDeviceClockModeAMD(
        device: Device, set_clock_mode_input: Uint, set_clock_mode_output: Pointer,
    ) -> Status;

    #[extension("amd")]
    fn clCreateThreadTraceAMD(device: Device, errcode_ret: ErrorCode) -> Created(ThreadTrace);

    #[extension("amd")]
    fn clRetainThreadTraceAMD(thread_trace: Retains(ThreadTrace)) -> Status;

    #[extension("amd")]
    fn clReleaseThreadTraceAMD(thread_trace: Releases(ThreadTrace)) -> Status;

    #[extension("amd")]
    fn clSetThreadTraceParamAMD(
        thread_trace: ThreadTrace, config_param: Uint, param_value: Uint,
    ) -> Status;

    #[extension("amd")]
    fn clGetThreadTraceInfoAMD(
        thread_trace: ThreadTrace, param_name: Question(Uint),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("amd")]
    fn clEnqueueThreadTraceCommandAMD(
        command_queue: Queue, thread_trace: ThreadTrace, command_name: Uint,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("amd")]
    fn clEnqueueBindThreadTraceBufferAMD(
        command_queue: Queue, thread_trace: ThreadTrace, mem_objects: Array(Mem, num_mem_objects),
        num_mem_objects: Uint, buffer_size: Uint,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("amd")]
    fn clUnloadPlatformAMD(platform: Platform) -> Status => UnloadPlatform;
}
