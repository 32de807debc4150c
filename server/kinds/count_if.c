/*
 * count_if: how many rows meet a condition, and which. Inputs that fit stay on the device and are
 * counted there a slice at a time; others pass through it in slices.
 */
#include <string.h>

#include "engine/batch.h"
#include "engine/output.h"
#include "ops/selection.h"

enum {
    SMALL_ROWS = 4096,
    SMALL_COST = 1 << 20,
    GROUPS_PER_UNIT = 64,
    ROWS_PER_GROUP = 1 << 14, /* at least */
    SPARE_BYTES = 1 << 13     /* for constants, chains and rounding */
};

enum wanted {
    WANTS_COUNT,
    WANTS_MATCHES
};

struct plan {
    struct filter filter;
    bool lists; /* the matches too */
};

/* The outputs that list matches: their rows, and each variable's elements. */
struct listing {
    struct output *indices, *columns[JOB_MAX_COLUMNS + 1];
};

static const char *output_name(const struct variable *variable)
{
    return variable->input->name ? variable->input->name : "values";
}

static bool check(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    plan->lists = job_choice(job, "output") == WANTS_MATCHES;
    if (!filter_check(&plan->filter, job, error))
        return false;
    for (size_t i = 0; plan->lists && i < plan->filter.count; i++) {
        const struct input *input = plan->filter.variables[i].input;
        const char *name = input->name ? input->name : "";
        if (strcmp(name, "count") == 0 || strcmp(name, "indices") == 0 ||
            (strcmp(name, "values") == 0 && job_has(job, "values")))
            return error_invalid(error, input->field,
                                 "the result has its own %s; give this column another name", name);
    }
    return true;
}

static bool plan_job(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    struct filter *filter = &plan->filter;
    if (!filter_plan(filter, error))
        return false;
    job->algorithm = plan->lists ? "select" : "count";
    if (filter->rows <= SMALL_ROWS / filter->count &&
        filter->rows * expression_cost(filter->expression) <= SMALL_COST)
        job_set_batch(job, "%d %d %s", plan->lists, job_has(job, "values"),
                      expression_source(filter->expression));
    return true;
}

static void release(struct job *job)
{
    filter_free(&((struct plan *)job->plan)->filter);
}

static bool needs_column(const struct plan *plan, size_t i)
{
    return plan->lists || expression_uses(plan->filter.expression, i);
}

static struct listing open_listing(struct run *run, struct job *job)
{
    const struct filter *filter = &((struct plan *)job->plan)->filter;
    struct listing listing = {.indices = output_open(run, job, "indices", DTYPE_INT64, NULL)};
    for (size_t i = 0; i < filter->count; i++)
        listing.columns[i] = output_open_like(run, job, output_name(&filter->variables[i]),
                                              filter->variables[i].input);
    return listing;
}

/* How many rows the device has room for at once. */
static uint64_t rows_that_fit(const struct run *run, const struct plan *plan)
{
    uint64_t row_bytes = 0, widest = plan->lists ? sizeof(int64_t) : 1;
    for (size_t i = 0; i < plan->filter.count; i++) {
        uint64_t size = needs_column(plan, i) * dtype_size(plan->filter.variables[i].dtype);
        row_bytes += size;
        widest = MAX(widest, size);
    }
    if (plan->lists) /* marks, row numbers, and one output at a time */
        row_bytes += 1 + sizeof(uint32_t) + widest;
    uint64_t left = run_memory_left(run), room = left - MIN(left / 2, left / 128 + SPARE_BYTES);
    return MAX(MIN(room / MAX(row_bytes, 1), run->info->largest_buffer / widest), 1);
}

static uint64_t most_groups(const struct run *run)
{
    return (uint64_t)run->info->units * GROUPS_PER_UNIT;
}

/* Counts in the first `rows` of the columns, which start at the job's row `done`. */
static uint64_t count_in(struct run *run, const struct filter *filter,
                         const struct filter_kernels *kernels, uint64_t done, uint64_t rows,
                         uint32_t *counts)
{
    uint64_t step = filter_slice_rows(run, filter), total = 0;
    uint64_t groups = MIN(divide_up(MIN(rows, step), ROWS_PER_GROUP), most_groups(run));
    struct buffer *buffer = run_alloc(run, groups * sizeof *counts);
    for (uint64_t first = 0; first < rows; first += step) {
        if (first > 0)
            run_checkpoint(run, (double)(done + first) / (double)filter->rows);
        filter_launch(run, kernels, "count_rows", groups,
                      (struct argument[]){arg_u64(first), arg_u64(MIN(first + step, rows)),
                                          arg_buffer(buffer)});
        if (!run_read(run, buffer, 0, groups * sizeof *counts, counts))
            break;
        for (uint64_t i = 0; i < groups; i++)
            total += counts[i];
    }
    run_release(run, buffer);
    return total;
}

static void append_and_release(struct run *run, struct output *output, struct buffer *buffer,
                               uint64_t rows)
{
    output_append_buffer(run, output, buffer, 0, rows);
    run_release(run, buffer);
}

