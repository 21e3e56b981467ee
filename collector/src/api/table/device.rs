//! Devices.

functions! {
    #[since(1, 0)]
    fn clGetDeviceIDs(
        platform: Platform, device_type: DeviceType, num_entries: Uint,
        devices: Filled(Device, num_entries, num_devices), num_devices: Out(Uint),
    ) -> Status => ListDevices;

    #[since(1, 0)]
    fn clGetDeviceInfo(
        device: Device, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Device);

    #[since(1, 2)]
    fn clCreateSubDevices(
        in_device: Device, properties: Properties, num_devices: Uint,
        out_devices: New(Filled(Device, num_devices, num_devices_ret)), num_devices_ret: Out(Uint),
    ) -> Status;

    #[since(1, 2)]
    fn clRetainDevice(device: Retains(Device)) -> Status;

    #[since(1, 2)]
    fn clReleaseDevice(device: Releases(Device)) -> Status;

    #[since(2, 1)]
    fn clGetDeviceAndHostTimer(
        device: Device, device_timestamp: Out(Ulong), host_timestamp: Out(Ulong),
    ) -> Status => ReadTimer;

    #[since(2, 1)]
    fn clGetHostTimer(device: Device, host_timestamp: Out(Ulong)) -> Status => ReadTimer;

    #[exported("cl_ext_device_fission", 1, 1)]
    fn clReleaseDeviceEXT(device: Releases(Device)) -> Status;

    #[exported("cl_ext_device_fission", 1, 1)]
    fn clRetainDeviceEXT(device: Retains(Device)) -> Status;

    #[exported("cl_ext_device_fission", 1, 1)]
    fn clCreateSubDevicesEXT(
        in_device: Device, properties: Properties, num_entries: Uint,
        out_devices: New(Filled(Device, num_entries, num_devices)), num_devices: Out(Uint),
    ) -> Status;
}
