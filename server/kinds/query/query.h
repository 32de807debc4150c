/*
 * A query has up to two stages, and each reads a feed:
 *
 *     table --> [ where, by, aggregates ] --> groups --> [ select, order_by, limit ] --> outputs
 *     table ----------------------------------------> [ where, select, order_by, limit ] --^
 *
 * check.c reads the request, and plan.c compiles its expressions once the types are known. run.c
 * composes the operators. small.c packs a batch's tables into one, with a hidden column that says
 * whose each row is; that `owner` comes first wherever rows are grouped or ordered.
 */
#pragma once

#include "engine/output.h"
#include "ops/aggregate/aggregate.h"
#include "ops/project.h"

enum {
    QUERY_MAX_KEYS = 16, /* in by, order_by or per */
    QUERY_MAX_READ = 32, /* columns that are more than passed on */
    QUERY_SMALL_ROWS = 1024
};

struct query_output {
    const char *name;
    char *field;
    struct expression *expression;
};

struct query_order {
    size_t count;
    struct {
        size_t output;
        bool is_descending;
    } keys[QUERY_MAX_KEYS];
};

struct query_plan {
    /* The columns that expressions read, then the owner, and then those that are only passed on. */
    struct variable *variables;
    size_t variable_count, read_count;
    struct input *ruler; /* a column that gives the table's length */

    struct expression *where;
    struct expression *keys[QUERY_MAX_KEYS]; /* of the first outputs, over the table */
    size_t key_count;
    struct aggregate_calls calls;
    struct query_output *outputs;
    size_t output_count;
    struct query_order order, per;
    uint64_t limit;
    struct expression *row_owner, *group_owner;

    /* Once it is planned. */
    uint64_t rows;
    bool is_small;
    struct aggregation aggregation;
    struct expression *grouped[2 + QUERY_MAX_KEYS + MAX_AGGREGATES];
    struct variable group_variables[MAX_AGGREGATES + 1 + QUERY_MAX_KEYS];
    struct formulas emitted; /* the last stage's condition, its outputs, and a small job's owner */
    struct expression **emitted_list;
};

static inline bool query_has_groups(const struct query_plan *plan)
{
    return plan->key_count > 0 || plan->calls.count > 0;
}

static inline struct feed query_table(const struct query_plan *plan)
{
    return (struct feed){
        .variables = plan->variables, .read_count = plan->read_count, .rows = plan->rows};
}

bool query_check(struct job *job, struct error *error);
bool query_plan(struct job *job, struct error *error);
/* Readies the first job of a batch to stand for them all. */
bool query_plan_owners(struct query_plan *plan, size_t count, struct error *error);
void query_release(struct job *job);

/* What run.c works on: a job's own, or a whole batch's. */
struct query_work {
    const struct query_plan *plan;
    struct feed table;
    struct formulas grouped, emitted;
    const bool *wanted; /* of the outputs */
    struct column_taker *taker;
};

/* Gives the taker each output, in one piece or several. */
bool query_answer(struct run *run, const struct query_work *work);
/* The same for one job, whose outputs take them. */
bool query_answer_job(struct run *run, struct job *job, struct feed table);
/* Gives the job's text outputs their words. */
void query_find_words(struct run *run, struct job *job);

bool query_run(struct run *run, struct job *job);
bool query_run_batch(struct run *run, struct job **jobs, size_t count);
bool query_run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts);
bool query_merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts);
