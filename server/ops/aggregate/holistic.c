/*
 * The aggregates that no fixed number of cells can hold.
 *
 * A quantile is found without keeping any values. Each group has a bracket around the two that it
 * wants. A pass counts the bracket's rows into buckets, and the bracket shrinks to the lowest and
 * highest in one of those.
 *
 * Distinct values are counted as they enter a hash set of groups and values, which must fit.
 */
#include <stdio.h>

#include "ops/aggregate/groups.h"

enum {
    MOST_BUCKET_BITS = 8,
    FEWEST_BUCKETS = 1 << 12, /* in all, where memory allows */
    ROWS_PER_BUCKET = 16,     /* so that clearing and searching them is not the work */
    TARGET_SIZE = 96,
};

static uint32_t choose_bucket_bits(const struct run *run, const struct groups *groups)
{
    uint64_t bytes = MIN(run_memory_left(run) / 4, run->info->largest_buffer);
    uint64_t wanted =
        MAX(MAX(groups->feed->rows / ROWS_PER_BUCKET, FEWEST_BUCKETS), 4 * groups->count);
    uint64_t buckets = MIN(MIN(wanted, bytes / (BUCKET_CELLS * sizeof(uint64_t))), TABLE_MAX_ROWS);
    return MIN(bit_length(MAX(buckets / groups->count, 2)) - 1, MOST_BUCKET_BITS);
}

/* Returns whether some bracket is still open. */
static bool narrow(struct run *run, const struct groups *groups, size_t call,
                   struct buffer *buckets, struct buffer *brackets)
{
    struct buffer *flag = alloc_cells(run, 1);
    struct argument own[] = {
        arg_scalar((union scalar){.f = groups->aggregation->calls[call].fraction}),
        arg_buffer(buckets),
        arg_u32(groups->settings.bucket_bits),
        arg_buffer(brackets),
        arg_buffer(flag),
    };
    measures_launch(run, groups, "narrow_brackets", call, own, COUNT_OF(own));
    return take_flag(run, flag);
}

static void close_brackets(struct run *run, struct groups *groups, size_t call,
                           struct buffer *brackets)
{
    size_t argument = groups->aggregation->calls[call].arguments[0];
    uint32_t type = groups->measures[call].arguments[0].type;
    char target[TARGET_SIZE];
    snprintf(target, sizeof target, "bucket_target(a%zu, %u, group, extra, own->bucket_bits)",
             argument, type);
    struct pass pass = {.target = target};
    pass_term(&pass, CELL_ADD, "wide_of(1, 0)"); /* in the order of enum bucket_cell */
    pass_term(&pass, CELL_MAX, "lowest_term(a%zu, %u)", argument, type);
    pass_term(&pass, CELL_MAX, "highest_term(a%zu, %u)", argument, type);

    groups_number(run, groups);
    groups->settings.bucket_bits = choose_bucket_bits(run, groups);
    uint64_t entries = groups->count << groups->settings.bucket_bits;
    if (entries > TABLE_MAX_ROWS && run_ok(run))
        error_fill(&run->error, ERROR_TOO_LARGE, "by",
                   "a quantile takes 2,147,450,880 groups at most; take some keys at a time");
    for (bool is_open = true; is_open && run_checkpoint(run, 0);) {
        struct pass_tables tables = {alloc_cells(run, entries * BUCKET_CELLS), entries,
                                     BUCKET_CELLS, brackets};
        pass_run(run, groups, &pass, tables, &(struct faults){0});
        is_open = narrow(run, groups, call, tables.targets, brackets);
        run_release(run, tables.targets);
    }
    pass_free(run, &pass);
}

void holistic_quantile(struct run *run, struct groups *groups, size_t call, struct buffer *results)
{
    struct buffer *brackets = run_alloc(run, groups->count * sizeof(struct bracket));
    if (narrow(run, groups, call, NULL, brackets))
        close_brackets(run, groups, call, brackets);
    struct argument own[] = {
        arg_scalar((union scalar){.f = groups->aggregation->calls[call].fraction}),
        arg_buffer(brackets),
        arg_buffer(results),
    };
    measures_launch(run, groups, "interpolate", call, own, COUNT_OF(own));
    run_release(run, brackets);
}

void holistic_count_distinct(struct run *run, struct groups *groups, size_t call,
                             struct buffer *results)
{
    char target[TARGET_SIZE];
    snprintf(
        target, sizeof target, "distinct_target(a%zu, %u, group, extra, own->distinct, faults)",
        groups->aggregation->calls[call].arguments[0], groups->measures[call].arguments[0].type);
    struct pass pass = {.target = target};
    pass_term(&pass, CELL_ADD, "wide_of(1, 0)");

    groups_number(run, groups);
    groups->settings.distinct = (struct hashing){0};
    for (struct faults faults = {.is_full = true}; faults.is_full && run_checkpoint(run, 0);) {
        struct buffer *set = hash_table_grow(run, &groups->settings.distinct, groups->feed->rows, 2,
                                             "distinct values");
        run_fill(run, results, 0, groups->count * sizeof(uint64_t), 0);
        pass_run(run, groups, &pass, (struct pass_tables){results, groups->count, 1, set}, &faults);
        run_release(run, set);
    }
    pass_free(run, &pass);
}
