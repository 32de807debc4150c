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

enum number_status {
    NUMBER_OK,
    NUMBER_MALFORMED,
    NUMBER_LONG_INTEGER, /* fits neither 64-bit type; the number is the nearest float64 */
    NUMBER_OUT_OF_RANGE, /* beyond float64 */
};

/* Reads all of `text` as [sign] digits [point digits] [exponent]; `point` is the decimal mark. */
enum number_status number_scan(const char *text, size_t length, char point, struct number *number);
/* Reads a value of a numeric type. For an integer type the text must denote it exactly. */
bool number_scan_as(const char *text, size_t length, char point, enum dtype dtype,
                    union scalar *value);
/* True if float64 holds the number without rounding it. */
bool number_fits_double(struct number number);

/* The value of a float16. */
double number_widen_half(uint16_t half);

/* All of `text` must be one number. An integer that fits neither 64-bit type is refused. */
bool number_parse(const char *text, size_t length, struct number *number, struct error *error);

/* False if the number is outside the type's range, or has a fraction and the type is an integer. */
bool number_convert(struct number number, enum dtype dtype, union scalar *value);

/*
 * Writes text that reads back as the same value, and returns its length. A float has a point or
 * an exponent, or is NaN, Infinity or -Infinity.
 */
size_t number_format(enum dtype dtype, union scalar value, char text[NUMBER_TEXT_SIZE]);
