/* The part of a checked kernel's runtime that follows which bytes are written, and who accessed them last. */

__CT_INLINE __ct_bounds __ct_shadowed(__ct_bounds bounds, __global ulong *control, uint index,
                                      __global uchar *written, __global ulong *accesses) {
    ulong origin = __CT_ARGUMENT(control, index)[3];
    if (bounds.object && written) bounds.written = written + origin;
    if (bounds.object && accesses) bounds.accesses = accesses + origin / 4;
    return bounds;
}

__CT_INLINE __ct_bounds __ct_private(__ct_bounds bounds, __private uchar *written) {
    bounds.private_written = written;
    bounds.object |= __CT_IS_PRIVATE;
    return bounds;
}

/* A slot has a lock, a byte for each byte of local memory, and then two for each. */
__CT_INLINE __ct_bounds __ct_local(__ct_bounds bounds, __private __ct_state *__ct, ulong offset) {
    bounds.object |= __CT_IS_LOCAL;
    if (!__ct->slot) return bounds;
    __global uchar *first = __ct->slot + __CT_SLOT_HEADER_BYTES;
    ulong bytes = (__ct->control[__CT_LAUNCH + 2] - __CT_SLOT_HEADER_BYTES) / 3;
    if (__CT_CHECKS_WRITTEN) bounds.written = first + offset;
    if (__CT_CHECKS_RACES) bounds.accesses = (__global ulong *)(first + bytes + 2 * offset);
    return bounds;
}

#define __CT_GROUP_SIZE ((uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)))

/* The lock counts the work-items that have yet to leave. Returns the slot's number from 1, or 0. */
__CT_OUTLINE uint __ct_lock_slot(__global ulong *control, __global uchar *slots, ulong group, uint size) {
    ulong count = control[__CT_LAUNCH + 1], bytes = control[__CT_LAUNCH + 2];
    for (ulong probe = 0; slots && probe < count; probe++) {
        ulong slot = (group + probe) % count;
        if (!atomic_cmpxchg(__CT_WORDS(slots + slot * bytes), 0u, size)) return slot + 1;
    }
    __ct_gap(control, __CT_GAP_NO_SLOT);
    return 0;
}

