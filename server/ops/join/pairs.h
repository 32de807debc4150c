/* From the groups of two tables' rows, as index.h finds them, to the pairs of rows that match. */
#pragma once

#include "ops/join/index.h"

/*
 * The other table's rows in each group, as uint32s. With none of these, each group has one, the row
 * of its own number. With `counts` alone, those say only whether a group has any.
 */
struct partners {
    struct buffer *counts;
    struct buffer *starts;  /* of each group among the members */
    struct buffer *members; /* if the caller keeps them, a partner is a place among them */
};

/* Counts of 0, for `partners_mark` to make 1 for each of `groups`. */
struct partners partners_none(struct run *run, const struct key_index *index);
void partners_mark(struct run *run, struct partners *partners, const struct device_column *groups);
/* From the groups of all that table's rows, whose order each group keeps. */
struct partners partners_list(struct run *run, const struct key_index *index,
                              const struct device_column *groups);

enum {
    PARTNERS_GROUP_BYTES = 8,    /* counts and starts */
    PARTNERS_SORT_BYTES = 4 + 17 /* for each row: its group, and sorting by that */
};

/* What some rows yield. */
struct pairing {
    uint64_t count;
    bool has_unmatched; /* among those rows, whether or not they yield anything */

    /* Private. */
    struct device_column groups;
    struct partners partners;
    struct buffer *offsets, *kept;
};

/* These two wait for the device. `groups` must outlast a pairing. */
uint64_t pairing_count(struct run *run, const struct device_column *groups,
                       const struct partners *partners, enum join_rule rule);
struct pairing pairing_begin(struct run *run, const struct device_column *groups,
                             const struct partners *partners, enum join_rule rule);
void pairing_end(struct run *run, struct pairing *pairing);

/* Two selections. */
struct pairs {
    struct device_column own;      /* without a buffer if it is every row, in order */
    struct device_column partners; /* JOIN_NONE for a row that has none */
};

/*
 * The pairs from `first` on, in the order of the rows and then of their partners: `most` at most,
 * which is no less than the rows. Partners mean something only where the rule yields each match.
 */
struct pairs pairing_list(struct run *run, const struct pairing *pairing, uint64_t first,
                          uint64_t most);
