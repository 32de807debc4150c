/* Which values a set operation keeps. */
#include "shared/merge.h"

/* Each bit stands for a value, which is in a, in b or in both. Gives the bits of those to keep. */
static inline uint rule_keeps(uint rule, uint in_a, uint in_b)
{
    return (rule & RULE_ONLY_A ? in_a & ~in_b : 0) | (rule & RULE_ONLY_B ? in_b & ~in_a : 0) |
           (rule & RULE_BOTH ? in_a & in_b : 0);
}
