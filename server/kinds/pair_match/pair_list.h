/*
 * Pairs in host memory, which are read in order of i and then j. They are added in ascending
 * stretches, one for each block, and those are merged while they are read.
 */
#pragma once

#include "column/scratch.h"
#include "kinds/pair_match/answer.h"

/* Start from zeros, with a folder for `pairs`. */
struct pair_list {
    bool by_nearness; /* a pair's distance comes before its j */
    uint64_t count;
    struct scratch pairs;   /* each a listed_row */
    struct bytes stretches; /* a heap, while they are merged */
};

/* Optional, for one who knows how many more will come. */
bool pair_list_reserve(struct pair_list *list, uint64_t more, struct error *error);
bool pair_list_add(struct pair_list *list, struct listed_row pair, struct error *error);
void pair_list_clear(struct pair_list *list);

/* Adds all to the job's partial result, or takes them from the rest of one. */
bool pair_list_pack(struct pair_list *list, struct match_answer *answer);
bool pair_list_merge(struct pair_list *list, struct partial partial, struct error *error);

bool pair_list_begin_reading(struct pair_list *list, struct error *error);
/* False after the last. */
bool pair_list_next(struct pair_list *list, struct listed_row *pair);
