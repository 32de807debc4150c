/* The other side of output.h: what becomes of a job's outputs once its kind has filled them. */
#pragma once

#include "engine/output.h"

enum {
    RESULTS_INLINE_ELEMENTS = 1000
};

/*
 * Finishes a step's arrays, and syncs those that are stored. A failure of that is the step's own.
 */
bool results_finish(struct run *run, struct job *step);

/* These take a whole job, whose results are its last step's. */
uint64_t results_digest(const struct job *job);
/* Appends the `result` object of its record, but for the `data` that http/large_text.c fills in. */
bool results_print(const struct job *job, int64_t job_id, struct bytes *out, struct error *error);
/* Empties every step's outputs. Unless they are `kept`, the arrays' files go too. */
void results_clear(struct job *job, struct device *device, bool kept);

/* Appends the members "dtype", "shape" and a timestamp's own, as every description of an array has
 * them. */
void results_print_shape(struct bytes *out, const struct column_info *info);
