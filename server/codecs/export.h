/*
 * Writes columns out, a piece at a time.
 *
 * The codecs turn bytes into columns and back. This is the way out: each format is declared once,
 * in an export_*.c of its own and a row of export.c, and reads its columns through
 * export_column.c. On the way in, ingest/ chooses among the readers, which take a stream.h or a
 * spool. json.h and number.h serve both directions, and keep every number exact.
 */
#pragma once

#include "base/bytes.h"
#include "column/column.h"

struct export_request {
    const struct export_format *format;
    bool is_table;
    size_t count;
    const struct column *columns; /* open, and kept so until the export is closed */
    const char *const *names;     /* one for each column; an array's may be NULL */
    bool unguarded;               /* CSV leaves a text that looks like a formula as it is */
    uint64_t offset, limit;       /* in rows; either may reach past the end */
};

struct export;

struct export_format {
    const char *name, *content_type;
    bool reads_all_words; /* of a text column, however few of its rows are asked for */
    /* Refuses what the format cannot hold. May be NULL. */
    bool (*check)(const struct export_request *request, struct error *error);
    /* For a format of a header and cells of one size: fills in the export's `layout`. Else NULL. */
    void (*measure)(struct export *export);
    /* Appends a little more, such as one cell, and sets `finished` after the last. */
    bool (*step)(struct export *export, struct bytes *out, struct error *error);
    /* Frees the export's `state`. May be NULL. */
    void (*close)(struct export *export);
};

/* Ends with NULL. The first is the default. */
extern const struct export_format *const export_formats[];

/* The default for a NULL name. An unknown one is refused, with a list of the others. */
const struct export_format *export_format_find(const char *name, struct error *error);

/* Refuses what does not fit the format, naming the columns to ask for instead. */
struct export *export_open(const struct export_request *request, struct error *error);
/* False for a format whose length is known only at its end. */
bool export_measure(const struct export *export, uint64_t *length);
/* Keeps an export that has a length, and has not begun, to some of its bytes. */
void export_narrow(struct export *export, uint64_t first, uint64_t length);
/* Appends the next piece: perhaps nothing; about a megabyte at most, but for one long cell. */
bool export_next(struct export *export, struct bytes *out, struct error *error);
bool export_is_finished(const struct export *export);
void export_close(struct export *export);

/* Appends a whole column as a JSON list. */
bool export_json_list(const struct column *column, struct bytes *out, struct error *error);
