/*
 * Folding runs of neighbouring keys, in a table that may come in slices. Each slice is fed, and its
 * results are then taken a few columns at a time, so that the device need not hold them all:
 *
 *     runs_feed(run, &runs, &slice, is_last);
 *     while (runs_next(run, &runs, &results))
 *         output_table(run, job, &results);
 */
#pragma once

#include "ops/group/group.h"

struct runs {
    struct tiling tiling; /* for fold_slicing */

    /* Private. */
    const struct grouping *grouping;
    bool marked;
    struct program *programs[GROUP_MAX_AGGREGATES];
    struct buffer *same_key_constants, *combine_constants;

    /* What the slices so far leave to the next. */
    bool continued;
    struct buffer *last_keys[JOB_MAX_COLUMNS];
    struct fold_report reports[GROUP_MAX_AGGREGATES];
    struct device_table left_over; /* rows that made no whole block */

    /* The current slice. */
    struct device_table slice;
    uint64_t rows; /* of it that are folded now */
    bool is_last;
    struct stage stage;
    size_t folded; /* how many aggregates have been taken */
    struct buffer *marks;
    struct device_column labels; /* each run's key or, if the keys are marked, its first row */
};

struct runs runs_begin(struct run *run, const struct grouping *grouping, enum dtype first_key);
/* What it needs of the device for each row, beside the table itself. */
uint64_t runs_row_bytes(const struct runs *runs, uint64_t key_bytes);
/* Takes the table over. It may have any number of rows. */
void runs_feed(struct run *run, struct runs *runs, struct device_table *slice, bool is_last);
/* Each aggregate of the runs that end in the slice, and then the keys of those that begin in it. */
bool runs_next(struct run *run, struct runs *runs, struct device_table *results);

/* For a whole table: a byte for each row, which is set if it starts a run other than the first. */
struct buffer *runs_mark_heads(struct run *run, const struct grouping *grouping,
                               const struct device_table *table);
