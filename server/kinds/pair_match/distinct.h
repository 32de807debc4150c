/*
 * Groups never need a list of pairs: the kernels link matches in a forest as they find them. Only
 * distinct codes are searched, so a million equal ones cost no more than one.
 */
#pragma once

#include "kinds/pair_match/block.h"
#include "kinds/pair_match/forest.h"

/* Of the device's memory, for each code of a block. */
uint64_t distinct_row_bytes(const struct match *match);
/* Searches a block, and links the rows that match. */
bool distinct_link_block(struct match_block *block, struct row_forest *forest);
