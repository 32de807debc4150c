/*
 * The exact odds for one order, by inclusion and exclusion over the winning shapes. The chance that
 * a set of cells is marked depends only on how many it has in each column, so the subsets of shapes
 * are first collected by those five numbers. Cards are counted in integers, so nothing cancels.
 */
#include "kinds/bingo/bingo.h"

enum {
    PROFILES = 6 * 6 * 6 * 6 * 6, /* 0 to 5 cells in each column */
    LEFT_COLUMN = 0x108421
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

/* Weighs each union of `cells` with one or more of the shapes from `first` on. */
static void weigh_unions(const struct bingo *bingo, uint32_t first, uint32_t cells, int sign,
                         int32_t weights[PROFILES])
{
    for (uint32_t i = first; i < bingo->shape_count; i++) {
        weights[profile_of(cells | bingo->shapes[i])] += sign;
        weigh_unions(bingo, i + 1, cells | bingo->shapes[i], -sign, weights);
    }
}

static void collect_terms(const struct bingo *bingo, struct terms *terms)
{
    weigh_unions(bingo, 0, 0, 1, terms->weights);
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

void bingo_expect(const struct bingo *bingo, double expected[BINGO_CALLS])
{
    struct terms terms = {0};
    collect_terms(bingo, &terms);
    int column_called[BINGO_CALLS] = {0};
    for (int ball = 0; ball < BINGO_BALLS; ball++)
        column_called[bingo->call_of[ball]] = ball / 15;

    long double all_cards = (long double)count_complete_cards(&terms, (int[]){15, 15, 15, 15, 15});
    int called[5] = {0};
    __int128 before = 0;
    expected[0] = 0;
    for (int call = 1; call < BINGO_CALLS; call++) {
        called[column_called[call]]++;
        __int128 complete = count_complete_cards(&terms, called);
        expected[call] = (double)((long double)(complete - before) / all_cards * bingo->cards);
        before = complete;
    }
}
