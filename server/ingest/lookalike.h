/* Texts that look the same and are not, and so would make two groups, or fail to match. */
#pragma once

#include "ingest/import.h"

struct lookalike {
    bool found;
    struct bytes spellings[2];
    uint64_t lines[2]; /* where each first stands, if the reader can say; else 0 */
};

/* Fills in the lines of each pair that was found. There is a pair for each column. */
typedef bool lookalike_locator(void *context, struct lookalike *pairs);

/* Warns of one pair in each of the import's finished text columns. `locate` may be NULL. */
bool lookalike_check(struct import *import, lookalike_locator *locate, void *context);
