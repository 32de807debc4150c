/*
 * What the files of the bingo kind share. rules.c reads the request, play.c runs the kernels,
 * tally.c keeps their counts, odds.c gives the exact expectation, and bingo.c makes the results.
 */
#pragma once

#include "engine/job.h"
#include "shared/bingo.h"

enum {
    BINGO_SMALL_GAME = 256 /* cards, at most, in a game of a batched job */
};

struct bingo {
    uint64_t seed, cards, games;
    bool has_games;
    bool lines; /* the shapes are the twelve lines, which the kernel knows by heart */
    uint32_t shape_count;
    uint32_t shapes[BINGO_MAX_SHAPES]; /* a bit per cell, row by row, less the free centre */
    uint8_t call_of[BINGO_BALLS];      /* without games: when each ball, from 0, is called */
};

bool bingo_read_pattern(struct bingo *bingo, const cJSON *pattern, struct error *error);
/* Both fill `call_of`: from 75 integers, or as the seed's first game has it. */
bool bingo_read_draws(struct bingo *bingo, enum dtype dtype, const void *draws,
                      struct error *error);
void bingo_shuffle(struct bingo *bingo);

/* How many of the cards each call is expected to complete. */
void bingo_expect(const struct bingo *bingo, double expected[BINGO_CALLS]);

/*
 * A tally is a partial result, made of uint64 counts: cards or games by call, and then games by
 * winners, as far as the largest seen. A few games of many cards are shared out by cards instead,
 * and until tally_settle their tally holds each game's outcome so far.
 */
struct game_outcome {
    uint64_t length, winners;
};

bool tally_is_by_game(const struct bingo *bingo);
bool tally_begin(const struct bingo *bingo, struct bytes *tally, struct error *error);
/* Adds the kernels' totals, which are laid out as a tally is. */
bool tally_add_totals(struct bytes *tally, const uint32_t *totals, size_t count,
                      struct error *error);
bool tally_add_game(const struct bingo *bingo, struct bytes *tally, uint64_t game,
                    struct game_outcome outcome, struct error *error);
bool tally_merge(const struct bingo *bingo, struct bytes *tally, struct partial next,
                 struct error *error);
bool tally_settle(const struct bingo *bingo, struct bytes *tally, struct error *error);

/* Joins the outcomes of two sets of cards in one game. No cards have no winners. */
static inline struct game_outcome outcome_join(struct game_outcome a, struct game_outcome b)
{
    if (a.winners == 0 || (b.winners > 0 && b.length < a.length))
        return b;
    return (struct game_outcome){a.length, a.winners + (b.length == a.length ? b.winners : 0)};
}

bool bingo_play_part(struct run *run, const struct bingo *bingo, uint32_t part, uint32_t parts,
                     struct bytes *tally);
/* Plays small jobs in one launch, and returns their totals, `*stride` for each. */
const uint32_t *bingo_play_batch(struct run *run, struct job **jobs, size_t count, size_t *stride);
