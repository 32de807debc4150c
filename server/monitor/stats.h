/*
 * What has happened to jobs since the daemon started, and in each of the last seconds. It is all
 * counted as it is committed, so reading it costs the same however many jobs are stored.
 *
 * This folder hears of each change after its commit, and keeps nothing on disk. stats.c counts the
 * changes, with times and sizes in a histogram.c each; journal.c keeps the latest ones themselves,
 * for clients that follow events.
 */
#pragma once

#include "monitor/histogram.h"
#include "store/jobs.h"

enum {
    STATS_SECONDS = 60
};

/* The steps in which batch sizes are reported. */
#define STATS_BATCH_BOUNDS            \
    {                                 \
        1, 2, 5, 10, 25, 50, 100, 250 \
    }

struct activity {
    uint64_t submitted, retried;
    uint64_t ended[JOB_ABSENT]; /* by status */
    /* Of the jobs that a worker ended. */
    struct histogram total_us, compute_us, batch_size;
};

struct stats_minute {
    struct activity sum;
    /* Oldest first. The last second is still going on. */
    uint64_t submitted[STATS_SECONDS], ended[STATS_SECONDS];
};

struct stats;

struct stats *stats_create(struct error *error);
void stats_free(struct stats *stats);

void stats_note(struct stats *stats, const struct job_change *changes, size_t count);

double stats_uptime_s(const struct stats *stats);
/* Of every kind, if `kind` is NULL. */
void stats_since_start(struct stats *stats, const struct kind *kind, struct activity *activity);
void stats_last_minute(struct stats *stats, struct stats_minute *minute);
/* Whether the last minute is empty, so that the figures no longer move. */
bool stats_are_still(struct stats *stats);
