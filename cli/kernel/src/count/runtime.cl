/* What a counted kernel calls. protocol.rs describes the buffers, and defines the constants. */

typedef struct {
    __global uint *plan, *results, *marks;
    /* Zero if this work-group reports nothing. */
    uint mode;
    /* The work-group's slot in the sample, and the work-item's position in the work-group. */
    uint slot, item;
} __ct_counter;

uint __ct_hash(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

/* The first key of a loop or a call. Each iteration of a loop adds one. */
uint __ct_enter(uint key, uint number) {
    return __ct_hash(key + __ct_hash(number + 1)) << __CT_RUN_BITS;
}

ulong __ct_long(__global const uint *words) { return (ulong)words[1] << 32 | words[0]; }

void __ct_put_long(__global uint *words, ulong value) {
    words[0] = (uint)value;
    words[1] = (uint)(value >> 32);
}

/* Returns the work-group's first key. */
uint __ct_begin(__private __ct_counter *counter, __global uint *plan, __global uint *results,
                   __global uint *marks) {
    ulong across = get_num_groups(0), down = get_num_groups(1);
    ulong group = (get_group_id(2) * down + get_group_id(1)) * across + get_group_id(0);
    ulong stride = __ct_long(plan + __CT_STRIDE);
    uint slot = group + 1 == across * down * get_num_groups(2) ? plan[__CT_SLOTS] - 1
                                                               : (uint)((group + stride - 1) / stride);
    bool is_sampled = __ct_long(plan + plan[__CT_SAMPLE] + 2 * slot) == group;
    counter->plan = plan;
    counter->results = results;
    counter->marks = marks;
    counter->mode = plan[is_sampled ? __CT_MODE : __CT_MODE_OF_OTHERS];
    counter->slot = slot;
    counter->item = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
                    get_local_id(0);
    return __ct_enter(__ct_hash((uint)group), (uint)(group >> 32));
}

void __ct_set_bits(__global uint *bitmap, ulong first, ulong last) {
    for (ulong word = first >> 5; word <= last >> 5; word++) {
        uint bits = (word == first >> 5 ? ~0u << (uint)(first & 31) : ~0u) &
                    (word == last >> 5 ? ~0u >> (uint)(31 - (last & 31)) : ~0u);
        if (~bitmap[word] & bits) atomic_or(bitmap + word, bits);
    }
}

/* The row of the region that an address is in, or null. */
__global uint *__ct_region(__global uint *plan, ulong address) {
    __global uint *region = plan + plan[__CT_REGIONS];
    for (uint left = plan[__CT_REGION_COUNT]; left; left--, region += __CT_REGION_WORDS)
        if (address - __ct_long(region) < __ct_long(region + 2)) return region;
    return 0;
}

void __ct_mark(__global uint *plan, __global uint *marks, __global uint *site, ulong address) {
    __global uint *region = __ct_region(plan, address);
    if (!region) {
        if (!plan[__CT_HAS_STRAYED]) plan[__CT_HAS_STRAYED] = 1;
        return;
    }
    uint shift = plan[__CT_GRANULE_BITS];
    ulong first = address - __ct_long(region) + site[__CT_OFFSET];
    ulong last = min(first + site[__CT_SIZE], __ct_long(region + 2)) - 1;
    for (uint writes = 0; writes < 2; writes++)
        if (site[__CT_DIRECTIONS] >> writes & 1)
            __ct_set_bits(marks + region[4 + writes], first >> shift, last >> shift);
}

__attribute__((noinline)) void __ct_report(__global uint *plan, __global uint *results,
                                              __global uint *marks, uint mode, uint who,
                                              uint number, uint key, ulong address) {
    __global uint *site = plan + __CT_SITES + number * __CT_SITE_WORDS;
    uint draw = __ct_hash(key >> __CT_RUN_BITS);
    if (mode & __CT_COUNT) {
        __global uint *count = results + 2 * ((who >> 16) * plan[__CT_SITE_COUNT] + number);
        if (atomic_inc(count) == ~0u) atomic_inc(count + 1);
        if (draw < site[__CT_DRAW]) atomic_min(site + __CT_DRAW, draw);
    }
    if (mode & __CT_TRACE && draw <= site[__CT_DRAW] &&
        plan[__CT_RECORD_COUNT] <= plan[__CT_CAPACITY]) {
        uint position = atomic_inc(plan + __CT_RECORD_COUNT);
        if (position < plan[__CT_CAPACITY]) {
            __global uint *record = results + position * __CT_RECORD_WORDS;
            record[0] = number;
            record[1] = who;
            record[2] = key;
            __ct_put_long(record + 3, address);
        }
    }
    if (mode & __CT_MARK && site[__CT_DIRECTIONS]) __ct_mark(plan, marks, site, address);
}

void __ct_note(__private __ct_counter *counter, uint number, uint key, ulong address) {
    __ct_report(counter->plan, counter->results, counter->marks, counter->mode,
                   counter->slot << 16 | counter->item, number, key, address);
}

#define __CT_ACCESS(name, space)                                                            \
    space void *name(__private __ct_counter *counter, uint number, uint key,                \
                     const volatile space void *pointer) {                                  \
        __ct_note(counter, number, key, (size_t)pointer);                                   \
        return (space void *)pointer;                                                       \
    }
__CT_ACCESS(__ct_global, __global)
__CT_ACCESS(__ct_local, __local)
__CT_ACCESS(__ct_constant, __constant)

#ifdef __CT_HAS_GENERIC
/* Drivers for CPUs cannot tell the address spaces apart, so the regions decide what is global. */
void *__ct_generic(__private __ct_counter *counter, uint number, uint key, const volatile void *pointer) {
    if (__ct_region(counter->plan, (size_t)pointer)) __ct_note(counter, number, key, (size_t)pointer);
    return (void *)pointer;
}
#endif

/* One side of an asynchronous copy, of which the work-items take the elements in turn. */
void __ct_copy(__private __ct_counter *counter, uint number, uint key, ulong address, ulong count,
               ulong stride) {
    ulong items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    key = __ct_enter(key, number);
    for (ulong at = counter->item; at < count; at += items)
        __ct_note(counter, number, key++, address + at * stride);
}
