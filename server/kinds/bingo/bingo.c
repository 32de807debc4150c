/* The bingo kind: its fields and its results. */
#include "kinds/bingo/bingo.h"

#include <math.h>

#include "engine/output.h"

#define MAX_CARDS UINT64_C(10000000000000)
#define MAX_GAMES MAX_CARDS
#define CARDS_PER_MS 8e7 /* on a large GPU */

enum {
    SMALL_CARDS = 1 << 15, /* in all of a batched job */
    SMALL_GAMES = 1 << 12
};

static const struct param params[] = {
    {"cards", PARAM_COUNT, "How many cards to deal; with `games`, for each game, and required.",
     .fallback = "1048576", .max = MAX_CARDS},
    {"seed", PARAM_COUNT, "Fixes the cards and the orders, on every device and in every release.",
     .fallback = "12345", .max = UINT64_MAX},
    {"pattern", PARAM_JSON,
     "What wins: line, four_corners, blackout, or a list of up to 16 shapes, each 25 characters of "
     "x and ., row by row.",
     .fallback = "line",
     .schema = "{\"oneOf\":[{\"enum\":[\"line\",\"four_corners\",\"blackout\"]},"
               "{\"type\":\"array\",\"minItems\":1,\"maxItems\":16,"
               "\"items\":{\"type\":\"string\",\"pattern\":\"^[x.]{25}$\"}}]}"},
    {"draws", PARAM_INPUT,
     .help = "The order of the balls 1 to 75; by default the seed picks one."},
    {"games", PARAM_COUNT, "Plays this many games, each with a new order and new cards.",
     .max = MAX_GAMES},
    {0},
};

static bool check_games(const struct job *job, struct error *error)
{
    if (job_has(job, "draws"))
        return error_invalid(error, "draws",
                             "each game has an order of its own; leave out draws or games");
    if (!job_has(job, "cards") || job_count(job, "cards") == 0)
        return error_invalid(error, "cards",
                             "games needs cards: how many, 1 or more, are in play in each game");
    return true;
}

static const struct output_form card_outputs[] = {
    {.name = "draws", .dtype = DTYPE_INT64},
    {.name = "first_bingo", .dtype = DTYPE_INT64},
    {.name = "expected", .dtype = DTYPE_FLOAT64},
    {0},
};

static const struct output_form game_outputs[] = {
    {.name = "game_length", .dtype = DTYPE_INT64},
    {.name = "winners", .dtype = DTYPE_INT64},
    {.name = "mean_length", .is_value = true},
    {.name = "length_percentiles", .is_value = true},
    {.name = "tie_probability", .is_value = true},
    {0},
};

static bool check(struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    bingo->seed = job_count(job, "seed");
    bingo->cards = job_count(job, "cards");
    bingo->games = job_count(job, "games");
    bingo->has_games = job_has(job, "games");
for (const struct output_form *form = bingo->has_games ? game_outputs : card_outputs; form->name; form++)
output_declare(job, *form);
    return bingo_read_pattern(bingo, job_field(job, "pattern"), error) &&
           (!bingo->has_games || check_games(job, error));
}

static bool plan_draws(struct bingo *bingo, const struct input *draws, struct error *error)
{
    const struct column_info *info = &draws->info;
    bool miscounted = draws->known >= KNOWN_LENGTH && info->rows != BINGO_BALLS;
if (!dtype_is_integer(info->dtype) || info->width != 0 || miscounted)
        return error_invalid(error, "draws", "draws must be 75 integers: each of 1 to 75 once");
    if (draws->origin != INPUT_LISTED)
        return true;
    const void *balls = column_rows(&draws->column, 0, BINGO_BALLS, error);
    return balls && bingo_read_draws(bingo, info->dtype, balls, error);
}

static bool is_small(const struct bingo *bingo)
{
    if (!bingo->has_games)
        return bingo->cards <= SMALL_CARDS;
    return bingo->cards <= BINGO_SMALL_GAME && bingo->games <= SMALL_GAMES &&
           bingo->cards * bingo->games <= SMALL_CARDS;
}

static bool plan(struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    const struct input *draws = job_input(job, "draws");
    job->algorithm = bingo->has_games ? "games" : "cards";
    job->size = (double)bingo->cards * (bingo->has_games ? (double)bingo->games : 1);
    job->split_ms = job->size / CARDS_PER_MS;
    /* Stored draws may yet prove wrong, and so run alone. */
    if (is_small(bingo) && (!draws || draws->origin == INPUT_LISTED))
        job_set_batch(job, "%s", job->algorithm);
    if (draws)
        return plan_draws(bingo, draws, error);
    if (!bingo->has_games)
        bingo_shuffle(bingo);
    return true;
}

