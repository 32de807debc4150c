/* Turns a cell into an element of its column, or says why it is none. */
#pragma once

#include "column/column_writer.h"
#include "ingest/csv/layout.h"
#include "ingest/csv/tally.h"

/* How a column is to be read, and what has come of that. */
struct csv_column {
    const char *name;
    bool typed;         /* the user gave the dtype, and only the rest of the guess is one */
    bool marks_missing; /* a missing cell is neither NaN nor refused */
    struct guess guess;
    struct column_info time; /* a date's or timestamp's whole type */
    enum date_order date_order;

    struct tally tally;
    struct column_writer *writer; /* NULL if it is not being written */
    struct example misfit;        /* the cell that cost it its writer */
};

enum conversion_outcome {
    CONVERTED,
    CONVERTED_TO_MISSING,
    NOT_CONVERTED
};

/* For any column but text. The cell has been trimmed. */
enum conversion_outcome conversion_apply(const struct csv_column *column, const struct cell *cell,
                                         union scalar *value);

void conversion_drop_writer(struct csv_column *column);
/* The column whose misfit comes first in the file, or NULL if none has one. */
const struct csv_column *conversion_find_misfit(const struct csv_column *columns, size_t count);
/* Fails, for the column's misfit. */
bool conversion_refuse(const struct csv_column *column, const struct csv_layout *layout,
                       struct error *error);
