/* Writes the header of NumPy's .npy format, with which a column's file begins. */
#pragma once

#include "base/bytes.h"
#include "base/dtype.h"

#define NPY_MAGIC "\x93NUMPY"

enum {
    NPY_DESCR_SIZE = 24
};

/* NumPy's name for stored elements, such as "<i4". */
void npy_descr(enum dtype dtype, char descr[NPY_DESCR_SIZE]);
/* Appends a header of `length` bytes, which is 128 or more. `width` is 0 for one dimension. */
void npy_put_header(struct bytes *out, const char *descr, uint64_t rows, uint32_t width,
                    size_t length);
