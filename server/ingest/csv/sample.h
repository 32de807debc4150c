/* The first rows of delimited text, as one delimiter would split them: facts, and no guesses. */
#pragma once

#include "codecs/delimited.h"
#include "ingest/import.h"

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
    bool starts_quoted;
    bool starts_with_index; /* its first cell is the row's own, if the sample's first is 0 */
    bool has_gap;           /* an empty cell somewhere after a filled one */
    bool has_twins;         /* two neighbouring cells with the same text */
    bool has_space;
    bool has_prose_comma; /* one that a space follows */
    bool has_stray;       /* a cell holds another delimiter, or bad quotes */
    bool is_number;       /* the whole line is */
};

struct csv_sample {
    char delimiter;
    size_t count;
    struct sample_row rows[SAMPLE_ROWS]; /* all zeros past `count` */
    uint32_t usual_cells;                /* the commonest count */
    struct text_position last_comment;   /* above the first row; its line is 0 if there is none */
};

bool sample_take(struct csv_sample *sample, const struct import *import, struct text_position from,
                 char delimiter);

/* Each of these asks about the rows from that one on. */
bool sample_has_numbers(const struct csv_sample *sample, size_t from);
/* Every cell is a number or missing, and some are numbers. */
bool sample_is_numeric(const struct csv_sample *sample, size_t from);
/* Each line would be one number if it were not split, as 1,5 is. */
bool sample_lines_are_numbers(const struct csv_sample *sample, size_t from);
/* The most cells that a row has before its trailing empty ones. */
uint32_t sample_extent(const struct csv_sample *sample, size_t from);

/* True for a row that holds text and no number, above rows that hold numbers. */
bool sample_is_header(const struct csv_sample *sample, size_t index);
