/*
 * `auto` estimates each algorithm's time from the device's rates, and takes the least. It learns no
 * more about the codes than could change its mind: first nothing, then which bits vary, and last,
 * from a sample of pairs, how crowded the buckets of multi_index would be.
 */
#include <math.h>

#include "kinds/pair_match/algorithms.h"
#include "kinds/pair_match/rates.h"

const char *const match_algorithm_names[] = {"auto", "all_pairs", "transform", "multi_index", NULL};

enum {
    LARGE_GPU_UNITS = 132,
    BRIEF_LAUNCHES = 10,  /* a search shorter than this many launches is simply begun */
    DENSE_SLOWDOWN = 2,   /* roughly what many matches cost all_pairs */
    GPU_NEIGHBOURS = 1024 /* the pairs that it inspects for one match; on a CPU, a sheet's */
};

struct match_estimate {
    const struct match *match;
    struct area area;
    struct match_rates rates;
};

/* `inspected` is the share of the pairs that are looked at one by one. */
static double time_all_pairs(const struct match_estimate *estimate, double inspected)
{
    const struct match_rates *rates = &estimate->rates;
    double pair = rates->pair + rates->inspected * inspected;
    if (estimate->match->output->takes_every_pair)
        pair += rates->binned;
    return rates->launch + (double)area_pairs(estimate->match, estimate->area) * pair;
}

static double time_transform(const struct match_estimate *estimate, uint32_t bits)
{
    const struct match_rates *rates = &estimate->rates;
    if (!estimate->match->output->add_histogram || bits > TRANSFORM_MAX_BITS)
        return INFINITY;
    return 2 * rates->launch + (double)area_codes(estimate->area) * rates->counted +
           transform_entries(bits, estimate->area.same) * rates->entry;
}

static double time_multi_index(const struct match_estimate *estimate, uint32_t bits,
                               struct agreement agreement)
{
    const struct match_rates *rates = &estimate->rates;
    const struct match *match = estimate->match;
    struct area area = estimate->area;
    if (match->most >= bits)
        return INFINITY;
    double piece = 3 * rates->launch + (double)area_codes(area) * rates->indexed +
                   agreement.crowd * area.columns * rates->serial;
    double pair = (agreement.misses + agreement.matches) * rates->compared +
                  agreement.matches * rates->matched;
    double pairs = (double)area.rows * area.columns / (area.same ? 2 : 1);
    return multi_index_pieces(match, bits) * piece + pairs * pair;
}

/* For uniform bits, which no codes beat by much. */
static double time_multi_index_at_best(const struct match_estimate *estimate, uint32_t bits)
{
    double pieces = multi_index_pieces(estimate->match, bits);
    return time_multi_index(estimate, bits,
                            (struct agreement){.misses = pieces * exp2(-(bits / pieces))});
}

double choose_split_ms(const struct match *match)
{
    struct match_estimate estimate = {
        .match = match, .area = area_whole(match), .rates = rates_nominal(match, LARGE_GPU_UNITS)};
    uint32_t bits = forms_bounded_bits(match);
    double all_pairs = time_all_pairs(&estimate, 0);
    double rival = MIN(time_transform(&estimate, bits), time_multi_index_at_best(&estimate, bits));
    bool expected = match->algorithm == ALGORITHM_AUTO ? all_pairs <= rival
                                                       : match->algorithm == ALGORITHM_ALL_PAIRS;
    return expected ? (all_pairs - estimate.rates.launch) / 1e6 : 0;
}

/* Measuring the device takes time, which a tiny search, or one with no choice, is spared. */
static bool worth_estimating(const struct match_block *block)
{
    const struct match *match = block->search->match;
    struct match_estimate nominal = {.match = match,
                                     .area = block->area,
                                     .rates =
                                         rates_nominal(match, block->search->run->info->units)};
    if (!match->output->add_histogram && match->most >= match->bits)
        return false;
    return time_all_pairs(&nominal, 0) > 2 * nominal.rates.launch;
}

/* Finding the varying bits takes time too, unless the inputs' bounds show them. */
static bool worth_surveying(const struct match_block *block, const struct match_estimate *estimate)
{
    const struct match *match = estimate->match;
    double all_pairs = time_all_pairs(estimate, 0);
    if (time_transform(estimate, forms_bounded_bits(match)) < all_pairs)
        return true;
    double index =
        multi_index_fits(block) ? time_multi_index_at_best(estimate, match->bits) : INFINITY;
    return all_pairs > BRIEF_LAUNCHES * estimate->rates.launch &&
           all_pairs * DENSE_SLOWDOWN > MIN(index, time_transform(estimate, 0));
}

static enum algorithm choose_fastest(struct match_block *block, struct varying_bits *varying)
{
    if (!worth_estimating(block))
        return ALGORITHM_ALL_PAIRS;
    struct match_estimate estimate = {
        .match = block->search->match, .area = block->area, .rates = rates_measured(block->search)};
    if (!worth_surveying(block, &estimate) || !transform_survey(block, varying))
        return ALGORITHM_ALL_PAIRS;
    uint32_t bits = varying->count;
    double all_pairs = time_all_pairs(&estimate, 0), index = INFINITY;
    double transform = transform_fits(block, bits) ? time_transform(&estimate, bits) : INFINITY;
    if (multi_index_fits(block) &&
        time_multi_index_at_best(&estimate, bits) < MIN(all_pairs * DENSE_SLOWDOWN, transform)) {
        struct agreement agreement = multi_index_sample(block, varying);
        index = time_multi_index(&estimate, bits, agreement);
        double neighbours = block->search->run->gpu_shape ? GPU_NEIGHBOURS : SHEET_COLUMNS;
        all_pairs = time_all_pairs(&estimate, -expm1(-neighbours * agreement.density));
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
