//! Images.

functions! {
    #[since(1, 2)]
    fn clCreateImage(
        context: Context, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), host_ptr: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(3, 0)]
    fn clCreateImageWithProperties(
        context: Context, properties: Properties, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), host_ptr: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(1, 0)]
    fn clGetSupportedImageFormats(
        context: Context, flags: MemFlags, image_type: Enum, num_entries: Uint,
        image_formats: Filled(ImageFormat, num_entries, num_image_formats),
        num_image_formats: Out(Uint),
    ) -> Status;

    #[since(1, 0)]
    fn clGetImageInfo(
        image: Mem, param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueReadImage(
        command_queue: Queue, image: Reads(Mem), blocking_read: Blocking, origin: Triple,
        region: Triple, row_pitch: Size, slice_pitch: Size, ptr: Writes(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueWriteImage(
        command_queue: Queue, image: Writes(Mem), blocking_write: Blocking, origin: Triple,
        region: Triple, input_row_pitch: Size, input_slice_pitch: Size, ptr: Reads(Pointer),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 2)]
    fn clEnqueueFillImage(
        command_queue: Queue, image: Writes(Mem), fill_color: One(Color), origin: Triple,
        region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueCopyImage(
        command_queue: Queue, src_image: Reads(Mem), dst_image: Writes(Mem), src_origin: Triple,
        dst_origin: Triple, region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueCopyImageToBuffer(
        command_queue: Queue, src_image: Reads(Mem), dst_buffer: Writes(Mem), src_origin: Triple,
        region: Triple, dst_offset: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueCopyBufferToImage(
        command_queue: Queue, src_buffer: Reads(Mem), dst_image: Writes(Mem), src_offset: Size,
        dst_origin: Triple, region: Triple,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[since(1, 0)]
    fn clEnqueueMapImage(
        command_queue: Queue, image: Mem, blocking_map: Blocking, map_flags: MapFlags,
        origin: Triple, region: Triple, image_row_pitch: Out(Size), image_slice_pitch: Out(Size),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent, errcode_ret: ErrorCode,
    ) -> Mapping;

    #[since(1, 0)]
    fn clCreateImage2D(
        context: Context, flags: MemFlags, image_format: One(ImageFormat), image_width: Size,
        image_height: Size, image_row_pitch: Size, host_ptr: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[since(1, 0)]
    fn clCreateImage3D(
        context: Context, flags: MemFlags, image_format: One(ImageFormat), image_width: Size,
        image_height: Size, image_depth: Size, image_row_pitch: Size, image_slice_pitch: Size,
        host_ptr: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("cl_qcom_ext_host_ptr")]
    fn clGetDeviceImageInfoQCOM(
        device: Device, image_width: Size, image_height: Size, image_format: One(ImageFormat),
        param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_img_generate_mipmap")]
    fn clEnqueueGenerateMipmapIMG(
        command_queue: Queue, src_image: Reads(Mem), dst_image: Writes(Mem),
        mipmap_filter_mode: Uint, array_region: Fixed(Size, 2), mip_region: Fixed(Size, 2),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_ext_image_requirements_info")]
    fn clGetImageRequirementsInfoEXT(
        context: Context, properties: Properties, flags: MemFlags, image_format: One(ImageFormat),
        image_desc: One(ImageDesc), param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;
}
