//! Command buffer functions as early revisions of their extensions declared them.

functions! {
    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandBarrierWithWaitListKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandCopyBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        src_buffer: Reads(Mem, Range(src_offset, size)),
        dst_buffer: Writes(Mem, Range(dst_offset, size)), src_offset: Size, dst_offset: Size,
        size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandCopyBufferRectKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        src_buffer: Reads(Mem, Rect(src_origin, region, src_row_pitch, src_slice_pitch)),
        dst_buffer: Writes(Mem, Rect(dst_origin, region, dst_row_pitch, dst_slice_pitch)),
        src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Size,
        src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandCopyBufferToImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        src_buffer: Reads(Mem, Packed(dst_image, region, src_offset)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_offset: Size, dst_origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandCopyImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_origin: Triple, dst_origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandCopyImageToBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_buffer: Writes(Mem, Packed(src_image, region, dst_offset)), src_origin: Triple,
        region: Triple, dst_offset: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandFillBufferKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        buffer: Writes(Mem, Range(offset, size)), pattern: Pattern(Bytes(pattern_size)),
        pattern_size: Size, offset: Size, size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandFillImageKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        image: Writes(Mem, Pixels(origin, region)), fill_color: One(Color), origin: Triple,
        region: Triple,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandSVMMemcpyKHR(
        command_buffer: CommandBuffer, command_queue: Queue, dst_ptr: Writes(Pointer, First(size)),
        src_ptr: Reads(Pointer, First(size)), size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer", revisions((0, 9, 0), (0, 9, 4)))]
    fn clCommandSVMMemFillKHR(
        command_buffer: CommandBuffer, command_queue: Queue,
        svm_ptr: Writes(SharedPointer, First(size)), pattern: Pattern(Bytes(pattern_size)),
        pattern_size: Size, size: Size,
        num_sync_points_in_wait_list: Uint,
        sync_point_wait_list: Array(Uint, num_sync_points_in_wait_list), sync_point: Out(Uint),
        mutable_handle: New(Out(MutableCommand)),
    ) -> Status => RecordCommand;

    #[revised("cl_khr_command_buffer_mutable_dispatch", revisions((0, 9, 0), (0, 9, 1)))]
    fn clUpdateMutableCommandsKHR(command_buffer: CommandBuffer, mutable_config: Pointer) -> Status;
}
