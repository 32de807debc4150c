/*
 * How a column's numbers are spelled, where that hints that they are something else: phone numbers,
 * versions, or codes in another base. Reading those as numbers loses what tells them apart.
 */
#pragma once

#include "codecs/short_number.h"
#include "ingest/csv/example.h"
#include "ingest/import.h"

enum {
    SPELLING_TENTHS = 1024, /* versions up to 102.3 are remembered */
    SPELLING_VERSION_BYTES = sizeof "102.30" - 1,
};

/* What goes on changing however many cells have been seen. */
struct spelling_counts {
    uint64_t hex_codes, zeros;
    uint8_t tenths[SPELLING_TENTHS]; /* which of 1.1 and 1.10 each was spelled as */
};

/* Start from {0}. */
struct column_spelling {
    bool has_unsigned; /* other than 0 */
    struct example plus, long_plus;

    bool not_hex, not_times; /* false while all have 16 digits, and could be microseconds */
    struct example first_hex;
    bool not_bits, has_two_ones;
    struct example longest_bits;

    struct example respelled;
    struct spelling_counts counts; /* last, for tally_may_absorb */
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

/* Whether a number with a point might add to `tenths`. It has no branch, as signs are random. */
static inline bool spelling_may_be_new_version(const uint8_t *tenths, struct short_number number)
{
    if (number.decimals > 2)
        return false;
    bool is_padded = number.decimals == 2;
    uint64_t index = is_padded ? number.digits / 10 : number.digits;
    unsigned unseen = number.decimals & ~tenths[index % SPELLING_TENTHS];
    unsigned others = number.negative + (index >= SPELLING_TENTHS) + (index % 10 == 0);
    if (is_padded)
        others += number.digits % 10;
    return (unseen != 0) > others;
}

/* As tally_may_absorb and tally_absorb. */
bool spelling_may_absorb(const struct column_spelling *spelling,
                         const struct column_spelling *next);
void spelling_absorb(struct column_spelling *spelling, const struct column_spelling *next);

/* For a column that was read as numbers. `all_natural` says that none has a fraction or is
 * negative. */
void spelling_explain(const struct column_spelling *spelling, const char *name, bool all_natural,
                      struct import *import);
