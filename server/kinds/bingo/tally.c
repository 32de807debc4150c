/* Partial results, as bingo.h describes them. Merging them in any order gives the same counts. */
#include <inttypes.h>
#include <string.h>

#include "kinds/bingo/bingo.h"

enum {
    FEW_GAMES = 1024,
    MAX_WINNERS = 100000000 /* the result has a count for each number of winners */
};

bool tally_is_by_game(const struct bingo *bingo)
{
    return bingo->has_games && !bingo->has_own_cards && bingo->games <= FEW_GAMES &&
           bingo->cards > FEW_GAMES;
}

/* The tally's counts, lengthened with zeros to `count` if there are fewer. */
static uint64_t *reach(struct bytes *tally, size_t count, struct error *error)
{
    size_t length = count * sizeof(uint64_t);
    if (length > tally->length) {
        char *added = bytes_reserve(tally, length - tally->length);
        if (!bytes_check(tally, error))
            return NULL;
        memset(added, 0, length - tally->length);
        bytes_resize(tally, length);
    }
    return (uint64_t *)tally->data;
}

bool tally_begin(const struct bingo *bingo, struct bytes *tally, struct error *error)
{
    size_t count = tally_is_by_game(bingo) ? 2 * FEW_GAMES : tally_winners_start(bingo);
    return reach(tally, count, error) != NULL;
}

bool tally_add_totals(const struct bingo *bingo, struct bytes *tally, const uint32_t *totals,
                      size_t count, struct error *error)
{
    size_t calls = bingo_calls(bingo), cards = tally_winners_start(bingo) - calls;
    while (count > calls && totals[count - 1] == 0)
        count--;
    uint64_t *counts = reach(tally, cards + count, error);
    for (size_t i = 0; counts && i < count; i++)
        counts[i < calls ? i : cards + i] += totals[i];
    return counts != NULL;
}

void tally_add_by_card(const struct bingo *bingo, struct bytes *tally, const uint32_t *by_card)
{
    uint64_t *counts = (uint64_t *)tally->data + bingo_calls(bingo);
    for (uint64_t card = 0; card < bingo->cards; card++)
        counts[card] += by_card[card];
}

static bool count_game(const struct bingo *bingo, struct bytes *tally, struct game_outcome outcome,
                       struct error *error)
{
    if (outcome.winners > MAX_WINNERS)
        return error_at(error, ERROR_TOO_LARGE, "cards",
                        "a game had %" PRIu64 " winners, and the result can count up to %d; play "
                        "fewer cards in a game",
                        outcome.winners, MAX_WINNERS);
    uint64_t *counts = reach(tally, tally_winners_start(bingo) + outcome.winners + 1, error);
    if (!counts)
        return false;
    counts[outcome.length]++;
    counts[tally_winners_start(bingo) + outcome.winners]++;
    return true;
}

bool tally_add_game(const struct bingo *bingo, struct bytes *tally, uint64_t game,
                    struct game_outcome outcome, struct error *error)
{
    if (!tally_is_by_game(bingo))
        return count_game(bingo, tally, outcome, error);
    struct game_outcome *so_far = (struct game_outcome *)tally->data + game;
    *so_far = outcome_join(*so_far, outcome);
    return true;
}

bool tally_merge(const struct bingo *bingo, struct bytes *tally, struct partial next,
                 struct error *error)
{
    size_t count = next.length / sizeof(uint64_t);
    uint64_t *counts = reach(tally, count, error);
    if (!counts)
        return false;
    if (tally_is_by_game(bingo)) {
        for (size_t game = 0; game < count / 2; game++)
            tally_add_game(bingo, tally, game, ((const struct game_outcome *)next.data)[game],
                           error);
    } else {
        for (size_t i = 0; i < count; i++)
            counts[i] += ((const uint64_t *)next.data)[i];
    }
    return true;
}

bool tally_settle(const struct bingo *bingo, struct bytes *tally, struct error *error)
{
    if (!tally_is_by_game(bingo))
        return true;
    struct bytes settled = {0};
    bool ok = reach(&settled, bingo_calls(bingo), error) != NULL;
    for (uint64_t game = 0; ok && game < bingo->games; game++)
        ok = count_game(bingo, &settled, ((const struct game_outcome *)tally->data)[game], error);
    bytes_free(tally);
    *tally = settled;
    return ok;
}
