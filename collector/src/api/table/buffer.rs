//! Buffers, with the calls that take any memory object.

functions! {
    #[since(1, 0)]
    fn clCreateBuffer(
        context: Context, flags: MemFlags, size: NewSize, host_ptr: HostMemory,
        errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(3, 0)]
    fn clCreateBufferWithProperties(
        context: Context, properties: Properties, flags: MemFlags, size: NewSize,
        host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(1, 1)]
    fn clCreateSubBuffer(
        buffer: Parent(Mem), flags: MemFlags, buffer_create_type: Enum,
        buffer_create_info: One(BufferRegion), errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[since(1, 0)]
    fn clRetainMemObject(memobj: Retains(Mem)) -> Status;

    #[since(1, 0)]
    fn clReleaseMemObject(memobj: Releases(Mem)) -> Status;

    #[since(1, 0)]
    fn clGetMemObjectInfo(
        memobj: Mem, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 1)]
    fn clSetMemObjectDestructorCallback(
        memobj: Mem, pfn_notify: Callback, user_data: Pointer,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueReadBuffer(
        command_queue: Queue, buffer: Reads(Mem, Range(offset, size)), blocking_read: Blocking,
        offset: Size, size: Size, ptr: Writes(Pointer, First(size)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_READ_BUFFER");

    #[since(1, 1)]
    fn clEnqueueReadBufferRect(
        command_queue: Queue,
        buffer: Reads(Mem, Rect(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch)),
        blocking_read: Blocking, buffer_origin: Triple, host_origin: Triple, region: Triple,
        buffer_row_pitch: Size, buffer_slice_pitch: Size, host_row_pitch: Size,
        host_slice_pitch: Size,
        ptr: Writes(Pointer, Rect(host_origin, region, host_row_pitch, host_slice_pitch)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_READ_BUFFER_RECT");

    #[since(1, 0)]
    fn clEnqueueWriteBuffer(
        command_queue: Queue, buffer: Writes(Mem, Range(offset, size)),
        blocking_write: BlockingWrite, offset: Size, size: Size, ptr: Reads(Pointer, First(size)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_WRITE_BUFFER");

    #[since(1, 1)]
    fn clEnqueueWriteBufferRect(
        command_queue: Queue,
        buffer: Writes(Mem, Rect(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch)),
        blocking_write: BlockingWrite, buffer_origin: Triple, host_origin: Triple, region: Triple,
        buffer_row_pitch: Size, buffer_slice_pitch: Size, host_row_pitch: Size,
        host_slice_pitch: Size,
        ptr: Reads(Pointer, Rect(host_origin, region, host_row_pitch, host_slice_pitch)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_WRITE_BUFFER_RECT");

    #[since(1, 2)]
    fn clEnqueueFillBuffer(
        command_queue: Queue, buffer: Writes(Mem, Range(offset, size)),
        pattern: Pattern(Bytes(pattern_size)), pattern_size: Size, offset: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_FILL_BUFFER");

    #[since(1, 0)]
    fn clEnqueueCopyBuffer(
        command_queue: Queue, src_buffer: Reads(Mem, Range(src_offset, size)),
        dst_buffer: Writes(Mem, Range(dst_offset, size)), src_offset: Size, dst_offset: Size,
        size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_BUFFER");

    #[since(1, 1)]
    fn clEnqueueCopyBufferRect(
        command_queue: Queue,
        src_buffer: Reads(Mem, Rect(src_origin, region, src_row_pitch, src_slice_pitch)),
        dst_buffer: Writes(Mem, Rect(dst_origin, region, dst_row_pitch, dst_slice_pitch)),
        src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Size,
        src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_BUFFER_RECT");

    #[since(1, 0)]
    fn clEnqueueMapBuffer(
        command_queue: Queue, buffer: Maps(Mem, Range(offset, size)), blocking_map: Blocking,
        map_flags: MapFlags, offset: Size, size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent, errcode_ret: ErrorCode,
    ) -> Mapping => Enqueue(Map, "CL_COMMAND_MAP_BUFFER");

    #[since(1, 0)]
    fn clEnqueueUnmapMemObject(
        command_queue: Queue, memobj: Unmaps(Mem), mapped_ptr: MappedAddress,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Unmap, "CL_COMMAND_UNMAP_MEM_OBJECT");

    #[since(1, 2)]
    fn clEnqueueMigrateMemObjects(
        command_queue: Queue, num_mem_objects: Uint,
        mem_objects: Migrates(Array(Mem, num_mem_objects), Whole), flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Migrate, "CL_COMMAND_MIGRATE_MEM_OBJECTS");

    #[extension("cl_ext_migrate_memobject")]
    fn clEnqueueMigrateMemObjectEXT(
        command_queue: Queue, num_mem_objects: Uint,
        mem_objects: Migrates(Array(Mem, num_mem_objects), Whole), flags: MigrationFlags,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Migrate, "CL_COMMAND_MIGRATE_MEM_OBJECT_EXT");

    #[extension("cl_intel_create_buffer_with_properties")]
    fn clCreateBufferWithPropertiesINTEL(
        context: Context, properties: Properties, flags: MemFlags, size: NewSize,
        host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[extension("cl_pocl_content_size")]
    fn clSetContentSizeBufferPoCL(buffer: Mem, content_size_buffer: Mem) -> Status;
}
