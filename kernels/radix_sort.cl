/*
 * A stable radix sort, a byte at a time from the lowest. The host defines KEY, KEY_IS_FLOAT,
 * GROUP_SIZE, ITEMS, PAYLOAD and HAS_PAYLOAD. A null payload stands for each key's row.
 */
#include "lib/order.cl"

#define DIGITS 256

static inline uint digit_of(KEY key, struct order order, uint pass)
{
    return (uint)(ordinal_of(key, order) >> 8 * pass) % DIGITS;
}

#if GPU_SHAPE

/*
 * The Onesweep of Adinets and Merrill. One kernel counts every pass's digits. A pass then reads and
 * writes each key once: a group sorts its tile in local memory, and learns where each digit's keys
 * go by looking back over the tiles before it. GROUP_SIZE is DIGITS at least.
 */
#include "lib/lookback.cl"
#include "lib/tile.cl"

#define COUNT_LOADS 8
#define LOOKBACK_WINDOW 4 /* words in flight at once; more gain nothing on an H100 */

/* Unrolling keeps arrays in registers; around the portable barriers it only slows the build. */
#if WARP_PTX
#define UNROLL 64
#else
#define UNROLL 1
#endif

DEFINE_SCAN(digits, uint, JOIN_ADD)

kernel void count_digits(global const KEY *restrict keys, uint rows, ulong direction, ulong base,
                         uint passes, global uint *totals)
{
    local uint counts[sizeof(KEY) * DIGITS];
    struct order order = {direction, base};
    uint item = get_local_id(0);
    for (uint i = item; i < passes * DIGITS; i += GROUP_SIZE)
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong first = get_group_id(0) * (COUNT_LOADS * GROUP_SIZE) + item;
    for (; first < rows; first += COUNT_LOADS * get_global_size(0)) {
        uint left = rows - first;
        KEY loaded[COUNT_LOADS];
#pragma unroll UNROLL
        for (uint i = 0; i < COUNT_LOADS; i++)
            loaded[i] = i * GROUP_SIZE < left ? keys[first + i * GROUP_SIZE] : 0;
#pragma unroll UNROLL
        for (uint pass = 0; pass < sizeof(KEY); pass++)
#pragma unroll UNROLL
            for (uint i = 0; i < COUNT_LOADS; i++)
                if (pass < passes && i * GROUP_SIZE < left)
                    atomic_inc(&counts[pass * DIGITS + digit_of(loaded[i], order, pass)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = item; i < passes * DIGITS; i += GROUP_SIZE)
        atomic_add(&totals[i], counts[i]);
}

/* A group for each pass turns its totals into the row at which each digit starts. */
kernel void start_digits(global uint *totals)
{
    local uint scratch[SCAN_SCRATCH];
    uint digit = get_local_id(0), all;
    totals += get_group_id(0) * DIGITS;
    uint start = digits_scan(digit < DIGITS ? totals[digit] : 0, 0, &all, scratch);
    if (digit < DIGITS)
        totals[digit] = start;
}

/*
 * A tile has a word for each digit: 0 at first, then COUNTED plus its own number of such keys, then
 * PLACED plus the row after its last one.
 */
#define COUNTED 1
#define PLACED (TILE_ROWS + 2)

#if WARP_PTX

static inline uint word_load(global uint *word)
{
    uint value;
    __asm__ volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

static inline void word_store(global uint *word, uint value)
{
    __asm__ volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

static inline uint lanes_with_bit(uint bit)
{
    uint lanes;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;"
                     "  @!p not.b32 %0, %0; }"
                     : "=r"(lanes)
                     : "r"(bit));
    return lanes;
}

/* A ballot for each bit is several times faster than the match instruction. */
static inline uint lanes_with_digit(uint digit, local uint *scratch)
{
    uint lanes = UINT_MAX;
#pragma unroll UNROLL
    for (uint bit = 1; bit < DIGITS; bit *= 4)
        __asm__("lop3.b32 %0, %0, %1, %2, 0x80;"
                : "+r"(lanes)
                : "r"(lanes_with_bit(digit & bit)), "r"(lanes_with_bit(digit & 2 * bit)));
    return lanes;
}

#else

#define word_load(word) atomic_add(word, 0)
#define word_store(word, value) atomic_xchg(word, value)
#define lanes_with_digit warp_match

#endif

/* The row of a tile's first key with some digit, given that digit's word in the first tile. */
static inline uint look_back(global uint *words, int tile, uint digit_start)
{
    uint row = 0;
    for (;;) {
        uint seen[LOOKBACK_WINDOW];
#pragma unroll UNROLL
        for (int i = 0; i < LOOKBACK_WINDOW; i++)
            seen[i] = tile > i ? word_load(words + (size_t)(tile - 1 - i) * DIGITS)
                               : PLACED + digit_start;
#pragma unroll UNROLL
        for (int i = 0; i < LOOKBACK_WINDOW; i++) {
            if (seen[i] >= PLACED)
                return row + seen[i] - PLACED;
            if (!seen[i])
                break;
            row += seen[i] - COUNTED;
            tile--;
        }
    }
}

/* Hands out the warp's next places for each digit, in the order of its lanes. */
static inline uint take_place(uint digit, local uint *next_places, local uint *scratch)
{
    uint lanes = lanes_with_digit(digit, scratch);
    uint place = next_places[digit] + popcount(lanes & warp_lanes_below());
    warp_barrier();
    if (lanes >> warp_lane() == 1)
        next_places[digit] = place + 1;
    warp_barrier();
    return place;
}

struct workspace {
    union {
        KEY keys[TILE_ROWS];
        PAYLOAD payload[TILE_ROWS];
    } sorted;
    uint places[GROUP_WARPS][DIGITS]; /* each warp's counts, then its next places in the tile */
    uint shifts[DIGITS];              /* from a place in the tile to a row of the output */
    uint scratch[SCAN_SCRATCH];
    uint ticket, pass;
};

/* Work-item d publishes the tile's count of digit d, and gives each warp its first place for it. */
static inline uint2 place_digits(local struct workspace *space, global uint *word)
{
    uint digit = get_local_id(0), count = 0, all;
    uint counts[GROUP_WARPS];
    if (digit < DIGITS) {
#pragma unroll UNROLL
        for (uint warp = 0; warp < GROUP_WARPS; warp++) {
            counts[warp] = count;
            count += space->places[warp][digit];
        }
        word_store(word, COUNTED + count);
    }
    uint first = digits_scan(count, 0, &all, space->scratch);
    if (digit < DIGITS)
#pragma unroll UNROLL
        for (uint warp = 0; warp < GROUP_WARPS; warp++)
            space->places[warp][digit] = first + counts[warp];
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint2)(first, count);
}

/* Neighbouring work-items write neighbouring keys of the sorted tile, and note their rows. */
static inline void write_keys(local struct workspace *space, struct order order, uint pass,
                              uint tile_rows, global KEY *keys_out, uint row[ITEMS])
{
#pragma unroll UNROLL
    for (uint i = 0; i < ITEMS; i++) {
        uint at = i * GROUP_SIZE + get_local_id(0);
        KEY key = space->sorted.keys[at];
        row[i] = space->shifts[digit_of(key, order, pass)] + at;
        if (at < tile_rows)
            keys_out[row[i]] = key;
    }
}

/* The payload goes the same way, through the local memory that the keys have left. */
static inline void write_payload(local struct workspace *space, const PAYLOAD carried[ITEMS],
                                 const uint place[ITEMS], const uint row[ITEMS], uint tile_rows,
                                 global PAYLOAD *payload_out)
{
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
    for (uint i = 0; i < ITEMS; i++)
        space->sorted.payload[place[i]] = carried[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
    for (uint i = 0; i < ITEMS; i++) {
        uint at = i * GROUP_SIZE + get_local_id(0);
        if (at < tile_rows)
            payload_out[row[i]] = space->sorted.payload[at];
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
move_keys(global ulong *chain, global const KEY *restrict keys,
          global const PAYLOAD *restrict payload, uint rows, ulong direction, ulong base, uint pass,
          global const uint *digit_starts, global KEY *restrict keys_out,
          global PAYLOAD *restrict payload_out)
{
    local struct workspace space;
    struct order order = {direction, base};
    uint item = get_local_id(0);
    local uint *places = space.places[warp_index()];
    for (uint digit = warp_lane(); digit < DIGITS; digit += WARP_SIZE)
        places[digit] = 0;
    if (item == 0)
        space.pass = pass;
    struct tile tile = lookback_take_tile(chain, &space.ticket);
    tile_prefetch(keys, sizeof(KEY), tile.number, rows);
    global uint *words = (global uint *)(chain + CHAIN_HEADER_WORDS) + item;
    global uint *word = words + (size_t)tile.number * DIGITS;

    /* The last tile is filled up with keys that sort last, and are never written. */
    uint first = tile.number * TILE_ROWS + warp_index() * WARP_SIZE * ITEMS + warp_lane();
    int left = rows - tile.number * TILE_ROWS < TILE_ROWS ? rows - first : TILE_ROWS;
    uint tile_rows = min(rows - tile.number * TILE_ROWS, (uint)TILE_ROWS);
    KEY own[ITEMS];
#pragma unroll UNROLL
    for (int i = 0; i < ITEMS; i++)
        own[i] = i * WARP_SIZE < left ? (keys + first)[i * WARP_SIZE] : key_of(LAST_ORDINAL, order);
#pragma unroll UNROLL
    for (uint i = 0; i < ITEMS; i++)
        atomic_inc(&places[digit_of(own[i], order, pass)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint2 stretch = place_digits(&space, word);
    if (tile.rehearsal)
        return;

    /* Reading this anew stops the compiler from holding every digit in a register till now. */
    pass = space.pass;
    uint place[ITEMS], row[ITEMS];
#pragma unroll UNROLL
    for (uint i = 0; i < ITEMS; i++) {
        place[i] = take_place(digit_of(own[i], order, pass), places, space.scratch);
        space.sorted.keys[place[i]] = own[i];
    }
    PAYLOAD carried[ITEMS];
#pragma unroll UNROLL
    for (int i = 0; i < ITEMS * HAS_PAYLOAD; i++)
        carried[i] = payload && i * WARP_SIZE < left ? (payload + first)[i * WARP_SIZE]
                                                     : first + i * WARP_SIZE;
    if (item < DIGITS) {
        uint start = look_back(words, tile.number, digit_starts[pass * DIGITS + item]);
        word_store(word, PLACED + start + stretch.y);
        space.shifts[item] = start - stretch.x;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    write_keys(&space, order, pass, tile_rows, keys_out, row);
    if (HAS_PAYLOAD)
        write_payload(&space, carried, place, row, tile_rows, payload_out);
}

#else

/* A pass counts each stretch of ITEMS keys, sums the counts, and then moves each stretch. */

#define STRETCH_PARAMETERS                                                                \
    uint first_stretch, global const KEY *keys, global const PAYLOAD *payload, uint rows, \
        ulong direction, ulong base, uint pass, global uint *table, global KEY *keys_out, \
        global PAYLOAD *payload_out

kernel void count_stretch(STRETCH_PARAMETERS)
{
    struct order order = {direction, base};
    size_t stretch = first_stretch + get_global_id(0);
    size_t end = min((stretch + 1) * ITEMS, (size_t)rows);
    uint counts[DIGITS] = {0};
    for (size_t i = stretch * ITEMS; i < end; i++)
        counts[digit_of(keys[i], order, pass)]++;
    for (uint digit = 0; digit < DIGITS; digit++)
        table[stretch * DIGITS + digit] = counts[digit];
}

kernel void start_stretches(global uint *table, uint stretches)
{
    uint row = 0;
    for (uint digit = 0; digit < DIGITS; digit++) {
        for (size_t stretch = 0; stretch < stretches; stretch++) {
            uint count = table[stretch * DIGITS + digit];
            table[stretch * DIGITS + digit] = row;
            row += count;
        }
    }
}

kernel void move_stretch(STRETCH_PARAMETERS)
{
    struct order order = {direction, base};
    size_t stretch = first_stretch + get_global_id(0);
    size_t end = min((stretch + 1) * ITEMS, (size_t)rows);
    uint next_rows[DIGITS];
    for (uint digit = 0; digit < DIGITS; digit++)
        next_rows[digit] = table[stretch * DIGITS + digit];
    for (size_t i = stretch * ITEMS; i < end; i++) {
        KEY key = keys[i];
        uint row = next_rows[digit_of(key, order, pass)]++;
        keys_out[row] = key;
        if (HAS_PAYLOAD)
            payload_out[row] = payload ? payload[i] : i;
    }
}

#endif
