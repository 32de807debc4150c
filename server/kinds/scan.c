/*
 * Running sums, products, minima and maxima. A large input goes through in slices of whole blocks,
 * each starting from the exact fold that the last one left, so slicing never changes a bit.
 */
#include "engine/output.h"
#include "ops/fold.h"
#include "ops/lookback.h"

enum {
    SMALL_ROWS = 4096
};

struct plan {
    struct input *values;
    struct fold fold;
    union scalar start; /* `init`, or else a value that changes nothing */
    bool exclusive;
};

static bool plan_start(struct job *job, enum fold_op op, struct error *error)
{
    struct plan *plan = job->plan;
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
    } else if (dtype_is_unsigned(info.dtype)) {
        info.max.u = MAX(info.max.u, start.u);
    }
    return info;
}

static bool plan_scan(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    enum fold_op op = job_choice(job, "op");
    plan->values = job_input(job, "values");
    plan->exclusive = job_boolean(job, "exclusive");
    bool takes_text =
        (op == FOLD_MIN || op == FOLD_MAX) && !plan->exclusive && !job_has(job, "init");
    if (!(takes_text ? input_require_1d : input_require_numbers)(plan->values, error) ||
        !plan_start(job, op, error))
        return false;
    struct column_info bounds = with_start(plan->values->info, plan->start);
    plan->fold = fold_plan(op, &bounds, false);
    if (plan->values->info.rows <= SMALL_ROWS)
        job_set_batch(job, "scan");
    job->algorithm = job->batch_key ? "small" : "look_back";
    return true;
}

static struct output *open_results(struct run *run, struct job *job)
{
    struct plan *plan = job->plan;
    return plan->fold.result == DTYPE_TEXT
               ? output_open_like(run, job, "values", plan->values)
               : output_open(run, job, "values", plan->fold.result, NULL);
}

static bool run_scan(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    const struct fold *fold = &plan->fold;
    struct tiling tiling = fold_tiling(run, sizeof(union scalar));
    struct fold_pass pass = {
        .fold = fold,
        .program = run_program(run, "scan.cl", FOLD_FORMAT TILING_FORMAT, FOLD_ARGUMENTS(fold),
                               TILING_ARGUMENTS(tiling)),
        .kernel = "scan",
        .tiling = tiling,
        .link_bytes = fold->words * sizeof(uint64_t),
    };
    uint64_t rows = plan->values->info.rows;
    uint64_t most = fold_slice_rows(run, &plan->values->info,
                                    dtype_size(fold->value) + dtype_size(fold->result),
                                    tiling_rows(tiling) * lookback_block_tiles(run));
    struct output *output = open_results(run, job);
    struct buffer *results = run_alloc(run, MIN(most, rows) * dtype_size(fold->result));
    struct fold_report report = {.last = {plan->start.u}};

    for (uint64_t first = 0; first < rows && run_ok(run); first += most) {
        pass.rows = MIN(most, rows - first);
        pass.progress_from = pass.progress_to;
        pass.progress_to = (double)(first + pass.rows) / (double)rows;
        struct buffer *values = input_slice(run, plan->values, first, pass.rows);
        struct argument arguments[] = {arg_buffer(NULL),         arg_buffer(values),
                                       arg_u32(pass.rows),       arg_buffer(results),
                                       arg_u32(plan->exclusive), arg_u32(first > 0),
                                       arg_u64(report.last[0]),  arg_u64(report.last[1]),
                                       arg_u64(report.last[2]),  arg_buffer(NULL)};
        fold_run_pass(run, &pass, arguments, COUNT_OF(arguments), &report);
        run_release(run, values);
        output_append_buffer(run, output, results, 0, pass.rows);
    }
    return run_ok(run);
}

/* A batch is one buffer, there and back: one of these for each job, and then everyone's cells. */
struct small_scan {
    union scalar start;
    uint32_t cells, rule;
    uint16_t exclusive, rows;
    uint32_t overflowed;
};

static bool run_small_scans(struct run *run, struct job **jobs, size_t count)
{
    size_t next = count * sizeof(struct small_scan) / sizeof(union scalar), length = next;
    for (size_t i = 0; i < count; i++)
        length += ((struct plan *)jobs[i]->plan)->values->info.rows;
    void *memory = run_host_alloc(run, length, sizeof(union scalar));
    struct small_scan *scans = memory;
    union scalar *cells = memory;
    for (size_t i = 0; i < count; i++) {
        struct plan *plan = jobs[i]->plan;
        uint32_t rows = plan->values->info.rows;
        const void *values = input_rows(run, plan->values, 0, rows);
        if (!run_ok(run))
            return false;
        scans[i] =
            (struct small_scan){plan->start, next, plan->fold.rule, plan->exclusive, rows, false};
        fold_widen(cells + next, plan->fold.value, values, rows);
        next += rows;
    }

    unsigned group_size = fold_small_group_size(run);
    struct program *program = run_program(
        run, "scan_small.cl", "#define FOLD_WORDS 2\n#define GROUP_SIZE %u\n", group_size);
    struct buffer *buffer = run_upload(run, memory, length * sizeof *cells);
    run_launch(run, program, "scan_small", count, group_size, arg_buffer(buffer));
    run_read(run, buffer, 0, length * sizeof *cells, memory);

    for (size_t i = 0; i < count && run_ok(run); i++) {
        const struct fold *fold = &((struct plan *)jobs[i]->plan)->fold;
        if (scans[i].overflowed) {
            fold_overflowed(fold, &jobs[i]->error);
            continue;
        }
        fold_narrow(cells + scans[i].cells, fold->result, scans[i].rows);
        output_append(run, open_results(run, jobs[i]), cells + scans[i].cells, scans[i].rows);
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
    .plan_size = sizeof(struct plan),
    .plan = plan_scan,
    .run = run_scan,
    .run_batch = run_small_scans,
};
