/* Chooses the device, builds programs and reads the data. */
#define _GNU_SOURCE
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_int status;

static cl_platform_id platform;
static int is_recorded_device, has_usm;
/* The sizes above which a buffer cannot be made, or not be a `constant` argument. */
static cl_ulong size_limits[2];

void give_up(const char *what, const char *detail) {
    fprintf(stderr, "%s%s\n", what, detail);
    exit(2);
}

void check(cl_int error, const char *call, const char *file, int line) {
    if (error == CL_SUCCESS) return;
    fprintf(stderr, "%s:%d: error %d", file, line, error);
    give_up(" from ", call);
}

static void *resize(void *memory, size_t size) {
    if (!(memory = realloc(memory, size + 1))) give_up("out of memory", "");
    return memory;
}

/* The caller frees it. */
static char *ask_device(cl_device_info question) {
    size_t size;
    CHECK(clGetDeviceInfo(device, question, 0, NULL, &size));
    char *text = resize(NULL, size);
    CHECK(clGetDeviceInfo(device, question, size, text, NULL));
    return text;
}

static char *ask_platform(cl_platform_info question) {
    size_t size;
    CHECK(clGetPlatformInfo(platform, question, 0, NULL, &size));
    char *text = resize(NULL, size);
    CHECK(clGetPlatformInfo(platform, question, size, text, NULL));
    return text;
}

enum fit { NO_FIT, IN_PART, EXACTLY };

/* How well the device at hand, which has this number, is the wanted one. */
static enum fit fit(const char *wanted, const char *number) {
    if (!*wanted) return EXACTLY;
    if (strspn(wanted, "0123456789.") == strlen(wanted) && strchr(wanted, '.'))
        return strcmp(number, wanted) ? NO_FIT : EXACTLY;
    char *names[] = {ask_device(CL_DEVICE_NAME), ask_device(CL_DEVICE_VENDOR), ask_platform(CL_PLATFORM_NAME),
                     ask_platform(CL_PLATFORM_VENDOR)};
    enum fit found = strcasecmp(names[0], wanted) ? NO_FIT : EXACTLY;
    for (int i = 0; i < 4; i++) {
        if (!found && strcasestr(names[i], wanted)) found = IN_PART;
        free(names[i]);
    }
    return found;
}

/* Counts the devices that fit so well, and leaves the first of them chosen. */
static int find_devices(const char *wanted, enum fit least, FILE *list) {
    cl_platform_id platforms[64], chosen_platform = NULL;
    cl_device_id devices[64], chosen = NULL;
    cl_uint platform_count = 0, device_count;
    int count = 0;
    clGetPlatformIDs(64, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 64; p++) {
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &device_count)) continue;
        for (cl_uint d = 0; d < device_count && d < 64; d++) {
            char number[32];
            platform = platforms[p], device = devices[d];
            snprintf(number, sizeof number, "%u.%u", p, d);
            if (fit(wanted, number) < least) continue;
            if (!count++) chosen_platform = platform, chosen = device;
            if (list) fprintf(list, "%s (%s, of %s)\n", number, ask_device(CL_DEVICE_NAME), ask_platform(CL_PLATFORM_NAME));
        }
    }
    platform = chosen_platform, device = chosen;
    return count;
}

static void choose_device(const char *wanted) {
    enum fit least = find_devices(wanted, EXACTLY, NULL) ? EXACTLY : IN_PART;
    int count = find_devices(wanted, least, NULL);
    if (count == 1 || (count && !*wanted)) return;
    find_devices(wanted, count ? least : NO_FIT, stderr);
    give_up(count ? "give the number of one of these devices, which all fit " : "there is no OpenCL device ", wanted);
}

size_t guarded(size_t size) {
    for (int i = 0; i < 2; i++)
        if (size <= size_limits[i] && size + GUARD > size_limits[i]) return size;
    return size + GUARD;
}

void set_up(const char *recorded_device) {
    choose_device(getenv("DEVICE") ? getenv("DEVICE") : "");
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof *size_limits, size_limits, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof *size_limits, size_limits + 1, NULL));
    char *name = ask_device(CL_DEVICE_NAME);
    char *driver = ask_device(CL_DRIVER_VERSION), *extensions = ask_device(CL_DEVICE_EXTENSIONS);
    printf("running on %s, driver %s\n", name, driver);
    fflush(stdout);
    is_recorded_device = strstr(name, recorded_device) != NULL;
    has_usm = strstr(extensions, "cl_intel_unified_shared_memory") != NULL;
    free(name), free(driver), free(extensions);
    CREATE(context, clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    CREATE(queue, clCreateCommandQueue(context, device, 0, &status));
}

