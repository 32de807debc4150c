/*
 * The metric: Hamming's, the number of bits in which two codes differ. Here are its fields, the
 * distances that they admit and its place in results. The kernels have it as code_distance.
 */
#pragma once

#include "kinds/pair_match/match.h"

/* The name of a result's array of distances. */
#define METRIC_ARRAY "distance"

/* The field that says which pairs match, or NULL. */
const char *metric_threshold(const struct job *job);

bool metric_check(const struct job *job, struct error *error);
/* For outputs, whose names these take: a threshold is needed, or must be an upper bound. */
bool metric_require_threshold(const struct job *job, const char *output, struct error *error);
bool metric_refuse_exact(const struct job *job, const char *output, struct error *error);

/* Fills in `least` and `most`, once the codes' width is known. */
void metric_plan(const struct job *job, struct match *match);
