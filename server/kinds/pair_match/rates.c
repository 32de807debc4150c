/*
 * Each rate comes from a trial: one algorithm on sample codes that make one of its steps take
 * nearly all the time. The sample is doubled until the trial lasts a few milliseconds.
 */
#include "kinds/pair_match/rates.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "device/measurement.h"
#include "kinds/pair_match/algorithms.h"

enum {
    TRIAL_NS = 3000000,
    REPEATS = 3,       /* the least time is the least disturbed */
    LEAST_SCALE = 6,   /* a trial of 2^6 codes is all overhead */
    BUCKET_BITS = 6,   /* few buckets, so that comparing outweighs indexing */
    SERIAL_SCALE = 13, /* too few codes to fill a GPU */
    COUNTED_BITS = 14
};

struct match_rates rates_nominal(const struct match *match, uint32_t units)
{
    /* An H100's, for one of its multiprocessors. */
    double words = match->words;
    return (struct match_rates){
        .launch = 30000,
        .pair = 0.012 * ceil(words / 8) / units,
        .inspected = 0.024 / units,
        .binned = (0.047 + 0.0094 * words) / units,
        .indexed = (12 + 2 * words) / units,
        .compared = (0.047 + 0.0375 * words) / units,
        .matched = 1.0 / units,
        .counted = 4.0 / units,
        .entry = 1.0 / units,
    };
}

struct rate_trial {
    enum algorithm algorithm;
    bool bins;            /* in a histogram, where otherwise it counts */
    uint32_t most;        /* the largest distance that matches */
    uint32_t random_bits; /* the lowest of each code, with zeros above; 0 for all */
    uint32_t used_bits;   /* the lowest, that the algorithm is told of; 0 for 32 */
    bool grows_table;     /* and not the sample */
};

struct rate_bench {
    struct match_search search;
    struct device_column samples;
    unsigned most_scale; /* there is room for 2^this samples */
};

static void ignore_histogram(struct match_answer *answer, const uint64_t *counts, uint32_t length)
{
    (void)answer, (void)counts, (void)length;
}

static const struct match_output counting = {.goal = GOAL_COUNT, .add_histogram = ignore_histogram};
static const struct match_output binning = {.goal = GOAL_HISTOGRAM, .takes_every_pair = true};

static uint32_t lowest_bits(uint32_t count)
{
    return count ? (1U << count) - 1 : UINT32_MAX;
}

static void make_samples(const struct match_block *block, uint32_t random_bits)
{
    launch_rows(block, ((struct row_launch){"make_samples", .end = block->area.rows}),
                arg_u32(lowest_bits(random_bits)), arg_u32(random_bits ? 0 : UINT32_MAX),
                arg_buffer(block->a.buffer));
}

static struct match_block sample_block(struct match_search *search, struct device_column samples,
                                       uint32_t count)
{
    samples.info.rows = count;
    return (struct match_block){.search = search,
                                .area = {.rows = count, .columns = count, .same = true},
                                .a = samples,
                                .b = samples};
}

static double time_once(struct match_block *block, enum algorithm algorithm, uint32_t used_bits)
{
    struct run *run = block->search->run;
    struct varying_bits varying = {used_bits ? used_bits : 32, {lowest_bits(used_bits)}};
    run_pause_clock(run);
    double before = run->timings.compute;
    if (algorithm == ALGORITHM_ALL_PAIRS)
        all_pairs_run(block);
    else if (algorithm == ALGORITHM_MULTI_INDEX)
        multi_index_run(block, &varying);
    else
        transform_run(block, &varying);
    run_pause_clock(run);
    return (run->timings.compute - before) * 1e6;
}

/* On 2^scale codes, or entries. A time below `enough` is not worth repeating. */
static double time_trial(const struct rate_bench *bench, struct rate_trial trial, unsigned scale,
                         double enough)
{
    struct match_search search = bench->search;
    struct run *run = search.run;
    uint32_t words = search.match->words;
    struct match match = {
        .output = trial.bins ? &binning : &counting,
        .bits = 32 * words,
        .words = words,
        .most = trial.most,
    };
    search.match = &match;
    struct match_block block =
        sample_block(&search, bench->samples, 1U << (trial.grows_table ? LEAST_SCALE : scale));
    launch_ask(&block, area_query(&match, block.area, 0));
    block.found = launch_zeros(run, (match.bits + 1) * sizeof(uint64_t));
    make_samples(&block, trial.random_bits);

    double least = INFINITY;
    for (int i = 0; i < REPEATS && least >= enough && run_ok(run); i++)
        least = fmin(
            least, time_once(&block, trial.algorithm, trial.grows_table ? scale : trial.used_bits));
    run_release(run, block.query);
    run_release(run, block.found);
    return least;
}

/*
 * A trial's time beyond its overhead, and the scale that it reached. Twice the codes take at most
 * four times as long, so a longer time is some other program's, and must not end the trial early.
 */
static double run_trial(const struct rate_bench *bench, struct rate_trial trial, unsigned *scale)
{
    double overhead = time_trial(bench, trial, LEAST_SCALE, 0), time = overhead;
    for (*scale = LEAST_SCALE + 1;; ++*scale) {
        bool is_last = *scale >= bench->most_scale;
        double enough = overhead + TRIAL_NS;
        time = fmin(time_trial(bench, trial, *scale, is_last ? 0 : enough), 4 * time);
        overhead = fmin(overhead, time);
        if (is_last || time >= enough)
            return fmax(time - overhead, time / 4);
    }
}

static double time_per_code(const struct rate_bench *bench, struct rate_trial trial)
{
    unsigned scale;
    double time = run_trial(bench, trial, &scale);
    return time / exp2(scale);
}

