/* The reduce_by_key kind. plan.h describes its four ways to an answer. */
#include "kinds/reduce_by_key/runs.h"
#include "kinds/reduce_by_key/slots.h"
#include "kinds/reduce_by_key/small.h"
#include "ops/radix_sort.h"

/* The values travel with the key, which spares a gather. */
static struct rows sort_by_one_key(struct run *run, const struct plan *plan,
                                   const struct rows *rows)
{
    struct radix_sort sort = {
        .keys = rows->columns[0], .rows = rows->count, .info = &plan->columns[0]->info};
    if (plan->column_count > 1) {
        sort.payload = rows->columns[1];
        sort.payload_size = dtype_size(plan_dtype(plan, 1));
    }
    struct sorted sorted = radix_sort(run, &sort);
    return (struct rows){{sorted.keys, sorted.payload}, rows->count};
}

/* Sorts the row numbers by each key in turn, from the last. */
static struct rows sort_by_keys(struct run *run, const struct plan *plan, const struct rows *rows)
{
    struct buffer *order = NULL;
    for (size_t k = plan->key_count; k-- > 0 && run_checkpoint(run, 0);) {
        struct buffer *gathered =
            order ? selection_gather(run, rows->columns[k], plan_dtype(plan, k), order, rows->count)
                  : NULL;
        struct sorted sorted = radix_sort(run, &(struct radix_sort){
                                                   .keys = order ? gathered : rows->columns[k],
                                                   .rows = rows->count,
                                                   .info = &plan->columns[k]->info,
                                                   .payload = order,
                                                   .payload_size = order ? sizeof(uint32_t) : 0,
                                                   .number_rows = !order,
                                               });
        run_release(run, gathered);
        run_release(run, sorted.keys);
        run_release(run, order);
        order = sorted.payload;
    }
    struct rows sorted = rows_gather(run, plan, rows, order, rows->count);
    run_release(run, order);
    return sorted;
}

static bool run_reduce_by_key(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    if (plan->in_runs)
        return runs_fold_inputs(run, job);

    struct rows rows = rows_load(run, plan, 0, plan->rows);
    struct slots slots;
    job->algorithm = "slots";
    if (rows.count == 0) {
        plan_open_outputs(run, job);
        return run_ok(run);
    }
    if (slots_number(run, plan, &rows, &slots))
        return slots_fold(run, job, &rows, &slots);

    job->algorithm = "sort";
    struct rows sorted = (plan->key_count == 1 ? sort_by_one_key : sort_by_keys)(run, plan, &rows);
    rows_release(run, &rows);
    return runs_fold_rows(run, job, &sorted, 0.8);
}

static const char *const groupings[] = {"all", "runs", NULL};

static const struct param params[] = {
    {"keys", PARAM_KEYS, "What to group by: one array, or several named ones.", .required = true},
    {"values", PARAM_INPUT, .help = "One for each key. Not needed to count."},
    {"op", PARAM_CHOICES,
     "What to compute for each group. A list gives an output named after each op.",
     .fallback = "sum", .choices = plan_ops},
    {"group", PARAM_CHOICE,
     "all gives a row for each distinct key, ascending; runs, for each run of equal neighbours.",
     .fallback = "all", .choices = groupings},
    {"where", PARAM_EXPRESSION,
     .help = "Keeps the rows where this holds, over x (the value) and the names in columns."},
    {"columns", PARAM_COLUMNS, .help = "More arrays for where, by name."},
    {"same_key", PARAM_EXPRESSION,
     .help = "Whether neighbouring keys a and b belong to one run, in place of equality."},
    {"combine", PARAM_EXPRESSION,
     .help = "An associative expression over a and b, in place of op."},
    {"skip_nan", PARAM_BOOLEAN, "Leaves NaN values out.", .fallback = "false"},
    {0},
};

const struct kind reduce_by_key_kind = {
    .name = "reduce_by_key",
    .summary = "Groups values by key, and gives each group's sum, minimum, maximum, product, count "
               "or mean.",
    .params = params,
    .example = "{\"kind\":\"reduce_by_key\",\"keys\":[2,1,2,1,3],\"values\":[10,20,30,40,50]}",
    .example_result = "{\"keys\":[1,2,3],\"values\":[60,40,50]}",
    .plan_size = sizeof(struct plan),
    .check = plan_check,
    .plan = plan_make,
    .release = plan_release,
    .run = run_reduce_by_key,
    .run_batch = small_fold_batch,
};
