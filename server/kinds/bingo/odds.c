/*
 * The exact odds for one order, by inclusion and exclusion over the winning shapes. The chance that
 * a set of cells is marked depends only on how many it has in each column, so the subsets of shapes
 * are first collected by those five numbers. Cards are counted in integers, so nothing cancels.
 */
#include "kinds/bingo/bingo.h"

enum {
    PROFILES = 6 * 6 * 6 * 6 * 6, /* 0 to 5 cells in each column */
    LINES = 12,
    CENTRE = 1 << 12,
    TOP_ROW = 0x1F,
    LEFT_COLUMN = 0x108421,
    FALLING_DIAGONAL = 0x1041041,
    RISING_DIAGONAL = 0x111110
};

struct terms {
    size_t count;
    uint16_t profiles[PROFILES];
    int32_t weights[PROFILES];
};

static unsigned profile_of(uint32_t cells)
{
    unsigned profile = 0;
    for (int column = 4; column >= 0; column--)
        profile = profile * 6 + (unsigned)__builtin_popcount(cells >> column & LEFT_COLUMN);
    return profile;
}

/* Gives `weight` to `cells`, and in turn to its unions with the shapes from `first` on. */
static void weigh_unions(const struct bingo_pattern *pattern, uint32_t first, uint32_t cells,
                         int weight, int32_t weights[PROFILES])
{
    weights[profile_of(cells)] += weight;
    for (uint32_t i = first; i < pattern->shape_count; i++)
        weigh_unions(pattern, i + 1, cells | pattern->shapes[i], -weight, weights);
}

/* The cells of a set of lines: five rows, five columns and the two diagonals. */
static uint32_t cells_of_lines(unsigned lines)
{
    uint32_t cells = (lines >> 10 & 1) * FALLING_DIAGONAL | (lines >> 11) * RISING_DIAGONAL;
    for (unsigned i = 0; i < 5; i++)
        cells |= (lines >> i & 1) * TOP_ROW << 5 * i | (lines >> (5 + i) & 1) * LEFT_COLUMN << i;
    return cells & ~(uint32_t)CENTRE;
}

/*
 * Complete cards are all cards less the open ones. Among the open, a set of k marked lines counts
 * (-1)^k times, or where two are needed (-1)^k (1 - k) times; each marked shape turns the sign.
 */
static void collect_terms(const struct bingo_pattern *pattern, struct terms *terms)
{
    terms->weights[0] = 1;
    for (unsigned lines = 0; lines < (pattern->lines ? 1U << LINES : 1); lines++) {
        int count = __builtin_popcount(lines);
        int open = (count % 2 ? -1 : 1) * (pattern->lines == 2 ? 1 - count : 1);
        weigh_unions(pattern, 0, cells_of_lines(lines), -open, terms->weights);
    }
    for (unsigned profile = 0; profile < PROFILES; profile++) {
        if (terms->weights[profile] != 0) {
            terms->profiles[terms->count] = (uint16_t)profile;
            terms->weights[terms->count++] = terms->weights[profile];
        }
    }
}

/* The ways to fill a column's five cells so that `marked` given ones hold called balls. */
static int32_t count_fillings(int called, int marked)
{
    int32_t ways = 1;
    for (int cell = 0; cell < 5; cell++)
        ways *= (cell < marked ? called : 15) - cell;
    return ways;
}

static __int128 count_complete_cards(const struct terms *terms, const int called[5])
{
    int64_t fillings[5][6];
    for (int i = 0; i < 5 * 6; i++)
        fillings[i / 6][i % 6] = count_fillings(called[i / 6], i % 6);
    __int128 complete = 0;
    for (size_t i = 0; i < terms->count; i++) {
        __int128 cards = terms->weights[i];
        for (unsigned column = 0, rest = terms->profiles[i]; column < 5; column++, rest /= 6)
            cards *= fillings[column][rest % 6];
        complete += cards;
    }
    return complete;
}

/* For each call, how many of all possible cards are complete by then. */
static void count_complete(const struct bingo *bingo, __int128 complete[BINGO_MOST_CALLS])
{
    struct terms terms = {0};
    collect_terms(&bingo->pattern, &terms);
    int column_called[BINGO_MOST_CALLS] = {0}, called[5] = {0};
    for (unsigned ball = 1; ball <= bingo->balls; ball++)
        column_called[bingo->call_of[ball]] = (int)(ball - 1) / 15;
    for (unsigned call = 1; call <= bingo->balls; call++) {
        called[column_called[call]]++;
        complete[call] = count_complete_cards(&terms, called);
    }
}

unsigned bingo_odds_cost(const struct bingo *bingo)
{
    return bingo->pattern.shape_count + (bingo->pattern.lines ? LINES : 0);
}

void bingo_expect(const struct bingo *bingo, double expected[BINGO_MOST_CALLS])
{
    __int128 complete[BINGO_MOST_CALLS] = {0};
    if (bingo->balls == 90)
        ticket_count_complete(bingo, complete);
    else
        count_complete(bingo, complete);
    long double all_cards = (long double)complete[bingo->balls];
    expected[0] = 0;
    for (unsigned call = 1; call <= bingo->balls; call++) {
        long double share = (long double)(complete[call] - complete[call - 1]) / all_cards;
        expected[call] = (double)(share * bingo->cards);
    }
}
