/*
 * Folding a table's values by its keys, in two ways:
 *
 *     runs.h    equal keys are neighbours already; one pass for each aggregate
 *     slots.h   there are few distinct keys; each row is folded into its key's slot, which
 *               numbering.h finds
 *
 * Each joins a group's values in row order, with brackets that are fixed by row number. So floats
 * repeat, as long as the choice of a way rests on the job alone.
 */
#pragma once

#include "engine/job.h"
#include "ops/expression/expression.h"
#include "ops/fold.h"

enum {
    GROUP_MAX_AGGREGATES = 6
};

struct aggregate {
    const char *name;
    struct fold fold;
    size_t column; /* of its values; any, if it reads none */
};

/* A user's expression over `a` and `b`. Start from {0}, which stands for none. */
struct pairwise {
    struct expression *expression;
    char *source; /* text to put before a program */
};

struct grouping {
    size_t key_count; /* the keys are the table's first columns */
    struct aggregate aggregates[GROUP_MAX_AGGREGATES];
    size_t aggregate_count;
    struct pairwise same_key; /* in place of equality, for runs of one key */
    struct pairwise combine;  /* the op of an aggregate with FOLD_COMBINE */
};

/* Compiles a parsed `same_key` for these keys. */
bool grouping_plan_same_key(struct grouping *grouping, struct input *keys, struct error *error);
/* Compiles a parsed `combine`, and widens the fold's result to hold what it gives. */
bool grouping_plan_combine(struct grouping *grouping, struct fold *fold, struct error *error);
void grouping_free(struct grouping *grouping);

/* The OpenCL function that reads a cell as the widened form of a type. */
const char *group_cell_reader(enum dtype dtype);

static inline const char *pairwise_source(const struct pairwise *pairwise)
{
    return pairwise->source ? pairwise->source : "";
}

/* NULL without an expression. */
struct buffer *pairwise_constants(struct run *run, const struct pairwise *pairwise);
/* The program of group/keys.cl, whose kernels are launched by row. */
struct program *group_keys_program(struct run *run, const struct grouping *grouping);
