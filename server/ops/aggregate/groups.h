/* What the files of this folder share. */
#pragma once

#include "ops/aggregate/aggregate.h"
#include "ops/key_packing.h"

enum cell_op {
    CELL_ADD,
    CELL_WIDE,
    CELL_MAX
};

/* Start from {0}, with the members before the gap. */
struct pass {
    const char *target;               /* the expression for the entry that a row goes to */
    uint32_t first_cell;              /* in an entry; those before it are left alone */
    uint32_t flags;                   /* for the names of its cells */
    uint64_t rows_before, rows_after; /* of the feed, that are left to other parts */

    uint32_t cell_count;
    struct bytes terms;
    struct row_program program;
};

struct groups {
    const struct aggregation *aggregation;
    const struct feed *feed;
    struct key_packing packing;
    struct pass_settings settings;

    struct buffer *table; /* by slot */
    int slot_rule;

    /* For SLOT_BY_SORT. The feed is then the one slice of `whole`. */
    struct sorted_rows {
        struct feeding whole;
        struct device_column order;
        struct buffer *slots;                           /* of the rows, in that order */
        struct device_column words[PACKING_MAX_DIGITS]; /* of each slot's keys */
    } sorted;

    /* Once the first pass is over. Where the two buffers are NULL, slots and numbers are equal. */
    uint64_t count;
    struct device_column slots;
    struct buffer *numbers; /* of each slot's group, once a pass has needed them */

    struct buffer *later; /* by number */
    uint32_t later_width;

    struct measure measures[MAX_AGGREGATES];
    struct buffer *sent_measures;
};

static inline struct expression *aggregation_argument(const struct aggregation *aggregation,
                                                      size_t argument)
{
    return aggregation->formulas.list[1 + aggregation->key_count + argument];
}

/* Returns the name of a cell for a term of aggregate/terms.cl. Equal terms share one. */
uint32_t pass_term(struct pass *pass, enum cell_op op, const char *format, ...) PRINTF_LIKE(3);

/* The table that a pass joins its terms into, and whatever else its target needs. */
struct pass_tables {
    struct buffer *targets;
    uint64_t entries;
    uint32_t width;
    struct buffer *extra;
};

/* Goes through the feed, or until a hash table is full, and waits for the device. */
bool pass_run(struct run *run, struct groups *groups, struct pass *pass, struct pass_tables tables,
              struct faults *faults);
/* For SLOT_BY_SORT: one word of each row's keys. A row that is not kept has 0. */
struct device_column pass_pack_word(struct run *run, const struct groups *groups, struct pass *pass,
                                    size_t word);
/* For a row, beyond its formulas and any look-up, in the units of expression_cost. */
unsigned pass_cost(const struct pass *pass);
/* Joins each entry of one of the first pass's tables into another, on the host. */
void pass_join_tables(const struct pass *pass, uint64_t *table, const uint64_t *other,
                      uint64_t entries);
void pass_free(struct run *run, struct pass *pass);

/*
 * Gives a hash table of zeros its first size, or after it was full, its next. `what` it holds is
 * for the error if there is no room for that.
 */
struct buffer *hash_table_grow(struct run *run, struct hashing *hashing, uint64_t most_keys,
                               uint32_t width, const char *what);
/* They hold 0. */
struct buffer *alloc_cells(struct run *run, uint64_t count);
/* Whether a kernel has set such a cell, which is released. */
bool take_flag(struct run *run, struct buffer *cell);

bool sorted_rows_fit(const struct run *run, const struct groups *groups, const struct pass *pass);
/* Gives each row its slot, and returns how many of those there are. */
uint64_t sorted_rows_make(struct run *run, struct groups *groups, struct pass *pass);
void sorted_rows_free(struct run *run, struct groups *groups);

void groups_pack_keys(struct groups *groups);
/* Makes the table by the first pass. False if the run has failed, or it has given up. */
bool groups_find(struct run *run, struct groups *groups, struct pass *pass, struct faults *faults);
/* The same from the aggregation's partials. */
bool parts_merge(struct run *run, struct groups *groups, const struct pass *pass,
                 struct faults *faults);
/* Lists the groups in order, and makes a column for each key. */
bool groups_list(struct run *run, struct groups *groups, struct device_column *keys);
/* Before any later pass. */
void groups_number(struct run *run, struct groups *groups);

/* Runs a kernel of aggregate/finish.cl for a call, with its `own` arguments. */
void measures_launch(struct run *run, const struct groups *groups, const char *kernel, size_t call,
                     const struct argument *own, size_t own_count);
void measures_plan(struct groups *groups, struct pass *first);
/* Takes whatever later passes the first has left a need for. */
void measures_refine(struct run *run, struct groups *groups, const struct faults *faults);

/* These fill the call's column. */
void holistic_quantile(struct run *run, struct groups *groups, size_t call, struct buffer *results);
void holistic_count_distinct(struct run *run, struct groups *groups, size_t call,
                             struct buffer *results);
