/* Reads the header of NumPy's .npy format, versions 1 to 3. */
#pragma once

#include "column/npy_header.h"

enum {
    NPY_PREFIX_BYTES = 12, /* enough to tell the header's length */
};

struct npy_header {
    char kind;          /* as NumPy's: b, i, u, f, S or U */
    uint32_t item_size; /* in bytes */
    bool big_endian;
    bool fortran_order;
    unsigned dimensions; /* 0 to 2 */
    uint64_t shape[2];   /* 1 past `dimensions` */
};

/* The length of the whole header, from a file's first NPY_PREFIX_BYTES. */
bool npy_header_length(const char *prefix, size_t *length, struct error *error);
/* Refuses, by name, the types and shapes that no column can take. */
bool npy_parse_header(const char *text, size_t length, struct npy_header *header,
                      struct error *error);
