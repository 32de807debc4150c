/* What the host tells the kernels in aggregate/. ops/aggregate/aggregate.h has the design. */
#pragma once

#include "shared/keys.h"
#include "shared/types.h"

enum aggregate_op {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MEAN,
    AGGREGATE_VAR,
    AGGREGATE_STD,
    AGGREGATE_CORR,
    AGGREGATE_QUANTILE,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_FIRST,
    AGGREGATE_LAST,
    AGGREGATE_COUNT_DISTINCT,
};

enum {
    MAX_AGGREGATES = 32
};

/* A cell is named by its place in a group's entry, and these flags. 0 names one that holds 0. */
enum {
    CELL_PLACE = 0xFFFF,
    CELL_EXISTS = 1 << 16,
    CELL_IS_WIDE = 1 << 17,  /* the next cell has its high half */
    CELL_IS_LATER = 1 << 18, /* it is in the table of the later passes */
};

/* An exponent in a cell has this added, which leaves 0 to mean none. */
#define EXPONENT_BIAS 2048

/* The cells of a float sum that takes later passes, from the one that its `state` names. */
enum sum_state {
    STATE_FLOOR, /* of its next window; none once it is settled */
    STATE_HIGH,
    STATE_LOW,
    STATE_CELLS
};

/* Where an aggregate's cells are. */
struct measure {
    uint32_t op, result_type;
    uint32_t nan_spreads, sum_starts_at_zero;
    uint32_t rows, missing;
    uint32_t value; /* a sum, an extreme, a row's number or value, or the products of offsets */

    struct argument_cells {
        uint32_t type;
        uint32_t lowest, highest;
        uint32_t offsets, squares; /* their sums; from `lowest` and scaled, if there is that */
    } arguments[2];

    /* Of a float sum. */
    uint32_t floor; /* of the first window; without one, `value` has the largest exponent */
    uint32_t state, window, rest, has_plus, has_minus;
};

/* The ranks that a quantile's two values lie between. */
struct bracket {
    uint64_t low, high;
    uint64_t place; /* of the first among those, or BRACKET_CLOSED once they are the two */
};

#define BRACKET_CLOSED (~0UL)

enum bucket_cell {
    BUCKET_COUNT,
    BUCKET_LOWEST,
    BUCKET_HIGHEST,
    BUCKET_CELLS
};

/* How a row finds its group's slot. */
#define SLOT_IS_KEY 0  /* the one word of its keys */
#define SLOT_BY_HASH 1 /* the words of the keys end each entry */
#define SLOT_BY_SORT 2 /* each run of equal keys has one */

struct hashing {
    uint64_t seed;
    uint32_t slots;
    uint32_t patience; /* the slots that a key may try */
};

#define FRONT_GAP 16 /* places after each core's front, so that no two share a cache line */

/* Whatever a pass needs that is better not part of its program, which then serves other tables. */
struct pass_settings {
    struct hashing groups, distinct;
    uint32_t width;        /* cells in an entry of the group table */
    uint32_t target_width; /* and of the table that the pass adds to */
    uint32_t places;       /* in a CPU's front */
    uint32_t copy_bits;    /* a GPU's front has 2^so many places for each entry */
    uint32_t window, round, bucket_bits, unused;
    uint64_t origins[MAX_AGGREGATES]; /* of each argument: an integer's lowest, a float's floor */
    uint64_t lows[PACKING_MAX_DIGITS], radixes[PACKING_MAX_DIGITS];
};
