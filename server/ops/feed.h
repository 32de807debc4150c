/*
 * A feed is a table whose rows can be gone through any number of times: a job's inputs, a slice at
 * a time, or columns that are on the device. Its columns are the variables of expressions, which
 * reach its rows through a program that starts with kernels/lib/row.cl.
 */
#pragma once

#include "engine/slicer.h"
#include "ops/expression/expression.h"
#include "shared/faults.h"

struct feed {
    const struct variable *variables;
    size_t read_count; /* expressions look at the first so many; TABLE_MAX_COLUMNS inputs at most */
    uint64_t rows;

    /* Once it is on the device, these hold its first variables, `read_count` at least. */
    const struct device_column *columns;
    size_t column_count;
    uint64_t first; /* where a slice starts in its inputs */

    /* A batch has the rows of several jobs, and a variable that numbers those; else none. */
    size_t owner_count, owner_variable;
};

/* An input's column, for SQL. Without its bounds, what is made of it suits any of that type. */
struct variable feed_variable(struct input *input, bool uses_bounds);

struct feeding {
    struct feed slice;   /* on the device */
    uint64_t offset;     /* of its first row, in the feed */
    uint64_t start, end; /* its rows that are wanted: all, unless feed_begin_part began it */

    /* Private. */
    const struct feed *feed;
    struct input *inputs[TABLE_MAX_COLUMNS];
    struct slicer slicer;
    uint64_t part_start, part_end;
    bool has_begun;
};

/* The work takes `work_bytes` for each row of a slice, which has `most_rows` at most. */
void feed_begin(struct run *run, struct feeding *feeding, const struct feed *feed,
                uint64_t work_bytes, uint64_t most_rows);
/* For some of the rows only, and work that takes no room for each. */
void feed_begin_part(struct run *run, struct feeding *feeding, const struct feed *feed,
                     uint64_t start, uint64_t end);
/* What a row of the inputs takes on the device. */
uint64_t feed_row_bytes(const struct feed *feed);
/* Whether there would be just one slice. */
bool feed_fits(const struct run *run, const struct feed *feed, uint64_t work_bytes);
/* False when there are no more slices, or the run has failed. */
bool feed_next(struct run *run, struct feeding *feeding);
/* For leaving before the last. */
void feed_stop(struct run *run, struct feeding *feeding);

/* Expressions over a feed's rows. Any of them may be NULL. */
struct formulas {
    struct expression *const *list; /* for a batch, one owner's after another's */
    size_t count;                   /* for each */
};

/* Of working them out for a row, in the units of expression_cost. */
uint64_t formulas_cost(struct formulas formulas, unsigned other_cost);
/* How many rows the device can work them out for in some tens of milliseconds. */
uint64_t formulas_quick_rows(const struct run *run, struct formulas formulas, unsigned other_cost);

struct row_program {
    struct formulas formulas;
    struct program *program;
    struct buffer *constants, *faults;
};

/* The program of kernels/FILE, after the formulas' functions and `source`. */
struct row_program row_program_build(struct run *run, const struct feed *feed,
                                     struct formulas formulas, const char *file,
                                     const struct bytes *source);
/* Runs a kernel that takes `own` arguments and then COLUMNS. */
bool row_program_launch(struct run *run, const struct row_program *program,
                        const struct feed *slice, const char *kernel, uint64_t groups,
                        size_t group_size, const struct argument *own, size_t own_count);
/* Waits for the device, and reads what it has reported. An overflow fails the run. */
bool row_program_check(struct run *run, const struct row_program *program, struct faults *faults);
void row_program_release(struct run *run, struct row_program *program);

/* A column for a variable's values, with room for `present` if it has that. */
struct device_column column_of_variable(struct run *run, const struct variable *variable,
                                        uint64_t rows);
