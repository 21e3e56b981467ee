/* What a checked kernel calls. The constants that begin with __CT_ are defined before it. */

#define __CT_INLINE __CT_STATIC __attribute__((always_inline))
/* These are called only after a fault, or are large. They use no work-item function, which would make PoCL
   inline them. */
#define __CT_OUTLINE __CT_STATIC __attribute__((noinline))
#define __CT_WORDS(pointer) ((volatile __global uint *)(pointer))

/* The object that a pointer came from. All zero is a null pointer's. */
typedef struct {
    ulong base;
    ulong size;
    /* Its number, with the flags __CT_IS_*. */
    uint object;
#if __CT_HAS_SHADOWS
    __global uchar *written;
    __private uchar *private_written;
    __global ulong *accesses;
#endif
} __ct_bounds;

/* What a work-item carries through its calls. */
typedef struct {
    __global ulong *control;
    /* The number of its work-group, above 16 bits for its number within that. */
    ulong item;
    uint skipped;
    uint split;
    uint votes;
    uint local_barriers;
    uint global_barriers;
    __local uint *shared;
    __global uchar *slot;
} __ct_state;

__CT_OUTLINE void __ct_gap(__global ulong *control, uint gap) {
    if (!(__CT_WORDS(control)[1] & gap)) atomic_or(__CT_WORDS(control) + 1, gap);
}

__CT_OUTLINE void __ct_report(__global ulong *control, ulong item, ulong path, uint site, uint kind,
                              ulong first, ulong second, ulong third, ulong fourth) {
    uint key = site << 4 | kind;
    for (uint probe = 0; probe < 64; probe++) {
        uint slot = ((key * 2654435761u >> 16) + probe) % __CT_FAULT_SLOTS;
        __global ulong *entry = control + __CT_FAULTS + slot * __CT_FAULT_WORDS;
        uint found = __CT_WORDS(entry)[0];
        if (!found) found = atomic_cmpxchg(__CT_WORDS(entry), 0u, key);
        if (found && found != key) continue;
        if (!found) {
            entry[1] = atomic_inc(__CT_WORDS(control));
            entry[2] = item, entry[3] = path;
            entry[4] = first, entry[5] = second, entry[6] = third, entry[7] = fourth;
        }
        if (__CT_WORDS(entry)[1] < 0xf0000000u) atomic_inc(__CT_WORDS(entry) + 1);
        return;
    }
    __ct_gap(control, __CT_GAP_TABLE_FULL);
}

#define __CT_REPORT(site, kind, first, second, third, fourth) \
    __ct_report(__ct->control, __ct->item, __ct_path, site, kind, first, second, third, fourth)

__CT_INLINE void __ct_begin(__private __ct_state *__ct, __global ulong *control) {
    ulong group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * (ulong)get_group_id(2));
    __ct->control = control;
    __ct->item = group << 16 | (get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)));
    __ct->skipped = __ct->split = __ct->votes = __ct->local_barriers = __ct->global_barriers = 0;
    __ct->shared = 0;
    __ct->slot = 0;
    if (!__ct->item) {
        __global ulong *out = control + __CT_GEOMETRY;
        out[0] = get_global_size(0), out[1] = get_global_size(1), out[2] = get_global_size(2);
        out[3] = get_global_offset(0), out[4] = get_global_offset(1), out[5] = get_global_offset(2);
        out[6] = get_local_size(0), out[7] = get_local_size(1), out[8] = get_local_size(2);
    }
}

__CT_INLINE __ct_bounds __ct_object(ulong base, ulong size, uint object) {
    __ct_bounds bounds;
    bounds.base = base, bounds.size = size, bounds.object = object;
#if __CT_HAS_SHADOWS
    bounds.written = 0, bounds.private_written = 0, bounds.accesses = 0;
#endif
    return bounds;
}

/* The vectorizer of Intel's runtime for CPUs crashes on the address of a private variable that is also made a
   generic pointer, unless the address escapes. */
#ifdef cl_intel_vec_len_hint
__CT_OUTLINE
#else
__CT_INLINE
#endif
ulong __ct_generic_address(const volatile void *variable) {
    return (size_t)variable;
}

#define __CT_NULL __ct_object(0, 0, 0)
#define __CT_ANYWHERE __ct_object(0, ~0ul >> 1, 0)
#define __CT_ARGUMENT(control, index) ((control) + __CT_ARGUMENTS + (index) * __CT_ARGUMENT_WORDS)