static uint64_t list_in(struct run *run, const struct filter *filter,
                        const struct filter_kernels *kernels, uint64_t done, uint64_t rows,
                        const struct listing *listing)
{
    struct selection matches = selection_find_in(run, kernels, rows);
    append_and_release(run, listing->indices, selection_widen(run, matches, done), matches.count);
    for (size_t i = 0; i < filter->count; i++) {
        struct buffer *gathered = selection_gather(
            run, kernels->columns[i], filter->variables[i].dtype, matches.rows, matches.count);
        append_and_release(run, listing->columns[i], gathered, matches.count);
    }
    run_release(run, matches.rows);
    return matches.count;
}

static bool run_job(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    const struct filter *filter = &plan->filter;
    struct filter_kernels kernels = filter_kernels(run, filter);
    kernels.constants = expression_constants(run, &filter->expression, 1);
    uint32_t *counts = run_host_alloc(run, most_groups(run), sizeof *counts);
    struct listing listing = plan->lists ? open_listing(run, job) : (struct listing){0};
    uint64_t step = rows_that_fit(run, plan), total = 0;
    if (plan->lists)
        step = MIN(step, filter_slice_rows(run, filter));

    for (uint64_t done = 0; done < filter->rows && run_ok(run); done += step) {
        uint64_t rows = MIN(step, filter->rows - done);
        if (done > 0)
            run_checkpoint(run, (double)done / (double)filter->rows);
        for (size_t i = 0; i < filter->count; i++)
            if (needs_column(plan, i))
                kernels.columns[i] = input_slice(run, filter->variables[i].input, done, rows);
        total += plan->lists ? list_in(run, filter, &kernels, done, rows, &listing)
                             : count_in(run, filter, &kernels, done, rows, counts);
        for (size_t i = 0; i < filter->count; i++)
            run_release(run, kernels.columns[i]);
    }
    return output_count(run, job, "count", total);
}

/* `rows` holds each job's matches at the start of its stretch. */
static void list_batch(struct run *run, struct job **jobs, size_t count,
                       const struct filter_kernels *kernels, struct packed packed,
                       struct buffer *rows, const uint32_t *counts)
{
    const struct filter *filter = &((struct plan *)jobs[0]->plan)->filter;
    struct listing *listings = run_host_alloc(run, count, sizeof *listings);
    uint32_t *matches = run_host_alloc(run, packed.rows, sizeof *matches);
    int64_t *elements = run_host_alloc(run, packed.rows, sizeof *elements);
    struct buffer *gathered[COUNT_OF(kernels->columns)];
    for (size_t i = 0; i < filter->count; i++)
        gathered[i] = selection_gather(run, kernels->columns[i], filter->variables[i].dtype, rows,
                                       packed.rows);
    run_read(run, rows, 0, packed.rows * sizeof *matches, matches);
    for (size_t j = 0; j < count && run_ok(run); j++) {
        for (uint32_t k = 0; k < counts[j]; k++)
            elements[k] = matches[packed.starts[j] + k] - packed.starts[j];
        listings[j] = open_listing(run, jobs[j]);
        output_append(run, listings[j].indices, elements, counts[j]);
    }
    for (size_t i = 0; i < filter->count; i++) {
        size_t size = dtype_size(filter->variables[i].dtype);
        run_read(run, gathered[i], 0, packed.rows * size, elements);
        for (size_t j = 0; j < count && run_ok(run); j++)
            output_append(run, listings[j].columns[i], (char *)elements + packed.starts[j] * size,
                          counts[j]);
    }
}

static struct buffer *pack_constants(struct run *run, struct job **jobs, size_t count)
{
    struct expression **expressions = run_host_alloc(run, count, sizeof *expressions);
    for (size_t j = 0; expressions && j < count; j++)
        expressions[j] = ((struct plan *)jobs[j]->plan)->filter.expression;
    return expressions ? expression_constants(run, expressions, count) : NULL;
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    const struct plan *plan = jobs[0]->plan;
    struct filter_kernels kernels = filter_kernels(run, &plan->filter);
    kernels.constants = pack_constants(run, jobs, count);
    size_t has_values = job_has(jobs[0], "values");
    struct packed packed = {0};
    for (size_t i = 0; i < plan->filter.count; i++) {
        packed = i < has_values ? batch_pack(run, jobs, count, "values", 0)
                                : batch_pack(run, jobs, count, "columns", i - has_values);
        kernels.columns[i] = packed.elements;
    }
    uint32_t *counts = run_host_alloc(run, count, sizeof *counts);
    struct buffer *counted = run_alloc(run, count * sizeof *counts);
    struct buffer *rows = plan->lists ? run_alloc(run, packed.rows * sizeof(uint32_t)) : NULL;
    filter_launch(
        run, &kernels, "partition_jobs", count,
        (struct argument[]){arg_buffer(packed.offsets), arg_buffer(counted), arg_buffer(rows)});
    if (run_read(run, counted, 0, count * sizeof *counts, counts) && plan->lists && packed.starts)
        list_batch(run, jobs, count, &kernels, packed, rows, counts);
    for (size_t j = 0; j < count && run_ok(run); j++)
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
    .plan_size = sizeof(struct plan),
    .check = check,
    .plan = plan_job,
    .release = release,
    .run = run_job,
    .run_batch = run_batch,
};
