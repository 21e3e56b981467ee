//! Command buffers: commands that are recorded once and enqueued many times.

functions! {
    #[extension("cl_khr_command_buffer")]
    fn clCreateCommandBufferKHR(
        num_queues: Uint, queues: Array(Queue, num_queues), properties: Properties,
        errcode_ret: ErrorCode,
    ) -> Created(CommandBuffer);

    #[extension("cl_khr_command_buffer")]
    fn clFinalizeCommandBufferKHR(command_buffer: CommandBuffer) -> Status;

    #[extension("cl_khr_command_buffer")]
    fn clRetainCommandBufferKHR(command_buffer: Retains(CommandBuffer)) -> Status;

    #[extension("cl_khr_command_buffer")]
    fn clReleaseCommandBufferKHR(command_buffer: Releases(CommandBuffer)) -> Status;

    #[extension("cl_khr_command_buffer")]
    fn clEnqueueCommandBufferKHR(
        num_queues: Uint, queues: Array(Queue, num_queues), command_buffer: CommandBuffer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Execute, "CL_COMMAND_COMMAND_BUFFER_KHR");

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandBarrierWithWaitListKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandCopyBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        src_buffer: Reads(Mem, Range(src_offset, size)),
        dst_buffer: Writes(Mem, Range(dst_offset, size)), src_offset: Size, dst_offset: Size,
        size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandCopyBufferRectKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        src_buffer: Reads(Mem, Rect(src_origin, region, src_row_pitch, src_slice_pitch)),
        dst_buffer: Writes(Mem, Rect(dst_origin, region, dst_row_pitch, dst_slice_pitch)),
        src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Size,
        src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandCopyBufferToImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        src_buffer: Reads(Mem, Packed(dst_image, region, src_offset)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_offset: Size, dst_origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandCopyImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_origin: Triple, dst_origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandCopyImageToBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_buffer: Writes(Mem, Packed(src_image, region, dst_offset)), src_origin: Triple,
        region: Triple, dst_offset: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandFillBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        buffer: Writes(Mem, Range(offset, size)), pattern: Pattern(Bytes(pattern_size)),
        pattern_size: Size, offset: Size, size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandFillImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        image: Writes(Mem, Pixels(origin, region)), fill_color: One(Color), origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[extension("cl_khr_command_buffer")]
    fn clCommandNDRangeKernelKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties, kernel: Kernel,
        work_dim: Uint, global_work_offset: GlobalOffset(Array(Size, work_dim)),
        global_work_size: GlobalSize(Array(Size, work_dim)),
        local_work_size: LocalSize(Array(Size, work_dim)),
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandSVMMemcpyKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        dst_ptr: Writes(Pointer, First(size)), src_ptr: Reads(Pointer, First(size)), size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 5), (0, 9, 8)))]
    fn clCommandSVMMemFillKHR(
        command_buffer: CommandBuffer, command_queue: Queue, properties: Properties,
        svm_ptr: Writes(SharedPointer, First(size)), pattern: Pattern(Bytes(pattern_size)),
        pattern_size: Size, size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[extension("cl_khr_command_buffer")]
    fn clGetCommandBufferInfoKHR(
        command_buffer: CommandBuffer, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[revised("cl_khr_command_buffer_mutable_dispatch", revisions((0, 9, 2), (0, 9, 5)))]
    fn clUpdateMutableCommandsKHR(
        command_buffer: CommandBuffer, num_configs: Uint, config_types: Array(Uint, num_configs),
        configs: Structs(DispatchConfig, num_configs),
    ) -> Status;

    #[extension("cl_khr_command_buffer_mutable_dispatch")]
    fn clGetMutableCommandInfoKHR(
        command: MutableCommand, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_command_buffer_multi_device")]
    fn clRemapCommandBufferKHR(
        command_buffer: CommandBuffer, automatic: Bool, num_queues: Uint,
        queues: Array(Queue, num_queues), num_handles: Uint,
        handles: Array(MutableCommand, num_handles),
        handles_ret: New(OutArray(MutableCommand, num_handles)), errcode_ret: ErrorCode,
    ) -> Created(CommandBuffer);
}