__CT_INLINE __ct_bounds __ct_argument(__global ulong *control, uint index, ulong address) {
    __global const ulong *given = __CT_ARGUMENT(control, index);
    if (given[2] & __CT_FLAG_UNKNOWN) {
        __ct_gap(control, __CT_GAP_UNKNOWN_POINTER);
        return __CT_ANYWHERE;
    }
    uint flags = __CT_CHECKS_READ_ONLY && given[2] & __CT_FLAG_READ_ONLY ? __CT_IS_READ_ONLY : 0;
    return __ct_object(address - given[0], given[1], index + 1 | flags);
}

/* The argument or the allocation that holds an address. */
__CT_OUTLINE __ct_bounds __ct_search(__global ulong *control, ulong address) {
    for (uint index = 0; index < __CT_PARAMETERS; index++) {
        volatile __global const ulong *given = __CT_ARGUMENT(control, index);
        ulong base = given[4] - given[0];
        if (given[4] && address - base < given[1]) return __ct_object(base, given[1], index + 1 | __CT_IS_GUESSED);
    }
    __global const ulong *all = __CT_ARGUMENT(control, __CT_PARAMETERS);
    for (ulong low = 0, high = control[__CT_LAUNCH]; low < high;) {
        ulong middle = (low + high) / 2, base = all[2 * middle], size = all[2 * middle + 1];
        if (address - base < size) return __ct_object(base, size, __CT_IS_GUESSED);
        if (address < base) high = middle; else low = middle + 1;
    }
    return __CT_NULL;
}

/* The bounds of a pointer whose origin was not followed. */
__CT_INLINE __ct_bounds __ct_guess(__global ulong *control, ulong address, bool may_be_global) {
    __ct_bounds found = may_be_global ? __ct_search(control, address) : __CT_NULL;
    /* Zero is a valid address of local and private memory. */
    if (found.size || (may_be_global && !address)) return found;
    __ct_gap(control, __CT_GAP_UNKNOWN_POINTER);
    return __CT_ANYWHERE;
}

/* An integer that is added to an address may be the distance to another object. */
__CT_INLINE __ct_bounds __ct_doubted(__ct_bounds bounds) {
    bounds.object |= __CT_IS_GUESSED;
    return bounds;
}

/* An argument may point into the middle of its allocation, and users count from the argument. */
__CT_OUTLINE void __ct_report_access(__global ulong *control, ulong item, ulong path, uint site, uint kind, uint object,
                                     ulong offset, ulong size, ulong detail) {
    uint index = (object & __CT_NUMBER) - 1;
    ulong before = index < __CT_PARAMETERS ? __CT_ARGUMENT(control, index)[0] : 0;
    __ct_report(control, item, path, site, kind, object, offset - before, size - before, detail);
}

/* Whether the access is to be made all the same. */
__CT_OUTLINE bool __ct_bad_access(__global ulong *control, ulong item, ulong path, uint site, ulong base, ulong size,
                                  uint object, ulong offset, ulong bytes, bool is_misaligned) {
    uint kind = __CT_READ_ONLY;
    if (offset >= size || bytes > size - offset) {
        kind = __CT_OUTSIDE;
#if __CT_FOLLOWS_POINTERS
        if (object & __CT_IS_GUESSED && !is_misaligned) {
            __ct_bounds other = __ct_search(control, base + offset);
            if (other.size && bytes <= other.base + other.size - base - offset) kind = __CT_IN_ANOTHER;
        }
#endif
    } else if (is_misaligned) {
        kind = __CT_MISALIGNED;
    }
    __ct_report_access(control, item, path, site, kind, object, offset, size, bytes);
    return kind == __CT_READ_ONLY || kind == __CT_IN_ANOTHER;
}

__CT_INLINE bool __ct_holds(ulong size, ulong offset, ulong bytes) {
    return offset < (size < bytes ? 0 : size - bytes + 1);
}

/* Whether the bytes from `from` to `to` after an address may be accessed. */
__CT_INLINE bool __ct_access(__private __ct_state *__ct, ulong __ct_path, uint site, __ct_bounds bounds, ulong address,
                             ulong from, ulong to, uint alignment, bool writes) {
    ulong offset = address - bounds.base;
    /* The checks may have moved a variable, so its address alone proves nothing. */
    bool is_misaligned = ((uint)offset & (alignment - 1)) && ((uint)address & (alignment - 1));
    bool is_refused = writes && bounds.object & __CT_IS_READ_ONLY;
    if (__builtin_expect(__ct_holds(bounds.size, offset + from, to - from) & !is_misaligned & !is_refused, 1)) return true;
    bool is_made = __ct_bad_access(__ct->control, __ct->item, __ct_path, site, bounds.base, bounds.size, bounds.object,
                                   offset + from, to - from, is_misaligned);
    __ct->skipped += !is_made;
    return is_made;
}

