/*
 * reduce_by_key has four ways to its answer, named in the record's `algorithm`:
 *
 *     small   few rows; one work-group does the whole job, in a batch        small.c
 *     runs    equal keys are neighbours already                              ops/group/runs.h
 *     slots   a table with an entry for each key, as a query has             aggregate.c
 *             or, for a product or a `combine` of few keys, in row order     ops/group/slots.h
 *     sort    the rest; a stable sort, and then as for runs, or if floats did not fit, as for slots
 *
 * plan.c checks a request and works out what to read and how to fold it.
 */
#pragma once

#include "engine/output.h"
#include "ops/filter.h"
#include "ops/group/group.h"

enum {
    REDUCE_SMALL_ROWS = 1024
};

struct reduce_plan {
    /* The keys, the values if an op reads them, and the variables that `where` looks at. */
    struct input *inputs[JOB_MAX_COLUMNS + 1 + FILTER_MAX_VARIABLES];
    size_t column_count; /* before the variables */
    uint64_t rows;
    bool in_runs;
    struct grouping grouping;

    /* Without `where`, there is no expression and no source. */
    struct filter filter;
    char *keep_source; /* text to put before the program of small jobs */
};

bool reduce_check(struct job *job, struct error *error);
bool reduce_plan(struct job *job, struct error *error);
void reduce_release(struct job *job);

bool reduce_can_aggregate(const struct grouping *grouping);
/* Gives the job's outputs. False as for aggregate_rows, which explains `most_groups` too. */
bool reduce_aggregate(struct run *run, const struct job *job, uint64_t most_groups,
                      struct device_table *groups);
/* Outputs the very same from the kept rows in the order of their keys, some groups at a time. */
bool reduce_aggregate_sorted(struct run *run, struct job *job, const struct device_table *table);

bool reduce_run_batch(struct run *run, struct job **jobs, size_t count);
