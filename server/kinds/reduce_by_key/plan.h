/*
 * reduce_by_key has four ways to its answer, named in the record's `algorithm`:
 *
 *     small   few rows; one work-group does the whole job, in a batch        small.c
 *     runs    equal keys are neighbours already; one pass for each op        runs.c
 *     slots   few distinct keys; each row is folded into its key's slot      slots.c
 *     sort    the rest; a stable sort, and then as for runs                  kind.c
 *
 * The choice rests on the job alone, never on free memory or company, and each way joins a group's
 * values in row order with brackets that are fixed by row number. So floats repeat.
 */
#pragma once

#include "engine/output.h"
#include "ops/fold.h"
#include "ops/selection.h"

enum {
    PLAN_SMALL_ROWS = 1024,
    PLAN_MAX_FOLDS = 6,
    PLAN_MAX_COLUMNS = JOB_MAX_COLUMNS + 1
};

struct plan {
    struct input *columns[PLAN_MAX_COLUMNS]; /* the keys, and then the values if an op reads them */
    size_t key_count, column_count;
    uint64_t rows;
    bool in_runs;

    struct fold folds[PLAN_MAX_FOLDS];
    const char *fold_names[PLAN_MAX_FOLDS];
    size_t fold_count;

    /* Each is absent without its field. The sources are text to put before a program. */
    struct filter filter;
    struct expression *same_key, *combine;
    char *keep_source, *same_key_source, *combine_source;
};

bool plan_check(struct job *job, struct error *error);
bool plan_make(struct job *job, struct error *error);
void plan_release(struct job *job);

extern const char *const plan_ops[];

static inline enum dtype plan_dtype(const struct plan *plan, size_t column)
{
    return plan->columns[column]->info.dtype;
}

static inline const char *plan_source(const char *source)
{
    return source ? source : "";
}

/* The constants of one job's expression; NULL without one. */
static inline struct buffer *plan_constants(struct run *run, struct expression *expression)
{
    return expression ? expression_constants(run, &expression, 1) : NULL;
}

struct outputs {
    struct output *keys[JOB_MAX_COLUMNS];
    struct output *folds[PLAN_MAX_FOLDS];
};

struct outputs plan_open_outputs(struct run *run, struct job *job);
