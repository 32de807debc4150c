/* The reduce_by_key kind: its fields, and how a large job is put together from operators. */
#include "kinds/reduce_by_key/reduce_by_key.h"

#include "ops/group/runs.h"
#include "ops/group/slots.h"
#include "ops/selection.h"
#include "ops/sort.h"

enum {
    SORT_ROW_BYTES = 40 /* beside copies of the columns: row numbers, and the results of the runs */
};

static struct filtering begin_where(struct run *run, const struct reduce_plan *plan)
{
    const struct filter *filter = &plan->filter;
    return filter->expression ? filter_begin(run, filter, &filter->expression, 1)
                              : (struct filtering){0};
}

/* Turns a table of the plan's inputs into the keys and values of the rows that `where` keeps. */
static void apply_where(struct run *run, const struct reduce_plan *plan,
                        const struct filtering *where, struct device_table *table)
{
    if (!plan->filter.expression)
        return;
    struct device_column kept = filter_rows(run, where, &table->columns[plan->column_count]);
    table_replace(run, table, table_hold(run, table, 0, plan->column_count));
    table_replace(run, table, gather_table(run, table, table->count, &kept));
    column_release(run, &kept);
}

static bool fold_runs(struct run *run, struct job *job, struct runs *runs,
                      struct device_table *table, bool is_last)
{
    struct device_table results;
    runs_feed(run, runs, table, is_last);
    while (runs_next(run, runs, &results))
        output_table(run, job, &results);
    return run_ok(run);
}

static struct slicer slice_inputs(struct run *run, const struct reduce_plan *plan,
                                  const struct runs *runs)
{
    struct slicing slicing = {
        .inputs = plan->inputs,
        .input_count = plan->column_count + plan->filter.count,
        .rows = plan->rows,
    };
    uint64_t key_bytes = 0, column_bytes = 0, variable_bytes = 0;
    for (size_t i = 0; i < slicing.input_count; i++) {
        uint64_t size = plan->inputs[i] ? dtype_size(plan->inputs[i]->info.dtype) : 0;
        key_bytes += i < plan->grouping.key_count ? size : 0;
        *(i < plan->column_count ? &column_bytes : &variable_bytes) += size;
    }
    slicing = fold_slicing(run, runs->tiling, slicing);
    slicing.footprint.row_bytes = column_bytes + runs_row_bytes(runs, key_bytes);

    /* The kept rows are a copy, and another once they follow what the last slice left over. */
    if (plan->filter.expression) {
        slicing.footprint.row_bytes += 2 * column_bytes + variable_bytes;
        slicing.footprint.fixed_bytes = slicing.block_rows * slicing.footprint.row_bytes;
    }
    return slicer_begin(run, slicing);
}

static bool group_neighbours(struct run *run, struct job *job)
{
    const struct reduce_plan *plan = job->plan;
    struct filtering where = begin_where(run, plan);
    struct runs runs = runs_begin(run, &plan->grouping, plan->inputs[0]->info.dtype);
    struct slicer slicer = slice_inputs(run, plan, &runs);
    while (slicer_next(run, &slicer)) {
        apply_where(run, plan, &where, &slicer.slice);
        fold_runs(run, job, &runs, &slicer.slice, slicer_is_at_last(&slicer));
    }
    return run_ok(run);
}

/* Folding and aggregating give the same answer, unless it has floats. */
static bool is_exact(const struct grouping *grouping)
{
    bool is_exact = true;
    for (const struct aggregate *each = grouping->aggregates;
         each < grouping->aggregates + grouping->aggregate_count; each++)
        is_exact &= each->fold.op == FOLD_COUNT || !dtype_is_float(each->fold.result);
    return is_exact;
}

/* Sorting and folding is the quicker way with many keys far apart, if it fits. */
static uint64_t most_groups_unsorted(const struct run *run, const struct reduce_plan *plan)
{
    struct footprint footprint = {.row_bytes = SORT_ROW_BYTES, .widest = sizeof(union scalar)};
    for (size_t i = 0; i < plan->column_count + plan->filter.count; i++)
        footprint.row_bytes += plan->inputs[i] ? 3 * dtype_size(plan->inputs[i]->info.dtype) : 0;
    bool fits = plan->rows <= slicer_rows_that_fit(run, footprint);
    return is_exact(&plan->grouping) && fits ? MIN(plan->rows / 4, UINT16_MAX) : 0;
}

static bool group_all(struct run *run, struct job *job)
{
    const struct reduce_plan *plan = job->plan;
    bool aggregates = reduce_can_aggregate(&plan->grouping);
    struct device_table groups;
    job->algorithm = "slots";
    if (aggregates && reduce_aggregate(run, job, most_groups_unsorted(run, plan), &groups))
        return output_table(run, job, &groups);
    /* Where nearly all keys differ, a sort may fit though their table does not. */
    run_forgive_shortage(run);

    struct filtering where = begin_where(run, plan);
    struct device_table table =
        inputs_load(run, plan->inputs, plan->column_count + plan->filter.count, 0, plan->rows);
    apply_where(run, plan, &where, &table);
    if (table_rows(&table) == 0)
        return run_ok(run);
    if (!aggregates && group_in_slots(run, &plan->grouping, &table, &groups))
        return output_table(run, job, &groups);
    if (!run_ok(run))
        return false;

    struct stage whole = run->stage;
    job->algorithm = "sort";
    run_enter_stage(run, whole, 0, 0.8);
    table_replace(run, &table, sort_table(run, &table, plan->grouping.key_count, false));
    run_enter_stage(run, whole, 0.8, 1);
    if (aggregates && !is_exact(&plan->grouping))
        return reduce_aggregate_sorted(run, job, &table);
    struct runs runs = runs_begin(run, &plan->grouping, table.columns[0].info.dtype);
    return fold_runs(run, job, &runs, &table, true);
}

static bool run_job(struct run *run, struct job *job)
{
    const struct reduce_plan *plan = job->plan;
    return plan->in_runs ? group_neighbours(run, job) : group_all(run, job);
}

static const char *const ops[] = {"sum", "min", "max", "product", "count", "mean", NULL};
static const char *const groupings[] = {"all", "runs", NULL};

static const struct param params[] = {
    {"keys", PARAM_KEYS, "What to group by: one array, or several named ones.", .required = true},
    {"values", PARAM_INPUT, .help = "One for each key. Not needed to count."},
    {"op", PARAM_CHOICES,
     "What to compute for each group. A list gives an output named after each op.",
     .fallback = "sum", .choices = ops},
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
    .plan_size = sizeof(struct reduce_plan),
    .check = reduce_check,
    .plan = reduce_plan,
    .release = reduce_release,
    .run = run_job,
    .run_batch = reduce_run_batch,
};
