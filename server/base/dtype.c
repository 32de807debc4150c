#include "base/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    const char *opencl_name;
    size_t size;
} dtypes[DTYPE_COUNT] = {
    [DTYPE_INT8] = {"int8", "char", 1},        [DTYPE_INT16] = {"int16", "short", 2},
    [DTYPE_INT32] = {"int32", "int", 4},       [DTYPE_INT64] = {"int64", "long", 8},
    [DTYPE_UINT8] = {"uint8", "uchar", 1},     [DTYPE_UINT16] = {"uint16", "ushort", 2},
    [DTYPE_UINT32] = {"uint32", "uint", 4},    [DTYPE_UINT64] = {"uint64", "ulong", 8},
    [DTYPE_FLOAT32] = {"float32", "float", 4}, [DTYPE_FLOAT64] = {"float64", "double", 8},
    [DTYPE_TEXT] = {"text", "uint", 4},        [DTYPE_BOOL] = {"bool", "uchar", 1},
    [DTYPE_DATE] = {"date", "int", 4},         [DTYPE_TIMESTAMP] = {"timestamp", "long", 8},
};

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

const char *dtype_opencl_name(enum dtype dtype)
{
    return dtypes[dtype].opencl_name;
}

size_t dtype_size(enum dtype dtype)
{
    return dtypes[dtype].size;
}

bool dtype_parse(const char *name, enum dtype *dtype)
{
    for (enum dtype each = 0; each < DTYPE_COUNT; each++) {
        if (strcmp(name, dtypes[each].name) == 0) {
            *dtype = each;
            return true;
        }
    }
    return false;
}

enum dtype dtype_widened(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return DTYPE_FLOAT64;
    return dtype_is_signed(dtype) ? DTYPE_INT64 : DTYPE_UINT64;
}

union scalar dtype_highest(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return (union scalar){.f = INFINITY};
    if (dtype == DTYPE_BOOL)
        return (union scalar){.u = 1};
    return (union scalar){.u = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + dtype_is_signed(dtype))};
}

union scalar dtype_lowest(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return (union scalar){.f = -INFINITY};
    return (union scalar){.i = dtype_is_signed(dtype) ? -dtype_highest(dtype).i - 1 : 0};
}

/* Both directions rely on a little-endian host, as the stored format does. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "clerkd needs a little-endian machine");

union scalar dtype_load(enum dtype dtype, const void *elements, size_t index)
{
    size_t size = dtype_size(dtype);
    union scalar value = {0};
    memcpy(&value, (const char *)elements + index * size, size);
    if (dtype == DTYPE_FLOAT32) {
        float narrow;
        memcpy(&narrow, &value, sizeof narrow);
        value.f = narrow;
    } else if (dtype_is_signed(dtype)) {
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        value.u = (value.u ^ sign) - sign;
    }
    return value;
}

void dtype_store(enum dtype dtype, void *elements, size_t index, union scalar value)
{
    size_t size = dtype_size(dtype);
    if (dtype == DTYPE_FLOAT32) {
        float narrow = (float)value.f;
        memcpy(&value, &narrow, sizeof narrow);
    }
    memcpy((char *)elements + index * size, &value, size);
}
