/*
 * One description of a message serves to write it and to read it: each wire_* call appends the
 * value that it points to, or fills it in. Numbers are little-endian. Errors stick.
 */
#pragma once

#include "base/bytes.h"

struct wire {
    struct bytes *out; /* NULL when reading */
    const char *at, *end;
    struct wire_block *blocks; /* lists that reading has allocated */
    bool failed;
};

struct span {
    const char *data;
    size_t length;
};

void wire_raw(struct wire *wire, void *value, size_t size);
#define wire_field(wire, value) wire_raw(wire, &(value), sizeof(value))
void wire_bool(struct wire *wire, bool *value);
/* An enumeration's value, which must be below `count`. */
unsigned wire_choice(struct wire *wire, unsigned value, unsigned count);

/* What is read points into the message, and is followed by a NUL. */
void wire_span(struct wire *wire, struct span *span);
/* NULL travels as the empty string. */
void wire_string(struct wire *wire, const char **string);
void wire_chars(struct wire *wire, char *chars, size_t capacity);

/* A list's length. Returns `items`, or when reading, that many zeroed ones to fill. */
void *wire_list(struct wire *wire, void *items, uint32_t *count, size_t item_size);
void wire_free(struct wire *wire);
