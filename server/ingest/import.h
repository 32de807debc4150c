/* One upload while it is being read: what a reader is given, and how it answers. */
#pragma once

#include "ingest/options.h"
#include "ingest/source.h"

enum {
    IMPORT_MAX_COLUMNS = 1000,
    IMPORT_MAX_NAME_BYTES = 1000,
};

struct import {
    const struct ingest_request *request;
    struct import_options options;
    const struct compression *compression; /* the innermost, or NULL */
    struct import_source source;           /* inflated */
    struct spool text;    /* for a reader of text: all of the source, as UTF-8 without NULs */
    bool text_is_partial; /* not yet, though: see text.h */
    struct ingested *ingested;
    struct bytes warnings;
    size_t warning_count;
    struct error *error;
};

/* Makes room for the columns and their names. If the upload fails, its caller removes them. */
bool import_make_columns(struct import *import, size_t count);
/* Forgets the warnings, the columns, which must have no files yet, and the report from there on. */
void import_start_over(struct import *import, size_t reported);
/* Adds a member to the description. NULL is written as null. */
void import_report(struct import *import, const char *name, const char *text);
void import_warn(struct import *import, const char *format, ...) PRINTF_LIKE(2);
/* Ends the report with the warnings. */
bool import_finish_report(struct import *import);
