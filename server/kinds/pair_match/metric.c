#include "kinds/pair_match/metric.h"

static const char *find_threshold(const struct job *job, const char *besides)
{
    static const char *const names[] = {"distance", "k", "max_distance"};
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
    return metric_threshold(job) && !job_has(job, "max_distance");
}

bool metric_check(const struct job *job, struct error *error)
{
    const char *first = metric_threshold(job), *second = find_threshold(job, first);
    if (second)
        return error_invalid(error, second, "give %s or %s, not both", first, second);
    return true;
}

bool metric_require_threshold(const struct job *job, const char *output, struct error *error)
{
    if (!metric_threshold(job))
        return error_invalid(error, "max_distance", "%s needs max_distance or distance", output);
    return true;
}

bool metric_refuse_exact(const struct job *job, const char *output, struct error *error)
{
    const char *field = metric_threshold(job);
    if (is_exact(job))
        return error_invalid(error, field, "%s takes max_distance, and not %s", output, field);
    return true;
}

/* An exact distance beyond the width stays beyond it, where it matches nothing. */
void metric_plan(const struct job *job, struct match *match)
{
    const char *field = metric_threshold(job);
    match->most = field ? MIN(job_count(job, field), match->bits + is_exact(job)) : match->bits;
    match->least = is_exact(job) ? match->most : 0;
}
