/*
 * What the files of the pair_match kind share.
 *
 *     pair_match.c  the descriptor: fields, checks and the plan
 *     codes.c       integers, rows and hex text, as words
 *     search.c      one part of a job, cut into blocks that fit the device (see search.h)
 *     batch.c       many small jobs in one launch
 *     findings.c    what has been found so far, in host memory
 *     results.c     the outputs
 */
#pragma once

#include "engine/job.h"

enum {
    MATCH_MAX_BITS = 4096,
    MATCH_MAX_WORDS = MATCH_MAX_BITS / 32,
    MATCH_MAX_ROWS = INT32_MAX
};

enum goal {
    GOAL_COUNT,
    GOAL_HISTOGRAM,
    GOAL_PAIRS,
    GOAL_GROUPS,
    GOAL_NEAREST
};

enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_ALL_PAIRS,
    ALGORITHM_TRANSFORM,
    ALGORITHM_MULTI_INDEX
};

extern const char *const match_algorithm_names[];

/* The plan. Rows, i, are the codes of `values`; columns, j, are those of `other`, or the same. */
struct match {
    enum goal goal;
    enum algorithm algorithm;
    struct input *rows, *columns;
    uint32_t bits, words; /* of a code, and what holds one: 1, 2, 4 or a multiple of 8 */
    uint32_t least, most; /* the distances that match */
    uint64_t max_pairs;
};

/* Some rows by some columns. Where both are the same codes, no code is paired with itself. */
struct area {
    uint32_t first_row, rows;
    uint32_t first_column, columns;
    bool same;
};

struct area match_whole_area(const struct match *match);
/* The comparisons that it takes: among the same codes one a pair, but two to find the nearest. */
uint64_t area_pairs(const struct match *match, struct area area);

/* Checks that the inputs are codes of one width, and notes it. */
bool codes_plan(struct match *match, struct error *error);
/* How many bits may differ between codes, as far as the inputs' bounds tell: always the lowest. */
uint32_t codes_bounded_bits(const struct match *match);
/* Some codes as words: written to zeroed host memory, or on the device until run_release. */
bool codes_write(struct run *run, const struct match *match, struct input *input, uint32_t first,
                 uint32_t count, uint32_t *words);
struct buffer *codes_load(struct run *run, const struct match *match, struct input *input,
                          uint32_t first, uint32_t count);

/* An area's search, as the kernels are told of it. Mirrors sink.cl, which describes `found`. */
struct query {
    uint64_t capacity;
    uint32_t goal, least, most;
    uint32_t rows, columns;
    uint32_t same;
    uint32_t row_shift, column_shift;
    uint32_t first_row, first_column, first_found;
};

struct query query_make(const struct match *match, struct area area, uint64_t capacity);
uint64_t query_found_bytes(const struct query *query);

/*
 * Findings are what a search has found so far:
 *
 *     count      a uint64
 *     histogram  a uint64 for each distance
 *     pairs      their uint64 count, then each struct pair unless there are more than max_pairs
 *     groups     for each row a uint32: a lower row of its group, or itself
 *     nearest    for each row a uint64, as in `found`
 */
struct pair {
    uint32_t i, j, distance;
};

bool findings_begin(const struct match *match, struct bytes *findings, struct error *error);
/* Adds what the kernels found in an area. */
bool findings_add(const struct match *match, struct bytes *findings, struct area area,
                  const void *found, struct error *error);
void findings_add_histogram(const struct match *match, struct bytes *findings,
                            const uint64_t *histogram, uint32_t length);
/* A part's findings travel as they are, or for groups and nearest as a pair for each row found. */
bool findings_pack(const struct match *match, const struct bytes *findings, struct bytes *partial,
                   struct error *error);
bool findings_merge(const struct match *match, struct bytes *findings, struct partial more,
                    struct error *error);
/* For groups: puts two rows in one, and gives the lowest row in a row's. */
void findings_link(struct bytes *findings, uint32_t a, uint32_t b);
uint32_t findings_group(struct bytes *findings, uint32_t row);

/* For job->split_ms. Each part would repeat a transform or an index, so only all_pairs has one. */
double choose_split_ms(const struct match *match);

bool match_search(struct run *run, struct job *job, uint32_t part, uint32_t parts,
                  struct bytes *findings);
bool match_batch(struct run *run, struct job **jobs, size_t count);
/* Fails the job, and not the run, for too many pairs. */
bool match_results(struct run *run, struct job *job, struct bytes *findings);
