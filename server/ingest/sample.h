/* The first rows of delimited text, as one delimiter would split them, and where the table starts.
 */
#pragma once

#include "ingest/upload.h"

enum {
    SAMPLE_ROWS = 400
};

struct sample_row {
    struct text_position position;
    uint32_t cells;
    uint32_t filled;  /* cells that are not empty */
    uint32_t extent;  /* cells up to the last of those */
    uint32_t numbers; /* hex codes and NaN too */
    uint32_t markers; /* NA and its like */
    bool after_gap;   /* follows an empty row or a comment */
    bool starts_with_hash;
    bool has_space;
    bool has_prose_comma; /* one that a space follows */
    bool has_stray;       /* a cell holds another delimiter, or bad quotes */
    bool is_number;       /* the whole line is */
};

struct sample {
    char delimiter;
    size_t count;
    struct sample_row rows[SAMPLE_ROWS];
    struct text_position last_comment; /* above the first row; its line is 0 if there is none */

    uint32_t usual_cells; /* the commonest count */
    size_t start;         /* the table's first row; those above it are titles */
    uint32_t width;
};

bool sample_take(struct sample *sample, const struct options *options, const struct spool *text,
                 struct text_position from, char delimiter, struct error *error);

/* True for a row that holds no number, above rows that do. */
bool sample_is_header(const struct sample *sample, size_t index);
bool sample_has_numbers(const struct sample *sample, size_t from);
/* True if every cell from that row on is a number or missing. */
bool sample_is_numeric(const struct sample *sample, size_t from);
/* A table that is one line of numbers. */
bool sample_is_one_line(const struct sample *sample);

/* True if the line at the reader is a comment, in a table of `width` columns; 0 if not yet known.
 */
bool sample_is_comment(const struct delimited *reader, const struct options *options, size_t width);
