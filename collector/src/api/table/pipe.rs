//! Pipes.

functions! {
    #[since(2, 0)]
    fn clCreatePipe(
        context: Context, flags: MemFlags, pipe_packet_size: PacketSize,
        pipe_max_packets: PacketCount, properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Pipe);

    #[since(2, 0)]
    fn clGetPipeInfo(
        pipe: Mem, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_intel_program_scope_host_pipe")]
    fn clEnqueueReadHostPipeINTEL(
        command_queue: Queue, program: Program, pipe_symbol: Text, blocking_read: Blocking,
        ptr: Writes(Pointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_READ_HOST_PIPE_INTEL");

    #[extension("cl_intel_program_scope_host_pipe")]
    fn clEnqueueWriteHostPipeINTEL(
        command_queue: Queue, program: Program, pipe_symbol: Text, blocking_write: BlockingWrite,
        ptr: Reads(Pointer, First(size)), size: Size,
        num_events_in_wait_list: Uint, event_wait_list: WaitList(num_events_in_wait_list),
        event: NewEvent,
    ) -> Status => Enqueue(Transfer, "CL_COMMAND_WRITE_HOST_PIPE_INTEL");
}
