//! Buffers, with the calls that take any memory object.

functions! {
    #[since(1, 0)]
    fn clCreateBuffer(
        context: Context, flags: MemFlags, size: Size, host_ptr: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(3, 0)]
    fn clCreateBufferWithProperties(
        context: Context, properties: Properties, flags: MemFlags, size: Size, host_ptr: Pointer,
        errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(1, 1)]
    fn clCreateSubBuffer(
        buffer: Mem, flags: MemFlags, buffer_create_type: Enum,
        buffer_create_info: One(BufferRegion), errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(1, 0)]
    fn clRetainMemObject(memobj: Retains(Mem)) -> Status;

    #[since(1, 0)]
    fn clReleaseMemObject(memobj: Releases(Mem)) -> Status;

    #[since(1, 0)]
    fn clGetMemObjectInfo(
        memobj: Mem, param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 1)]
    fn clSetMemObjectDestructorCallback(
        memobj: Mem, pfn_notify: Callback, user_data: Pointer,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueReadBuffer(
        command_queue: Queue, buffer: Reads(Mem), blocking_read: Blocking, offset: Size, size: Size,
        ptr: Writes(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 1)]
    fn clEnqueueReadBufferRect(
        command_queue: Queue, buffer: Reads(Mem), blocking_read: Blocking, buffer_origin: Triple,
        host_origin: Triple, region: Triple, buffer_row_pitch: Size, buffer_slice_pitch: Size,
        host_row_pitch: Size, host_slice_pitch: Size, ptr: Writes(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueWriteBuffer(
        command_queue: Queue, buffer: Writes(Mem), blocking_write: Blocking, offset: Size,
        size: Size, ptr: Reads(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 1)]
    fn clEnqueueWriteBufferRect(
        command_queue: Queue, buffer: Writes(Mem), blocking_write: Blocking, buffer_origin: Triple,
        host_origin: Triple, region: Triple, buffer_row_pitch: Size, buffer_slice_pitch: Size,
        host_row_pitch: Size, host_slice_pitch: Size, ptr: Reads(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 2)]
    fn clEnqueueFillBuffer(
        command_queue: Queue, buffer: Writes(Mem), pattern: Bytes(pattern_size), pattern_size: Size,
        offset: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueCopyBuffer(
        command_queue: Queue, src_buffer: Reads(Mem), dst_buffer: Writes(Mem), src_offset: Size,
        dst_offset: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 1)]
    fn clEnqueueCopyBufferRect(
        command_queue: Queue, src_buffer: Reads(Mem), dst_buffer: Writes(Mem), src_origin: Triple,
        dst_origin: Triple, region: Triple, src_row_pitch: Size, src_slice_pitch: Size,
        dst_row_pitch: Size, dst_slice_pitch: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueMapBuffer(
        command_queue: Queue, buffer: Mem, blocking_map: Blocking, map_flags: MapFlags,
        offset: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent, errcode_ret: ErrorCode,
    ) -> Mapping;

    #[since(1, 0)]
    fn clEnqueueUnmapMemObject(
        command_queue: Queue, memobj: Mem, mapped_ptr: Pointer,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 2)]
    fn clEnqueueMigrateMemObjects(
        command_queue: Queue, num_mem_objects: Uint, mem_objects: Array(Mem, num_mem_objects),
        flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_ext_migrate_memobject")]
    fn clEnqueueMigrateMemObjectEXT(
        command_queue: Queue, num_mem_objects: Uint, mem_objects: Array(Mem, num_mem_objects),
        flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_create_buffer_with_properties")]
    fn clCreateBufferWithPropertiesINTEL(
        context: Context, properties: Properties, flags: MemFlags, size: Size, host_ptr: Pointer,
        errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[extension("cl_pocl_content_size")]
    fn clSetContentSizeBufferPoCL(buffer: Mem, content_size_buffer: Mem) -> Status;
}
