/* A key's digit: its ordinal's distance from `low`, or the highest digit if it is missing. */
#include "shared/keys.h"

static inline ulong digit_of(ulong ordinal, bool present, uint part, ulong low, ulong radix)
{
    ulong distance = ordinal - low;
    if (part == DIGIT_LOW)
        return present ? (uint)distance : 0;
    return !present ? radix - 1 : part == DIGIT_HIGH ? distance >> 32 : distance;
}
