/* Results whose rows name two codes: int64 arrays, and then id_i and id_j if there are ids. */
#pragma once

#include "kinds/pair_match/answer.h"

#define LISTED_NONE UINT32_MAX /* written as -1, or as a blank id */

struct listed_row {
    uint32_t i, j;
    uint32_t number; /* such as their distance */
};

struct listing_form {
    const char *i, *j, *number; /* the arrays' names. Without an i, there is a row for each code */
    bool may_lack_j;
    /* Gives the next rows, which are asked for once and in order. */
    void (*next_rows)(struct match_answer *answer, uint64_t first, size_t count,
                      struct listed_row *rows);
};

void listing_declare(struct job *job, const struct listing_form *form);
/* For an output, named so, that has no rows. */
bool listing_refuse_ids(const struct job *job, const char *output, struct error *error);

bool listing_write(struct match_answer *answer, const struct listing_form *form, uint64_t count);
