/* Rows in groups, each a tree whose root is its lowest row. */
#pragma once

#include "column/scratch.h"
#include "kinds/pair_match/block.h"

struct row_forest {
    struct scratch drops; /* for each row a uint32: how far below it its parent is; 0 for a root */
};

/* Halves the path on the way. */
static inline uint32_t forest_root(struct row_forest *forest, uint32_t row)
{
    uint32_t *drops = forest->drops.data;
    while (drops[row]) {
        drops[row] += drops[row - drops[row]];
        row -= drops[row];
    }
    return row;
}

static inline void forest_link(struct row_forest *forest, uint32_t a, uint32_t b)
{
    a = forest_root(forest, a);
    b = forest_root(forest, b);
    ((uint32_t *)forest->drops.data)[MAX(a, b)] = MAX(a, b) - MIN(a, b);
}

/* Searches a block, and links the rows that match. */
enum block_outcome forest_link_block(struct row_forest *forest, struct match_block *block);
