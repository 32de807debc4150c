/* Exact conversion between numbers and decimal text, whatever the locale. */
#pragma once

#include "base/dtype.h"
#include "base/error.h"

enum {
    NUMBER_TEXT_SIZE = 32
};

/* A number as it was written: int64, uint64 if it needs that, float64 with a point or exponent. */
struct number {
    enum dtype dtype;
    union scalar value;
};

/* All of `text` must be one number. An integer that fits neither 64-bit type is refused. */
bool number_parse(const char *text, size_t length, struct number *number, struct error *error);

/* False if the number is outside the type's range, or has a fraction and the type is an integer. */
bool number_convert(struct number number, enum dtype dtype, union scalar *value);

/*
 * Writes text that reads back as the same value, and returns its length. A float has a point or
 * an exponent, or is NaN, Infinity or -Infinity.
 */
size_t number_format(enum dtype dtype, union scalar value, char text[NUMBER_TEXT_SIZE]);
