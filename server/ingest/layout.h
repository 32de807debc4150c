/* How delimited text is laid out: its delimiter, what stands above the data, and its header. */
#pragma once

#include "ingest/upload.h"

struct layout {
    char delimiter;
    size_t width;
    bool one_line; /* a single row of any length, whose cells make one column */
    bool has_header;
    struct text_position start; /* of the header if there is one, else of the data */
    uint64_t skipped_lines;     /* above that */
};

/* Takes what the options give and guesses the rest from the first rows, warning of each doubt. */
bool layout_guess(struct upload *upload, const struct spool *text, struct layout *layout);
