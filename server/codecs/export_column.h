/* What the formats of export.h share: an export's state, and a way through each of its columns. */
#pragma once

#include "codecs/export.h"
#include "codecs/moment.h"
#include "column/word_reader.h"

struct export_column {
    const struct column *stored;
    const char *name; /* NULL in an array */
    struct word_reader text;
    uint64_t first, end; /* the rows asked for */
    uint64_t row;        /* the next to take */

    /* The rows from `row` to `window_end` have been checked, and lie at `window`. */
    const char *window;
    uint64_t window_end, step; /* windows start about this many bytes apart */
    const uint8_t *validity;   /* checked for the window too; NULL if no row is missing */
    char *buffer; /* for a lone column's windows; a table's lie in their files' mappings */
};

/* A cell is one element, as the format writes it. */
struct export_layout {
    uint64_t header_bytes, cell_bytes;
    uint64_t cell, end; /* those still to be written, counted from the column's first */
};

struct export
{
    const struct export_format *format;
    bool is_table;
    const char *const *names; /* as the request has them */
    bool unguarded;
    bool started, finished;
    bool yields; /* the piece ends after this step, however short, to free its thread */
    void *state; /* the format's own */
    size_t at;   /* the column that is being written */
    struct export_layout layout;
    size_t unwanted; /* bytes that the first piece makes before those that were asked for */
    uint64_t wanted; /* and how many of those are still to come */
    size_t count;
    struct export_column columns[];
};

extern const struct export_format export_json, export_npy, export_csv, export_raw, export_parquet,
    export_arrow;

bool export_column_open(struct export_column *column, const struct export_request *request,
                        size_t index, struct error *error);
void export_column_close(struct export_column *column);

/* Takes up to `*count` rows, at least one, and says how many. They last until the next call. */
const void *export_column_take_rows(struct export_column *column, uint64_t *count,
                                    struct error *error);
/* The same without taking them. */
const void *export_column_peek_rows(struct export_column *column, uint64_t *count,
                                    struct error *error);
/* Says whether the next row is marked as missing, and if so takes it. */
bool export_column_skip_missing(struct export_column *column, bool *is_missing,
                                struct error *error);
/* Takes one row of text. */
const char *export_column_take_text(struct export_column *column, size_t *length,
                                    struct error *error);

/*
 * An element of any type but text, as JSON and CSV spell it, less any quotes. Returns the length.
 */
size_t export_spell(const struct column_info *info, union scalar value,
                    char text[MOMENT_TEXT_SIZE]);

/* Always false. The error goes on from `fault` to name the columns that could be asked for. */
bool export_refuse_table(const struct export_request *request, const char *fault,
                         struct error *error);
