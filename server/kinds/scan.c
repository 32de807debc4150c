/* scan: running sums, products, minima and maxima. */
#include "ops/scan.h"
#include "engine/batch.h"
#include "engine/output.h"

enum {
    SMALL_ROWS = 4096
};

struct scan_plan {
    struct input *values;
    struct fold fold;
    union scalar start; /* `init`, or else a value that changes nothing */
    bool exclusive;
};

static bool check(struct job *job, struct error *error)
{
    (void)error;
    struct scan_plan *plan = job->plan;
    plan->values = job_input(job, "values");
    plan->exclusive = job_boolean(job, "exclusive");
    output_declare(job, (struct output_form){.name = "values", .as_long_as = plan->values});
    return true;
}

static bool plan_start(struct job *job, enum fold_op op, struct error *error)
{
    struct scan_plan *plan = job->plan;
    enum dtype value = plan->values->info.dtype;
    enum dtype result = op == FOLD_MIN || op == FOLD_MAX ? value : dtype_widened(value);
    if (job_has(job, "init"))
        return number_convert(job_number(job, "init"), result, &plan->start) ||
               error_invalid(error, "init", "init must fit the result's type, which is %s",
                             dtype_name(result));
    if (op == FOLD_MIN)
        plan->start = dtype_highest(value);
    else if (op == FOLD_MAX)
        plan->start = dtype_lowest(value);
    else if (op == FOLD_PRODUCT)
        plan->start = dtype_is_float(value) ? (union scalar){.f = 1} : (union scalar){.u = 1};
    return true;
}

/* What is known of the values, with the start as one more of them. */
static struct column_info with_start(struct column_info info, union scalar start)
{
    info.rows++;
    if (dtype_is_signed(info.dtype)) {
        info.min.i = MIN(info.min.i, start.i);
        info.max.i = MAX(info.max.i, start.i);
    } else if (!dtype_is_float(info.dtype)) {
        info.max.u = MAX(info.max.u, start.u);
    }
    return info;
}

static bool plan_scan(struct job *job, struct error *error)
{
    struct scan_plan *plan = job->plan;
    enum fold_op op = fold_op_named(job_text(job, "op"));
    bool takes_any_type =
        (op == FOLD_MIN || op == FOLD_MAX) && !plan->exclusive && !job_has(job, "init");
    if (!(takes_any_type ? input_require_1d : input_require_numbers)(plan->values, error) ||
        !plan_start(job, op, error))
        return false;
    struct column_info bounds = with_start(plan->values->info, plan->start);
    plan->fold = fold_plan(op, &bounds, false);
    struct output_form *results = output_form(job, "values");
    results->dtype = plan->fold.result;
    results->like = dtype_is_number(plan->fold.result) ? NULL : plan->values;
    if (plan->values->info.rows <= SMALL_ROWS)
        job_set_batch(job, "scan");
    job->algorithm = job->batch_key ? "small" : "look_back";
    return true;
}

static bool run_scan(struct run *run, struct job *job)
{
    const struct scan_plan *plan = job->plan;
    struct running_fold scan = scan_begin(run, &plan->fold, plan->start, plan->exclusive);
    struct slicing slicing = {
        .inputs = &plan->values,
        .input_count = 1,
        .rows = plan->values->info.rows,
        .footprint.row_bytes = dtype_size(plan->fold.value) + dtype_size(plan->fold.result),
    };
    struct slicer slicer = slicer_begin(run, fold_slicing(run, scan.pass.tiling, slicing));
    while (slicer_next(run, &slicer))
        output_column(run, job, scan_next(run, &scan, &slicer.slice.columns[0]));
    return run_ok(run);
}

/* A batch is one buffer, there and back. */
static bool run_small_scans(struct run *run, struct job **jobs, size_t count)
{
    struct batch batch = batch_begin(run, count, sizeof(struct small_scan), sizeof(union scalar));
    for (size_t i = 0; i < count; i++) {
        const struct scan_plan *plan = jobs[i]->plan;
        struct small_scan header = {
            .start = plan->start.u,
            .cells = batch_next_row(&batch),
            .rule = plan->fold.rule,
            .exclusive = plan->exclusive,
            .rows = plan->values->info.rows,
        };
        batch_set_header(&batch, i, &header);
        batch_add_scalars(&batch, plan->values);
    }

    unsigned group_size = fold_small_group_size(run);
    struct program *program = run_program(
        run, "scan_small.cl", "#define FOLD_WORDS 2\n#define GROUP_SIZE %u\n", group_size);
    struct buffer *buffer = batch_send(&batch);
    run_launch(run, program, "scan_small", count, group_size, arg_buffer(buffer));
    void *answer = batch_fetch(run, buffer, batch.image.length);
    batch_free(&batch);

    for (size_t i = 0; answer && i < count; i++) {
        const struct fold *fold = &((struct scan_plan *)jobs[i]->plan)->fold;
        const struct small_scan *scan = (const struct small_scan *)answer + i;
        union scalar *cells = (union scalar *)answer + scan->cells;
        if (scan->overflowed) {
            fold_overflowed(fold, &jobs[i]->error);
            continue;
        }
        fold_narrow(cells, fold->result, scan->rows);
        output_rows(run, jobs[i], "values", cells, scan->rows);
    }
    return run_ok(run);
}

static const char *const ops[] = {"sum", "min", "max", "product", NULL};

static const struct param params[] = {
    {"values", PARAM_INPUT, "The values to run through.", .required = true},
    {"op", PARAM_CHOICE, "How each value joins those before it.", .fallback = "sum",
     .choices = ops},
    {"exclusive", PARAM_BOOLEAN, "Leaves each row's own value out of its result.",
     .fallback = "false"},
    {"init", PARAM_NUMBER, .help = "A value that comes before the first."},
    {0},
};

const struct kind scan_kind = {
    .name = "scan",
    .summary = "Running sums, products, minima or maxima.",
    .params = params,
    .example = "{\"kind\":\"scan\",\"values\":[3,1,4,1,5]}",
    .example_result = "{\"values\":[3,4,8,9,14]}",
    .plan_size = sizeof(struct scan_plan),
    .check = check,
    .plan = plan_scan,
    .run = run_scan,
    .run_batch = run_small_scans,
};
