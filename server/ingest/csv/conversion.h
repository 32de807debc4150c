/* Turns a cell into an element of its column, or says why it is none. */
#pragma once

#include "ingest/csv/tally.h"

/* How a column is to be read. */
struct csv_column {
    const char *name;
    bool typed;         /* the user gave the dtype, and only the rest of the guess is one */
    bool marks_missing; /* a missing cell is neither NaN nor refused */
    struct guess guess;
    struct column_info time; /* a date's or timestamp's whole type */
};

enum conversion_outcome {
    CONVERTED,
    CONVERTED_TO_MISSING,
    NOT_CONVERTED
};

/* For any column but text. The cell has been trimmed. */
enum conversion_outcome conversion_apply(const struct csv_column *column, const struct cell *cell,
                                         union scalar *value);
/* Fails, for a cell that was not converted. It may be a header if it is the file's first. */
bool conversion_refuse(const struct csv_column *column, const struct example *misfit, bool is_alone,
                       bool may_be_header, struct error *error);
