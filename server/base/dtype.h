/* The types that an array's elements can have. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum dtype {
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_UINT8,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_TEXT, /* stored as uint32 codes into a byte-sorted dictionary */
    DTYPE_BOOL,
    DTYPE_DATE,      /* days since 1970 */
    DTYPE_TIMESTAMP, /* since 1970, in the units that its column names */
    DTYPE_COUNT
};

/* One element, widened: `i` for signed types, `f` for floats, `u` for the rest. */
union scalar {
    int64_t i;
    uint64_t u;
    double f;
};

#define DTYPE_NAMES \
    "int8 to int64, uint8 to uint64, float32, float64, text, bool, date or timestamp"

const char *dtype_name(enum dtype dtype);
const char *dtype_opencl_name(enum dtype dtype);
size_t dtype_size(enum dtype dtype);
bool dtype_parse(const char *name, enum dtype *dtype);

static inline bool dtype_is_time(enum dtype dtype)
{
    return dtype == DTYPE_DATE || dtype == DTYPE_TIMESTAMP;
}

/* Whether its elements are signed integers, whatever they stand for. */
static inline bool dtype_is_signed(enum dtype dtype)
{
    return dtype <= DTYPE_INT64 || dtype_is_time(dtype);
}

static inline bool dtype_is_unsigned(enum dtype dtype)
{
    return dtype >= DTYPE_UINT8 && dtype <= DTYPE_UINT64;
}

static inline bool dtype_is_integer(enum dtype dtype)
{
    return dtype <= DTYPE_UINT64;
}

/* Whether a 2-D array may have it. Wider signed integers would bring their signs' bits along. */
static inline bool dtype_makes_codes(enum dtype dtype)
{
    return dtype_is_unsigned(dtype) || dtype == DTYPE_INT8 || dtype == DTYPE_BOOL;
}

static inline bool dtype_is_float(enum dtype dtype)
{
    return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64;
}

static inline bool dtype_is_number(enum dtype dtype)
{
    return dtype <= DTYPE_FLOAT64;
}

static inline bool dtype_is_lower(enum dtype dtype, union scalar a, union scalar b)
{
    if (dtype_is_float(dtype))
        return a.f < b.f;
    return dtype_is_signed(dtype) ? a.i < b.i : a.u < b.u;
}

#define DAY_SECONDS INT64_C(86400)

/* How many of a timestamp's units make a second. */
static inline int64_t time_units(unsigned digits)
{
    return digits == 0 ? 1 : digits == 3 ? 1000 : digits == 6 ? 1000000 : 1000000000;
}

/* int64, uint64 or float64: the type of a sum, and of the matching member of union scalar. */
enum dtype dtype_widened(enum dtype dtype);

/* The ends of the type's range; the infinities for floats. */
union scalar dtype_lowest(enum dtype dtype);
union scalar dtype_highest(enum dtype dtype);

union scalar dtype_load(enum dtype dtype, const void *elements, size_t index);
void dtype_store(enum dtype dtype, void *elements, size_t index, union scalar value);
