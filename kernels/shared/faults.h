/* What the kernels of lib/row.cl tell the host when they meet something. It starts as zeros. */
#pragma once

#include "shared/types.h"

struct faults {
    uint32_t overflowed; /* 1 more than the number of an expression that did */
    uint32_t is_full;    /* a hash table has no room */

    /* A bit for each argument of a float sum, with a value that reached out of its window. */
    uint32_t fell_below, rose_above;
};
