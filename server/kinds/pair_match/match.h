/*
 * The pair_match kind. Each file calls only those below it:
 *
 *     pair_match.c    the descriptor: fields, the table of outputs, and the plan
 *     output_*.c      one for each `output`, behind answer.h
 *     centres.c       chooses the centres of clusters, by the counts of neighbours from degrees.c
 *     forest.c        links groups; distinct.c sets equal codes aside for it and for degrees.c
 *     listing.c       writes the outputs that have rows, with their ids from ids.c and few_ids.c
 *     pair_list.c     pairs on the host, in order; keys.c brings them from the device
 *     batch.c         many small jobs in one launch
 *     lookup.c        many jobs of a few codes, in one pass over the same stored ones
 *     search.c        one part of a job, cut into blocks that fit the device
 *     contest.c       the nearest few columns for each row of a block
 *     block.c         the search of one block, by the algorithm that choose.c picks
 *     rates.c         how fast the device is, for that choice
 *     all_pairs.c, multi_index.c, transform.c     the algorithms
 *     load.c          codes on their way to the device
 *     launch.c        the program's shape, and launches over rows
 *     codes.c         codes as words, from the form that forms.c finds; notation.c reads text
 *     metric.c        how near two codes are, and how near they must be
 *     area.c          some rows by some columns
 *     answer.c        an answer's beginning and end
 *
 * To add an output, write its file and give it a row in pair_match.c.
 */
#pragma once

#include "engine/job.h"
#include "shared/pair_match.h"

enum {
    MATCH_MAX_BITS = 4096,
    MATCH_MAX_WORDS = MATCH_MAX_BITS / 32,
    MATCH_MAX_ROWS = INT32_MAX
};

enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_ALL_PAIRS,
    ALGORITHM_TRANSFORM,
    ALGORITHM_MULTI_INDEX
};

enum code_form {
    FORM_BYTES,    /* numbers, as they lie in memory */
    FORM_BITS,     /* a bit to an element */
    FORM_NARROWED, /* a byte to an element, of a wider type */
    FORM_HEX,
    FORM_BINARY,
    FORM_DECIMAL
};

/* An input, read as codes. */
struct codes {
    struct input *input;
    enum code_form form;
    uint32_t count, elements; /* of the codes, and in each */
    uint64_t bits;
    bool may_widen; /* they are numerals that may lack leading zeros */
};

/* Whether all of a 1-D input is a single code. */
static inline bool codes_are_one_row(const struct codes *codes)
{
    return codes->count != codes->input->info.rows;
}

/* Tells apart the ways to read one array. */
static inline uint32_t codes_variety(const struct codes *codes)
{
    return (uint32_t)codes->bits << 8 | codes->form;
}

/* In the order of numpy.packbits, which is also that of hex digits. */
static inline void code_set_bit(uint8_t *bytes, size_t at, bool is_set)
{
    bytes[at / 8] |= is_set << (7 - at % 8);
}

/* The plan. Rows, i, are the codes of `values`; columns, j, are those of `other`, or the same. */
struct match {
    const struct match_output *output;
    enum algorithm algorithm;
    bool is_tanimoto;
    struct codes rows, columns;
    uint32_t bits, words; /* of a code, and what holds one: 1, 2, 4 or a multiple of 8 */
    uint32_t least, most; /* the distances that match */
    uint32_t top;         /* how many matches of a row are wanted, nearest first; 0 for all */
};

/* A match, or a row of any output that names two codes. */
struct listed_row {
    uint32_t i, j;
    uint32_t number; /* such as their distance */
};

static inline uint64_t code_bytes(const struct match *match)
{
    return match->words * sizeof(uint32_t);
}

/* Some rows by some columns. Where both are the same codes, no code is paired with itself. */
struct area {
    uint32_t first_row, rows;
    uint32_t first_column, columns;
    bool same;
};

struct area area_whole(const struct match *match);
/* Its rows, and its columns if they are other codes. */
uint64_t area_codes(struct area area);
/* Whether only its pairs with i < j are compared. */
bool area_is_triangle(const struct match *match, struct area area);
/* The comparisons that it takes. */
uint64_t area_pairs(const struct match *match, struct area area);
struct match_query area_query(const struct match *match, struct area area, uint64_t capacity);

/* For qsort. */
static inline int compare_uint64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}
