/* What the fuzz targets require of whatever they manage to parse. A failed check aborts. */
#pragma once

#undef NDEBUG
#include <assert.h>

#include "ingest/ingest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The fault is the input's, and the message says something. */
void check_refusal(const struct error *error);
/* The image passes its checksum, and its description is true of its elements. */
void check_column(const struct column *column);
/*
 * Uploads a file with one of some options, chosen by `choice`. If it is accepted, its columns must
 * be sound and must export in every format.
 */
void check_upload(const void *file, size_t size, const struct ingest_option *options,
                  size_t option_count, unsigned choice);
