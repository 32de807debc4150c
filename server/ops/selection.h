/*
 * The operators, which take columns and tables of engine/table.h and return new ones:
 *
 *     expression/   users' expressions, as OpenCL functions
 *     filter.h      the rows where an expression holds
 *     feed.h        rows for such functions, a slice at a time; project.h makes columns of them
 *     selection.h   lists of rows, and gathering by them
 *     map.h         a new value for each row
 *     sort.h        a stable sort by some keys; order.h turns keys into ordinals
 *     top.h         the first so many rows by some keys, which key_packing.h makes words of
 *     scan.h        running folds; fold.h says how one op is carried out
 *     aggregate/    aggregates by key that no order can change
 *     group/        folds by key, in the order of the rows
 *     join/         the pairs of rows whose keys are equal
 *     merge.h       set operations on sorted columns
 *
 * tiling.h and lookback.h are the host's halves of what their kernels share.
 *
 * Filters, maps, folds and set operations take columns without `present`.
 *
 * A selection is a column of uint32 row numbers.
 */
#pragma once

#include "engine/table.h"

/* Marks have a bit for each row. Listing them releases them, and waits for the device. */
struct buffer *selection_alloc_marks(struct run *run, uint64_t rows);
struct device_column selection_list_marks(struct run *run, struct buffer *marks, uint64_t rows);

/* New marks, and how to launch kernels/lib/mark_rows.cl to fill them. */
struct marking {
    struct buffer *marks;
    uint64_t groups;
    unsigned group_size, share;
};

struct marking selection_marking(struct run *run, uint64_t rows);

/* The rows whose values a 64-bit type holds exactly. */
struct device_column selection_of_fitting(struct run *run, const struct device_column *column,
                                          enum dtype dtype);
/* The first `gap` rows, and those whose bits in some column differ from the row `gap` before. */
struct device_column selection_of_changes(struct run *run, const struct device_column *columns,
                                          size_t count, uint64_t gap);
/* The number of each row's run, given the rows that start one. Row 0 must. */
struct device_column selection_number_runs(struct run *run, const struct device_column *starts,
                                           uint64_t rows);

/* The selected rows, in the selection's order. */
struct device_column gather_column(struct run *run, const struct device_column *column,
                                   const struct device_column *selection);
/* The same for some columns, each of which gives way to its selected rows. */
void gather_in_place(struct run *run, struct device_column *columns, size_t count,
                     const struct device_column *selection);
/* The same for a table's first `count` columns. */
struct device_table gather_table(struct run *run, const struct device_table *table, size_t count,
                                 const struct device_column *selection);
