#include "ops/order.h"

/* An integer that rises with the key. */
static uint64_t number_of(enum dtype dtype, union scalar key)
{
    if (!dtype_is_float(dtype))
        return key.u;
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
    dtype_store(dtype, &bits, 0, key);
    return bits & sign ? sign - bits : bits;
}

struct order order_within(const struct column_info *info, bool descending)
{
    uint64_t low = number_of(info->dtype, info->min), high = number_of(info->dtype, info->max);
    return (struct order){
        .direction = descending ? UINT64_MAX : 1,
        .base = descending ? -high : low,
        .bits = bit_length(high - low + (info->missing > 0)),
    };
}

struct order order_of_dtype(enum dtype dtype)
{
    struct column_info any = {
        .dtype = dtype, .min = dtype_lowest(dtype), .max = dtype_highest(dtype)};
    return order_within(&any, false);
}

const char *order_bits_name(size_t size)
{
    return size == 1 ? "uchar" : size == 2 ? "ushort" : size == 4 ? "uint" : "ulong";
}
