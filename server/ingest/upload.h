/* What the readers of each format share while they work on one upload. */
#pragma once

#include "ingest/options.h"
#include "ingest/source.h"

enum {
    UPLOAD_MAX_COLUMNS = 1000,
    UPLOAD_MAX_WIDTH = 4096, /* elements in a row of a 2-D array */
};

struct upload {
    const struct ingest_request *request;
    struct options options;
    struct source source; /* inflated, if the upload is gzipped */
    struct ingested *ingested;
    struct bytes warnings;
    size_t warning_count;
    struct error *error;
};

/* Makes room for the columns and their names. If the upload fails, its caller removes them. */
bool upload_make_columns(struct upload *upload, size_t count);
/* Adds a member to the description. NULL is written as null. */
void upload_report(struct upload *upload, const char *name, const char *text);
void upload_warn(struct upload *upload, const char *format, ...) PRINTF_LIKE(2);
/* Ends the report with the warnings. */
bool upload_finish_report(struct upload *upload);

bool binary_read_npy(struct upload *upload);
bool binary_read_raw(struct upload *upload);
/* `text` is UTF-8 without NULs. */
bool table_read(struct upload *upload, const struct spool *text);
/* False, with an error that names the format, for a file that is known and is not read. */
bool foreign_check(const struct source *source, struct error *error);
