/* Sums over the jobs that ended in each minute. They outlast the jobs. */
#pragma once

#include "store/store.h"

struct history_sums {
    int64_t succeeded, failed, cancelled;
    double queue_ms, longest_queue_ms, device_ms;
};

/* `count` steps from `start`, of whole minutes; of whole hours to reach back over two days. */
struct history_period {
    int64_t start, step_us;
    size_t count;
};

/* The strings last until the visitor returns. `device` is NULL for jobs that never started. */
typedef void history_visitor(void *context, const char *kind, const char *device,
                             const struct history_sums *sums);

/* Adds the jobs that the open transaction has ended. Comes once, just before its commit. */
void history_add_endings(struct db *db);

/* Adds to each of the period's `steps` the jobs that ended in it. */
void history_by_step(struct db *db, const struct history_period *period,
                     struct history_sums *steps);
/* Visits the period's sums for each kind and device, the most device time first. */
void history_by_kind(struct db *db, const struct history_period *period, history_visitor *visit,
                     void *context);
