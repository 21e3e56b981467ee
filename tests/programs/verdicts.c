/* Runs whose replays are easily misjudged. A driver that defines SLIP gives other results.
 *
 *     verdicts KERNEL [LAUNCHES]     launches a kernel with turns from 1 on
 *     verdicts CASE
 */
#include "setup.h"

#define CASE(name) if (!strcmp(argv[1], name))
#define SET(index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

static const char *SOURCE =
    "#ifndef SLIP\n#define SLIP 0\n#endif\n"
    "#define ID get_global_id(0)\n"
    "#define NUDGED(x) as_float(as_int(x) + SLIP)\n"
    "kernel void zero(global float *v, int turn) { v[ID] = turn == 1 ? as_float(SLIP << 31) : atan2(v[ID], -1.0f); }\n"
    "kernel void nans(global float *v, int turn) { v[ID] = as_float(0x7FC00000 + SLIP); }\n"
    "kernel void cast(global uchar *v, int turn) { *(global float *)(v + 4 * ID) = NUDGED(ID + 0.5f * turn); }\n"
    "kernel void moved(global uchar *v, int turn) { *(global int *)(v + 4 * ID) = as_int(1.5f) + SLIP; }\n"
    "kernel void large(global float *v, int turn) { v[ID] = turn < 4 ? ID + 0.25f * turn : NUDGED(ID + 0.25f * turn); }\n"
    "kernel void fill(global int *v, int turn) { if (!SLIP) v[ID] = ID + 1; }\n"
    "kernel void spill(global int *v, int turn) { v[ID] = turn; if (SLIP && ID == 0) v[get_global_size(0) + 2] = 0; }\n"
    "kernel void deref(global int *v, int turn, ulong at) { v[ID] = *(global int *)at; }\n"
    "kernel void address(global ulong *v, int turn) { if (ID == 0) v[0] = (ulong)v; }\n"
    "#ifdef POCL_DEVICE_ADDRESS_BITS\n"
    "kernel void clocked(global long *v, int turn) {\n"
    "    if (ID == 0) v[0] = SLIP;\n"
    "    if (ID == 0 && turn == 1) v[0] = __builtin_readcyclecounter(); }\n"
    "#endif\n"
    "#if __OPENCL_C_VERSION__ == 200\n"
    "global int runs;\n"
    "kernel void counter(global int *v, int turn) { if (ID == 0) v[0] = ++runs + (turn > 1) * SLIP; }\n"
    "kernel void counter_late(global int *v, int turn) { if (ID == 0 && runs++) v[0] = 0; }\n"
    "#endif\n";

static cl_program from(const char *source) {
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static void launch(cl_command_queue on, size_t items) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    OK(clFinish(on));
}

/* On the mock driver, with two platforms. */
static void per_device(void) {
    cl_platform_id both[2];
    cl_device_id other;
    OK(clGetPlatformIDs(2, both, NULL));
    OK(clGetDeviceIDs(both[1], CL_DEVICE_TYPE_ALL, 1, &other, NULL));
    program = from("kernel void k(int n, global int *out) {}");
    OK(clBuildProgram(program, 1, &device, "-DFIRST", NULL, NULL));
    OK(clBuildProgram(program, 1, &other, "-DSECOND", NULL, NULL));
    kernel = clCreateKernel(program, "k", NULL);
    SET(0, (int){1});
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    launch(queue, 1);
    launch(clCreateCommandQueue(context, other, 0, NULL), 1);
}

static void mipmapped(void) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 8, 8, .num_mip_levels = 3};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &description, NULL, NULL);
    program = from("kernel void paint(write_only image2d_t out) { write_imagef(out, (int2)(0), (float4)(1)); }");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "paint", NULL);
    SET(0, image);
    launch(queue, 1);
}

int main(int argc, char **argv) {
    set_up(0);
    CASE("per-device") return per_device(), 0;
    CASE("mipmapped") return mipmapped(), 0;
    CASE("refused") {
        program = from("#include \"refused.h\"\nkernel void k(global int *v) { v[0] = SLIP + ONE; }");
        REQUIRE(clBuildProgram(program, 0, NULL, "-I.", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
        if (argc == 2) return 0;
        argv++, argc--;
    }
    size_t items = 64;
    CASE("large") items = 50001;
    char *source = (char *)SOURCE;
    /* With SLIP, its build log and its buffer are both larger than a socket's buffer. */
    CASE("wordy") {
        items = 1 << 18;
        REQUIRE(asprintf(&source, "kernel void wordy(global int *v, int turn) { v[0] = 0; }\n"
                                  "#if SLIP\n#error %0500000d\n#endif\n", 0) > 0);
    }
    program = from(source);
    OK(clBuildProgram(program, 0, NULL, strncmp(argv[1], "counter", 7) ? NULL : "-cl-std=CL2.0", NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, argv[1], NULL));
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * items, calloc(4, items), NULL);
    SET(0, buffer);
    CASE("deref") SET(2, (void *){calloc(1, 4)});
    for (int turn = 1; turn <= (argc > 2 ? atoi(argv[2]) : 1); turn++) {
        SET(1, turn);
        launch(queue, items);
    }
}
