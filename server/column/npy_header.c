#include "column/npy_header.h"

#include <inttypes.h>
#include <stdio.h>

void npy_descr(enum dtype dtype, char descr[NPY_DESCR_SIZE])
{
    const char *kind = dtype_is_float(dtype) ? "f" : dtype_is_signed(dtype) ? "i" : "u";
    size_t size = dtype_size(dtype);
    snprintf(descr, NPY_DESCR_SIZE, "%c%s%zu", size == 1 ? '|' : '<', kind, size);
}

void npy_put_header(struct bytes *out, const char *descr, uint64_t rows, uint32_t width,
                    size_t length)
{
    size_t end = out->length + length;
    uint16_t literal_bytes = (uint16_t)(length - 10);
    bytes_append(out, NPY_MAGIC "\1\0", 8);
    bytes_append(out, &literal_bytes, sizeof literal_bytes);
    bytes_printf(out, "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",", descr,
                 rows);
    if (width > 0)
        bytes_printf(out, " %" PRIu32, width);
    bytes_puts(out, "), }");
    if (!out->failed)
        bytes_printf(out, "%*s", (int)(end - out->length), "\n");
}
