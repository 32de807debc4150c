/* How delimited text is laid out: its delimiter, what stands above the data, and its header. */
#pragma once

#include "codecs/delimited.h"
#include "ingest/import.h"

enum {
    HEADER_KEY_BYTES = 1024
};

struct csv_layout {
    char delimiter;
    bool quotes;
    enum choice comments;
    size_t width;  /* cells in a row */
    bool one_line; /* a single row of any length, whose cells make one column */
    bool has_header;
    bool has_row_names;         /* in a first column that the header has no cell for, as R writes */
    struct text_position start; /* of the header if there is one, else of the data */
    uint64_t skipped_lines;     /* above that, if there are any rows */
    /* The start of the header's line, without quotes and spaces, to know it again by. */
    char header_key[HEADER_KEY_BYTES + 1];
    bool keeps_empty_rows; /* those that have a cell for every column are missing values */
    bool drops_repeats;    /* a row like the header can be nothing else */
};

static inline size_t layout_columns(const struct csv_layout *layout)
{
    return layout->one_line ? 1 : layout->width;
}

/* Takes what the options give and guesses the rest from the first rows, warning of each doubt. */
bool layout_guess(struct import *import, struct csv_layout *layout);
