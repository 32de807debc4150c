/* Finds the nearest few columns for each row of a block: see contest.cl. */
#pragma once

#include "kinds/pair_match/block.h"

/* Some rows of one job. Their matches go to its output's add_pair, by row and then by nearness. */
struct contestant {
    struct match_answer *answer;
    uint32_t first_row, rows;
    uint32_t wanted;  /* matches for each row, at most. Among the same codes, one more may come */
    uint32_t columns; /* the first so many of the block's */
    bool is_full;     /* set if a row had as many as were wanted */
};

/* The block's rows are those of the contestants, end to end. */
bool contest_run(struct match_block *block, struct contestant *contestants);
/* The search_block of an output that takes the match's `top`. */
enum block_outcome contest_block(struct match_answer *answer, struct match_block *block);
