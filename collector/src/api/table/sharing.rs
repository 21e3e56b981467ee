//! Objects shared with graphics and media APIs.

functions! {
    #[exported("cl_khr_egl_event", 1, 0)]
    fn clCreateEventFromEGLSyncKHR(
        context: Context, sync: Pointer, display: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Event);

    #[exported("cl_khr_egl_image", 1, 0)]
    fn clCreateFromEGLImageKHR(
        context: Context, egldisplay: Pointer, eglimage: Pointer, flags: MemFlags,
        properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[exported("cl_khr_egl_image", 1, 0)]
    fn clEnqueueAcquireEGLObjectsKHR(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[exported("cl_khr_egl_image", 1, 0)]
    fn clEnqueueReleaseEGLObjectsKHR(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_img_use_gralloc_ptr")]
    fn clEnqueueAcquireGrallocObjectsIMG(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_img_use_gralloc_ptr")]
    fn clEnqueueReleaseGrallocObjectsIMG(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_khr_external_memory")]
    fn clEnqueueAcquireExternalMemObjectsKHR(
        command_queue: Queue, num_mem_objects: Uint, mem_objects: Array(Mem, num_mem_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_khr_external_memory")]
    fn clEnqueueReleaseExternalMemObjectsKHR(
        command_queue: Queue, num_mem_objects: Uint, mem_objects: Array(Mem, num_mem_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_arm_import_memory")]
    fn clImportMemoryARM(
        context: Context, flags: MemFlags, properties: Properties, memory: Pointer, size: NewSize,
        errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[exported("cl_khr_gl_event", 1, 1)]
    fn clCreateEventFromGLsyncKHR(
        context: Context, sync: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Event);

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clGetGLContextInfoKHR(
        properties: Properties, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clCreateFromGLBuffer(
        context: Context, flags: MemFlags, bufobj: Uint, errcode_ret: ErrorCode,
    ) -> Created(Buffer);

    #[exported("cl_khr_gl_sharing", 1, 2)]
    fn clCreateFromGLTexture(
        context: Context, flags: MemFlags, target: GlEnum, miplevel: Int, texture: Uint,
        errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clCreateFromGLRenderbuffer(
        context: Context, flags: MemFlags, renderbuffer: Uint, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clGetGLObjectInfo(
        memobj: Mem, gl_object_type: Out(Enum), gl_object_name: Out(Uint),
    ) -> Status;

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clGetGLTextureInfo(
        memobj: Mem, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clEnqueueAcquireGLObjects(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_ACQUIRE_GL_OBJECTS");

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clEnqueueReleaseGLObjects(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Other, "CL_COMMAND_RELEASE_GL_OBJECTS");

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clCreateFromGLTexture2D(
        context: Context, flags: MemFlags, target: GlEnum, miplevel: Int, texture: Uint,
        errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[exported("cl_khr_gl_sharing", 1, 0)]
    fn clCreateFromGLTexture3D(
        context: Context, flags: MemFlags, target: GlEnum, miplevel: Int, texture: Uint,
        errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("cl_intel_va_api_media_sharing")]
    fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
        platform: Platform, media_adapter_type: Enum, media_adapter: Pointer,
        media_adapter_set: Enum, num_entries: Uint,
        devices: Filled(Device, num_entries, num_devices), num_devices: Out(Uint),
    ) -> Status;

    #[extension("cl_intel_va_api_media_sharing")]
    fn clCreateFromVA_APIMediaSurfaceINTEL(
        context: Context, flags: MemFlags, surface: One(Uint), plane: Uint, errcode_ret: ErrorCode,
    ) -> Created(Image);

    #[extension("cl_intel_va_api_media_sharing")]
    fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_intel_va_api_media_sharing")]
    fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(
        command_queue: Queue, num_objects: Uint, mem_objects: Array(Mem, num_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => EnqueueOther;

    #[extension("cl_intel_sharing_format_query_gl")]
    fn clGetSupportedGLTextureFormatsINTEL(
        context: Context, flags: MemFlags, image_type: Enum, num_entries: Uint,
        gl_formats: Filled(GlEnum, num_entries, num_texture_formats),
        num_texture_formats: Out(Uint),
    ) -> Status;

    #[extension("cl_intel_sharing_format_query_va_api")]
    fn clGetSupportedVA_APIMediaSurfaceFormatsINTEL(
        context: Context, flags: MemFlags, image_type: Enum, plane: Uint, num_entries: Uint,
        va_api_formats: Filled(VaImageFormat, num_entries, num_surface_formats),
        num_surface_formats: Out(Uint),
    ) -> Status;
}
