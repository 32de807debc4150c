/*
 * Elements whose type is known only at run time, for kernels that are not worth a program per type.
 * A scalar is an element widened to the bits of a long, a ulong or a double.
 */
#include "lib/expression.cl"
#include "shared/types.h"

#define TYPE_SIZE(type) ((type)&TYPE_SIZE_BITS)
#define TYPE_SIGNED(type) ((type)&TYPE_IS_SIGNED)
#define TYPE_FLOAT(type) ((type)&TYPE_IS_FLOAT)

static inline ulong element_bits(global const void *elements, uint size, size_t i)
{
    return size == 4   ? ((global const uint *)elements)[i]
           : size == 8 ? ((global const ulong *)elements)[i]
           : size == 2 ? ((global const ushort *)elements)[i]
                       : ((global const uchar *)elements)[i];
}

static inline void element_set_bits(global void *elements, uint size, size_t i, ulong bits)
{
    if (size == 4)
        ((global uint *)elements)[i] = bits;
    else if (size == 8)
        ((global ulong *)elements)[i] = bits;
    else if (size == 2)
        ((global ushort *)elements)[i] = bits;
    else
        ((global uchar *)elements)[i] = bits;
}

static inline ulong element_load(global const void *elements, uint type, size_t i)
{
    ulong bits = element_bits(elements, TYPE_SIZE(type), i);
    uint unused = 64 - 8 * TYPE_SIZE(type);
    if (TYPE_FLOAT(type) && unused)
        return as_ulong((double)as_float((uint)bits));
    return TYPE_SIGNED(type) ? (long)(bits << unused) >> unused : bits;
}

static inline void element_store(global void *elements, uint type, size_t i, ulong scalar)
{
    bool narrow = TYPE_FLOAT(type) && TYPE_SIZE(type) == 4;
    element_set_bits(elements, TYPE_SIZE(type), i,
                     narrow ? as_uint((float)as_double(scalar)) : scalar);
}

/* What stands in a missing value's place. */
static inline ulong scalar_missing(uint type)
{
    return TYPE_FLOAT(type) ? 0x7FF8000000000000UL : 0;
}

static inline ulong scalar_convert(ulong scalar, uint from, uint to)
{
    if (TYPE_FLOAT(from) == TYPE_FLOAT(to))
        return scalar;
    if (TYPE_FLOAT(to))
        return as_ulong(TYPE_SIGNED(from) ? (double)(long)scalar : (double)scalar);
    double number = as_double(scalar);
    if (TYPE_SIGNED(to))
        return number >= -0x1p63 && number < 0x1p63 ? (long)number : 0;
    return number >= 0 && number < 0x1p64 ? (ulong)number : 0;
}

/* Whether a scalar keeps its value when converted to a 64-bit type. */
static inline bool scalar_fits(ulong scalar, uint from, uint to)
{
    if (TYPE_FLOAT(from) == TYPE_FLOAT(to))
        return TYPE_SIGNED(from) == TYPE_SIGNED(to) || (long)scalar >= 0;
    ulong converted = scalar_convert(scalar, from, to);
    ulong integer = TYPE_FLOAT(to) ? scalar : converted;
    double number = as_double(TYPE_FLOAT(to) ? converted : scalar);
    return TYPE_SIGNED(from | to) ? order_long_double(integer, number) == 0
                                  : order_ulong_double(integer, number) == 0;
}

/* A number that orders scalars of one type, with -0 equal to 0 and NaN last. */
static inline ulong scalar_ordinal(ulong scalar, uint type, bool descending)
{
    ulong sign = 1UL << 63, flip = descending ? ULONG_MAX : 0;
    if (!TYPE_FLOAT(type))
        return scalar ^ (TYPE_SIGNED(type) ? sign : 0) ^ flip;
    ulong ordinal = scalar & sign ? -scalar : scalar | sign;
    return as_double(scalar) != as_double(scalar) ? ULONG_MAX : ordinal ^ flip;
}
