/*
 * A scan across work-groups that reads its input once: the decoupled look-back of Merrill and
 * Garland. Each group takes a tile, publishes the tile's total in a chain, and joins the totals
 * behind it until it meets a tile that has published its whole prefix.
 *
 *     DEFINE_SCAN(name, type, join)
 *     DEFINE_LOOKBACK(name, type, join, exact)
 *
 *     struct tile tile = lookback_take_tile(chain, &local_uint);
 *     if (!name_publish(chain, tile, total))
 *         return;
 *     type before = name_lookback(chain, tile, total, start, &local_type);
 *
 * The whole group, which may be one work-item, makes each call. `start` comes before the first
 * tile. The first and last calls end with a barrier. Unless the join is `exact`, totals are joined
 * strictly from the left, so that floats give the same bits wherever the walk happens to stop.
 *
 * The host's half is server/kinds/lookback.h. Tiles are numbered in the order that groups start,
 * so a group waits only for running ones. Without FORWARD_PROGRESS even that is unsafe, and the
 * kernel is launched twice: a rehearsal stops at name_publish, and after it nobody has to wait.
 *
 * Each 64-bit word of a link holds 32 bits of the value and the link's state. A link whose words
 * agree is whole, so no fence is needed.
 */
#include "lib/scan.cl"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

enum link_state {
    LINK_EMPTY,
    LINK_TOTAL,
    LINK_PREFIX
};

#define CHAIN_HEADER_WORDS 16
#define LINK_WORDS(type) ((SCAN_WORDS(type) + 1) / 2 * 2)

struct tile {
    uint number;
    bool rehearsal;
};

static inline struct tile lookback_take_tile(global ulong *chain, local uint *ticket)
{
    if (get_local_id(0) == 0)
        *ticket = atomic_inc((global uint *)chain);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint tiles = get_num_groups(0);
    struct tile tile = {FORWARD_PROGRESS ? *ticket : *ticket % tiles,
                        !FORWARD_PROGRESS && *ticket < tiles};
    return tile;
}

#if WARP_PTX

static inline ulong2 link_load_pair(global ulong *words)
{
    ulong x, y;
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(x), "=l"(y)
                     : "l"(words)
                     : "memory");
    return (ulong2)(x, y);
}

static inline void link_store_pair(global ulong *words, ulong x, ulong y)
{
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(words), "l"(x), "l"(y)
                     : "memory");
}

/* The first warp reads a window of 32 links at once, the nearest in its last lane. */
#define LOOKBACK_WALKERS WARP_SIZE

#define DEFINE_LOOKBACK_WALK(name, type, join, exact)                                         \
    /* Returns a bit for each lane that has a prefix. */                                      \
    static inline uint name##_window(global ulong *chain, int first, type start, type *value) \
    {                                                                                         \
        uint state = name##_await(chain, first + (int)warp_lane(), start, value);             \
        return warp_ballot(state == LINK_PREFIX, 0);                                          \
    }                                                                                         \
                                                                                              \
    static inline type name##_join_window(type value, uint prefixes JOIN_PARAMETERS)          \
    {                                                                                         \
        uint from = 31 - clz(prefixes | 1);                                                   \
        SCAN_UNROLL for (uint step = 1; step < WARP_SIZE; step *= 2)                          \
        {                                                                                     \
            type earlier = name##_shuffle(value, warp_lane() - step);                         \
            if (warp_lane() >= from + step)                                                   \
                value = join(earlier, value);                                                 \
        }                                                                                     \
        return name##_shuffle(value, WARP_SIZE - 1);                                          \
    }                                                                                         \
                                                                                              \
    static inline type name##_walk(global ulong *chain, int tile, type start JOIN_PARAMETERS) \
    {                                                                                         \
        type value, sum;                                                                      \
        int first = tile - WARP_SIZE;                                                         \
        uint prefixes = name##_window(chain, first, start, &value);                           \
        if (exact) {                                                                          \
            sum = name##_join_window(value, prefixes JOIN_ARGUMENTS);                         \
            while (!prefixes) {                                                               \
                prefixes = name##_window(chain, first -= WARP_SIZE, start, &value);           \
                type earlier = name##_join_window(value, prefixes JOIN_ARGUMENTS);            \
                sum = join(earlier, sum);                                                     \
            }                                                                                 \
            return sum;                                                                       \
        }                                                                                     \
        while (!prefixes)                                                                     \
            prefixes = name##_window(chain, first -= WARP_SIZE, start, &value);               \
        for (;;) {                                                                            \
            uint lane = 32 - clz(prefixes);                                                   \
            if (prefixes)                                                                     \
                sum = name##_shuffle(value, lane - 1);                                        \
            for (; lane < WARP_SIZE; lane++) {                                                \
                type later = name##_shuffle(value, lane);                                     \
                sum = join(sum, later);                                                       \
            }                                                                                 \
            if ((first += WARP_SIZE) == tile)                                                 \
                return sum;                                                                   \
            prefixes = name##_window(chain, first, start, &value);                            \
        }                                                                                     \
    }

