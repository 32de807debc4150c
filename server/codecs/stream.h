/* A source of bytes that is read once, from start to end. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct stream {
    /* Waits for some bytes and returns how many: 0 at the end, -1 with an error. */
    ssize_t (*read)(struct stream *stream, void *destination, size_t capacity, struct error *error);
};
