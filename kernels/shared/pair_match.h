/* What the host tells pair_match.cl, and the layouts that both read. */
#pragma once

#include "shared/types.h"

#define SHEET_COLUMNS 256  /* a tile's first column is a multiple of this */
#define PLACED_TOGETHER 16 /* buckets, by one work-item */
#define TRANSFORM_MAX_BITS 28
#define TRANSFORM_PASS_BITS 5

/* What the kernels keep of the matches, in a buffer called `found` that starts as zeros. */
enum match_goal {
    GOAL_COUNT,     /* a uint64 */
    GOAL_HISTOGRAM, /* a uint64 for each distance */
    GOAL_PAIRS,     /* their count, then up to `capacity` keys of i, j and distance, in any order */
    GOAL_GROUPS,    /* a forest of uint32: how far below each node its parent is. The columns follow
                       the rows, unless they are the same codes */
    GOAL_NEAREST    /* for each row, the complement of distance << 32 | j */
};

/* The search of some rows by some columns. */
struct match_query {
    uint64_t capacity;
    uint32_t goal;
    uint32_t least, most; /* the distances that match */
    uint32_t rows, columns;
    uint32_t same;                                 /* the rows are the columns */
    uint32_t row_shift, column_shift;              /* of i and j in a pair's key */
    uint32_t first_row, first_column, first_found; /* of a job in a batch */
};

/* The codes of an index that hash alike. */
struct index_bucket {
    uint32_t start, size;
};
