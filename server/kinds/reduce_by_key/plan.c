/* Checks a reduce_by_key request, and works out what to read and how to fold it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kinds/reduce_by_key/reduce_by_key.h"
#include "ops/group/associative.h"

static bool asks_for_runs(const struct job *job)
{
    return strcmp(job_text(job, "group"), "runs") == 0;
}

static bool check_ops(const struct job *job, struct grouping *grouping, struct error *error)
{
    const char *names[GROUP_MAX_AGGREGATES];
    bool combines = job_has(job, "combine"), listed = cJSON_IsArray(job_field(job, "op"));
    if (combines && job_has(job, "op"))
        return error_invalid(error, "combine", "combine takes the place of op; give only one");
    grouping->aggregate_count = job_choices(job, "op", names);
    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        enum fold_op op = combines ? FOLD_COMBINE : fold_op_named(names[i]);
        if (op != FOLD_COUNT && !job_has(job, "values"))
            return error_invalid(error, "values", "values is required, unless op is count");
        grouping->aggregates[i] = (struct aggregate){listed ? names[i] : "values", .fold.op = op};
    }
    return true;
}

static bool check_keys(const struct job *job, struct reduce_plan *plan, struct error *error)
{
    struct grouping *grouping = &plan->grouping;
    struct input *keys;
    grouping->key_count = job_inputs(job, "keys", &keys);
    for (size_t k = 0; k < grouping->key_count; k++) {
        plan->inputs[k] = &keys[k];
        for (size_t i = 0; i < grouping->aggregate_count; i++) {
            if (strcmp(input_name(&keys[k]), grouping->aggregates[i].name) == 0)
                return error_invalid(
                    error, keys[k].field,
                    "the result has another output named %s; give this key a different name",
                    grouping->aggregates[i].name);
        }
    }
    if (!job_has(job, "same_key"))
        return true;
    if (grouping->key_count > 1)
        return error_invalid(error, "same_key", "same_key compares single keys; give one key");
    return !job_has(job, "group") || asks_for_runs(job) ||
           error_invalid(error, "group", "same_key compares neighbours, so group must be runs");
}

/* Parses an expression over `a` and `b`, if the job has that field. */
static bool check_pairwise(const struct job *job, const char *field, struct pairwise *pairwise,
                           struct error *error)
{
    const struct variable names[] = {{.name = "a"}, {.name = "b"}};
    if (!job_has(job, field))
        return true;
    pairwise->expression = expression_parse(job_text(job, field), field, error);
    return pairwise->expression && expression_check_names(pairwise->expression, names, 2, error);
}

bool reduce_check(struct job *job, struct error *error)
{
    struct reduce_plan *plan = job->plan;
    struct grouping *grouping = &plan->grouping;
    if (job_has(job, "columns") && !job_has(job, "where"))
        return error_invalid(error, "columns",
                             "columns gives names to where, which is missing; for several keys, "
                             "write \"keys\": {\"columns\": ...}");
    if (!check_ops(job, grouping, error) || !check_keys(job, plan, error) ||
        !check_pairwise(job, "same_key", &grouping->same_key, error) ||
        !check_pairwise(job, "combine", &grouping->combine, error))
        return false;

    for (size_t k = 0; k < grouping->key_count; k++)
        output_declare(job,
                       (struct output_form){input_name(plan->inputs[k]), .like = plan->inputs[k]});
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        output_declare(job, (struct output_form){.name = grouping->aggregates[i].name});
    return !job_has(job, "where") || filter_check(&plan->filter, job, error);
}

static bool plan_combine(const struct job *job, struct grouping *grouping, struct fold *fold,
                         struct error *error)
{
    if (!grouping_plan_combine(grouping, fold, error))
        return false;
    return check_associative(&grouping->combine, fold->result, job_input(job, "values"),
                             job_has(job, "where"), error);
}

