/* Some rows of a plan's columns, on the device. Each function that gives rows gives new ones. */
#pragma once

#include "kinds/reduce_by_key/plan.h"

struct rows {
    struct buffer *columns[PLAN_MAX_COLUMNS];
    uint64_t count;
};

/* Those of `count` rows from `first` that the plan's `where` keeps. */
struct rows rows_load(struct run *run, const struct plan *plan, uint64_t first, uint64_t count);
/* The rows whose uint32 numbers are listed. */
struct rows rows_gather(struct run *run, const struct plan *plan, const struct rows *rows,
                        struct buffer *list, uint64_t count);
/* The rows of `a` from `first` on, and then those of `b`. */
struct rows rows_concatenate(struct run *run, const struct plan *plan, const struct rows *a,
                             uint64_t first, const struct rows *b);
void rows_release(struct run *run, struct rows *rows);

/* The values. An op that reads none may be given any column. */
static inline struct buffer *rows_values(const struct plan *plan, const struct rows *rows)
{
    return rows->columns[plan->column_count - 1];
}

/* Outputs the keys of the listed rows. */
void rows_output_keys(struct run *run, const struct plan *plan, const struct rows *rows,
                      struct buffer *list, uint64_t count, const struct outputs *outputs);

/* Runs a kernel of reduce_by_key/keys.cl over `count` rows, which is its first argument. */
bool rows_launch_with(struct run *run, const struct plan *plan, const char *kernel,
                      const struct argument *arguments, size_t count);

#define rows_launch(run, plan, kernel, count, ...)                                        \
    rows_launch_with(run, plan, kernel, (struct argument[]){arg_u64(count), __VA_ARGS__}, \
                     1 + sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))
