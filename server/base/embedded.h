/* Files that the Makefile builds into the binary: kernels, schema and dashboard. */
#pragma once

#include <stddef.h>

struct embedded {
    const char *path; /* from the top of the source tree */
    const char *data; /* followed by a NUL */
    size_t length;
};

/* NULL if there is no such file. */
const struct embedded *embedded_find(const char *path);
