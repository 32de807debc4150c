/*
 * A scan across work-groups that reads its input once: the decoupled look-back of Merrill and
 * Garland. Each group takes a tile, publishes the tile's total in a chain, and joins the totals
 * behind it until it meets a tile that has published its whole prefix.
 *
 *     DEFINE_SCAN(name, type, join)
 *     DEFINE_CHAIN(name, type, join)
 *
 *     struct tile tile = lookback_take_tile(chain, &local_uint);
 *     if (!name_publish(chain, tile, total))
 *         return;
 *     type before = name_lookback(chain, tile, total, start, &local_type);
 *
 * The whole group, which may be one work-item, makes each call. `start` comes before the first
 * tile. The first and last calls end with a barrier. The brackets of every join are fixed by tile
 * number, so floats give the same bits wherever a walk happens to stop. Afterwards, the last tile's
 * first work-item may take name_carry(chain, tile), as the `start` of a launch that goes on from
 * here. The chain's header, after its first 32 bits, is zeroed memory for the kernel's own use.
 *
 * The host's half is server/ops/lookback.h. Tiles are numbered in the order that groups start,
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

#if WARP_PTX && FORWARD_PROGRESS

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

/* Polling without a pause takes up to 4% more time on an H100. */
static inline void link_pause(void)
{
    __asm__ volatile("nanosleep.u32 100;");
}

/*
 * A walk from link to link cannot keep up with a GPU's memory, so there are two levels. The first
 * warp joins the totals in its own block of 32 tiles as a tree. A block's last tile publishes the
 * block's total and prefix in place of its own, and only those links are walked.
 */
#define LOOKBACK_WALKERS WARP_SIZE
#define BLOCKS_IN_VIEW 8
#define LOOKBACK_SHOWS_TOTAL(tile) ((tile) % WARP_SIZE != WARP_SIZE - 1)

