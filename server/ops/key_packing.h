/*
 * Packs a row's keys into as few integers as their ranges allow, so that those words order and tell
 * rows apart as the keys do. Each key is a digit, of its own radix, and the missing value is its
 * highest. The device's half is kernels/lib/digit.cl.
 */
#pragma once

#include "ops/expression/expression.h"
#include "shared/keys.h"

struct key_digit {
    size_t key, word;
    enum digit_part part;
    bool is_descending;
    uint64_t low, radix;
};

/* Start from {0}. */
struct key_packing {
    size_t key_count, digit_count, word_count;
    struct key_digit digits[PACKING_MAX_DIGITS];
    uint64_t sizes[PACKING_MAX_DIGITS]; /* each word is less than its size */
};

void key_packing_add(struct key_packing *packing, const struct variable *key, bool is_descending);
/* How many different keys there can be; UINT64_MAX if that many or more. */
uint64_t key_packing_span(const struct key_packing *packing);
/* A column for one of the words, with the bounds that spare a sort its passes. */
struct device_column key_packing_alloc(struct run *run, const struct key_packing *packing,
                                       size_t word, uint64_t rows);
