/* The matches that kernels list, as keys that sort by i and then j. */
#pragma once

#include "kinds/pair_match/block.h"

struct pair_taker {
    void (*take)(void *context, struct listed_row pair);
    void *context;
};

/* For an output whose goal is GOAL_PAIRS. A pair must fit in its key. */
uint64_t keys_found_bytes(const struct match_query *query);
bool keys_can_span(const struct match *match, struct area area);

/* How many a block has room to list and to sort. */
uint64_t keys_room(const struct match_search *search);
/* Searches a block, and returns how many pairs match. The caller releases its `found`. */
uint64_t keys_search(struct match_block *block, uint64_t capacity);
/* Gives them all in order, if they were listed. */
bool keys_take_block(struct match_block *block, uint64_t count, struct pair_taker taker);
/* The same for a few in host memory, which it may reorder. */
void keys_take(const struct match *match, struct area area, uint64_t *keys, size_t count,
               struct pair_taker taker);
