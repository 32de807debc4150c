/* Results whose rows name two codes: their arrays, and then id_i and id_j if there are ids. */
#pragma once

#include "kinds/pair_match/ids.h"

struct listing_form {
    const char *i, *j;  /* the arrays' names. Without an i, there is a row for each code */
    const char *number; /* NULL for the metric's */
    bool may_lack_j;
    /* Rows are asked for once and in order. False if there are no more. */
    bool (*next_row)(struct match_answer *answer, uint64_t index, struct listed_row *row);
};

void listing_declare(struct job *job, const struct listing_form *form);
/* For an output, named so, that has no rows. */
bool listing_refuse_ids(const struct job *job, const char *output, struct error *error);

bool listing_write(struct match_answer *answer, const struct listing_form *form);
