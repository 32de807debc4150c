/* Where in a sample the table starts. The rows above it are titles. */
#pragma once

#include "ingest/csv/sample.h"

struct sample_table {
    const struct csv_sample *sample;
    size_t start; /* its first row, which may be a header */
    size_t data;  /* the row after that if it looks like a header, else the same */
    uint32_t width;
    bool one_line;      /* it is a single row, of several numbers */
    bool has_row_names; /* the first row is a header with no cell for the first column */
};

/* If the user says how many lines to skip, the table starts at the first row. */
struct sample_table title_find_table(const struct csv_sample *sample,
                                     const struct import_options *options);
