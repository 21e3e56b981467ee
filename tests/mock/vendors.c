/* What the mock driver's device says and offers as a GPU of AMD's, Intel's or NVIDIA's. */
#include "mock.h"

#define NUMBER(type, value) answer(&(type){value}, sizeof(type), room, out, length)

int has_vendor(void) {
    return has_fault("amd") || has_fault("intel") || has_fault("nvidia");
}

static cl_int amd_device_info(cl_device_info name, ANSWER) {
    switch (name) {
    case CL_DEVICE_VENDOR_ID: return NUMBER(cl_uint, 0x1002);
    case CL_DEVICE_VENDOR: return GIVE_TEXT("Advanced Micro Devices, Inc.");
    case CL_DEVICE_EXTENSIONS: return GIVE_TEXT("cl_khr_icd cl_amd_device_attribute_query ");
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, 30);
    case CL_DEVICE_LOCAL_MEM_SIZE: return NUMBER(cl_ulong, 64 << 10);
    case 0x4040 /* SIMDs in a compute unit */: return NUMBER(cl_uint, has_fault("cu-mode") ? 2 : 4);
    case 0x404A /* the major version of the instruction set */: return NUMBER(cl_uint, 10);
    case 0x404B /* its minor version */: return NUMBER(cl_uint, 3);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int intel_device_info(cl_device_info name, ANSWER) {
    cl_uint architecture = 12, release = 55, eus = 16, threads = 8, kibibytes = 64;
    if (getenv("MOCK_XE_CORE"))
        sscanf(getenv("MOCK_XE_CORE"), "%u.%u,%u,%u,%u", &architecture, &release, &eus, &threads, &kibibytes);
    switch (name) {
    case CL_DEVICE_VENDOR_ID: return NUMBER(cl_uint, 0x8086);
    case CL_DEVICE_VENDOR: return GIVE_TEXT("Intel(R) Corporation");
    case CL_DEVICE_EXTENSIONS: return GIVE_TEXT("cl_khr_icd cl_intel_device_attribute_query ");
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, 32 * eus);
    case CL_DEVICE_LOCAL_MEM_SIZE: return NUMBER(cl_ulong, kibibytes << 10);
    case CL_DEVICE_IP_VERSION_INTEL: return NUMBER(cl_uint, architecture << 22 | release << 14);
    case CL_DEVICE_NUM_SLICES_INTEL: return NUMBER(cl_uint, 8);
    case CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL: return NUMBER(cl_uint, 4);
    case CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL: return NUMBER(cl_uint, eus);
    case CL_DEVICE_NUM_THREADS_PER_EU_INTEL: return NUMBER(cl_uint, threads);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int nvidia_device_info(cl_device_info name, ANSWER) {
    switch (name) {
    case CL_DEVICE_VENDOR_ID: return NUMBER(cl_uint, 0x10DE);
    case CL_DEVICE_VENDOR: return GIVE_TEXT("NVIDIA Corporation");
    case CL_DEVICE_EXTENSIONS: return GIVE_TEXT("cl_khr_icd cl_nv_device_attribute_query ");
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, 132);
    case CL_DEVICE_LOCAL_MEM_SIZE: return NUMBER(cl_ulong, 48 << 10);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return NUMBER(cl_uint, 9);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return NUMBER(cl_uint, 0);
    default: return CL_INVALID_VALUE;
    }
}

cl_int vendor_device_info(cl_device_info name, ANSWER) {
    if (has_fault("nvidia")) return nvidia_device_info(name, room, out, length);
    return (has_fault("amd") ? amd_device_info : intel_device_info)(name, room, out, length);
}

struct needs {
    size_t width, registers, scalar_registers, local_memory, spills;
};

static struct needs needs_of(cl_kernel kernel) {
    struct needs needs = {32};
    char key[sizeof kernel->name + 2];
    snprintf(key, sizeof key, " %s=", kernel->name);
    const char *entry = getenv("MOCK_KERNELS") ? strstr(getenv("MOCK_KERNELS"), key) : NULL;
    if (entry)
        sscanf(entry + strlen(key), "%zu,%zu,%zu,%zu,%zu", &needs.width, &needs.registers,
               &needs.scalar_registers, &needs.local_memory, &needs.spills);
    return needs;
}

static int answers_as(const char *vendor) {
    return has_fault(vendor) && getenv("MOCK_KERNELS");
}

static cl_int work_group_info(cl_kernel kernel, cl_device_id device, cl_uint name, ANSWER) {
    struct needs needs = needs_of(kernel);
    if (name == CL_KERNEL_WORK_GROUP_SIZE) return NUMBER(size_t, 1024);
    if (name == CL_KERNEL_LOCAL_MEM_SIZE) return NUMBER(cl_ulong, needs.local_memory);
    if (name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        return NUMBER(size_t, needs.width * (has_fault("paired-eus") ? 2 : 1));
    if (!answers_as("intel")) return CL_INVALID_VALUE;
    if (name == CL_KERNEL_SPILL_MEM_SIZE_INTEL) return NUMBER(cl_ulong, needs.spills);
    return name == 0x425B /* registers */ ? NUMBER(cl_uint, needs.registers) : CL_INVALID_VALUE;
}

static cl_int sub_group_info(cl_kernel kernel, cl_device_id device, cl_uint name, size_t input_size,
                             const void *input, ANSWER) {
    if (!answers_as("intel") || name != CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE || !input)
        return CL_INVALID_VALUE;
    return NUMBER(size_t, needs_of(kernel).width);
}

static cl_int amd_kernel_info(cl_kernel kernel, cl_device_id device, cl_uint name, ANSWER) {
    struct needs needs = needs_of(kernel);
    switch (name) {
    case 3: return GIVE(needs.width);
    case 7: return GIVE(needs.local_memory);
    case 11: return GIVE(needs.scalar_registers);
    case 13: return GIVE(needs.registers);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int copy_between_peers(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                 size_t to_offset, size_t size, EVENTS) {
    return enqueue(queue, size, event);
}

static void *create_perf_counter(cl_device_id device, cl_ulong *properties, cl_int *status) {
    return created(sizeof(struct object), status);
}

static cl_int launch_by_count(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *count, const size_t *local, EVENTS) {
    return enqueue(queue, *count * *local, event);
}

static cl_command_queue create_counting_queue(cl_context context, cl_device_id device,
                                              cl_command_queue_properties properties,
                                              cl_uint configuration, cl_int *status) {
    if (!(properties & CL_QUEUE_PROFILING_ENABLE)) return refused(CL_INVALID_QUEUE_PROPERTIES, status);
    return dispatch.clCreateCommandQueue(context, device, properties, status);
}

static cl_int function_pointer(cl_device_id device, cl_program program, const char *name, cl_ulong *out) {
    *out = 0xF00;
    return CL_SUCCESS;
}

static void *vendor_function(cl_platform_id platform, const char *name) {
    if (!strcmp(name, "clGetKernelInfoAMD")) return answers_as("amd") ? amd_kernel_info : NULL;
    if (!strcmp(name, "clEnqueueCopyBufferP2PAMD")) return copy_between_peers;
    if (!strcmp(name, "clCreatePerfCounterAMD")) return create_perf_counter;
    if (!strcmp(name, "clEnqueueNDCountKernelINTEL")) return launch_by_count;
    if (!strcmp(name, "clCreatePerfCountersCommandQueueINTEL")) return create_counting_queue;
    if (!strcmp(name, "clGetDeviceFunctionPointerINTEL")) return function_pointer;
    return extension_function(platform, name);
}

void add_vendor_functions(void) {
    dispatch.clGetKernelWorkGroupInfo = work_group_info;
    dispatch.clGetKernelSubGroupInfo = sub_group_info;
    dispatch.clGetExtensionFunctionAddressForPlatform = vendor_function;
}
