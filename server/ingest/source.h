/* A stream whose first bytes can be looked at before it is read, and whose length is limited. */
#pragma once

#include "codecs/stream.h"
#include "column/spool.h"

struct import_source {
    struct stream stream;
    char head[4 * KIB + 1]; /* ends in a NUL */
    size_t head_length;     /* less than it holds only if the stream is that short */

    struct stream *inner;
    uint64_t position, limit;
    bool ended, failed;
};

bool source_open(struct import_source *source, struct stream *inner, uint64_t limit,
                 struct error *error);
bool source_starts_with(const struct import_source *source, const char *text);
/* Reads `length` bytes; `got` is fewer only at the end. */
bool source_read(struct import_source *source, void *destination, size_t length, size_t *got,
                 struct error *error);
/* Appends all that is left. */
bool source_spool(struct import_source *source, struct spool *spool, struct error *error);
