/* Kernels that meet each limit of Intel's GPUs. */
#define KERNEL(name, width)                                                                        \
    kernel __attribute__((intel_reqd_sub_group_size(width))) void name(global float *data)
#define SHARES(name, floats)                                                                       \
    KERNEL(name, 16) {                                                                             \
        local float shared[floats];                                                                \
        shared[get_local_id(0)] = data[get_global_id(0)];                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        data[get_global_id(0)] = shared[(int)data[0]];                                             \
    }

KERNEL(narrow, 16) { data[get_global_id(0)] = 1; }
KERNEL(wide, 32) { data[get_global_id(0)] = 1; }
SHARES(local1k, 256)
SHARES(local20k, 5120)

KERNEL(spills, 32) {
    global volatile float *mine = data + get_global_id(0);
    float kept[160];
#pragma unroll
    for (int i = 0; i < 160; i++) kept[i] = mine[i];
#pragma unroll
    for (int i = 0; i < 160; i++) mine[i] = kept[159 - i];
}
