/* What a value adds to a cell, or offers to one that keeps the highest; 0 if it is missing. */
#include "aggregate/scales.cl"
#include "aggregate/wide.cl"

static inline struct wide term_if(bool counts, ulong term)
{
    return wide_of(counts ? term : 0, 0);
}

/* For an aggregate of two values, which skips a row that lacks either. */
static inline struct value paired(struct value value, struct value other)
{
    value.present &= other.present;
    return value;
}

static inline struct wide integer_term(struct value value, uint type)
{
    ulong bits = value.present ? value.bits : 0;
    return wide_of(bits, TYPE_SIGNED(type) ? (long)bits >> 63 : 0);
}

static inline struct wide highest_term(struct value value, uint type)
{
    return term_if(value.present, rank_of(value.bits, type));
}

static inline struct wide lowest_term(struct value value, uint type)
{
    return term_if(value.present, ~rank_of(value.bits, type));
}

static inline ulong offset_from(struct value value, ulong origin)
{
    return value.present ? value.bits - origin : 0;
}

/* `lowest` and `highest` are the group's cells. Halves keep a difference from overflowing. */
static inline ulong offset_within(struct value value, uint type, ulong lowest, ulong highest,
                                  ulong count)
{
    ulong origin = scalar_of_rank(~lowest, type);
    int scale = offset_scale(origin, scalar_of_rank(highest, type), type, count);
    if (!TYPE_FLOAT(type))
        return offset_from(value, origin) >> -scale;
    double half_offset = as_double(value.bits) * 0.5 - as_double(origin) * 0.5;
    double offset = half_offset * as_double((ulong)(1023 + scale / 2 + 1) << 52) *
                    as_double((ulong)(1023 + scale - scale / 2) << 52); /* 2^scale may not fit */
    return value.present && offset < 0x1p63 ? (long)rint(offset) : 0;
}

/* A float's size is `digits` times 2^exponent. */
struct binary {
    ulong digits;
    int exponent;
};

static inline struct binary binary_of(struct value value)
{
    int biased = value.bits >> 52 & 0x7FF;
    ulong digits = (value.bits & ((1UL << 52) - 1)) | (ulong)(biased != 0) << 52;
    struct binary binary = {value.present ? digits : 0, max(biased, 1) - 1075};
    return binary;
}

/* The exponent of the lowest power of two above it, for a cell. An infinity counts as finite. */
static inline struct wide exponent_term(struct binary binary)
{
    int exponent = min(binary.exponent + bit_length(binary.digits), 1024);
    return term_if(binary.digits != 0, exponent + EXPONENT_BIAS);
}

static inline uint bits_under(struct binary binary, ulong floor)
{
    return clamp((int)floor - EXPONENT_BIAS - binary.exponent, 0, 63);
}

/* Its bits under 2^floor. */
static inline struct binary binary_rest(struct binary binary, ulong floor)
{
    binary.digits &= (1UL << bits_under(binary, floor)) - 1;
    return binary;
}

/* The float in units of 2^floor, with the bits that reach out of the window noted in `strays`. */
static inline struct wide clipped_term(struct value value, ulong floor, uint window, uint argument,
                                       uint2 *strays)
{
    struct binary binary = binary_of(value);
    uint up = max(binary.exponent + EXPONENT_BIAS - (int)floor, 0);
    ulong digits = binary.digits >> bits_under(binary, floor);
    strays->x |= (uint)(binary_rest(binary, floor).digits != 0) << argument;
    strays->y |= (uint)(up + 53 > window) << argument;
    return wide_negate_if(wide_of(digits << up, digits >> 1 >> (63 - up)), value.bits >> 63);
}

/* The same, in half the steps for the usual value: none, 0, or one well within the window. */
static inline struct wide fixed_term(struct value value, ulong floor, uint window, uint argument,
                                     uint2 *strays)
{
    uint up = (uint)(value.bits >> 52 & 0x7FF) - 1075 + EXPONENT_BIAS - (uint)floor;
    bool counts = value.present & (value.bits << 1 != 0);
    if (counts & (up > window - 53))
        return clipped_term(value, floor, window, argument, strays);
    long size = counts ? (value.bits & ((1UL << 52) - 1)) | 1UL << 52 : 0;
    long digits = (long)value.bits < 0 ? -size : size;
    return wide_of((ulong)digits << up, digits >> 1 >> (63 - up));
}

/* For later passes, in which a group has its own window, or none. Higher bits have been counted. */
static inline struct wide window_term(struct value value, ulong floor, uint window)
{
    struct binary binary = binary_of(value);
    uint up = max(binary.exponent + EXPONENT_BIAS - (int)floor, 0);
    ulong digits = floor && up < window ? binary.digits >> bits_under(binary, floor) : 0;
    struct wide size =
        up < 64 ? wide_of(digits << up, digits >> 1 >> (63 - up)) : wide_of(0, digits << (up - 64));
    size.high &= (1UL << (window - 64)) - 1;
    return wide_negate_if(size, value.bits >> 63);
}

static inline struct wide rest_term(struct value value, ulong floor)
{
    return exponent_term(binary_rest(binary_of(value), floor));
}

static inline struct wide match_term(struct value value, double wanted)
{
    return term_if(value.present, as_double(value.bits) == wanted);
}
