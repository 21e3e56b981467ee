//! Samplers.

functions! {
    #[since(2, 0)]
    fn clCreateSamplerWithProperties(
        context: Context, sampler_properties: Properties, errcode_ret: ErrorCode,
    ) -> Created(Sampler);

    #[since(1, 0)]
    fn clRetainSampler(sampler: Retains(Sampler)) -> Status;

    #[since(1, 0)]
    fn clReleaseSampler(sampler: Releases(Sampler)) -> Status;

    #[since(1, 0)]
    fn clGetSamplerInfo(
        sampler: Sampler, param_name: Question(Enum),
        param_value_size: Size, param_value: Filled(Info, param_value_size, param_value_size_ret),
        param_value_size_ret: Out(Size),
    ) -> Status;

    #[since(1, 0)]
    fn clCreateSampler(
        context: Context, normalized_coords: Bool, addressing_mode: Enum, filter_mode: Enum,
        errcode_ret: ErrorCode,
    ) -> Created(Sampler);
}
