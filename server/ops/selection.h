/* Choosing rows: those where a job's `where` holds, and a column's elements at given rows. */
#pragma once

#include "engine/job.h"
#include "ops/expression/expression.h"

/* Row numbers are uint32 on the device. */
#define SELECTION_MAX_ROWS UINT64_C(0xFFFF0000)

/*
 * A job's `where`, over `x` (its `values`, if it has them) and its `columns`. Start from {0}. The
 * expression's function is named `where`, and takes all the variables, in order.
 */
struct filter {
    struct expression *expression;
    struct variable variables[JOB_MAX_COLUMNS + 1];
    size_t count;  /* of variables; at least one */
    uint64_t rows; /* in each of them, once planned */
};

/* For the `check`, `plan` and `release` of a job that has a `where`. */
bool filter_check(struct filter *filter, const struct job *job, struct error *error);
bool filter_plan(struct filter *filter, struct error *error);
void filter_free(struct filter *filter);

/* How many rows the device can look at in some tens of milliseconds. */
uint64_t filter_slice_rows(const struct run *run, const struct filter *filter);

/* The kernels of where.cl for one filter, and their last arguments. */
struct filter_kernels {
    struct program *program;
    size_t group_size;
    struct buffer *constants;
    struct buffer *columns[JOB_MAX_COLUMNS + 1]; /* NULL will do for those that `where` ignores */
    size_t count;
};

/* Leaves the constants and the columns for the caller to fill. */
struct filter_kernels filter_kernels(struct run *run, const struct filter *filter);
/* `own` is the kernel's first three arguments. */
bool filter_launch(struct run *run, const struct filter_kernels *kernels, const char *kernel,
                   uint64_t groups, const struct argument own[3]);

struct selection {
    struct buffer *rows; /* uint32, ascending, counted from the first row looked at */
    uint64_t count;
};

/* Looks at `count` rows from `first`, SELECTION_MAX_ROWS at most. Waits for the device. */
struct selection selection_find(struct run *run, const struct filter *filter, uint64_t first,
                                uint64_t count);

/* The same, for the first `count` rows of columns that are on the device already. */
struct selection selection_find_in(struct run *run, const struct filter_kernels *kernels,
                                   uint64_t count);
/* The rows whose values a 64-bit type holds exactly. Waits for the device. */
struct selection selection_fitting(struct run *run, struct buffer *column, enum dtype from,
                                   enum dtype to, uint64_t count);

/* A new buffer of column[rows[i]] for each i below `count`. `rows` are uint32, in any order. */
struct buffer *selection_gather(struct run *run, struct buffer *column, enum dtype dtype,
                                struct buffer *rows, uint64_t count);
/* A new buffer of int64: each selected row plus `first`. */
struct buffer *selection_widen(struct run *run, struct selection selection, uint64_t first);
/* A new buffer of a column's numbers in another type. Those that do not fit become anything. */
struct buffer *selection_convert(struct run *run, struct buffer *column, enum dtype from,
                                 enum dtype to, uint64_t count);
