/* Fractions, their digits, and the order of a game's balls. */

#include "lib/philox.cl"

static inline uint4 random_fraction(ulong number, ulong game, ulong seed)
{
    return philox((uint4)((uint)number, (uint)(number >> 32), (uint)game, (uint)(game >> 32)),
                  seed);
}

/* Multiplies a 128-bit fraction by `radix`, and takes away the whole part. */
static inline uint take_digit(uint4 *fraction, uint radix)
{
#if PTX_ARCH
    uint x = fraction->x * radix, y = mul_hi(fraction->x, radix);
    uint z = fraction->z * radix, w = mul_hi(fraction->z, radix), digit;
    __asm__("mad.lo.cc.u32 %0, %4, %6, %0; madc.hi.cc.u32 %1, %4, %6, %1;"
            "madc.lo.cc.u32 %2, %5, %6, %2; madc.hi.u32 %3, %5, %6, 0;"
            : "+r"(y), "+r"(z), "+r"(w), "=r"(digit)
            : "r"(fraction->y), "r"(fraction->w), "r"(radix));
#else
    ulong x = (ulong)fraction->x * radix;
    ulong y = (ulong)fraction->y * radix + (x >> 32);
    ulong z = (ulong)fraction->z * radix + (y >> 32);
    ulong w = (ulong)fraction->w * radix + (z >> 32);
    uint digit = (uint)(w >> 32);
#endif
    *fraction = (uint4)((uint)x, (uint)y, (uint)z, (uint)w);
    return digit;
}

/* The first digit, for a radix of 64 bits. */
static inline ulong long_digit(uint4 fraction, ulong radix)
{
    ulong low = upsample(fraction.y, fraction.x), high = upsample(fraction.w, fraction.z);
    ulong carry = mul_hi(low, radix);
    return mul_hi(high, radix) + (high * radix + carry < carry);
}

/*
 * The inside-out Fisher-Yates shuffle; bingo_shuffle is its twin on the host. Here and wherever an
 * order is passed, a ball's call is at call_of[ball * stride].
 */
static inline void shuffle(ulong game, ulong seed, local uchar *call_of, uint stride)
{
    local uchar *calls = call_of + stride;
    call_of[0] = 0;
    for (uint block = 0; block < BALLS / 15; block++) {
        uint4 fraction = random_fraction(1UL << 63 | block, game, seed);
#pragma unroll
        for (uint i = 0; i < 15; i++) {
            uint ball = block * 15 + i, other = take_digit(&fraction, ball + 1);
            calls[ball * stride] = calls[other * stride];
            calls[other * stride] = (uchar)(ball + 1);
        }
    }
}
