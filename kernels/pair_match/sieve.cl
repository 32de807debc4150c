/*
 * all_pairs knows only c = |a AND b| for most pairs, so both metrics are put in the form
 *
 *     2 c >= slack + toll,
 *
 * where the slack is a row's and the toll a column's. For Hamming that is exact. A similarity of t
 * needs 2 c >= s (|a| + |b|), where s = 2 t / (1 + t), but each row may have its own t, and all
 * share the tolls. So these take the query's slope for s, and the slack allows for the difference
 * at the worst |b| that could match. The pairs that pass are then measured one by one.
 */
#include "pair_match/code.cl"

#define SIEVE_IS_EXACT (!TANIMOTO)
#define SHUT_OUT (2 * 4096 + 2) /* a slack or a toll that no pair passes */

static inline int sieve_toll(uint weight, uint slope)
{
    return (int)(TANIMOTO ? weight * slope / WHOLE_SLOPE : weight);
}

/* For the pairs no farther apart than `limit`. */
static inline int sieve_slack(int weight, int limit, uint slope)
{
    if (limit < 0)
        return SHUT_OUT;
    if (!TANIMOTO)
        return weight - limit;
    if (weight == 0 && limit < FARTHEST)
        return SHUT_OUT;
    const float rounding = 0.02F;
    float a = (float)weight, t = (float)(FARTHEST - limit) / FARTHEST, s = 2 * t / (1 + t);
    float excess = s - (float)slope / WHOLE_SLOPE;
    float b = excess >= 0 ? a * t : a < BITS * t ? a / t : BITS;
    return (int)ceil(s * a + excess * b - rounding);
}
