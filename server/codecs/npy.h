/* Reads the header of NumPy's .npy format, versions 1 to 3. */
#pragma once

#include "codecs/moment.h"
#include "column/npy_header.h"

enum {
    NPY_PREFIX_BYTES = 12, /* enough to tell the header's length */
};

#define NPY_NOT_A_TIME INT64_MIN

/* One of datetime64's units, and the type that holds it. */
struct npy_time_unit {
    const char *name;
    enum dtype dtype;
    uint8_t digits;
    int64_t months,
        ticks; /* its length in one of these; a tick is a second with `digits` decimals */
};

struct npy_header {
    char kind;                             /* as NumPy's: b, i, u, f, M, S or U */
    uint32_t item_size;                    /* in bytes */
    const struct npy_time_unit *time_unit; /* for M, whose elements count `time_step` of these */
    int64_t time_step;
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
/* What an element of datetime64 stands for. False if it is too far off to count in seconds. */
bool npy_moment(const struct npy_header *header, int64_t element, struct moment *moment);
