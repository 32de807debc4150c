/*
 * join: the rows of two tables whose keys are equal.
 *
 * The keys of the table with fewer rows are indexed, and they alone must fit the device. b's rows
 * are listed by their groups in that index, unless each is its own. Then a goes through in slices,
 * which gives the result its order; and last, in a full join, b does, for its unmatched rows.
 *
 *     join.c      the fields, and the result's names and types
 *     keys.c      the index, and finding a slice's groups in it
 *     partners.c  b's rows and columns: on the device if they fit, else read where they lie
 *     walk.c      counting the result, and making it
 */
#pragma once

#include "engine/output.h"
#include "engine/slicer.h"
#include "engine/steps.h"
#include "ops/join/pairs.h"

enum side {
    SIDE_A,
    SIDE_B
};

enum join_how {
    HOW_INNER,
    HOW_LEFT,
    HOW_FULL,
    HOW_SEMI,
    HOW_ANTI
};

/* A column of the result. A key has a source on both sides, and any other on one. */
struct join_column {
    char *name;
    struct input *sources[2];
    struct dictionary words; /* those of both sources, for a full join's text key */
};

struct join_plan {
    enum join_how how;
    uint64_t rows[2];
    enum side indexed;
    struct join_column *columns; /* the keys come first */
    size_t column_count, key_count;
};

static inline bool join_takes_from_b(const struct join_plan *plan)
{
    return plan->how != HOW_SEMI && plan->how != HOW_ANTI;
}

/* How the words of a text key on the indexed side stand to those on the other. */
struct word_maps {
    struct device_column matching;   /* the other's code for each, or JOIN_NONE */
    struct device_column merged;     /* for a full join: the result's code for each, */
    struct device_column insertions; /* and where those that the other lacks go among its own */
};

/* One run of a join. */
struct joiner {
    struct run *run;
    struct job *job;
    struct join_plan *plan;
    struct key_index index;
    struct word_maps words[JOIN_MAX_KEYS];
    struct partners partners;
    struct b_column *b_columns; /* one for each of the result's */
    uint32_t *far_members;      /* in place of the partners' own, if those do not fit */
    bool has_far_columns;
};

/* keys.c */
bool join_build_index(struct joiner *join);
/* Its slices have no columns: those are loaded one at a time, so a table may have any number. */
struct slicer join_slicer(const struct joiner *join, enum side side);
struct device_column join_find_groups(const struct joiner *join, enum side side,
                                      const struct slicer *slicer);
/* Changes some of a side's keys to the result's type and words. */
void join_convert_keys(const struct joiner *join, size_t key, enum side side,
                       struct device_column *keys);

/* partners.c */
bool join_find_partners(struct joiner *join);
/* For the partners that pairing_list gave: b's rows, to be freed, if the host must know them. */
bool join_locate_partners(const struct joiner *join, const struct device_column *partners,
                          uint32_t **far_rows);
/* A column of the result that comes from b, for those partners. */
struct device_column join_take_from_b(const struct joiner *join, size_t column,
                                      const struct device_column *partners,
                                      const uint32_t *far_rows, bool has_gaps);

/* walk.c */
bool join_run(struct run *run, struct job *job);
