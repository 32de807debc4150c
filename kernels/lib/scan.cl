/*
 * Work-group scans. DEFINE_SCAN(name, type, join) makes
 *
 *     type name_scan(type value, type identity, type *total, local type scratch[SCAN_SCRATCH])
 *
 * which gives each work-item the join of the values before its own, and of all in `total`. The
 * whole group calls it, and passes a barrier before it uses `scratch` again. `join(a, b)` is
 * associative, need not commute, and is applied in an order that never varies. The size of `type`
 * is a multiple of 4.
 *
 * A join that needs run-time data defines JOIN_PARAMETERS and JOIN_ARGUMENTS, each with a leading
 * comma; every function made here and in lookback.cl then takes those last.
 */
#include "lib/warp.cl"

#ifndef JOIN_PARAMETERS
#define JOIN_PARAMETERS
#define JOIN_ARGUMENTS
#endif

#define JOIN_ADD(a, b) ((a) + (b))
#define SCAN_WORDS(type) (sizeof(type) / sizeof(uint))
#define SCAN_UNROLL _Pragma("unroll")

#if WARP_PTX

#define SCAN_SCRATCH GROUP_WARPS

#define DEFINE_WARP_SCAN(name, type, join)                                                 \
    static inline type name##_shuffle(type value, uint lane)                               \
    {                                                                                      \
        union {                                                                            \
            type whole;                                                                    \
            uint words[SCAN_WORDS(type)];                                                  \
        } moved = {value};                                                                 \
        SCAN_UNROLL for (uint i = 0; i < SCAN_WORDS(type); i++) moved.words[i] =           \
            warp_shuffle(moved.words[i], lane, 0);                                         \
        return moved.whole;                                                                \
    }                                                                                      \
                                                                                           \
    static inline type name##_through_lane(type value JOIN_PARAMETERS)                     \
    {                                                                                      \
        SCAN_UNROLL for (uint step = 1; step < WARP_SIZE; step *= 2)                       \
        {                                                                                  \
            type earlier = name##_shuffle(value, warp_lane() - step);                      \
            if (warp_lane() >= step)                                                       \
                value = join(earlier, value);                                              \
        }                                                                                  \
        return value;                                                                      \
    }                                                                                      \
                                                                                           \
    static inline type name##_before_lane(type value, local type *scratch JOIN_PARAMETERS) \
    {                                                                                      \
        value = name##_through_lane(value JOIN_ARGUMENTS);                                 \
        if (warp_lane() == WARP_SIZE - 1)                                                  \
            scratch[warp_index()] = value;                                                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                                      \
        return name##_shuffle(value, warp_lane() - 1);                                     \
    }

#define SCAN_WARP_TOTAL(warp) (warp)

#else

#define SCAN_SCRATCH GROUP_SIZE

#define DEFINE_WARP_SCAN(name, type, join)                                                 \
    static inline type name##_before_lane(type value, local type *scratch JOIN_PARAMETERS) \
    {                                                                                      \
        uint item = get_local_id(0);                                                       \
        scratch[item] = value;                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                      \
        if (warp_lane() == 0)                                                              \
            for (uint i = item + 1; i <= SCAN_WARP_TOTAL(warp_index()); i++)               \
                scratch[i] = join(scratch[i - 1], scratch[i]);                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                      \
        return scratch[max(item, 1U) - 1];                                                 \
    }

#define SCAN_WARP_TOTAL(warp) (min(((warp) + 1) * WARP_SIZE, (uint)GROUP_SIZE) - 1)

#endif

#define DEFINE_SCAN(name, type, join)                                      \
    DEFINE_WARP_SCAN(name, type, join)                                     \
                                                                           \
    static inline type name##_scan(type value, type identity, type *total, \
                                   local type *scratch JOIN_PARAMETERS)    \
    {                                                                      \
        type in_warp = name##_before_lane(value, scratch JOIN_ARGUMENTS);  \
        type before = identity, all = scratch[SCAN_WARP_TOTAL(0U)];        \
        for (uint warp = 1; warp < GROUP_WARPS; warp++) {                  \
            if (warp == warp_index())                                      \
                before = all;                                              \
            all = join(all, scratch[SCAN_WARP_TOTAL(warp)]);               \
        }                                                                  \
        *total = all;                                                      \
        return warp_lane() ? join(before, in_warp) : before;               \
    }
