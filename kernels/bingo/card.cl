/* The 75-ball card: five columns of five numbers, and a free centre. */

#include "bingo/chance.cl"
#include "bingo/rules.cl"

#define COLUMN_FILLINGS (15 * 14 * 13 * 12 * 11)
#define CENTRE 12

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

/* Keeps the earliest two of the calls that it is shown. */
static inline uint2 keep_earliest(uint2 earliest, uint call)
{
    return (uint2)(min(earliest.x, call), min(earliest.y, max(earliest.x, call)));
}

static inline uint second_line(const uint calls[25])
{
    uint2 earliest =
        keep_earliest((uint2)(line_call(calls, 0, 6), BINGO_NEVER), line_call(calls, 4, 4));
#pragma unroll
    for (int i = 0; i < 5; i++) {
        earliest = keep_earliest(earliest, line_call(calls, 5 * i, 1));
        earliest = keep_earliest(earliest, line_call(calls, i, 5));
    }
    return earliest.y;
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

/* Finds the call of each cell but the centre. */
static inline void mark_card(const struct rules *rules, ulong game, uint card,
                             local const uchar *call_of, uint stride, uint calls[25])
{
#if OWN_CARDS
    uint balls[BINGO_CARD_BYTES(BALLS)];
    read_own_card(rules, card, balls);
#pragma unroll
    for (int cell = 0; cell < 24; cell++)
        calls[cell + (cell >= CENTRE)] = call_of[balls[cell] * stride];
#else
    uint rows[5];
    deal_card(random_fraction(rules->first_card + card, game, rules->seed), rows);
#pragma unroll
    for (int cell = 0; cell < 25; cell++) {
        uint column = cell % 5, place = rows[cell / 5] >> 5 * column;
        local const uchar *column_calls = call_of + (column * 15 + 1) * stride;
        calls[cell] = column_calls[(column < 4 ? place & 15 : place) * stride];
    }
#endif
}

/* The call that completes a card. */
static inline uint play_card(const struct rules *rules, ulong game, uint card,
                             local const uchar *call_of, uint stride)
{
    uint calls[25];
    mark_card(rules, game, card, call_of, stride, calls);
    if (rules->lines == 1 && rules->shape_count == 0)
        return first_line(calls);
    uint earliest = BINGO_NEVER;
    if (rules->lines > 0)
        earliest = rules->lines == 1 ? first_line(calls) : second_line(calls);
    for (uint i = 0; i < rules->shape_count; i++)
        earliest = min(earliest, shape_call(calls, rules->shapes[i]));
    return earliest;
}
