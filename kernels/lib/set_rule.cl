/* A set operation, as the host's `enum set_rule` gives it: which values it keeps, and how often. */

#define RULE_ONLY_A 2
#define RULE_ONLY_B 4
#define RULE_BOTH 8
#define RULE_REPEATS 16

static inline bool rule_keeps(uint rule, bool in_a, bool in_b)
{
    bool only_a = rule & RULE_ONLY_A, only_b = rule & RULE_ONLY_B, both = rule & RULE_BOTH;
    return (in_a & in_b & both) | (in_a & !in_b & only_a) | (!in_a & in_b & only_b);
}