__CT_INLINE void __ct_take_slot(__private __ct_state *__ct, __global uchar *slots) {
    ulong bytes = __ct->control[__CT_LAUNCH + 2], me = __ct->item & 0xffff;
    if (!me) __ct->shared[4] = __ct_lock_slot(__ct->control, slots, __ct->item >> 16, __CT_GROUP_SIZE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (__ct->shared[4]) {
        __ct->slot = slots + (__ct->shared[4] - 1) * bytes;
        for (ulong at = 1 + me; at < bytes / 8; at += __CT_GROUP_SIZE) ((volatile __global ulong *)__ct->slot)[at] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

__CT_INLINE void __ct_leave_slot(__private __ct_state *__ct) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (__ct->slot) atomic_dec(__CT_WORDS(__ct->slot));
}

/* Never 0, which stands for a value that is not known. */
__CT_INLINE uint __ct_hash(__private const uchar *value, uint bytes) {
    uint hash = 0;
    for (uint at = 0; at < bytes; at++) hash = (hash + value[at] + 1) * 2654435761u;
    return (hash >> 8) % 511 + 1;
}

#if __CT_CHECKS_RACES
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

/* The latest access to four bytes, from the lowest bit: its kind (2 bits); whether another work-item of the
   work-group (1), or of another work-group (1), made the same; the bytes (4); the hash of what it wrote (9); the
   barriers before it (14); the work-item (13); and the work-group, or for local memory the site (20). */
#define __CT_ALSO_NEAR 4ul
#define __CT_ALSO_FAR 8ul
#define __CT_FIELD(access, first, bits) ((uint)((access) >> (first)) & (1u << (bits)) - 1)
#define __CT_MOST_BARRIERS 0x3fffu

/* Notes an access. Returns an earlier one that it races with, or 0. */
__CT_INLINE ulong __ct_note_access(volatile __global ulong *latest, ulong mine, bool is_local) {
    for (ulong old = *latest;;) {
        uint kind = mine & 3, old_kind = old & 3, barriers = __CT_FIELD(mine, 17, 14), hash = __CT_FIELD(mine, 8, 9);
        bool is_near = is_local || old >> 44 == mine >> 44;
        bool is_ordered = is_near && (__CT_FIELD(old, 17, 14) != barriers || barriers == __CT_MOST_BARRIERS);
        bool is_own = is_near && __CT_FIELD(old, 31, 13) == __CT_FIELD(mine, 31, 13);
        bool is_concurrent = old & __CT_ALSO_FAR || (!is_ordered && (!is_own || old & __CT_ALSO_NEAR));
        /* Work-items that all write one value do not race, nor do they when they then read it. */
        bool is_same = kind == old_kind && __CT_FIELD(old, 4, 13) == __CT_FIELD(mine, 4, 13) && (kind != __CT_WRITE || hash);
        bool is_settled = kind == __CT_READ && old_kind == __CT_WRITE && old & (__CT_ALSO_NEAR | __CT_ALSO_FAR);
        bool races = old && is_concurrent && old & mine & 0xf0 && !is_same && !is_settled
            && (kind == __CT_WRITE || old_kind == __CT_WRITE);
        ulong next = mine;
        if (is_same && (old & __CT_ALSO_FAR || (is_near && !is_ordered && (is_own || old & __CT_ALSO_NEAR)))) next = old;
        else if (is_same) next |= !is_near ? __CT_ALSO_FAR : is_ordered ? 0 : __CT_ALSO_NEAR;
        else if (kind != __CT_WRITE && old_kind == __CT_WRITE && !is_ordered && old & mine & 0xf0) next = old;
        ulong found = next == old ? old : atom_cmpxchg(latest, old, next);
        if (found == old) return races ? old : 0;
        old = found;
    }
}

/* Returns an earlier access that races with one to some bytes, or 0. */
__CT_INLINE ulong __ct_find_race(__global ulong *accesses, ulong offset, ulong bytes, ulong mine, bool is_local) {
    ulong other = 0;
    for (ulong word = offset / 4; word * 4 < offset + bytes; word++) {
        uint mask = 0xf;
        if (word * 4 < offset) mask &= 0xf << (offset & 3);
        if (word * 4 + 4 > offset + bytes) mask &= 0xf >> (4 - (offset + bytes & 3));
        ulong found = __ct_note_access(accesses + word, mine | mask << 4, is_local);
        other = other ? other : found;
    }
    return other;
}

__CT_INLINE void __ct_pass_barrier(__private __ct_state *__ct, uint flags) {
    if (flags & CLK_LOCAL_MEM_FENCE && __ct->local_barriers < __CT_MOST_BARRIERS) __ct->local_barriers++;
    if (flags & CLK_GLOBAL_MEM_FENCE && __ct->global_barriers < __CT_MOST_BARRIERS) __ct->global_barriers++;
    if (max(__ct->local_barriers, __ct->global_barriers) == __CT_MOST_BARRIERS) __ct_gap(__ct->control, __CT_GAP_MANY_BARRIERS);
}
#endif

/* Reports a read of bytes that were not written, and marks those of a write. */
#define __CT_TRACK_WRITTEN(written)                                                                        \
    uint unwritten = 0, first = 0;                                                                         \
    for (uint at = 0; at < bytes; at++) {                                                                  \
        if (how & __CT_READS && !(written)[offset + at] && !unwritten++) first = at;                       \
        if (how & __CT_WRITES) (written)[offset + at] = 0xff;                                              \
    }                                                                                                      \
    if (how & __CT_MAY_BE_PARTIAL ? unwritten == bytes : unwritten)                                        \
    __ct_report_access(control, item, path, site, __CT_UNWRITTEN, object, offset + first, size, bytes)

/* `when` has the hash and the barriers of the access. */
__CT_OUTLINE void __ct_track_shared(__global ulong *control, ulong item, ulong path, uint site, uint object, ulong size,
                                    volatile __global uchar *written, __global ulong *accesses, ulong offset,
                                    ulong bytes, uint how, uint when) {
    if (__CT_CHECKS_WRITTEN && written) {
        __CT_TRACK_WRITTEN(written);
    }
#if __CT_CHECKS_RACES
    if (!accesses) return;
    bool is_local = object & __CT_IS_LOCAL;
    ulong kind = how & __CT_IS_ATOMIC ? __CT_ATOMIC : how & __CT_WRITES ? __CT_WRITE : __CT_READ;
    ulong mine = kind | when | (item & 0x1fff) << 31 | (is_local ? site : item >> 16) << 44;
    ulong other = __ct_find_race(accesses, offset, bytes, mine, is_local);
    if (other) __ct_report_access(control, item, path, site, __CT_RACE, object, offset, size, other);
#endif
}

/* These two follow an access that is within its object. */
__CT_INLINE void __ct_track_beyond_private(__private __ct_state *__ct, ulong path, uint site, __ct_bounds bounds,
                                           ulong address, ulong bytes, uint how, uint hash) {
    if (!bounds.written && !bounds.accesses) return;
    uint barriers = bounds.object & __CT_IS_LOCAL ? __ct->local_barriers : __ct->global_barriers;
    __ct_track_shared(__ct->control, __ct->item, path, site, bounds.object, bounds.size, bounds.written, bounds.accesses,
                      address - bounds.base, bytes, how, hash << 8 | barriers << 17);
}

__CT_INLINE void __ct_track_private(__private __ct_state *__ct, ulong path, uint site, __ct_bounds bounds, ulong address,
                                    ulong bytes, uint how, uint hash) {
    if (!(bounds.object & __CT_IS_PRIVATE)) return;
    __global ulong *control = __ct->control;
    ulong item = __ct->item, size = bounds.size, offset = address - bounds.base;
    uint object = bounds.object;
    __CT_TRACK_WRITTEN(bounds.private_written);
}

/* The whole work-group marks what it is about to copy to. */
__CT_INLINE void __ct_track_copy(__private __ct_state *__ct, __ct_bounds bounds, ulong address, ulong element, ulong count,
                                 ulong stride) {
    for (ulong at = __ct->item & 0xffff; bounds.written && at < count * element; at += __CT_GROUP_SIZE) {
        bounds.written[address - bounds.base + at / element * stride * element + at % element] = 0xff;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