/* Beyond `per_code` for each code. */
static double time_per_pair(const struct rate_bench *bench, struct rate_trial trial,
                            double per_code)
{
    unsigned scale;
    double time = run_trial(bench, trial, &scale);
    return fmax(time - per_code * exp2(scale), time / 4) / exp2(2 * scale - 1);
}

static double time_launch(struct rate_bench *bench)
{
    struct run *run = bench->search.run;
    struct match_block block = sample_block(&bench->search, bench->samples, 1);
    double least = INFINITY;
    for (int i = 0; i < 4 * REPEATS; i++) {
        double started = clock_ms();
        uint32_t word;
        run_fill(run, block.a.buffer, 0, sizeof word, 0);
        make_samples(&block, 0);
        run_read(run, block.a.buffer, 0, sizeof word, &word);
        least = fmin(least, (clock_ms() - started) * 1e6);
    }
    return least;
}

static void time_all_pairs(const struct rate_bench *bench, struct match_rates *rates)
{
    struct rate_trial trial = {.algorithm = ALGORITHM_ALL_PAIRS};
    rates->pair = time_per_pair(bench, trial, 0);

    /* A CPU fares worst when it cannot foresee which sheets hold a match: about 1 pair in 200. */
    uint32_t bits = 32 * bench->search.match->words;
    trial.most = bench->search.run->gpu_shape ? bits : (uint32_t)(bits / 2.0 - 1.3 * sqrt(bits));
    rates->inspected = fmax(time_per_pair(bench, trial, 0) - rates->pair, 0);
    trial.bins = true;
    trial.most = bits;
    rates->binned = fmax(time_per_pair(bench, trial, 0) - rates->pair, 0);
}

static void time_multi_index(const struct rate_bench *bench, struct match_rates *rates)
{
    /* One in 2^this of a bucket's pairs matches. Rare matches cost a warp as much as many. */
    uint32_t matching_bits = bench->search.run->gpu_shape ? 3 : 1;
    struct rate_trial trial = {.algorithm = ALGORITHM_MULTI_INDEX};
    rates->indexed = time_per_code(bench, trial);
    trial.used_bits = BUCKET_BITS;
    rates->compared = time_per_pair(bench, trial, rates->indexed) * exp2(BUCKET_BITS);
    trial.random_bits = BUCKET_BITS + matching_bits;
    double mixed = time_per_pair(bench, trial, rates->indexed) * exp2(BUCKET_BITS);
    rates->matched = fmax(mixed - rates->compared, 0) * exp2(matching_bits);

    trial.used_bits = 1;
    trial.random_bits = 1 + matching_bits;
    rates->serial = 0;
    if (bench->search.run->info->is_gpu) {
        double overhead = time_trial(bench, trial, LEAST_SCALE, 0);
        double time = time_trial(bench, trial, SERIAL_SCALE, 0);
        rates->serial = fmax(time - overhead, 0) / exp2(SERIAL_SCALE - 1);
    }
}

static void time_transform(const struct rate_bench *bench, struct match_rates *rates)
{
    struct rate_trial trial = {.algorithm = ALGORITHM_TRANSFORM, .used_bits = COUNTED_BITS};
    rates->counted = time_per_code(bench, trial);
    unsigned bits;
    trial.grows_table = true;
    double time = run_trial(bench, trial, &bits);
    rates->entry = time / transform_entries(bits, true);
}

static bool measure(const struct match_search *search, struct match_rates *rates)
{
    struct run *run = search->run;
    const struct match *match = search->match;
    uint64_t most = run->info->is_gpu ? 64 * MIB : 4 * MIB;
    struct rate_bench bench = {
        .search = *search,
        .most_scale = bit_length(most / MAX(code_bytes(match), 16) / 2),
    };
    if (4 * most > MIN(run_memory_left(run), run->info->largest_buffer))
        return false;

    bench.samples = load_alloc(run, match, 1U << bench.most_scale);
    rates->launch = time_launch(&bench);
    time_all_pairs(&bench, rates);
    time_multi_index(&bench, rates);
    time_transform(&bench, rates);
    column_release(run, &bench.samples);
    if (run_forgive_shortage(run))
        return false;
    return run_ok(run);
}

static bool measure_as_build(const struct match_search *search, struct match_rates *rates)
{
    struct run *run = search->run;
    struct stage stage = run->stage;
    run_pause_clock(run);
    struct run_timings timings = run->timings;
    double started = clock_ms();
    run_enter_stage(run, stage, 0, 0);
    bool measured = measure(search, rates);
    run_pause_clock(run);
    run->stage = stage;
    run->timings = timings;
    run->timings.build += measured ? clock_ms() - started : 0;
    return measured;
}

struct match_rates rates_measured(const struct match_search *search)
{
    struct run *run = search->run;
    struct match_rates rates;
    if (measurement_load(run, search->program, &rates, sizeof rates))
        return rates;
    if (!run_ok(run) || !measure_as_build(search, &rates))
        return rates_nominal(search->match, run->info->units);
    measurement_save(run, search->program, &rates, sizeof rates);
    log_info(
        "measured pair_match on %s, in ns for %u bits: launch %.3g, pair %.3g, inspected %.3g, "
        "binned %.3g, indexed %.3g, compared %.3g, matched %.3g, serial %.3g, counted %.3g, entry "
        "%.3g",
        run->info->name, 32 * search->match->words, rates.launch, rates.pair, rates.inspected,
        rates.binned, rates.indexed, rates.compared, rates.matched, rates.serial, rates.counted,
        rates.entry);
    return rates;
}
