/*
 * Set operations on two sorted arrays. The host defines KEY, KEY_IS_FLOAT, GROUP_SIZE and ITEMS.
 *
 * Walking the two arrays in step pairs the k-th copy of a value in a with its k-th copy in b. Each
 * step meets a value in a alone, in b alone or in both, and the operation is the set of those three
 * cases that it keeps. Without `repeats`, only a value's first step counts.
 *
 * The walk is cut into tiles, and on a GPU each tile again among its work-items, along Baxter's
 * balanced path: a merge path whose cuts never part a pair, however long a value's run.
 */
#include "lib/lookback.cl"
#include "lib/order.cl"
#include "lib/set_rule.cl"
#include "lib/tile.cl"

DEFINE_SCAN(kept, uint, JOIN_ADD)
DEFINE_CHAIN(kept, uint, JOIN_ADD)

#define AS_STORED(ordinal, order) (ordinal)

/*
 * name_run: how many elements equal `value`, from `at` on in steps of `step`, `limit` at most.
 * name_cut: the rows of a and b at which the walk has passed `passed` elements, or one more.
 */
#define DEFINE_CUT(name, space, read)                                                      \
    static inline uint name##_run(space const KEY *at, int step, uint limit, KEY value,    \
                                  struct order order)                                      \
    {                                                                                      \
        uint length = 0, leap = 1;                                                         \
        while (length < limit) {                                                           \
            uint probe = length + min(leap - 1, (limit - length) / 2);                     \
            if (read(at[(long)step * probe], order) == value)                              \
                length = probe + 1;                                                        \
            else                                                                           \
                limit = probe;                                                             \
            leap = max(length, 1U);                                                        \
        }                                                                                  \
        return length;                                                                     \
    }                                                                                      \
                                                                                           \
    static inline uint2 name##_cut(space const KEY *a, uint a_rows, space const KEY *b,    \
                                   uint b_rows, uint passed, struct order order)           \
    {                                                                                      \
        uint i = passed - min(passed, b_rows), high = min(passed, a_rows);                 \
        while (i < high) {                                                                 \
            uint middle = i + (high - i) / 2;                                              \
            if (read(a[middle], order) <= read(b[passed - 1 - middle], order))             \
                i = middle + 1;                                                            \
            else                                                                           \
                high = middle;                                                             \
        }                                                                                  \
        uint j = passed - i;                                                               \
        if (i == 0 || j == b_rows || read(a[i - 1], order) != read(b[j], order))           \
            return (uint2)(i, j);                                                          \
                                                                                           \
        /* The merge took a's copies first. Trade half of that lead for copies of b's. */  \
        KEY value = read(b[j], order);                                                     \
        uint lead = 1 + name##_run(a + i - 2, -1, i - 1, value, order);                    \
        lead -= name##_run(b + j - 1, -1, min(j, lead), value, order);                     \
        uint traded = name##_run(b + j, 1, min((lead + 1) / 2, b_rows - j), value, order); \
        return (uint2)(i - min(traded, lead / 2), j + traded);                             \
    }

DEFINE_CUT(array, global, ordinal_of)

/* Finds where each of `count` tiles starts, from tile `first` on. */
kernel void cut_tiles(global const KEY *a, uint a_rows, global const KEY *b, uint b_rows,
                      ulong base, uint first, uint count, global uint2 *cuts)
{
    struct order order = {1, base};
    ulong passed = min((first + get_global_id(0)) * TILE_ROWS, (ulong)a_rows + b_rows);
    if (get_global_id(0) < count)
        cuts[get_global_id(0)] = array_cut(a, a_rows, b, b_rows, passed, order);
}

/* The ordinal of the step before a cut; at the very start, one that differs from the first. */
static inline KEY ordinal_before(global const KEY *a, global const KEY *b, uint2 cut, KEY first,
                                 struct order order)
{
    KEY in_a = cut.x ? ordinal_of(a[cut.x - 1], order) : 0;
    KEY in_b = cut.y ? ordinal_of(b[cut.y - 1], order) : 0;
    return cut.x || cut.y ? max(in_a, in_b) : ~first;
}

/* The walk appends to the `written` values so far, and leaves their new number in `found`. */
#define WALK_PARAMETERS                                                                          \
    global ulong *chain, global const KEY *restrict a, global const KEY *restrict b, ulong base, \
        global const uint2 *restrict cuts, uint rule, uint written, global KEY *restrict values, \
        global uint *found

#if GPU_SHAPE

DEFINE_CUT(tile, local, AS_STORED)

