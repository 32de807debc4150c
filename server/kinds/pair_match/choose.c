/*
 * `auto` estimates each algorithm's time and takes the least. It learns no more about the codes
 * than could change its mind: first nothing, then which bits vary, and last, from a sample of
 * pairs, how crowded the buckets of multi_index would be.
 */
#include <math.h>

#include "kinds/pair_match/search.h"

enum {
    LARGE_GPU_UNITS = 132
};

/* Nanoseconds on one unit of a device, except for `launch`. */
struct costs {
    double launch;                  /* of a kernel that the host waits for */
    double pair;                    /* all_pairs: a pair of up to 256 bits, */
    double pair_word;               /* and each word of it */
    double indexed, indexed_word;   /* multi_index: a code into one piece's buckets */
    double compared, compared_word; /* and a pair in one bucket */
    double matched;                 /* and one that matches there */
    double counted, entry;          /* transform: a code, and an entry of the table in one pass */
};

/* Fitted to tests/bench/bench_match.py on an H100, and on PoCL with AVX2. */
static const struct costs tensor_costs = {20000, 0.011, 0, 8, 1, 0.04, 0.035, 0.5, 2, 0.5};
static const struct costs cpu_costs = {50000, 0.05, 0.05, 20, 2, 0.5, 0.2, 10, 3, 1};

struct estimate {
    const struct match *match;
    struct area area;
    struct costs costs;
    double units;
};

static double count_codes(struct area area)
{
    return (double)area.rows + (area.same ? 0 : area.columns);
}

static double time_all_pairs(const struct estimate *estimate)
{
    const struct costs *costs = &estimate->costs;
    const struct match *match = estimate->match;
    double pair = costs->pair * ceil(match->words / 8.0) + costs->pair_word * match->words;
    if (match->goal == GOAL_HISTOGRAM)
        pair += costs->compared;
    return costs->launch + (double)area_pairs(match, estimate->area) * pair / estimate->units;
}

static double time_transform(const struct estimate *estimate, uint32_t bits)
{
    const struct costs *costs = &estimate->costs;
    if (estimate->match->goal > GOAL_HISTOGRAM || bits > TRANSFORM_MAX_BITS)
        return INFINITY;
    double passes = ceil(bits / 4.0) * (estimate->area.same ? 1 : 2) + 1;
    double work = count_codes(estimate->area) * costs->counted + passes * exp2(bits) * costs->entry;
    return 2 * costs->launch + work / estimate->units;
}

static double time_multi_index(const struct estimate *estimate, uint32_t bits,
                               struct agreement agreement)
{
    const struct costs *costs = &estimate->costs;
    const struct match *match = estimate->match;
    struct area area = estimate->area;
    if (match->most >= bits)
        return INFINITY;
    double pieces = multi_index_pieces(match, bits);
    double indexing = count_codes(area) * (costs->indexed + costs->indexed_word * match->words);
    double compared = costs->compared + costs->compared_word * match->words;
    double pair = agreement.misses * compared + agreement.matches * (compared + costs->matched);
    double comparing = (double)area.rows * area.columns / (area.same ? 2 : 1) * pair;
    return pieces * (3 * costs->launch + indexing / estimate->units) + comparing / estimate->units;
}

/* For uniform bits, which no codes beat by much. */
static double time_multi_index_at_best(const struct estimate *estimate, uint32_t bits)
{
    double pieces = multi_index_pieces(estimate->match, bits);
    return time_multi_index(estimate, bits, (struct agreement){pieces * exp2(-(bits / pieces)), 0});
}

double choose_split_ms(const struct match *match)
{
    struct estimate estimate = {match, match_whole_area(match), tensor_costs, LARGE_GPU_UNITS};
    uint32_t bits = codes_bounded_bits(match);
    double all_pairs = time_all_pairs(&estimate);
    double rival = MIN(time_transform(&estimate, bits), time_multi_index_at_best(&estimate, bits));
    bool expected = match->algorithm == ALGORITHM_AUTO ? all_pairs <= rival
                                                       : match->algorithm == ALGORITHM_ALL_PAIRS;
    return expected ? all_pairs / 1e6 : 0;
}

static struct estimate estimate_block(const struct block *block)
{
    const struct run *run = block->search->run;
    struct costs costs = run->info->is_gpu ? tensor_costs : cpu_costs;
    if (run->gpu_shape && run->info->ptx_arch < 80)
        costs.pair_word = costs.compared_word;
    return (struct estimate){block->search->match, block->area, costs, run->info->units};
}

static enum algorithm choose_fastest(struct block *block, struct varying *varying)
{
    struct estimate estimate = estimate_block(block);
    double all_pairs = time_all_pairs(&estimate);
    bool may_index = multi_index_fits(block);
    double hope = may_index ? time_multi_index_at_best(&estimate, estimate.match->bits) : INFINITY;
    if (all_pairs <= MIN(hope, time_transform(&estimate, 0)) || !transform_survey(block, varying))
        return ALGORITHM_ALL_PAIRS;

    uint32_t bits = varying->count;
    double transform = transform_fits(block, bits) ? time_transform(&estimate, bits) : INFINITY;
    double best = MIN(all_pairs, transform);
    if (may_index && time_multi_index_at_best(&estimate, bits) < best &&
        time_multi_index(&estimate, bits, multi_index_sample(block, varying)) < best)
        return ALGORITHM_MULTI_INDEX;
    return transform < all_pairs ? ALGORITHM_TRANSFORM : ALGORITHM_ALL_PAIRS;
}

enum algorithm choose_algorithm(struct block *block, struct varying *varying)
{
    enum algorithm algorithm = block->search->match->algorithm;
    if (algorithm == ALGORITHM_AUTO)
        algorithm = choose_fastest(block, varying);
    else if (algorithm == ALGORITHM_TRANSFORM || (algorithm == ALGORITHM_MULTI_INDEX && block->a))
        transform_survey(block, varying);
    block->search->job->algorithm = match_algorithm_names[algorithm];
    return algorithm;
}
