//! Command queues.

functions! {
    #[since(2, 1)]
    fn clSetDefaultDeviceCommandQueue(
        context: Context, device: Device, command_queue: Queue,
    ) -> Status;

    #[since(2, 0)]
    fn clCreateCommandQueueWithProperties(
        context: Context, device: Device, properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Queue);

    #[since(1, 0)]
    fn clRetainCommandQueue(command_queue: Retains(Queue)) -> Status;

    #[since(1, 0)]
    fn clReleaseCommandQueue(command_queue: Releases(Queue)) -> Status;

    #[since(1, 0)]
    fn clGetCommandQueueInfo(
        command_queue: Queue, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Queue);

    #[since(1, 0)]
    fn clFlush(command_queue: Queue) -> Status => Flush;

    #[since(1, 0)]
    fn clFinish(command_queue: Queue) -> Status => Finish;

    #[since(1, 0)]
    fn clSetCommandQueueProperty(
        command_queue: Queue, properties: QueueFlags, enable: Bool, old_properties: Out(QueueFlags),
    ) -> Status => SetQueueProperty;

    #[since(1, 0)]
    fn clCreateCommandQueue(
        context: Context, device: Device, properties: QueueFlags, errcode_ret: ErrorCode,
    ) -> Created(Queue);

    #[extension("cl_khr_create_command_queue")]
    fn clCreateCommandQueueWithPropertiesKHR(
        context: Context, device: Device, properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Queue);
}