struct step {
    bool in_a, in_b;
    KEY ordinal;
};

/* The next step, given each side's next ordinal and whether it has any left. */
static inline struct step step_between(KEY a, bool a_left, KEY b, bool b_left)
{
    struct step step = {a_left & (!b_left | (a <= b)), b_left & (!a_left | (b <= a))};
    step.ordinal = step.in_a ? a : b;
    return step;
}

#define AT_BYTE(keys, offset) (*(local KEY *)((local uchar *)(keys) + (offset)))

/* Moves a byte offset past one key, and notes the step. The PTX keeps both under one predicate. */
static inline void pass_if(bool passing, uint *offset, uint *steps, uint step)
{
#if WARP_PTX
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %3;"
                     "  @p add.u32 %1, %1, %4; }"
                     : "+r"(*offset), "+r"(*steps)
                     : "r"((uint)passing), "r"((uint)sizeof(KEY)), "r"(1U << step));
#else
    *offset += passing * sizeof(KEY);
    *steps |= (uint)passing << step;
#endif
}

/* A bit for each step that starts before `budget` elements have been passed. ITEMS is below 32. */
static inline uint steps_within(uint in_a, uint in_b, int budget)
{
    uint steps = 0;
#pragma unroll
    for (uint more = 16; more; more /= 2) {
        uint earlier = (1U << (steps + more - 1)) - 1;
        if (popcount(in_a & earlier) + popcount(in_b & earlier) < max(budget, 0))
            steps += more;
    }
    return (1U << steps) - 1;
}

