/* Arrow's decimals: integers of up to 256 bits, with a point in a fixed place. */
#pragma once

#include "codecs/arrow/field.h"

enum {
    DECIMAL_TEXT_SIZE = FIELD_MAX_SCALE + 100
};

/* With all of its column's decimals, and no exponent. Returns the length. */
size_t decimal_spell(const struct field *field, const void *value, char text[DECIMAL_TEXT_SIZE]);
double decimal_nearest(const struct field *field, const void *value);
/* Whether the nearest float64 is printed with the same digits. */
bool decimal_survives(const struct field *field, const void *value);
