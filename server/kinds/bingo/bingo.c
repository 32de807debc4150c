/* The bingo kind: its fields, and the ways in which a job is run. */
#include "kinds/bingo/bingo.h"

#include "engine/output.h"
#include "kinds/bingo/sheet.h"

#define MAX_CARDS UINT64_C(10000000000000)
#define MAX_GAMES MAX_CARDS
#define CARDS_PER_MS 8e7 /* on a large GPU */
#define LIGHT_DECK 3e4   /* own cards that each part can read again at little cost */

enum {
    SMALL_CARDS = 1 << 15, /* in all of a batched job */
    SMALL_GAMES = 1 << 12,
    SMALL_DECK = 1 << 9,
    SMALL_ODDS_COST = 16
};

static const struct param params[] = {
    {"cards", PARAM_COUNT, "How many cards to deal; with `games`, for each game, and required.",
     .fallback = "1048576", .max = MAX_CARDS},
    {"own_cards", PARAM_TABLE,
     .help = "Your own cards, in place of `cards`: a row for each, with its numbers row by row, "
             "and perhaps a name."},
    {"balls", PARAM_COUNT, "75, or 90 for the British game.", .fallback = "75", .min = 75,
     .max = 90},
    {"seed", PARAM_COUNT, "Fixes the cards and the orders, on every device and in every release.",
     .fallback = "12345", .max = UINT64_MAX},
    {"pattern", PARAM_JSON,
     "What wins: line, two_lines, four_corners, blackout, or a list of such names and up to 128 "
     "shapes, each 25 characters of x and ., row by row. With 90 balls: line, two_lines or "
     "full_house.",
     .fallback = "line",
     .schema = "{\"oneOf\":[{\"enum\":"
               "[\"line\",\"two_lines\",\"four_corners\",\"blackout\",\"full_house\"]},"
               "{\"type\":\"array\",\"minItems\":1,\"items\":{\"type\":\"string\",\"pattern\":"
               "\"^([x.]{25}|line|two_lines|four_corners|blackout|full_house)$\"}}]}"},
    {"draws", PARAM_INPUT,
     .help = "The order of all the balls, or with `own_cards` the calls so far; by default the "
             "seed picks one."},
    {"games", PARAM_COUNT, "Plays this many games, each with a new order, and new random cards.",
     .max = MAX_GAMES},
    {0},
};

static bool check_games(const struct job *job, struct error *error)
{
    if (job_has(job, "draws"))
        return error_invalid(error, "draws",
                             "each game has an order of its own; leave out draws or games");
    if (!job_has(job, "own_cards") && (!job_has(job, "cards") || job_count(job, "cards") == 0))
        return error_invalid(error, "cards",
                             "games needs cards: how many, 1 or more, are in play in each game; or "
                             "else own_cards");
    return true;
}

static bool check(struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    bingo->seed = job_count(job, "seed");
    bingo->cards = job_count(job, "cards");
    bingo->games = job_count(job, "games");
    bingo->balls = (uint32_t)job_count(job, "balls");
    bingo->has_games = job_has(job, "games");
    bingo->has_own_cards = job_has(job, "own_cards");
    if (bingo->balls != 75 && bingo->balls != 90)
        return error_invalid(error, "balls", "balls must be 75 or 90");
    if (bingo->has_own_cards && job_has(job, "cards"))
        return error_invalid(error, "cards", "own_cards replaces cards; leave out one of them");
    if (!bingo_read_pattern(bingo, job_field(job, "pattern"), error))
        return false;
    sheet_allow_blanks(job, "own_cards");
    bingo_declare_outputs(job);
    return !bingo->has_games || check_games(job, error);
}

static bool plan_draws(struct bingo *bingo, const struct input *draws, struct error *error)
{
    if (!bingo_check_draws(bingo, draws, error))
        return false;
    if (draws->origin != INPUT_LISTED)
        return true;
    const void *rows = column_rows(&draws->column, 0, draws->info.rows, error);
    return rows && bingo_read_draws(bingo, draws, rows, error);
}

