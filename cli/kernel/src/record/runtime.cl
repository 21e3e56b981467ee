/* What the debugger's pass calls. log.rs describes the buffer, and the pass defines the constants. */

#define __ct_d_part(type, word) ((__global type *)((__global uchar *)log + log[word]))

/* Returns 0 once the entries are past the part that is kept. */
__attribute__((noinline)) uint __ct_d_put(__global ulong *log, uint site, uint detail, ulong bits) {
    ulong number = log[__ct_d_Count]++;
    if (number >= log[__ct_d_End]) return 0;
    if (!(site & __ct_d_UNSTEADY)) {
        ulong hash = log[__ct_d_Hash];
        hash = (hash ^ hash >> 29 ^ bits) * __ct_d_HASH_FACTOR;
        log[__ct_d_Hash] = hash + ((ulong)site << 32 | detail);
    }
    if (number >= log[__ct_d_First]) {
        uint4 entry = (uint4)(site, (uint)bits, (uint)(bits >> 32), detail);
        __ct_d_part(uint4, __ct_d_EntriesAt)[number - log[__ct_d_First]] = entry;
    }
    return 1;
}

#define __ct_d_define_bytes(name, space) \
    __attribute__((noinline)) uint name(__global ulong *log, uint site, const volatile space uchar *bytes, uint size) { \
        for (uint start = 0; start < size; start += 8) { \
            ulong bits = 0; \
            for (uint at = 0; at < 8 && start + at < size; at++) bits |= (ulong)bytes[start + at] << 8 * at; \
            __ct_d_put(log, site | __ct_d_UNSTEADY, start / 8, bits); \
        } \
        return 0; \
    }

__attribute__((noinline)) uint __ct_d_register(__global ulong *log, uint object, uint space, ulong address) {
    __global ulong *row = log + __ct_d_TABLE + 3 * (object - 1);
    row[1] = address;
    row[2] = ++log[__ct_d_Clock] << 8 | space;
    return 0;
}

/* Logs an address as an object and an offset. Variables whose lives do not overlap may share an address, so
 * the one that was registered last wins. An address may lie just past a variable, or further from an argument. */
__attribute__((noinline)) uint __ct_d_locate(__global ulong *log, uint site, uint space, ulong address) {
    ulong least = ~0ul, latest = 0, offset = address;
    uint found = 0;
    for (uint object = 1; object <= __ct_d_OBJECTS; object++) {
        __global ulong *row = log + __ct_d_TABLE + 3 * (object - 1);
        ulong size = row[0], start = row[1], stamp = row[2];
        if ((stamp & 255) != space || size == 0) continue;
        ulong distance = address < start ? start - address + 1 : address - start < size ? 0 : address - start - size + 1;
        if (distance > (object <= __ct_d_ARGUMENTS && address != 0 ? size : 1)) continue;
        if (distance < least || (distance == least && stamp > latest)) {
            least = distance;
            latest = stamp;
            found = object;
            offset = address - start;
        }
    }
    return __ct_d_put(log, found || !address ? site : site | __ct_d_UNSTEADY, found, offset);
}

uint __ct_d_mark(__global ulong *log, ulong item) {
    volatile __global uint *word = __ct_d_part(uint, __ct_d_ItemsAt) + item / 32;
    uint bit = 1u << (uint)(item % 32);
    if (!(*word & bit)) atomic_or(word, bit);
    return 0;
}

/* Counts a work-item's visit, and tells whether a watch wants this one. */
uint __ct_d_is_watched(__global ulong *log, ulong item) {
    __global uint *visits = __ct_d_part(uint, __ct_d_ItemsAt) + item;
    *visits = add_sat(*visits, 1u);
    return log[__ct_d_Visit] == 0 || log[__ct_d_Visit] == *visits;
}

uint __ct_d_cut(__global ulong *log, uint depth, uint site) {
    log[__ct_d_WasCut] = 1;
    if (depth) __ct_d_put(log, site, 0, 0);
    return 0;
}

/* The calling work-item's index in the launch, where the first dimension varies fastest. */
ulong __ct_d_index(void) {
    ulong x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    ulong z = get_global_id(2) - get_global_offset(2);
    return x + get_global_size(0) * (y + get_global_size(1) * z);
}

/* Whether the work-item with this index is in the caller's work-group. */
uint __ct_d_shares_group(ulong item) {
    ulong x = item % get_global_size(0), rest = item / get_global_size(0);
    ulong y = rest % get_global_size(1), z = rest / get_global_size(1);
    return x + get_global_offset(0) - (get_global_id(0) - get_local_id(0)) < get_local_size(0) &&
           y + get_global_offset(1) - (get_global_id(1) - get_local_id(1)) < get_local_size(1) &&
           z + get_global_offset(2) - (get_global_id(2) - get_local_id(2)) < get_local_size(2);
}
