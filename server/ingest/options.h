/* An upload's query arguments, checked. What is not given is guessed. */
#pragma once

#include "codecs/encoding.h"
#include "codecs/saved_date.h"
#include "ingest/ingest.h"
#include "ingest/reader.h"

enum {
    IMPORT_MAX_WIDTH = 4096 /* elements in a row of a 2-D array */
};

enum choice {
    CHOICE_OPEN,
    CHOICE_NO,
    CHOICE_YES
};

#define COLUMN_DTYPE_PREFIX "dtype."

struct import_options {
    const struct import_reader *format; /* NULL if it is to be recognised */
    enum choice gzip;
    bool has_dtype;
    enum dtype dtype;
    uint32_t width; /* of raw rows */
    struct encoding encoding;
    enum date_order dates;
    bool names_times;          /* some dtype is date or timestamp */
    const char *column_option; /* the name of a dtype.COLUMN, if any was given */

    const char *csv_option;  /* the name of one that only delimited text takes, if any was given */
    char delimiter, decimal; /* NUL if not given */
    enum choice header, quotes, comments;
    bool has_skip;
    uint64_t skip;
};

/* `readers` are the formats that may be named. */
bool options_parse(struct import_options *options, const struct ingest_request *request,
                   const struct import_reader *readers, struct error *error);
/* The COLUMN of a dtype.COLUMN option, or NULL for any other. */
const char *options_column(const struct ingest_option *option);
/* A delimiter as the option would spell it. NULL for one that has no name. */
const char *options_delimiter_name(char delimiter);
