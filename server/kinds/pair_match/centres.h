/* Taylor and Butina's clusters: each centre in turn claims its neighbours that are still free. */
#pragma once

#include "column/scratch.h"
#include "kinds/pair_match/answer.h"

/* Each has a uint32 for every code. */
struct clustering {
    struct scratch degrees;
    struct scratch claims; /* one more than its centre; 0 for a code without neighbours */
    bool was_indexed;      /* multi_index found the degrees */
};

/* Fills the claims, and spoils the degrees. */
bool centres_claim(struct match_answer *answer, struct clustering *clustering);
