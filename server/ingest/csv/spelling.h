/*
 * How a column's numbers are spelled, where that hints that they are something else: phone numbers,
 * versions, or codes in another base. Reading those as numbers loses what tells them apart.
 */
#pragma once

#include "ingest/csv/example.h"
#include "ingest/import.h"

enum {
    SPELLING_TENTHS = 1024, /* versions up to 102.3 are remembered */
    SPELLING_VERSION_BYTES = sizeof "102.30" - 1,
};

/* Start from {0}. */
struct column_spelling {
    bool has_unsigned; /* other than 0 */
    struct example plus, long_plus;

    bool not_hex, not_times; /* false while all have 16 digits, and could be microseconds */
    uint64_t hex_count, zeros;
    struct example first_hex;
    bool not_bits, has_two_ones;
    struct example longest_bits;

    uint8_t tenths[SPELLING_TENTHS]; /* which of 1.1 and 1.10 each was spelled as */
    struct example respelled;
};

/* For spelling_add. */
void spelling_add_odd(struct column_spelling *spelling, const struct cell *cell, uint64_t line);

/* The cell is a number. Nearly all are told at a glance to say nothing. */
static inline void spelling_add(struct column_spelling *spelling, const struct cell *cell,
                                bool is_float, uint64_t line)
{
    spelling->has_unsigned |= cell->text[0] > '0';
    if (!spelling->not_hex || !spelling->not_bits ||
        (is_float ? cell->length <= SPELLING_VERSION_BYTES : cell->text[0] == '+'))
        spelling_add_odd(spelling, cell, line);
}

/* For a column that was read as numbers. `all_natural` says that none has a fraction or is
 * negative. */
void spelling_explain(const struct column_spelling *spelling, const char *name, bool all_natural,
                      struct import *import);
