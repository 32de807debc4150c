/*
 * Guesses a column's type and decimal mark from all of its cells. Where no numeric type would keep
 * every integer's digits, the column is text.
 */
#pragma once

#include "codecs/saved_date.h"
#include "ingest/csv/cell.h"
#include "ingest/csv/spelling.h"

/* The column, as read with one decimal mark. */
struct reading {
    bool possible;
    bool has_floats, has_negatives, needs_uint64;
    struct example too_long;    /* for any integer type */
    struct example unroundable; /* an integer that float64 would change */
    struct example grouped;
    char separator; /* of that one's thousands */
};

struct tally_counts {
    uint64_t missing, numbers, others;
};

/* Between the counts at its two ends are findings, each of which changes a few times at most. */
struct tally {
    struct tally_counts counts;
    bool has_content;     /* which the caller notes */
    bool is_plainly_text; /* and counts no more */
    struct reading readings[MARK_COUNT];
    struct example other;     /* the first cell that is no number */
    struct example misfit;    /* the number that ruled out the last decimal mark */
    struct example ambiguous; /* a number whose value depends on the mark */
    struct example leading_zero;
    size_t hex_digits; /* the length of every cell so far, while all are hex codes */
    bool all_hex, has_hex_letter;

    bool has_moments;
    struct column_info timestamp; /* the type that they need */
    enum date_order date_order;   /* as the user gave it, or as the first telling cell has it */
    struct example ambiguous_date;

    struct column_spelling spelling;
};

/* What is known of the whole file's decimal mark. */
struct mark_evidence {
    bool given;
    bool proven[MARK_COUNT];
};

struct guess {
    enum dtype dtype;
    enum mark mark;
};

void tally_start(struct tally *tally, const struct import_options *options);
/* Notes a cell. Returns true, with its value, if it fits a numeric `guess`. */
bool tally_add(struct tally *tally, const struct cell *cell, uint64_t line, struct guess guess,
               union scalar *value);
/* Notes a cell of a column of dates or timestamps, in place of that. */
void tally_add_moment(struct tally *tally, const struct cell *cell, uint64_t line,
                      enum dtype dtype);

/* The short numbers for which tally_add would do nothing but count. */
struct familiar {
    bool integers; /* if not, none */
    bool negative_integers, fractions;
    bool unsigned_numbers; /* those that start with 1 to 9 */
    bool beyond_bits;      /* other than 0 and 1 */
    const uint8_t *tenths; /* NULL if versions no longer matter */
};

/* Without a tally, all are. */
static inline struct familiar tally_find_familiar(const struct tally *tally, enum mark mark)
{
    if (!tally)
        return (struct familiar){.integers = true,
                                 .negative_integers = true,
                                 .fractions = true,
                                 .unsigned_numbers = true,
                                 .beyond_bits = true};
    const struct reading *reading = &tally->readings[mark], *other = &tally->readings[!mark];
    const struct column_spelling *spelling = &tally->spelling;
    return (struct familiar){
        .integers = reading->possible && spelling->not_hex && !tally->all_hex,
        .negative_integers = reading->has_negatives && (other->has_negatives || !other->possible),
        .fractions = reading->has_floats && !other->possible,
        .unsigned_numbers = spelling->has_unsigned,
        .beyond_bits = spelling->not_bits,
        .tenths = spelling->respelled.line ? NULL : spelling->counts.tenths,
    };
}

static inline bool tally_is_familiar(const struct familiar *familiar, const struct cell *cell,
                                     struct short_number number)
{
    if (!familiar->unsigned_numbers && cell->text[0] > '0')
        return false;
    if (!familiar->beyond_bits && (cell->length > 1 || number.digits > 1))
        return false;
    if (number.decimals == 0)
        return familiar->negative_integers | !number.negative;
    if (!familiar->fractions)
        return false;
    return !familiar->tenths || !spelling_may_be_new_version(familiar->tenths, number);
}

/*
 * A copy of a tally, with its counts cleared, can go on over later cells while the tally takes
 * those in between. It may then be absorbed if the outcome is sure to be as if the tally had seen
 * them all. The copy must be made with memcpy, and the tally's findings must not have changed
 * since.
 */
void tally_clear_counts(struct tally *tally);
bool tally_may_absorb(const struct tally *tally, const struct tally *next);
void tally_absorb(struct tally *tally, const struct tally *next);

void tally_give_evidence(const struct tally *tally, struct mark_evidence *evidence);
struct guess tally_guess(const struct tally *tally, const struct mark_evidence *evidence);
/* Where nothing tells, either will do, unless tally_check_dates fails. */
enum date_order tally_guess_date_order(const struct tally *tally);
/* Fails if the column's dates could be read in two ways. */
bool tally_check_dates(const struct tally *tally, const char *name, struct error *error);

/* What a column's warnings need to know of its file. */
struct tally_context {
    const struct mark_evidence *evidence;
    char delimiter;
    bool has_header;
    uint64_t first_row_line;
};

/*
 * Warns of whatever a user might not expect of the guess, or fails if the column's numbers are
 * truly ambiguous. With `typed` the user has named its type, and only the mark is a guess.
 */
bool tally_explain(const struct tally *tally, const struct tally_context *context, const char *name,
                   bool typed, struct import *import);
