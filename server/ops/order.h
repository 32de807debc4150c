/* The host's half of kernels/lib/order.cl . */
#pragma once

#include "column/column.h"

struct order {
    uint64_t direction, base;
    unsigned bits; /* the low bits of an ordinal, which alone tell the keys apart */
};

/* Reads the info's dtype, min, max and missing. */
struct order order_within(const struct column_info *info, bool descending);
/* Ascending, for any key of the type. */
struct order order_of_dtype(enum dtype dtype);

/* The unsigned OpenCL type of 1, 2, 4 or 8 bytes. */
const char *order_bits_name(size_t size);

/* A format and its arguments, for run_program. */
#define ORDER_FORMAT "#define KEY %s\n#define KEY_IS_FLOAT %d\n"
#define ORDER_ARGUMENTS(dtype) order_bits_name(dtype_size(dtype)), dtype_is_float(dtype)
