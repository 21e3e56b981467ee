//! Images.

functions! {
    #[since(1, 2)]
    fn clCreateImage(
        context: Context, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(3, 0)]
    fn clCreateImageWithProperties(
        context: Context, properties: Properties, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(1, 0)]
    fn clGetSupportedImageFormats(
        context: Context, flags: MemFlags, image_type: Enum, num_entries: Uint,
        image_formats: Filled(ImageFormat, num_entries, num_image_formats),
        num_image_formats: Out(Uint),
    ) -> Status;

    #[since(1, 0)]
    fn clGetImageInfo(
        image: Mem, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueReadImage(
        command_queue: Queue, image: Reads(Mem, Pixels(origin, region)), blocking_read: Blocking,
        origin: Triple, region: Triple, row_pitch: Size, slice_pitch: Size,
        ptr: Writes(Pointer, Rows(image, region, row_pitch, slice_pitch)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_READ_IMAGE");

    #[since(1, 0)]
    fn clEnqueueWriteImage(
        command_queue: Queue, image: Writes(Mem, Pixels(origin, region)),
        blocking_write: BlockingWrite,
        origin: Triple, region: Triple, input_row_pitch: Size, input_slice_pitch: Size,
        ptr: Reads(Pointer, Rows(image, region, input_row_pitch, input_slice_pitch)),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_WRITE_IMAGE");

    #[since(1, 2)]
    fn clEnqueueFillImage(
        command_queue: Queue, image: Writes(Mem, Pixels(origin, region)), fill_color: One(Color),
        origin: Triple, region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Fill, "CL_COMMAND_FILL_IMAGE");

    #[since(1, 0)]
    fn clEnqueueCopyImage(
        command_queue: Queue, src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_origin: Triple, dst_origin: Triple,
        region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_IMAGE");

    #[since(1, 0)]
    fn clEnqueueCopyImageToBuffer(
        command_queue: Queue, src_image: Reads(Mem, Pixels(src_origin, region)),
        dst_buffer: Writes(Mem, Packed(src_image, region, dst_offset)), src_origin: Triple,
        region: Triple, dst_offset: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_IMAGE_TO_BUFFER");

    #[since(1, 0)]
    fn clEnqueueCopyBufferToImage(
        command_queue: Queue, src_buffer: Reads(Mem, Packed(dst_image, region, src_offset)),
        dst_image: Writes(Mem, Pixels(dst_origin, region)), src_offset: Size, dst_origin: Triple,
        region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_COPY_BUFFER_TO_IMAGE");

    #[since(1, 0)]
    fn clEnqueueMapImage(
        command_queue: Queue, image: Maps(Mem, Pixels(origin, region)), blocking_map: Blocking,
        map_flags: MapFlags, origin: Triple, region: Triple, image_row_pitch: Out(Size),
        image_slice_pitch: Out(Size),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent, errcode_ret: ErrorCode,
    ) -> Mapping => Enqueue(Map, "CL_COMMAND_MAP_IMAGE");

    #[since(1, 0)]
    fn clCreateImage2D(
        context: Context, flags: MemFlags, image_format: One(ImageFormat), image_width: Width,
        image_height: Height, image_row_pitch: RowPitch, host_ptr: HostMemory,
        errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(1, 0)]
    fn clCreateImage3D(
        context: Context, flags: MemFlags, image_format: One(ImageFormat), image_width: Width,
        image_height: Height, image_depth: Depth, image_row_pitch: RowPitch,
        image_slice_pitch: SlicePitch, host_ptr: HostMemory, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("cl_qcom_ext_host_ptr")]
    fn clGetDeviceImageInfoQCOM(
        device: Device, image_width: Size, image_height: Size, image_format: One(ImageFormat),
        param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_img_generate_mipmap")]
    fn clEnqueueGenerateMipmapIMG(
        command_queue: Queue, src_image: Reads(Mem, Whole), dst_image: Writes(Mem, Whole),
        mipmap_filter_mode: Uint, array_region: Fixed(Size, 2), mip_region: Fixed(Size, 2),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_ext_image_requirements_info")]
    fn clGetImageRequirementsInfoEXT(
        context: Context, properties: Properties, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;
}
