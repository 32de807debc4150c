/* What the host tells pair_match.cl, and the layouts that both read. */
#pragma once

#include "shared/types.h"

#define SHEET_COLUMNS 256  /* a tile's first column is a multiple of this */
#define PLACED_TOGETHER 16 /* buckets, by one work-item */
#define TRANSFORM_MAX_BITS 28
#define TRANSFORM_PASS_BITS 5

/*
 * Tanimoto's distance is 1 - similarity in units of 1 / FARTHEST, rounded up. Similarities of 4,096
 * bits lie at least four units apart, so this loses nothing.
 */
#define FARTHEST (1 << 26)
#define WHOLE_SLOPE 1024 /* see sieve.cl */
#define WHOLE_ROOM 256   /* the load of a contest whose slots were just enough */

/* What the kernels keep of the matches, in a buffer called `found`. */
enum match_goal {
    GOAL_COUNT,     /* a uint64 */
    GOAL_HISTOGRAM, /* a uint64 for each distance */
    GOAL_PAIRS,     /* their count, then up to `capacity` keys of i, j and distance, in any order */
    GOAL_GROUPS,    /* a forest of uint32: how far below each node its parent is. The columns follow
                       the rows, unless they are the same codes */
    GOAL_NEAREST,   /* for each row a rank: the complement of distance << 32 | j */
    GOAL_DEGREES,   /* a match_tally for each node, numbered as in a forest */
    GOAL_CONTESTS   /* the greatest load, a match_contest for each row, and then their ranks */
};

/* The search of some rows by some columns. */
struct match_query {
    uint64_t capacity;
    uint32_t goal;
    uint32_t least, most; /* the distances that match */
    uint32_t rows, columns;
    uint32_t same;                    /* the rows are the columns */
    uint32_t row_shift, column_shift; /* of i and j in a pair's key */
    uint32_t first_row, first_column; /* in their buffers; i and j count from these */
    uint32_t first_found;             /* of a job in a batch */
    uint32_t slope;                   /* for Tanimoto */
};

/* A code that stands for `copies` equal ones, and how many codes have matched it. */
struct match_tally {
    uint32_t copies, neighbours;
};

/* One row's search for its nearest few columns: see contest.cl. */
struct match_contest {
    uint64_t bar;   /* the rank to beat */
    uint32_t first; /* in `found`: places for `wanted` leaders, and then `room` slots */
    uint32_t wanted, room;
    uint32_t leaders, entries; /* so far; the entries are this round's */
    uint32_t next_column, end_column;
    uint32_t listed_at;
};

/* The codes of an index that hash alike. */
struct index_bucket {
    uint32_t start, size;
};
