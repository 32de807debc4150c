/* How a kernel divides its rows: the host's half of kernels/lib/tile.cl. */
#pragma once

#include "device/run.h"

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

/* For kernels that do a little to each row, in any order. */
static inline struct tiling tiling_by_row(const struct run *run)
{
    return run->gpu_shape ? (struct tiling){256, 4} : (struct tiling){1, 4096};
}

#define launch_by_row(run, program, kernel, rows, ...)                                 \
    run_launch(run, program, kernel, divide_up(rows, tiling_rows(tiling_by_row(run))), \
               tiling_by_row(run).group_size, __VA_ARGS__)
