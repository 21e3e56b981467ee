/* An ICD that passes PoCL off as a vendor's GPU, so that kernels really run and cltrace reads that vendor's output.
 *
 *   DISGUISE=nvidia or amd   an H100 or a gfx1030
 *   DISGUISE_BINARY=FILE     the binary of every program
 *   DISGUISE_LOG=FILE        the build log. As on NVIDIA, it takes -cl-nv-verbose and CUDA_CACHE_DISABLE
 */
#define _GNU_SOURCE
#include "mock.h"

#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#define NUMBER(type, value) answer(&(type){value}, sizeof(type), room, out, length)

static cl_icd_dispatch pocl;
static cl_program verbose_program;

cl_int answer(const void *value, size_t length, size_t room, void *out, size_t *length_out) {
    if (out && room < length) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, length);
    if (length_out) *length_out = length;
    return CL_SUCCESS;
}

/* It lasts until the next call. */
static const char *contents(const char *variable, size_t *size) {
    static char bytes[1 << 20];
    FILE *file = fopen(getenv(variable), "rb");
    if (!file) abort();
    bytes[*size = fread(bytes, 1, sizeof bytes - 1, file)] = 0;
    fclose(file);
    return bytes;
}

static cl_int device_info(cl_device_id device, cl_device_info name, ANSWER) {
    int is_nvidia = !strcmp(getenv("DISGUISE"), "nvidia");
    if (name == CL_DEVICE_TYPE) return NUMBER(cl_device_type, CL_DEVICE_TYPE_GPU);
    if (name == CL_DEVICE_NAME) return GIVE_TEXT(is_nvidia ? "NVIDIA H100" : "gfx1030");
    if (name == CL_DEVICE_VENDOR_ID) return NUMBER(cl_uint, is_nvidia ? 0x10DE : 0x1002);
    if (is_nvidia && name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) return NUMBER(cl_uint, 9);
    if (is_nvidia && name == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) return NUMBER(cl_uint, 0);
    if (is_nvidia && name == CL_DEVICE_UUID_KHR) return GIVE_TEXT("the second GPU.");
    return pocl.clGetDeviceInfo(device, name, room, out, length);
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *list, const char *options,
                            void (*notify)(cl_program, void *), void *data) {
    char *own = strdup(options ? options : "");
    if (strstr(own, "-cl-nv-verbose") && getenv("CUDA_CACHE_DISABLE")) verbose_program = program;
    for (char *word; (word = strstr(own, "-cl-nv-")) || (word = strstr(own, "-nv-"));)
        memset(word, ' ', strcspn(word, " "));
    cl_int status = pocl.clBuildProgram(program, count, list, own, notify, data);
    free(own);
    return status;
}

static cl_int program_info(cl_program program, cl_program_info name, ANSWER) {
    if (name != CL_PROGRAM_BINARY_SIZES && name != CL_PROGRAM_BINARIES)
        return pocl.clGetProgramInfo(program, name, room, out, length);
    size_t size;
    const char *binary = contents("DISGUISE_BINARY", &size);
    if (name == CL_PROGRAM_BINARY_SIZES) return GIVE(size);
    if (out && *(void **)out) memcpy(*(void **)out, binary, size);
    if (length) *length = sizeof(void *);
    return CL_SUCCESS;
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info name, ANSWER) {
    if (name != CL_PROGRAM_BUILD_LOG || program != verbose_program)
        return pocl.clGetProgramBuildInfo(program, device, name, room, out, length);
    const char *log = contents("DISGUISE_LOG", &(size_t){0});
    return GIVE_TEXT(log);
}

static void *(*find_function)(const char *);

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
    return find_function(name);
}

/* All of PoCL's objects share one dispatch table, which this changes in place. */
__attribute__((constructor)) static void load(void) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library) abort();
    find_function = dlsym(library, "clGetExtensionFunctionAddress");
    cl_int (*list_platforms)(cl_uint, cl_platform_id *, cl_uint *) = find_function("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    if (list_platforms(1, &platform, NULL)) abort();
    cl_icd_dispatch *table = platform->object.dispatch;
    uintptr_t page = (uintptr_t)table & -4096;
    if (mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE)) abort();
    pocl = *table;
    table->clGetDeviceInfo = device_info;
    table->clBuildProgram = build_program;
    table->clGetProgramInfo = program_info;
    table->clGetProgramBuildInfo = build_info;
}
