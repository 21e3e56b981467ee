//! Platforms.

functions! {
    #[since(1, 0)]
    fn clGetPlatformIDs(
        num_entries: Uint, platforms: Filled(Platform, num_entries, num_platforms),
        num_platforms: Out(Uint),
    ) -> Status => ListPlatforms;

    #[since(1, 0)]
    fn clGetPlatformInfo(
        platform: Platform, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status => Query(Subject::Platform);

    #[since(1, 2)]
    fn clGetExtensionFunctionAddressForPlatform(platform: Platform, func_name: Name) -> EntryPoint;

    #[since(1, 0)]
    fn clGetExtensionFunctionAddress(func_name: Name) -> EntryPoint;

    #[extension("cl_loader_info")]
    fn clGetICDLoaderInfoOCLICD(
        param_name: Question(LoaderQuery),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[extension("cl_khr_icd")]
    fn clIcdGetPlatformIDsKHR(
        num_entries: Uint, platforms: Filled(Platform, num_entries, num_platforms),
        num_platforms: Out(Uint),
    ) -> Status;

    #[extension("cl_khr_icd")]
    fn clIcdGetFunctionAddressForPlatformKHR(platform: Platform, func_name: Name) -> EntryPoint;

    #[extension("cl_khr_icd")]
    fn clIcdSetPlatformDispatchDataKHR(platform: Platform, dispatch_data: Pointer) -> Status;
}
