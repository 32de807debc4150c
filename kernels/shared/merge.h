/* What the host tells the kernels of set operations. */
#pragma once

#include "shared/types.h"

/* Which values a merge keeps, and how often. */
enum merge_rule {
    RULE_ONLY_A = 1,
    RULE_ONLY_B = 2,
    RULE_BOTH = 4,
    RULE_REPEATS = 8
};

/* A job in a batch. */
struct small_merge {
    uint32_t rule;
    uint32_t first_code[2]; /* for text: where each side's new codes start */
};