static bool load_draws(struct run *run, struct job *job)
{
    struct input *draws = job_input(job, "draws");
    if (!draws)
        return true;
    const void *balls = input_rows(run, draws, 0, BINGO_BALLS);
    return balls && bingo_read_draws(job->plan, draws->info.dtype, balls, &run->error);
}

static bool output_cards(struct run *run, struct job *job, const uint64_t *counts)
{
    const struct bingo *bingo = job->plan;
    int64_t draws[BINGO_BALLS];
    for (int ball = 0; ball < BINGO_BALLS; ball++)
        draws[bingo->call_of[ball] - 1] = ball + 1;
    double expected[BINGO_CALLS];
    bingo_expect(bingo, expected);
    output_rows(run, job, "draws", draws, BINGO_BALLS);
    output_rows(run, job, "first_bingo", counts, BINGO_CALLS);
    return output_rows(run, job, "expected", expected, BINGO_CALLS);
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

static bool output_games(struct run *run, struct job *job, const uint64_t *lengths, size_t count)
{
    uint64_t games = ((const struct bingo *)job->plan)->games, calls = 0;
    const uint64_t *winners = lengths + BINGO_CALLS;
    for (unsigned call = 0; call < BINGO_CALLS; call++)
        calls += call * lengths[call];
    output_rows(run, job, "game_length", lengths, BINGO_CALLS);
    output_rows(run, job, "winners", winners, count - BINGO_CALLS);
    output_share(run, job, "mean_length", calls);
    output_json(run, job, "length_percentiles", "{\"p50\":%u,\"p90\":%u,\"p99\":%u}",
                percentile(lengths, games, 50), percentile(lengths, games, 90),
                percentile(lengths, games, 99));
    return output_share(run, job, "tie_probability", games ? games - winners[1] : 0);
}

static bool run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts,
                     struct bytes *tally)
{
    return load_draws(run, job) && bingo_play_part(run, job->plan, part, parts, tally);
}

static bool finish(struct run *run, struct job *job, struct bytes *tally)
{
    const struct bingo *bingo = job->plan;
    if (!load_draws(run, job) || !tally_settle(bingo, tally, &run->error))
        return false;
    const uint64_t *counts = (const uint64_t *)tally->data;
    return bingo->has_games ? output_games(run, job, counts, tally->length / sizeof *counts)
                            : output_cards(run, job, counts);
}

static bool run_whole(struct run *run, struct job *job)
{
    struct bytes tally = {0};
    bool ok = run_part(run, job, 0, 1, &tally) && finish(run, job, &tally);
    bytes_free(&tally);
    return ok;
}

static bool merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts)
{
    struct bytes tally = {0};
    bool ok = true;
    for (uint32_t part = 0; ok && part < parts; part++)
        ok = tally_merge(job->plan, &tally, partials[part], &run->error);
    ok = ok && finish(run, job, &tally);
    bytes_free(&tally);
    return ok;
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    size_t stride;
    const uint32_t *totals = bingo_play_batch(run, jobs, count, &stride);
    for (size_t i = 0; i < count && run_ok(run); i++) {
        struct bytes tally = {0};
        if (tally_add_totals(&tally, totals + i * stride, stride, &run->error))
            finish(run, jobs[i], &tally);
        bytes_free(&tally);
    }
    return run_ok(run);
}

const struct kind bingo_kind = {
    .name = "bingo",
    .summary = "Plays 75-ball bingo: when cards win under one order, or how long games last.",
    .params = params,
    .example = "{\"kind\":\"bingo\",\"cards\":200,\"games\":10}",
    .example_result =
        "{\"game_length\":[0,0,0,0,0,0,0,0,0,0,0,1,0,2,1,0,2,2,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,"
        "0,0,"
        "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"
        "\"winners\":[0,9,1],\"mean_length\":15.4,"
        "\"length_percentiles\":{\"p50\":16,\"p90\":18,\"p99\":19},\"tie_probability\":0.1}",
    .plan_size = sizeof(struct bingo),
    .check = check,
    .plan = plan,
    .run = run_whole,
    .run_batch = run_batch,
    .run_part = run_part,
    .merge = merge,
};
