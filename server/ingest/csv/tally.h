/*
 * Guesses a column's type and decimal mark from all of its cells. Where no numeric type would keep
 * every integer's digits, the column is text.
 */
#pragma once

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

struct tally {
    uint64_t missing, numbers, others;
    struct reading readings[MARK_COUNT];
    struct example other;     /* the first cell that is no number */
    struct example misfit;    /* the number that ruled out the last decimal mark */
    struct example ambiguous; /* a number whose value depends on the mark */
    struct example leading_zero;
    struct column_spelling spelling;
    size_t hex_digits; /* the length of every cell so far, while all are hex codes */
    bool all_hex, has_hex_letter;

    bool has_moments;
    struct column_info timestamp; /* the type that they need */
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

/* `decimal` is the mark that the user named, or NUL. */
void tally_start(struct tally *tally, char decimal);
/* Notes a cell. Returns true, with its value, if it fits a numeric `guess`. */
bool tally_add(struct tally *tally, const struct cell *cell, uint64_t line, struct guess guess,
               union scalar *value);
/* Notes a cell of a column of timestamps, in place of that. */
void tally_add_moment(struct tally *tally, const struct cell *cell);

void tally_give_evidence(const struct tally *tally, struct mark_evidence *evidence);
struct guess tally_guess(const struct tally *tally, const struct mark_evidence *evidence);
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
