/* How a kernel divides its rows: the host's half of kernels/lib/tile.cl. */
#pragma once

#include <stdint.h>

struct tiling {
    unsigned group_size;
    unsigned items; /* rows for each work-item */
};

/* A format and its arguments, for run_program. */
#define TILING_FORMAT "#define GROUP_SIZE %u\n#define ITEMS %u\n"
#define TILING_ARGUMENTS(tiling) (tiling).group_size, (tiling).items

static inline uint64_t tiling_rows(struct tiling tiling)
{
    return (uint64_t)tiling.group_size * tiling.items;
}
