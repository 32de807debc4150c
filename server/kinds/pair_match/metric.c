#include "kinds/pair_match/metric.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

const char *const metric_names[] = {"hamming", "tanimoto", NULL};

struct bit_ratio {
    uint32_t differing, either;
};

static const char *find_threshold(const struct job *job, const char *besides)
{
    static const char *const names[] = {"distance", "k", "max_distance", "min_similarity"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] != besides && job_has(job, names[i]))
            return names[i];
    }
    return NULL;
}

const char *metric_threshold(const struct job *job)
{
    return find_threshold(job, NULL);
}

static bool is_exact(const struct job *job)
{
    return job_has(job, "distance") || job_has(job, "k");
}

static double least_similarity(const struct job *job)
{
    struct number number = job_number(job, "min_similarity");
    return dtype_is_float(number.dtype) ? number.value.f : (double)number.value.i;
}

bool metric_check(const struct job *job, struct error *error)
{
    const struct match *match = job->plan;
    const char *first = metric_threshold(job), *second = find_threshold(job, first);
    if (second)
        return error_invalid(error, second, "give %s or %s, not both", first, second);
    if (!job_has(job, "min_similarity"))
        return !first || !match->is_tanimoto ||
               error_invalid(error, first,
                             "%s counts differing bits; with tanimoto, give min_similarity, or top "
                             "for a number of neighbours",
                             first);
    if (!match->is_tanimoto)
        return error_invalid(error, first, "min_similarity needs \"metric\":\"tanimoto\"");
    return (least_similarity(job) >= 0 && least_similarity(job) <= 1) ||
           error_invalid(error, first, "min_similarity must be from 0 to 1, such as 0.7");
}

bool metric_require_threshold(const struct job *job, const char *output, struct error *error)
{
    const struct match *match = job->plan;
    if (metric_threshold(job))
        return true;
    if (match->is_tanimoto)
        return error_invalid(error, "min_similarity", "%s needs min_similarity", output);
    return error_invalid(error, "max_distance", "%s needs max_distance or distance", output);
}

bool metric_refuse_exact(const struct job *job, const char *output, struct error *error)
{
    const char *field = metric_threshold(job);
    if (is_exact(job))
        return error_invalid(error, field,
                             "%s is an exact distance, and %s takes max_distance; for a number of "
                             "neighbours, give top",
                             field, output);
    return true;
}

/* The last convergent of the distance that codes could have. Any such ratio near it is that one. */
static struct bit_ratio nearest_ratio(uint32_t distance)
{
    struct bit_ratio ratio = {0, 1}, before = {1, 0};
    for (uint32_t above = FARTHEST, below = distance; below > 0;) {
        uint32_t term = above / below, rest = above % below;
        uint64_t either = (uint64_t)term * ratio.either + before.either;
        if (either > MATCH_MAX_BITS)
            break;
        struct bit_ratio next = {term * ratio.differing + before.differing, either};
        before = ratio;
        ratio = next;
        above = below;
        below = rest;
    }
    return ratio;
}

double metric_similarity(uint32_t distance)
{
    struct bit_ratio ratio = nearest_ratio(distance);
    return (double)(ratio.either - ratio.differing) / ratio.either;
}

uint32_t metric_slope(uint32_t distance)
{
    uint64_t similarity = FARTHEST - MIN(distance, FARTHEST);
    return similarity * 2 * WHOLE_SLOPE / (FARTHEST + similarity);
}

/* By long division, for a decimal that rounds to the same float64 as the fraction. */
static bool reaches_decimal(uint32_t rest, uint32_t divisor, const char *decimal)
{
    const char *digit = decimal + strspn(decimal, "-0.");
    if (rest == 0)
        return !isdigit(*digit);
    while (rest < divisor)
        rest *= 10;
    if (rest == divisor && *digit == '9')
        return true; /* just short of a power of ten */
    for (; isdigit(*digit); digit += digit[1] == '.' ? 2 : 1) {
        if (rest / divisor != (uint32_t)(*digit - '0'))
            return rest / divisor > (uint32_t)(*digit - '0');
        rest = rest % divisor * 10;
    }
    return true;
}

/* Rounding can misjudge only the one ratio next to the threshold, so that is judged exactly. */
static uint32_t tanimoto_limit(const struct job *job)
{
    double least = least_similarity(job);
    uint32_t rough = (uint32_t)ceil((1 - least) * FARTHEST);
    struct bit_ratio ratio = nearest_ratio(rough);
    uint32_t shared = ratio.either - ratio.differing;
    uint32_t distance = divide_up((uint64_t)ratio.differing * FARTHEST, ratio.either);
    double similarity = (double)shared / ratio.either;
    bool matches = similarity == least
                       ? reaches_decimal(shared, ratio.either, job_text(job, "min_similarity"))
                       : similarity > least;
    return matches ? MAX(rough, distance) : MIN(rough, distance - 1);
}

/* An exact distance beyond the width stays beyond it, where it matches nothing. */
void metric_plan(const struct job *job, struct match *match)
{
    const char *field = metric_threshold(job);
    if (!field)
        match->most = metric_farthest(match);
    else if (match->is_tanimoto)
        match->most = tanimoto_limit(job);
    else
        match->most = MIN(job_count(job, field), match->bits + is_exact(job));
    match->least = is_exact(job) ? match->most : 0;
}