#else

static inline ulong2 link_load_pair(global ulong *words)
{
    return (ulong2)(atom_add(words, 0), atom_add(words + 1, 0));
}

static inline void link_store_pair(global ulong *words, ulong x, ulong y)
{
    atom_xchg(words, x);
    atom_xchg(words + 1, y);
}

#define LOOKBACK_WALKERS 1

#define DEFINE_LOOKBACK_WALK(name, type, join, exact)                                             \
    static inline type name##_walk(global ulong *chain, int tile, type start JOIN_PARAMETERS)     \
    {                                                                                             \
        type value, sum;                                                                          \
        int at = tile - 1;                                                                        \
        while (name##_await(chain, at, start, &sum) != LINK_PREFIX)                               \
            at--;                                                                                 \
        while (++at < tile)                                                                       \
            sum =                                                                                 \
                name##_await(chain, at, start, &value) == LINK_PREFIX ? value : join(sum, value); \
        return sum;                                                                               \
    }

#endif

#define DEFINE_LOOKBACK(name, type, join, exact)                                            \
    union name##_link {                                                                     \
        uint words[LINK_WORDS(type)];                                                       \
        type whole;                                                                         \
    };                                                                                      \
                                                                                            \
    static inline void name##_post(global ulong *chain, uint tile, type value, ulong state) \
    {                                                                                       \
        global ulong *words = chain + CHAIN_HEADER_WORDS + (size_t)tile * LINK_WORDS(type); \
        union name##_link link = {{0}};                                                     \
        link.whole = value;                                                                 \
        SCAN_UNROLL for (uint i = 0; i < LINK_WORDS(type); i += 2) link_store_pair(         \
            words + i, state << 32 | link.words[i], state << 32 | link.words[i + 1]);       \
    }                                                                                       \
                                                                                            \
    static inline uint name##_await(global ulong *chain, int tile, type start, type *value) \
    {                                                                                       \
        *value = start;                                                                     \
        if (tile < 0)                                                                       \
            return LINK_PREFIX;                                                             \
        global ulong *words = chain + CHAIN_HEADER_WORDS + (size_t)tile * LINK_WORDS(type); \
        union name##_link link;                                                             \
        uint state;                                                                         \
        do {                                                                                \
            state = LINK_TOTAL | LINK_PREFIX;                                               \
            SCAN_UNROLL for (uint i = 0; i < LINK_WORDS(type); i += 2)                      \
            {                                                                               \
                ulong2 pair = link_load_pair(words + i);                                    \
                link.words[i] = (uint)pair.x;                                               \
                link.words[i + 1] = (uint)pair.y;                                           \
                state &= (pair.x & pair.y) >> 32;                                           \
            }                                                                               \
        } while (state == LINK_EMPTY);                                                      \
        *value = link.whole;                                                                \
        return state;                                                                       \
    }                                                                                       \
                                                                                            \
    DEFINE_LOOKBACK_WALK(name, type, join, exact)                                           \
                                                                                            \
    static inline bool name##_publish(global ulong *chain, struct tile tile, type total)    \
    {                                                                                       \
        if (get_local_id(0) == 0)                                                           \
            name##_post(chain, tile.number, total, LINK_TOTAL);                             \
        return !tile.rehearsal;                                                             \
    }                                                                                       \
                                                                                            \
    static inline type name##_lookback(global ulong *chain, struct tile tile, type total,   \
                                       type start, local type *shared JOIN_PARAMETERS)      \
    {                                                                                       \
        if (get_local_id(0) < LOOKBACK_WALKERS) {                                           \
            type before = name##_walk(chain, tile.number, start JOIN_ARGUMENTS);            \
            if (get_local_id(0) == 0) {                                                     \
                name##_post(chain, tile.number, join(before, total), LINK_PREFIX);          \
                *shared = before;                                                           \
            }                                                                               \
        }                                                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        return *shared;                                                                     \
    }
