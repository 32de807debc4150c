/*
 * Bingo without a game loop: a shape is complete at the latest call of its cells, and a card at the
 * earliest of its shapes. Cards and orders follow from their numbers and the seed, as
 * docs/kinds/bingo.md lays down for every release, so nothing is stored but counts.
 *
 * A launch serves a table of tasks, with `task_groups` work-groups each. The CPU shape is the same
 * code with a GROUP_SIZE of 1.
 */

#include "lib/counts.cl"
#include "lib/philox.cl"
#include "shared/bingo.h"

#define COLUMN_FILLINGS (15 * 14 * 13 * 12 * 11)
#define CENTRE 12
#define LANES (GROUP_SIZE < 32 ? GROUP_SIZE : 32)
#define COMMON_WINNERS 52 /* counted in local memory */

static inline uint4 random_fraction(ulong number, ulong game, ulong seed)
{
    return philox((uint4)((uint)number, (uint)(number >> 32), (uint)game, (uint)(game >> 32)),
                  seed);
}

/* Multiplies a 128-bit fraction by `radix`, and takes away the whole part. */
static inline uint take_digit(uint4 *fraction, uint radix)
{
#if PTX_ARCH
    uint x = fraction->x * radix, y = mul_hi(fraction->x, radix);
    uint z = fraction->z * radix, w = mul_hi(fraction->z, radix), digit;
    __asm__("mad.lo.cc.u32 %0, %4, %6, %0; madc.hi.cc.u32 %1, %4, %6, %1;"
            "madc.lo.cc.u32 %2, %5, %6, %2; madc.hi.u32 %3, %5, %6, 0;"
            : "+r"(y), "+r"(z), "+r"(w), "=r"(digit)
            : "r"(fraction->y), "r"(fraction->w), "r"(radix));
#else
    ulong x = (ulong)fraction->x * radix;
    ulong y = (ulong)fraction->y * radix + (x >> 32);
    ulong z = (ulong)fraction->z * radix + (y >> 32);
    ulong w = (ulong)fraction->w * radix + (z >> 32);
    uint digit = (uint)(w >> 32);
#endif
    *fraction = (uint4)((uint)x, (uint)y, (uint)z, (uint)w);
    return digit;
}

/*
 * For numbers below COLUMN_FILLINGS. Their bits are also a subnormal float, so one multiplication,
 * rounded down, gives the quotient's bits, on units that are otherwise idle.
 */
static inline uint divide(uint number, uint divisor)
{
#if PTX_ARCH
    float quotient, just_over = as_float(as_uint(1.0F / divisor) + 1);
    __asm__("mul.rm.f32 %0, %1, %2;" : "=f"(quotient) : "f"(as_float(number)), "f"(just_over));
    return as_uint(quotient);
#else
    return number / divisor;
#endif
}

/* Fills each row with five 5-bit fields: its cells' places, 0 to 14, among their columns' balls. */
static inline void deal_card(uint4 fraction, uint rows[5])
{
    /* A column's five digits come as one number. Fields may overflow until they are separated. */
    uint leading[5] = {0};
#pragma unroll
    for (int column = 0; column < 5; column++) {
        uint digits = take_digit(&fraction, COLUMN_FILLINGS);
        leading[0] += divide(digits, 14 * 13 * 12 * 11) << 5 * column;
        leading[1] += divide(digits, 13 * 12 * 11) << 5 * column;
        leading[2] += divide(digits, 12 * 11) << 5 * column;
        leading[3] += divide(digits, 11) << 5 * column;
        leading[4] += digits << 5 * column;
    }
    rows[0] = leading[0];
#pragma unroll
    for (int row = 1; row < 5; row++)
        rows[row] = leading[row] - leading[row - 1] * (15 - row);

    /* A digit counts among the balls that are left, so it steps over each one taken above it. */
    const uint guards = 0x1084210;
#pragma unroll
    for (int above = 3; above >= 0; above--) {
#pragma unroll
        for (int row = above + 1; row < 5; row++)
            rows[row] += ((rows[row] + guards - rows[above]) & guards) >> 4;
    }
}

static inline uint line_call(const uint calls[25], int first, int step)
{
    uint latest = 0;
#pragma unroll
    for (int i = 0; i < 5; i++) {
        if (first + i * step != CENTRE)
            latest = max(latest, calls[first + i * step]);
    }
    return latest;
}

static inline uint first_line(const uint calls[25])
{
    uint earliest = min(line_call(calls, 0, 6), line_call(calls, 4, 4));
#pragma unroll
    for (int i = 0; i < 5; i++)
        earliest = min(min(earliest, line_call(calls, 5 * i, 1)), line_call(calls, i, 5));
    return earliest;
}

static inline uint shape_call(const uint calls[25], uint shape)
{
    uint latest = 0;
#pragma unroll
    for (int cell = 0; cell < 25; cell++) {
        if (cell != CENTRE && shape & 1U << cell)
            latest = max(latest, calls[cell]);
    }
    return latest;
}

/* The call that completes a card. A ball's call is at call_of[ball * stride]. */
static inline uint play_card(uint4 fraction, local const uchar *call_of, uint stride,
                             global const uint *shapes, uint shape_count)
{
    uint rows[5], calls[25];
    deal_card(fraction, rows);
#pragma unroll
    for (int cell = 0; cell < 25; cell++) {
        uint column = cell % 5, place = rows[cell / 5] >> 5 * column;
        calls[cell] = (call_of + column * 15 * stride)[(column < 4 ? place & 15 : place) * stride];
    }
    if (shape_count == 0)
        return first_line(calls);
    uint earliest = BINGO_BALLS;
    for (uint i = 0; i < shape_count; i++)
        earliest = min(earliest, shape_call(calls, shapes[i]));
    return earliest;
}

