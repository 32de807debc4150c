/* A job's `where`, over `x` (its `values`, if it has them) and its `columns`. */
#pragma once

#include "engine/batch.h"
#include "ops/expression/expression.h"

enum {
    FILTER_MAX_VARIABLES = JOB_MAX_COLUMNS + 1
};

/* Start from {0}. The expression's function is named `where`, and takes all the variables. */
struct filter {
    struct expression *expression;
    struct variable variables[FILTER_MAX_VARIABLES];
    size_t count;  /* of variables; at least one */
    uint64_t rows; /* in each of them, once planned */
};

/* For the `check`, `plan` and `release` of a job that has a `where`. */
bool filter_check(struct filter *filter, const struct job *job, struct error *error);
bool filter_plan(struct filter *filter, struct error *error);
void filter_free(struct filter *filter);

/* A variable's input, or NULL if the expression does not look at it. */
struct input *filter_input(const struct filter *filter, size_t variable);
/* How many rows the device can look at in some tens of milliseconds. */
uint64_t filter_slice_rows(const struct run *run, const struct filter *filter);

/* A filter on the device. */
struct filtering {
    const struct filter *filter;
    struct program *program;
    struct buffer *constants;
};

/* For a batch, `expressions` are those of its jobs, and `filter` is any one's. */
struct filtering filter_begin(struct run *run, const struct filter *filter,
                              struct expression *const *expressions, size_t count);

/* These take a column for each variable. One that is not looked at needs no buffer. */
uint64_t filter_count(struct run *run, const struct filtering *filtering,
                      const struct device_column *variables);
/* A selection, ascending, out of TABLE_MAX_ROWS at most. Waits for the device. */
struct device_column filter_rows(struct run *run, const struct filtering *filtering,
                                 const struct device_column *variables);
/*
 * Returns how many rows of each job in a batch match. Fills `selection`, unless that has no buffer,
 * with each job's rows, the matching ones first.
 */
const uint32_t *filter_batch(struct run *run, const struct filtering *filtering,
                             const struct device_column *variables, struct batch_layout layout,
                             size_t job_count, const struct device_column *selection);
