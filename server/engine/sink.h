/* Where rows go when they leave the device: to a column's writer, to a digest, or to both. */
#pragma once

#include <xxhash.h>

#include "column/column_writer.h"
#include "engine/table.h"

struct row_sink {
    struct column_info type;
    const struct dictionary *words; /* for text; it must outlast the writer */
    struct column_writer *writer;   /* may be NULL */
    XXH3_state_t *digest;           /* may be NULL */
};

bool sink_take_rows(struct run *run, struct row_sink *sink, const void *rows, uint64_t count);
/* The same, with `present` as in a device_column. */
bool sink_take_sparse_rows(struct run *run, struct row_sink *sink, const void *rows,
                           const uint8_t *present, uint64_t count);
/* A whole column, with its missing values. Other tasks have the device while a large one goes. */
bool sink_take_column(struct run *run, struct row_sink *sink, const struct device_column *column);
/* Finishes the writer, which is then gone, whatever the outcome. */
bool sink_finish(struct row_sink *sink, struct column *column, struct error *error);
void sink_free(struct row_sink *sink);
