/* Kernels that meet each limit of AMD's GPUs. They need no device library. The build defines ITEMS,
 * and HAS_AGPRS for CDNA. Naming a register makes the compiler reserve all up to it. */
#define KERNEL(name, items)                                                                        \
    kernel __attribute__((reqd_work_group_size(items, 1, 1))) void name(global float *data)
#define USES(name, register) KERNEL(name, ITEMS) { __asm__ volatile("" ::: register); }
#define SHARES(name, floats)                                                                       \
    KERNEL(name, ITEMS) {                                                                          \
        local volatile float shared[floats];                                                       \
        shared[__builtin_amdgcn_workitem_id_x()] = data[0];                                        \
        __builtin_amdgcn_s_barrier();                                                              \
        data[1] = shared[(int)data[2]];                                                            \
    }

KERNEL(light, ITEMS) { data[0] = 1; }
KERNEL(one_wavefront, ITEMS / 4) { data[0] = 1; }
KERNEL(two_wavefronts, ITEMS / 2) { data[0] = 1; }

USES(vector25, "v24") USES(vector41, "v40") USES(vector64, "v63") USES(vector65, "v64")
USES(vector85, "v84") USES(vector97, "v96") USES(vector129, "v128") USES(vector200, "v199")
USES(scalar60, "s59") USES(scalar82, "s81") USES(scalar91, "s90") USES(scalar101, "s100")
#ifdef HAS_AGPRS
USES(accumulators, "a150")
#endif

SHARES(local10k, 2560) SHARES(local24k, 6144) SHARES(local32k, 8192)

/* More values are alive at once than it may have registers. */
__attribute__((amdgpu_num_vgpr(24))) KERNEL(spills, ITEMS) {
    global volatile float *mine = data + __builtin_amdgcn_workitem_id_x();
    float kept[96];
#pragma unroll
    for (int i = 0; i < 96; i++) kept[i] = mine[i];
#pragma unroll
    for (int i = 0; i < 96; i++) mine[i] = kept[95 - i];
}
