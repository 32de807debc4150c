/* Groups and clusters search only distinct codes, so a million equal ones cost no more than one. */
#pragma once

#include "kinds/pair_match/block.h"

/* The rows or the columns of a block. Among the same codes, there are no columns. */
struct distinct_side {
    uint32_t first, count;      /* in the input */
    struct device_column codes; /* one of each */
    struct buffer *origins;     /* for each of those, its row in the side */
    struct buffer *twins;       /* each other row, and the one that stands for it */
};

/* The nodes of its `found` are the distinct codes of both sides. */
struct distinct_block {
    struct match_block block;
    struct distinct_side sides[2];
};

static inline uint32_t distinct_twins(const struct distinct_side *side)
{
    return side->count - side->codes.info.rows;
}

static inline uint64_t distinct_nodes(const struct distinct_block *distinct)
{
    return distinct->sides[0].codes.info.rows + distinct->sides[1].codes.info.rows;
}

/* Of the device's memory, for each code of a block. */
uint64_t distinct_row_bytes(const struct match *match);
struct distinct_block distinct_open(struct match_block *block);
/* Notes each row's node. `room` is for twice as many numbers as the side has rows. */
bool distinct_find_nodes(struct run *run, const struct distinct_side *side, uint32_t first_node,
                         uint32_t *room, uint32_t *nodes);
/* Releases its `found` too. */
enum block_outcome distinct_close(struct distinct_block *distinct);
