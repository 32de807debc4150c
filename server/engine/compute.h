/*
 * Computes a job, one step after another. Each step is a run of its own, so all that it used is
 * free again when it ends, but for the outputs that later steps name. Those go when the last of
 * their readers has ended.
 */
#pragma once

#include "engine/job.h"

/* How some jobs are to be computed. */
struct compute_order {
    struct device *device;
    struct column_folder *folder;
    struct turn *turn;
    bool skips_builds; /* as in a run */

    bool stores, digests;           /* the results */
    uint32_t part, parts;           /* of a job that is split, as in a task */
    const struct partial *partials; /* for its merge */

    struct run_timings timings; /* what it took */
    bool lacks_program;
};

/*
 * Computes a job, or a batch of plain ones with one key, once. They must have been planned. A
 * failure is left in the job's `error`; if it was the whole batch's, this is false.
 */
bool compute_jobs(struct compute_order *order, struct job **jobs, size_t count);
/* Appends the `steps` of a pipeline's record. */
void compute_print_steps(const struct job *job, struct bytes *out);