static void read_at(FILE *file, const char *path, cl_ulong offset, size_t size, void *bytes) {
    if (!file || fseek(file, (long)offset, SEEK_SET) || fread(bytes, 1, size, file) != size)
        give_up("cannot read ", path);
}

/* Reads a part of a file into memory that is made large enough. */
static void *load(const char *path, cl_ulong offset, size_t size, void *memory) {
    FILE *file = fopen(path, "rb");
    read_at(file, path, offset, size, memory = resize(memory, size));
    fclose(file);
    return memory;
}

void *load_data(const char *path, cl_ulong offset, size_t size, void *memory) {
    if (size <= PIECE) return load(path, offset, size, memory);
    cl_ulong *table = load(path, offset, (size + PIECE - 1) / PIECE * sizeof *table, NULL);
    FILE *file = fopen(path, "rb");
    char *bytes = resize(memory, size);
    for (size_t done = 0; done < size; done += PIECE)
        read_at(file, path, table[done / PIECE], size - done < PIECE ? size - done : PIECE, bytes + done);
    fclose(file), free(table);
    return bytes;
}

static cl_program create_program(const struct unit *unit, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) give_up("cannot read ", path);
    size_t size = (size_t)ftell(file);
    fclose(file);
    char *bytes = load(path, 0, size, NULL);
    bytes[size] = 0;
    cl_program program =
        unit->kind == SOURCE ? clCreateProgramWithSource(context, 1, (const char **)&bytes, &size, &status)
        : unit->kind == IL   ? clCreateProgramWithIL(context, bytes, size, &status)
                             : clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&bytes, NULL, &status);
    free(bytes);
    return program;
}

/* Prints the log if the latest call has failed. */
static int is_refused(cl_program program, const char *files) {
    size_t size = 0;
    if (status == CL_SUCCESS) return 0;
    if (program && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) && size) {
        char *log = resize(NULL, size);
        if (!clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL)) fputs(log, stderr);
        free(log);
    }
    fprintf(stderr, "error %d in building %s\n", status, files);
    return 1;
}

cl_program build(const struct unit *units, const char *link_options) {
    cl_program *parts = NULL, program = NULL;
    cl_uint count = 0;
    for (const struct unit *unit = units; unit->kind != NONE; unit++) {
        char *paths = strcpy(resize(NULL, strlen(unit->files)), unit->files);
        program = NULL;
        for (char *path = strtok(paths, " "); path && !program; path = strtok(NULL, " "))
            program = create_program(unit, path);
        free(paths);
        if (is_refused(NULL, unit->files)) break;
        for (const struct constant *it = unit->constants; it && it->value; it++)
            CHECK(clSetProgramSpecializationConstant(program, it->id, it->size, it->value));
        const char *options = is_recorded_device && unit->vendor_options ? unit->vendor_options : unit->options;
        if (!link_options) status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
        else if (unit->kind != BINARY) status = clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL);
        if (is_refused(program, unit->files)) break;
        parts = resize(parts, ++count * sizeof *parts);
        parts[count - 1] = program;
    }
    if (link_options && status == CL_SUCCESS) {
        program = clLinkProgram(context, 0, NULL, link_options, count, parts, NULL, NULL, &status);
        is_refused(program, units->files);
    }
    free(parts);
    return status == CL_SUCCESS ? program : NULL;
}

void may_have_variables(cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof size, &size, NULL);
    has_hidden_state |= size > 0;
}

const cl_image_desc *describe_image(cl_mem_object_type type, size_t width, size_t height, size_t depth,
                                    size_t layers, size_t row_pitch, cl_mem buffer) {
    static cl_image_desc it;
    it.image_type = type, it.image_width = width, it.image_height = height, it.image_depth = depth;
    it.image_array_size = layers, it.image_row_pitch = row_pitch, it.buffer = buffer;
    return &it;
}

/* Each allocation's recorded address and its present one. */
static struct {
    cl_ulong at[2], size;
} *moves;
static size_t move_count;
static cl_ulong lowest[2] = {CL_ULONG_MAX, CL_ULONG_MAX}, highest[2];

