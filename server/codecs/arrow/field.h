/* An Arrow column: what its type becomes, and where each row's value lies. */
#pragma once

#include "codecs/arrow/program.h"

enum {
    FIELD_MAX_SCALE = 100 /* of a decimal */
};

enum field_layout {
    LAYOUT_OTHER, /* is left out */
    LAYOUT_NULL,
    LAYOUT_FIXED, /* lies just as clerkd holds it */
    LAYOUT_DURATION,
    LAYOUT_BOOL,
    LAYOUT_HALF,
    LAYOUT_DATE64,
    LAYOUT_TIME,
    LAYOUT_DECIMAL,
    LAYOUT_BYTE_LIST,
    LAYOUT_TEXT,
    LAYOUT_BINARY,
};

struct field {
    const char *name;
    enum {
        FIELD_PLAIN,
        FIELD_DICTIONARY,
        FIELD_RUNS
    } encoding;
    enum dtype index_dtype; /* of a dictionary's indices, or of the ends of runs */

    enum field_layout layout;
    size_t size;   /* of a value; for text and binary of an offset, or 0 if they are views */
    int decimals;  /* of a decimal, a time or a duration */
    int precision; /* of a decimal */
    struct column_info type;
};

/* It points into the schema. */
struct field field_of(const struct ArrowSchema *schema);

struct field_value {
    const struct ArrowArray *array;
    int64_t index; /* with the array's offset added */
};

static inline bool field_has_value(const struct ArrowArray *array, int64_t index)
{
    return array->null_count == 0 || !array->buffers[0] ||
           validity_has(array->buffers[0], (uint64_t)index);
}

/* Where a text or binary value starts, unless they are views. */
static inline int64_t field_offset(const struct field *field, const struct ArrowArray *array,
                                   int64_t index)
{
    if (field->size == sizeof(int64_t))
        return ((const int64_t *)array->buffers[1])[index];
    return ((const int32_t *)array->buffers[1])[index];
}

/* A row's index into its dictionary, which must not be null. */
int64_t field_index(const struct field *field, const struct ArrowArray *array, int64_t row);
/* Looks through any dictionary or runs. False if the row is null. */
bool field_find(const struct field *field, const struct ArrowArray *array, int64_t row,
                struct field_value *value);
/* For the layouts whose values are all of one size. */
const void *field_fixed(const struct field *field, struct field_value value);
/* For text and binary. */
const char *field_bytes(const struct field *field, struct field_value value, size_t *length);
