/* A bingo job's results, out of its tally. */
#include <math.h>

#include "engine/output.h"
#include "kinds/bingo/bingo.h"

enum {
    MOST_ODDS_COST = 20 /* some milliseconds */
};

static bool has_expectation(const struct bingo *bingo)
{
    return !bingo->has_own_cards && bingo_odds_cost(bingo) <= MOST_ODDS_COST;
}

static void declare_counts(struct job *job, const char *name)
{
    output_declare(job, (struct output_form){.name = name, .dtype = DTYPE_INT64});
}

static void declare_value(struct job *job, const char *name)
{
    output_declare(job, (struct output_form){.name = name, .is_value = true});
}

void bingo_declare_outputs(struct job *job)
{
    const struct bingo *bingo = job->plan;
    if (bingo->has_own_cards) {
        output_declare(job, (struct output_form){
                                .name = "card", .dtype = DTYPE_INT64, .has_unsettled_type = true});
        declare_counts(job, bingo->has_games ? "wins" : "calls");
    }
    if (bingo->has_games) {
        declare_counts(job, "game_length");
        declare_counts(job, "winners");
        declare_value(job, "mean_length");
        declare_value(job, "length_percentiles");
        declare_value(job, "tie_probability");
        return;
    }
    declare_counts(job, "draws");
    declare_counts(job, "first_bingo");
    if (has_expectation(bingo))
        output_declare(job, (struct output_form){.name = "expected", .dtype = DTYPE_FLOAT64});
}

static bool report_order(struct run *run, struct job *job, const uint64_t *counts)
{
    const struct bingo *bingo = job->plan;
    int64_t draws[BINGO_MOST_BALLS];
    for (unsigned ball = 1; ball <= bingo->balls; ball++) {
        if (bingo->call_of[ball] != BINGO_NEVER)
            draws[bingo->call_of[ball] - 1] = ball;
    }
    output_rows(run, job, "draws", draws, bingo->draw_count);
    output_rows(run, job, "first_bingo", counts, bingo_calls(bingo));
    if (has_expectation(bingo)) {
        double expected[BINGO_MOST_CALLS];
        bingo_expect(bingo, expected);
        output_rows(run, job, "expected", expected, bingo_calls(bingo));
    }
    return run_ok(run);
}

/* The first call by which at least that share of the games has ended. */
static unsigned percentile(const uint64_t *lengths, uint64_t games, unsigned percent)
{
    unsigned call = 0;
    for (uint64_t ended = lengths[0]; ended * 100 < games * percent;)
        ended += lengths[++call];
    return call;
}

static bool output_share(struct run *run, struct job *job, const char *name, uint64_t sum)
{
    uint64_t games = ((const struct bingo *)job->plan)->games;
    union scalar share = {.f = games ? (double)sum / (double)games : NAN};
    return output_number(run, job, name, DTYPE_FLOAT64, share);
}

static bool report_games(struct run *run, struct job *job, const uint64_t *lengths, size_t count)
{
    const struct bingo *bingo = job->plan;
    uint64_t games = bingo->games, calls = 0;
    const uint64_t *winners = lengths + tally_winners_start(bingo);
    for (unsigned call = 0; call <= bingo->balls; call++)
        calls += call * lengths[call];
    output_rows(run, job, "game_length", lengths, bingo_calls(bingo));
    output_rows(run, job, "winners", winners, count - tally_winners_start(bingo));
    output_share(run, job, "mean_length", calls);
    output_json(run, job, "length_percentiles", "{\"p50\":%u,\"p90\":%u,\"p99\":%u}",
                percentile(lengths, games, 50), percentile(lengths, games, 90),
                percentile(lengths, games, 99));
    return output_share(run, job, "tie_probability", games ? games - winners[1] : 0);
}

bool bingo_report(struct run *run, struct job *job, const struct bytes *settled_tally)
{
    const struct bingo *bingo = job->plan;
    const uint64_t *counts = (const uint64_t *)settled_tally->data;
    if (bingo->has_own_cards) {
        own_cards_output_names(run, job);
        output_rows(run, job, bingo->has_games ? "wins" : "calls", counts + bingo_calls(bingo),
                    bingo->cards);
    }
    if (bingo->has_games)
        return report_games(run, job, counts, settled_tally->length / sizeof *counts);
    return report_order(run, job, counts);
}
