/*
 * Uniform values. Element i comes from the 128 bits of philox({i, 0}, seed). Stored jobs name
 * their seeds, so this mapping never changes.
 */
#include "lib/philox.cl"

/* The top 64 bits of the 192-bit product of the random bits and `span`; 0 stands for 2^64. */
static inline ulong scale(ulong high, ulong low, ulong span)
{
    ulong middle = high * span, carried = middle + mul_hi(low, span);
    return span ? mul_hi(high, span) + (carried < middle) : high;
}

/* One of 2^53 + 1 even steps. Every device rounds these operations alike. */
static inline double between(ulong high, ulong low, double min, double max)
{
    double t = (double)scale(high, low, (1UL << 53) + 1) * 0x1p-53;
    return clamp(min * (1 - t) + max * t, min, max);
}

kernel void random_fill(global uchar *out, ulong first, ulong done, ulong count, ulong seed,
                        ulong min, ulong max, uint size, uint is_float)
{
    ulong at = done + get_group_id(0) * get_local_size(0) * ITEMS + get_local_id(0);
    for (int item = 0; item < ITEMS && at < count; item++, at += get_local_size(0)) {
        ulong index = first + at;
        uint4 bits = philox((uint4)((uint)index, (uint)(index >> 32), 0, 0), seed);
        ulong low = upsample(bits.y, bits.x), high = upsample(bits.w, bits.z);
        ulong value = min + scale(high, low, max - min + 1);
        if (is_float) {
            double real = between(high, low, as_double(min), as_double(max));
            value = size == 8 ? as_ulong(real) : as_uint((float)real);
        }
        if (size == 1)
            out[at] = (uchar)value;
        else if (size == 2)
            ((global ushort *)out)[at] = (ushort)value;
        else if (size == 4)
            ((global uint *)out)[at] = (uint)value;
        else
            ((global ulong *)out)[at] = value;
    }
}
