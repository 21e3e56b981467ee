//! Pipes.

functions! {
    #[since(2, 0)]
    fn clCreatePipe(
        context: Context, flags: MemFlags, pipe_packet_size: Uint, pipe_max_packets: Uint,
        properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Pipe);

    #[since(2, 0)]
    fn clGetPipeInfo(
        pipe: Mem, param_name: Enum,
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_intel_program_scope_host_pipe")]
    fn clEnqueueReadHostPipeINTEL(
        command_queue: Queue, program: Program, pipe_symbol: Text, blocking_read: Blocking,
        ptr: Writes(Pointer), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;

    #[extension("cl_intel_program_scope_host_pipe")]
    fn clEnqueueWriteHostPipeINTEL(
        command_queue: Queue, program: Program, pipe_symbol: Text, blocking_write: Blocking,
        ptr: Reads(Pointer), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status;
}
