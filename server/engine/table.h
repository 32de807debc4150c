/*
 * The engine's one value: a table of columns on the device.
 *
 * The engine alone loads inputs and stores outputs. In between, a kind passes tables through the
 * operators of ops/, and a job's steps pass them on to each other:
 *
 *     kind.h, param.h   how a kind is declared, and a request checked against that
 *     job.h             a checked request: its fields, inputs, outputs and steps
 *     input.h           the arrays that it reads, from wherever they are; load.c fetches them
 *     slicer.h          those, a slice at a time; pace.h does the same for work that has no rows
 *     batch.h           those of many small jobs, end to end
 *     output.h          what it makes; results.h is the worker's view of that
 *     steps.h           how its steps are tied together: a plain job is a pipeline of one
 *     compute.h         running them
 *     intermediate.h    an output on its way to later steps; survey.h describes it
 *     sink.h            rows on their way to a file
 *
 * A column never changes once it is filled. Whoever is given one by a function holds it, until
 * they release it or the step's run ends; an operator only reads those that it is passed. A column
 * leaves the device when it is a result, or when an intermediate one must make room.
 *
 * Errors stick, as in device/run.h: a column whose buffer is NULL is safe to pass on.
 */
#pragma once

#include "column/column.h"
#include "device/run.h"
#include "shared/types.h"

enum {
    TABLE_MAX_COLUMNS = 34
};

/* Row numbers are uint32 on the device, so a table that is filtered or sorted has no more. */
#define TABLE_MAX_ROWS UINT64_C(0xFFFF0000)

struct device_column {
    const char *name;
    /* Its type and rows. `min`, `max` and `missing` may overstate, and `sorted` understate. */
    struct column_info info;
    const struct dictionary *words; /* for text; it lasts until the run ends */
    struct buffer *buffer;          /* starts on a 128-byte boundary */
    /*
     * A byte for each row, 0 where it is missing. NULL if none is, and for floats, which have NaN.
     */
    struct buffer *present;
};

/* Its columns are equally long. */
struct device_table {
    size_t count;
    struct device_column columns[TABLE_MAX_COLUMNS];
};

/* A column yet to be filled, of any values of its type. */
struct device_column column_alloc(struct run *run, const char *name, enum dtype dtype,
                                  uint64_t rows);
/* One for rows out of `model`, in any order: it has that name, type, bounds and words, and room for
 * `present` if that has any. */
struct device_column column_alloc_like(struct run *run, const struct device_column *model,
                                       uint64_t rows);
/* The same column, held once more. */
struct device_column column_hold(struct run *run, const struct device_column *column);
void column_release(struct run *run, struct device_column *column);
/* Releases a column, and puts another in its place. */
void column_replace(struct run *run, struct device_column *column, struct device_column next);

static inline uint64_t table_rows(const struct device_table *table)
{
    return table->count > 0 ? table->columns[0].info.rows : 0;
}

static inline void table_add(struct device_table *table, struct device_column column)
{
    table->columns[table->count++] = column;
}

/* Some neighbouring columns, held once more. */
struct device_table table_hold(struct run *run, const struct device_table *table, size_t first,
                               size_t count);
/* The rows of `a` from `first` on, and then those of `b`, which may be NULL. None may have
 * `present`. */
struct device_table table_concatenate(struct run *run, const struct device_table *a, uint64_t first,
                                      const struct device_table *b);
void table_release(struct run *run, struct device_table *table);
void table_replace(struct run *run, struct device_table *table, struct device_table next);

/* A column's type, for kernels/lib/element.cl. */
static inline uint32_t element_type(enum dtype dtype)
{
    return (uint32_t)dtype_size(dtype) | dtype_is_signed(dtype) * TYPE_IS_SIGNED |
           dtype_is_float(dtype) * TYPE_IS_FLOAT;
}