void was_at(void *allocation, cl_ulong recorded, size_t size) {
    moves = resize(moves, ++move_count * sizeof *moves);
    moves[move_count - 1].size = size;
    for (int side = 0; side < 2; side++) {
        cl_ulong at = moves[move_count - 1].at[side] = side ? (cl_ulong)(size_t)allocation : recorded;
        if (at < lowest[side]) lowest[side] = at;
        if (at + size > highest[side]) highest[side] = at + size;
    }
}

void move_pointers(void *bytes, size_t size, int back) {
    for (cl_ulong *word = bytes; move_count && size >= sizeof *word; word++, size -= sizeof *word) {
        if (*word < lowest[back] || *word > highest[back]) continue;
        /* The latest allocation that holds it counts, and else the latest that ends at it. */
        size_t found = move_count;
        for (size_t i = move_count; i--;) {
            cl_ulong offset = *word - moves[i].at[back];
            if (offset < moves[i].size || (offset == moves[i].size && found == move_count)) found = i;
            if (offset < moves[i].size) break;
        }
        if (found < move_count) *word += moves[found].at[!back] - moves[found].at[back];
    }
}

void *input(cl_ulong offset, size_t size) {
    static void *bytes;
    move_pointers(bytes = load_data("data/inputs.bin", offset, size, bytes), size, 0);
    /* A new buffer copies the bytes of its guard zone too. */
    return bytes = resize(bytes, size + GUARD);
}

void *room(size_t size) {
    static void *bytes;
    return bytes = resize(bytes, size);
}

const cl_ulong *next_values(size_t count) {
    static cl_ulong *values, offset;
    values = load("data/steps.bin", offset, count * sizeof *values, values);
    offset += count * sizeof *values;
    return values;
}

static void (*look_up(const char *name))(void) {
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    void (*function)(void);
    if (!address) give_up("the driver has no ", name);
    memcpy(&function, &address, sizeof function);
    return function;
}

/* The driver's own function of this name and type. */
#define USM(function) ((__typeof__(&function))look_up(#function))

void *clHostMemAllocINTEL(cl_context in, const cl_ulong *properties, size_t size, cl_uint alignment, cl_int *error) {
    if (has_usm) return USM(clHostMemAllocINTEL)(in, properties, size, alignment, error);
    return clSVMAlloc(in, CL_MEM_READ_WRITE, size, alignment);
}

void *clDeviceMemAllocINTEL(cl_context in, cl_device_id on, const cl_ulong *properties, size_t size,
                            cl_uint alignment, cl_int *error) {
    if (has_usm) return USM(clDeviceMemAllocINTEL)(in, on, properties, size, alignment, error);
    return clSVMAlloc(in, CL_MEM_READ_WRITE, size, alignment);
}

void *clSharedMemAllocINTEL(cl_context in, cl_device_id on, const cl_ulong *properties, size_t size,
                            cl_uint alignment, cl_int *error) {
    if (has_usm) return USM(clSharedMemAllocINTEL)(in, on, properties, size, alignment, error);
    return clSVMAlloc(in, CL_MEM_READ_WRITE, size, alignment);
}

cl_int clMemBlockingFreeINTEL(cl_context in, void *allocation) {
    if (has_usm) return USM(clMemBlockingFreeINTEL)(in, allocation);
    clSVMFree(in, allocation);
    return CL_SUCCESS;
}

cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *value) {
    if (has_usm) return USM(clSetKernelArgMemPointerINTEL)(kernel, index, value);
    return clSetKernelArgSVMPointer(kernel, index, value);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue on, cl_bool blocking, void *to, const void *from, size_t size,
                            cl_uint waits, const cl_event *list, cl_event *event) {
    if (has_usm) return USM(clEnqueueMemcpyINTEL)(on, blocking, to, from, size, waits, list, event);
    return clEnqueueSVMMemcpy(on, blocking, to, from, size, waits, list, event);
}

cl_int clEnqueueMemFillINTEL(cl_command_queue on, void *to, const void *pattern, size_t pattern_size, size_t size,
                             cl_uint waits, const cl_event *list, cl_event *event) {
    if (has_usm) return USM(clEnqueueMemFillINTEL)(on, to, pattern, pattern_size, size, waits, list, event);
    return clEnqueueSVMMemFill(on, to, pattern, pattern_size, size, waits, list, event);
}
