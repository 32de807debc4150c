/*
 * What the files of the bingo kind share. bingo.c declares the kind, and puts the others in order:
 *
 *     pattern.c, order.c   what wins, and how the balls come
 *     own_cards.c          the user's table as a deck of cards; sheet.c reads its cells
 *     ticket.c             the 90-ball ticket: the tables that deal it, and its exact odds
 *     odds.c               the exact odds of a 75-ball card, and so the expected counts
 *     play.c               runs the kernels
 *     tally.c              keeps their counts
 *     report.c             makes the results of those
 */
#pragma once

#include "engine/job.h"
#include "shared/bingo.h"

enum {
    BINGO_MAX_SHAPES = 128,
    BINGO_MOST_CALLS = BINGO_MOST_BALLS + 1, /* counts are indexed by call */
    BINGO_SMALL_GAME = 256                   /* cards, at most, in a game of a batched job */
};

/* A card is complete with so many lines, or with any one shape. */
struct bingo_pattern {
    uint32_t lines; /* 0 if only shapes count */
    uint32_t shape_count;
    /* A bit per cell, row by row, less the free centre. Two have names, and come on top. */
    uint32_t shapes[BINGO_MAX_SHAPES + 2];
};

struct bingo {
    uint64_t seed, cards, games;
    uint32_t balls; /* 75 or 90 */
    bool has_games, has_own_cards;
    struct bingo_pattern pattern;

    /* Without games. */
    uint32_t draw_count;
    uint8_t call_of[BINGO_MOST_CALLS]; /* as in a bingo_task */

    /* Own cards, during a run that has loaded them. */
    const uint8_t *deck;
};

static inline uint32_t bingo_calls(const struct bingo *bingo)
{
    return bingo->balls + 1;
}

bool bingo_read_pattern(struct bingo *bingo, const cJSON *pattern, struct error *error);

/* Checks the type and the length of `draws`, as far as they are known. */
bool bingo_check_draws(const struct bingo *bingo, const struct input *draws, struct error *error);
/* Both fill `call_of`: from the rows of `draws`, or as the seed's first game has it. */
bool bingo_read_draws(struct bingo *bingo, const struct input *draws, const void *rows,
                      struct error *error);
void bingo_shuffle(struct bingo *bingo);

/* Checks the table's shape, and a small one's cards, and sets bingo->cards. */
bool own_cards_plan(struct job *job, struct error *error);
/* Sets bingo->deck. An impossible card fills `error`, which need not be the run's. */
bool own_cards_load(struct run *run, struct job *job, struct error *error);
/* Fills the output `card`. */
bool own_cards_output_names(struct run *run, struct job *job);

const struct ticket_tables *ticket_tables(void);

/* The column, from 0, in which a ticket may have this ball. */
static inline unsigned ticket_column_of(unsigned ball)
{
    return MIN(ball / 10, TICKET_COLUMNS - 1);
}

static inline unsigned ticket_first_ball(unsigned column)
{
    return MAX(10 * column, 1);
}

static inline unsigned ticket_last_ball(unsigned column)
{
    return column < TICKET_COLUMNS - 1 ? 10 * column + 9 : 90;
}

/* For each call, how many of the TICKET_COUNT tickets are complete by then. */
void ticket_count_complete(const struct bingo *bingo, __int128 complete[BINGO_MOST_CALLS]);

/* The odds take time in proportion to 2 to this power. */
unsigned bingo_odds_cost(const struct bingo *bingo);
/* How many of the random cards each call is expected to complete. */
void bingo_expect(const struct bingo *bingo, double expected[BINGO_MOST_CALLS]);

/*
 * A tally is a partial result, made of uint64 counts: cards or games by call; each own card's call
 * or wins; and then games by winners, as far as the largest seen. A few games of many random cards
 * are shared out by cards instead, and until tally_settle their tally holds each game's outcome so
 * far.
 */
struct game_outcome {
    uint64_t length, winners;
};

static inline size_t tally_winners_start(const struct bingo *bingo)
{
    return bingo_calls(bingo) + (bingo->has_own_cards ? bingo->cards : 0);
}

bool tally_is_by_game(const struct bingo *bingo);
bool tally_begin(const struct bingo *bingo, struct bytes *tally, struct error *error);
/* These add what the kernels have counted: by call and then by winners, and by own card. */
bool tally_add_totals(const struct bingo *bingo, struct bytes *tally, const uint32_t *totals,
                      size_t count, struct error *error);
void tally_add_by_card(const struct bingo *bingo, struct bytes *tally, const uint32_t *by_card);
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
/* Plays small jobs in one launch, each into its own tally. */
bool bingo_play_batch(struct run *run, struct job **jobs, size_t count, struct bytes *tallies);

void bingo_declare_outputs(struct job *job);
bool bingo_report(struct run *run, struct job *job, const struct bytes *settled_tally);
