/*
 * The metrics: their fields, the distances that those admit, and their place in results. The
 * kernels have them as code_distance, where Tanimoto's too is a whole number: see FARTHEST.
 */
#pragma once

#include "kinds/pair_match/match.h"

extern const char *const metric_names[];

/* The field that says which pairs match, or NULL. */
const char *metric_threshold(const struct job *job);

bool metric_check(const struct job *job, struct error *error);
/* For outputs, whose names these take: a threshold is needed, or must be an upper bound. */
bool metric_require_threshold(const struct job *job, const char *output, struct error *error);
bool metric_refuse_exact(const struct job *job, const char *output, struct error *error);

/* Fills in `least` and `most`, once the codes' width is known. */
void metric_plan(const struct job *job, struct match *match);

static inline uint32_t metric_farthest(const struct match *match)
{
    return match->is_tanimoto ? FARTHEST : match->bits;
}

/* The similarity that one of Tanimoto's distances stands for. */
double metric_similarity(uint32_t distance);
/* For sieve.cl: the slope that suits the pairs up to such a distance. */
uint32_t metric_slope(uint32_t distance);
