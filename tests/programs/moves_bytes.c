/* Moves the bytes 0 to 63 between the host and the device with every function that can. After a mark,
 * it makes the transfers that must have no hash. */
#include "setup.h"
#include <sys/mman.h>

#define FREELY 0, NULL, NULL
#define TRIPLE(...) ((size_t[3]){__VA_ARGS__})
#define EXTENSION(name)                                                                            \
    name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name);                    \
    REQUIRE(name)

/* The padded copy has 2 slices of 2 rows of 16 bytes, and the sparse one 4 slices of one row. */
enum { SIZE = 64, ROW = 24, SLICE = 72, PAGE = 4096, COPY = CL_MEM_COPY_HOST_PTR };

static unsigned char packed[SIZE], padded[4 * SLICE], sparse[4 * SLICE], out[4 * SLICE];
static const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};

static void buffers(cl_mem buffer) {
    const size_t *zero = TRIPLE(0), *origin = TRIPLE(3, 1, 1), *region = TRIPLE(16, 2, 2);
    unsigned char moved[4 * SLICE];
    memcpy(moved + SLICE + ROW + 3, padded, 2 * SLICE);
    OK(clEnqueueWriteBuffer(queue, buffer, 0, 0, SIZE, packed, FREELY));
    OK(clEnqueueReadBuffer(queue, buffer, 1, 0, SIZE, out, FREELY));
    OK(clEnqueueWriteBufferRect(queue, buffer, 1, zero, origin, region, 0, 0, ROW, SLICE, moved, FREELY));
    OK(clEnqueueReadBufferRect(queue, buffer, 1, zero, origin, region, 0, 0, 0, 0, out, FREELY));
    REQUIRE(clCreateBufferWithProperties(context, NULL, COPY, SIZE, packed, NULL));

    /* The page between two rows cannot be read. */
    unsigned char *pages = mmap(0, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(pages, packed, 32);
    memcpy(pages + 2 * PAGE, packed + 32, 32);
    OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
    OK(clEnqueueWriteBufferRect(queue, buffer, 1, zero, zero, TRIPLE(32, 2, 1), 0, 0, 2 * PAGE, 0, pages, FREELY));
}

static void images(void) {
    /* The type, the width, the height, the depth, the images and the pitches. */
    cl_image_desc volume = {CL_MEM_OBJECT_IMAGE3D, 4, 2, 2, 0, ROW, SLICE};
    cl_image_desc planes = {CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 2, 9, 2, ROW, SLICE};
    cl_image_desc lines = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, 9, 9, 4, ROW, SLICE};
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D, 16, 9, 9, 9};
    cl_mem image = clCreateImage(context, COPY, &format, &volume, padded, NULL);
    OK(clEnqueueWriteImage(queue, image, 1, TRIPLE(0), TRIPLE(4, 2, 2), ROW, SLICE, padded, FREELY));
    OK(clEnqueueReadImage(queue, image, 1, TRIPLE(0), TRIPLE(4, 2, 2), 0, 0, out, FREELY));
    image = clCreateImage(context, COPY, &format, &lines, sparse, NULL);
    OK(clEnqueueWriteImage(queue, image, 1, TRIPLE(0), TRIPLE(4, 4, 1), ROW, SLICE, sparse, FREELY));
    OK(clEnqueueWriteImage(queue, image, 1, TRIPLE(0), TRIPLE(4, 4, 1), 0, 0, packed, FREELY));
    REQUIRE(clCreateImage(context, COPY, &format, &line, packed, NULL));
    REQUIRE(clCreateImageWithProperties(context, NULL, COPY, &format, &planes, padded, NULL));
    REQUIRE(clCreateImage2D(context, COPY, &format, 4, 4, SLICE, sparse, NULL));
    REQUIRE(clCreateImage3D(context, COPY, &format, 4, 2, 2, ROW, SLICE, padded, NULL));
}

int main(void) {
    set_up(0);
    for (int i = 0; i < SIZE; i++)
        packed[i] = padded[i / 32 * SLICE + i / 16 % 2 * ROW + i % 16] = sparse[i / 16 * SLICE + i % 16] = i;
    cl_mem buffer = clCreateBuffer(context, COPY, SIZE, packed, NULL);
    buffers(buffer);
    images();

    EXTENSION(clHostMemAllocINTEL);
    EXTENSION(clDeviceMemAllocINTEL);
    EXTENSION(clSharedMemAllocINTEL);
    EXTENSION(clEnqueueMemcpyINTEL);
    char *coarse = clSVMAlloc(context, 0, 2 * SIZE, 0);
    char *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
    char *pinned = clHostMemAllocINTEL(context, NULL, SIZE, 0, NULL);
    char *on_device = clDeviceMemAllocINTEL(context, device, NULL, 2 * SIZE, 0, NULL);
    char *shared = clSharedMemAllocINTEL(context, device, NULL, SIZE, 0, NULL);
    OK(clEnqueueSVMMemcpy(queue, 0, coarse + SIZE, packed, SIZE, FREELY));
    OK(clEnqueueSVMMemcpy(queue, 1, out, coarse + SIZE, SIZE, FREELY));
    OK(clEnqueueSVMMemcpy(queue, 1, fine, packed, SIZE, FREELY));
    OK(clEnqueueWriteBuffer(queue, buffer, 1, 0, SIZE, fine, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 0, on_device + SIZE, packed, SIZE, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 1, pinned, on_device + SIZE, SIZE, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 1, shared, pinned, SIZE, FREELY));

    mark(0);
    REQUIRE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, packed, NULL));
    REQUIRE(clEnqueueWriteBuffer(queue, buffer, 1, 1, SIZE, packed, FREELY) == CL_INVALID_VALUE);
    OK(clEnqueueReadBuffer(queue, buffer, 0, 0, SIZE, out, FREELY));
    OK(clEnqueueWriteBuffer(queue, buffer, 1, 0, SIZE, coarse + SIZE, FREELY));
    OK(clEnqueueWriteBuffer(queue, buffer, 1, 0, SIZE, on_device + SIZE, FREELY));
    OK(clEnqueueSVMMemcpy(queue, 1, coarse, coarse + SIZE, SIZE, FREELY));
    OK(clEnqueueSVMMemcpy(queue, 1, out, packed, SIZE, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 1, on_device, on_device + SIZE, SIZE, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 1, on_device, shared, SIZE, FREELY));
    OK(clEnqueueMemcpyINTEL(queue, 0, out, on_device, SIZE, FREELY));
    OK(clFinish(queue));
}
