/* Users' own names for the rows of a listing. */
#pragma once

#include "column/scratch.h"
#include "kinds/pair_match/answer.h"

#define LISTED_NONE UINT32_MAX /* written as -1, or as a blank id */

/* Set the first three, and leave the rest zeroed. */
struct listed_ids {
    const char *name; /* of the output */
    struct input *input;
    bool may_lack;

    const void *all;
    uint32_t added; /* words put before a text's dictionary */
    struct scratch generated;
};

/* Adds the ids of some rows to the output. If they are its only ones, no others need be read. */
bool ids_write(struct match_answer *answer, struct listed_ids *ids, const uint32_t *rows,
               size_t count, bool are_all);
void ids_close(struct listed_ids *ids);
