/* Makes the launch that its argument names, and prints a sum of what came out. */
#include "setup.h"

#define CASE(name) if (!strcmp(argv[1], name))
#define SET(index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

enum { ITEMS = 256, BYTES = ITEMS * sizeof(int) };

static const char *source =
    "#define ID get_global_id(0)\n"
    "kernel void add(global const int *in, global int *out) { out[ID] += in[ID] + 1; }\n"
    "kernel void through(global int *whole, global int *part) { whole[256 + ID] = 7; part[ID] += ID; }\n"
    "kernel void sample(read_only image2d_t in, sampler_t how, write_only image2d_t out) {\n"
    "    write_imagef(out, (int2)(ID % 8, ID / 8), read_imagef(in, how, (float2)(ID % 8 + 3, ID / 8))); }\n"
    "kernel void follow(global ulong *links, global int *out) { out[ID] = ((global int *)links[0])[ID]; }\n"
    "kernel void root(global float *out) { out[ID] = sqrt(ID - 2.0f); }\n"
    "#line 500 \"generated.cl\"\n"
    "kernel void wild(global const int *in, global int *out) {\n"
    "    out[ID + (ID == 9 ? 1L << 44 : 0)] = in[ID]; }\n"
    "kernel void racy(global const int *in, global int *out) {\n"
    "    out[0] += ID; }\n"
    "kernel void unwritten(global const int *in, global int *out) { local int tile[2];\n"
    "    out[ID] = tile[0] + 1; }\n"
    "kernel void endless(global const int *in, volatile global int *out) {\n"
    "    for (;;) out[0]++; }\n"
    "kernel void number(ulong n, global int *out) { out[ID] = n != 0; }\n"
    "/* The cast hides whether the kernel writes to its input. */\n"
    "#define ADDRESS(p) ((ulong)(p))\n"
    "kernel void fragile(global int *in, global int *out) {\n"
    "    global int *at = (global int *)ADDRESS(in) + ID;\n"
    "    if (*at != ID) out[1L << 44] = 0;\n"
    "    if (ID % 2) out[ID] = 5; else out[ID] = ID; }\n";

static int host[2 * ITEMS];

static cl_mem filled(cl_mem_flags flags, size_t size) {
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size, host, NULL);
}

static cl_program built(const char *text) {
    cl_program made = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    OK(clBuildProgram(made, 0, NULL, NULL, NULL, NULL));
    return made;
}

static cl_program linked(void) {
    const char *texts[] = {
        "int twice(int x);\n",
        "#include \"lib/twice.h\"\nint twice(int x) {\n    return 2 * x;\n}\n",
        "#include \"lib/twice.h\"\nkernel void add(global const int *in, global int *out) {\n"
        "    out[get_global_id(0)] = twice(in[get_global_id(0)]); }\n"};
    cl_program parts[3];
    for (int i = 0; i < 3; i++) {
        parts[i] = clCreateProgramWithSource(context, 1, &texts[i], NULL, NULL);
        if (i) OK(clCompileProgram(parts[i], 0, NULL, NULL, 1, parts, &(const char *){"lib/twice.h"}, NULL, NULL));
    }
    return clLinkProgram(context, 0, NULL, NULL, 2, parts + 1, NULL, NULL, NULL);
}

static cl_program from_binary(void) {
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program made = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    OK(clBuildProgram(made, 0, NULL, NULL, NULL, NULL));
    return made;
}

static void free_shared(cl_event event, cl_int status, void *shared) {
    clSVMFree(context, shared);
}

/* hard_launches CASE KERNEL */
int main(int argc, char **argv) {
    set_up(0);
    for (int i = 0; i < 2 * ITEMS; i++) host[i] = i;
    program = built(source);
    CASE("linked") program = linked();
    CASE("binary") program = from_binary();
    REQUIRE(kernel = clCreateKernel(program, argv[2], NULL));
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem in = filled(0, BYTES), out = filled(0, BYTES);
    cl_event waits[2], done, gate = NULL;
    size_t items = ITEMS;
    int count = 0;

    CASE("sealed") in = filled(CL_MEM_HOST_NO_ACCESS, BYTES);
    CASE("fresh") in = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    CASE("aliased") {
        in = filled(0, 2 * BYTES);
        out = clCreateSubBuffer(in, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){BYTES, BYTES}, NULL);
    }
    if (!strcmp(argv[2], "root")) SET(0, out);
    else if (!strcmp(argv[2], "sample")) {
        float pixels[8 * 8 * 4];
        for (int i = 0; i < 256; i++) pixels[i] = i;
        cl_image_format format = {CL_RGBA, CL_FLOAT};
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
        cl_mem from = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, NULL);
        cl_mem to = clCreateImage(context, CL_MEM_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS, &format, &shape, NULL, NULL);
        cl_sampler how = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
        SET(0, from);
        SET(1, how);
        SET(2, to);
        items = 64;
    } else {
        SET(0, in);
        SET(1, out);
    }
    int *shared = clSVMAlloc(context, 0, 2 * BYTES, 0), **links = clSVMAlloc(context, 0, 8, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, host, 2 * BYTES, 0, NULL, NULL));
    CASE("shared") OK(clSetKernelArgSVMPointer(kernel, 0, shared + ITEMS));
    CASE("malloc") OK(clSetKernelArgSVMPointer(kernel, 0, host));
    CASE("pointers") {
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, links, &(int *){shared + 3}, 8, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(kernel, 0, links));
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    }
    CASE("gated") {
        /* The input is written on another queue, once the host has made it. */
        queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        gate = clCreateUserEvent(context, NULL);
        OK(clEnqueueWriteBuffer(other, in, CL_FALSE, 0, BYTES, host, 1, &gate, &waits[count++]));
    }
    CASE("freed") {
        OK(clSetKernelArgSVMPointer(kernel, 0, shared));
        waits[count++] = gate = clCreateUserEvent(context, NULL);
    }
    CASE("stale") {
        /* A number that was once a handle. */
        SET(0, in);
        OK(clReleaseMemObject(in));
    }
    CASE("refused") REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){7}, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, count, count ? waits : NULL, &done));
    CASE("freed") {
        OK(clSetEventCallback(done, CL_COMPLETE, free_shared, shared));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    CASE("gated") {
        /* And overwritten as soon as the kernel has ended. */
        OK(clEnqueueFillBuffer(other, in, &(int){0}, 4, 0, BYTES, 1, &done, NULL));
        for (int i = 0; i < ITEMS; i++) host[i] = 1000;
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    OK(clWaitForEvents(1, &done));
    OK(clEnqueueReadBuffer(other, out, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    unsigned sum = 0;
    for (int i = 0; i < ITEMS; i++) sum += host[i];
    printf("%u\n", strcmp(argv[1], "fresh") ? sum : 0);
}
