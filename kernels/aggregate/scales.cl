/* How values become the integers in cells. The passes and the finish must agree on it. */
#include "lib/element.cl"
#include "shared/aggregate.h"

#define SIGN_BIT (1UL << 63)

static inline int bit_length(ulong number)
{
    return 64 - (int)clz(number);
}

/* As scalar_ordinal, but -0 comes before 0, so that a value can be had back. */
static inline ulong rank_of(ulong scalar, uint type)
{
    if (TYPE_FLOAT(type))
        return scalar & SIGN_BIT ? ~scalar : scalar | SIGN_BIT;
    return TYPE_SIGNED(type) ? scalar ^ SIGN_BIT : scalar;
}

static inline ulong scalar_of_rank(ulong rank, uint type)
{
    if (TYPE_FLOAT(type))
        return rank & SIGN_BIT ? rank ^ SIGN_BIT : ~rank;
    return TYPE_SIGNED(type) ? rank ^ SIGN_BIT : rank;
}

/*
 * A group's values are measured from its lowest, times 2^this: as finely as lets the sum of `count`
 * squares fit a wide cell.
 */
static inline int offset_scale(ulong lowest, ulong highest, uint type, ulong count)
{
    int room = (126 - bit_length(count)) / 2;
    if (!TYPE_FLOAT(type))
        return min(room - bit_length(highest - lowest), 0);
    int biased = as_ulong(as_double(highest) - as_double(lowest)) >> 52 & 0x7FF;
    return room - (biased - 1022);
}

/* The rank's bucket, of 2^bucket_bits between a bracket's ends. */
static inline uint bucket_of(ulong rank, ulong low, ulong high, uint bucket_bits)
{
    return (rank - low) >> max(bit_length(high - low) - (int)bucket_bits, 0);
}
