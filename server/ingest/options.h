/* An upload's query arguments, checked. What is not given is guessed. */
#pragma once

#include "codecs/delimited.h"
#include "codecs/encoding.h"
#include "ingest/ingest.h"

enum upload_format {
    FORMAT_UNKNOWN,
    FORMAT_NPY,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_RAW,
    FORMAT_COUNT
};

extern const char *const options_format_names[FORMAT_COUNT];

enum choice {
    CHOICE_OPEN,
    CHOICE_NO,
    CHOICE_YES
};

#define COLUMN_DTYPE_PREFIX "dtype."

struct options {
    enum upload_format format;
    enum choice gzip;
    bool has_dtype;
    enum dtype dtype;
    uint32_t width; /* of raw rows */
    enum encoding encoding;

    const char *csv_option;  /* the name of one that only delimited text takes, if any was given */
    char delimiter, decimal; /* NUL if not given */
    enum choice header, quotes, comments;
    bool has_skip;
    uint64_t skip;
};

bool options_parse(struct options *options, const struct ingest_request *request,
                   struct error *error);
/* The COLUMN of a dtype.COLUMN option, or NULL for any other. */
const char *options_column(const struct ingest_option *option);
/* A delimiter as the option would spell it. NULL for one that has no name. */
const char *options_delimiter_name(char delimiter);
