//! Semaphores.

functions! {
    #[extension("cl_khr_semaphore")]
    fn clCreateSemaphoreWithPropertiesKHR(
        context: Context, sema_props: Properties, errcode_ret: ErrorCode,
    ) -> Created(Semaphore);

    #[extension("cl_khr_semaphore")]
    fn clEnqueueWaitSemaphoresKHR(
        command_queue: Queue, num_sema_objects: Uint,
        sema_objects: AwaitsSemaphores(Array(Semaphore, num_sema_objects)),
        sema_payload_list: Array(Ulong, num_sema_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Semaphore, "CL_COMMAND_SEMAPHORE_WAIT_KHR");

    #[extension("cl_khr_semaphore")]
    fn clEnqueueSignalSemaphoresKHR(
        command_queue: Queue, num_sema_objects: Uint,
        sema_objects: SignalsSemaphores(Array(Semaphore, num_sema_objects)),
        sema_payload_list: Array(Ulong, num_sema_objects),
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(CommandKind::Semaphore, "CL_COMMAND_SEMAPHORE_SIGNAL_KHR");

    #[extension("cl_khr_semaphore")]
    fn clGetSemaphoreInfoKHR(
        sema_object: Semaphore, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_semaphore")]
    fn clReleaseSemaphoreKHR(sema_object: Releases(Semaphore)) -> Status;

    #[extension("cl_khr_semaphore")]
    fn clRetainSemaphoreKHR(sema_object: Retains(Semaphore)) -> Status;

    #[extension("cl_khr_external_semaphore")]
    fn clGetSemaphoreHandleForTypeKHR(
        sema_object: Semaphore, device: Device, handle_type: Enum, handle_size: Size,
        handle_ptr: Filled(Byte, handle_size, handle_size_ret), handle_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_external_semaphore_sync_fd")]
    fn clReImportSemaphoreSyncFdKHR(
        sema_object: Semaphore, reimport_props: Properties, fd: Int,
    ) -> Status;
}
