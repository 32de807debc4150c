/* Brings a file's rows to their columns, on as many cores as its size deserves. */
#pragma once

#include "ingest/arrow/decoder.h"
#include "ingest/arrow/destination.h"

struct arrow_upload {
    const struct ingest_request *request;
    const char *format;
    int file;
    uint64_t file_bytes;
    struct decoder first; /* which has described it */
    struct arrow_table table;
    struct arrow_field *fields;
    size_t count; /* of the fields that are not left out */
    struct arrow_destination *columns;
};

/* `max_bytes` limits the decoded size. */
bool rows_load(struct arrow_upload *upload, uint64_t max_bytes, struct error *error);