/* The inside-out Fisher-Yates shuffle; bingo_shuffle is its twin on the host. */
static inline void shuffle(ulong game, ulong seed, local uchar *call_of, uint stride)
{
    for (uint block = 0; block < 5; block++) {
        uint4 fraction = random_fraction(1UL << 63 | block, game, seed);
#pragma unroll
        for (uint i = 0; i < 15; i++) {
            uint ball = block * 15 + i, other = take_digit(&fraction, ball + 1);
            call_of[ball * stride] = call_of[other * stride];
            call_of[other * stride] = (uchar)(ball + 1);
        }
    }
}

/* Each count has a copy for every lane, so that a warp's increments never share a bank. */
static inline void publish_counts(local const uint *counts, uint length, global uint *totals)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = (uint)get_local_id(0); i < length; i += GROUP_SIZE) {
        uint sum = 0;
        for (uint lane = 0; lane < LANES; lane++)
            sum += counts[i * LANES + (lane + i) % LANES];
        if (sum)
            atomic_add(&totals[i], sum);
    }
}

static inline uint first_item(uint task_groups)
{
    return (uint)get_group_id(0) % task_groups * GROUP_SIZE + (uint)get_local_id(0);
}

/* Counts cards by the call that completes them under the task's order. */
kernel void count_cards(global const struct bingo_task *tasks, uint task_groups, global uint *totals,
                        uint task_totals)
{
    local uint counts[BINGO_CALLS * LANES];
    local uchar call_of[BINGO_BALLS];
    uint index = (uint)get_group_id(0) / task_groups, lane = (uint)get_local_id(0) % LANES;
    global const struct bingo_task *task = &tasks[index];
    for (uint ball = (uint)get_local_id(0); ball < BINGO_BALLS; ball += GROUP_SIZE)
        call_of[ball] = task->call_of[ball];
    clear_counts(counts, BINGO_CALLS * LANES);

    ulong seed = task->seed, first_card = task->first_card;
    uint cards = task->cards, shape_count = task->shape_count;
    for (uint card = first_item(task_groups); card < cards; card += task_groups * GROUP_SIZE) {
        uint4 fraction = random_fraction(first_card + card, 0, seed);
        count_one(
            &counts[play_card(fraction, call_of, 1, task->shapes, shape_count) * LANES + lane]);
    }
    publish_counts(counts, BINGO_CALLS, totals + index * task_totals);
}

/* The earliest call that completes one of a game's cards `first` to `end`, and how many it does. */
static inline uint2 play_piece(global const struct bingo_task *task, ulong game, uint first, uint end,
                               local uchar *call_of)
{
    ulong seed = task->seed, first_card = task->first_card;
    uint shape_count = task->shape_count, length = BINGO_CALLS, winners = 0;
    shuffle(game, seed, call_of, GROUP_SIZE);
    for (uint card = first; card < end; card++) {
        uint4 fraction = random_fraction(first_card + card, game, seed);
        uint call = play_card(fraction, call_of, GROUP_SIZE, task->shapes, shape_count);
        winners = call < length ? 1 : winners + (call == length);
        length = min(length, call);
    }
    return (uint2)(length, winners);
}

/*
 * A work-item plays a piece of a game. With `outcomes` it notes each piece's length and winners for
 * the host to join. Otherwise games are whole, and `totals` counts them by length and then, from
 * BINGO_CALLS onward, by winners.
 */
kernel void play_games(global const struct bingo_task *tasks, uint task_groups, global uint *totals,
                       uint task_totals, global ushort2 *outcomes)
{
    local uint counts[(BINGO_CALLS + COMMON_WINNERS) * LANES];
    local uchar orders[BINGO_BALLS * GROUP_SIZE];
    uint index = (uint)get_group_id(0) / task_groups, lane = (uint)get_local_id(0) % LANES;
    global const struct bingo_task *task = &tasks[index];
    totals += index * task_totals;
    clear_counts(counts, (BINGO_CALLS + COMMON_WINNERS) * LANES);

    /* Bytes are dealt out so that each lane keeps to its own bank. */
    local uchar *call_of = orders + lane * (GROUP_SIZE / LANES) + (uint)get_local_id(0) / LANES;
    uint pieces = task->pieces, items = task->games * pieces;
    for (uint item = first_item(task_groups); item < items; item += task_groups * GROUP_SIZE) {
        uint first = item % pieces * task->piece_cards;
        uint end = min(first + task->piece_cards, task->cards);
        uint2 outcome = play_piece(task, task->first_game + item / pieces, first, end, call_of);
        if (outcomes) {
            outcomes[item] = convert_ushort2(outcome);
            continue;
        }
        count_one(&counts[outcome.x * LANES + lane]);
        if (outcome.y < COMMON_WINNERS)
            count_one(&counts[(BINGO_CALLS + outcome.y) * LANES + lane]);
        else
            atomic_inc(&totals[BINGO_CALLS + outcome.y]);
    }
    publish_counts(counts, BINGO_CALLS + COMMON_WINNERS, totals);
}
