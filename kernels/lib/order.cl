/*
 * Turns keys into ordinals: unsigned integers that compare as the keys do, with -0 equal to 0 and
 * NaN last. KEY is the unsigned type of a key's size. The host's half is server/ops/order.h.
 */

#define KEY_SIGN ((KEY)((KEY)1 << (8 * sizeof(KEY) - 1)))
#define KEY_INFINITY ((KEY)(sizeof(KEY) == 4 ? 0x7F800000UL : 0x7FF0000000000000UL))
#define LAST_ORDINAL ((KEY)-1)

struct order {
    KEY direction; /* 1 or -1 */
    KEY base;      /* gives the first possible key the ordinal 0 */
};

static inline KEY ordinal_of(KEY key, struct order order)
{
#if KEY_IS_FLOAT
    KEY magnitude = key & ~KEY_SIGN;
    KEY number = key & KEY_SIGN ? -magnitude : magnitude;
    return magnitude > KEY_INFINITY ? LAST_ORDINAL : number * order.direction - order.base;
#else
    return key * (order.direction + 0U) - order.base;
#endif
}

/* The way back, which gives one 0 and one NaN for all. */
static inline KEY key_of(KEY ordinal, struct order order)
{
    KEY number = (KEY)(ordinal + order.base) * (order.direction + 0U);
#if KEY_IS_FLOAT
    KEY key = number & KEY_SIGN ? -number | KEY_SIGN : number;
    return ordinal == LAST_ORDINAL ? (KEY_INFINITY | KEY_INFINITY >> 1) : key;
#else
    return number;
#endif
}
