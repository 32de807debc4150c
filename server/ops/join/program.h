#pragma once

#include "ops/tiling.h"

static inline struct program *join_program(struct run *run)
{
    return run_program(run, "join.cl", TILING_FORMAT, TILING_ARGUMENTS(tiling_by_row(run)));
}
