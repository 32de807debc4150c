/*
 * The search of a block: an area whose codes fit the device. search.c cuts a job into blocks,
 * choose.c picks an algorithm for each, all_pairs.c, multi_index.c and transform.c run them, and
 * collect.c brings home what they find.
 */
#pragma once

#include "kinds/pair_match/match.h"

enum {
    TRANSFORM_MAX_BITS = 28
};

struct search {
    struct run *run;
    struct job *job;
    const struct match *match;
    struct program *program;
    struct bytes *findings;
    uint64_t memory;          /* that a block may take; a third as much is left for its pairs */
    double pairs, pairs_done; /* for progress */
};

struct block {
    struct search *search;
    struct area area;
    double pairs;         /* its share of the search's */
    double done;          /* from 0 to 1 */
    struct buffer *a, *b; /* the codes of the rows and of the columns; one buffer if the same */
    struct buffer *query, *found;
};

/* The bits that are not the same in all codes. */
struct varying {
    uint32_t count;
    uint32_t mask[MATCH_MAX_WORDS];
};

/* The shape of the program on this device. */
struct program *device_program(struct run *run, const struct match *match);
size_t device_group_size(const struct run *run);
uint32_t device_tile_rows(const struct run *run, const struct match *match);

double block_progress(const struct block *block);
/* A buffer of zeros. */
struct buffer *block_zeros(const struct block *block, uint64_t bytes);

/* A launch of a kernel whose arguments start with ROWS (see code.cl). */
struct rows {
    const char *kernel;
    uint32_t first, end;
    uint32_t cost;      /* of a row, in words touched; 0 for one code. Long launches are sliced */
    uint32_t item_rows; /* for each work-item; 0 for what suits the device */
};

bool block_launch_with(const struct block *block, struct rows rows,
                       const struct argument *arguments, size_t count);
#define block_launch(block, rows, ...)                               \
    block_launch_with(block, rows, (struct argument[]){__VA_ARGS__}, \
                      sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))

/* Each leaves its matches in the block's `found`. */
bool all_pairs_run(struct block *block);
bool multi_index_run(struct block *block, const struct varying *varying);

/* Of the pairs in a block: how many pieces they agree on, on average, as misses and as matches. */
struct agreement {
    double misses, matches;
    double density; /* the share of them that match */
};
uint32_t multi_index_pieces(const struct match *match, uint32_t varying_bits);
bool multi_index_fits(const struct block *block);
struct agreement multi_index_sample(struct block *block, const struct varying *varying);

/* These also take a block that is too large, and so has no codes, and read them in slices. */
bool transform_survey(struct block *block, struct varying *varying);
bool transform_fits(const struct block *block, uint32_t varying_bits);
bool transform_run(struct block *block, const struct varying *varying);

/* Fills `varying` unless it picks all_pairs. A block without codes gets transform or all_pairs. */
enum algorithm choose_algorithm(struct block *block, struct varying *varying);

/* Searches a block and adds to the findings, unless its pairs prove too many for the device. */
enum collected {
    COLLECT_FAILED,
    COLLECT_DONE,
    COLLECT_CROWDED
};
enum collected collect_block(struct block *block);
/* The same for groups, by way of the distinct codes. */
bool collect_groups(struct block *block);
/* What those two share: runs an algorithm into the block's `found`, which the caller releases. */
bool collect_run(struct block *block, uint64_t capacity);
