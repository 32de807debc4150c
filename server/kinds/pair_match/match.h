/*
 * The pair_match kind. Each file calls only those below it:
 *
 *     pair_match.c    the descriptor: fields, the table of outputs, and the plan
 *     output_*.c      one for each `output`, behind answer.h; distinct.c and forest.h serve groups
 *     listing.c       writes the outputs that have rows, with their ids
 *     batch.c         many small jobs in one launch
 *     search.c        one part of a job, cut into blocks that fit the device
 *     block.c         the search of one block, by the algorithm that choose.c picks
 *     rates.c         how fast the device is, for that choice
 *     all_pairs.c, multi_index.c, transform.c     the algorithms
 *     load.c          codes on their way to the device
 *     launch.c        the program's shape, and launches over rows
 *     codes.c         integers, rows and hex text, as words
 *     metric.c        how near two codes are, and how near they must be
 *     area.c          some rows by some columns
 *     answer.c        an answer's beginning and end
 *     scratch.c       host memory that gives way to a file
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

/* The plan. Rows, i, are the codes of `values`; columns, j, are those of `other`, or the same. */
struct match {
    const struct match_output *output;
    enum algorithm algorithm;
    struct input *rows, *columns;
    uint32_t bits, words; /* of a code, and what holds one: 1, 2, 4 or a multiple of 8 */
    uint32_t least, most; /* the distances that match */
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
