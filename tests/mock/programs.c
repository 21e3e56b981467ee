/* The mock driver's programs and kernels. Only as a vendor's does it answer questions on programs. */
#include "mock.h"

#include <sys/stat.h>

struct _cl_program {
    struct object object;
    cl_device_id device;
};

static cl_program new_program(cl_context context, cl_int *status) {
    cl_program program = created(sizeof *program, status);
    program->device = context->device;
    return program;
}

static cl_program from_source(cl_context context, cl_uint count, const char **strings,
                              const size_t *lengths, cl_int *status) {
    return count == 1 ? new_program(context, status) : refused(CL_INVALID_VALUE, status);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *list,
                              const size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses, cl_int *status) {
    return new_program(context, status);
}

static cl_program from_il(cl_context context, const void *il, size_t length, cl_int *status) {
    return new_program(context, status);
}

/* Programs are never freed, so that a use after the last release is sure to be noticed. */
static cl_program alive(cl_program program) {
    if (!program->object.references) abort();
    return program;
}

static cl_int retain_program(cl_program program) {
    alive(program)->object.references++;
    return CL_SUCCESS;
}

static cl_int release_program(cl_program program) {
    if (--program->object.references == 0 && has_fault("tells-of-programs")) puts("program freed");
    return CL_SUCCESS;
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *list,
                            const char *options, void (*notify)(cl_program, void *), void *data) {
    pay(prices.build);
    if (notify) notify(program, data);
    return CL_SUCCESS;
}

static cl_int compile_program(cl_program program, cl_uint count, const cl_device_id *list,
                              const char *options, cl_uint inputs, const cl_program *headers,
                              const char **names, void (*notify)(cl_program, void *), void *data) {
    return build_program(program, count, list, options, notify, data);
}

static cl_program link_program(cl_context context, cl_uint count, const cl_device_id *list,
                               const char *options, cl_uint inputs, const cl_program *programs,
                               void (*notify)(cl_program, void *), void *data, cl_int *status) {
    cl_program program = new_program(context, status);
    if (notify) notify(program, data);
    return program;
}

static cl_int program_info(cl_program program, cl_program_info name, ANSWER) {
    const char *path = getenv("MOCK_BINARY");
    struct stat file = {0};
    if (path) stat(path, &file);
    size_t size = file.st_size;
    if (name == CL_PROGRAM_DEVICES) return GIVE(alive(program)->device);
    if (name == CL_PROGRAM_BINARY_SIZES) return GIVE(size);
    if (name != CL_PROGRAM_BINARIES || room < sizeof(void *)) return CL_INVALID_VALUE;
    if (has_fault("tells-of-programs")) puts("binary given");
    FILE *binary = path && *(void **)out ? fopen(path, "rb") : NULL;
    if (binary && (fread(*(void **)out, 1, size, binary) != size || fclose(binary))) abort();
    return CL_SUCCESS;
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info name, ANSWER) {
    cl_build_status status = CL_BUILD_SUCCESS;
    alive(program);
    if (name == CL_PROGRAM_BUILD_STATUS) return GIVE(status);
    return GIVE_TEXT(name == CL_PROGRAM_BUILD_LOG ? "nothing to remark" : "");
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
    cl_kernel kernel = created(sizeof *kernel, status);
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    kernel->program = program;
    return kernel;
}

static cl_int kernel_info(cl_kernel kernel, cl_kernel_info name, ANSWER) {
    if (name == CL_KERNEL_PROGRAM && has_vendor()) return GIVE(kernel->program);
    return name == CL_KERNEL_FUNCTION_NAME ? GIVE_TEXT(kernel->name) : CL_INVALID_VALUE;
}

static cl_int set_kernel_arg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (is_costly && index == 0) kernel->fetches = (*(cl_mem *)value)->bytes_in_host;
    return size > 16 ? CL_INVALID_ARG_SIZE : CL_SUCCESS;
}

static cl_int set_svm_arg(cl_kernel kernel, cl_uint index, const void *pointer) {
    return CL_SUCCESS;
}

void add_program_functions(void) {
    dispatch.clCreateProgramWithSource = from_source;
    dispatch.clBuildProgram = build_program;
    dispatch.clReleaseProgram = release_program;
    dispatch.clCreateKernel = create_kernel;
    dispatch.clGetKernelInfo = kernel_info;
    dispatch.clSetKernelArg = set_kernel_arg;
    dispatch.clSetKernelArgSVMPointer = set_svm_arg;
    if (!has_vendor()) return;
    dispatch.clCreateProgramWithBinary = from_binary;
    dispatch.clCreateProgramWithIL = from_il;
    dispatch.clCompileProgram = compile_program;
    dispatch.clLinkProgram = link_program;
    dispatch.clRetainProgram = retain_program;
    dispatch.clGetProgramInfo = program_info;
    dispatch.clGetProgramBuildInfo = build_info;
}