#define DEFINE_LOOKBACK_WALK(name, type, join)                                                 \
    static inline type name##_before_block(global ulong *chain, int first_tile,                \
                                           type start JOIN_PARAMETERS)                         \
    {                                                                                          \
        int link =                                                                             \
            warp_lane() < BLOCKS_IN_VIEW ? first_tile - 1 - (int)warp_lane() * WARP_SIZE : -1; \
        type value;                                                                            \
        uint prefixes;                                                                         \
        do                                                                                     \
            prefixes = warp_ballot(name##_await(chain, link, start, &value) == LINK_PREFIX &&  \
                                       warp_lane() < BLOCKS_IN_VIEW,                           \
                                   0);                                                         \
        while (!prefixes);                                                                     \
        uint lane = 31 - clz(prefixes & -prefixes);                                            \
        type sum = name##_shuffle(value, lane);                                                \
        while (lane-- > 0) {                                                                   \
            type later = name##_shuffle(value, lane);                                          \
            sum = join(sum, later);                                                            \
        }                                                                                      \
        return sum;                                                                            \
    }                                                                                          \
                                                                                               \
    static inline type name##_walk(global ulong *chain, int tile, type total,                  \
                                   type start JOIN_PARAMETERS)                                 \
    {                                                                                          \
        int place = tile % WARP_SIZE;                                                          \
        bool posts = warp_lane() == 0 && !LOOKBACK_SHOWS_TOTAL(tile);                          \
        type in_block = total;                                                                 \
        if (warp_lane() < place)                                                               \
            name##_await(chain, tile - place + warp_lane(), start, &in_block);                 \
        in_block = name##_shuffle(name##_through_lane(in_block JOIN_ARGUMENTS), place - 1);    \
        total = join(in_block, total);                                                         \
        if (posts)                                                                             \
            name##_post(chain, tile, total, LINK_TOTAL);                                       \
        type before = name##_before_block(chain, tile - place, start JOIN_ARGUMENTS);          \
        if (posts)                                                                             \
            name##_post(chain, tile, join(before, total), LINK_PREFIX);                        \
        return place ? join(before, in_block) : before;                                        \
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

static inline void link_pause(void)
{
}

#define LOOKBACK_WALKERS 1
#define LOOKBACK_SHOWS_TOTAL(tile) true

#define DEFINE_LOOKBACK_WALK(name, type, join)                                                    \
    static inline type name##_walk(global ulong *chain, int tile, type total,                     \
                                   type start JOIN_PARAMETERS)                                    \
    {                                                                                             \
        type value, sum;                                                                          \
        int at = tile - 1;                                                                        \
        while (name##_await(chain, at, start, &sum) != LINK_PREFIX)                               \
            at--;                                                                                 \
        while (++at < tile)                                                                       \
            sum =                                                                                 \
                name##_await(chain, at, start, &value) == LINK_PREFIX ? value : join(sum, value); \
        name##_post(chain, tile, join(sum, total), LINK_PREFIX);                                  \
        return sum;                                                                               \
    }

#endif

#define DEFINE_CHAIN(name, type, join)                                                      \
    union name##_link {                                                                     \
        uint words[LINK_WORDS(type)];                                                       \
        type whole;                                                                         \
    };                                                                                      \
                                                                                            \
    static inline global ulong *name##_words(global ulong *chain, size_t tile)              \
    {                                                                                       \
        return chain + CHAIN_HEADER_WORDS + tile * LINK_WORDS(type);                        \
    }                                                                                       \
                                                                                            \
    static inline void name##_post(global ulong *chain, uint tile, type value, ulong state) \
    {                                                                                       \
        global ulong *words = name##_words(chain, tile);                                    \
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
        global ulong *words = name##_words(chain, tile);                                    \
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
            if (state == LINK_EMPTY)                                                        \
                link_pause();                                                               \
        } while (state == LINK_EMPTY);                                                      \
        *value = link.whole;                                                                \
        return state;                                                                       \
    }                                                                                       \
                                                                                            \
    DEFINE_LOOKBACK_WALK(name, type, join)                                                  \
                                                                                            \
    static inline bool name##_publish(global ulong *chain, struct tile tile, type total)    \
    {                                                                                       \
        if (get_local_id(0) == 0 && LOOKBACK_SHOWS_TOTAL(tile.number))                      \
            name##_post(chain, tile.number, total, LINK_TOTAL);                             \
        return !tile.rehearsal;                                                             \
    }                                                                                       \
                                                                                            \
    static inline type name##_lookback(global ulong *chain, struct tile tile, type total,   \
                                       type start, local type *shared JOIN_PARAMETERS)      \
    {                                                                                       \
        if (get_local_id(0) < LOOKBACK_WALKERS) {                                           \
            type before = name##_walk(chain, tile.number, total, start JOIN_ARGUMENTS);     \
            if (get_local_id(0) == 0)                                                       \
                *shared = before;                                                           \
        }                                                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        return *shared;                                                                     \
    }                                                                                       \
                                                                                            \
    static inline type name##_carry(global ulong *chain, struct tile tile)                  \
    {                                                                                       \
        type prefix = {0};                                                                  \
        name##_await(chain, tile.number, prefix, &prefix);                                  \
        return prefix;                                                                      \
    }

/*
 * The system may suspend a CPU's thread for milliseconds in the middle of a tile. Sooner than wait,
 * a group of one work-item can work that tile's total out itself, before its look-back:
 *
 *     for (int late; (late = name_overdue(chain, tile)) >= 0;)
 *         name_stand_in(chain, late, total_of(late));
 */
#define POLLS_BEFORE_OVERDUE 2000

#define DEFINE_STAND_IN(name, type)                                                \
    static inline int name##_overdue(global ulong *chain, struct tile tile)        \
    {                                                                              \
        for (int at = tile.number - 1, polls = 0; at >= 0;) {                      \
            uint state = atom_add(name##_words(chain, at), 0) >> 32;               \
            if (state == LINK_PREFIX)                                              \
                break;                                                             \
            if (state == LINK_TOTAL)                                               \
                at--;                                                              \
            else if (++polls > POLLS_BEFORE_OVERDUE)                               \
                return at;                                                         \
        }                                                                          \
        return -1;                                                                 \
    }                                                                              \
                                                                                   \
    static inline void name##_stand_in(global ulong *chain, uint tile, type total) \
    {                                                                              \
        union name##_link link = {{0}};                                            \
        link.whole = total;                                                        \
        for (uint i = 0; i < LINK_WORDS(type); i++)                                \
            atom_cmpxchg(name##_words(chain, tile) + i, 0,                         \
                         (ulong)LINK_TOTAL << 32 | link.words[i]);                 \
    }
