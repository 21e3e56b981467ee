//! Events: the order between commands.

functions! {
    #[since(1, 0)]
    fn clWaitForEvents(
        num_events: Uint, event_list: WaitList(num_events),
    ) -> Status => WaitForEvents;

    #[since(1, 0)]
    fn clGetEventInfo(
        event: Event, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Event);

    #[since(1, 1)]
    fn clCreateUserEvent(
        context: Context, errcode_ret: ErrorCode,
    ) -> Created(Event) => CreateUserEvent;

    #[since(1, 0)]
    fn clRetainEvent(event: Retains(Event)) -> Status;

    #[since(1, 0)]
    fn clReleaseEvent(event: Releases(Event)) -> Status;

    #[since(1, 1)]
    fn clSetUserEventStatus(
        event: Event, execution_status: ExecutionStatus,
    ) -> Status => SetUserEventStatus;

    #[since(1, 1)]
    fn clSetEventCallback(
        event: Event, command_exec_callback_type: ExecutionStatus, pfn_notify: Callback,
        user_data: Pointer,
    ) -> Status => SetEventCallback;

    #[since(1, 0)]
    fn clGetEventProfilingInfo(
        event: Event, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Profiling);

    #[since(1, 2)]
    fn clEnqueueMarkerWithWaitList(
        command_queue: Queue,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Marker, "CL_COMMAND_MARKER");

    #[since(1, 2)]
    fn clEnqueueBarrierWithWaitList(
        command_queue: Queue,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Barrier, "CL_COMMAND_BARRIER");

    #[since(1, 0)]
    fn clEnqueueMarker(
        command_queue: Queue, event: NewEvent,
    ) -> Status => Enqueue(Marker, "CL_COMMAND_MARKER");

    #[since(1, 0)]
    fn clEnqueueWaitForEvents(
        command_queue: Queue, num_events: Uint, event_list: WaitList(num_events),
    ) -> Status => Enqueue(Barrier, "CL_COMMAND_BARRIER");

    #[since(1, 0)]
    fn clEnqueueBarrier(command_queue: Queue) -> Status => Enqueue(Barrier, "CL_COMMAND_BARRIER");

    #[extension("cl_img_cancel_command")]
    fn clCancelCommandsIMG(
        event_list: Array(Event, num_events_in_list), num_events_in_list: Size,
    ) -> Status;
}
