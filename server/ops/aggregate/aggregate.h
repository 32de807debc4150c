/*
 * Groups a feed's rows by some keys, and works out aggregates of each group.
 *
 * A group is an entry of 64-bit cells. A row adds integers to some of them, and offers others a new
 * highest. Neither depends on order, so rows may come in any slices and meet in any atomics, and
 * the results have the same bits. Only the groups need fit on the device.
 *
 * The first pass finds the groups, and serves every aggregate that needs no more:
 *
 *   - A float sum is an integer too, of a window of some 95 bits under the column's largest value.
 *     If bits fall under it and could matter, later passes take a lower window for each group,
 *     until what is left cannot. So the sum is within 0.54 of its last place.
 *   - Variances and correlations come from exact sums of integer offsets and their products. Floats
 *     and wide integers take a later pass, which measures them from their group's lowest.
 *   - `first` and `last` find their row in the first pass, and its value in the later one.
 *   - A quantile has passes of its own, as has a count of distinct values.
 *
 *     groups.c     the table of groups: its size, the first pass, their order and their keys
 *     sorted.c     finding the groups by a sort, where they are many
 *     pass.c       writing and running a pass
 *     measures.c   the cells of each aggregate, and the later passes
 *     holistic.c   quantiles and distinct counts
 *     parts.c      sharing the first pass among devices
 */
#pragma once

#include "engine/kind.h"
#include "ops/feed.h"

struct aggregation {
    /* The condition, which may be NULL, then the keys, and then the calls' arguments. */
    struct formulas formulas;
    size_t key_count;
    const struct aggregate_call *calls;
    size_t call_count;

    bool keeps_empty; /* every key that there can be is a group; there must be few */
    bool nan_spreads; /* to a group's aggregates, rather than being skipped */
    bool sum_starts_at_zero;
    bool sum_stays_unsigned; /* else only that of a uint64 does, so that sums can be subtracted */
    uint64_t most_groups;    /* if not 0, keys that must be hashed are given up on above so many */
    uint64_t whole_rows;     /* if the feed has only some of a table's groups: that table's rows */

    /* If there are any, what aggregate_part gave stands for the first pass. */
    const struct partial *partials;
    uint32_t parts;
};

/* Describes a call's results, for a feed of up to `rows`. */
struct variable aggregation_result(const struct aggregation *aggregation, size_t number,
                                   uint64_t rows);

/* Makes a column for each call and each key, ascending. False on a failure, or if it gave up. */
bool aggregate_rows(struct run *run, const struct aggregation *aggregation, const struct feed *feed,
                    struct device_column *results, struct device_column *keys, uint64_t *count);

/* For job->split_ms: 0 unless the groups are surely few, and the first pass is all the work. */
double aggregation_split_ms(const struct aggregation *aggregation, const struct feed *feed);
/* The first pass over one share of the rows. What it gives lasts until the run ends. */
struct partial aggregate_part(struct run *run, const struct aggregation *aggregation,
                              const struct feed *feed, uint32_t part, uint32_t parts);
