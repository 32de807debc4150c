/* The ways in which a file or a request's body can be compressed. */
#pragma once

#include "codecs/stream.h"

struct compression {
    const char *name; /* as Content-Encoding spells it */
    /* Given the first bytes. NULL for one that has no mark. */
    bool (*recognise)(const char *head, size_t length);
    /* `source` must outlive the stream that is returned. */
    struct stream *(*open)(struct stream *source, struct error *error);
    void (*close)(struct stream *stream);
};

#define COMPRESSION_NAMES "gzip, deflate, zstd"

/* Each returns NULL if there is none. */
const struct compression *compression_find(const char *name);
const struct compression *compression_recognise(const char *head, size_t length);
