/*
 * `auto` estimates each algorithm's time and takes the least. It learns no more about the codes
 * than could change its mind: first nothing, then which bits vary, and last, from a sample of
 * pairs, how crowded the buckets of multi_index would be.
 */
#include <math.h>

#include "kinds/pair_match/algorithms.h"

const char *const match_algorithm_names[] = {"auto", "all_pairs", "transform", "multi_index", NULL};

enum {
    LARGE_GPU_UNITS = 132,
    BRIEF_LAUNCHES = 10, /* a search shorter than this many launches is simply begun */
    DENSE_SLOWDOWN = 2   /* roughly what many matches cost all_pairs */
};

/* Nanoseconds on one unit of a device. Those for a word are added for each word of a code. */
struct costs {
    double launch; /* of a kernel that the host waits for, on the whole device */

    double pair, pair_word; /* all_pairs: a pair, for each 256 bits */
    double inspected;       /* a pair that is looked at by itself, */
    double neighbours;      /* as this many are for each match */

    double indexed, indexed_word;   /* multi_index: a code into one piece's buckets */
    double compared, compared_word; /* a pair in one bucket */
    double matched;                 /* and one that matches there */

    double counted, entry; /* transform: a code, and an entry of the table in one pass */
};

/* Measured on an H100, and on PoCL with AVX2. */
static const struct costs tensor_costs = {
    .launch = 30000,
    .pair = 0.012,
    .inspected = 0.024,
    .neighbours = 1024,
    .indexed = 12,
    .indexed_word = 2,
    .compared = 0.047,
    .compared_word = 0.0375,
    .matched = 1,
    .counted = 4,
    .entry = 1,
};
static const struct costs cpu_costs = {
    .launch = 50000,
    .pair = 0.05,
    .pair_word = 0.045,
    .inspected = 0.03,
    .neighbours = 256,
    .indexed = 25,
    .indexed_word = 2,
    .compared = 0.2,
    .compared_word = 0.35,
    .matched = 6,
    .counted = 3,
    .entry = 4,
};

struct estimate {
    const struct match *match;
    struct area area;
    struct costs costs;
    double units;
};

static double time_all_pairs(const struct estimate *estimate, double density)
{
    const struct costs *costs = &estimate->costs;
    const struct match *match = estimate->match;
    double pair = costs->pair * ceil(match->words / 8.0) + costs->pair_word * match->words;
    if (match->output->takes_every_pair)
        pair += costs->compared + costs->compared_word * match->words / 4;
    pair += costs->inspected * -expm1(-costs->neighbours * density);
    return costs->launch + (double)area_pairs(match, estimate->area) * pair / estimate->units;
}

static double time_transform(const struct estimate *estimate, uint32_t bits)
{
    const struct costs *costs = &estimate->costs;
    if (!estimate->match->output->add_histogram || bits > TRANSFORM_MAX_BITS)
        return INFINITY;
    double passes = ceil(bits / 5.0) * (estimate->area.same ? 1 : 2) + 1;
    double work =
        (double)area_codes(estimate->area) * costs->counted + passes * exp2(bits) * costs->entry;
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
    double indexing =
        (double)area_codes(area) * (costs->indexed + costs->indexed_word * match->words);
    double compared = costs->compared + costs->compared_word * match->words;
    double pair = agreement.misses * compared + agreement.matches * (compared + costs->matched);
    double comparing = (double)area.rows * area.columns / (area.same ? 2 : 1) * pair;
    return pieces * (3 * costs->launch + indexing / estimate->units) + comparing / estimate->units;
}

/* For uniform bits, which no codes beat by much. */
static double time_multi_index_at_best(const struct estimate *estimate, uint32_t bits)
{
    double pieces = multi_index_pieces(estimate->match, bits);
    return time_multi_index(estimate, bits,
                            (struct agreement){.misses = pieces * exp2(-(bits / pieces))});
}

double choose_split_ms(const struct match *match)
{
    struct estimate estimate = {match, area_whole(match), tensor_costs, LARGE_GPU_UNITS};
    uint32_t bits = codes_bounded_bits(match);
    double all_pairs = time_all_pairs(&estimate, 0);
    double rival = MIN(time_transform(&estimate, bits), time_multi_index_at_best(&estimate, bits));
    bool expected = match->algorithm == ALGORITHM_AUTO ? all_pairs <= rival
                                                       : match->algorithm == ALGORITHM_ALL_PAIRS;
    return expected ? (all_pairs - tensor_costs.launch) / 1e6 : 0;
}

static struct estimate estimate_block(const struct match_block *block)
{
    const struct run *run = block->search->run;
    struct costs costs = run->info->is_gpu ? tensor_costs : cpu_costs;
    if (run->gpu_shape && run->info->ptx_arch < 80)
        costs.pair_word = costs.compared_word;
    return (struct estimate){block->search->match, block->area, costs, run->info->units};
}

/* Finding the varying bits takes time too, unless the inputs' bounds show them. */
static bool worth_surveying(const struct match_block *block, const struct estimate *estimate)
{
    const struct match *match = estimate->match;
    double all_pairs = time_all_pairs(estimate, 0);
    if (time_transform(estimate, codes_bounded_bits(match)) < all_pairs)
        return true;
    double index =
        multi_index_fits(block) ? time_multi_index_at_best(estimate, match->bits) : INFINITY;
    return all_pairs > BRIEF_LAUNCHES * estimate->costs.launch &&
           all_pairs * DENSE_SLOWDOWN > MIN(index, time_transform(estimate, 0));
}

static enum algorithm choose_fastest(struct match_block *block, struct varying_bits *varying)
{
    struct estimate estimate = estimate_block(block);
    if (!worth_surveying(block, &estimate) || !transform_survey(block, varying))
        return ALGORITHM_ALL_PAIRS;
    uint32_t bits = varying->count;
    double all_pairs = time_all_pairs(&estimate, 0), index = INFINITY;
    double transform = transform_fits(block, bits) ? time_transform(&estimate, bits) : INFINITY;
    if (multi_index_fits(block) &&
        time_multi_index_at_best(&estimate, bits) < MIN(all_pairs * DENSE_SLOWDOWN, transform)) {
        struct agreement agreement = multi_index_sample(block, varying);
        index = time_multi_index(&estimate, bits, agreement);
        all_pairs = time_all_pairs(&estimate, agreement.density);
    }
    if (index < MIN(all_pairs, transform))
        return ALGORITHM_MULTI_INDEX;
    return transform < all_pairs ? ALGORITHM_TRANSFORM : ALGORITHM_ALL_PAIRS;
}

enum algorithm choose_algorithm(struct match_block *block, struct varying_bits *varying)
{
    enum algorithm algorithm = block->search->match->algorithm;
    if (algorithm == ALGORITHM_AUTO)
        algorithm = choose_fastest(block, varying);
    else if (algorithm == ALGORITHM_TRANSFORM ||
             (algorithm == ALGORITHM_MULTI_INDEX && block->a.buffer))
        transform_survey(block, varying);
    block->search->answer->job->algorithm = match_algorithm_names[algorithm];
    return algorithm;
}