/* Only the first work-item reports what the whole work-group copies. */
__CT_INLINE bool __ct_copy(__private __ct_state *__ct, ulong __ct_path, uint site, __ct_bounds bounds, ulong address,
                           ulong element, ulong count, ulong stride, bool writes) {
    if (!count) return true;
    ulong bytes = (count | stride) >> 40 || mul_hi(count * element, stride) ? ~0ul >> 1 : ((count - 1) * stride + 1) * element;
    if (!(__ct->item & 0xffff)) __ct_access(__ct, __ct_path, site, bounds, address, 0, bytes, 1, writes);
    return __ct_holds(bounds.size, address - bounds.base, bytes);
}

__CT_INLINE long __ct_subscript(__private __ct_state *__ct, ulong __ct_path, uint site, long index, ulong length) {
    if (__builtin_expect((ulong)index >= length, 0)) __CT_REPORT(site, __CT_SUBSCRIPT, 0, index, length, 0);
    return index;
}

/* A vector has no bytes beyond its components, so a faulty subscript selects the first. */
__CT_INLINE int __ct_component(__private __ct_state *__ct, ulong __ct_path, uint site, long index, ulong count) {
    return (ulong)__ct_subscript(__ct, __ct_path, site, index, count) < count ? index : 0;
}

__CT_INLINE bool __ct_pixel(__private __ct_state *__ct, ulong __ct_path, uint site, uint x, uint y, uint z,
                            uint width, uint height, uint depth) {
    if (__builtin_expect(x < width & y < height & z < depth, 1)) return true;
    __ct->skipped++;
    __CT_REPORT(site, __CT_PIXEL, (ulong)y << 32 | x, z, (ulong)height << 32 | width, depth);
    return false;
}

/* A read that is skipped gives 0, for which a loop may wait for ever. */
__CT_INLINE bool __ct_may_loop(__private __ct_state *__ct, uint skipped_before) {
    if (__builtin_expect(__ct->skipped - skipped_before < 1u << 16, 1)) return true;
    __ct_gap(__ct->control, __CT_GAP_LOOP_ENDED);
    return false;
}

#if __CT_HAS_VOTES
/* Every work-item of the work-group is here, unless an earlier vote has split it. Two rounds have their own
   words, so one barrier is enough. */
__CT_INLINE bool __ct_vote(__private __ct_state *__ct, uint split, bool holds) {
    if (!__ct->split) {
        uint round = ++__ct->votes;
        __ct->shared[(round & 1) * 2 + holds] = round;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (__ct->shared[(round & 1) * 2 + !holds] == round) __ct->split = split;
    }
    return holds;
}

/* Where some of the work-items that took different ways meet again, but a jump may have taken others away. */
__CT_INLINE void __ct_may_join(__private __ct_state *__ct, uint before, uint depth) {
    if (!before && __ct->split && (__ct->split >> __CT_DEPTH_SHIFT) >= depth) __ct->split = __CT_IN_DOUBT;
}

__CT_INLINE void __ct_arrive(__private __ct_state *__ct, ulong __ct_path, uint site) {
    if (__ct->split == __CT_IN_DOUBT) __ct_gap(__ct->control, __CT_GAP_BRANCH_NOT_FOLLOWED);
    else if (__ct->split) __CT_REPORT(site, __CT_DIVERGENCE, __ct->split & (1u << __CT_DEPTH_SHIFT) - 1, 0, 0, 0);
}
#endif

#define __CT_EACH_COMPONENT(count) _Pragma("nounroll") for (int __ct_i = 0; __ct_i < (count); __ct_i++)

/* 0 if it is finite, 1 for an infinity and 2 for a NaN. */
__CT_INLINE uint __ct_class(ulong bits, ulong sign, ulong infinity) {
    return (uint)((bits & sign - 1) >= infinity) + (uint)((bits & sign - 1) > infinity);
}

__CT_INLINE uint __ct_worse(uint one, uint other) {
    return one > other ? one : other;
}