/* Puts the ordinals of the tile's rows of a, and then of b, into `shared`. Ends with a barrier. */
static inline void load_tile(global const KEY *a, uint a_rows, global const KEY *b, uint rows,
                             struct order order, local KEY *shared)
{
    uint item = get_local_id(0);
    global const KEY *a_own = a + item, *b_own = b + item - a_rows;
    KEY own[ITEMS];
    EACH_ITEM(i)
    {
        uint at = i * GROUP_SIZE + item;
        own[i] = at < rows ? (at < a_rows ? a_own : b_own)[i * GROUP_SIZE] : 0;
    }
    if (item == 0 && rows > TILE_ROWS)
        shared[TILE_ROWS] = ordinal_of(b_own[TILE_ROWS], order);
    EACH_ITEM(i)
    {
        shared[i * GROUP_SIZE + item] = ordinal_of(own[i], order);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/*
 * Leaves the kept ordinals at the start of `shared`, and returns their number. That is posted on
 * the chain as early as it is known.
 */
static inline uint walk_tile(global const KEY *a, global const KEY *b, uint2 from, uint2 to,
                             struct order order, uint rule, local KEY *shared, local uint *scratch,
                             global ulong *chain, struct tile tile)
{
    uint item = get_local_id(0), a_rows = to.x - from.x, rows = a_rows + to.y - from.y;
    load_tile(a + from.x, a_rows, b + from.y, rows, order, shared);

    KEY own[ITEMS];
    uint passed = min(item * ITEMS, rows);
    uint2 cut = tile_cut(shared, a_rows, shared + a_rows, rows - a_rows, passed, order);
    int budget = min(passed + ITEMS, rows) - cut.x - cut.y;
    uint at_a = cut.x * sizeof(KEY), a_end = a_rows * sizeof(KEY);
    uint at_b = a_end + cut.y * sizeof(KEY), b_end = rows * sizeof(KEY);
    KEY next_a = AT_BYTE(shared, at_a), next_b = AT_BYTE(shared, at_b);
    uint in_a = 0, in_b = 0;
    EACH_ITEM(k)
    {
        struct step step = step_between(next_a, at_a < a_end, next_b, at_b < b_end);
        own[k] = step.ordinal;
        pass_if(step.in_a, &at_a, &in_a, k);
        pass_if(step.in_b, &at_b, &in_b, k);
        if (step.in_a)
            next_a = AT_BYTE(shared, at_a);
        if (step.in_b)
            next_b = AT_BYTE(shared, at_b);
    }
    uint kept = rule_keeps(rule, in_a, in_b) & steps_within(in_a, in_b, budget);
    if (!(rule & RULE_REPEATS)) {
        KEY previous = ordinal_before(a, b, from + cut, own[0], order);
        EACH_ITEM(k)
        {
            if (own[k] == previous)
                kept &= ~(1U << k);
            previous = own[k];
        }
    }

    uint total, place = kept_scan(popcount(kept), 0, &total, scratch);
    kept_publish(chain, tile, total);
    EACH_ITEM(k)
    {
        if (kept & 1U << k)
            shared[place++] = own[k];
    }
    return total;
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void walk_tiles(WALK_PARAMETERS)
{
    local KEY shared[TILE_ROWS + 2];
    local uint scratch[SCAN_SCRATCH], ticket, shared_start;
    struct order order = {1, base};
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint total = walk_tile(a, b, cuts[tile.number], cuts[tile.number + 1], order, rule, shared,
                           scratch, chain, tile);
    if (tile.rehearsal)
        return;
    uint start = kept_lookback(chain, tile, total, written, &shared_start);
    values += start;
    for (uint i = get_local_id(0); i < total; i += GROUP_SIZE)
        values[i] = key_of(shared[i], order);
    if (get_local_id(0) == 0 && tile.number == get_num_groups(0) - 1)
        *found = start + total;
}

#else

/*
 * A thread that waited for another would stall whenever the machine is busy. So each tile writes
 * where its values would start if all the earlier ones were kept, and close_gaps follows.
 */
static inline uint most_before(uint2 cut, uint rule)
{
    return rule & RULE_ONLY_B ? cut.x + cut.y : rule & RULE_ONLY_A ? cut.x : min(cut.x, cut.y);
}

struct keeper {
    uint cases; /* bit in_a + 2 * in_b tells whether such a step is kept */
    bool repeats;
    KEY previous;
    size_t count;
};

static inline void take_step(struct keeper *keeper, KEY *kept, KEY ordinal, uint in_a, uint in_b)
{
    kept[keeper->count] = ordinal;
    uint counts = keeper->repeats | (ordinal != keeper->previous);
    keeper->count += keeper->cases >> (in_a + 2 * in_b) & counts;
    keeper->previous = ordinal;
}

kernel void walk_tiles(WALK_PARAMETERS)
{
    struct order order = {1, base};
    uint2 from = cuts[get_group_id(0)], to = cuts[get_group_id(0) + 1];
    size_t i = from.x, j = from.y;
    KEY first = min((KEY)(i < to.x ? ordinal_of(a[i], order) : LAST_ORDINAL),
                    (KEY)(j < to.y ? ordinal_of(b[j], order) : LAST_ORDINAL));
    struct keeper keeper = {rule_keeps(rule, 0xA, 0xC), rule & RULE_REPEATS,
                            ordinal_before(a, b, from, first, order)};
    KEY kept[TILE_ROWS + 1];
    while (i < to.x && j < to.y) {
        KEY next_a = ordinal_of(a[i], order), next_b = ordinal_of(b[j], order);
        take_step(&keeper, kept, min(next_a, next_b), next_a <= next_b, next_b <= next_a);
        i += next_a <= next_b;
        j += next_b <= next_a;
    }
    for (; i < to.x; i++)
        take_step(&keeper, kept, ordinal_of(a[i], order), 1, 0);
    for (; j < to.y; j++)
        take_step(&keeper, kept, ordinal_of(b[j], order), 0, 1);

    values += most_before(from, rule);
    for (size_t k = 0; k < keeper.count; k++)
        values[k] = key_of(kept[k], order);
    chain[get_group_id(0)] = keeper.count;
}

kernel void close_gaps(global const ulong *counts, global const uint2 *cuts, uint tiles, uint rule,
                       uint written, global KEY *values, global uint *found)
{
    for (uint tile = 0; tile < tiles; tile++) {
        global const KEY *from = values + most_before(cuts[tile], rule);
        global KEY *to = values + written;
        size_t count = counts[tile];
        for (size_t k = 0; k < count; k++)
            to[k] = from[k];
        written += count;
    }
    *found = written;
}

#endif

/* How often each of some ascending values is in an array. A work-item takes `share` of them. */
kernel void count_copies(global const KEY *array, uint rows, ulong base, global const KEY *values,
                         uint count, uint share, global long *copies)
{
    struct order order = {1, base};
    ulong first = get_global_id(0) * share;
    uint low = 0;
    for (ulong k = first; k < min(first + share, (ulong)count); k++) {
        KEY value = ordinal_of(values[k], order);
        /* The search gallops from the last value's row, if there is one. */
        for (uint high = rows, leap = k == first ? rows : 0; low < high;) {
            uint probe = low + min(leap, (high - low) / 2);
            if (ordinal_of(array[probe], order) < value)
                low = probe + 1;
            else
                high = probe;
            leap = leap < rows / 2 ? 2 * leap + 1 : rows;
        }
        copies[k] = array_run(array + low, 1, rows - low, value, order);
    }
}
