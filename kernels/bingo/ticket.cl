/* The 90-ball ticket: three rows of five numbers, in nine columns. */

#include "bingo/chance.cl"
#include "bingo/rules.cl"

#if OWN_CARDS

/* Finds the call that completes each row. */
static inline void mark_ticket(const struct rules *rules, ulong game, uint card,
                               local const uchar *call_of, uint stride, uint rows[3])
{
    uint balls[BINGO_CARD_BYTES(BALLS)];
    read_own_card(rules, card, balls);
#pragma unroll
    for (int cell = 0; cell < 15; cell++)
        rows[cell / 5] = max(rows[cell / 5], (uint)call_of[balls[cell] * stride]);
}

#else

/* As take_digit, for a fraction of 64 bits. */
static inline uint take_short_digit(uint2 *fraction, uint radix)
{
    ulong low = (ulong)fraction->x * radix, high = (ulong)fraction->y * radix + (low >> 32);
    *fraction = (uint2)((uint)low, (uint)high);
    return (uint)(high >> 32);
}

static inline uint choose(uint2 *fraction, struct ticket_choice choice)
{
    return choice.first + take_short_digit(fraction, choice.count);
}

static inline struct ticket_family find_family(ulong ticket, local const struct ticket_index *index)
{
    uint family = 0;
#pragma unroll
    for (uint step = TICKET_FAMILIES / 2; step > 0; step /= 2)
        family += index->family_ends[family + step - 1] <= ticket ? step : 0;
    return index->families[family];
}

/*
 * A ticket's place in its family as a fraction, whose digits are those of the place, found without
 * dividing. The product falls short by less than 2, and the next place is many units further.
 */
static inline uint2 fraction_of_family(ulong ticket, struct ticket_family family)
{
    ulong place = ticket - family.first_ticket;
    ulong fraction = place * (uint)family.step + mul_hi(place, family.step_fraction) + 2;
    return (uint2)((uint)fraction, (uint)(fraction >> 32));
}

static inline void mark_ticket(const struct rules *rules, ulong game, uint card,
                               local const uchar *call_of, uint stride, uint rows[3])
{
    global const struct ticket_tables *tables = (global const struct ticket_tables *)rules->deck;
    local const struct ticket_index *index = (local const struct ticket_index *)rules->deck_index;
    ulong ticket =
        long_digit(random_fraction(rules->first_card + card, game, rules->seed), TICKET_COUNT);
    struct ticket_family family = find_family(ticket, index);
    uint2 fraction = fraction_of_family(ticket, family);
    uint2 sizing = ((global const uint2 *)tables->sizings)[choose(&fraction, family.sizings)];
    uint layout = tables->layouts[choose(&fraction, family.layouts)];

#pragma unroll
    for (uint column = 0; column < TICKET_COLUMNS; column++) {
        uint shift = (column < 5 ? sizing.x : sizing.y) >> column % 5 * 5; /* taken modulo 32 */
        local const uint2 *by_rows =
            (local const uint2 *)index->columns[(column > 0) + (column == 8)];
        uint2 entry = by_rows[layout >> shift & 7]; /* a ticket_column, in one load */
        uint places =
            index->fillings[(entry.y & 0xFFFF) + take_short_digit(&fraction, entry.y >> 16)];
        uint balls = places + entry.x * max(10 * column, 1U);
#pragma unroll
        for (int row = 0; row < 3; row++)
            rows[row] = max(rows[row], (uint)call_of[(balls >> 8 * row & 0xFF) * stride]);
    }
}

#endif

/* The call that completes a ticket. */
static inline uint play_card(const struct rules *rules, ulong game, uint card,
                             local const uchar *call_of, uint stride)
{
    uint rows[3] = {0};
    mark_ticket(rules, game, card, call_of, stride, rows);
    uint early = min(rows[0], rows[1]), late = max(rows[0], rows[1]);
    if (rules->lines == 1)
        return min(early, rows[2]);
    return rules->lines == 2 ? clamp(rows[2], early, late) : max(late, rows[2]);
}
