/* The ops of lib/fold.cl, and what its kernels and the host tell each other. */
#pragma once

#include "shared/types.h"

enum fold_op {
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_PRODUCT,
    FOLD_COUNT,
    FOLD_MEAN,
    FOLD_COMBINE,
    FOLD_FIRST_ROW,
};

/* A rule is an op and its flags. */
enum {
    RULE_OP = 0xFF, /* a whole byte, since Oclgrind misreads a switch on fewer bits */
    RULE_SIGNED = 0x100,
    RULE_FLOAT = 0x200,
    RULE_SKIP_NAN = 0x400,
    RULE_WIDE = 0x800, /* a sum carries 128 bits */
};

#define FOLD_MAX_WORDS 3

/* What a launch leaves for the host, at the head of its chain. */
struct fold_report {
    uint32_t ticket;
    uint32_t overflowed;
    uint64_t runs;
    uint64_t last[FOLD_MAX_WORDS]; /* the fold that the next slice starts from */
};

/* A job in a batch of scans. Its cells are scanned in place. */
struct small_scan {
    uint64_t start;
    uint32_t cells; /* where its own begin */
    uint32_t rule;
    uint16_t exclusive, rows;
    uint32_t overflowed;
};

#define SMALL_GROUPING_KEYS 16

/*
 * A job in a batch of groupings. Its cells come a column at a time: the keys, the values if they
 * are read, and the variables of `where`. Its answer is its number of groups, a bit for each op
 * that overflowed, each group's first row, and each op's results. Every list there has room for as
 * many groups as the job has rows.
 */
struct small_grouping {
    uint32_t cells, answer; /* where they start, in cells */
    uint32_t rows;
    uint8_t key_count, fold_count, sorts, has_values;
    uint8_t key_types[SMALL_GROUPING_KEYS];
    uint16_t rules[8];
};
