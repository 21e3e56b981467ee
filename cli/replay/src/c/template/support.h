/* What main.c stands on. */
#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_int status;

#define CHECK(call) check(call, #call, __FILE__, __LINE__)
#define CREATE(object, call) \
    (status = CL_SUCCESS, object = call, check(status || object ? status : CL_OUT_OF_RESOURCES, #call, __FILE__, __LINE__))
#define SIZES(...) ((const size_t[]){__VA_ARGS__})
#define BYTES(...) ((const unsigned char[]){__VA_ARGS__})

/* Runs the block after it, and compares the outputs that were just expected. */
#define COMPARED(name, number) for (begin_comparing(name, number); must_run();)

union object {
    cl_mem memory;
    cl_sampler sampler;
    cl_program program;
    cl_kernel kernel;
    char *pointer;
};

/* A specialization constant. */
struct constant {
    cl_uint id;
    size_t size;
    const char *value;
};

/* What is compiled at once. */
struct unit {
    enum { NONE, SOURCE, IL, BINARY } kind;
    /* Of several binaries, with spaces between them, the first that the device takes is used. */
    const char *files;
    /* The second are for the recorded device alone, if it had options of its vendor's. */
    const char *options, *vendor_options;
    const struct constant *constants;
};

void set_up(const char *recorded_device);
/* `gap` is why the recording ends before the application did, or null. Returns the exit status. */
int finish(const char *gap);
void give_up(const char *what, const char *detail);
void check(cl_int error, const char *call, const char *file, int line);

/* The units are linked if there are options for that. Null if the driver refuses; its log is printed. */
cl_program build(const struct unit *units, const char *link_options);
void may_have_variables(cl_program program);
/* For a build that the recording's driver refused. `is_last` if the application launched nothing after it. */
void expect_refusal(cl_program program, const char *files, int is_last);

/* A size with room for a guard zone, which shows a kernel that writes beyond its memory. */
enum { GUARD = 4096 };
size_t guarded(size_t size);

const cl_image_desc *describe_image(cl_mem_object_type type, size_t width, size_t height, size_t depth,
                                    size_t layers, size_t row_pitch, cl_mem buffer);

/* What these return is valid until the next call of the same function. */
void *input(cl_ulong offset, size_t size);
void *room(size_t size);
const cl_ulong *next_values(size_t count);

/* Reads data from inputs.bin or outputs.bin, into memory that is made large enough. Data of up to PIECE
 * bytes is at `offset`. Longer data is cut into pieces, and a table of their offsets is at `offset`. */
enum { PIECE = 63 << 10 };
void *load_data(const char *path, cl_ulong offset, size_t size, void *memory);

/* Pointers in the data are moved from the address that an allocation had to the one that it has. */
void was_at(void *allocation, cl_ulong recorded, size_t size);
void move_pointers(void *bytes, size_t size, int back);

/* The offsets are those of the recorded bytes in data/outputs.bin. */
void expect_buffer(cl_mem buffer, const char *name, const char *type, cl_ulong offset, size_t size);
void expect_image(cl_mem image, const size_t *sides, const char *name, const char *type, cl_ulong offset,
                  size_t size);
void expect_allocation(void *allocation, const char *name, const char *type, cl_ulong offset, size_t size);
void expect_read(const char *name, const char *type, cl_ulong offset, size_t size);
/* Of the next output: the recording has only its hashes; it held its result before the launch too. */
void next_is_hashed(void);
void next_needs_poison(void);
/* Of the next step: it may use memory, or values of its program's variables, that the recording lacks. */
void may_reach(const char *what);
void lacks_earlier_launches(void);
/* There are pipes, or programs with variables. */
extern int has_hidden_state;
void begin_comparing(const char *name, cl_ulong number);
int must_run(void);

/* `room` is the number of lanes with padding. */
struct type {
    const char *name;
    enum { UNKNOWN, SIGNED, UNSIGNED, FLOAT } kind;
    size_t size, lanes, room;
};

/* The worst degree, the first number that has it, and the largest floating-point distance. */
struct difference {
    enum degree { SAME, CLOSE, UNMEASURED, BEYOND } degree;
    size_t first;
    long double largest;
};

struct type type_named(const char *name, int has_padding);
struct difference compare(const char *one, const char *other, size_t size, struct type type, double tolerance);
void print_difference(const char *one, const char *other, size_t index, struct type type);
size_t size_of_hashes(size_t size);
int has_hashes(const char *bytes, size_t size, const char *hashes);

/* Intel's USM. On a device without it, these use SVM. */
void *clHostMemAllocINTEL(cl_context, const cl_ulong *properties, size_t, cl_uint alignment, cl_int *);
void *clDeviceMemAllocINTEL(cl_context, cl_device_id, const cl_ulong *properties, size_t, cl_uint alignment, cl_int *);
void *clSharedMemAllocINTEL(cl_context, cl_device_id, const cl_ulong *properties, size_t, cl_uint alignment, cl_int *);
cl_int clMemBlockingFreeINTEL(cl_context, void *);
cl_int clSetKernelArgMemPointerINTEL(cl_kernel, cl_uint index, const void *);
cl_int clEnqueueMemcpyINTEL(cl_command_queue, cl_bool blocking, void *to, const void *from, size_t,
                            cl_uint waits, const cl_event *, cl_event *);
cl_int clEnqueueMemFillINTEL(cl_command_queue, void *to, const void *pattern, size_t pattern_size, size_t,
                             cl_uint waits, const cl_event *, cl_event *);
