/*
 * count_if: how many rows meet a condition, and which. Inputs that fit stay on the device and are
 * counted there a slice at a time; others pass through it in slices.
 */
#include <string.h>

#include "engine/output.h"
#include "engine/slicer.h"
#include "ops/filter.h"
#include "ops/map.h"
#include "ops/selection.h"

enum {
    SMALL_ROWS = 4096,
    SMALL_COST = 1 << 20
};

/* The filter's variables are the job's inputs, in the same order. */
struct count_plan {
    struct filter filter;
    bool lists; /* the matches too: `indices`, and then an output for each variable */
};

static bool declare_listing(struct job *job, struct error *error)
{
    output_declare(job, (struct output_form){.name = "indices", .dtype = DTYPE_INT64});
    for (struct input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        const char *name = input->name ? input->name : "";
        if (strcmp(name, "count") == 0 || strcmp(name, "indices") == 0 ||
            (strcmp(name, "values") == 0 && job_has(job, "values")))
            return error_invalid(error, input->field,
                                 "the result has its own %s; give this column another name", name);
        output_declare(job, (struct output_form){.name = input_name(input), .like = input});
    }
    return true;
}

static bool check(struct job *job, struct error *error)
{
    struct count_plan *plan = job->plan;
    plan->lists = strcmp(job_text(job, "output"), "matches") == 0;
    if (!filter_check(&plan->filter, job, error) || (plan->lists && !declare_listing(job, error)))
        return false;
    job->inputs[0].may_be_missing = !filter_input(&plan->filter, 0);
    output_declare(job, (struct output_form){.name = "count", .is_value = true});
    return true;
}

static bool plan_job(struct job *job, struct error *error)
{
    struct count_plan *plan = job->plan;
    struct filter *filter = &plan->filter;
    if (!filter_plan(filter, error))
        return false;
    job->algorithm = plan->lists ? "select" : "count";
    bool lists_missing = false;
    for (size_t i = 0; plan->lists && i < job->input_count; i++)
        lists_missing |= column_has_validity(&job->inputs[i].info);
    if (!lists_missing && filter->rows <= SMALL_ROWS / filter->count &&
        filter->rows * expression_cost(filter->expression) <= SMALL_COST)
        job_set_batch(job, "%d %d %s", plan->lists, job_has(job, "values"),
                      expression_source(filter->expression));
    return true;
}

static void release(struct job *job)
{
    filter_free(&((struct count_plan *)job->plan)->filter);
}

static struct slicer slice_variables(struct run *run, const struct count_plan *plan,
                                     struct input **inputs)
{
    const struct filter *filter = &plan->filter;
    struct slicing slicing = {.inputs = inputs, .input_count = filter->count, .rows = filter->rows};
    struct footprint *footprint = &slicing.footprint;
    for (size_t i = 0; i < filter->count; i++) {
        inputs[i] = plan->lists ? filter->variables[i].input : filter_input(filter, i);
        uint64_t size = inputs[i] ? dtype_size(inputs[i]->info.dtype) : 0;
        footprint->row_bytes += size + (inputs[i] && column_has_validity(&inputs[i]->info));
        footprint->widest = MAX(footprint->widest, size);
    }
    if (plan->lists) { /* marks, row numbers, and one output at a time */
        footprint->row_bytes += 1 + sizeof(uint32_t) + sizeof(int64_t) + 1;
        footprint->widest = sizeof(int64_t);
        slicing.most_rows = filter_slice_rows(run, filter);
    }
    return slicer_begin(run, slicing);
}

static uint64_t list_matches(struct run *run, struct job *job, const struct filtering *filtering,
                             const struct slicer *slicer)
{
    const struct device_table *slice = &slicer->slice;
    struct device_column matches = filter_rows(run, filtering, slice->columns);
    output_column(run, job, map_positions(run, "indices", &matches, slicer->first));
    for (size_t i = 0; i < slice->count; i++)
        output_column(run, job, gather_column(run, &slice->columns[i], &matches));
    column_release(run, &matches);
    return matches.info.rows;
}

