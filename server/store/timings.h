/* A sample of succeeded jobs' timings, whose cost does not depend on how many are stored. */
#pragma once

#include "store/jobs.h"

/* The strings last until the visitor returns; `algorithm` may be NULL. */
struct timing {
    int64_t id, batch_size;
    double size, compute_ms; /* as in the view job_timings */
    const char *device_name, *algorithm;
};

typedef void timing_visitor(void *context, const struct timing *timing);

/*
 * Visits up to `limit` of the kind's `stored` succeeded jobs, newest first. If that is not all of
 * them, half are the newest and the rest are spread over the older ids, so that one flood of like
 * jobs does not hide all that came before.
 */
void timings_sample(struct db *db, const struct kind *kind, int64_t stored, int64_t limit,
                    timing_visitor *visit, void *context);