static bool plan_aggregates(struct job *job, struct reduce_plan *plan, struct error *error)
{
    struct grouping *grouping = &plan->grouping;
    struct input *values = job_input(job, "values");
    const struct column_info none = {0};
    bool skip_nan = job_boolean(job, "skip_nan");
    plan->column_count = grouping->key_count;
    plan->inputs[grouping->key_count] = values;
    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        struct aggregate *aggregate = &grouping->aggregates[i];
        enum fold_op op = aggregate->fold.op;
        if (op != FOLD_COUNT && op != FOLD_MIN && op != FOLD_MAX &&
            !input_require_numbers(values, error))
            return false;
        aggregate->fold = fold_plan(op, values ? &values->info : &none, skip_nan);
        if (op == FOLD_COMBINE && !plan_combine(job, grouping, &aggregate->fold, error))
            return false;
        aggregate->column = aggregate->fold.reads_values ? grouping->key_count : 0;
        plan->column_count = MAX(plan->column_count, aggregate->column + 1);

        struct output_form *form = output_form(job, aggregate->name);
        form->dtype = aggregate->fold.result;
        form->like = dtype_is_number(form->dtype) ? NULL : values;
    }
    return true;
}

/* KEEP is for small jobs, whose `cells` hold one variable after another. */
static bool plan_where(struct reduce_plan *plan, struct error *error)
{
    const struct filter *filter = &plan->filter;
    if (!filter_plan(&plan->filter, error))
        return false;
    struct bytes text = {0};
    bytes_printf(&text, "%s#define KEEP(constants, cells, rows) (where(constants",
                 expression_source(filter->expression));
    for (size_t i = 0; i < filter->count; i++) {
        plan->inputs[plan->column_count + i] = filter_input(filter, i);
        bytes_printf(&text, ", %s((cells)[%zu * (rows)])",
                     group_cell_reader(filter->variables[i].dtype), i);
    }
    bytes_puts(&text, ") != 0)\n");
    free(plan->keep_source);
    plan->keep_source = text.data;
    return bytes_check(&text, error);
}

static bool is_sorted(const struct column_info *info)
{
    return info->sorted || (info->min.u == info->max.u && info->missing == 0);
}

bool reduce_plan(struct job *job, struct error *error)
{
    struct reduce_plan *plan = job->plan;
    struct grouping *grouping = &plan->grouping;
    struct input *keys = plan->inputs[0];
    for (size_t i = 0; i < job->input_count; i++) {
        if (!input_require_1d(&job->inputs[i], error) ||
            !input_require_same_rows(&job->inputs[i], keys, error))
            return false;
    }
    if (!plan_aggregates(job, plan, error))
        return false;
    if (grouping->same_key.expression &&
        (!grouping_plan_same_key(grouping, keys, error) ||
         !expression_check_dates(grouping->same_key.expression, error)))
        return false;
    if (plan->filter.expression && !plan_where(plan, error))
        return false;

    plan->rows = keys->info.rows;
    plan->in_runs = grouping->same_key.expression || asks_for_runs(job) ||
                    (grouping->key_count == 1 && is_sorted(&keys->info));
    if (!plan->in_runs && plan->rows > TABLE_MAX_ROWS)
        return error_at(error, ERROR_TOO_LARGE, "keys",
                        "unsorted keys may have %" PRIu64
                        " rows at most; group them in parts, or give sorted ones",
                        TABLE_MAX_ROWS);
    if (plan->rows <= REDUCE_SMALL_ROWS)
        job_set_batch(job, "small%s%s%s", plan->keep_source ? plan->keep_source : "",
                      pairwise_source(&grouping->same_key), pairwise_source(&grouping->combine));
    job->algorithm = job->batch_key ? "small" : plan->in_runs ? "runs" : NULL;
    return true;
}

void reduce_release(struct job *job)
{
    struct reduce_plan *plan = job->plan;
    filter_free(&plan->filter);
    grouping_free(&plan->grouping);
    free(plan->keep_source);
}
