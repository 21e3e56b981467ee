//! Programs.

functions! {
    #[since(1, 0)]
    fn clCreateProgramWithSource(
        context: Context, count: Uint, strings: Sources(count, lengths),
        lengths: Array(Size, count), errcode_ret: ErrorCode,
    ) -> Created(Program);

    #[since(1, 0)]
    fn clCreateProgramWithBinary(
        context: Context, num_devices: Uint, device_list: Array(Device, num_devices),
        lengths: Array(Size, num_devices), binaries: Binaries(num_devices, lengths),
        binary_status: Statuses(num_devices), errcode_ret: ErrorCode,
    ) -> Created(Program);

    #[since(1, 2)]
    fn clCreateProgramWithBuiltInKernels(
        context: Context, num_devices: Uint, device_list: Array(Device, num_devices),
        kernel_names: Text, errcode_ret: ErrorCode,
    ) -> Created(Program);

    #[since(2, 1)]
    fn clCreateProgramWithIL(
        context: Context, il: Il(Bytes(length)), length: Size, errcode_ret: ErrorCode,
    ) -> Created(Program);

    #[since(1, 0)]
    fn clRetainProgram(program: Retains(Program)) -> Status;

    #[since(1, 0)]
    fn clReleaseProgram(program: Releases(Program)) -> Status;

    #[since(1, 0)]
    fn clBuildProgram(
        program: Program, num_devices: Uint, device_list: Devices(Array(Device, num_devices)),
        options: Options, pfn_notify: Callback, user_data: Pointer,
    ) -> Status => Build(BuildStep::CompileAndLink);

    #[since(1, 2)]
    fn clCompileProgram(
        program: Program, num_devices: Uint, device_list: Devices(Array(Device, num_devices)),
        options: Options, num_input_headers: Uint,
        input_headers: Headers(Array(Program, num_input_headers)),
        header_include_names: HeaderNames(Texts(num_input_headers)), pfn_notify: Callback,
        user_data: Pointer,
    ) -> Status => Build(BuildStep::Compile);

    #[since(1, 2)]
    fn clLinkProgram(
        context: Context, num_devices: Uint, device_list: Devices(Array(Device, num_devices)),
        options: Options, num_input_programs: Uint,
        input_programs: LinkInputs(Array(Program, num_input_programs)), pfn_notify: Callback,
        user_data: Pointer, errcode_ret: ErrorCode,
    ) -> Created(Program) => Build(BuildStep::Link);

    #[since(2, 2)]
    fn clSetProgramReleaseCallback(
        program: Program, pfn_notify: Callback, user_data: Pointer,
    ) -> Status;

    #[since(2, 2)]
    fn clSetProgramSpecializationConstant(
        program: Program, spec_id: Index, spec_size: Size, spec_value: Value(Bytes(spec_size)),
    ) -> Status => SetConstant;

    #[since(1, 2)]
    fn clUnloadPlatformCompiler(platform: Platform) -> Status;

    #[since(1, 0)]
    fn clGetProgramInfo(
        program: Program, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 0)]
    fn clGetProgramBuildInfo(
        program: Program, device: Device, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Build);

    #[since(1, 0)]
    fn clUnloadCompiler() -> Status;

    #[extension("cl_khr_il_program")]
    fn clCreateProgramWithILKHR(
        context: Context, il: Il(Bytes(length)), length: Size, errcode_ret: ErrorCode,
    ) -> Created(Program);
}
