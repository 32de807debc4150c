/* The program's shape on a device, and launches over rows. */
#pragma once

#include "kinds/pair_match/block.h"

struct program *launch_program(struct run *run, const struct match *match);
size_t launch_group_size(const struct run *run);
uint32_t launch_tile_rows(const struct run *run, const struct match *match);

/* Sets a block's query. The caller releases its buffer. */
void launch_ask(struct match_block *block, struct match_query query);

/* A buffer of zeros. */
struct buffer *launch_zeros(struct run *run, uint64_t bytes);

/* A launch of a kernel whose arguments start with ROWS (see code.cl). */
struct row_launch {
    const char *kernel;
    uint32_t first, end;
    uint32_t cost;      /* of a row, in words touched; 0 for one code. Long launches are sliced */
    uint32_t item_rows; /* for each work-item; 0 for what suits the device */
};

bool launch_rows_with(const struct match_block *block, struct row_launch rows,
                      const struct argument *arguments, size_t count);
#define launch_rows(block, rows, ...)                               \
    launch_rows_with(block, rows, (struct argument[]){__VA_ARGS__}, \
                     sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))