static bool is_small(const struct bingo *bingo)
{
    if (bingo->has_games)
        return bingo->cards <= BINGO_SMALL_GAME && bingo->games <= SMALL_GAMES &&
               bingo->cards * bingo->games <= SMALL_CARDS;
    if (bingo->has_own_cards)
        return bingo->cards <= SMALL_DECK;
    return bingo->cards <= SMALL_CARDS && bingo_odds_cost(bingo) <= SMALL_ODDS_COST;
}

/* Own cards are shared out by games alone, and the more there are, the longer a part should be. */
static double estimate_split_ms(const struct bingo *bingo, double cards_played)
{
    double ms = cards_played / CARDS_PER_MS;
    if (!bingo->has_own_cards)
        return ms;
    return bingo->has_games ? ms / MAX((double)bingo->cards / LIGHT_DECK, 1) : 0;
}

static bool plan(struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    if (bingo->has_own_cards && !own_cards_plan(job, error))
        return false;
    job->algorithm = bingo->has_games ? "games" : "cards";
    job->size = (double)bingo->cards * (bingo->has_games ? (double)bingo->games : 1);
    job->split_ms = estimate_split_ms(bingo, job->size);
    if (is_small(bingo))
        job_set_batch(job, "%s %u %d", job->algorithm, bingo->balls, bingo->has_own_cards);

    const struct input *draws = job_input(job, "draws");
    if (draws)
        return plan_draws(bingo, draws, error);
    if (!bingo->has_games)
        bingo_shuffle(bingo);
    return true;
}

static bool load_draws(struct run *run, struct job *job, struct error *error)
{
    struct input *draws = job_input(job, "draws");
    if (!draws)
        return true;
    const void *rows = input_rows(run, draws, 0, draws->info.rows);
    return rows && bingo_read_draws(job->plan, draws, rows, error);
}

/* What is wrong with the job itself goes into `error`. */
static bool load_inputs(struct run *run, struct job *job, struct error *error)
{
    const struct bingo *bingo = job->plan;
    if (!load_draws(run, job, error))
        return false;
    return !bingo->has_own_cards || own_cards_load(run, job, error);
}

static bool play(struct run *run, struct job *job, uint32_t part, uint32_t parts,
                 struct bytes *tally)
{
    return load_inputs(run, job, &run->error) &&
           bingo_play_part(run, job->plan, part, parts, tally);
}

static bool finish(struct run *run, struct job *job, struct bytes *tally)
{
    return tally_settle(job->plan, tally, &run->error) && bingo_report(run, job, tally);
}

static bool run_whole(struct run *run, struct job *job)
{
    struct bytes tally = {0};
    bool ok = play(run, job, 0, 1, &tally) && finish(run, job, &tally);
    bytes_free(&tally);
    return ok;
}

static bool run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts)
{
    struct bytes tally = {0};
    bool ok =
        play(run, job, part, parts, &tally) && output_partial(run, job, tally.data, tally.length);
    bytes_free(&tally);
    return ok;
}

static bool merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts)
{
    struct bytes tally = {0};
    bool ok = load_draws(run, job, &run->error);
    for (uint32_t part = 0; ok && part < parts; part++)
        ok = tally_merge(job->plan, &tally, partials[part], &run->error);
    ok = ok && finish(run, job, &tally);
    bytes_free(&tally);
    return ok;
}

/* A job whose stored draws or cards prove wrong fails alone. */
static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    struct job **sound = run_host_alloc(run, count, sizeof(struct job *));
    struct bytes *tallies = run_host_alloc(run, count, sizeof *tallies);
    size_t sound_count = 0;
    for (size_t i = 0; i < count && run_ok(run); i++) {
        if (load_inputs(run, jobs[i], &jobs[i]->error))
            sound[sound_count++] = jobs[i];
    }
    if (sound_count > 0)
        bingo_play_batch(run, sound, sound_count, tallies);
    for (size_t i = 0; i < sound_count; i++) {
        if (run_ok(run))
            finish(run, sound[i], &tallies[i]);
        bytes_free(&tallies[i]);
    }
    return run_ok(run);
}

const struct kind bingo_kind = {
    .name = "bingo",
    .summary = "Plays 75-ball or 90-ball bingo: when cards win under one order, or how games go.",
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
