/* A reduce_by_key job as an aggregation, which is what a query would make of it. */
#include "ops/aggregate/aggregate.h"

#include "engine/batch.h"
#include "kinds/reduce_by_key/reduce_by_key.h"
#include "ops/group/runs.h"

enum {
    SHARE_BYTES_PER_GROUP = 2048 /* several times what the widest takes, to leave room for rows */
};

struct translation {
    struct variable variables[TABLE_MAX_COLUMNS];
    struct expression *formulas[1 + JOB_MAX_COLUMNS + 1];
    struct aggregate_call calls[GROUP_MAX_AGGREGATES];
    struct aggregation aggregation;
    struct feed feed;
};

static bool find_op(const struct fold *fold, enum aggregate_op *op)
{
    static const struct {
        enum fold_op fold;
        enum aggregate_op aggregate;
    } twins[] = {
        {FOLD_SUM, AGGREGATE_SUM},     {FOLD_MIN, AGGREGATE_MIN},   {FOLD_MAX, AGGREGATE_MAX},
        {FOLD_COUNT, AGGREGATE_COUNT}, {FOLD_MEAN, AGGREGATE_MEAN},
    };
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        *op = twins[i].aggregate;
        if (twins[i].fold == fold->op)
            return true;
    }
    return false;
}

bool reduce_can_aggregate(const struct grouping *grouping)
{
    enum aggregate_op op;
    bool can = true;
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        can &= find_op(&grouping->aggregates[i].fold, &op);
    return can;
}

/* Here an empty text is a value like any other. */
static struct variable variable_of(struct input *input, const char *name)
{
    struct variable variable = feed_variable(input, true);
    variable.name = name;
    variable.may_be_missing &= !variable.blank_is_missing;
    variable.blank_is_missing = false;
    return variable;
}

/*
 * The feed has the plan's inputs: the keys, the values, and then what `where` looks at. Or it has
 * the keys and values of a `share` of the rows, which `where` has kept already.
 */
static bool translate_inputs(const struct job *job, const struct device_table *share,
                             struct translation *made, struct error *error)
{
    const struct reduce_plan *plan = job->plan;
    const struct filter *filter = &plan->filter;
    size_t count = plan->column_count + (share ? 0 : filter->count);
    for (size_t i = 0; i < count; i++) {
        const char *name =
            i < plan->column_count ? NULL : filter->variables[i - plan->column_count].name;
        if (plan->inputs[i])
            made->variables[i] = variable_of(plan->inputs[i], name);
    }
    made->feed = (struct feed){
        .variables = made->variables,
        .read_count = count,
        .rows = share ? table_rows(share) : plan->rows,
        .columns = share ? share->columns : NULL,
        .column_count = share ? share->count : 0,
    };

    for (size_t i = 0; i < plan->column_count; i++) {
        struct expression *column =
            expression_of_variable(i, i < plan->grouping.key_count ? "keys" : "values", error);
        if (!(made->formulas[1 + i] = column) ||
            !expression_compile_for_rows(column, DIALECT_SQL, made->variables, count, error))
            return false;
    }
    if (share || !filter->expression)
        return true;
    made->formulas[0] = expression_parse(job_text(job, "where"), "where", error);
    return made->formulas[0] && expression_compile_for_rows(made->formulas[0], DIALECT_NUMPY,
                                                            made->variables, count, error);
}

static void translate_ops(const struct job *job, struct translation *made)
{
    const struct reduce_plan *plan = job->plan;
    const struct grouping *grouping = &plan->grouping;
    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        find_op(&grouping->aggregates[i].fold, &made->calls[i].op);
        made->calls[i].arity = grouping->aggregates[i].fold.reads_values;
    }
    made->aggregation = (struct aggregation){
        .formulas = {made->formulas, 1 + plan->column_count},
        .key_count = grouping->key_count,
        .calls = made->calls,
        .call_count = grouping->aggregate_count,
        .nan_spreads = !job_boolean(job, "skip_nan"),
        .sum_starts_at_zero = true,
        .sum_stays_unsigned = true,
        .whole_rows = plan->rows,
    };
}

static bool aggregate(struct run *run, const struct job *job, const struct device_table *share,
                      uint64_t most_groups, struct device_table *groups)
{
    const struct reduce_plan *plan = job->plan;
    const struct grouping *grouping = &plan->grouping;
    struct translation made = {0};
    uint64_t count;
    translate_ops(job, &made);
    made.aggregation.most_groups = most_groups;
    *groups = (struct device_table){.count = grouping->key_count + grouping->aggregate_count};
    bool is_done = translate_inputs(job, share, &made, &run->error) &&
                   aggregate_rows(run, &made.aggregation, &made.feed,
                                  groups->columns + grouping->key_count, groups->columns, &count);
    for (size_t i = 0; i < COUNT_OF(made.formulas); i++)
        expression_free(made.formulas[i]);
    for (size_t i = 0; i < groups->count; i++)
        groups->columns[i].name = job->outputs[i].form.name;
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        if (run->error.code == ERROR_OVERFLOW && made.calls[i].op == AGGREGATE_SUM)
            fold_overflowed(&grouping->aggregates[i].fold, &run->error);
    if (!is_done)
        table_release(run, groups);
    return is_done;
}

bool reduce_aggregate(struct run *run, const struct job *job, uint64_t most_groups,
                      struct device_table *groups)
{
    return aggregate(run, job, NULL, most_groups, groups);
}

static struct device_table copy_rows(struct run *run, struct device_table table, uint64_t first,
                                     uint64_t end)
{
    for (size_t i = 0; i < table.count; i++)
        table.columns[i].info.rows = end;
    return table_concatenate(run, &table, first, NULL);
}

bool reduce_aggregate_sorted(struct run *run, struct job *job, const struct device_table *table)
{
    const struct reduce_plan *plan = job->plan;
    uint64_t rows = table_rows(table);
    struct buffer *marks = runs_mark_heads(run, &plan->grouping, table);
    const uint8_t *is_head = batch_fetch(run, marks, rows);
    run_release(run, marks);

    struct stage whole = run->stage;
    uint64_t most_groups = MAX(run_memory_left(run) / SHARE_BYTES_PER_GROUP, 1);
    for (uint64_t first = 0, end = 0; first < rows && is_head && run_ok(run); first = end) {
        for (uint64_t count = 0; count < most_groups && ++end < rows;)
            count += is_head[end];
        run_enter_stage(run, whole, (double)first / (double)rows, (double)end / (double)rows);
        struct device_table share = copy_rows(run, *table, first, end), groups;
        if (run_checkpoint(run, 0) && aggregate(run, job, &share, 0, &groups))
            output_table(run, job, &groups);
        table_release(run, &share);
    }
    return run_ok(run);
}