static bool run_job(struct run *run, struct job *job)
{
    const struct count_plan *plan = job->plan;
    struct filtering filtering = filter_begin(run, &plan->filter, &plan->filter.expression, 1);
    struct input *inputs[FILTER_MAX_VARIABLES];
    struct slicer slicer = slice_variables(run, plan, inputs);
    uint64_t total = 0;
    while (slicer_next(run, &slicer))
        total += plan->lists ? list_matches(run, job, &filtering, &slicer)
                             : filter_count(run, &filtering, slicer.slice.columns);
    return output_count(run, job, "count", total);
}

/* `matches` has each job's at the start of its stretch. */
static void list_batch(struct run *run, struct job **jobs, size_t count,
                       const struct device_table *packed, const struct device_column *matches,
                       const uint32_t *starts, const uint32_t *counts)
{
    struct device_table gathered = gather_table(run, packed, packed->count, matches);
    const uint32_t *rows = batch_fetch(run, matches->buffer, column_data_bytes(&matches->info));
    int64_t *indices = run_host_alloc(run, SMALL_ROWS, sizeof *indices);
    for (size_t j = 0; j < count && run_ok(run); j++) {
        for (uint32_t k = 0; k < counts[j]; k++)
            indices[k] = rows[starts[j] + k] - starts[j];
        output_rows(run, jobs[j], "indices", indices, counts[j]);
    }
    for (size_t i = 0; i < gathered.count; i++)
        batch_deal(run, jobs, count, 1 + i, &gathered.columns[i], starts, counts);
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    const struct count_plan *plan = jobs[0]->plan;
    struct expression **expressions = run_host_alloc(run, count, sizeof *expressions);
    for (size_t j = 0; expressions && j < count; j++)
        expressions[j] = ((struct count_plan *)jobs[j]->plan)->filter.expression;
    struct filtering filtering = filter_begin(run, &plan->filter, expressions, count);

    struct batch_layout layout = batch_lay_out(run, jobs, count, 0);
    struct device_table packed = {0};
    for (size_t i = 0; i < plan->filter.count; i++)
        table_add(&packed, batch_pack(run, jobs, count, i));
    struct device_column matches = {0};
    if (plan->lists)
        matches = column_alloc(run, NULL, DTYPE_UINT32, table_rows(&packed));

    const uint32_t *counts = filter_batch(run, &filtering, packed.columns, layout, count, &matches);
    if (counts && plan->lists)
        list_batch(run, jobs, count, &packed, &matches, layout.starts, counts);
    for (size_t j = 0; counts && j < count; j++)
        output_count(run, jobs[j], "count", counts[j]);
    return run_ok(run);
}

const struct kind count_if_kind = {
    .name = "count_if",
    .summary = "Counts the rows that meet a condition, and can list them.",
    .params =
        (const struct param[]){
            {.name = "values", .type = PARAM_INPUT, .help = "The array that `where` calls x."},
            {.name = "where",
             .type = PARAM_EXPRESSION,
             .help = "The condition, such as 10 <= x < 20 and x % 2 == 0.",
             .required = true},
            {.name = "columns",
             .type = PARAM_COLUMNS,
             .help = "More arrays for `where`, by name, beside `values` or in its place."},
            {.name = "output",
             .type = PARAM_CHOICE,
             .help = "With matches, the matching rows' indices, values and columns come too.",
             .fallback = "count",
             .choices = (const char *const[]){"count", "matches", NULL}},
            {0},
        },
    .example = "{\"kind\":\"count_if\",\"values\":[4,10,15,18,22],"
               "\"where\":\"10 <= x < 20 and x % 2 == 0\"}",
    .example_result = "{\"count\":2}",
    .plan_size = sizeof(struct count_plan),
    .check = check,
    .plan = plan_job,
    .release = release,
    .run = run_job,
    .run_batch = run_batch,
};
