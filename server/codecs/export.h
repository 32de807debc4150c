/* Writes columns out as JSON, .npy, CSV or raw bytes, a piece at a time. */
#pragma once

#include "base/bytes.h"
#include "column/column.h"

enum export_format {
    EXPORT_JSON,
    EXPORT_NPY,
    EXPORT_CSV,
    EXPORT_RAW
};

struct export_request {
    enum export_format format;
    bool is_table;
    size_t count;
    const struct column *columns; /* open, and kept so until the export is closed */
    const char *const *names;     /* one for each column; an array's may be NULL */
    uint64_t offset, limit;       /* in rows; either may reach past the end */
};

struct export;

/* Refuses what does not fit the format, naming the columns to ask for instead. */
struct export *export_open(const struct export_request *request, struct error *error);
/* Appends the next piece, of about a megabyte at most; nothing once all has been written. */
bool export_next(struct export *export, struct bytes *out, struct error *error);
void export_close(struct export *export);

/* Appends a whole column as a JSON list. */
bool export_json_list(const struct column *column, struct bytes *out, struct error *error);
