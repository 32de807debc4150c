/* The host's half of kernels/lib/lookback.cl. */
#pragma once

#include "device/run.h"

/* The size of a chain for `tiles` work-groups that join values of `value_bytes` each. */
static inline uint64_t lookback_chain_bytes(uint64_t tiles, size_t value_bytes)
{
    return 128 + tiles * 2 * round_up(value_bytes, 8);
}

/* A launch that hands its name_carry to another must have a multiple of this many tiles. */
static inline unsigned lookback_block_tiles(const struct run *run)
{
    return run->info->ptx_arch >= 70 ? 32 : 1;
}

/* Clears the chain, which is the kernel's first argument, and runs a work-group for each tile. */
static inline bool lookback_launch_with(struct run *run, struct program *program,
                                        const char *kernel, uint64_t tiles, size_t group_size,
                                        size_t value_bytes, const struct argument *arguments,
                                        size_t count)
{
    run_fill(run, arguments[0].buffer, 0, lookback_chain_bytes(tiles, value_bytes), 0);
    if (!run->forward_progress)
        run_launch_with(run, program, kernel, tiles, group_size, arguments, count);
    return run_launch_with(run, program, kernel, tiles, group_size, arguments, count);
}

#define lookback_launch(run, program, kernel, tiles, group_size, value_bytes, ...) \
    lookback_launch_with(run, program, kernel, tiles, group_size, value_bytes,     \
                         (struct argument[]){__VA_ARGS__},                         \
                         sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))
